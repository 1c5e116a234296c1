"""The usual way to a root of a continuous sum of curves, many rows at a time.

The envelope nearly always shows within a step or two where a walk will end. Newton's method then
finds the root. Each stage is a short loop over rows with no branch to foresee, so the processor
works on several rows at once. The rare rows that do not fit this plan are left to ``roots.walk``.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel, signed, sum_rows_8, sum_rows_16, unsigned
from robirt.engine.pieces import CHAINED, STEPS, TERMS, Pieces
from robirt.engine.roots import CLOSE, LEAST, along_chain, polynomial, position, skip_steps
from robirt.engine.vectors import highest_bit, lowest_bit

_ANSWERS = 1 << 11  # of the rows that go through the stages together; they stay in the first cache
_MOST_ROWS = 64
_TRIES = 4  # each time from the last one's root, if that lay beyond a kink


@helper
def _bracket(
    pieces: Pieces, cells: Ints, start: int, stop: int, x: float, window: Floats
) -> tuple[float, float, float]:
    """Where a walk from ``x`` surely ends, in intervals: a guess, or NaN, and two limits."""
    step = min(int(x * STEPS), pieces.n_intervals * STEPS - 1)
    origin, k, _, positive, negative = skip_steps(pieces, cells, start, stop, step, 0, window)
    earlier, later = positive & ((1 << 2 * k) - 1), negative & (LEAST << 2 * k + 2)
    before, after = highest_bit(earlier | 1) >> 1, lowest_bit(later | 1 << 30) >> 1
    high = window[unsigned(2 * before)] + window[unsigned(2 * before + 1)]
    low = window[unsigned(2 * after)] + window[unsigned(2 * after + 1)]
    guess = (origin + before + 0.5 + (after - before) * high / (high - low)) / STEPS
    is_narrow = (earlier != 0) & (later != 0) & (after - before < 4)
    return guess if is_narrow else np.nan, (origin + before + 1) / STEPS, (origin + after) / STEPS


@kernel
def bracketed_roots(
    pieces: Pieces, starts: Ints, cells: Ints, theta: Floats
) -> tuple[Floats, Floats]:
    """The roots and sums that ``walk`` would give for two or three curves, or a root of NaN."""
    n_rows, n_curves = len(theta), pieces.coefficients.shape[1] // TERMS
    roots, sums = np.full(n_rows, np.nan), np.empty((1 + n_curves, n_rows))
    width = (pieces.high - pieces.low) / pieces.n_intervals
    per_theta, longest = 1 / width, 1
    for i in range(n_rows):
        longest = max(longest, starts[i + 1] - starts[i])
    shift = highest_bit(2 * longest - 1)  # each open row has 2^shift places for its answers' pieces
    together = max(min(_ANSWERS >> shift, _MOST_ROWS), 1)
    found, chained = np.empty(together << shift, np.uint32), np.empty(together << shift, np.uint32)
    window, total = np.empty(32, np.float32), np.empty((together, 3 * TERMS))
    # By open row: its number, its place in intervals, the bracket, and where its pieces all hold.
    row, x, low, high = (
        np.empty(together, np.uint64), np.empty(together), np.empty(together), np.empty(together)
    )  # fmt: skip
    place, left, right = np.empty(together), np.empty(together), np.empty(together)
    one = unsigned(1)
    for first in range(0, n_rows, together):
        n_open = unsigned(0)
        for i in range(unsigned(first), unsigned(min(first + together, n_rows))):
            begin = min(max(0.0, (theta[i] - pieces.low) * per_theta), float(pieces.n_intervals))
            bracket = _bracket(pieces, cells, starts[i], starts[i + one], begin, window)
            row[n_open], (x[n_open], low[n_open], high[n_open]) = i, bracket
            n_open += unsigned(bracket[0] == bracket[0])
        for _ in range(_TRIES):
            n_chained = unsigned(0)
            for p in range(n_open):
                interval, place[p] = position(pieces, x[p])
                part = min(int((place[p] + 1.0) * (STEPS / 2)), STEPS - 1)
                left[p], right[p] = part * (2 / STEPS) - 1.0, (part + 1) * (2 / STEPS) - 1.0
                step, at = unsigned(interval * STEPS + part), p << unsigned(shift)
                for t in range(unsigned(starts[row[p]]), unsigned(starts[row[p] + one])):
                    piece = pieces.piece_at[step, cells[t]]
                    found[at], chained[n_chained] = piece, at
                    n_chained += unsigned(piece >= CHAINED)
                    at += one
            for c in range(n_chained):
                p, piece = chained[c] >> unsigned(shift), found[chained[c]] - CHAINED
                found[chained[c]], begins, ends = along_chain(pieces, piece, place[p])
                left[p], right[p] = max(left[p], begins), min(right[p], ends)
            for p in range(n_open):
                start, into = signed(p) << shift, signed(p) * 3 * TERMS
                stop = start + starts[row[p] + one] - starts[row[p]]
                sum_rows_16(total, into, pieces.coefficients, 0, found, start, stop)
                if n_curves > 2:
                    third = 2 * TERMS
                    sum_rows_8(total, into + third, pieces.coefficients, third, found, start, stop)
            n_left = unsigned(0)
            for p in range(n_open):
                u, move, slope, i, own = place[p], 0.0, 0.0, row[p], signed(p) * 3 * TERMS
                for _ in range(3):
                    value, slope = polynomial(total, own, u)
                    move = value / slope
                    u -= move
                sums[0, i], sums[1, i] = slope * (2.0 * per_theta), 0.0
                sums[2, i] = polynomial(total, own + TERMS, u)[0]
                if n_curves > 2:
                    sums[3, i] = polynomial(total, own + 2 * TERMS, u)[0]
                root = x[p] + 0.5 * (u - place[p])
                fits = (slope < 0) & (low[p] <= root) & (root <= high[p])
                done = fits & (abs(move) < CLOSE) & (left[p] <= u) & (u <= right[p])
                roots[i] = pieces.low + root * width if done else np.nan
                row[n_left], x[n_left], low[n_left], high[n_left] = i, root, low[p], high[p]
                n_left += unsigned(fits > done)
            n_open = n_left
    return roots, sums
