"""Does this change my conclusions? The figures of `estimate` with and without carelessness."""

from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from robirt.analysis.dif.results import DIF
from robirt.analysis.estimates.results import Estimates
from robirt.errors import counted
from robirt.reporting import words
from robirt.reporting.page.payload import rounded, significant, within

# The quantities that conclusions rest on, and those that describe the groups.
CLAIMS = {"difference": "Differences", "slope": "Slopes", "correlation": "Correlations"}
_DESCRIPTIONS = {"inattentive": "Share inattentive", "mean": "Means", "sd": "SDs"}
_FIGURE_BYTES, _DIF_BYTES, _MOST_DIF_CURVES = 200_000, 150_000, 12
_CURVE_POINTS, _MOST_GROUPS = 25, 500
_SLIGHT = 1 / 8  # of an interval's width: about half a standard error
BORDERLINE = "borderline either way"


class Comparison(NamedTuple):
    """A figure and its interval, with and without allowance for carelessness."""

    quantity: str
    scale: str
    term: str
    robust: tuple[float, float, float]
    classical: tuple[float, float, float]

    @property
    def shift(self) -> float:
        return self.robust[0] - self.classical[0]

    @property
    def change(self) -> str:
        """What allowing for carelessness does to a claim; empty if nothing that matters."""
        if self.quantity not in CLAIMS or np.isnan([self.robust, self.classical]).any():
            return ""
        now, before = (int(lower > 0) - int(upper < 0) for _, lower, upper in self[3:])
        _, lower, upper = self.classical
        if now == before:
            return "" if lower <= self.robust[0] <= upper else "outside the other interval"
        if abs(self.shift) < _SLIGHT * (upper - lower):
            return BORDERLINE
        if now and before:
            return "changes sign"
        return "now clear of zero" if now else "no longer clear of zero"

    @property
    def is_material(self) -> bool:
        return self.change not in ("", BORDERLINE)


@dataclass(frozen=True, eq=False)
class Conclusions:
    """``notes`` say what could not be worked out, and what to know of the rest."""

    estimates: Estimates | None
    dif: DIF | None
    notes: tuple[str, ...]
    covariates: tuple[str, ...]  # a term that is none of these stands for a category

    @cached_property
    def comparisons(self) -> list[Comparison]:
        if (estimates := self.estimates) is None:
            return []
        several = len(estimates.items.traits) > 1
        robust, classical = (
            zip(own.estimate.tolist(), own.lower.tolist(), own.upper.tolist(), strict=True)
            for own in (estimates.main, estimates.classical)
        )
        return [
            Comparison(
                quantity, words.shortened(scale or "") * several, words.shortened(term), *own
            )
            for (quantity, scale, term), *own in zip(
                estimates.main.names, robust, classical, strict=True
            )
        ]

    @property
    def verdict(self) -> list[str]:
        claims = [c for c in self.comparisons if c.quantity in CLAIMS and np.isfinite(c.shift)]
        sentences = []
        if claims:
            kinds = dict.fromkeys(claim.quantity for claim in claims)
            whole = counted(len(claims), next(iter(kinds)) if len(kinds) == 1 else "figure")
            n_changed = sum(claim.is_material for claim in claims)
            how = f"changes {n_changed or 'none'} of the {whole}"
            if len(claims) == 1:
                how = f"{'changes' if n_changed else 'does not change'} the {claims[0].quantity}"
            sentences.append(f"Allowing for carelessness {how} materially.")
        if self.dif is not None:
            n, table = len(self.dif.flagged), self.dif.to_polars()
            sentences.append(
                f"Of {counted(table['p'].count(), 'item')} tested, {n or 'none'} "
                f"{'works' if n < 2 else 'work'} differently by {words.shortened(self.dif.by)}."
            )
        return sentences

    def payload(self, positions: dict[str, int], calibrated: bool) -> dict[str, Any]:
        """Changed figures come first, so that they are the last to be left out.

        A calibration fixes the whole sample's mean and SD, so those are not shown.
        """
        groups = [*map(words.shortened, self.estimates.groups)] if self.estimates else []
        fixed = ("mean", "sd") if calibrated and len(groups) == 1 else ()
        shown = (c for c in self.comparisons if c.quantity not in fixed)
        headings = CLAIMS | _DESCRIPTIONS
        order = sorted(shown, key=lambda c: (c.quantity not in CLAIMS, not c.is_material))
        rows = ([*c[:3], *map(_numbers, c[3:]), c.change, c.is_material] for c in order)
        figures = within(rows, _FIGURE_BYTES)
        return {
            "headings": headings,
            "claims": [*CLAIMS],
            "figures": figures,
            "groups": groups[:_MOST_GROUPS],
            "covariates": [*map(words.shortened, self.covariates)],
            "leftOut": len(order) - len(figures),
            "dif": self.dif and _dif(self.dif, positions),
        }


def _numbers(values: Any) -> list[float | None]:
    return [significant(value) for value in values]


def _dif(dif: DIF, positions: dict[str, int]) -> dict[str, Any]:
    flagged = dif.to_polars().filter("flag")
    flagged = flagged[flagged["effect"].abs().arg_sort(descending=True, nulls_last=True)]

    def curves(item: str) -> list[Any]:
        theta, scores = dif.curves[item]
        shown = np.flatnonzero(np.abs(theta) <= 3)
        shown = shown[:: max(1, len(shown) // _CURVE_POINTS)]
        return [rounded(theta[shown]), rounded(scores[:_MOST_DIF_CURVES, shown])]

    def row(item: str, group: str, *figures: float) -> list[Any]:
        names = words.item_name(item), words.shortened(group)
        return [positions.get(item), *names, *_numbers(figures), *curves(item)]

    rows = starmap(row, flagged["item", "group", "effect", "points", "adjusted_p"].rows())
    columns = ["scale", "group", "n", "mean", "mean_ignoring_dif"]
    groups = (
        [words.shortened(scale), words.shortened(group), *_numbers(figures)]
        for scale, group, *figures in dif.groups[columns].rows()
        if group != dif.labels[0]
    )
    return {
        "labels": [*map(words.shortened, dif.labels[:_MOST_DIF_CURVES])],
        "flagged": flagged.height,
        "rows": within(rows, _DIF_BYTES),
        "groups": within(groups, _FIGURE_BYTES // 4),
    }
