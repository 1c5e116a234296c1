"""Run the statistics on a block, and join their evidence into one flag."""

import math
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.blocks import gather_blocks, row_blocks
from robirt.responses import Responses
from robirt.scoring.blocks import Columns
from robirt.screening import registry
from robirt.screening.block import Block
from robirt.screening.honest import Twins
from robirt.screening.misfit import consistency_spread, draw_consistency
from robirt.screening.null import Distribution, Strata, likeness
from robirt.screening.statistic import Criterion, Null, Statistic, Survey

FEWEST_ANSWERS = 3
_FEWEST_TWINS, _MOST_TWINS = 6_000, 20_000


class Standing(IntEnum):
    """Whether a pattern of answers can be judged."""

    JUDGED = 0
    AT_ONE_END = 1
    TOO_FEW = 2
    NO_ANSWERS = 3


def standing(block: Block) -> Ints:
    counts, result = block.answers.counts, block.at_one_end.astype(np.uint8)
    result[counts < FEWEST_ANSWERS] = Standing.TOO_FEW
    result[counts == 0] = Standing.NO_ANSWERS
    return result


class Screener:
    """The prepared statistics and their nulls. It pickles, and judges each row by itself.

    The flag is a weighted Bonferroni test, in which the simulated criteria count as one: their
    least weighted p-value, scaled so that the simulated respondents are flagged at the right rate.
    """

    def __init__(self, survey: Survey) -> None:
        self.model, self.options = survey.model, survey.options
        shown, flagging = registry.choose(survey)
        self.statistics = {name: registry.prepare(name, survey) for name in shown}
        self.criteria = _criteria(self.statistics[name] for name in flagging)
        if self.options.abias_rule:
            self.criteria = [c for c in self.criteria if c.null is Null.RULE]
        elif not self.criteria:
            self.criteria = _criteria([self.statistics[shown[0]]])
        self.spread, self.n_twins = 0.0, 0
        self.strata = Strata(np.zeros(0), [np.zeros(0)])
        self.nulls: dict[str, Distribution] = {}
        self.shares = self._shares(self._simulate(survey))

    def _simulate(self, survey: Survey) -> dict[str, Floats]:
        """Set up the simulated nulls, and return the p-values of the simulated respondents."""
        statistics = [s for s in self.statistics.values() if _simulated(s.criteria)]
        names = [criterion.name for criterion in _simulated(_criteria(statistics))]
        glimpse = Block(survey.glimpse, self.model)
        originals = np.flatnonzero(glimpse.answers.counts >= FEWEST_ANSWERS)
        if not len(originals):
            self.nulls = dict.fromkeys(names, Distribution.of(np.zeros(0), np.zeros(0, int), 1))
            return dict.fromkeys(names, np.zeros(0))
        # Rows at one end of the scale are never judged, so their twins would mostly be wasted.
        judged = np.flatnonzero(standing(glimpse) == Standing.JUDGED)
        twins = Twins(survey, survey.glimpse.take(judged if len(judged) else originals))
        seed = self.options.seed
        self.spread = 0.0 if self.options.exact_model else consistency_spread(twins, seed)

        def simulate(rows: slice) -> Columns:
            rng = np.random.default_rng([seed, 1, rows.start])
            block = twins.draw(draw_consistency(self.spread, rows.stop - rows.start, rng), rng)
            columns = {name: v for statistic in statistics for name, v in statistic(block).items()}
            return {name: columns[f"_{name}"] for name in names} | {
                "_judged": standing(block) == Standing.JUDGED,
                "_counts": block.answers.counts,
                "_like": likeness(block),
            }

        self.n_twins = max(_FEWEST_TWINS, min(5 * len(glimpse), _MOST_TWINS))
        row_size = float(glimpse.answers.counts.mean())
        drawn = gather_blocks(simulate, row_blocks(self.n_twins, row_size, 1 << 17))
        drawn = {name: values[drawn["_judged"]] for name, values in drawn.items()}
        self.strata = Strata.of(drawn["_counts"], drawn["_like"])
        stratum = self.strata(drawn["_counts"], drawn["_like"])
        self.nulls = {n: Distribution.of(drawn[n], stratum, self.strata.size) for n in names}
        return {n: self.nulls[n].p(drawn[n], stratum, simulated=True) for n in names}

    def _shares(self, simulated_p: dict[str, Floats]) -> dict[str, float]:
        """The multiple of alpha below which each criterion's p-value raises the flag."""
        joint = _simulated(self.criteria)
        own = [criterion for criterion in self.criteria if criterion.null is Null.OWN]
        total = bool(joint) + sum(criterion.weight for criterion in own)
        shares = {criterion.name: criterion.weight / total for criterion in own}
        if joint:
            weights = np.array([c.weight for c in joint]) / sum(c.weight for c in joint)
            weighted = np.array([simulated_p[c.name] for c in joint]) / weights[:, None]
            gain = _gain(np.fmin.reduce(weighted), self.options.alpha / total, weights.max())
            shares |= {c.name: gain * w / total for c, w in zip(joint, weights, strict=True)}
        return shares

    def __call__(self, responses: Responses) -> Columns:
        """The statistics and ``flag_p``; for the reason, ``_standing`` and the bits ``_raised``."""
        block = Block(responses, self.model)
        state = standing(block)
        stratum, unjudged = (
            self.strata(block.answers.counts, likeness(block)),
            np.flatnonzero(state),
        )
        shown: Columns = {}
        evidence: Columns = {}
        for statistic in self.statistics.values():
            columns = statistic(block)
            for name, _, null, _ in statistic.criteria:
                evidence[name] = columns[f"{name}_p"] if null is Null.OWN else columns[f"_{name}"]
                if null is Null.SIMULATED:
                    evidence[name] = self.nulls[name].p(evidence[name], stratum)
                    evidence[name][unjudged] = np.nan
                    columns.setdefault(f"{name}_p", evidence[name])
            shown |= {name: values for name, values in columns.items() if name[0] != "_"}
        flag_p, raised = np.full(len(block), np.nan), np.zeros(len(block), np.uint32)
        for bit, (name, _, null, _) in enumerate(self.criteria):
            if null is Null.RULE:
                p = np.where(evidence[name], 0.0, np.nan)
            else:
                p = np.minimum(evidence[name] / self.shares[name], 1.0)
            flag_p = np.fmin(flag_p, p)
            raised |= (p <= self.options.alpha) * np.uint32(1 << bit)
        return shown | {
            "flag_p": flag_p,
            "_raised": raised,
            "_standing": state,
            "_theta": block.theta,
        }


def _criteria(statistics: Iterable[Statistic]) -> list[Criterion]:
    return [criterion for statistic in statistics for criterion in statistic.criteria]


def _simulated(criteria: Iterable[Criterion]) -> list[Criterion]:
    return [criterion for criterion in criteria if criterion.null is Null.SIMULATED]


def _gain(least: Floats, level: float, greatest_weight: float) -> float:
    """How far Bonferroni's cut-off can be raised, given the twins' ``least`` weighted p-values.

    It aims one and a half standard errors low, so that simulation error seldom exceeds the level.
    """
    expected = level * len(least)
    if expected < 20:
        return 1.0
    first_unflagged = np.sort(least)[int(expected - 1.5 * math.sqrt(expected))]
    return float(np.fmin(first_unflagged * (1 - 1e-9) / level, 1 / greatest_weight))
