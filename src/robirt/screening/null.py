"""The null distributions of the statistics, from simulated honest twins of the respondents."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import gather_blocks, row_blocks
from robirt.errors import log
from robirt.scoring.blocks import Columns
from robirt.screening import misfit
from robirt.screening.block import Block, Standing
from robirt.screening.distribution import Distribution, Strata, likeness
from robirt.screening.honest import Twins
from robirt.screening.statistic import Null, Statistic, Survey
from robirt.screening.ticked import run_surprise

_FEWEST_TWINS, _MOST_TWINS = 6_000, 20_000
_ANSWERS_AT_ONCE = 1 << 17


class SimulatedNull(NamedTuple):
    strata: Strata
    distributions: dict[str, Distribution]
    widened: bool = False  # whether they allow for misfit


def simulate_null(
    survey: Survey, statistics: Iterable[Statistic], witnesses: Collection[str]
) -> tuple[SimulatedNull, dict[str, Floats]]:
    """The null of every simulated criterion, and the twins' own p-values.

    Only the criteria among ``witnesses`` may show that the model misfits.
    """
    simulated = {s: [c for c in s.criteria if c.null is Null.SIMULATED] for s in statistics}
    names = {c.name: c.conditional for own in simulated.values() for c in own}

    def measure(block: Block) -> Columns:
        evidence = {}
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
    if not len(originals):
        nothing = Distribution.of(np.zeros(0), np.zeros(0, int), 1)
        null = SimulatedNull(
            Strata.of(np.zeros(0, int), np.zeros(0)), dict.fromkeys(names, nothing)
        )
        return null, dict.fromkeys(names, np.zeros(0))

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
    stratum = strata(drawn["_counts"], drawn["_like"])
    distributions = {
        name: Distribution.of(drawn[name], stratum, strata.size if conditional else 1)
        for name, conditional in names.items()
    }
    null = SimulatedNull(strata, distributions)
    own_p = {n: null.distributions[n].p(drawn[n], stratum, simulated=True) for n in names}
    if not survey.options.exact_model:
        real = gather_blocks(
            lambda rows: measure(Block(originals.take(rows), survey.model)), originals.blocks()
        )
        null = _allow_for_misfit(null, real, drawn, witnesses)
    return null, own_p


def _allow_for_misfit(
    null: SimulatedNull, real: Columns, drawn: Columns, witnesses: Collection[str]
) -> SimulatedNull:
    def standardized(name: str, with_runs: bool) -> list[Floats]:
        return [
            null.distributions[name].standardized(
                np.where(group["_straight"] & (not with_runs), np.nan, group[name]),
                null.strata(group["_counts"], group["_like"]),
            )
            for group in (real, drawn)
        ]

    heard = (name for name in misfit.WITNESSES if name in witnesses)
    if not any(misfit.too_many_fit_well(*standardized(name, with_runs=False)) for name in heard):
        return null
    log.info("Respondents differ more than the items allow for, so the cut-offs are widened.")
    stretched = {
        name: distribution._replace(
            stretch=misfit.fit_stretch(*standardized(name, with_runs=name == "longstring"))
        )
        for name, distribution in null.distributions.items()
    }
    return SimulatedNull(null.strata, stretched, widened=True)
