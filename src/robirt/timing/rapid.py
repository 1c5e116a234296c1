"""Telling rapid guesses from engaged answers, by the model or by thresholds."""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel
from robirt.timing.model import TimeModel
from robirt.timing.times import Times

# Engaged log times are given Student's t with 7 degrees of freedom, since real ones have heavier
# tails than the normal and an honest quick answer must not count as proof.
_T_DENSITY = 16 / (5 * math.pi * math.sqrt(7))
_MOST_LOG_ODDS = 15.0
_FIRST_SHARE, _PRIOR_RAPID, _PRIOR_ANSWERS = 0.1, 0.01, 2.0
_MOST_STEPS, _TOLERANCE = 30, 1e-3


class Rapidity(NamedTuple):
    """One value for each time."""

    log_odds: Floats  # the density of a rapid guess against that of an engaged answer
    chance: Floats  # of a rapid guess, given how many the respondent seems to make


def rapidity(model: TimeModel, times: Times) -> Rapidity:
    """Weigh each time against its respondent's engaged speed, which rests on that row alone."""
    item = times.item
    usual = model.beta[item], model.alpha[item], model.rapid_means[item]
    return Rapidity(*_weigh(times.starts, times.logs, *usual, model.rapid_sd, model.speed_sd))


def normative_thresholds(times: Times, percent: float, cap: float) -> Floats:
    """Wise and Ma's (2012) thresholds: a percentage of each item's mean time, at most ``cap``."""
    counts = times.item_sums()
    mean = times.item_sums(times.seconds) / np.where(counts > 0, counts, np.nan)
    return np.minimum(mean * percent / 100, cap)


@kernel
def _weigh(
    starts: Ints, logs: Floats, beta: Floats, alpha: Floats, rapid_mean: Floats, rapid_sd: float,
    speed_sd: float,
) -> tuple[Floats, Floats]:  # fmt: skip
    """EM for each row's speed and share of rapid guesses.

    It starts at the population's speed, so someone who guesses throughout is not taken to be fast.
    """
    odds, chance = np.empty(len(logs)), np.empty(len(logs))
    for t in range(len(logs)):  # until the end, the rapid density over the engaged one's peak
        late = max(logs[t] - rapid_mean[t], 0.0) / rapid_sd
        odds[t] = math.exp(-min(late * late / 2, 50.0))
        odds[t] /= math.sqrt(2 * math.pi) * rapid_sd * _T_DENSITY * alpha[t]
    for i in range(len(starts) - 1):
        first, stop = np.uint64(starts[i]), np.uint64(starts[i + 1])
        speed, share = 0.0, _FIRST_SHARE
        for _ in range(_MOST_STEPS):
            pull, precision, n_rapid = 0.0, 1 / speed_sd**2, 0.0
            for t in range(first, stop):
                tail = 1 + (alpha[t] * (logs[t] - beta[t] + speed)) ** 2 / 7
                rapid = share * odds[t] * (tail * tail) ** 2
                chance[t] = rapid / (rapid + 1 - share)
                weight = (1 - chance[t]) * alpha[t] ** 2 * (8 / 7) / tail
                pull += weight * (beta[t] - logs[t])
                precision += weight
                n_rapid += chance[t]
            before = speed, share
            speed = pull / precision
            share = (n_rapid + _PRIOR_RAPID) / (stop - first + _PRIOR_ANSWERS)
            if abs(speed - before[0]) + abs(share - before[1]) < _TOLERANCE:
                break
        for t in range(first, stop):
            tail = 1 + (alpha[t] * (logs[t] - beta[t] + speed)) ** 2 / 7
            odds[t] = min(math.log(odds[t] * (tail * tail) ** 2), _MOST_LOG_ODDS)
    return odds, chance
