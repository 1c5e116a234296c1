"""How a list of categories is written, and which of them a cell is.

A category may have several spellings (``1=Never``), or be a band of numbers (``0..14``).
"""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from robirt.data.codes import as_categories, as_code, as_list, comparable, options_of_key
from robirt.model.items import Code, Keying

TRUTH: dict[Code, Code] = {"false": 0, "true": 1}
_EQUALS = re.compile(r"(?<=[^<>=!])=(?=[^<>=])")
_BAND = re.compile(r"(-?\d{1,9}(?:\.\d{1,9})?) ?\.\. ?(-?\d{1,9}(?:\.\d{1,9})?)")


def as_keying(option: Any, origin: str, separator: str = ",") -> Keying:
    """Categories with their spellings, which are joined by ``=`` or given as a sequence.

    >>> as_keying("None=No problem,Some", "the list").spellings
    (('No problem', 'None'),)
    """
    entries = [
        "=".join(map(str, entry)) if isinstance(entry, list | tuple) else entry
        for entry in as_list(option, separator)
    ]
    labels = as_categories(entries, origin)
    spelled = [_spellings(label) for label in labels]
    if len({comparable(code) for codes in spelled for code in codes}) < sum(map(len, spelled)):
        return Keying(labels)  # such as the options x=1, x=2
    others = tuple((other, first) for first, *rest in spelled for other in rest)
    return Keying(tuple(codes[0] for codes in spelled), spellings=others)


def keying_in_cell(cell: str, origin: str) -> Keying:
    """The categories in a table's cell, separated by bars or else by commas or spaces."""
    return as_keying(cell, origin, next((mark for mark in "|;," if mark in cell), " "))


def _spellings(label: Code) -> list[Code]:
    if not isinstance(label, str):
        return [label]
    codes = (as_code(part) for part in _EQUALS.split(label))
    return list({comparable(code): code for code in codes if code != ""}.values()) or [label]


def written_categories(keying: Keying) -> str:
    """The cell that `keying_in_cell` reads back."""

    def entry(category: Code) -> str:
        others = (other for other, meant in keying.spellings if meant == category)
        return "=".join(map(str, dict.fromkeys(_spellings_of([category, *others]))))

    return joined(map(entry if keying.spellings else str, keying.categories or ()))


def _spellings_of(labels: Iterable[Code]) -> Iterable[Code]:
    return (code for label in labels for code in _spellings(label))


def joined(values: Iterable[Any]) -> str:
    """A list in one cell."""
    text = io.StringIO()
    csv.writer(text, delimiter="|").writerow(values)
    return text.getvalue().removesuffix("\r\n")


@dataclass(frozen=True)
class Bands:
    """Categories that are ranges of numbers. A boundary belongs to the band that begins there."""

    labels: Sequence[Code]
    lows: Sequence[float]
    highs: Sequence[float]

    @classmethod
    def of(cls, categories: Sequence[Code] | None) -> Self | None:
        """None unless some of the ``categories`` are ranges, and the others numbers."""
        bands: list[tuple[float, float, Code]] = []
        for category in categories or ():
            if not isinstance(category, str):
                bands.append((float(category), float(category), category))
            elif ends := _BAND.fullmatch(category):
                low, high = sorted(map(float, ends.groups()))
                bands.append((low, high, category))
            else:
                return None
        if not any(isinstance(label, str) for _, _, label in bands):
            return None
        lows, highs, labels = zip(*sorted(bands, key=lambda band: band[:2]), strict=True)
        return cls(labels, lows, highs)

    def holding(self, code: Code) -> Code:
        """The band of a number; any other code as it is. 14.5 is in 0..14 if 15 begins the next."""
        if isinstance(code, str) or (k := bisect_right(self.lows, code) - 1) < 0:
            return code
        adjoins = k + 1 < len(self.lows) and self.lows[k + 1] - self.highs[k] <= 1
        return self.labels[k] if code <= self.highs[k] or adjoins else code


class Places:
    """Finds the place of a cell among an item's categories."""

    def __init__(self, keying: Keying) -> None:
        places = {comparable(code): k for k, code in enumerate(keying.categories or ())}
        if places.keys() == {0, 1}:
            places |= {word: places[number] for word, number in TRUTH.items()}
        for other, category in keying.spellings:
            places.setdefault(comparable(other), places[comparable(category)])
        self._places, self._bands = places, Bands.of(keying.categories)

    def find(self, code: Code) -> int | None:
        plain = comparable(self._bands.holding(code) if self._bands else code)
        if plain in self._places:
            return self._places[plain]
        found = {self._places.get(comparable(part)) for part in _spellings(code)}  # 1 = Never
        return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=256)
def places_of(keying: Keying) -> Places:
    return Places(keying)


def with_key(keying: Keying, key: Code) -> Keying | None:
    """With the options that ``key`` lists as right; None if one is not among its categories."""
    options = options_of_key(key, keying.categories or ())
    if not keying.categories:
        return keying.accepting(options)
    places = [places_of(keying).find(option) for option in options]
    found = [keying.categories[place] for place in places if place is not None]
    return keying.accepting(found) if len(found) == len(options) else None
