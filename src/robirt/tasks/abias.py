"""The |ABIAS| paper's tools that need the items alone."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError
from robirt.keywords import accepts
from robirt.limits import MAX_THETA
from robirt.model.items import ItemTable
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.screening.patterns import MeasurementModel
from robirt.screening.person_fit.ml_bias import expansion
from robirt.screening.person_fit.sign_process import SignProcess
from robirt.simulation.checks import checked_count, checked_seed
from robirt.tasks.settings import checked_bounds
from robirt.tasks.simulate import as_item_table


@accepts()
def sign_process(
    items: Any, replications: int = 500, *, seed: int = 0, bounds: Sequence[float] = DEFAULT_BOUNDS
) -> SignProcess:
    """Simulate the |ABIAS| of honest respondents along theta: the paper's table of cut-offs.

    >>> import robirt
    >>> signs = robirt.sign_process(robirt.random_items(40, categories=2, seed=1))
    >>> signs.to_polars().columns
    ['theta_low', 'theta_high', 'min', 'mean', 'max', 'p68', 'p95', 'p99']
    >>> signs.compare(theta=[0.2, 0.2], abias=[0.01, 0.5], rule="95").tolist()
    [False, True]
    """
    model = MeasurementModel(as_item_table(items), checked_bounds(bounds))
    replications = checked_count(replications, "The number of replications", 1)
    return SignProcess.simulate(model, replications, checked_seed(seed))


@accepts()
def ml_bias(
    items: Any,
    theta: Any,
    probabilities: Any = None,
    *,
    formula: Literal["corrected", "paper"] = "corrected",
) -> Floats:
    """The approximate bias of the ML estimate, for answers that may be aberrant.

    Parameters
    ----------
    items
        The items of one scale.
    theta
        The true trait: one value, or (points,). The result has its shape.
    probabilities
        How the respondent really answers. For right/wrong items, each one's chance of a right
        answer: (items,) or (points, items). For any items, each category's chance: (items,
        categories) or (points, items, categories), padded with zeros. NaN stands for the model's
        own chances, as does leaving the argument out, which gives Lord's bias.
    formula
        ``"paper"`` is equation 28 of Jia, Zhang and Zhu (2019), which sums the items' squared
        drifts. ``"corrected"`` squares their sum, as the derivation requires.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.ItemTable(
    ...     [robirt.Item.from_thresholds(f"q{j}", "2pl", 1.0, 0.0) for j in range(20)]
    ... )
    >>> float(robirt.ml_bias(items, 0.0, [0.55] * 20).round(3))
    0.2
    """
    table = as_item_table(items)
    if len(table.traits) > 1:
        raise InputError("The bias formula is for one scale. Give the items of one.")
    if formula not in ("corrected", "paper"):
        raise InputError(f"formula is 'corrected' or 'paper', not {formula!r}.")
    points = _numbers(theta, "theta")
    if points.ndim > 1 or not (np.abs(points) <= MAX_THETA).all():
        raise InputError(f"theta is one value or a list of them, within ±{MAX_THETA:g}.")
    chances = _chances(table, points.ravel(), probabilities)
    return expansion(table, points.ravel(), chances, formula == "paper").reshape(points.shape)


def _numbers(given: Any, name: str) -> Floats:
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None


def _chances(items: ItemTable, theta: Floats, given: Any) -> Floats:
    """Each cell's chance at each point."""
    modelled = items.tabulate(lambda at: at.p, theta)
    if given is None:
        return modelled
    chances, most = _numbers(given, "probabilities"), int(items.n_categories.max())
    if most == 2 and chances.shape in ((len(items),), (len(theta), len(items))):
        chances = np.stack([1 - chances, chances], axis=-1)
    shape = (len(theta), len(items), most)
    if chances.shape not in (shape, shape[1:]):
        raise InputError(
            f"probabilities needs the shape {shape[1:]} or {shape}, not {chances.shape}."
        )
    by_cell = np.broadcast_to(chances, shape)[:, items.item_of_cell, items.category_of_cell].T
    by_cell = np.where(np.isnan(by_cell), modelled, by_cell)
    totals = np.add.reduceat(by_cell, items.first_cell)
    if (by_cell < 0).any() or not np.allclose(totals, 1, atol=1e-4):
        raise InputError("Each item's probabilities must lie between 0 and 1 and add up to 1.")
    return by_cell
