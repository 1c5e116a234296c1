"""Join the evidence of the statistics into one flag."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns
from robirt.errors import log
from robirt.screening.nulls.simulated import simulate_null
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic


class FlagRule:
    """A weighted Bonferroni test of the ``criteria``.

    The simulated ones count as one: their least p-value, scaled so that the simulated respondents
    are flagged at the right rate. The ``reserved`` weight stays unspent, so that no cut-off depends
    on whether pairs of respondents could be compared.
    """

    def __init__(
        self,
        context: ScreeningContext,
        statistics: Collection[Statistic],
        criteria: Sequence[Criterion],
        reserved: float,
    ) -> None:
        self.criteria, self.alpha = criteria, context.options.alpha
        self.null, simulated_p = simulate_null(context, statistics)
        self.shares = self._shares(simulated_p, reserved)
        if self.null.widened and any(c.null is Null.SIMULATED for c in criteria):
            log.info("Respondents differ more than the items allow for, so cut-offs are widened.")

    def _shares(self, simulated_p: dict[str, Floats], reserved: float) -> dict[str, float]:
        """The multiple of alpha below which each criterion's p-value raises the flag."""
        joint = [criterion.name for criterion in self.criteria if criterion.null is Null.SIMULATED]
        own = [criterion for criterion in self.criteria if criterion.null is Null.OWN]
        total = bool(joint) + sum(criterion.weight for criterion in own) + reserved
        shares = {criterion.name: criterion.weight / total for criterion in own}
        if joint:
            least = np.fmin.reduce([simulated_p[name] for name in joint])
            cut_off = _joint_cut_off(least, self.alpha / total, len(joint))
            shares |= dict.fromkeys(joint, cut_off / self.alpha)
        return shares

    def __call__(self, measured: Columns) -> Columns:
        """The simulated p-values, ``flag_p``, and a bit in ``_raised`` for each criterion."""
        stratum = self.null.strata(measured["_counts"], measured["_matching"])
        unjudged, simulated = np.flatnonzero(measured["_status"]), {}
        for name, null in self.null.conditional.items():
            simulated[f"{name}_p"] = null.p(measured[f"_{name}"], stratum)
            simulated[f"{name}_p"][unjudged] = np.nan
        flag_p, raised = np.full(len(stratum), np.nan), np.zeros(len(stratum), np.uint32)
        for bit, (name, _, kind, *_) in enumerate(self.criteria):
            if kind is Null.RULE:
                p = np.where(measured[f"_{name}"], 0.0, np.nan)
            else:
                own = (simulated if kind is Null.SIMULATED else measured)[f"{name}_p"]
                p = np.minimum(own / self.shares[name], 1.0)
            flag_p = np.fmin(flag_p, p)
            raised |= (p <= self.alpha) * np.uint32(1 << bit)
        return simulated | {"flag_p": flag_p, "_raised": raised}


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
