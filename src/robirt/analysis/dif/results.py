"""Differential item functioning: the tests of a fitted comparison, and their result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from robirt.analysis.dif.comparison import Comparison
from robirt.analysis.dif.effects import Curves, group_figures, item_effect, item_sds
from robirt.analysis.dif.weights import Counted
from robirt.arrays import Ints
from robirt.data import Responses
from robirt.data.running import apply
from robirt.errors import listing
from robirt.fitting.indicators import learn_indicators
from robirt.fitting.invariance.anchors import adjusted, chi_square_p
from robirt.fitting.robust import LEARNING_ROWS, learning_sample
from robirt.forks import require_polars_threads
from robirt.methods import EAP, Mixture
from robirt.model.model import Model
from robirt.options import TableOptions
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.results import Scores
from robirt.scoring.scorers import block_scorer
from robirt.tabular import Summary, Tabular

_TESTS = {"item": str, "scale": str, "statistic": float, "df": int, "anchor": bool}
_EFFECTS = {"item": str, "group": str, "effect": float, "points": float}
_COLUMNS = "item scale p adjusted_p effect flag group points statistic df anchor"
_MOST_LISTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class DIF(Tabular):
    """Which items work differently between the groups of the column ``by``, and how much.

    Attributes
    ----------
    labels
        The groups, with the reference first.
    effects
        ``item, group, effect, points``: each group against the reference.
    groups
        By scale and group: its size, the shares that were inattentive and that were counted, its
        trait in the reference's SDs, and the points that DIF adds to its total score.
    curves
        By item: each group's expected score along the trait.
    """

    by: str
    labels: tuple[str, ...]
    alpha: float
    effects: pl.DataFrame
    groups: pl.DataFrame
    curves: Mapping[str, Curves]
    _tests: pl.DataFrame
    _models: Sequence[Model]
    _responses: Responses
    _rows: Sequence[Ints]  # of each group

    @classmethod
    def of(
        cls,
        comparison: Comparison,
        by: str,
        rows: Mapping[str, Ints],
        responses: Responses,
        against_all: bool,
    ) -> Self:
        """With ``against_all``, each item is tested with all the others as its anchors."""
        fit, labels, pooled = comparison.fit(), tuple(rows), comparison.pooled.items
        tested: dict[str, tuple[Any, ...]] = {
            name: (name, pooled.traits[trait], None, None, None)
            for name, trait in zip(pooled.names, pooled.trait_of_item, strict=True)
        }
        effects, groups, curves = [], [], {}
        for scale, own in fit.scales.items():
            model = own.invariant if against_all else own.chosen
            names, sds = model.likelihood.scale.names, item_sds(own)
            studied = [item for item in model.own if names[item] not in comparison.anchors]
            tested |= {n: (n, scale, None, None, True) for n in comparison.anchors & set(names)}
            for item, test in zip(studied, model.tests(studied), strict=True):
                name, found = names[item], item_effect(own, item, test.released, sds[item])
                tested[name] = name, scale, test.statistic, test.df, item not in model.released
                effects += [
                    (name, labels[group], effect, points)
                    for group, points, effect in zip(own.groups, *found[:2], strict=True)
                    if not np.isnan(effect)
                ]
                scores = np.full((len(labels), len(found.curves.theta)), np.nan)
                scores[own.groups] = found.curves.scores
                curves[name] = found.curves._replace(scores=scores)
            for group, figures in zip(own.groups, group_figures(own), strict=True):
                about = {"scale": scale, "group": labels[group], "n": len(rows[labels[group]])}
                if pooled.attention:
                    about |= _shares(comparison.groups[group], fit.groups[group])
                groups.append(about | figures)
        return cls(
            by,
            labels,
            comparison.alpha,
            pl.DataFrame(effects, _EFFECTS, orient="row"),
            pl.DataFrame(groups, infer_schema_length=None),
            curves,
            pl.DataFrame(list(tested.values()), _TESTS, orient="row"),
            [own.model for own in fit.groups],
            responses,
            list(rows.values()),
        )

    @property
    def robust(self) -> bool:
        return self._models[0].attention is not None

    def to_polars(self) -> pl.DataFrame:
        """A row for each item. ``effect`` and ``points`` are those of the ``group`` most affected.

        An item that was not tested has no ``p``.
        """
        require_polars_threads()
        p = chi_square_p(self._tests["statistic"].to_numpy(), self._tests["df"].to_numpy())
        largest = self.effects.sort(pl.col("effect").abs()).unique("item", keep="last")
        table = self._tests.with_columns(
            pl.Series("p", p, nan_to_null=True),
            pl.Series("adjusted_p", adjusted(p), nan_to_null=True),
            flag=adjusted(p) <= self.alpha,
        )
        return table.join(largest, "item", "left", maintain_order="left")[_COLUMNS.split()]

    @property
    def flagged(self) -> list[str]:
        """The items with DIF, at the false discovery rate ``alpha``."""
        return self.to_polars().filter("flag")["item"].to_list()

    @property
    def anchors(self) -> list[str]:
        """The items that put the groups on one metric."""
        return self.to_polars().filter("anchor")["item"].to_list()

    @cached_property
    def models(self) -> dict[str, Model]:
        """Each group's own items, population and attention, on the metric of all together."""
        if not self.robust:
            return dict(zip(self.labels, self._models, strict=True))
        samples = (self._responses.take(rows).representative(LEARNING_ROWS) for rows in self._rows)
        models = map(learn_indicators, map(learning_sample, samples), self._models)
        return dict(zip(self.labels, models, strict=True))

    def scores(self) -> pl.DataFrame:
        """The table of `score`, with everyone judged and scored by their own group's model.

        So DIF moves no score, and makes nobody look careless. Those in no group have no row.
        """
        require_polars_threads()
        parts, places = [], []
        for (label, model), rows in zip(self.models.items(), self._rows, strict=True):
            own = self._responses.take(rows)
            scorer = block_scorer(model, Mixture() if self.robust else EAP(), DEFAULT_BOUNDS)
            table = Scores(apply(scorer, own), own, scorer, 0.95, TableOptions()).to_polars()
            parts.append(table.insert_column(1, pl.lit(label).alias("group")))
            places.append(rows.repeat(table.height // len(rows)))
        return pl.concat(parts)[np.argsort(np.concatenate(places), kind="stable")]

    @property
    def caveats(self) -> list[str]:
        """A sentence for each limit of these results."""
        table, sentences = self.to_polars(), []
        if untested := table.filter(pl.col("anchor").is_null())["item"].to_list():
            sentences.append(
                f"Not tested: {listing(untested, _MOST_LISTED)}. A test takes 20 answers to the "
                "item in each of two groups, and three such items in its scale."
            )
        flags = table.group_by("scale", maintain_order=True).agg(
            pl.col("flag").sum(), tested=pl.col("anchor").count()
        )
        many = flags.filter(2 * pl.col("flag") >= pl.col("tested"), pl.col("flag") > 0)
        if scales := many["scale"].to_list():
            sentences.append(
                f"At least half of the items of {listing(scales)} differ, so the groups' means "
                "rest on the choice of anchors. Go by the effects, since a large sample shows the "
                "slightest difference, or name the items that you trust with --anchors."
            )
        if self.robust and len(lost := self.groups.filter(pl.col("counted") < 0.5)):
            sentences.append(
                f"Most of the respondents in {self.by} {listing(lost['group'].unique().sort())} "
                "seem careless and do not count, so DIF may be missed there. Check that their "
                "answers are coded like the others', and compare with --no-robust."
            )
        return sentences

    def summary(self) -> Summary:
        table = self.to_polars()
        flagged = table.filter("flag").sort(pl.col("effect").abs(), descending=True)
        shown = flagged.head(_MOST_LISTED)["item", "group", "effect", "points", "adjusted_p"]
        rows = [(i, g, f"{e:+.2f}", f"{d:+.2f}", f"{p:.2g}") for i, g, e, d, p in shown.rows()]
        notes = [f"And {flagged.height - len(rows)} more."] * (flagged.height > len(rows))
        for scale, groups in self.groups.group_by("scale", maintain_order=True):
            reference, *others = groups.rows(named=True)
            notes += [_about_group(scale[0], group, reference["group"]) for group in others]
        if self.robust:
            shares = self.groups.unique("group", maintain_order=True)["group", "inattentive"].rows()
            by_group = (f"{share:.0%} of {self.by} {group}" for group, share in shares)
            notes.append(f"Inattentive: {listing(by_group, _MOST_LISTED)}.")
        title = (
            f"DIF by {self.by}: {flagged.height} of {table['p'].count()} items differ, at a false "
            f"discovery rate of {100 * self.alpha:g}%. The reference is {self.labels[0]}."
        )
        return Summary(title, ("item", "group", "effect", "points", "adjusted p"), rows, notes)


def _shares(group: Responses, counted: Counted) -> dict[str, float]:
    """Among those who answered."""
    weights = group.relative_weights * (group.count_by_row(group.ticked >= 0) > 0)
    return {
        "inattentive": 1 - float(np.average(counted.p_attentive, weights=weights)),
        "counted": float(np.average(counted.weights, weights=weights)),
    }


def _about_group(scale: str, group: Mapping[str, Any], reference: str) -> str:
    if group["mean"] is None:
        return (
            f"{scale}: group {group['group']} shares no anchor with {reference}, so it has no mean."
        )
    level = f"{scale}: group {group['group']} lies {group['mean']:+.2f} SD from {reference}"
    if not group["total_se"]:
        return f"{level}."
    return (
        f"{level}, or {group['mean_ignoring_dif']:+.2f} if DIF is ignored. DIF adds "
        f"{group['total_points']:+.2f} points (SE {group['total_se']:.2f}) to its total score."
    )
