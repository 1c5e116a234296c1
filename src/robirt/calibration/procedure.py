"""The stages of a calibration, and of learning the mixture for given items."""

from dataclasses import replace

import numpy as np

from robirt.calibration.em import Plan, Solution, solve
from robirt.calibration.notes import report
from robirt.calibration.results import Calibration
from robirt.calibration.start import (
    FEWEST_RESPONDENTS,
    UNIT_SLOPE_MODELS,
    Brief,
    category_counts,
    prepare,
    unchosen_cells,
)
from robirt.errors import InputError
from robirt.items import ItemTable
from robirt.calibration.structure import MOST_ITEMS
from robirt.mixture.behaviours import with_reversal_rates
from robirt.mixture.variants import worded_against
from robirt.responses import Responses
from robirt.timing.calibration import with_time_model

# Larger data sets are represented by a seeded sample of so many respondents.
PLAIN_ROWS, ROBUST_ROWS, LEARNING_ROWS = 1_000_000, 50_000, 6_000

_WARM_UP_ROWS = 4_000
_SEARCH_ROWS, _SEARCH_CYCLES = 1_500, 15
_ROUGH, _MIXTURE_TOLERANCE = 5e-3, 5e-4
_PRIOR_PEOPLE = 5.0  # what a table's own population weighs against a sample's


def calibrate_items(responses: Responses, brief: Brief) -> Calibration:
    start = prepare(responses, brief)
    items, plan = with_time_model(start.items, responses), start.plan
    if brief.correlated and len(items.traits) < 2:
        raise InputError("--correlated needs at least two scales. Name them with --scales.")
    goal = replace(plan, robust=brief.robust, correlated=brief.correlated)
    if brief.robust:
        goal = replace(goal, tolerance=_MIXTURE_TOLERANCE)
    elif items.has_asymptotes:  # their likelihood is so flat that small steps are far from the end
        goal = replace(goal, tolerance=2e-6)

    # Cheap, rough fits first: a simpler model, and a sample when each item would be seen enough.
    sample, rough = responses, replace(goal, tolerance=_ROUGH, most_cycles=40)
    if len(responses) > 4 * _WARM_UP_ROWS and responses.starts is None:
        sample = responses.sample(_WARM_UP_ROWS)
        counts = dict(zip(sample.names, category_counts(sample), strict=True))
        rough = replace(rough, unchosen=unchosen_cells(items, counts, plan))
    if brief.robust or brief.correlated:
        simple = replace(rough, robust=False, correlated=False)
        items = solve(sample, items, simple, "Finding starting values").items
    if brief.robust:
        items = _find_reversals(responses, items, hold_population=True)
    if sample is not responses:
        items = solve(sample, items, rough, "Finding starting values").items

    solution = solve(responses, items, goal, "Calibrating")
    if not solution.converged:
        raise InputError(
            f"The calibration did not converge in {solution.cycles} cycles, so it gives no scores. "
            "The data may be too few for the model: try a simpler --model, or give --items."
        )
    fit = Calibration(_presented(solution), responses, tuple(start.set_aside))
    report(fit, start)
    return fit


def _presented(solution: Solution) -> Solution:
    """The model in its usual form: Rasch slopes of 1, and a slope per trait when they correlate."""
    items, plan = solution.items, solution.plan
    unit = np.ones(len(items.traits))
    for item, trait in zip(items, items.trait_of_item, strict=True):
        if item.name in plan.tied and item.model in UNIT_SLOPE_MODELS:
            unit[trait] = abs(item.slope)
    if unit.min() < 0.05:
        raise InputError("The model is not identified: the items do not tell respondents apart.")
    rescaled = []
    for item, trait in zip(items, items.trait_of_item, strict=True):
        slope = item.slope / unit[trait]
        slope = round(slope) if item.name in plan.tied and item.model in UNIT_SLOPE_MODELS else slope
        slopes = slope * (np.arange(len(unit)) == trait) + 0.0 if plan.correlated else np.array([slope])
        rescaled.append(replace(item, slopes=tuple(slopes.astype(float).tolist())))
    table = replace(items, items=tuple(rescaled), dimensions=items.traits if plan.correlated else None)
    table = table.with_population(items.trait_mean * unit, items.trait_covariance * np.outer(unit, unit))
    return replace(solution, items=table, units=unit)


def _learning_plan(items: ItemTable, hold_population: bool) -> Plan:
    return Plan(
        fixed=frozenset(items.names),
        robust=True,
        hold_population=hold_population or items.has_cross_loadings,
        population_weight=_PRIOR_PEOPLE,
        tolerance=4 * _MIXTURE_TOLERANCE,
        most_cycles=40,
    )


def _find_reversals(responses: Responses, items: ItemTable, hold_population: bool) -> ItemTable:
    """Where no item is known to be reversed, look for a set that some respondents mirror.

    Free rates on every item would also describe any subgroup for which the items work a little
    differently, and call it careless. So they are kept only when a few items carry most of them.
    """
    if worded_against(items).any() or len(items) > MOST_ITEMS:
        return items
    plan = replace(_learning_plan(items, hold_population), most_cycles=_SEARCH_CYCLES)
    start = with_reversal_rates(items, responses.ordered, dict.fromkeys(items.names, 0.2))
    found = solve(responses.sample(_SEARCH_ROWS), start, plan, "Looking for reversals").items
    rates = found.learned["mixture"]["rates"]["reversals"]
    high = {name: rate for name, rate in rates.items() if rate > 0.4}
    if sum(high.values()) > 0.65 * sum(rates.values()):
        return with_reversal_rates(replace(items, learned=found.learned), responses.ordered, high)
    return items


def learn_mixture(responses: Responses, items: ItemTable, hold_population: bool) -> ItemTable:
    """The items with the behaviours, and the traits' means and SDs, that this sample shows."""
    if len(responses) < FEWEST_RESPONDENTS:
        return items
    items = _find_reversals(responses, with_time_model(items, responses), hold_population)
    plan = _learning_plan(items, hold_population)
    return solve(responses, items, plan, "Learning how people respond").items
