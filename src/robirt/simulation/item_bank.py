"""Item tables drawn at random, with parameters like those of published scales."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError, is_number, listing
from robirt.keywords import accepts
from robirt.limits import MAX_CATEGORIES, MAX_ITEMS
from robirt.model.items import MODELS, Item, ItemTable, Keying, logistic
from robirt.simulation.checks import checked_count, checked_seed, checked_share
from robirt.simulation.form import usual_codes

_FIXED_SLOPES = {"rasch": 1.0, "pcm": 1.0, "1pl": 1.3}
_MEDIAN_SLOPES = {"grm": 1.7, "gpcm": 1.1}


@accepts()
def random_items(
    n_items: int,
    categories: int | Sequence[int] | None = None,
    *,
    model: str | Sequence[str] | None = None,
    scales: int | Sequence[str] = 1,
    correlation: float = 0.0,
    cross_loadings: float = 0.0,
    reversed: float = 0.0,
    options: int | None = None,
    seed: int = 0,
) -> ItemTable:
    """Draw a realistic item table.

    Slopes are lognormal with log SD 0.25, around 1.7 (graded), 1.3 (right/wrong) or 1.1 (partial
    credit). Difficulties are standard normal. Thresholds lie about evenly between -2 and 2, around
    a location with SD 0.5. ``c`` is uniform from 0.1 to 0.25, and ``d`` from 0.92 to 0.99.

    Parameters
    ----------
    n_items
        The number of items in all, named q1, q2 and so on.
    categories
        The number of categories: by default 5, or 2 for a right/wrong model. A sequence is repeated
        along the items of each scale. Codes are 0 and 1, or 1 to K.
    model
        By default 2pl for two categories and grm for more. A sequence is repeated likewise.
    scales
        The number of scales, or their names. Items take turns, as in an inventory.
    correlation
        The correlation between any two traits.
    cross_loadings
        The share of items that also load, at 0.3 to 0.6 of their slope, on another trait.
    reversed
        The share of each scale's items that are worded in reverse.
    options
        Make the right/wrong items multiple choice, with options from 1 to this and a random key.

    Examples
    --------
    >>> random_items(12, [2, 5], scales=["worry", "calm"], correlation=-0.4)
    <ItemTable: 6 2pl, 6 grm items measuring worry, calm>
    """
    checked_count(n_items, "The number of items", 1, MAX_ITEMS)
    rng = np.random.default_rng(checked_seed(seed))
    traits = _scale_names(scales, n_items)
    trait_of_item = np.arange(n_items) % len(traits)
    reverse = np.zeros(n_items, bool)
    for t in range(len(traits)):
        members = np.flatnonzero(trait_of_item == t)
        count = round(checked_share(reversed, "reversed") * len(members))
        reverse[rng.permutation(members)[:count]] = True
    crossing = rng.permutation(n_items) < checked_share(cross_loadings, "cross_loadings") * n_items
    if cross_loadings and len(traits) < 2:
        raise InputError("Cross-loadings need two or more scales.")
    if not (is_number(correlation) and -1 < correlation < 1):
        raise InputError(f"--correlation lies between -1 and 1, not {correlation!r}.")
    if options is not None:
        checked_count(options, "options", 2, MAX_CATEGORIES)

    formats = _formats(categories, model, -(-n_items // len(traits)))
    items = []
    for j, t in enumerate(trait_of_item.tolist()):
        name, size = formats[j // len(traits)]
        slope, thresholds, lower, upper = _parameters(name, size, rng)
        slopes = [slope]
        if cross_loadings:
            slopes = (slope * np.eye(len(traits))[t]).tolist()
            other = (t + rng.integers(1, len(traits))) % len(traits)
            slopes[other] = float(crossing[j] * slope * rng.uniform(0.3, 0.6))
        keying = Keying(usual_codes(size), bool(reverse[j]))
        if options and size == 2:
            keying = Keying(tuple(range(1, options + 1)), key=int(rng.integers(options)) + 1)
        intercepts = tuple((-slope * thresholds).tolist())
        scale = None if cross_loadings else traits[t]
        items.append(
            Item(f"q{j + 1}", name, tuple(slopes), intercepts, lower, upper, scale, keying)
        )
    table = ItemTable(tuple(items), tuple(map(str, traits)) if cross_loadings else None)
    if not correlation or len(traits) == 1:
        return table
    covariance = np.where(np.eye(len(traits), dtype=bool), 1.0, correlation)
    return table.with_population(np.zeros(len(traits)), covariance)


def _scale_names(scales: int | Sequence[str], n_items: int) -> Sequence[str | None]:
    if isinstance(scales, Sequence):
        names = [scales] if isinstance(scales, str) else list(dict.fromkeys(scales))
        checked_count(len(names), "The number of scales", 1, n_items)
        return names
    checked_count(scales, "The number of scales", 1, n_items)
    return [None] if scales == 1 else [f"scale{t + 1}" for t in range(scales)]


def _formats(categories: Any, model: Any, length: int) -> list[tuple[str, int]]:
    """The model and the number of categories of each item along a scale."""
    sizes, models = (np.ravel(given).tolist() or [None] for given in (categories, model))
    formats = []
    for size, name, _ in zip(cycle(sizes), cycle(models), range(length)):
        if name is not None and name not in MODELS:
            raise InputError(f"Unknown model {name!r}. Use one of {listing(MODELS)}.")
        if size is None:
            size = 2 if MODELS.get(name) is logistic else 5
        checked_count(size, "The number of categories", 2, MAX_CATEGORIES)
        formats.append((name or ("2pl" if size == 2 else "grm"), size))
    return formats


def _parameters(
    model: str, size: int, rng: np.random.Generator
) -> tuple[float, Floats, float, float]:
    slope = _FIXED_SLOPES.get(model) or _MEDIAN_SLOPES.get(model, 1.3) * rng.lognormal(0, 0.25)
    if size == 2:
        thresholds = rng.normal(0, 1, 1)
    else:
        places = np.arange(1, size) + rng.uniform(-0.25, 0.25, size - 1)
        thresholds = rng.normal(0, 0.5) + 5.0 * (places / size - 0.5)
    lower = rng.uniform(0.1, 0.25) if model in ("3pl", "4pl") else 0.0
    return slope, thresholds, lower, rng.uniform(0.92, 0.99) if model == "4pl" else 1.0
