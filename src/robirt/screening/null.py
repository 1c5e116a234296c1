"""The null distributions of the statistics, from simulated honest twins of the respondents."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.blocks import Columns, gather_blocks, row_blocks
from robirt.errors import log
from robirt.screening import misfit
from robirt.screening.block import Block, Standing
from robirt.screening.distribution import Distribution, Strata, likeness
from robirt.screening.honest import Twins
from robirt.screening.statistic import Null, Statistic, Survey
from robirt.screening.ticked import run_surprise

_FEWEST_TWINS, _MOST_TWINS = 6_000, 20_000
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
    survey: Survey, statistics: Iterable[Statistic], witnesses: Collection[str]
) -> tuple[SimulatedNull, dict[str, Floats]]:
    """The null of every simulated criterion, and the twins' own p-values.

    Only the criteria among ``witnesses`` may show that the model misfits.
    """
    simulated = {s: [c for c in s.criteria if c.null is Null.SIMULATED] for s in statistics}
    criteria = [criterion for own in simulated.values() for criterion in own]

    def measure(block: Block) -> Columns:
        evidence: Columns = {}
        for statistic, own in simulated.items():
            columns = statistic(block) if own else {}
            evidence |= {c.name: columns[f"_{c.name}"] for c in own}
        return evidence | {
            "_judged": block.standing == Standing.JUDGED,
            "_straight": block.once(run_surprise) > misfit.STRAIGHT,
            "_counts": block.answers.counts,
            "_like": likeness(block),
        }

    glimpse = Block(replace(survey.glimpse, ids=None, extra=None), survey.model)
    originals = glimpse.responses.take(np.flatnonzero(glimpse.standing == Standing.JUDGED))
    real = drawn = gather_blocks(
        lambda rows: measure(Block(originals.take(rows), survey.model)), originals.blocks()
    )
    if len(originals):
        twins, seed = Twins(survey, originals), survey.options.seed
        n_twins = max(_FEWEST_TWINS, min(5 * len(glimpse), _MOST_TWINS))
        drawn = gather_blocks(
            lambda rows: measure(
                twins.draw(rows.stop - rows.start, np.random.default_rng([seed, 1, rows.start]))
            ),
            row_blocks(n_twins, originals.ticked.size / len(originals), _ANSWERS_AT_ONCE),
        )
        drawn = {name: values[drawn["_judged"]] for name, values in drawn.items()}

    strata = Strata.of(drawn["_counts"], drawn["_like"])
    for group in (real, drawn):
        group["_stratum"] = strata(group["_counts"], group["_like"])
    stratum = drawn["_stratum"]
    null = SimulatedNull(
        strata,
        {c.name: Distribution.of(drawn[c.name], stratum, strata.size) for c in criteria},
        {c.name: Distribution.of(drawn[c.name], 0 * stratum, 1) for c in criteria if c.pooled},
    )
    own_p = {c.name: null.p(c.name, drawn[c.name], stratum, simulated=True) for c in criteria}
    if not survey.options.exact_model:
        # A robust calibration fits the items to the best-fitting core, which silences witnesses.
        trimmed = "mixture" in survey.items.learned
        null = _allow_for_misfit(null, real, drawn, None if trimmed else witnesses)
    return null, own_p


def _allow_for_misfit(
    null: SimulatedNull, real: Columns, drawn: Columns, witnesses: Collection[str] | None
) -> SimulatedNull:
    """Stretch the null to the sample if one of ``witnesses`` calls for it; None always does."""

    def standardized(name: str, distribution: Distribution) -> list[Floats]:
        """Straight-liners are left out, except for the statistic that is about them."""
        return [
            distribution.standardized(
                np.where(group["_straight"] & (name != "longstring"), np.nan, group[name]),
                group["_stratum"] * (len(distribution.centre) > 1),
            )
            for group in (real, drawn)
        ]

    def stretched(distributions: dict[str, Distribution]) -> dict[str, Distribution]:
        return {
            name: one._replace(stretch=misfit.fit_stretch(*standardized(name, one)))
            for name, one in distributions.items()
        }

    if witnesses is not None:
        heard = (name for name in misfit.WITNESSES if name in witnesses)
        if not any(misfit.too_many_fit_well(*standardized(n, null.conditional[n])) for n in heard):
            return null
        log.info("Respondents differ more than the items allow for, so the cut-offs are widened.")
    return SimulatedNull(null.strata, stretched(null.conditional), stretched(null.pooled), True)
