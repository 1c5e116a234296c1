"""The |ABIAS| paper's sign and compare processes, and |ABIAS| as a statistic of the screen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.data import Responses
from robirt.engine.blocks import Columns, gather_blocks, row_blocks
from robirt.errors import InputError, listing
from robirt.forks import require_polars_threads
from robirt.screening.patterns import MeasurementModel, Patterns, ratio
from robirt.screening.person_fit.abias import abias, usual_size
from robirt.screening.person_fit.lz import AT_BOUND
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic
from robirt.simulation.draw import draw_categories
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

POINTS = np.linspace(-3.0, 3.0, 13)
COLUMNS = ("min", "mean", "max", "p68", "p95", "p99")
RULES = tuple(kind + level for level in ("68", "95") for kind in ("", "mean-", "recommended-"))


@dataclass(frozen=True, eq=False, repr=False)
class SignProcess(Tabular):
    """|ABIAS| of simulated honest respondents at the true thetas -3, -2.5, ..., 3.

    ``at_points`` is (13, 6): the least, mean and greatest value, and the 68, 95 and 99% points.
    Patterns whose ML estimate is at a bound have no |ABIAS| and are left out.
    """

    at_points: Floats
    replications: int

    @classmethod
    def simulate(cls, model: MeasurementModel, replications: int, seed: int) -> Self:
        items = model.items
        if len(items.traits) > 1:
            raise InputError(
                "The paper's |ABIAS| rules are for one scale. Give the items of one, or use the "
                "p-value abias_p, which pools the scales."
            )
        theta = np.repeat(POINTS, replications)[:, None]

        def measure(rows: slice) -> Columns:
            rng = np.random.default_rng([seed, 2, rows.start])
            responses = Responses.from_categories(draw_categories(items, theta[rows], rng), items)
            return {"abias": abias(Patterns(responses, model))}

        values = gather_blocks(measure, row_blocks(len(theta), len(items)))["abias"]
        at_points = np.full((len(POINTS), len(COLUMNS)), np.nan)
        for row, drawn in zip(at_points, values.reshape(len(POINTS), -1), strict=True):
            if len(kept := drawn[~np.isnan(drawn)]):
                row[:] = kept.min(), kept.mean(), kept.max(), *np.percentile(kept, [68, 95, 99])
        return cls(at_points, replications)

    @property
    def by_interval(self) -> Floats:
        """(12, 6): as in the paper, the smaller of the values at an interval's two ends."""
        return np.fmin(self.at_points[:-1], self.at_points[1:])

    def cutoff(self, theta: Any, rule: str) -> Floats:
        """The |ABIAS| above which ``rule`` flags a respondent whose estimate is ``theta``.

        ``"68"`` and ``"95"`` take that point in the estimate's interval, and ``"mean-68"`` and
        ``"mean-95"`` its mean over the intervals. ``"recommended-68"`` and ``"recommended-95"``
        take the mean for a positive estimate and the interval's value otherwise.
        """
        if str(rule) not in RULES:
            raise InputError(f"Unknown |ABIAS| rule {rule!r}. Use one of {listing(RULES)}.")
        kind, _, level = str(rule).rpartition("-")
        values, theta = self.by_interval[:, COLUMNS.index(f"p{level}")], np.asarray(theta, float)
        mean = np.nanmean(values) if np.isfinite(values).any() else np.nan
        by_mean = theta > 0 if kind == "recommended" else kind == "mean"
        return np.where(by_mean, mean, values[np.searchsorted(POINTS[1:-1], theta)])

    def compare(self, theta: Any, abias: Any, rule: str) -> Bools:
        """The compare process: whether each ``abias`` is above the ``cutoff``."""
        return np.asarray(abias, float) > self.cutoff(theta, rule)

    def to_polars(self, *, points: bool = False) -> "pl.DataFrame":
        """A row per interval of theta or, with ``points``, per simulated theta."""
        import polars as pl

        where = (
            {"theta": POINTS} if points else {"theta_low": POINTS[:-1], "theta_high": POINTS[1:]}
        )
        values = self.at_points if points else self.by_interval
        require_polars_threads()
        return pl.DataFrame(where | dict(zip(COLUMNS, values.T, strict=True))).fill_nan(None)

    def summary(self) -> Summary:
        return Summary(
            f"|ABIAS| of honest respondents, {self.replications:,} at each end of an interval",
            ("theta", *COLUMNS),
            [
                (f"{low:g} to {low + 0.5:g}", *(f"{value:.4f}" for value in row))
                for low, row in zip(POINTS, self.by_interval, strict=False)
            ],
        )


class Abias(Statistic):
    """Large values mean misfit. With ``abias_rule`` it flags by one of the paper's rules."""

    criteria: tuple[Criterion, ...] = (
        Criterion("abias", "single answers move the score too far (|ABIAS| {abias:.3f})"),
    )
    blank_because: Mapping[str, str] = {"abias": AT_BOUND}

    def __init__(self, context: ScreeningContext) -> None:
        self.rule = context.options.abias_rule
        if self.rule:
            self.signs = SignProcess.simulate(context.model, 500, context.options.seed)
            self.signs.cutoff(0.0, self.rule)  # refuses an unknown rule before any work
            reason = f"|ABIAS| of {{abias:.3f}} is above the cut-off of the rule {self.rule}"
            self.criteria += (Criterion("abias_rule", reason, Null.RULE),)

    def __call__(self, patterns: Patterns) -> Columns:
        values = patterns.once(abias)
        columns: Columns = {"abias": values}
        if self.rule:
            # |ABIAS| is inversely proportional to the number of answers.
            fewer = ratio(np.full(len(patterns), len(patterns.items)), patterns.answers.counts)
            columns["abias_cutoff"] = self.signs.cutoff(patterns.theta[:, 0], self.rule) * fewer
            columns["_abias_rule"] = values > columns["abias_cutoff"]
        return columns | {"_abias": ratio(values, usual_size(patterns))}
