"""Occasions: which parts of the columns' names give them, and their order in time."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from robirt.data.codes import as_number, folded
from robirt.drafting.names import BLOCK, blocks, is_bare

_OCCASION = re.compile(
    r"(?:pre|post)(?:[\W_]?test)?\d?(?=[\W_]|$)|^(?:pre|post)|before|after|baseline|retest"
    r"|follow[\W_]?up\d*|(?<![a-z])(?:bl|fu\d*)(?![a-z])|[._][xy]$|(?<=\d)\.1$"
    r"|(?<![a-z])(?:t|w|time|wave|visit|session|week|month|day)[\W_]?\d{1,2}(?!\d)"
    r"|(?<=[\W_])\d{1,2}[\W_]?(?:m|mo|months?|wks?|weeks?|yrs?|years?)(?![a-z\d])|(?<=\d)_v?2$"
)
_BEFORE_NUMBER = re.compile(r"^(?:pre|post)(?=\d+$)")
_USUAL_TAGS = (
    *(("pre", "post"), ("before", "after"), ("baseline", "followup"), ("pretest", "posttest")),
    *(tuple(f"{stem}{k}" for k in range(10)) for stem in ("t", "time", "w", "wave")),
)
_FIRST = re.compile(
    r"(?<![a-z])(pre(test)?|before|baseline|bl|intake|admission|screening|start)(?![a-z])"
)
_LAST = re.compile(r"follow.?up|(?<![a-z])fu(?![a-z])")
_LATER = re.compile(r"(?<![a-z])(post(test)?|after|discharge|exit|end|retest)(?![a-z])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+.*)?")


def repeated_items(names: Sequence[str], texts: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """For items that come more than once: the occasion, and the name without it.

    >>> repeated_items([f"a{k}_t{t}" for t in (1, 2) for k in (1, 2, 3)], {})["a2_t2"]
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


def without_tag(name: str, tags: Sequence[str]) -> tuple[str, str] | None:
    """A column's item and occasion: ``phq1_pre``, ``pre_phq1`` and ``phq_pre_1`` all have one."""
    for place in ("end", "start", "middle"):
        for tag in tags:
            before = (
                r"(?<![^\W_])" if tag[0].isdigit() else r"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z]))"
            )
            after = (
                r"(?![^\W_])" if tag.isdigit() else r"(?!\d)" if tag[-1].isdigit() else "(?![a-z])"
            )
            own = f"{before}(?i:{re.escape(tag)}){after}"
            pattern = {
                "end": rf"(.+?)[\W_]*{own}()",
                "start": rf"(){own}[\W_]*(.+)",
                "middle": rf"(.+?)[\W_]?{own}(.+)",
            }[place]
            if found := re.fullmatch(pattern, name):
                item = found[1] + found[2]
                return f"item{item}" if item.isdecimal() else item, tag
    return None


def usual_tags(names: Sequence[str]) -> list[str]:
    """The parts of these names, such as pre and post, under which items come again."""
    for tags in _USUAL_TAGS:
        found = [pair for name in names if (pair := without_tag(name, tags))]
        if len(found) - len({item for item, _ in found}) > 1:
            return [tag for tag in tags if any(tag == own for _, own in found)]
    return []


def in_time(labels: Sequence[str]) -> list[str] | None:
    """Numbers, dates and the usual words have an order. None for any others.

    >>> in_time(["week 12", "follow-up", "baseline", "week 4"])
    ['baseline', 'week 4', 'week 12', 'follow-up']
    """
    if all(as_number(label) is not None for label in labels):
        return sorted(labels, key=lambda label: as_number(label) or 0)
    if all(map(_ISO_DATE.fullmatch, labels)):
        return sorted(labels)
    stages: dict[str, tuple[int, str, list[int]]] = {}
    for label in labels:
        text = re.sub(r"_arm_\d+$", "", label.lower())  # REDCap's events
        stage = next(
            (k for k, words in ((0, _FIRST), (3, _LAST), (2, _LATER)) if words.search(text)), 1
        )
        stages[label] = stage, re.sub(r"[\d\W_]+", "", text), [*map(int, re.findall(r"\d+", text))]
    stems = {(stage, stem) for stage, stem, _ in stages.values()}
    has_rival_words = len({stage for stage, _ in stems}) < len(stems)
    if has_rival_words or any(len(numbers) > 1 for _, _, numbers in stages.values()):
        return None
    return sorted(labels, key=stages.__getitem__)
