"""Run the statistics on a block, and join their evidence into one flag."""

import math
from collections.abc import Iterable

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine.blocks import Columns
from robirt.errors import listing, log, warn
from robirt.screening import registry
from robirt.screening.aberrance import Aberrance
from robirt.screening.distribution import matching_variable
from robirt.screening.exam import Similarity
from robirt.screening.null import simulate_null
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic


class Screener:
    """The prepared statistics and their nulls. It pickles, and judges each row by itself.

    The flag is a weighted Bonferroni test, in which the simulated criteria count as one: their
    least p-value, scaled so that the simulated respondents are flagged at the right rate.
    """

    def __init__(self, context: ScreeningContext) -> None:
        self.model, self.options = context.model, context.options
        shown, flagging, omits_similarity = registry.choose(context)
        self.statistics = {name: registry.prepare(name, context) for name in shown}
        self.criteria = _criteria(self.statistics[name] for name in flagging)
        if self.options.abias_rule:
            self.criteria = [c for c in self.criteria if c.null is Null.RULE]
        elif not self.criteria:
            self.criteria = _criteria([self.statistics[shown[0]]])
        self.null, simulated_p = simulate_null(context, self.statistics.values())
        self.shares = self._shares(simulated_p, Similarity.criteria[0].weight * omits_similarity)
        normed_here = [
            name
            for name in flagging
            if self.statistics[name].with_norms(context.norms) != context.norms
        ]
        # Whether each flag depends on that respondent and the model alone.
        self.is_fixed = (
            context.is_saved
            and not normed_here
            and all(c.null is not Null.SIMULATED for c in self.criteria)
            and not {"similarity", "duplicate"} & set(flagging)
        )
        if context.is_saved and normed_here and not self.options.abias_rule:
            warn(
                f"The saved model has no norms for {listing(normed_here)} that suit these "
                "data, so they were learned from these respondents. For flags that depend on "
                "nobody else, screen a whole sample with the same options and --save-model."
            )
        if self.null.widened and any(c.null is Null.SIMULATED for c in self.criteria):
            log.info("Respondents differ more than the items allow for, so cut-offs are widened.")

    def _shares(self, simulated_p: dict[str, Floats], reserved: float) -> dict[str, float]:
        """The multiple of alpha below which each criterion's p-value raises the flag.

        The ``reserved`` weight stays unspent, so that no cut-off depends on whether pairs of
        respondents could be compared.
        """
        joint = [criterion.name for criterion in self.criteria if criterion.null is Null.SIMULATED]
        own = [criterion for criterion in self.criteria if criterion.null is Null.OWN]
        total = bool(joint) + sum(criterion.weight for criterion in own) + reserved
        shares = {criterion.name: criterion.weight / total for criterion in own}
        if joint:
            least = np.fmin.reduce([simulated_p[name] for name in joint])
            cut_off = _joint_cut_off(least, self.options.alpha / total, len(joint))
            shares |= dict.fromkeys(joint, cut_off / self.options.alpha)
        return shares

    @property
    def honest_rate(self) -> float:
        """At most this share of honest respondents is flagged, fixed rules aside."""
        alpha, mixture = self.options.alpha, self.statistics.get("mixture")
        if not isinstance(mixture, Aberrance) or "aberrance" not in self.shares:
            return alpha
        unspent = alpha * self.shares["aberrance"] - mixture.scorer.attention.false_alarms
        return alpha - max(unspent, 0.0)

    def __call__(self, responses: Responses) -> Columns:
        """The statistics and ``flag_p``; for the reason, ``_status`` and the bits ``_raised``."""
        patterns = Patterns(responses.as_ticked(), self.model)
        status = patterns.status
        stratum, unjudged = (
            self.null.strata(patterns.answers.counts, matching_variable(patterns)),
            np.flatnonzero(status),
        )
        shown: Columns = {}
        evidence: Columns = {}
        for statistic in self.statistics.values():
            columns = statistic(patterns)
            for name, _, null, *_ in statistic.criteria:
                evidence[name] = columns[f"{name}_p"] if null is Null.OWN else columns[f"_{name}"]
                if null is Null.SIMULATED:
                    evidence[name] = self.null.conditional[name].p(evidence[name], stratum)
                    evidence[name][unjudged] = np.nan
                    columns.setdefault(f"{name}_p", evidence[name])
            shown |= {name: values for name, values in columns.items() if name[0] != "_"}
        flag_p, raised = np.full(len(patterns), np.nan), np.zeros(len(patterns), np.uint32)
        for bit, (name, _, null, *_) in enumerate(self.criteria):
            if null is Null.RULE:
                p = np.where(evidence[name], 0.0, np.nan)
            else:
                p = np.minimum(evidence[name] / self.shares[name], 1.0)
            flag_p = np.fmin(flag_p, p)
            raised |= (p <= self.options.alpha) * np.uint32(1 << bit)
        return shown | {
            "flag_p": flag_p,
            "_raised": raised,
            "_status": status,
            "_theta": patterns.theta,
        }


def _criteria(statistics: Iterable[Statistic]) -> list[Criterion]:
    return [criterion for statistic in statistics for criterion in statistic.criteria]


def _joint_cut_off(least: Floats, level: float, n_criteria: int) -> float:
    """The p-value below which a share ``level`` of the replicates have their ``least`` one.

    It aims one and a half standard errors low, so that simulation error seldom exceeds the level.
    With too few replicates for that, it is Bonferroni's.
    """
    expected = level * len(least)
    if expected < 20:
        return level / n_criteria
    first_unflagged = np.sort(least)[int(expected - 1.5 * math.sqrt(expected))]
    return float(np.fmin(first_unflagged * (1 - 1e-9), level))
