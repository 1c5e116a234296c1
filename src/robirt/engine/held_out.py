"""Kernels for checking an item table: likelihoods on a few nodes, and each answer held out."""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine import vectors
from robirt.engine.jit import kernel, sum_rows_32
from robirt.engine.vectors import eight_of, load_8, store


@kernel
def row_sums(table: Floats, starts: Ints, cells: Ints) -> Floats:
    """Each row's sum of its cells' rows of ``table``: singles, in a multiple of 32 columns."""
    width = table.shape[1]
    sums = np.empty((len(starts) - 1, width), np.float32)
    for at in range(0, width, 32):
        for i in range(len(sums)):
            sum_rows_32(sums, i * width + at, table, at, cells, starts[i], starts[i + 1])
    return sums


@kernel
def held_out_sums(
    curves: Floats, log_posterior: Floats, nodes: Floats, starts: Ints, cells: Ints
) -> Floats:
    """(8, cells): sums over the answers in each cell. Nodes come in a multiple of 8.

    ``curves`` is (cells, 4, nodes): 1, theta, ``E[x]`` and ``E[x^2]``, over the cell's chance, so
    that their posterior means leave the answer out. With ``t`` the row's mean of theta, ``r`` that
    without the answer, ``e`` the answer predicted so and ``v`` its variance, the sums are of
    ``1, t, t^2, r, r^2, e, e r, v``.
    """
    width = len(nodes)
    sums, posterior = np.zeros((8, len(curves))), np.empty(width)
    for i in range(len(starts) - 1):
        peaks, mass, moment = eight_of(-np.inf), eight_of(0.0), eight_of(0.0)
        for at in range(0, width, 8):
            peaks = vectors.larger(peaks, load_8(log_posterior, i * width + at))
        peak, first, last = vectors.largest(peaks), width, 0
        for at in range(0, width, 8):
            density = vectors.exp(load_8(log_posterior, i * width + at) - peak)
            store(posterior, at, density)
            mass, moment = mass + density, moment + density * load_8(nodes, at)
            if vectors.above(density, 0.0):
                first, last = min(first, at), at + 8
        t = vectors.total(moment) / vectors.total(mass)
        for k in range(starts[i], starts[i + 1]):
            cell = cells[k]
            mass = moment = means = squares = eight_of(0.0)
            for at in range(first, last, 8):
                density, own = load_8(posterior, at), 4 * width * cell + at
                mass = mass + density * load_8(curves, own)
                moment = moment + density * load_8(curves, own + width)
                means = means + density * load_8(curves, own + 2 * width)
                squares = squares + density * load_8(curves, own + 3 * width)
            per_mass = 1 / vectors.total(mass)
            r, e = vectors.total(moment) * per_mass, vectors.total(means) * per_mass
            terms = (1.0, t, t * t, r, r * r, e, e * r, vectors.total(squares) * per_mass - e * e)
            for m in range(8):
                sums[m, cell] += terms[m]
    return sums
