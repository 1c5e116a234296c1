"""The tables of a study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from robirt.errors import InputError
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Study(Tabular):
    """The results of `study`. ``to_polars`` has a row per method, condition, scale and theta.

    ``theta`` is null for respondents drawn from the population. The behaviour ``attentive`` is the
    condition without any. Each measure is followed by its Monte Carlo standard error, ``_mcse``.

    - ``bias``, ``rmse``, ``mean_se``, ``coverage``: for those with the behaviour and a score.
    - ``at_bound``, ``no_root``, ``unscored``: the shares of them with that outcome.
    - ``attentive_rmse``: for the same people, had they been attentive in that same sample.
    - ``overall_rmse``: for both together, at the behaviour's prevalence. Here a blank score counts
      as the population's mean.
    - ``power``, ``false_positive_rate``: the shares flagged with and without the behaviour. The
      mixture flags at ``p_aberrant`` over a half, other methods by lz at their own score.
    """

    table: "pl.DataFrame"
    replications: int
    _detection: "pl.DataFrame | None" = None

    def to_polars(self) -> "pl.DataFrame":
        return self.table

    def detection(self) -> "pl.DataFrame":
        """``power`` and ``false_positive_rate`` of `screen`'s flag and of each of its tests."""
        if self._detection is None:
            raise InputError("The study did not screen its respondents. Run it with screen=True.")
        return self._detection

    def ranking(self) -> "pl.DataFrame":
        """The methods from best to worst by ``overall_rmse`` in the population.

        Conditions and scales count equally. ``worst_coverage`` is the lowest among them, and
        ``unscored`` the share of blank scores among those with a behaviour.
        """
        import polars as pl

        aberrant = pl.col("severity") > 0

        def pooled(name: str, where: pl.Expr) -> pl.Expr:
            return (pl.col(name).filter(where) ** 2).mean().sqrt()

        return (
            self.table.filter(pl.col("theta").is_null())
            .group_by("method", maintain_order=True)
            .agg(
                overall_rmse=pooled("overall_rmse", aberrant | ~aberrant.any()),
                attentive_rmse=pooled("rmse", ~aberrant),
                aberrant_rmse=pooled("rmse", aberrant),
                unscored=pl.col("unscored").filter(aberrant).mean(),
                worst_coverage=pl.col("coverage").min(),
                false_positive_rate=pl.col("false_positive_rate").mean(),
                power=pl.col("power").mean(),
            )
            .sort("overall_rmse", maintain_order=True, nulls_last=True)
        )

    def summary(self) -> Summary:
        ranking = self.ranking()
        rows = [
            [method, *("" if value is None else f"{value:.3f}" for value in values)]
            for method, *values in ranking.iter_rows()
        ]
        behaviours = ", ".join(self.table["behaviour"].unique(maintain_order=True))
        return Summary(
            f"Methods from best to worst in the population, {self.replications:,} replications",
            [
                "method",
                "RMSE",
                "attentive",
                "aberrant",
                "blank",
                "worst coverage",
                "false flags",
                "power",
            ],
            rows,
            [f"Conditions: {behaviours}."],
        )
