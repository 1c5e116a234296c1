"""Kernels that count two respondents' matching answers against what the model expects.

On each item that both answered, the chance m_j of a match is, for similarity, the sum over options
of the product of their chances; for copying, the second's chance of the option the first chose.

    omega = (matches - sum m_j) / sqrt(sum m_j (1 - m_j))

The generalized binomial test (van der Linden and Sotaridona, 2006) is the exact tail of the count.
"""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel
from robirt.screening.exams.choices import ChosenOptions

TILE = 256  # respondents whose chances stay in the processor's cache together
_LEAST_VARIANCE = 1e-9


@helper
def _tally(
    chosen: Floats, option: np.float32, weight: np.float32, chances: Floats, so_far: Floats,
    surplus: Floats, variance: Floats,
) -> None:  # fmt: skip
    for w in range(TILE):
        match = so_far[w] + weight * chances[w]
        surplus[w] += np.float32(chosen[w] == option) - match
        variance[w] += match - match * match


@kernel
def rough_omegas(choices: ChosenOptions, firsts: Ints, seconds: Ints, directed: bool) -> Floats:
    """Omega in single precision, (firsts, seconds), for at most ``TILE`` seconds; else NaN."""
    n_options = choices.chances.shape[1]
    chances = np.zeros((choices.n_items, n_options, TILE), np.float32)
    chosen = np.full((choices.n_items, TILE), -1.0, np.float32)
    for w in range(len(seconds)):
        for t in range(choices.starts[seconds[w]], choices.starts[seconds[w] + 1]):
            chosen[choices.item[t], w] = choices.option[t]
            for k in range(n_options):
                chances[choices.item[t], k, w] = choices.chances[t, k]
    omega = np.empty((len(firsts), len(seconds)), np.float32)
    surplus, variance = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    match = np.zeros(TILE, np.float32)
    for i in range(len(firsts)):
        surplus[:] = 0.0
        variance[:] = 0.0
        for t in range(choices.starts[firsts[i]], choices.starts[firsts[i] + 1]):
            j, option = choices.item[t], choices.option[t]
            last, weight = option, np.float32(1.0)
            if not directed:
                last, weight = n_options - 1, np.float32(choices.chances[t, n_options - 1])
                own, theirs = np.float32(choices.chances[t, 0]), chances[j, 0]
                for w in range(TILE):
                    match[w] = own * theirs[w]
                for k in range(1, last):
                    own, theirs = np.float32(choices.chances[t, k]), chances[j, k]
                    for w in range(TILE):
                        match[w] += own * theirs[w]
            _tally(
                chosen[j], np.float32(option), weight, chances[j, last], match, surplus, variance
            )
        for w in range(len(seconds)):
            spread = math.sqrt(variance[w]) if variance[w] > _LEAST_VARIANCE else np.nan
            omega[i, w] = surplus[w] / spread
    return omega


@kernel
def exact_tests(choices: ChosenOptions, firsts: Ints, seconds: Ints, directed: bool) -> Floats:
    """(5, pairs): the common items, the matches, their expectation, omega, and the exact tail."""
    out = np.full((5, len(firsts)), np.nan)
    answer_to = np.full(choices.n_items, -1, np.int64)
    chance = np.empty(choices.n_items)
    before, after = np.empty(choices.n_items + 2), np.empty(choices.n_items + 2)
    for pair in range(len(firsts)):
        start, stop = choices.starts[firsts[pair]], choices.starts[firsts[pair] + 1]
        for s in range(start, stop):
            answer_to[choices.item[s]] = s
        n, matches, expected, variance = 0, 0, 0.0, 0.0
        for t in range(choices.starts[seconds[pair]], choices.starts[seconds[pair] + 1]):
            s = answer_to[choices.item[t]]
            if s < 0:
                continue
            match = choices.chances[t, choices.option[s]] if directed else 0.0
            for k in range(0 if directed else choices.chances.shape[1]):
                match += choices.chances[s, k] * choices.chances[t, k]
            chance[n] = match
            n, matches = n + 1, matches + (choices.option[s] == choices.option[t])
            expected, variance = expected + match, variance + match * (1 - match)
        for s in range(start, stop):
            answer_to[choices.item[s]] = -1
        out[0, pair], out[1, pair], out[2, pair] = n, matches, expected
        if variance > _LEAST_VARIANCE:
            out[3, pair] = (matches - expected) / math.sqrt(variance)
        # Place d + 1 holds the chance of at most d differences so far, up to the number seen.
        size = n - matches + 1
        before[: size + 1] = 1.0
        before[0] = after[0] = 0.0
        for c in range(n):
            match = chance[c]
            for d in range(size):
                after[d + 1] = match * before[d + 1] + (1 - match) * before[d]
            before, after = after, before
        if n:
            out[4, pair] = min(before[size], 1.0)
    return out
