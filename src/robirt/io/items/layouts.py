"""The layouts of item tables. Each turns its own columns into slopes and intercepts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import as_number
from robirt.errors import InputError
from robirt.io.tables.small import SmallTable
from robirt.io.tables.table import word

_SLOPE = ("a", "slope", "discrimination", "alphaj", "dscrmn", "alpha")
_DIFFICULTY = ("b", "difficulty", "dffclt")
_THRESHOLDS = ("b", "cb", "threshold", "step")
_LOWER = ("c", "g", "guessing", "gussng")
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


@dataclass
class ParameterColumns:
    """Parameter columns by their reduced names, and the model that each row states."""

    contents: SmallTable
    models: Sequence[str | None]

    @cached_property
    def words(self) -> set[str]:
        return set(map(word, self.contents.table.names))

    def has(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)

    def get(self, *words: str, default: float = np.nan) -> Floats:
        column = self.contents.table.find_role(words)
        return self.contents.numbers(column) if column else np.full(len(self.contents), default)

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
    return _thresholds(layout, slope, b)._replace(
        lower=columns.get(*_LOWER), upper=columns.get(*_UPPER)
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
    lower, upper = columns.get(*_LOWER), columns.get("u")
    return ParameterRows(
        "slopes and intercepts, as in R mirt", slopes, intercepts, lower, upper, families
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
        return _thresholds("TAM", columns.get("alpha"), columns.get("beta")[:, None] + tau, "gpcm")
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
    return ParameterRows("TAM", slopes[:, :1], intercepts, families="gpcm")


LAYOUTS: tuple[Callable[[ParameterColumns], ParameterRows | None], ...] = (
    *(_irtq, _catr, _ltm, _tam, _slope_threshold, _slope_intercept),
)


def is_flexmirt(records: Sequence[Sequence[str]]) -> bool:
    """Lines start with 1 for an item or 0 for a group, then a label and four whole numbers."""
    return bool(records) and all(
        len(r) >= 7 and r[0] in ("0", "1") and all(cell.isdecimal() for cell in r[2:5])
        for r in records
    )


def flexmirt_frame(records: Sequence[Sequence[str]], origin: str) -> dict[str, list[object]]:
    """A flexMIRT ``-prm.txt`` file as the columns of a slope-intercept table."""
    if len({record[2] for record in records}) > 1:
        raise InputError(f"{origin} holds several groups. Keep the lines of one.")
    rows: list[dict[str, object]] = []
    population: dict[str, object] = {}
    for record in records:
        numbers = [as_number(cell) for cell in record[3:]]
        values = [number for number in numbers if number is not None]
        try:
            if len(values) < len(numbers):
                raise ValueError
            if record[0] == "1":
                rows.append({"item": record[1], **_flexmirt_item(values)})
            else:
                population = _flexmirt_group(values)
        except (ValueError, IndexError, OverflowError):
            raise InputError(
                f"{origin}, line of {record[1]!r}: this is not a complete flexMIRT line for a 3PL, "
                "graded or one-dimensional GPCM item, or for a normal population. Write the "
                "parameters as a table with the header item,model,a,b1,b2,..."
            ) from None
    rows = [row | population for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names or ["item"]}


def _flexmirt_item(fields: list[float]) -> dict[str, object]:
    n_traits, kind, steps, values = int(fields[0]), fields[1], int(fields[2]) - 1, fields[3:]
    row: dict[str, object]
    if kind == 1 and len(values) == 2 + n_traits:
        row = {"model": "3pl", "g": float(0.5 + 0.5 * np.tanh(values[0] / 2))}
        intercepts, slopes = values[1:2], values[2:]
    elif kind == 2 and len(values) == steps + n_traits:
        row = {"model": "grm" if steps > 1 else "2pl"}
        intercepts, slopes = values[:steps], values[steps:]
    elif kind == 3 and len(values) == 2 * steps + 3 and n_traits == 1:
        if values[: steps + 1] != [0, 1, *[0] * (steps - 1)] or values[steps + 2] != 0:
            raise ValueError
        k = np.arange(1, steps + 1)
        trend = np.column_stack([k, np.sin(np.pi * np.outer(k, k[:-1]) / steps)])
        row = {"model": "gpcm"}
        intercepts, slopes = (trend @ values[steps + 3 :]).tolist(), [values[steps + 1]]
    else:
        raise ValueError
    row |= {f"a{k}": slope for k, slope in enumerate(slopes, 1)}
    return row | {f"d{k}": intercept for k, intercept in enumerate(intercepts, 1)}


def _flexmirt_group(fields: list[float]) -> dict[str, object]:
    n, values = int(fields[0]), fields[2:]
    if fields[1] != 0 or n < 1 or len(values) != n + n * (n + 1) // 2:
        raise ValueError
    return {
        "traits": "|".join(f"F{k}" for k in range(1, n + 1)),
        "prior_mean": "|".join(map(repr, values[:n])),
        "prior_covariance": "|".join(map(repr, values[n:])),
    }
