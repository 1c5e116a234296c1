"""What the names and question texts of columns say: their blocks, and their instruments."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from robirt.data.codes import folded, word

BLOCK = 3  # columns with a common stem that make a block of items

_ALIKE = 0.75  # of the letters, as difflib reckons it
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


def shape(name: str) -> str:
    """The same for R216Q06 and R236Q01."""
    return re.sub(r"\d+", "0", name)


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


def misspelt(items: Sequence[str], columns: Sequence[str]) -> tuple[str, str] | None:
    """An item that seems to be among the ``columns`` under a slightly different name, and that."""
    by_number: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for column in columns:
        by_number[_numbers(column)[:1]].append(column)
    stems = Counter(map(_letters, columns))
    for item in items:
        for column in by_number[_numbers(item)[:1]][:100]:
            if _resembles(column, item, is_alone=stems[_letters(column)] == 1):
                return item, column
    return None


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", name)))


def _letters(name: str) -> str:
    return re.sub(r"\d", "", word(name))


def _resembles(column: str, item: str, is_alone: bool) -> bool:
    """The same numbers, and the same letters but for a short mark or a slip.

    Letters that several columns share are no slip: EDANG is another bank than EDANX.
    """
    own, wanted = _letters(column), _letters(item)
    if _numbers(column)[: len(_numbers(item))] != _numbers(item):
        return False
    marked = own.startswith(wanted) and len(own) <= len(wanted) + 1
    return marked or (is_alone and SequenceMatcher(None, own, wanted).ratio() >= _ALIKE)
