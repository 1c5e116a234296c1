"""One item: its model, its parameters, and how an answer as ticked becomes a category."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from robirt.errors import InputError, listing
from robirt.limits import MAX_CATEGORIES, MAX_SLOPE
from robirt.model.items import graded, logistic, partial_credit
from robirt.model.items.family import Family

MODELS: dict[str, Family] = {
    **dict.fromkeys(("rasch", "1pl", "2pl", "3pl", "4pl"), logistic),
    "grm": graded,
    "pcm": partial_credit,
    "gpcm": partial_credit,
}

Code = int | float | str


@dataclass(frozen=True)
class Keying:
    """How an item's answers are written and scored.

    ``categories`` lists the codes or labels from low to high as ticked; None means not yet known.
    With a ``key`` they are the options, and the item is right/wrong. ``spellings`` pairs other
    codes with the category that they stand for, and the codes in ``missing`` mean no answer.
    """

    categories: tuple[Code, ...] | None = None
    reverse: bool = False
    key: Code | None = None
    spellings: tuple[tuple[Code, Code], ...] = ()
    missing: tuple[Code, ...] = ()
    also_right: tuple[Code, ...] = ()  # the options that are accepted beside the key

    def __post_init__(self) -> None:
        for name in ("categories", "spellings", "missing", "also_right"):
            if not isinstance(codes := getattr(self, name), tuple | None):
                held = codes.tolist() if isinstance(codes, np.ndarray) else codes
                object.__setattr__(self, name, tuple(held))

    @property
    def right_options(self) -> tuple[Code, ...]:
        return () if self.key is None else (self.key, *self.also_right)

    @property
    def written_key(self) -> str | None:
        """As in a key file: ``A``, or ``A|C``."""
        return "|".join(map(str, self.right_options)) or None

    def accepting(self, options: Sequence[Code]) -> Self:
        """With these as its right options."""
        key, *others = dict.fromkeys(options)
        return replace(self, key=key, also_right=tuple(others))

    def scored(self) -> list[int]:
        """The category, from 0, that each of ``categories`` counts as."""
        options = self.categories or ()
        if self.key is not None:
            return [int((option in self.right_options) != self.reverse) for option in options]
        return list(range(len(options)))[:: -1 if self.reverse else 1]

    @property
    def lowest_points(self) -> int | None:
        """What the lowest category adds to a sum; None where the codes do not count up by one."""
        if self.key is not None:
            return 0
        codes = self.categories or ("",)
        if isinstance(first := codes[0], int) and codes == tuple(range(first, first + len(codes))):
            return first
        return None

    @property
    def n_categories(self) -> int:
        return 2 if self.key is not None else len(self.categories or ())


@dataclass(frozen=True)
class Item:
    """An item in slope-intercept form and the logistic metric.

    ``slopes`` has one entry, for the trait named by ``scale``, or one for each trait of a
    multidimensional table. Intercept k is ``-a b_k`` in every family: for a partial-credit item
    it belongs to step k, not to category k. ``lower`` and ``upper`` are the 4PL's asymptotes.
    """

    name: str
    model: str
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]
    lower: float = 0.0
    upper: float = 1.0
    scale: str | None = None
    keying: Keying = field(default_factory=Keying)

    @classmethod
    def from_thresholds(
        cls,
        name: str,
        model: str,
        a: float,
        b: float | Sequence[float],
        c: float = 0.0,
        d: float = 1.0,
        scale: str | None = None,
        keying: Keying | None = None,
    ) -> Self:
        """An item from its slope ``a``, difficulty, thresholds or steps ``b``, and asymptotes.

        >>> Item.from_thresholds("q1", "grm", a=2.0, b=[-1.0, 0.5]).intercepts
        (2.0, -1.0)
        """
        thresholds = np.atleast_1d(b)
        intercepts = tuple(-float(a) * float(threshold) for threshold in thresholds)
        return cls(name, model, (float(a),), intercepts, c, d, scale, keying or Keying())

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise InputError(f"Item {self.name!r}: {problem}")

    def _problem(self) -> str | None:
        if self.model not in MODELS:
            return f"unknown model {self.model!r}. Use one of {listing(MODELS)}."
        if not all(map(math.isfinite, (*self.slopes, *self.intercepts, self.lower, self.upper))):
            return "a parameter is not a finite number. Correct it, or leave the item out."
        if max(map(abs, self.slopes)) > MAX_SLOPE:
            return f"its slope is beyond {MAX_SLOPE:g}. Check the decimal mark and the columns."
        if not 2 <= self.n_categories <= MAX_CATEGORIES:
            return f"it needs 1 to {MAX_CATEGORIES - 1} thresholds and has {len(self.intercepts)}."
        if self.family is logistic and self.n_categories > 2:
            return f"a {self.model} item has one difficulty. For more categories use grm or gpcm."
        if self.family is graded and any(low <= high for low, high in pairwise(self.intercepts)):
            return (
                "its graded thresholds are disordered. They must rise (fall, with a negative "
                "slope). If they are partial-credit steps, name the model gpcm."
            )
        if not 0.0 <= self.lower < self.upper <= 1.0:
            return f"it needs 0 <= c < d <= 1, but c is {self.lower:g} and d is {self.upper:g}."
        if (self.lower > 0 or self.upper < 1) and self.model not in ("3pl", "4pl"):
            return f"a {self.model} item has no asymptotes c and d. Name the model 3pl or 4pl."
        if self.keying.n_categories not in (0, self.n_categories):
            return (
                f"its parameters describe {self.n_categories} categories, but its "
                f"{'key gives' if self.keying.key is not None else 'answers have'} "
                f"{self.keying.n_categories}. Check --categories, --key and the item table."
            )
        return None

    @property
    def family(self) -> Family:
        return MODELS[self.model]

    @property
    def n_categories(self) -> int:
        return len(self.intercepts) + 1

    @property
    def slope(self) -> float:
        """The slope on the item's own trait; with cross-loadings, the length of the slopes."""
        used = [slope for slope in self.slopes if slope]
        return used[0] if len(used) == 1 else math.hypot(*used)

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The difficulty, thresholds or steps ``b``; NaN when the slope is zero."""
        return tuple(-d / self.slope if self.slope else math.nan for d in self.intercepts)
