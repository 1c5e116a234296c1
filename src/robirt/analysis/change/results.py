"""Each respondent's change between two occasions, and that of the whole group.

With ``d`` the difference of the two scores, ``v`` the sum of their variances and ``c`` the chance
that either occasion says nothing,

    change = (1 - c) d,     se² = v + c sd².

If an occasion says nothing, the change is taken as 0, give or take the population's ``sd``. The
error serves a test, whose level ``benchmarks/change.py`` measures. A posterior variance would add
``c (1 - c) d²``, which counts a large difference against itself and hides true changes.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from robirt.analysis.change.occasions import EvidenceReader, Measurer, Population
from robirt.arrays import Bools, Floats, Ints
from robirt.data.matrix import sampled_rows
from robirt.data.running import apply, once_per_pattern
from robirt.data.sampling import canonical_order
from robirt.errors import InputError, listing
from robirt.model.model import Model
from robirt.scoring.results import Scores
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

    from robirt.io.responses.occasions.pairs import Pairing

_LEARNING_VALUES = 1 << 22  # pairs times nodes; more pairs than that are represented by a sample
_FEWEST_PAIRS = 10  # for a mean change


class MeanChange(NamedTuple):
    """Of one trait. It is estimated from the answers, so it is not shrunk as scores are."""

    before: Population
    after: Population
    se: float

    @property
    def change(self) -> float:
        """NaN where too few answered twice to give it an error."""
        return np.nan if np.isnan(self.se) else self.after.mean - self.before.mean


@dataclass(frozen=True, eq=False, repr=False)
class Change(Tabular):
    """``change``, ``se``, ``p`` and ``reliable`` have the shape of `Scores.theta`.

    They are in order of first appearance, with NaN for a respondent who lacks an occasion.
    ``scores`` has a row for each occasion.
    """

    scores: Scores
    pairs: "Pairing"
    columns: dict[str, Floats]  # (respondents, traits)
    means: list[MeanChange]
    alpha: float
    t_scores: bool

    @classmethod
    def of(
        cls, scores: Scores, pairs: "Pairing", robust: bool, alpha: float, t_scores: bool
    ) -> Self:
        from scipy.special import ndtr

        model, responses = Model.of(scores.items), scores.responses
        reader = EvidenceReader(model, robust)
        paired = np.flatnonzero((pairs.before >= 0) & (pairs.after >= 0))
        sides = pairs.before[paired], pairs.after[paired]
        answered = (scores.columns["n_answered"][np.array(sides)] > 0).all(axis=0)
        means = _mean_changes(reader, scores, sides, answered)
        populations = [mean.before for mean in means], [mean.after for mean in means]
        before, after = (
            apply(partial(once_per_pattern, Measurer(reader, own)), responses.take(rows))
            for own, rows in zip(populations, sides, strict=True)
        )
        careless = 1 - (1 - before["careless"]) * (1 - after["careless"])
        difference = after["theta"] - before["theta"]
        change = (1 - careless) * difference
        se = np.sqrt(before["variance"] + after["variance"] + careless * model.trait_sd**2)
        found = {
            "change": change,
            "se": se,
            "p": 2 * ndtr(-abs(change) / se),
            "p_careless": careless,
        }
        columns = {name: np.full((len(pairs.before), len(means)), np.nan) for name in found}
        for name, values in found.items():
            columns[name][paired] = np.where(answered, values, np.nan)
        for name, rows in (("before", pairs.before), ("after", pairs.after)):
            columns[name] = np.where(rows[:, None] >= 0, scores.columns["theta"][rows], np.nan)
        return cls(scores, pairs, columns, means, alpha, t_scores)

    def __len__(self) -> int:
        return len(self.pairs.before)

    @property
    def ids(self) -> "pl.Series":
        return self.scores.ids.gather(self.pairs.first_row)

    def _per_trait(self, name: str) -> Any:
        return self.columns[name][:, 0] if len(self.means) == 1 else self.columns[name]

    @property
    def change(self) -> Floats:
        return self._per_trait("change")

    @property
    def se(self) -> Floats:
        return self._per_trait("se")

    @property
    def p(self) -> Floats:
        return self._per_trait("p")

    @property
    def reliable(self) -> Bools:
        return self.p < self.alpha

    def to_polars(self) -> "pl.DataFrame":
        """A row per respondent and scale: ``id, scale, change, se, p, reliable`` and more."""
        import polars as pl

        traits, responses = self.scores.traits, self.scores.responses
        row, trait = np.divmod(np.arange(len(self) * len(traits)), len(traits))
        own = {n: pl.Series(n, v.ravel(), nan_to_null=True) for n, v in self.columns.items()}
        table = pl.DataFrame(
            {
                "id": self.ids.gather(row),
                "scale": pl.Series(traits).gather(trait),
                **{name: own[name] for name in ("change", "se", "p")},
                "reliable": own["p"] < self.alpha,
                **{name: own[name] for name in ("before", "after", "p_careless")},
                "status": self.pairs.status.gather(row),
            }
        )
        otherwise = (
            pl.when(pl.col("p").is_null()).then(pl.lit("no_answers")).otherwise(pl.lit("ok"))
        )
        table = table.with_columns(pl.col("status").fill_null(otherwise))
        if self.t_scores:
            table = table.with_columns(
                (pl.col("change", "se") * 10).name.prefix("t_"),
                (pl.col("before", "after") * 10 + 50).name.prefix("t_"),
            )
        if responses.extra is None:
            return table
        if clashes := [name for name in responses.extra.columns if name in table.columns]:
            raise InputError(
                f"The result would have two columns named {listing(clashes)}. Rename the carried "
                "column."
            )
        return table.hstack(responses.extra[self.pairs.first_row[row]])

    def overall(self) -> "pl.DataFrame":
        """A row per scale, on those who answered it twice: the mean change, and who changed.

        ``in_sds`` is the mean change in SDs of the trait on the first occasion.
        """
        import polars as pl

        change, reliable = self.columns["change"], self.columns["p"] < self.alpha
        mean = np.array([m.change for m in self.means])
        columns = {
            "scale": self.scores.traits,
            "n": (~np.isnan(change)).sum(axis=0),
            "change": mean,
            "se": np.array([m.se for m in self.means]),
            "in_sds": mean / [m.before.sd for m in self.means],
            "rose": (reliable & (change > 0)).sum(axis=0),
            "fell": (reliable & (change < 0)).sum(axis=0),
            "careless": (self.columns["p_careless"] > 0.5).sum(axis=0),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def summary(self) -> Summary:
        def shown(value: str | float | None) -> str:
            return (
                f"{value:.2f}" if isinstance(value, float) else "" if value is None else f"{value}"
            )

        return Summary(
            f"Change of {len(self):,} respondents, reliable at alpha {self.alpha:g}",
            ("scale", "pairs", "mean change", "SE", "in SDs", "rose", "fell", "careless"),
            [list(map(shown, row)) for row in self.overall().iter_rows()],
            [
                "The mean change is in units of theta, of which one is 10 T points.",
                "'rose' and 'fell' count reliable changes; 'careless' counts the pairs in which "
                "an occasion probably says nothing of the trait.",
            ],
        )


def _mean_changes(
    reader: EvidenceReader, scores: Scores, sides: tuple[Ints, Ints], answered: Bools
) -> list[MeanChange]:
    """``sides`` are the rows of the pairs, and ``answered`` says on which scales they count."""
    responses = scores.responses
    keys, weights = responses.row_keys(), responses.relative_weights[sides[0]]
    order = canonical_order(keys[sides[0]] ^ (keys[sides[1]] >> np.uint64(1)), weights)
    drawn = order[
        sampled_rows(len(order), max(_LEARNING_VALUES // reader.plain.grid.prior.size, 2_000))
    ]
    columns = [apply(reader, responses.take(rows[drawn])) for rows in sides] if len(drawn) else []
    means = []
    for trait in range(answered.shape[1]):
        own, prior = weights[drawn] * answered[drawn, trait], reader.prior(trait)
        if not own.any():
            means.append(MeanChange(prior, prior, np.nan))
            continue
        own /= own[own > 0].mean()
        evidence = [reader.evidence(side, trait) for side in columns]
        before, after = (side.fitted(prior, own) for side in evidence)
        influence = evidence[1].influence_on_mean(after, own) - evidence[0].influence_on_mean(
            before, own
        )
        n = np.count_nonzero(own)
        se = np.sqrt(n * n / (n - 1) * influence[own > 0].var()) if n >= _FEWEST_PAIRS else np.nan
        means.append(MeanChange(before, after, float(se)))
    return means
