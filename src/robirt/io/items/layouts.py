"""The layouts of item tables. Each turns its own columns into slopes and intercepts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import word
from robirt.errors import InputError, log
from robirt.io.tables.small import SmallTable

_SLOPE = ("a", "slope", "discrimination", "alphaj", "dscrmn", "alpha")
_DIFFICULTY = ("b", "difficulty", "dffclt")
_THRESHOLDS = ("b", "cb", "threshold", "step")
_LOWER = ("c", "g", "guessing", "gussng", "guess")
_UPPER = ("d", "u")
PARAMETER_WORDS = (
    *(*_SLOPE, *_DIFFICULTY, *_LOWER, *_UPPER, "a1", "beta", "cats", "ncat"),
    *(f"{stem}{k}" for stem in (*_THRESHOLDS, "d", "par", "extrmt", "betaj") for k in (1, 2)),
)


class ParameterRows(NamedTuple):
    """A row per item, padded with NaN. ``families`` holds the models that the layout implies."""

    layout: str
    slopes: Floats
    intercepts: Floats
    lower: Floats | float = np.nan
    upper: Floats | float = np.nan
    families: Sequence[str | None] | str | None = None
    frees_variance: bool = False  # its program estimates the trait's variance when slopes are 1
    always_frees_variance: bool = False


@dataclass
class ParameterColumns:
    """Parameter columns by their reduced names, and the model that each row states.

    ``used`` gathers the columns that have been read.
    """

    contents: SmallTable
    models: Sequence[str | None]
    used: set[str] = field(default_factory=set)

    @cached_property
    def words(self) -> set[str]:
        return set(map(word, self.contents.table.names))

    def has(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)

    def get(self, *words: str, default: float = np.nan) -> Floats:
        if (column := self.contents.table.find_role(words)) is None:
            return np.full(len(self.contents), default)
        self.used.add(column)
        return self.contents.numbers(column)

    def run(self, pattern: str, first: int = 1) -> Floats:
        """Numbered columns such as ``b1, b2``, for the pattern ``b{}``: (items, columns)."""
        numbered = re.compile(pattern.format(r"(\d{1,3})"))
        numbers = {int(found[1]) for w in self.words if (found := numbered.fullmatch(w))}
        wanted = range(first, max(numbers, default=-1) + 1)
        if absent := sorted(set(wanted) - numbers):
            raise InputError(
                f"{self.contents.table.origin} has {pattern.format(max(numbers))} but no column "
                f"{pattern.format(absent[0])}. Number the parameters without gaps."
            )
        values = [self.get(pattern.format(k)) for k in wanted]
        return np.array(values).T.reshape(len(self.contents), len(values))

    def either(self, single: Sequence[str], several: Floats) -> Floats:
        """The numbered columns, with the single one in the rows that use it."""
        lone = self.get(*single)
        used = ~np.isnan(lone) & np.isnan(several).all(axis=1)
        values = np.hstack([several, np.full((len(lone), 1), np.nan)])
        values[used, 0] = lone[used]
        return values


def _thresholds(layout: str, slope: Floats, b: Floats, family: str | None = None) -> ParameterRows:
    return ParameterRows(layout, slope[:, None], -slope[:, None] * b, families=family)


def _steps(cumulative: Floats) -> Floats:
    return np.diff(cumulative, axis=1, prepend=0.0)


def _slope_threshold(columns: ParameterColumns) -> ParameterRows | None:
    stem = next((stem for stem in _THRESHOLDS if columns.has(f"{stem}1")), "b")
    if not columns.has(*_DIFFICULTY, f"{stem}1") or columns.has("a2", "extrmt1", "catgr1"):
        return None
    slope = columns.get(*_SLOPE, "a1")
    slope[np.isnan(slope) & np.isin(np.array(columns.models, str), ["rasch", "1pl", "pcm"])] = 1.0
    if not columns.has(*_SLOPE, "a1") and np.isnan(slope).any():
        raise InputError(
            f"{columns.contents.table.origin} has no slopes. Add a column 'a' or, if all are 1, "
            "give --model rasch or --model pcm."
        )
    b = columns.either(_DIFFICULTY, columns.run(stem + "{}"))
    if (~np.isnan(columns.get(*_DIFFICULTY)) & (columns.get(*_DIFFICULTY) != b[:, 0])).any():
        raise InputError(
            f"{columns.contents.table.origin} gives items both a location and thresholds, which "
            f"programs combine in different ways. Put each full threshold in {stem}1, {stem}2, "
            "... and leave the location blank."
        )
    layout = "PROMIS style" if stem == "cb" else "slopes and thresholds"
    # PROMIS banks are graded. lordif, whose tables name no items, uses cb for partial credit too.
    is_bank = stem == "cb" and columns.has("itemid") and not any(columns.models)
    return _thresholds(layout, slope, b, "grm" if is_bank else None)._replace(
        lower=columns.get(*_LOWER),
        upper=columns.get(*_UPPER),
        frees_variance=columns.has("g") and columns.has("u"),  # R mirt's, with IRTpars
    )


def _slope_intercept(columns: ParameterColumns) -> ParameterRows | None:
    """R mirt's form. A partial-credit item's intercepts belong to categories, not steps."""
    if not columns.has("a1") or not columns.has("d", "d1"):
        return None
    intercepts = columns.either(["d"], columns.run("d{}"))
    scoring = columns.run("ak{}", first=0)
    for row in np.flatnonzero((np.abs(scoring - np.arange(scoring.shape[1])) > 1e-6).any(axis=1)):
        raise columns.contents.refuse(
            row, "ak1", "this is a nominal item, which is not supported. Fit gpcm or graded."
        )
    partial = ~np.isnan(columns.get("ak0")) | ~np.isnan(columns.get("d0"))
    summed = partial | np.isin(np.array(columns.models, str), ["pcm", "gpcm"])
    summed &= ~np.isnan(intercepts[:, 1:]).all(axis=1) | partial
    origin = np.nan_to_num(columns.get("d0"))[:, None]
    intercepts[summed] = _steps(intercepts - origin)[summed]
    stated = columns.has("model", "itemmodel", "itemtype")
    families = ["gpcm" if is_partial else None if stated else "grm" for is_partial in partial]
    slopes = columns.run("a{}")
    slopes = np.where(np.isnan(slopes).all(axis=1, keepdims=True), np.nan, np.nan_to_num(slopes))
    lower, upper = columns.get("g", *_LOWER), columns.get("u")
    layout = "slopes and intercepts, as in R mirt"
    return ParameterRows(layout, slopes, intercepts, lower, upper, families, frees_variance=True)


def _rating_scale(columns: ParameterColumns) -> ParameterRows | None:
    """R mirt's rsm and grsm, in which ``c`` shifts the item, beside any of its other items.

    Intercept k is ``c - a b_k`` in the first, and ``a (b_k + c)`` in the second, whose ``b`` fall.
    """
    if not all(map(columns.has, ("a1", "b1", "b2", "c"))) or columns.has("a2"):
        return None
    slope, b, shift = columns.get("a1")[:, None], columns.run("b{}"), columns.get("c")[:, None]
    rated = ~np.isnan(b[:, 1])
    if not np.nan_to_num(shift[rated]).any():
        return None
    others = _slope_intercept(columns) or ParameterRows("", slope, np.full_like(b, np.nan))
    families = np.broadcast_to(np.array(others.families, object), len(b)).copy()
    intercepts = np.full((len(b), max(b.shape[1], others.intercepts.shape[1])), np.nan)
    intercepts[:, : others.intercepts.shape[1]] = others.intercepts
    for row in np.flatnonzero(rated).tolist():
        if (stated := columns.models[row]) in ("grm", "gpcm", "pcm"):
            graded = stated == "grm"
        elif (graded := not (np.diff(b[row]) >= 0).any()) and slope[row] == 1:
            problem = "this may be mirt's rsm or its grsm. Give --model rsm or --model grsm."
            raise columns.contents.refuse(row, "c", problem)
        families[row] = "grm" if graded else "gpcm"
        intercepts[row, : b.shape[1]] = (
            slope[row] * (b[row] + shift[row]) if graded else shift[row] - slope[row] * b[row]
        )
    return others._replace(
        layout="rating scale, as in R mirt",
        intercepts=intercepts,
        lower=np.where(rated, np.nan, others.lower),
        families=families.tolist(),
        frees_variance=True,
    )


def _irtq(columns: ParameterColumns) -> ParameterRows | None:
    if not columns.has("par2") or not columns.has("cats"):
        return None
    values, binary = columns.run("par{}"), columns.get("cats") == 2
    lower = np.where(binary, columns.get("par3"), np.nan)
    values[binary, 2:3] = np.nan
    return _thresholds("irtQ", values[:, 0], values[:, 1:])._replace(lower=lower)


def _catr(columns: ParameterColumns) -> ParameterRows | None:
    slope = columns.get("alphaj", default=1.0)
    if columns.has("betaj1"):
        return _thresholds("catR", slope, columns.run("betaj{}"), "grm")
    if columns.has("deltaj1"):
        return _thresholds("catR", slope, columns.run("deltaj{}"), "gpcm")
    if columns.has("bj") and columns.has("c1"):
        return _thresholds("catR", slope, columns.get("bj")[:, None] - columns.run("c{}"), "grm")
    if columns.has("lambdaj"):
        steps = columns.get("lambdaj")[:, None] + columns.run("delta{}")
        return _thresholds("catR", slope, steps, "gpcm")
    return None


def _ltm(columns: ParameterColumns) -> ParameterRows | None:
    if columns.has("extrmt1"):
        return _thresholds("ltm", columns.get("dscrmn"), columns.run("extrmt{}"), "grm")
    if columns.has("catgr1"):
        return _thresholds("ltm", columns.get("dscrmn"), columns.run("catgr{}"), "gpcm")
    if columns.has("beta") and columns.has("beta1") and not columns.has(*_SLOPE):
        slopes = columns.get("beta")[:, None]
        return ParameterRows("ltm", slopes, -columns.run("beta{}"), families="grm")
    return None


def _tam(columns: ParameterColumns) -> ParameterRows | None:
    if columns.has("alpha") and columns.has("beta") and not columns.has("beta1"):
        tau = columns.either((), columns.run("taucat{}"))
        tau[np.isnan(tau).all(axis=1), 0] = 0.0
        if not columns.has("taucat1", "guess"):
            log.info("TAM's $item_irt holds no guessing. After tam.mml.3pl, give its $item.")
        rows = _thresholds("TAM", columns.get("alpha"), columns.get("beta")[:, None] + tau, "gpcm")
        return rows._replace(lower=columns.get("guess"), frees_variance=True)
    if not columns.has("axsicat1") or not columns.has("bcat1dim1") or columns.has("bcat1dim2"):
        return None
    slopes, intercepts = _steps(columns.run("bcat{}dim1")), -_steps(columns.run("axsicat{}"))
    if slopes.shape != intercepts.shape:
        return None
    uneven = ~np.isnan(intercepts) & (np.abs(slopes - slopes[:, :1]) > 5e-3)
    for row in np.flatnonzero(uneven.any(axis=1)):
        raise columns.contents.refuse(
            row, "B.Cat1.Dim1", "the slopes of the steps differ. Fit TAM's GPCM instead."
        )
    rows = ParameterRows("TAM", slopes[:, :1], intercepts, columns.get("guess"), families="gpcm")
    # Only tam.mml.3pl writes est.guess.
    return rows._replace(frees_variance=True, always_frees_variance=columns.has("estguess"))


LAYOUTS: tuple[Callable[[ParameterColumns], ParameterRows | None], ...] = (
    *(_irtq, _catr, _ltm, _tam, _rating_scale, _slope_threshold, _slope_intercept),
)
