"""The null distributions of the statistics, from a parametric bootstrap of the respondents."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns, gather_blocks, row_blocks
from robirt.screening.careless.longstring_irv import run_surprise
from robirt.screening.nulls import rescaling
from robirt.screening.nulls.bootstrap import ParametricBootstrap
from robirt.screening.nulls.copula import CopulaBootstrap
from robirt.screening.nulls.p_values import Distribution, Strata, matched_on
from robirt.screening.patterns import Patterns, PatternStatus
from robirt.screening.statistic import Null, ScreeningContext, Statistic

_FEWEST_REPLICATES, _MOST_REPLICATES = 6_000, 20_000
_ANSWERS_AT_ONCE = 1 << 17


class SimulatedNull(NamedTuple):
    strata: Strata
    conditional: dict[str, Distribution]  # each criterion's, by stratum
    widened: bool = False  # whether they allow for the item model's misfit


def simulate_null(
    context: ScreeningContext, statistics: Iterable[Statistic]
) -> tuple[SimulatedNull, dict[str, Floats]]:
    """The null of every simulated criterion, and the replicates' own p-values."""
    simulated = {s: [c for c in s.criteria if c.null is Null.SIMULATED] for s in statistics}
    criteria = [criterion for own in simulated.values() for criterion in own]

    def measure(patterns: Patterns) -> Columns:
        evidence: Columns = {}
        for statistic, own in simulated.items():
            columns = statistic(patterns) if own else {}
            evidence |= {c.name: columns[f"_{c.name}"] for c in own}
        if context.model.is_fitted:
            evidence["_straight"] = patterns.once(run_surprise) > rescaling.SURPRISING_RUN
        return evidence | matched_on(patterns)

    if not criteria:
        return SimulatedNull(Strata.of(np.zeros(0, int), np.zeros(0)), {}), {}
    pilot = Patterns(replace(context.pilot_sample, ids=None, extra=None), context.model)
    originals = pilot.responses.take(np.flatnonzero(pilot.status == PatternStatus.JUDGED))
    real = drawn = gather_blocks(
        lambda rows: measure(Patterns(originals.take(rows), context.model)), originals.blocks()
    )
    if len(originals):
        kind = ParametricBootstrap if context.model.is_fitted else CopulaBootstrap
        answers_alone = replace(originals, ids=None, times=None, checks=None, durations=None)
        bootstrap, seed = kind(context, answers_alone), context.options.seed
        n_replicates = max(_FEWEST_REPLICATES, min(5 * len(pilot), _MOST_REPLICATES))
        drawn = gather_blocks(
            lambda rows: measure(
                bootstrap.draw(rows.stop - rows.start, np.random.default_rng([seed, 1, rows.start]))
            ),
            row_blocks(n_replicates, originals.row_size, _ANSWERS_AT_ONCE),
        )
        judged = drawn["_status"] == PatternStatus.JUDGED
        drawn = {name: values[judged] for name, values in drawn.items()}

    strata = Strata.of(drawn["_counts"], drawn["_matching"])
    for group in (real, drawn):
        group["_stratum"] = strata(group["_counts"], group["_matching"])
    stratum = drawn["_stratum"]
    nulls = {c.name: Distribution.of(drawn[c.name], stratum, strata.size) for c in criteria}
    own_p = {name: null.p(drawn[name], stratum, simulated=True) for name, null in nulls.items()}
    null = SimulatedNull(strata, nulls)
    return null if context.options.exact_model else _allow_for_misfit(null, real, drawn), own_p


def _allow_for_misfit(null: SimulatedNull, real: Columns, drawn: Columns) -> SimulatedNull:
    """Rescale the nulls to the sample, if lz* shows that too many respondents fit well.

    Without a model there is no lz* to ask, and they are always rescaled.
    """

    def standardized(name: str) -> list[Floats]:
        """Straight-liners are left out, except for the statistic that is about them."""
        return [
            null.conditional[name].standardized(
                np.where(
                    group.get("_straight", False) & (name != "longstring"), np.nan, group[name]
                ),
                group["_stratum"],
            )
            for group in (real, drawn)
        ]

    has_model = "lz_star" in null.conditional
    if has_model and not rescaling.too_many_fit_well(*standardized("lz_star")):
        return null
    rescaled = {
        name: one._replace(rescaling=rescaling.fit_location_scale(*standardized(name)))
        for name, one in null.conditional.items()
    }
    return SimulatedNull(null.strata, rescaled, widened=has_model)
