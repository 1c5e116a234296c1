"""Respondents whose ticks owe nothing to the items, whom the checks of a keyed scale leave out.

Those who repeat a pattern of ticks make a factor of their own, on which reversed items load the
wrong way. Those who tick at random fill the rare categories, and make a factor out of the items'
differences in popularity. Neither is a fault of the scale. Only the checks and the starting values
do without them: the calibration weighs everyone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING, Responses
from robirt.fitting.checks.components import ROWS, Components
from robirt.model.items import Code

_LEAST_REPETITION = 0.75  # of the way from chance to a perfect pattern
_CLASSES, _CYCLES = 6, 40
_FEWEST_LEFT = 20


@dataclass(frozen=True)
class Views:
    """The components of a scale: on everyone, without patterns, and also without random ticks.

    Whether the items are related at all is not judged on ``attentive``, since in pure noise
    the less random rows are related by chance.
    """

    everyone: Components
    unpatterned: Components
    attentive: Components
    other_codes: frozenset[Code] = frozenset()  # the categories of items with other lists of them


class Sample:
    """The respondents whom the checks look at. Nobody is left out unless the items are ``keyed``.

    Without keying, a pattern may be how honest people answer reversed items.
    """

    def __init__(self, responses: Responses, keyed: bool) -> None:
        self._responses = replace(responses, ids=None, extra=None, times=None).sample(ROWS)
        self._keyed = keyed

    @cached_property
    def _repetition(self) -> Floats:
        return repetition(self._responses)

    def views(self, columns: list[int]) -> Views:
        everyone = Components(self._responses, columns)
        lists = {k.categories for k in self._responses.keyings}
        lists -= {keying.categories for keying in everyone.keyings}
        other_codes = frozenset(code for categories in lists for code in categories or ())
        if not self._keyed:
            return Views(everyone, everyone, everyone, other_codes)
        n_categories = np.array([keying.n_categories for keying in everyone.keyings])
        if 2 * len(columns) >= len(self._responses.names):
            # Any steady trait gives the same category throughout one scale.
            believable = _modal_share(everyone.categories)
        else:
            # A line that runs on over other scales is believed only as a floor or a ceiling.
            at_ends = [(everyone.categories == end).sum(axis=1) for end in (0, n_categories - 1)]
            believable = np.maximum(*at_ends) / np.maximum(everyone.answered.sum(axis=1), 1)
        patterned = self._repetition > believable
        attentive = unpatterned = _without(everyone, patterned & everyone.answered.any(axis=1))
        if n_categories.min() > 2:
            attentive = _without(unpatterned, _at_random(unpatterned.categories, n_categories))
        return Views(everyone, unpatterned, attentive, other_codes)


def _without(scale: Components, left_out: Bools) -> Components:
    n_left = (scale.answered.any(axis=1) & ~left_out).sum()
    return scale.among(~left_out) if left_out.any() and n_left >= _FEWEST_LEFT else scale


def repetition(sample: Responses) -> Floats:
    """How closely each respondent's ticks, over all scales, follow a pattern: a share, or 0.

    It is the share that repeat the tick one period before, in a straight line, an alternation, a
    staircase or a zigzag. Without an order, only a straight line can be seen.
    """
    ticks = _as_presented(sample)
    n_options = max(2, *(len(keying.categories or ()) for keying in sample.keyings))
    best = _modal_share(ticks) * ((ticks != MISSING).sum(axis=1) > 2)
    if sample.ordered:
        for period in {1, 2, n_options, 2 * n_options - 2}:
            earlier, later = ticks[:, :-period], ticks[:, period:]
            compared = (earlier != MISSING) & (later != MISSING)
            n_compared = compared.sum(axis=1)
            share = (compared & (earlier == later)).sum(axis=1) / np.maximum(n_compared, 1)
            best = np.maximum(best, share * (n_compared >= max(period, 2)))
    return best * (best >= _LEAST_REPETITION + (1 - _LEAST_REPETITION) / n_options)


def _at_random(categories: Ints, n_categories: Ints) -> Bools:
    """Rows to leave out, so that the rest are as if nobody had ticked uniformly at random.

    A latent class model is fitted by EM. One class ticks at random. The others, which begin as
    slices of the mean score, have free probabilities and so assume no order of the categories.
    Among respondents whose chance of the random class is p, the share p is left out: leaving out
    only the least consistent would make the items look better than they are.
    """
    answered = categories != MISSING
    item = np.repeat(np.arange(len(n_categories)), n_categories)
    first_cell = np.cumsum(n_categories) - n_categories
    chosen = (categories[:, item] == np.arange(len(item)) - first_cell[item]).astype(np.float32)
    uniform = 1 / n_categories[item].astype(np.float32)

    mean = (categories * answered).sum(axis=1) / np.maximum(answered.sum(axis=1), 1)
    rank = np.argsort(np.argsort(mean, kind="stable"))
    # (classes, respondents), with the random class last.
    membership = np.zeros((_CLASSES + 1, len(rank)), np.float32)
    membership[rank * _CLASSES // len(rank), np.arange(len(rank))] = membership[-1] = 0.5
    for _ in range(_CYCLES):
        counts = membership @ chosen + uniform
        probability = counts / np.add.reduceat(counts, first_cell, axis=1)[:, item]
        probability[-1] = uniform
        sizes = membership.sum(axis=1, keepdims=True) + 1e-9
        log_joint = np.log(probability) @ chosen.T + np.log(sizes)
        membership = np.exp(np.maximum(log_joint - log_joint.max(axis=0), -60))  # no subnormals
        membership /= membership.sum(axis=0)
    order = np.argsort(membership[-1], kind="stable")
    left_out = np.zeros(len(order), bool)
    left_out[order] = np.diff(np.floor(np.cumsum(membership[-1, order])), prepend=0) > 0
    return left_out


def _modal_share(codes: Ints) -> Floats:
    """The share of each row's answers that are its most frequent one."""
    counts = np.array([(codes == code).sum(axis=1) for code in range(max(codes.max(), 0) + 1)])
    share: Floats = counts.max(axis=0) / np.maximum(counts.sum(axis=0), 1)
    return share


def _as_presented(sample: Responses) -> Ints:
    """Each respondent's ticks in the order shown, padded with ``MISSING``."""
    if sample.starts is None:
        return sample.ticked
    counts = np.diff(sample.starts)
    ticks = np.full((len(sample), counts.max()), MISSING, sample.ticked.dtype)
    ticks[np.arange(counts.max()) < counts[:, None]] = sample.ticked
    return ticks
