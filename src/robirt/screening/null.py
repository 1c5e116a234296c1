"""The null distributions of the statistics, from a parametric bootstrap of the respondents."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.blocks import Columns, gather_blocks, row_blocks
from robirt.errors import log
from robirt.model.model import Model
from robirt.screening import misfit
from robirt.screening.bootstrap import ParametricBootstrap
from robirt.screening.distribution import Distribution, Strata, matching_variable
from robirt.screening.patterns import Patterns, PatternStatus
from robirt.screening.statistic import Null, ScreeningContext, Statistic
from robirt.screening.ticked import run_surprise

_FEWEST_REPLICATES, _MOST_REPLICATES = 6_000, 20_000
_ANSWERS_AT_ONCE = 1 << 17
_MOST_UNEVEN = 2.0  # times the overall rate at which a pooled null may flag any one stratum


class SimulatedNull(NamedTuple):
    """Each criterion's distribution by stratum and, if it is not conditional, over all strata."""

    strata: Strata
    conditional: dict[str, Distribution]
    pooled: dict[str, Distribution]
    widened: bool = False  # whether they allow for misfit

    def p(self, name: str, values: Floats, stratum: Ints, *, simulated: bool = False) -> Floats:
        p = self.conditional[name].p(values, stratum, simulated=simulated)
        if name not in self.pooled:
            return p
        overall = self.pooled[name].p(values, np.zeros_like(stratum), simulated=simulated)
        return np.maximum(overall, p / _MOST_UNEVEN)


def simulate_null(
    context: ScreeningContext, statistics: Iterable[Statistic], fit_indices: Collection[str]
) -> tuple[SimulatedNull, dict[str, Floats]]:
    """The null of every simulated criterion, and the replicates' own p-values.

    Only the criteria among ``fit_indices`` may show that the model misfits.
    """
    simulated = {s: [c for c in s.criteria if c.null is Null.SIMULATED] for s in statistics}
    criteria = [criterion for own in simulated.values() for criterion in own]

    def measure(patterns: Patterns) -> Columns:
        evidence: Columns = {}
        for statistic, own in simulated.items():
            columns = statistic(patterns) if own else {}
            evidence |= {c.name: columns[f"_{c.name}"] for c in own}
        return evidence | {
            "_judged": patterns.status == PatternStatus.JUDGED,
            "_straight": patterns.once(run_surprise) > misfit.SURPRISING_RUN,
            "_counts": patterns.answers.counts,
            "_matching": matching_variable(patterns),
        }

    pilot = Patterns(replace(context.pilot_sample, ids=None, extra=None), context.model)
    originals = pilot.responses.take(np.flatnonzero(pilot.status == PatternStatus.JUDGED))
    real = drawn = gather_blocks(
        lambda rows: measure(Patterns(originals.take(rows), context.model)), originals.blocks()
    )
    if len(originals):
        bootstrap, seed = ParametricBootstrap(context, originals), context.options.seed
        n_replicates = max(_FEWEST_REPLICATES, min(5 * len(pilot), _MOST_REPLICATES))
        drawn = gather_blocks(
            lambda rows: measure(
                bootstrap.draw(rows.stop - rows.start, np.random.default_rng([seed, 1, rows.start]))
            ),
            row_blocks(n_replicates, originals.row_size, _ANSWERS_AT_ONCE),
        )
        drawn = {name: values[drawn["_judged"]] for name, values in drawn.items()}

    strata = Strata.of(drawn["_counts"], drawn["_matching"])
    for group in (real, drawn):
        group["_stratum"] = strata(group["_counts"], group["_matching"])
    stratum = drawn["_stratum"]
    null = SimulatedNull(
        strata,
        {c.name: Distribution.of(drawn[c.name], stratum, strata.size) for c in criteria},
        {c.name: Distribution.of(drawn[c.name], 0 * stratum, 1) for c in criteria if c.pooled},
    )
    own_p = {c.name: null.p(c.name, drawn[c.name], stratum, simulated=True) for c in criteria}
    if not context.options.exact_model:
        # A robust calibration fits the items to the best-fitting core, which hides any overfit.
        trimmed = Model.of(context.items).attention is not None
        null = _allow_for_misfit(null, real, drawn, None if trimmed else fit_indices)
    return null, own_p


def _allow_for_misfit(
    null: SimulatedNull, real: Columns, drawn: Columns, fit_indices: Collection[str] | None
) -> SimulatedNull:
    """Rescale the null to the sample if one of ``fit_indices`` calls for it; None always does."""

    def standardized(name: str, distribution: Distribution) -> list[Floats]:
        """Straight-liners are left out, except for the statistic that is about them."""
        return [
            distribution.standardized(
                np.where(group["_straight"] & (name != "longstring"), np.nan, group[name]),
                group["_stratum"] * (len(distribution.centre) > 1),
            )
            for group in (real, drawn)
        ]

    def rescaled(distributions: dict[str, Distribution]) -> dict[str, Distribution]:
        return {
            name: one._replace(rescaling=misfit.fit_location_scale(*standardized(name, one)))
            for name, one in distributions.items()
        }

    if fit_indices is not None:
        available = (name for name in misfit.OVERFIT_INDICES if name in fit_indices)
        if not any(
            misfit.too_many_fit_well(*standardized(n, null.conditional[n])) for n in available
        ):
            return null
        log.info("Respondents differ more than the items allow for, so the cut-offs are widened.")
    return SimulatedNull(null.strata, rescaled(null.conditional), rescaled(null.pooled), True)
