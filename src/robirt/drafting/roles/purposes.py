"""Columns that are no items by their names or wording: background, timings, checks and the like."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from robirt.data.codes import as_code, folded
from robirt.drafting.categories.labels import is_mark
from robirt.drafting.names import BLOCK, NUMBERED_QUESTION, blocks, is_bare
from robirt.drafting.roles.profiles import Kind, Profile

_HIGHEST_RATING = 11
_FEWEST_ROWS = 20  # to say that one column determines another
_RECODED = re.compile(r"(.+?)[\W_]*(?:r|rv|rev|revd|reversed?|rec|recoded?|inv)|r(?:ev)?[\W_]*(.+)")
_PLATFORM = re.compile(
    r"(cov|demo|demog|demographics?)( .*|\d+)|(redcap|recipient|location|custom data).*"
    r"|(.* )?(complete|timestamp|total|tot|sum|mean|avg|average)|.*\w(total|complete)"
    r"|age|age group|sex|gender|male|female|race|ethnicity|edu|educ|education|income|grade|year"
    r"|class|school|site|country|region|language|group|condition|cond|treat|treatment|arm|wave"
    r"|time|time ?point|occasion|visit|study|girl|boy"
    r"|form|version|booklet|cohort|batch|session|weight|score|theta|flag|flagged|consent|status"
    r"|progress|finished|last ?page|max ?page|seed|duration.*|collector ?id|response ?set|index"
    r"|row|q viewer|missing|missrel|deg time|time rsi|mode|questnnr|serial|ref|sc0|q recaptcha.*"
    r"|total (score|points|marks?)|.* (text|nps group|comments?)"
)
_TRAITS = (
    "age|sex|gender|race|ethnicity|ethnic|education|educational|degree|schooling|income|marital"
    "|relationship status|employment|occupation|nationality|religion|religious affiliation"
    "|native language|first language|year of study|year of birth|country|residence"
    "|sexual orientation|orientation|household size|family ?size"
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
_COMPUTED = re.compile(r"(\w+ ){1,3}(total|sum|mean|avg|average|score)( \d+)?")
_MARK = re.compile(
    r"points? - (.+)|(.+) \[score\]"
    r"|(?:points?|pts|(?:auto )?score)[\W_]?(\d+)|(.*\d)[\W_](?:points|pts|scored?|correct)",
    re.DOTALL,
)
_TICK_ALL = re.compile(r"\b(select|choose|check|tick|mark) all (that apply|applicable)")
_CHECKBOX = re.compile(r".+___\w+|.*\(choice=.*\)", re.DOTALL)
_TIMER = re.compile(r"(first ?click|last ?click|page ?submit|click ?count)( \d+)?$")
_TIME = re.compile(
    r"(rt|time|latency|seconds) ?\d+|.*\d (rt|time|ms|sec|seconds)|(group|interview) ?time.*"
)
_ORDER = re.compile(
    r"(?P<owner>.+)_DO(?:_(?P<part>.+))?|DO[-_.](?:Q|BL|BR)[-_.](?P<old>.+)", re.DOTALL
)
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
    if numbered := NUMBERED_QUESTION.match(name):
        name = name[numbered.end() :]
    return " ".join(re.findall(r"[^\W_]+", folded(name).replace("'", "")))


def _purpose(name: str, text: str) -> str | None:
    """Why a column is no item, by its name or question text alone."""
    if re.fullmatch(r"[Vv]\d+", name):  # a legacy Qualtrics export names these in its second row
        name = text or name
    own, asked = _spaced(name), _spaced(text)
    if display_order_of(name):
        return "display order"
    if _TIMER.search(own) or _TIMER.search(asked):
        return "timing"
    if is_bare(name) and _TIME.fullmatch(own):
        return "time"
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


def display_order_of(name: str) -> tuple[str, str] | None:
    """The question and any row, in Qualtrics' Q1_DO or Q1_DO_3, or an older export's DO-Q-Q1."""
    found = _ORDER.fullmatch(name)
    return (found["owner"] or found["old"], found["part"] or "") if found else None


def is_duration(name: str) -> bool:
    return _spaced(name) in ("duration in seconds", "interviewtime", "time sum")


def purposes_of(profiles: Sequence[Profile], certain: Collection[str]) -> dict[str, str]:
    """By name, where the answers do not speak against it. attn1 and time1 may begin a scale."""
    named = {p.name: why for p in profiles if (why := _purpose(p.name, p.text))}
    purposes = dict(named)
    for j, p in enumerate(profiles):
        around = [other for other in profiles[max(j - 1, 0) : j + 2] if other.name not in named]
        match named.get(p.name):
            case "check":
                is_item = 2 * max(p.counts.values(), default=0) <= p.counts.total()
            case "time":
                is_item = p.kind is Kind.LABELS or (p.kind is Kind.NUMBERS and p.numbers[-1] <= 7)
            case "background":  # such as "Income" in a grid on what matters in life
                is_item = len(p.counts) > 2 and [o.format for o in around] == [p.format] * 2
            case _:
                is_item = False
        if is_item:
            del purposes[p.name]
    purposes |= {p.name: why for p in profiles if (why := _by_name_and_answers(p))}
    timed = [name for name, why in named.items() if why == "time"]
    if 2 * sum(name in purposes for name in timed) > len(timed):  # some pages are quickly read
        purposes |= dict.fromkeys(timed, "time")
    purposes |= {p.name: "reversed copy" for p in _reversed_copies(profiles)}
    purposes |= {p.name: "recoded copy" for p in _recoded_copies(profiles, certain)}
    for mark, answers in _marked(profiles):
        purposes |= dict.fromkeys((p.name for p in answers), "scored in another column")
        if any(p.name in certain for p in answers):
            purposes[mark.name] = "the points for a keyed item"
        else:
            purposes.pop(mark.name, None)
    return purposes


def _by_name_and_answers(p: Profile) -> str | None:
    if p.kind is Kind.YES_NO and _TICK_ALL.search(folded(f"{p.name} {p.text}")):
        return "checkbox"
    is_wide = p.kind is Kind.NUMBERS and p.numbers and p.numbers[-1] > _HIGHEST_RATING
    if is_wide and _COMPUTED.fullmatch(_spaced(p.name)):
        return "a total or mean"
    return None


def _marked(profiles: Sequence[Profile]) -> list[tuple[Profile, list[Profile]]]:
    """A quiz's columns of points, each with the other columns on the same question."""
    pairs, named = [], {folded(p.name): p for p in profiles}
    for j, p in enumerate(profiles):
        if not (found := _MARK.fullmatch(folded(p.name))) or not p.counts:
            continue
        if p.kind is Kind.NUMBERS or all(map(is_mark, p.counts)):
            question = found[found.lastindex or 0]
            if question.isdecimal():  # Points7 stands beside Stu7 and Mark7
                near = (o for o in profiles[max(j - 3, 0) : j + 4] if o is not p)
                pairs.append((p, [o for o in near if re.fullmatch(rf"\D+{question}", o.name)]))
            elif question in named:
                pairs.append((p, [named[question]]))
    pairs = [(mark, answers) for mark, answers in pairs if any(p.counts for p in answers)]
    return pairs if len(pairs) >= BLOCK else []


def _reversed_copies(profiles: Sequence[Profile]) -> Iterator[Profile]:
    named = {folded(p.name): p for p in profiles}
    for name, copy in named.items():
        found = _RECODED.fullmatch(name) if is_bare(name) and copy.numbers else None
        if found and (original := named.get(found[1] or found[2])):
            mirrored = [original.counts[code] for code in reversed(original.numbers)]
            if mirrored == [copy.counts[code] for code in copy.numbers]:
                yield copy


def _recoded_copies(profiles: Sequence[Profile], certain: Collection[str]) -> Iterator[Profile]:
    """Such as q1_bin or Zq1, which q1 determines. Beside a copy in numbers, the labels go."""
    named = {folded(p.name): p for p in profiles if p.counts}
    for name, copy in named.items():
        cores = (name.rpartition("_")[0], name.partition("_")[2], name.removeprefix("z"))
        for original in (named[core] for core in cores if core in named and core != name):
            cells = zip(original.first_rows, copy.first_rows, strict=False)
            pairs = [(a, b) for a, b in cells if as_code(a) != "" != as_code(b)]
            is_determined = len(set(pairs)) == len(dict(pairs))
            commonest = max(Counter(b for _, b in pairs).values(), default=0)
            if is_determined and len(pairs) >= _FEWEST_ROWS and commonest < 0.9 * len(pairs):
                is_coded = original.kind is Kind.LABELS and copy.kind is Kind.NUMBERS
                yield original if is_coded and original.name not in certain else copy


def items_in_rows(
    found: Sequence[str], kinds: Mapping[str, Kind], certain: Collection[str]
) -> list[str]:
    """For long data. ``kinds`` has those with many different answers. Like names make a scale."""
    others = [
        name
        for name in found
        if name not in certain
        if _purpose(name, "") or kinds.get(name) in (Kind.OPEN, Kind.SLIDER)
    ]
    left_out = set(others) - blocks(others, {}, BLOCK + 1).keys()
    return [name for name in found if name not in left_out or 2 * len(left_out) >= len(found)]
