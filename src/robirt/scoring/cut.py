"""A cut score: each respondent's chance of lying above it, and how good the decisions are."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.engine.blocks import Columns
from robirt.model.attention import Hypothesis
from robirt.model.items import ItemTable, table_cache
from robirt.model.model import Model
from robirt.scoring.blocks import BlockScorer
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.mixture.scorer import MixtureScorer
from robirt.scoring.multidimensional.posterior import JointPosterior, trait_nodes
from robirt.scoring.posterior import integration_range

if TYPE_CHECKING:
    import polars as pl

_COARSENESS = 0.6  # of the nodes: a tail area needs closer ones than a mean does
_NEGLIGIBLE = 1e-4  # a chance of inattention that moves no chance by more than this
_DECIMALS = 6  # the rest is quadrature error


def _areas(nodes: Floats, cut: float) -> Floats:
    """The share of each node's mass that lies above the cut.

    A smooth density is the sum of a sinc function at each node, and these are their areas. Counting
    whole nodes would be off by up to half of one.
    """
    from scipy.special import sici

    return 0.5 + sici(np.pi * (nodes - cut) / (nodes[1] - nodes[0]))[0] / np.pi


@table_cache(maxsize=32)
def _area_grid(scale: ItemTable, cut: float) -> quadrature.Grid:
    """With `_areas` in place of the nodes, so that a posterior mean is the area above the cut."""
    mean, sd = float(scale.trait_mean[0]), float(scale.trait_sd[0])
    spacing = _COARSENESS * quadrature.node_spacing(scale, sd)
    nodes = quadrature.make_nodes(*integration_range(mean, sd, DEFAULT_BOUNDS), spacing)
    log_p = scale.tabulate(lambda at: at.log_p, nodes)
    grid = quadrature.tabulate_grid(log_p, nodes, quadrature.normal_log_weights(nodes, mean, sd))
    return grid._replace(nodes=_areas(nodes, cut))


class CutScorer:
    """A `BlockScorer` that adds ``p_above``: the posterior's mass above ``cut``, for each trait.

    The posterior is the mixture's if that is the method, and otherwise the one of EAP.
    """

    def __init__(self, scorer: BlockScorer, cut: float) -> None:
        self.scorer, self.cut = scorer, cut
        items = self.items = scorer.items
        self.method = scorer.method
        self.bounds, self.labels = scorer.bounds, scorer.labels
        attention = Model.of(items).attention
        self._length = attention.length if attention else None

    @cached_property
    def _joint(self) -> JointPosterior:
        items = self.items
        nodes = trait_nodes(items, self._length, _COARSENESS)
        log_p = items.tabulate(lambda at: at.log_p, nodes)
        return JointPosterior(items, nodes, log_p, items.trait_mean, items.trait_covariance)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scorer, self.cut)

    def weights(self, block: Responses, theta: Floats) -> Floats:
        return self.scorer.weights(block, theta)

    def __call__(self, block: Responses) -> Columns:
        columns = self.scorer(block)
        p_above = self._with_every_answer(block)
        if (
            isinstance(self.scorer, MixtureScorer)
            and (doubted := columns["p_aberrant"] > _NEGLIGIBLE).any()
        ):
            p_above[doubted] = self._with_inattention(
                self.scorer, block.take(np.flatnonzero(doubted))
            )
        p_above = np.round(p_above.clip(0, 1), _DECIMALS)
        return columns | {"p_above": np.where(np.isnan(columns["theta"]), np.nan, p_above)}

    def _with_every_answer(self, block: Responses) -> Floats:
        items, p_above = self.items, np.empty((len(block), len(self.items.traits)))
        if items.is_separable and len(items.scales) == len(items.traits):
            for t, scale in enumerate(items.scales.values()):
                grid, answers = _area_grid(scale, self.cut), block.answers(block.cell_lookup(scale))
                p_above[:, t] = quadrature.posterior_moments(grid, *answers)[0]
            return p_above
        for rows in self._joint.chunks(len(block)) if len(block) else ():
            answers = block.answers(block.cell_lookup(items), rows)
            p_above[rows] = self._above(self._joint.likelihoods(answers)[0])
        return p_above

    def _with_inattention(self, scorer: MixtureScorer, block: Responses) -> Floats:
        """Lapses leave the good answers, and a habit throughout leaves the population."""
        judged, grid = scorer.judge(block), self._joint.grid
        log_odds = judged.scored_odds.copy()
        log_odds[:, Hypothesis.THROUGHOUT] = -np.inf
        chances, parts = probabilities(log_odds)[0], []
        for chunk in self._joint.chunks(len(block)):
            rows = np.arange(chunk.start, chunk.stop)
            parts.append(self._above(judged.posteriors(grid, rows, chances[rows])[0] / grid.prior))
        blind = judged.p_blind[:, None]
        anyone = self._normal_above(self.items.trait_mean, self.items.trait_sd)
        return (1 - blind) * np.concatenate(parts) + blind * anyone

    def _above(self, likelihoods: Floats) -> Floats:
        """(rows, traits), from (rows, projections, nodes)."""
        area = _areas(self._joint.grid.nodes, self.cut)
        if self.items.is_separable:
            prior = self._joint.grid.prior
            above, total = (np.einsum("rtn,tn->rt", likelihoods, w) for w in (prior * area, prior))
            return above / total
        moments = self._joint.moments(likelihoods)  # which turns them into posteriors
        if self.items.has_cross_loadings:  # no projection is a trait
            return self._normal_above(moments.mean, np.sqrt(moments.variance))
        return likelihoods @ area

    def _normal_above(self, mean: Floats, sd: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr((mean - self.cut) / sd)


@dataclass(frozen=True)
class Decisions:
    """Weighted sums over the scored respondents, by trait. Those of batches add up."""

    traits: tuple[str, ...]
    cut: float
    n: Floats
    weight: Floats
    above: Floats
    truly_above: Floats
    false_above: Floats
    false_below: Floats
    agreeing: Floats

    @classmethod
    def of(
        cls, traits: tuple[str, ...], cut: float, columns: Columns, weights: Floats | None
    ) -> Self:
        theta, p_above = columns["theta"], columns["p_above"]
        scored, above, p = ~np.isnan(theta), theta >= cut, np.nan_to_num(p_above)
        weight = scored * (1.0 if weights is None else weights[:, None])
        terms = 1, above, p, above * (1 - p), ~above * p, p**2 + (1 - p) ** 2
        return cls(
            traits, cut, (weight > 0).sum(axis=0), *((weight * term).sum(axis=0) for term in terms)
        )

    def __add__(self, other: "Decisions") -> "Decisions":
        mine, theirs = (list(vars(tally).values())[2:] for tally in (self, other))
        return Decisions(self.traits, self.cut, *map(operator.add, mine, theirs))

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        weight = np.where(self.weight > 0, self.weight, np.nan)
        consistency, truly_above = self.agreeing / weight, self.truly_above / weight
        chance = truly_above**2 + (1 - truly_above) ** 2
        columns = {
            "scale": self.traits,
            "cut": np.full(len(self.traits), self.cut),
            "n": self.n,
            "above": self.above / weight,
            "accuracy": 1 - (self.false_above + self.false_below) / weight,
            "false_above": self.false_above / weight,
            "false_below": self.false_below / weight,
            "consistency": consistency,
            "kappa": (consistency - chance) / np.where(chance < 1, 1 - chance, np.nan),
        }
        return pl.DataFrame(columns, nan_to_null=True)


def in_words(decisions: "pl.DataFrame") -> list[str]:
    return [
        f"Cut {row['cut']:g} on {row['scale']}: {row['above']:.1%} are at or above it. The "
        f"decision has accuracy {row['accuracy']:.3f} and consistency {row['consistency']:.3f}."
        for row in decisions.iter_rows(named=True)
        if row["n"]
    ]
