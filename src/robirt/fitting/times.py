"""Estimating van der Linden's (2006) time model from a sample, by EM.

``log seconds ~ N(beta - speed, 1 / alpha^2)`` with normal speeds, so each speed's posterior is
normal too. A robust fit weights each time by its chance of not being a rapid guess.
"""

import math
from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.data.matrix import sampled_rows
from robirt.data.times import Times
from robirt.model import priors
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.model.times import TimeModel
from robirt.scoring.rapid import FIRST_SHARE, rapid_chances, rapid_log_odds
from robirt.scoring.speed import residuals

FEWEST_TIMES = 10  # on an item
_TIMES_PER_ITEM = 6_000  # more are represented by a seeded sample of respondents
_MOST_CYCLES = 200
_PRIOR_TIMES, _PRIOR_GUESSES = 3.0, 10.0
_LEAST_SD, _LEAST_START_SD, _RAPID_SD = 0.05, 0.2, (0.25, 0.6)
_QUARTILE = 0.6745  # of the standard normal


def fit_time_model(times: Times, robust: bool = True) -> TimeModel | None:
    """Marginal ML by EM, for the items that have enough times; None if none has.

    A robust fit learns the rapid guesses too, and keeps them and outliers out of the items.
    """
    most_rows = round(_TIMES_PER_ITEM * len(times.names) * len(times) / max(len(times.item), 1))
    if len(times) > most_rows:
        times = times.take(sampled_rows(len(times), most_rows, 0))
    enough = times.item_sums() >= FEWEST_TIMES
    if not enough.any():
        return None
    times = times.on(tuple(name for name, kept in zip(times.names, enough, strict=True) if kept))
    if robust:
        times = _without_breaks(times)
    model = start = _start(times)
    speed: Floats | None = None
    weights: Floats = np.ones(len(times.item))
    chance = FIRST_SHARE * weights
    for _ in range(_MOST_CYCLES):
        before = model
        if robust:
            chance = rapid_chances(times, rapid_log_odds(model, times), chance)
            model, weights = _with_rapid_guesses(model, times, chance, start), 1 - chance
            if speed is not None:
                weights *= np.abs(residuals(model, times, speed)) < priors.BREAK
        model, speed = _with_engaged_answers(model, times, weights, _PRIOR_TIMES * robust)
        if np.abs(_parameters(model) - _parameters(before)).max() < (2e-3 if robust else 1e-6):
            break
    return model


def with_time_model(items: ItemTable, responses: Responses) -> Model:
    """The items with a time model learned from the responses, if they need and allow one."""
    model = Model.of(items)
    if responses.times is None or model.times is not None:
        return model
    times = fit_time_model(Times.from_responses(responses.as_ticked()).on(model.names))
    return model if times is None else replace(model, times=times)


def _parameters(model: TimeModel) -> Floats:
    return np.concatenate([model.beta, 1 / model.alpha, [model.speed_sd, model.rapid_mean / 10]])


def _quantiles(times: Times, shares: list[float]) -> Floats:
    """(shares, items), of the log times."""
    ends = times.item_sums().cumsum()[:-1].astype(int)
    by_item = np.split(times.logs[times.item.argsort()], ends)
    return np.array([np.quantile(logs, shares) for logs in by_item]).T


def _without_breaks(times: Times) -> Times:
    """Judged by quartiles, since many breaks on one item would hide each other in its SD."""
    median, quartile = _quantiles(times, [0.5, 0.75])
    sd = (quartile - median) / _QUARTILE
    longest = quartile + priors.BREAK * np.maximum(sd, max(np.median(sd), _LEAST_START_SD))
    seconds = np.where(times.logs > longest[times.item], np.nan, np.exp(times.logs))
    return Times.recorded(times.names, times.starts, times.item, seconds)


def _start(times: Times) -> TimeModel:
    """From the upper quantiles, which hold even where most answers are rapid guesses."""
    quartile, top = _quantiles(times, [0.75, 0.95])
    sd = max(float(np.median(top - quartile)) / (1.6449 - _QUARTILE), _LEAST_START_SD)
    beta = quartile - _QUARTILE * sd
    tenth = min(float(np.median(beta)) - math.log(10), math.log(3.0))
    return TimeModel(times.names, np.full(len(beta), 1 / sd), beta, sd / 2, tenth)


def _with_rapid_guesses(
    model: TimeModel, times: Times, chance: Floats, prior: TimeModel
) -> TimeModel:
    total = chance.sum() + _PRIOR_GUESSES
    mean = (chance @ times.logs + _PRIOR_GUESSES * prior.rapid_mean) / total
    mean = min(mean, float(np.median(model.beta)) - math.log(4))
    variance = (chance @ (times.logs - mean) ** 2 + _PRIOR_GUESSES * prior.rapid_sd**2) / total
    sd = np.clip(math.sqrt(variance), *_RAPID_SD)
    return replace(model, rapid_mean=float(mean), rapid_sd=float(sd))


def _with_engaged_answers(
    model: TimeModel, times: Times, weights: Floats, prior_times: float
) -> tuple[TimeModel, Floats]:
    """One EM step, and the speeds' posterior means. Item variances shrink to their mean."""
    precision = weights * (model.alpha**2)[times.item]
    information = times.row_sums(precision)
    posterior_variance = 1 / (information + model.speed_sd**-2)
    speed = posterior_variance * times.row_sums(precision * (model.beta[times.item] - times.logs))
    reliability = 1 - posterior_variance / model.speed_sd**2 + 1e-12
    speed -= reliability * speed.sum() / reliability.sum()  # EM's slowest direction

    counts = times.item_sums(weights) + 1e-9
    own = times.logs + times.spread(speed)
    beta = (times.item_sums(weights * own) + 1e-9 * model.beta) / counts
    squares = times.item_sums(
        weights * ((own - beta[times.item]) ** 2 + times.spread(posterior_variance))
    )
    variance = (squares + prior_times * squares.sum() / counts.sum()) / (counts + prior_times)
    speed_sd = max(math.sqrt((speed**2).sum() / reliability.sum()), _LEAST_SD)
    alpha = 1 / np.maximum(np.sqrt(variance), _LEAST_SD)
    return replace(model, alpha=alpha, beta=beta, speed_sd=speed_sd), speed
