"""Telling rapid guesses from engaged answers, by the model or by thresholds."""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data.times import Times
from robirt.engine.jit import kernel
from robirt.model.times import TimeModel

# Engaged log times are given Student's t with 7 degrees of freedom, since real ones have heavier
# tails than the normal and an honest quick answer must not count as proof.
_T_DENSITY = 16 / (5 * math.pi * math.sqrt(7))
_MOST_LOG_ODDS = 15.0
FIRST_SHARE = 0.1  # of rapid guesses, from which EM starts
_PRIOR_RAPID, _PRIOR_ANSWERS, _PRIOR_GUESSES = 0.01, 2.0, 5.0
_MOST_STEPS, _TOLERANCE = 30, 1e-3


def rapid_log_odds(model: TimeModel, times: Times) -> Floats:
    """For each time, the log of its density as a rapid guess over that as an engaged answer.

    The second allows for the respondent's engaged speed, which rests on their own times alone.
    """
    item = times.item
    usual = model.beta[item], model.alpha[item], model.rapid_means[item]
    return _weigh(times.starts, times.logs, *usual, model.rapid_sd, model.speed_sd)


def rapid_chances(times: Times, log_odds: Floats, before: Floats) -> Floats:
    """An EM step for each time's chance of being a rapid guess, by its respondent and its item."""
    others = times.spread(times.row_sums(before)) - before  # a time must not vouch for itself
    share = (others + _PRIOR_RAPID) / times.spread(times.counts - 1 + _PRIOR_ANSWERS)
    lift = (times.item_sums(before) + _PRIOR_GUESSES) / (times.item_sums(share) + _PRIOR_GUESSES)
    prior = np.minimum(share * lift[times.item], 0.99)
    rapid = prior * np.exp(log_odds)
    return rapid / (rapid + 1 - prior)


def normative_thresholds(times: Times, percent: float, cap: float) -> Floats:
    """Wise and Ma's (2012) thresholds: a percentage of each item's mean time, at most ``cap``."""
    counts = times.item_sums()
    mean = times.item_sums(times.seconds) / np.where(counts > 0, counts, np.nan)
    return np.minimum(mean * percent / 100, cap)


@kernel
def _weigh(
    starts: Ints, logs: Floats, beta: Floats, alpha: Floats, rapid_mean: Floats, rapid_sd: float,
    speed_sd: float,
) -> Floats:  # fmt: skip
    """EM for each row's speed and share of rapid guesses.

    It starts at the population's speed, so someone who guesses throughout is not taken to be fast.
    """
    odds = np.empty(len(logs))
    for t in range(len(logs)):  # until the end, the rapid density over the engaged one's peak
        late = max(logs[t] - rapid_mean[t], 0.0) / rapid_sd
        odds[t] = math.exp(-min(late * late / 2, 50.0))
        odds[t] /= math.sqrt(2 * math.pi) * rapid_sd * _T_DENSITY * alpha[t]
    for i in range(len(starts) - 1):
        first, stop = np.uint64(starts[i]), np.uint64(starts[i + 1])
        speed, share = 0.0, FIRST_SHARE
        for _ in range(_MOST_STEPS):
            pull, precision, n_rapid = 0.0, 1 / speed_sd**2, 0.0
            for t in range(first, stop):
                tail = 1 + (alpha[t] * (logs[t] - beta[t] + speed)) ** 2 / 7
                rapid = share * odds[t] * (tail * tail) ** 2
                chance = rapid / (rapid + 1 - share)
                weight = (1 - chance) * alpha[t] ** 2 * (8 / 7) / tail
                pull += weight * (beta[t] - logs[t])
                precision += weight
                n_rapid += chance
            before = speed, share
            speed = pull / precision
            share = (n_rapid + _PRIOR_RAPID) / (stop - first + _PRIOR_ANSWERS)
            if abs(speed - before[0]) + abs(share - before[1]) < _TOLERANCE:
                break
        for t in range(first, stop):
            tail = 1 + (alpha[t] * (logs[t] - beta[t] + speed)) ** 2 / 7
            odds[t] = min(math.log(odds[t] * (tail * tail) ** 2), _MOST_LOG_ODDS)
    return odds
