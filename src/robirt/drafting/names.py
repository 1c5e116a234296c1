"""What the names and question texts of columns say: their blocks, occasions and purposes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from robirt.data.codes import folded

BLOCK = 3  # columns with a common stem that make a block of items

_GRID = re.compile(r"(.+?) ?\[.*\]", re.DOTALL)
_NUMBERED_QUESTION = re.compile(r"(?:q|question )?\d{1,3}[a-z]?[.):] +(?=\D)", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(.*?)[\W_]*\d+\D*", re.DOTALL)
_SUFFIXED = re.compile(r"(?P<item>.*\d)[\W_]*(?P<suffix>[^\W\d]*)")
_RECODED = re.compile(r"(.+?)[\W_]*(?:r|rv|rev|revd|reversed?|rec|recoded?|inv)|r(?:ev)?[\W_]*(.+)")
_ITEM_MARK = re.compile(r"(?<=\w)[\W_]+(q|i|it|item|sq)$", re.IGNORECASE)
_ANONYMOUS = {"q", "qid", "v", "var", "x", "g", "i", "item", "question", "page", "part", "block"}


def _stems(name: str, text: str) -> list[str]:
    """From the longest to the shortest: Q1_2_3 has Q1_2, Q1 and Q."""
    if grid := _GRID.fullmatch(name):
        return [grid[1]]
    if _NUMBERED_QUESTION.match(name):
        return [""]
    if not is_bare(name):
        return [text.removesuffix(f" - {name}")] if text.endswith(f" - {name}") else []
    stems: list[str] = []
    while found := _LAST_NUMBER.fullmatch(name):
        stems.append(name := _ITEM_MARK.sub("", found[1]))
    while stems and (name := name.rpartition("_")[0]):
        stems.append(name)
    return stems


def recoded_from(name: str) -> str | None:
    """The folded name of which this could be the reversed copy, as q2 of q2_r."""
    found = _RECODED.fullmatch(folded(name)) if is_bare(name) else None
    return found[1] or found[2] if found else None


def is_bare(name: str) -> bool:
    """A variable's name, and not the wording of a question."""
    return len(name) <= 48 and len(re.findall(r"[ .]\w", name)) < 3


def blocks(names: Sequence[str], texts: Mapping[str, str], least: int = BLOCK) -> dict[str, str]:
    """Each name's longest stem that ``least`` names share. A name with none is left out."""
    stems = {name: _stems(name, texts.get(name, "")) for name in names}
    parts = {n: match for n in names if is_bare(n) and (match := _SUFFIXED.fullmatch(n))}
    n_forms = Counter(match["item"] for match in parts.values())
    for name, match in parts.items():  # such as Q1A for the answer, beside Q1E for its time
        if n_forms[match["item"]] > 1 and stems[name]:
            stems[name] = [f"{stems[name][0]}*{match['suffix']}", *stems[name]]
    spelling = {folded(stem): stem for own in reversed(stems.values()) for stem in own}
    sharing: dict[str, list[str]] = defaultdict(list)
    for name, own in stems.items():
        for stem in dict.fromkeys(map(folded, own)):
            sharing[stem].append(name)
    found: dict[str, str] = {}
    for stem in sorted(sharing, key=len, reverse=True):
        if len(free := [name for name in sharing[stem] if name not in found]) >= least:
            found |= dict.fromkeys(free, spelling[stem])
    return {name: found[name] for name in names if name in found}


def word_blocks(names: Sequence[str]) -> dict[str, str]:
    """The stems of names such as phq_sleep and gad_worry, if all the names have one."""
    stems = {name: name.partition("_")[0] for name in names if 0 < name.count("_") < 3}
    sizes = Counter(stems.values())
    is_clear = len(stems) == len(names) and all(len(s) > 2 and sizes[s] >= BLOCK for s in sizes)
    return stems if is_clear else {}


def instrument(stem: str) -> str:
    """What a stem calls its instrument: nothing for Q12 or a question, and AB for AB01."""
    plain = folded(stem).partition("*")[0]
    if not is_bare(stem) or " " in plain or set(re.findall(r"[^\W_\d]+", plain)) <= _ANONYMOUS:
        return ""
    return re.sub(r"\d+", "", plain)


_OCCASION = re.compile(
    r"(?:pre|post)(?:[\W_]?test)?\d?(?=[\W_]|$)|^(?:pre|post)|before|after|baseline|retest"
    r"|follow[\W_]?up\d*|(?<![a-z])(?:bl|fu\d*)(?![a-z])|[._][xy]$|(?<=\d)\.1$"
    r"|(?<![a-z])(?:t|w|time|wave|visit|session|week|month|day)[\W_]?\d{1,2}(?!\d)"
)
_BEFORE_NUMBER = re.compile(r"^(?:pre|post)(?=\d+$)")


def occasions(names: Sequence[str], texts: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """For items that come more than once: the occasion, and the name without it.

    >>> occasions(["a1_t1", "a2_t1", "a3_t1", "a1_t2", "a2_t2", "a3_t2"], {})["a2_t2"]
    ('t2', 'a2')
    """
    marked = {}
    for name in filter(is_bare, names):
        plain = folded(name)
        found = _BEFORE_NUMBER.search(plain) or _OCCASION.search(plain)
        rest = plain[: found.start()] + "_" + plain[found.end() :] if found else plain
        rest = re.sub(r"[\W_]+", "_", rest).strip("_")
        marked[name] = (found[0].strip("._ ") if found else "", rest)
    if repeated := _repeated(marked):
        return repeated
    stems = blocks(names, texts) if texts else {}
    return _repeated({n: (stems[n], folded(texts[n])) for n in stems if len(texts.get(n, "")) > 12})


def _repeated(marked: Mapping[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    when: dict[str, set[str]] = defaultdict(set)
    for occasion, rest in marked.values():
        when[rest].add(occasion)
    twice = {rest for rest, own in when.items() if rest and len(own) > 1}
    return {n: pair for n, pair in marked.items() if pair[1] in twice and len(twice) >= BLOCK}


_PLATFORM = re.compile(
    r"(cov|demo|dem|demog|demographics?)( .*|\d+)|(redcap|recipient|location|custom data).*"
    r"|(.* )?(complete|timestamp|total|tot|sum|mean|avg|average)|.*\w(total|complete)"
    r"|age|age group|sex|gender|male|female|race|ethnicity|edu|educ|education|income|grade|year"
    r"|class|school|site|country|region|language|group|condition|cond|treat|treatment|arm|wave"
    r"|form|version|booklet|cohort|batch|session|weight|score|theta|flag|flagged|consent|status"
    r"|progress|finished|last ?page|max ?page|seed|duration.*|collector ?id|response ?set|index"
    r"|row|q viewer|missing|missrel|deg time|time rsi|mode|questnnr|serial|ref|sc\d+|q recaptcha.*"
    r"|.* (score|text|nps group|other|comment)"
)
_TRAITS = (
    "age|sex|gender|race|ethnicity|ethnic|education|educational|degree|schooling|income|marital"
    "|relationship status|employment|occupation|nationality|religion|religious affiliation"
    "|native language|first language|year of study|year of birth|country|residence"
    "|sexual orientation|household size"
)
_DEMOGRAPHIC = re.compile(
    r"((what|whats|which|please|select|indicate|enter|specify|choose|state|is|of|the|following"
    r"|best|describes|your|current|highest|level|annual|monthly|total|household|biological"
    r"|completed|participant|respondent|do|you|have|in|mothers?|fathers?) )*"
    rf"({_TRAITS})( (group|range|level|status|identity|background|category|bracket|of|or|in|at"
    r"|years|birth|assigned|you|do|have|has|that|are|completed|attained|achieved|received"
    rf"|identify|with|as|most|currently|live|selected|choice|{_TRAITS}))*"
    r"|how old are you.*|are you (male|female|a man|a woman|hispanic).*|.*\bi? ?consent to .*"
    r"|.*agree to (participate|take part).*"
)
_CHECKBOX = re.compile(r".+___\w+|.*\(choice=.*\)", re.DOTALL)
_TIMER = re.compile(r"(first ?click|last ?click|page ?submit|click ?count)( \d+)?$")
_TIME = re.compile(
    r"(rt|time|latency|seconds) ?\d+|.*\d (rt|time|ms|sec|seconds)|(group|interview) ?time.*"
)
_ORDER = re.compile(r".+_DO(_.+)?|DO[-_.](Q|BL|BR)[-_.].+", re.DOTALL)
_CHECK_NAME = re.compile(
    r"(.* )?(attn|attention ?check|att ?check|attcheck|imc|bogus|instructed|catch|trap)( ?\d+| .*)?"
)
_CHECK_TEXT = re.compile(
    r".*(attention check|paying attention.*(select|choose|answer|mark|pick|tick|click)"
    r"|(select|choose|mark|pick|tick|click|answer|respond).*(for|to|on) this (item|question|"
    r"statement|row|line|one)|(select|choose|mark|pick|tick|click).* to (show|prove|confirm)"
    r"|please (select|choose|mark|pick|tick|click) (the option )?(strongly|somewhat|agree|disagree"
    r"|never|always|often)).*"
)


def _spaced(name: str) -> str:
    """Lower-case words, also from camel case, without the number of the question."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:300])
    if numbered := _NUMBERED_QUESTION.match(name):
        name = name[numbered.end() :]
    return " ".join(re.findall(r"[^\W_]+", folded(name).replace("'", "")))


def purpose(name: str, text: str) -> str | None:
    """Why a column is no item, by its name or question text alone."""
    if re.fullmatch(r"[Vv]\d+", name):  # a legacy Qualtrics export names these in its second row
        name = text or name
    own, asked = _spaced(name), _spaced(text)
    if is_display_order(name):
        return "display order"
    if _TIMER.search(own) or _TIMER.search(asked) or (is_bare(name) and _TIME.fullmatch(own)):
        return "timing"
    if _DEMOGRAPHIC.fullmatch(own) or _DEMOGRAPHIC.fullmatch(asked):
        return "background"
    if is_bare(name) and len(name) < 40 and name.count(" ") < 2 and _PLATFORM.fullmatch(own):
        return "background"
    if _CHECKBOX.fullmatch(name):
        return "checkbox"
    row = _spaced(re.split(r" - |\[", text or name)[-1])
    if (is_bare(name) and _CHECK_NAME.fullmatch(own)) or _CHECK_TEXT.fullmatch(row):
        return "check"
    return None


def is_display_order(name: str) -> bool:
    """As Qualtrics calls it: Q1_DO or Q1_DO_3, and in older exports DO-Q-Q1."""
    return bool(_ORDER.fullmatch(name))


def is_duration(name: str) -> bool:
    return _spaced(name) in ("duration in seconds", "interviewtime", "time sum")
