"""Kernels that sum tabulated curves over a respondent's answers, and find roots of the sums.

They know no model. The estimating function is the first curve, plus a normal prior's pull, plus
(with ``ratio``) the third curve over the second.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel, signed, sum_rows_8, sum_rows_16, sum_rows_32, unsigned
from robirt.engine.pieces import CHAINED, MARGIN, STEPS, TERMS, Pieces
from robirt.engine.vectors import above, below, highest_bit, load_8, load_32, lowest_bit, unpack_8

FOUND, AT_BOUND, NO_ROOT, NO_ANSWERS = range(4)

CLOSE = 2e-5  # after a Newton step this short, the error is about its square
LEAST = 0x5555_5555  # a bit for the least value of each step in a window on the envelope
_PAST = 1e-11  # how far past the end of a piece the walk resumes, in intervals
_CLEAR = 1e-4  # an envelope sum beyond this is safe from single-precision rounding


class Equation(NamedTuple):
    """What is added to the summed first curve."""

    prior_mean: float = 0.0
    prior_precision: float = 0.0
    ratio: bool = False


@helper
def polynomial(c: Floats, at: int, u: float) -> tuple[float, float]:
    """The value and slope of the polynomial at the place ``at`` of ``c``."""
    c0, c1, c2, c3, c4, c5, c6, c7 = unpack_8(c, at)
    u2 = u * u
    u4 = u2 * u2
    low, high = c0 + c1 * u + (c2 + c3 * u) * u2, c4 + c5 * u + (c6 + c7 * u) * u2
    low_slope = c1 + 2 * c2 * u + (3 * c3 + 4 * c4 * u) * u2
    high_slope = 5 * c5 + 6 * c6 * u + 7 * c7 * u2
    return low + high * u4, low_slope + high_slope * u4


@helper
def _function(total: Floats, u: float, ratio: bool) -> tuple[float, float]:
    value, slope = polynomial(total, 0, u)
    if ratio:
        under, under_slope = polynomial(total, TERMS, u)
        over, over_slope = polynomial(total, 2 * TERMS, u)
        if under > 0:
            value += over / under
            slope += (over_slope - over / under * under_slope) / under
    return value, slope


@helper
def along_chain(pieces: Pieces, piece: int, u: float) -> tuple[int, float, float]:
    """The piece that holds at ``u``, from ``piece`` on; where it begins, if later, and ends."""
    first = unsigned(piece)
    second = later = unsigned(pieces.following[first])
    passed = 8
    while passed == 8:
        passed = lowest_bit(~below(load_8(pieces.end, later), u))
        later += unsigned(passed)
    moves = pieces.end[first] < u
    begins = pieces.end[later - unsigned(1) if later > second else first]
    found = later if moves else first
    return found, begins if moves else -1.0, pieces.end[found]


@helper
def _locate(
    pieces: Pieces, cells: Ints, start: int, stop: int, interval: int, u: float, rows: Ints
) -> tuple[float, float]:
    """Put each answer's piece at ``u`` in ``rows``; return a stretch on which all of them hold.

    The second half of ``rows`` lists the answers in chains, which spares a branch per answer.
    """
    part = max(min(int((u + 1.0) * (STEPS / 2)), STEPS - 1), 0)
    step, half = np.uint64(interval * STEPS + part), np.uint64(len(rows) // 2)
    listed = half
    for k in range(np.uint64(stop - start)):
        piece = pieces.piece_at[step, cells[np.uint64(start) + k]]
        rows[k], rows[listed] = piece, k
        listed += np.uint64(piece >= CHAINED)
    left, right = part * (2 / STEPS) - 1.0, (part + 1) * (2 / STEPS) - 1.0
    for place in range(half, listed):
        rows[rows[place]], begins, ends = along_chain(pieces, rows[rows[place]] - CHAINED, u)
        left, right = max(left, begins), min(right, ends)
    return left, right


@helper
def _sum_curve(
    pieces: Pieces, curve: int, cells: Ints, start: int, stop: int, interval: int, rows: Ints,
    total: Floats, and_next: bool,
) -> None:  # fmt: skip
    """Sum a curve's polynomials into its place in ``total``. Chained pieces must be located."""
    at = offset = curve * TERMS
    if pieces.plain:
        offset += interval * pieces.piece_at.shape[1] * pieces.coefficients.shape[1]
    else:
        cells, start, stop = rows, 0, stop - start
    if and_next:  # additions wait for one another, so a second curve comes almost free
        sum_rows_16(total, at, pieces.coefficients, offset, cells, start, stop)
    else:
        sum_rows_8(total, at, pieces.coefficients, offset, cells, start, stop)


@helper
def position(pieces: Pieces, x: float) -> tuple[int, float]:
    """The interval and ``u`` of ``x``, which counts intervals from the lower bound."""
    interval = max(min(int(x), pieces.n_intervals - 1), 0)
    return interval, min(2.0 * (x - interval) - 1.0, 1.0)


@helper
def skip_steps(
    pieces: Pieces, cells: Ints, start: int, stop: int, step: int, direction: int, window: Floats
) -> tuple[int, int, int, int, int]:
    """Pass the steps on which the envelope says that the sum keeps its sign.

    The ``window`` is left with the envelope on 16 steps. Returns the first of them; the one among
    them that was reached; the direction, which is 0 while it is not known; and two bits for each,
    of which the lower is set where the sum is surely positive, and likewise where it is negative.
    """
    while True:
        k = 8 - 6 * direction
        origin = step - k
        sum_rows_32(window, 0, pieces.envelope, 2 * (origin + MARGIN), cells, start, stop)
        positive = above(load_32(window, 0), _CLEAR) & LEAST
        negative = below(load_32(window, 0), -_CLEAR) >> 1 & LEAST
        up = (lowest_bit(~positive & (LEAST << 2 * k) | 1 << 30) >> 1) - k
        down = k - (highest_bit(~negative & (LEAST >> 30 - 2 * k) | 1) >> 1)
        move = up * (direction >= 0) - down * (direction <= 0)
        direction = direction if direction else int(move > 0) - int(move < 0)
        step, k = step + move, k + move
        if 0 < k < 15:
            return origin, k, direction, positive, negative


@helper
def _skip(
    pieces: Pieces, cells: Ints, start: int, stop: int, x: float, direction: int, window: Floats
) -> tuple[float, int]:
    """The place and the direction after `skip_steps`."""
    begun = min(int(x * STEPS), pieces.n_intervals * STEPS - 1)
    origin, k, direction, _, _ = skip_steps(pieces, cells, start, stop, begun, direction, window)
    if origin + k == begun:
        return x, direction
    x = (origin + k + int(direction < 0)) / STEPS + direction * _PAST
    return min(max(x, 0.0), float(pieces.n_intervals)), direction


@helper
def _refine(total: Floats, ratio: bool, a: float, f_a: float, b: float, f_b: float) -> float:
    """Newton's method, kept inside a bracket on which the function falls through zero."""
    low, high = min(a, b), max(a, b)
    u = a + (b - a) * f_a / (f_a - f_b)
    for _ in range(60):
        value, slope = _function(total, u, ratio)
        step = value / slope
        if abs(step) < CLOSE:
            return min(max(u - step, low), high)
        low, high = (u, high) if value > 0 else (low, u)
        u = u - step if low < u - step < high else 0.5 * (low + high)
    return u


@helper
def _root_on_stretch(
    total: Floats, ratio: bool, u: float, f: float, slope: float, far: float, direction: int
) -> float:
    """The first sign change from ``u`` towards ``far``, or NaN. A mere touch of zero is none."""
    noise = 1e-5 * (abs(total[0]) + abs(total[1]) + abs(total[2]))
    if f * direction < -noise:
        return u  # a jump
    f_far, slope_far = _function(total, far, ratio)
    if f_far * direction >= -noise and slope < 0 < slope_far:  # it may dip through zero and return
        far = u + (far - u) * slope / (slope - slope_far)
        f_far, _ = _function(total, far, ratio)
    if f_far * direction >= -noise:
        return np.nan
    return u if f * direction <= 0 else _refine(total, ratio, u, f, far, f_far)


@kernel
def walk(
    pieces: Pieces, equation: Equation, starts: Ints, cells: Ints, theta: Floats, n_curves: int
) -> tuple[Floats, Ints, Floats]:
    """From each ``theta``, walk the way the function points, to its first sign change.

    Returns where each walk ended, its outcome, and (1 + n_curves, rows): there, the function's
    slope and then the sums of the first ``n_curves`` curves.
    """
    n_rows = len(starts) - 1
    roots = np.full(n_rows, np.nan)
    outcomes = np.full(n_rows, NO_ANSWERS, np.uint8)
    sums = np.full((1 + n_curves, n_rows), np.nan)
    total = np.zeros(max(pieces.coefficients.shape[1], 3 * TERMS))
    window = np.empty(32, np.float32)
    rows = np.empty(2 * pieces.piece_at.shape[1], np.uint32)
    width = (pieces.high - pieces.low) / pieces.n_intervals
    n_solved = 3 if equation.ratio else min(max(n_curves, 1), 2)
    guided = len(pieces.envelope) > 0
    for i in range(n_rows):
        start, stop = starts[i], starts[i + 1]
        if start == stop:
            continue
        x = min(max((theta[i] - pieces.low) / width, 0.0), float(pieces.n_intervals))
        outcome, direction, was_flat, skip_from = -1, 0, False, -1
        interval, u = 0, 0.0
        while outcome < 0:
            if guided and int(x * STEPS) != skip_from and not was_flat:
                x, direction = _skip(pieces, cells, start, stop, x, direction, window)
                skip_from = int(x * STEPS)
            interval, u = position(pieces, x)
            left, right = -1.0, 1.0
            if not pieces.plain:
                left, right = _locate(pieces, cells, start, stop, interval, u, rows)
            for curve in range(0, n_solved, 2):
                paired = curve + 1 < n_solved
                _sum_curve(pieces, curve, cells, start, stop, interval, rows, total, paired)
            flat = total[0] == 0 and total[1] == 0 and total[2] == 0  # every weight is zero
            middle = pieces.low + (interval + 0.5) * width
            total[0] -= equation.prior_precision * (middle - equation.prior_mean)
            total[1] -= equation.prior_precision * 0.5 * width
            f, slope = _function(total, u, equation.ratio)
            if direction == 0:
                if flat and f == 0:
                    outcome = NO_ROOT
                    break
                direction = 1 if f > 0 else -1
            far = right if direction > 0 else left
            root = _root_on_stretch(total, equation.ratio, u, f, slope, far, direction)
            x = interval + 0.5 * (far + 1.0) + direction * _PAST
            if not np.isnan(root):
                u, outcome = root, NO_ROOT if was_flat else FOUND
            elif not 0 < x < pieces.n_intervals:
                u, outcome = far, AT_BOUND
            was_flat = flat and f == 0
        outcomes[i] = outcome
        roots[i] = pieces.low + (interval + 0.5 * (u + 1.0)) * width
        if outcome == AT_BOUND:
            roots[i] = pieces.high if direction > 0 else pieces.low
        sums[0, i] = _function(total, u, equation.ratio)[1] * 2.0 / width
        for curve in range(n_curves):
            if curve >= n_solved:
                _sum_curve(pieces, curve, cells, start, stop, interval, rows, total, False)
            sums[1 + curve, i] = polynomial(total, curve * TERMS, u)[0]
    return roots, outcomes, sums


@helper
def sum_one(
    pieces: Pieces, curve: int, cells: Ints, start: int, stop: int, theta: float, rows: Ints,
    total: Floats,
) -> tuple[float, float]:  # fmt: skip
    """One curve's sum over ``cells[start:stop]`` at ``theta``, and its slope."""
    per_theta = pieces.n_intervals / (pieces.high - pieces.low)
    interval, u = position(pieces, (theta - pieces.low) * per_theta)
    if not pieces.plain:
        _locate(pieces, cells, start, stop, interval, u, rows)
    _sum_curve(pieces, curve, cells, start, stop, interval, rows, total, False)
    value, slope = polynomial(total, curve * TERMS, u)
    return value, slope * 2.0 * per_theta


@kernel
def sum_at(pieces: Pieces, starts: Ints, cells: Ints, theta: Floats) -> Floats:
    """Each curve's sum over each row's answers at its ``theta``: (curves, rows); NaN for NaN."""
    n_curves = pieces.coefficients.shape[1] // TERMS
    sums = np.full((n_curves, len(theta)), np.nan)
    total = np.empty(n_curves * TERMS)
    rows = np.empty(2 * pieces.piece_at.shape[1], np.uint32)
    per_theta = pieces.n_intervals / (pieces.high - pieces.low)
    for i in range(len(theta)):
        if np.isnan(theta[i]):
            continue
        interval, u = position(pieces, (theta[i] - pieces.low) * per_theta)
        start, stop = starts[i], starts[i + 1]
        if stop - start == pieces.n_items:
            step = interval * STEPS + min(int((max(u, -1.0) + 1.0) * (STEPS / 2)), STEPS - 1)
            piece = signed(along_chain(pieces, pieces.piece_at[step, -1] & (CHAINED - 1), u)[0])
            for curve in range(n_curves):
                at = (piece * n_curves + curve) * TERMS
                sums[curve, i] = polynomial(pieces.coefficients, at, u)[0]
            continue
        if not pieces.plain:
            _locate(pieces, cells, start, stop, interval, u, rows)
        for curve in range(n_curves):
            _sum_curve(pieces, curve, cells, start, stop, interval, rows, total, False)
            sums[curve, i] = polynomial(total, curve * TERMS, u)[0]
    return sums


@kernel
def each_at(pieces: Pieces, starts: Ints, cells: Ints, theta: Floats) -> Floats:
    """Each curve's value for each answer at its row's ``theta``: (curves, answers); NaN for NaN."""
    n_curves = pieces.coefficients.shape[1] // TERMS
    values = np.full((n_curves, len(cells)), np.nan)
    rows = np.empty(2 * pieces.piece_at.shape[1], np.uint32)
    per_theta = pieces.n_intervals / (pieces.high - pieces.low)
    for i in range(len(theta)):
        if np.isnan(theta[i]):
            continue
        interval, u = position(pieces, (theta[i] - pieces.low) * per_theta)
        _locate(pieces, cells, starts[i], starts[i + 1], interval, u, rows)
        for k in range(starts[i + 1] - starts[i]):
            for curve in range(n_curves):
                at = (rows[k] * n_curves + curve) * TERMS
                values[curve, starts[i] + k] = polynomial(pieces.coefficients, at, u)[0]
    return values


@helper
def _highest_peak(f: Floats, n_nodes: int) -> float:
    """Where the integral of ``f`` is greatest, in steps between nodes."""
    best, best_height = 0.0, 0.0 if f[0] <= 0 else -np.inf
    area, first_slope = 0.0, f[1] - f[0]
    for g in range(n_nodes - 1):
        slope = f[g + 1] - f[g]
        height = area - (slope - first_slope) / 12  # the trapezoid rule, with its end correction
        if f[g] > 0 >= f[g + 1] and height - 0.5 * f[g] * f[g] / slope > best_height:
            best, best_height = g - f[g] / slope, height - 0.5 * f[g] * f[g] / slope
        area += 0.5 * (f[g] + f[g + 1])
    last_height = area - (f[n_nodes - 1] - f[n_nodes - 2] - first_slope) / 12
    return n_nodes - 1.0 if f[n_nodes - 1] > 0 and last_height > best_height else best


@helper
def _crossing(f: Floats, g: int, n_nodes: int) -> float:
    """Where ``f`` falls through zero after node ``g``, by the cubic through four nodes."""
    drop = f[g] - f[g + 1]
    t = f[g] / drop
    if 0 < g < n_nodes - 2:
        bend, next_bend = f[g - 1] - f[g] - drop, f[g + 2] - f[g + 1] + drop
        t += t * (t - 1) * (bend * (2 - t) + next_bend * (1 + t)) / (6 * drop)
    return g + min(max(t, 0.0), 1.0)


@kernel
def rough_maxima(
    table: Floats, nodes: Floats, equation: Equation, starts: Ints, cells: Ints
) -> Floats:
    """Roughly where the function's integral peaks, from its values at 32 n ``nodes``."""
    n_nodes = len(nodes)
    theta = np.empty(len(starts) - 1)
    f = np.empty(table.shape[1], np.float32)
    pull = np.empty(n_nodes, np.float32)
    for g in range(n_nodes):
        pull[g] = equation.prior_precision * (equation.prior_mean - nodes[g])
    for i in range(len(theta)):
        for at in range(0, len(f), 32):
            sum_rows_32(f, at, table, at, cells, starts[i], starts[i + 1])
        if equation.ratio:
            for g in range(np.uint32(n_nodes)):
                under = max(f[np.uint32(n_nodes + g)], np.float32(1e-37))
                f[g] += f[np.uint32(2 * n_nodes + g)] / under
        rising, place_sum = np.int32(0), np.int32(0)
        for g in range(np.uint32(n_nodes)):
            f[g] += pull[g]
            rising = np.int32(rising + (f[g] > 0))
            place_sum = np.int32(place_sum + np.int32(g) * (f[g] > 0))
        if 0 < rising < n_nodes and 2 * place_sum == rising * (rising - 1):  # one crossing
            place = _crossing(f, int(rising) - 1, n_nodes)
        else:
            place = _highest_peak(f, n_nodes)
        theta[i] = nodes[0] + place * (nodes[1] - nodes[0])
    return theta
