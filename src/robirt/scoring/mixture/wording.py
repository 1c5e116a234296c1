"""Honest answering where the two poles of a scale are not quite opposites: a wording factor.

People can be neither tense nor calm. So on each scale, at a rate ``w`` of its own, a respondent's
reversed items follow a level of their own. The poles then correlate at ``1 - w``, and a calibration
flattens the reversed items by about that factor. So that level's population ``Q`` is the trait's,
with its SD divided by ``1 - w``. Given the style, with ``F`` and ``R`` the posteriors from each
pole alone, the likelihood is that of separate poles times

    w + (1 - w) sum over nodes of F R / Q.
"""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.scoring.mixture.readings import Posterior, Readings, take_in
from robirt.scoring.mixture.styles import StyleTables
from robirt.scoring.mixture.ticks import Ticks, grouped

_FLOOR = 1e-15  # of a posterior: its square is no subnormal number, which would be slow


def read_by_pole(
    tables: StyleTables, own_level: Floats, ticks: Ticks, pole_of_cell: Ints, rates: Floats
) -> tuple[Floats, Floats]:
    """Each row's log-likelihood, and (rows, traits) the chance that its poles differ in level."""
    population = np.stack([tables.population, own_level], axis=1).reshape(-1, *own_level.shape[1:])
    poles = tables._replace(population=population, trait_of_cell=pole_of_cell)
    readings = Readings.of(poles, np.zeros(len(pole_of_cell), np.float32))
    ticks = ticks._replace(by_trait=grouped(*ticks.answers, pole_of_cell, len(population)))
    return _read(poles, ticks, readings, rates, Posterior.empty(readings, ticks))


@kernel
def _read(
    tables: StyleTables, ticks: Ticks, readings: Readings, rates: Floats, posterior: Posterior
) -> tuple[Floats, Floats]:
    logs, apart = np.empty(len(ticks.starts) - 1), np.empty((len(ticks.starts) - 1, len(rates)))
    size, by_style = tables.population[0].size, np.empty((len(rates), WIDTH), np.float32)
    for row in range(len(logs)):
        take_in(tables, ticks, row, readings, False, False, posterior)
        styles, factor = load(posterior.styles, 0), posterior.likelihoods[0, 0]
        logs[row] = posterior.likelihoods[1, 0]
        for trait in range(len(rates)):
            forward, overlap = 2 * trait * size, filled(0.0)
            to_first = filled(1.0) / load(posterior.mass, 2 * trait * WIDTH)
            to_second = filled(1.0) / load(posterior.mass, (2 * trait + 1) * WIDTH)
            for at in range(forward, forward + size, WIDTH):
                first = load(posterior.traits, at) * to_first + _FLOOR
                second = load(posterior.traits, at + size) * to_second + _FLOOR
                overlap += first * second / load(tables.population, at + size)
            either = overlap * (1 - rates[trait]) + rates[trait]
            store(by_style, trait * WIDTH, filled(rates[trait]) / either)
            summed = total(styles * either)
            styles, factor = styles * either / summed + _FLOOR, factor * summed
            if not 1e-200 < factor < 1e200:
                logs[row], factor = logs[row] + math.log(factor), 1.0
        logs[row] += math.log(factor)
        for trait in range(len(rates)):
            apart[row, trait] = total(styles * load(by_style, trait * WIDTH))
    return logs, apart
