"""What the names and question texts of columns say: their blocks and occasions."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from robirt.data.codes import folded

BLOCK = 3  # columns with a common stem that make a block of items

_GRID = re.compile(r"(.+?) ?\[.*\]", re.DOTALL)
NUMBERED_QUESTION = re.compile(r"(?:q|question )?\d{1,3}[a-z]?[.):] +(?=\D)", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(.*?)[\W_]*\d+\D*", re.DOTALL)
_SUFFIXED = re.compile(r"(?P<item>.*\d)[\W_]*(?P<suffix>[^\W\d]*)")
_ITEM_MARK = re.compile(r"(?<=\w)[\W_]+(q|i|it|item|sq)$", re.IGNORECASE)
_ANONYMOUS = {"q", "qid", "v", "var", "x", "g", "i", "item", "question", "page", "part", "block"}


def _stems(name: str, text: str) -> list[str]:
    """From the longest to the shortest: Q1_2_3 has Q1_2, Q1 and Q."""
    if grid := _GRID.fullmatch(name):
        return [grid[1]]
    if NUMBERED_QUESTION.match(name):
        return [""]
    if text.endswith(f" - {name}"):
        return [text.removesuffix(f" - {name}")]
    if not is_bare(name):
        return []
    stems: list[str] = []
    while found := _LAST_NUMBER.fullmatch(name):
        stems.append(name := _ITEM_MARK.sub("", found[1]))
    while stems and (name := name.rpartition("_")[0]):
        stems.append(name)
    return stems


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
    r"|(?<=[\W_])\d{1,2}[\W_]?(?:m|mo|months?|wks?|weeks?|yrs?|years?)(?![a-z\d])|(?<=\d)_v?2$"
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
