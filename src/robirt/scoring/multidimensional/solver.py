"""A safeguarded Newton ascent for several traits, on tabulated curves.

The summed first curve is the gradient of an objective, also when it is weighted, because each
answer's term depends on one projection only. So the equations are solved by going uphill: steps
are short, follow a positive definite matrix, stay within the bounds, and are cut back when they
overshoot. Like the one-dimensional walk, this ends at the first peak on the way from the start.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel
from robirt.engine.pieces import TERMS, Pieces
from robirt.engine.roots import sum_one
from robirt.scoring.multidimensional.propagation import invert

_MOST_STEPS = 300
_TOLERANCE = 2e-5  # of a Newton step, whose square is about the error that it leaves


@helper
def _evaluate(
    pieces: Pieces, directions: Floats, cells: Ints, edges: Ints, theta: Floats, curve: int,
    rows: Ints, total: Floats, sums: Floats,
) -> None:  # fmt: skip
    """Set ``sums`` to one curve's value and slope, summed over each projection's answers."""
    for p in range(len(directions)):
        sums[0, p], sums[1, p] = 0.0, 0.0
        if edges[p] < edges[p + 1]:
            along = 0.0
            for t in range(len(theta)):
                along += directions[p, t] * theta[t]
            sums[0, p], sums[1, p] = sum_one(
                pieces, curve, cells, edges[p], edges[p + 1], along, rows, total
            )


@helper
def _spread(directions: Floats, values: Floats, sign: float, base: Floats, out: Floats) -> None:
    """``out = base + sign * sum of values[p] * outer(directions[p])``."""
    for r in range(len(out)):
        for c in range(len(out)):
            out[r, c] = base[r, c]
        for p in range(len(directions)):
            if directions[p, r] != 0:
                for c in range(len(out)):
                    out[r, c] += sign * values[p] * directions[p, r] * directions[p, c]


@helper
def _gradient(
    directions: Floats, values: Floats, precision: Floats, mean: Floats, theta: Floats, out: Floats
) -> None:
    for r in range(len(out)):
        total = 0.0
        for p in range(len(directions)):
            total += values[p] * directions[p, r]
        for c in range(len(out)):
            total += precision[r, c] * (mean[c] - theta[c])
        out[r] = total


@helper
def _invert_free(matrix: Floats, held: Ints, ridge: float) -> bool:
    for r in range(len(held)):
        matrix[r, r] += ridge
        if held[r]:
            for c in range(len(held)):
                matrix[r, c], matrix[c, r] = 0.0, 0.0
            matrix[r, r] = 1.0
    return not np.isnan(invert(matrix))


@kernel
def ascend(
    pieces: Pieces, directions: Floats, projection_of_cell: Ints, precision: Floats, mean: Floats,
    low: float, high: float, reach: float, starts: Ints, all_cells: Ints, thetas: Floats,
) -> tuple[Ints, Floats]:  # fmt: skip
    """Move each row of ``thetas`` to its peak, at most ``reach`` a step.

    The second curve must be the information. Returns whether each row converged, and at its peak
    (rows, 1 + curves, projections): the first curve's slope, then each curve's sum.
    """
    n_projections, n = directions.shape
    n_curves = pieces.coefficients.shape[1] // TERMS
    converged = np.zeros(len(thetas), np.uint8)
    found = np.zeros((len(thetas), 1 + n_curves, n_projections))
    rows, total = np.empty(2 * pieces.piece_at.shape[1], np.uint32), np.empty(n_curves * TERMS)
    cells, edges = np.empty(len(rows), np.uint32), np.empty(n_projections + 2, np.int64)
    sums, spare, matrix = (
        np.empty((2, n_projections)),
        np.empty((2, n_projections)),
        np.empty((n, n)),
    )
    gradient, step, origin, held = np.empty(n), np.zeros(n), np.empty(n), np.empty(n, np.uint8)
    for i in range(len(thetas)):
        theta = thetas[i]
        edges[:] = 0  # sort the answers by projection
        for t in range(starts[i], starts[i + 1]):
            edges[projection_of_cell[all_cells[t]] + 2] += 1
        for p in range(n_projections):
            edges[p + 2] += edges[p + 1]
        for t in range(starts[i], starts[i + 1]):
            p = projection_of_cell[all_cells[t]] + 1
            cells[edges[p]] = all_cells[t]
            edges[p] += 1

        rise, length = 0.0, 0.0  # the slope along ``step`` at ``origin``, and how far was gone
        for _ in range(_MOST_STEPS):
            _evaluate(pieces, directions, cells, edges, theta, 0, rows, total, sums)
            _gradient(directions, sums[0], precision, mean, theta, gradient)
            if converged[i]:
                break
            arrival = 0.0
            for r in range(n):
                arrival += gradient[r] * step[r]
            if length > 1e-7 and arrival < -0.5 * rise:
                length *= min(max(rise / (rise - arrival), 0.1), 0.7)
            else:
                for r in range(n):
                    held[r] = theta[r] >= high if gradient[r] > 0 else theta[r] <= low
                    origin[r] = theta[r]
                for _ in range(n + 1):
                    _spread(directions, sums[1], -1.0, precision, matrix)
                    if not _invert_free(matrix, held, 1e-10):  # not concave here
                        _evaluate(pieces, directions, cells, edges, theta, 1, rows, total, spare)
                        _spread(directions, spare[0], 1.0, precision, matrix)
                        _invert_free(matrix, held, 1e-6)
                    blocked = False
                    for r in range(n):
                        step[r] = 0.0
                        for c in range(n):
                            step[r] += 0.0 if held[r] or held[c] else matrix[r, c] * gradient[c]
                    for r in range(n):  # a step that leaves a bound outwards holds that trait too
                        if not held[r] and (theta[r] >= high if step[r] > 0 else theta[r] <= low):
                            held[r], blocked = 1, True
                    if not blocked:
                        break
                size, rise, length = 0.0, 0.0, 1.0
                for r in range(n):
                    size = max(size, abs(step[r]))
                    rise += gradient[r] * step[r]
                    if step[r] != 0:
                        length = min(length, ((high if step[r] > 0 else low) - theta[r]) / step[r])
                length = min(length, reach / size) if size else 0.0
                converged[i] = size < _TOLERANCE
            for r in range(n):
                moved = origin[r] + length * step[r]
                theta[r] = low if moved < low + 1e-12 else high if moved > high - 1e-12 else moved
        for curve in range(n_curves):
            if curve:
                _evaluate(pieces, directions, cells, edges, theta, curve, rows, total, spare)
            for p in range(n_projections):
                found[i, 0, p] = sums[1, p]
                found[i, 1 + curve, p] = spare[0, p] if curve else sums[0, p]
    return converged, found


@kernel
def variances(directions: Floats, base: Floats, bread: Floats, meat: Floats) -> Floats:
    """The diagonal of ``A^-1 B A^-1``, with ``A`` made of ``base`` and each row's ``bread``.

    ``B`` is made of ``meat``, or is ``A`` when that is empty. A direction that ``A`` knows nothing
    about gets a huge variance; a row whose ``A`` is indefinite gets NaN.
    """
    n = len(base)
    result, inverse = np.full((len(bread), n), np.nan), np.empty((n, n))
    nothing_held = np.zeros(n, np.uint8)
    for i in range(len(bread)):
        _spread(directions, bread[i], 1.0, base, inverse)
        if _invert_free(inverse, nothing_held, 1e-12):
            for r in range(n):
                result[i, r] = 0.0 if len(meat) else inverse[r, r]
                for p in range(len(directions) if len(meat) else 0):
                    along = 0.0
                    for c in range(n):
                        along += inverse[r, c] * directions[p, c]
                    result[i, r] += meat[i, p] * along**2
    return result
