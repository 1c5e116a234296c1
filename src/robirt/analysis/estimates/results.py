"""The result of `estimate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.analysis.estimates.inference import Analysis
from robirt.keywords import accepts
from robirt.model.model import Model
from robirt.options import EstimateTableOptions
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Tabular):
    """Figures for the population. Each `Analysis` has them in the same order.

    Attributes
    ----------
    main
        With carelessness in the model, unless ``robust=False`` was asked for.
    classical
        Without it.
    usable
        Like ``main``, but with the ``n_unusable`` respondents left out.
    """

    main: Analysis
    classical: Analysis
    usable: Analysis
    items: Model
    by: str | None
    groups: dict[str, int]  # each one's respondents
    n_unusable: int
    robust: bool
    level: float = 0.95
    usable_only: bool = False
    believes_ends: bool = False  # ratings, of which none is reversed

    @property
    def n_respondents(self) -> int:
        return sum(self.groups.values())

    @accepts(EstimateTableOptions)
    def to_polars(self, **layout: Any) -> "pl.DataFrame":
        """``quantity, scale, term, estimate, se, lower, upper, p, classical``."""
        import polars as pl

        names = pl.DataFrame(
            self.main.names, dict.fromkeys(("quantity", "scale", "term"), pl.String), orient="row"
        )
        columns = {name: getattr(self.main, name) for name in Analysis._fields[1:]}
        columns["classical"] = self.classical.estimate
        if layout.get("usable_only", self.usable_only):
            for name in Analysis._fields[1:]:
                label = "usable_only" if name == "estimate" else f"usable_only_{name}"
                columns[label] = getattr(self.usable, name)
        return names.hstack(pl.DataFrame(columns, nan_to_null=True))

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the figures."""
        notes = []
        if self.by:
            first = next(iter(self.groups))
            notes.append(
                f"A difference is a group of {self.by} less the group {first}, in pooled "
                "within-group SDs."
            )
        if self.robust:
            notes.append(
                f"{self.n_unusable:,} respondent(s) gave no usable answers. Their traits are "
                "assumed to be like those of others with the same group and covariates. 'usable "
                "only' leaves them out, and 'classical' makes no allowance for carelessness."
            )
        if self.robust and self.believes_ends:
            notes.append(
                "No scale has items worded both ways, so a steady habit can pass for a true "
                "level. On a short scale, the figures may keep much of what it does."
            )
        return notes

    def summary(self) -> Summary:
        main = self.main

        def number(value: float) -> str:
            return (
                ""
                if np.isnan(value)
                else f"{value:.3f}"
                if abs(value) > 1e-2
                else f"{round(value, 12) + 0:.2g}"
            )

        rows = []
        for k, (quantity, scale, term) in enumerate(main.names):
            scale = scale if len(self.items.traits) > 1 else None
            ends = f"{number(main.lower[k])} to {number(main.upper[k])}" * (main.se[k] > 0).item()
            twins = [self.classical.estimate[k], self.usable.estimate[k]] * self.robust
            label = " ".join(filter(None, [scale and f"{scale}:", quantity, term]))
            rows.append((label, number(main.estimate[k]), ends, *map(number, twins)))
        header = ["", "estimate", f"{self.level:.0%} interval"]
        return Summary(
            f"{'Robust' if self.robust else 'Plain'} estimates from {self.n_respondents:,} "
            f"respondents on {len(self.items)} items",
            header + ["classical", "usable only"] * self.robust,
            rows,
            self.notes,
        )
