"""The posterior of the traits when some answers may be bad.

Under each hypothesis it is the ordinary one, from the plain items and the good answers. These are
averaged by the hypotheses' probabilities. No style enters here, so none can move a score.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import any_in, helper, kernel
from robirt.scoring.mixture.styles import Departure
from robirt.scoring.multidimensional.posterior import TraitGrid

_TINY = 1e-200  # keeps a posterior clear of subnormal numbers, which are slow


@helper
def _update(
    state: Floats, curve: Floats, keep: float, other: Floats, mix: float, add: float
) -> None:
    """Bayes' rule, for an answer with the chance ``keep * curve + mix * other + add``."""
    mass = 0.0
    for g in range(len(state)):
        state[g] = state[g] * (keep * curve[g] + mix * other[g] + add) + _TINY
        mass += state[g]
    for g in range(len(state)):
        state[g] *= 1 / mass


@helper
def _add(total: Floats, weight: float, state: Floats) -> None:
    for g in range(len(state)):
        total[g] += weight * state[g]


@helper
def _reset(states: Floats, prior: Floats) -> None:
    for d in range(len(states)):
        for g in range(states.shape[1]):
            states[d, g] = prior[d, g]


@kernel
def add_stretches(
    grid: TraitGrid, starts: Ints, cells: Ints, ends: Floats, whole: Floats, backwards: bool,
    posteriors: Floats,
) -> None:  # fmt: skip
    """Add the posteriors from the answers read up to each point, to (rows, projections, nodes).

    ``ends`` weighs the answers before each one, and ``whole`` all of a row's answers.
    """
    states, added = grid.prior.copy(), np.zeros(len(grid.prior))
    for i in range(len(whole)):
        first, stop = starts[i], starts[i + 1]
        if not (whole[i] or any_in(ends, first, stop)):
            continue
        _reset(states, grid.prior)
        added[:], passed = 0.0, 0.0
        for step in range(stop - first):
            t = stop - 1 - step if backwards else first + step
            d, curve = grid.projection_of_cell[cells[t]], grid.p[cells[t]]
            passed += ends[t]
            _add(posteriors[i, d], passed - added[d], states[d])
            added[d] = passed
            _update(states[d], curve, 1.0, curve, 0.0, 0.0)
        for d in range(len(states)):
            _add(posteriors[i, d], passed + whole[i] - added[d], states[d])


@kernel
def add_departure(
    grid: TraitGrid, starts: Ints, cells: Ints, departure: Departure, option_share: Floats,
    mirror: Ints, weights: Floats, posteriors: Floats, p_bad: Floats,
) -> None:  # fmt: skip
    """Add each row's posterior under a departure, and each answer's chance of being bad there.

    ``option_share`` is the part of a cell's chance that falls on one of its options.
    """
    states = grid.prior.copy()
    for i in range(len(weights)):
        if not weights[i]:
            continue
        _reset(states, grid.prior)
        for finished in (False, True):
            for t in range(starts[i], starts[i + 1]):
                cell = cells[t]
                state = states[grid.projection_of_cell[cell]]
                curve, opposite = grid.p[cell], grid.p[mirror[cell]]
                mirrored = np.float64(departure.mirrored[cell])
                keep = (1 - departure.rate) * (1 - mirrored) * option_share[cell]
                add = departure.rate * departure.habit[t]
                if not finished:
                    _update(state, curve, keep, opposite, mirrored, add)
                elif mirrored or add:
                    bad = 0.0
                    for g in range(len(state)):
                        otherwise = mirrored * opposite[g] + add
                        bad += state[g] * otherwise / (keep * curve[g] + otherwise)
                    p_bad[t] += weights[i] * bad
        for d in range(len(states)):
            _add(posteriors[i, d], weights[i], states[d])
