"""Draw categories from the item curves, and draw which items each respondent sees.

A category is drawn by inversion: it is the number of k for which P(X <= k | theta) is at most a
uniform number.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel
from robirt.model.items import Curves, ItemTable, table_cache

_TAIL = 14.0  # this far beyond its last intercept, a curve is flat to within 1e-6
_POINTS, _FEWEST_POINTS, _TABLE_SIZE = 1024, 256, 1 << 23


class _Cumulative(NamedTuple):
    """``P(X <= k)`` on an even grid of each item's linear predictor, for linear interpolation."""

    values: Floats  # item by item, (points, categories - 1)
    first: Ints  # where each item begins in ``values``
    n_steps: Ints
    n_points: int
    # A trait vector lies at ``origin + sum(stride * theta[trait])`` on an item's grid.
    origin: Floats
    stride: Floats
    trait: Ints


@table_cache(maxsize=8)
def _cumulative(items: ItemTable) -> _Cumulative:
    n_steps = items.n_categories - 1
    n_points = int(np.clip(_TABLE_SIZE // n_steps.sum(), _FEWEST_POINTS, _POINTS))
    first = (np.cumsum(n_steps) - n_steps) * n_points
    values = np.empty(n_steps.sum() * n_points, np.float32)
    low = np.array([-max(item.intercepts) - _TAIL for item in items])
    high = np.array([-min(item.intercepts) + _TAIL for item in items])
    for part in items.batches(n_points):
        predictor = np.linspace(low[part.index], high[part.index], n_points, axis=1)
        below = Curves(part, predictor).p[:, :-1].cumsum(axis=1)
        flat = below.transpose(0, 2, 1).reshape(len(below), -1)
        values[first[part.index, None] + np.arange(flat.shape[1])] = flat
    per_unit = (n_points - 1) / (high - low)
    most_loadings = max(1, np.count_nonzero(items.loadings, axis=1).max())
    trait = np.argsort(items.loadings == 0, axis=1, kind="stable")[:, :most_loadings].copy()
    stride = np.take_along_axis(items.loadings, trait, axis=1) * per_unit[:, None]
    return _Cumulative(values, first, n_steps, n_points, -low * per_unit, stride, trait)


def draw_categories(
    items: ItemTable, theta: Floats, rng: np.random.Generator, columns: Ints | None = None
) -> Ints:
    """Scored categories from 0, as int8, for ``theta`` of shape (respondents, traits).

    ``columns``, (respondents, answers), names the items; by default everyone answers all.
    """
    if columns is None:
        columns = np.arange(len(items))[None]
    uniform = rng.random((len(theta), columns.shape[1]), np.float32)
    own_theta, own_columns = np.array(theta, float, order="C"), columns.astype(np.int32, order="C")
    return _invert(own_theta, own_columns, uniform, *_cumulative(items))


def categories_at(uniform: Floats, log_odds: Floats) -> Ints:
    """Draw by inversion, with chances proportional to ``exp(log_odds)`` along its last axis."""
    cumulative = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    return (cumulative[..., :-1] <= uniform[..., None] * cumulative[..., -1:]).sum(axis=-1)


def draw_columns(n_rows: int, n_answers: int, n_items: int, rng: np.random.Generator) -> Ints:
    """For each row, ``n_answers`` different items in a random order."""
    return _shuffle_fronts(rng.random((n_rows, n_answers)), n_items)


def draw_traits(items: ItemTable, n: int, rng: np.random.Generator) -> Floats:
    """(n, traits) from the table's normal population."""
    root = np.linalg.cholesky(items.trait_covariance)
    return items.trait_mean + np.einsum("ik,tk->it", rng.standard_normal((n, len(root))), root)


@kernel
def _invert(
    theta: Floats,
    columns: Ints,
    uniform: Floats,
    values: Floats,
    first: Ints,
    n_steps: Ints,
    n_points: int,
    origin: Floats,
    stride: Floats,
    trait: Ints,
) -> Ints:
    n_rows, n_answers = uniform.shape
    categories = np.empty((n_rows, n_answers), np.int8)
    last = n_points - 1.001
    for i in range(n_rows):
        row = min(i, len(columns) - 1)
        for slot in range(n_answers):
            j = np.uint64(columns[row, slot])
            place = origin[j] + stride[j, 0] * theta[i, np.uint64(trait[j, 0])]
            for t in range(1, trait.shape[1]):
                place += stride[j, t] * theta[i, np.uint64(trait[j, t])]
            place = min(max(place, 0.0), last)
            point, steps = int(place), n_steps[j]
            share, chance = np.float32(place - point), uniform[i, slot]
            at, category = first[j] + point * steps, 0
            end = at + steps
            while True:  # a counted loop this short would lose time to being vectorized
                left, right = values[np.uint64(at)], values[np.uint64(at + steps)]
                category += chance >= left + share * (right - left)
                at += 1
                if at == end:
                    break
            categories[i, slot] = category
    return categories


@kernel
def _shuffle_fronts(uniform: Floats, n_items: int) -> Ints:
    """A partial Fisher-Yates shuffle per row. Any starting order will do, so the deck is reused."""
    deck = np.arange(n_items)
    columns = np.empty(uniform.shape, np.int32)
    for i in range(uniform.shape[0]):
        for slot in range(uniform.shape[1]):
            pick = slot + int(uniform[i, slot] * (n_items - slot))
            deck[slot], deck[pick] = deck[pick], deck[slot]
            columns[i, slot] = deck[slot]
    return columns
