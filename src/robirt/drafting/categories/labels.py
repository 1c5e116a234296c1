"""What English answer labels mean: their order, the number that they carry, or no answer.

Labels are ranked on one of a few ladders. Labels on the same rung are spellings of one category,
unless an item offers both: their order is then unknown.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from statistics import fmean

from robirt.data.codes import folded
from robirt.model.items import Code

Ranks = Mapping[str, float]  # of phrases

_NO_ANSWER = re.compile(
    r"(i )?(dont|do not) (know|remember|recall|(want|wish) to (say|answer|respond|disclose))"
    r"|(i )?(would |id )?(prefer|rather|choose) not( to)?( (say|answer|respond|disclose))?"
    r"|(i )?(cant|cannot|can not) (say|choose|tell|judge|rate|decide|remember)"
    r"|(refused?|declined?)( to (say|answer|state))?|refusal|skipped|unanswered|omitted|unknown"
    r"|not (applicable|answered|asked|shown|stated|ascertained)|inapplicable|no (answer|response)"
    r"|(does not|doesnt) apply|dk|na|n a|dk na|dk ref|missing|system missing|no basis to judge"
    r"|(i have )?no experience( .*)?|(i )?(havent|have not|didnt|did not) (used?|tried|try)( .*)?"
)
_MARKUP = re.compile(r"</?[a-z][^<>]*>|&nbsp;")  # which survey tools leave in their exports
_UNSURE = re.compile(r"(i am |im )?(not sure|unsure)|no opinion")
_MIDDLE = re.compile(r"(.* )?neutral( .*)?|(i )?neither( .*)?|undecided|uncertain|mixed|in between")


def _ladder(rungs: str) -> dict[str, int]:
    return {
        phrase.strip(): rank
        for rank, rung in enumerate(rungs.split("<"))
        for phrase in rung.split(",")
    }


_FREQUENCY = _ladder(
    "never, not at all, none of the time, at no time, not ever, rarely or none of the time"
    "< almost never, hardly ever, very rarely, very seldom, very infrequently, once or twice"
    "< rarely, seldom, infrequently, not often, not very often, a little of the time,"
    "  some or a little of the time, somewhat infrequently"
    "< once in a while, occasionally, now and then, from time to time, several days,"
    "  occasionally or a moderate amount of time"
    "< sometimes, some of the time, at times, some days"
    "< less than half of the time, less than half the time"
    "< about half the time, half the time, half of the time"
    "< fairly often, quite often, a good bit of the time, a good part of the time,"
    "  more than half the days, more than half of the days, over half the days,"
    "  more than half of the time, more than half the time, somewhat frequently"
    "< often, frequently, a lot of the time"
    "< very often, very frequently, usually, most of the time, most days, mostly,"
    "  most or all of the time"
    "< almost always, nearly always, nearly every day, almost every day, almost all the time,"
    "  almost all of the time, nearly all the time, nearly all of the time"
    "< always, all of the time, all the time, every time, every day, constantly"
)
_CALENDAR = _ladder(
    "never < yearly, once a year < a few times a year, several times a year,"
    "  a few times a year or less"
    "< less than monthly, less than once a month < monthly, once a month, monthly or less,"
    "  once a month or less < a few times a month, several times a month, 2 4 times a month,"
    "  2 3 times a month < less than once a week < weekly, once a week"
    "< a few times a week, several times a week, 2 3 times a week"
    "< almost daily, almost every day, 4 or more times a week, 4 6 times a week"
    "< daily, every day, once a day, daily or almost daily < several times a day"
)
_TIMES = _ladder(
    "never < once < once or twice < twice < a few times, three times < several times"
    "< more than twice, three or more times, many times"
)
_QUALITY = _ladder(
    "terrible, very poor, very bad < poor, bad < below average < fair"
    "< average, middling, so so, acceptable, satisfactory, ok, okay,"
    "  neither poor nor good, neither good nor bad"
    "< above average < good < very good < excellent < outstanding"
)
_LEVEL = _ladder("none < very low < low < medium, moderate, average < high < very high")
_ASSENT = _ladder(
    "definitely not, definitely no < probably not, probably no, no"
    "< might or might not, maybe, perhaps, possibly, sometimes, somewhat, partly, partially,"
    "  to some extent, not sure, unsure, some of them,"
    "  yes sometimes, yes somewhat, yes to some extent, yes a little"
    "< probably, probably yes < yes, yes always, yes definitely, yes a lot, definitely,"
    "  definitely yes"
)
# The wordings of the DASS, the GHQ and the usual scales of physical function.
_APPLIED = _ladder(
    "did not apply to me at all < applied to me to some degree or some of the time"
    "< applied to me to a considerable degree or a good part of time,"
    "  applied to me to a considerable degree or a good part of the time"
    "< applied to me very much or most of the time"
)
_USUAL = _ladder("not at all < no more than usual < rather more than usual < much more than usual")
_DIFFICULTY = _ladder(
    "without any difficulty, no difficulty < with a little difficulty"
    "< with some difficulty, some difficulty < with much difficulty, a lot of difficulty"
    "< unable to do, cannot do at all"
)
_INITIALS = _ladder("sd < d < n, u < a < sa")  # from strongly disagree to strongly agree
_CHANGE = _ladder(
    "much worse, much less < worse, less < somewhat worse, somewhat less"
    "< a little worse, slightly worse, a little less, slightly less"
    "< the same, about the same, no change, same"
    "< a little better, slightly better, a little more, slightly more"
    "< somewhat better, somewhat more < better, more < much better, much more"
)
# How much. These may come with a word that all the labels share, as in "very important".
_INTENSITY = _ladder(
    "not at all, none, none at all, no, not, not a, absent, very slightly or not at all,"
    "  do not at all, does not describe me, unimportant"
    "< very little, very slightly, very mild, hardly, hardly at all, minimal, not very, not much,"
    "  not so, not too, not really, very small, a very small, of little importance"
    "< a little, a little bit, a bit, little, slightly, slight, a slight, mild, mildly, small,"
    "  a small, minor, a minor, only a little"
    "< somewhat, some < moderately, moderately so, moderate, a moderate, a moderate amount, "
    "  fairly, medium"
    "< quite a bit, quite, quite a lot, considerably, mostly, a fair amount, moderately severe, *"
    "< very, a lot, a lot of, much, severe, severely, big, a big, large, a large, major, a major,"
    "  serious, a serious, great, a great, highly"
    "< very much, very much so, a great deal, very severe, very big, very large, very great,"
    "  a very large, a very great"
    "< extremely, extreme, an extreme amount < completely, totally, entirely, all, exactly,"
    "  certainly, definitely"
)
# How far from the middle, on a scale with two poles.
_STRENGTH = _ladder(
    "slightly, a little, mildly, a bit < somewhat, tend to, partly, partially, rather, fairly,"
    "  probably < moderately < *, mostly, largely, quite"
    "< strongly, very, very much, a lot, highly"
    "< very strongly, completely, totally, extremely, definitely, absolutely, entirely, fully"
)
_PLAIN = "*"  # a pole or a shared word that stands alone
_OPPOSITES = {"false": "true", "oppose": "support", "difficult": "easy", "negative": "positive"}
_OPPOSITES |= {"bad": "good", "poor": "good"}


@lru_cache(maxsize=4096)
def _words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _MARKUP.sub(" ", folded(label)).replace("'", "")))


@lru_cache(maxsize=4096)
def _phrase(label: str) -> str:
    """The words that are ranked: without a letter such as "b)", or a gloss such as "(1-2 days)"."""
    label = re.sub(r"^\(?[A-Ja-j][.)] +|(?<=\w) *\([^()]*\d[^()]*\)$", "", _MARKUP.sub(" ", label))
    return _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).replace("/", " or "))


def means_no_answer(label: Code) -> bool:
    """Also with more to it, as in "Refused (9)", "Don't know / Not sure" or "Not used (N/A)"."""
    if not isinstance(label, str) or len(label) > 80:
        return False
    wordings = (label, label.split("/")[0], *re.findall(r"\((.*)\)$", label))
    parts = (_words(re.sub(r"\d", "", part)) for part in wordings)
    return any(map(_NO_ANSWER.fullmatch, parts))


def is_unsure(label: Code) -> bool:
    """Such a label is the midpoint of some scales, and no answer on others."""
    return isinstance(label, str) and bool(_UNSURE.fullmatch(_words(label)))


def is_middle(label: Code) -> bool:
    return isinstance(label, str) and bool(_MIDDLE.fullmatch(_words(label)))


def ordered_labels(offered: Collection[Collection[str]]) -> list[list[str]] | None:
    """The categories from low to high, each with its spellings, from the labels of some items.

    >>> ordered_labels([["Often", "Never"], ["Frequently", "Rarely"]])
    [['Never'], ['Rarely'], ['Often', 'Frequently']]
    """
    labels = list({folded(label): label for own in offered for label in own}.values())
    for ranking in _RANKINGS if len(labels) > 1 else ():
        if not (of_phrase := ranking(set(map(_phrase, labels)))):
            continue
        rank = {_words(label): of_phrase[_phrase(label)] for label in labels}
        wordings = [set(map(_words, own)) for own in offered]
        if all(len({rank[wording] for wording in own}) == len(own) for own in wordings):
            rungs = sorted(set(rank.values()))
            order = [[label for label in labels if rank[_words(label)] == r] for r in rungs]
            return order if len(order) > 1 else None
    return None


def beside_the_scale(offered: Collection[str]) -> list[str]:
    """The one or two labels that have no place on a whole scale with two poles and a midpoint.

    >>> beside_the_scale(["Disagree", "Neutral", "Agree", "Never been there"])
    ['Never been there']
    """
    poles = _poles(set(map(_phrase, offered))) or ()
    others = [
        label
        for label in offered
        if not is_middle(label) and set(_phrase(label).split()).isdisjoint(poles)
    ]
    rank = _bipolar({_phrase(label) for label in offered if label not in others}) or {}
    is_whole = 0 in rank.values() and set(rank.values()) == {-r for r in rank.values()}
    return others if is_whole and len(others) <= 2 else []


def with_mirror_images(order: list[list[str]]) -> list[list[str]]:
    """Add the "Strongly disagree" that nobody chose, where "Strongly agree" was on offer."""
    labels = [label for spellings in order for label in spellings]
    phrases = set(map(_phrase, labels))
    if not (poles := _poles(phrases)) or not _bipolar(phrases):
        return order
    swap = dict([poles, poles[::-1]])
    pattern = re.compile(rf"\b({'|'.join(poles)})\b", re.IGNORECASE)

    def opposite(found: re.Match[str]) -> str:
        other = swap[found[0].lower()]
        return other.capitalize() if found[0][0].isupper() else other

    mirrored = [pattern.sub(opposite, first) for first, *_ in order if not is_middle(first)]
    whole = ordered_labels([[label] for label in (*labels, *mirrored)]) or order
    return [[label for label in rung if label in labels] or rung[:1] for rung in whole]


def _ranks(ladder: Mapping[str, int], phrases: Mapping[str, str]) -> Ranks | None:
    """Each phrase's rank, by the words given for it. "Never or rarely" lies between the two."""
    ranks = {}
    for phrase, words in phrases.items():
        parts = [words] if words in ladder else words.split(" or ")
        if not ladder.keys() >= set(parts):
            return None
        ranks[phrase] = fmean(ladder[part] for part in parts)
    return ranks


def _on(ladder: Mapping[str, int]) -> Callable[[set[str]], Ranks | None]:
    return lambda phrases: _ranks(ladder, {phrase: phrase for phrase in phrases})


def _poles(phrases: set[str]) -> tuple[str, str] | None:
    """The negative and the positive word, such as disagree and agree."""
    words = {word for phrase in phrases for word in phrase.split()}
    for word in sorted(words):
        positive = _OPPOSITES.get(word) or re.sub(r"^(dis|un|in|im|ir)(?=\w{3})", "", word)
        if positive != word and (positive in words or positive == "agree"):
            return word, positive
    return ("disagree", "agree") if "agree" in words else None


def _bipolar(phrases: set[str]) -> Ranks | None:
    if not (poles := _poles(phrases)):
        return None
    rank = {}
    for phrase in phrases:
        words = re.sub(r"^i | (of|for|to) me$| me$", "", phrase).split()
        sides = [2 * poles.index(word) - 1 for word in words if word in poles]
        strength = " ".join(word for word in words if word not in poles) or _PLAIN
        if is_middle(phrase) or is_unsure(phrase) or phrase == "average":
            rank[phrase] = 0
        elif len(sides) == 1 and strength in _STRENGTH:
            rank[phrase] = sides[0] * (1 + _STRENGTH[strength])
        else:
            return None
    return rank


def _with_shared_words(ladder: Mapping[str, int]) -> Callable[[set[str]], Ranks | None]:
    """Ranks what is left of "Never true" and "Often true" without the words that they share."""

    def ranking(phrases: set[str]) -> Ranks | None:
        worded = [set(phrase.split()) for phrase in phrases if phrase not in ladder]
        shared = set.intersection(*worded) if worded else set()
        left = {
            phrase: " ".join(w for w in phrase.split() if w not in shared or phrase in ladder)
            or _PLAIN
            for phrase in phrases
        }
        return _ranks(ladder, left) if len(worded) != 1 else None

    return ranking


def _by_amount(phrases: set[str]) -> Ranks | None:
    """Ranks "None", "1-2 days" and "3 or more days" by their first number, given one unit."""
    amounts = {phrase: _AMOUNT.fullmatch(phrase) for phrase in phrases - {"none", "never"}}
    found = {phrase: match for phrase, match in amounts.items() if match}
    units = {match["unit"].replace("s", "") for match in found.values()}
    if len(found) < max(len(amounts), 2) or len(units) > 1:
        return None
    return {"none": -1, "never": -1} | {phrase: int(m["first"]) for phrase, m in found.items()}


def _by_initials(phrases: set[str]) -> Ranks | None:
    """A and D alone could be the options of a multiple-choice item."""
    return _on(_INITIALS)(phrases) if phrases & {"sd", "sa"} else None


_AMOUNT = re.compile(
    r"(?P<first>\d{1,3})( (to |or )?\d{1,3}| or more)? (?P<unit>(times?|days?|hours?)[a-z ]*?)"
    r"( or more)?"
)
_RANKINGS = (
    *map(_on, (_FREQUENCY, _CALENDAR, _QUALITY, _LEVEL, _ASSENT, _CHANGE, _TIMES)),
    *map(_on, (_APPLIED, _USUAL, _DIFFICULTY)),
    _bipolar,
    *map(_with_shared_words, (_INTENSITY, _FREQUENCY)),
    _by_amount,
    _by_initials,
)

_MARK = re.compile(r"^(\d{1,3})(?:[.,]0+)? ?/ ?\d+$")  # as Google Forms writes it: 1.00 / 2
_CARRIED = (
    _MARK,
    re.compile(r"[(\[]([+-]?\d{1,3})[)\]]"),
    re.compile(r"^([+-]?\d{1,3})(?![\d%+]|[.,:/]\d| ?(?:-|to) ?\d)"),
    re.compile(r"(?<![\d.,])(?<!\d[-/:])((?:(?<= )-)?\d{1,3})$"),
)


def is_mark(label: Code) -> bool:
    return isinstance(label, str) and bool(_MARK.match(label))


def without_number(label: str) -> str:
    """
    >>> without_number("Agree (4)")
    'agree'
    """
    return re.sub(r" ?\b\d+\b ?", " ", _words(label)).strip()


def carried_numbers(codes: Iterable[Code]) -> dict[Code, int] | None:
    """The number in each label of one item: in brackets, first or last. None unless all have one.

    No two answers may have the same number, so a remark among plain numbers is never read as one.

    >>> carried_numbers(["Not at all 1", 2, "Fully 3"])
    {'Not at all 1': 1, 'Fully 3': 3}
    """
    codes = list(codes)
    labels = [code for code in codes if isinstance(code, str)]
    for patterns in (*([pattern] for pattern in _CARRIED), _CARRIED):
        found: dict[Code, int] = {}
        for label in labels:
            if match := next(filter(None, (p.search(folded(label)) for p in patterns)), None):
                found[label] = int(match[1])
        numbers = [*{folded(label): n for label, n in found.items()}.values()]
        numbers += [int(code) for code in codes if isinstance(code, int)]
        if len(found) == len(labels) > 0 and len(set(numbers)) == len(numbers):
            return found
    return None
