"""The stages of a calibration."""

from dataclasses import replace

import numpy as np

from robirt.data import Responses
from robirt.errors import InputError
from robirt.fitting.assumptions import UNIT_SLOPE_MODELS, Assumptions
from robirt.fitting.em import Solution, Specification, solve
from robirt.fitting.learning import (
    LEARNING_ROWS,
    aberrant_share,
    learn_mixture,
    learning_sample,
)
from robirt.fitting.notes import report
from robirt.fitting.results import Calibration
from robirt.fitting.start import starting_values, unchosen_cells
from robirt.fitting.times import with_time_model
from robirt.model.items import ItemTable

# Larger data sets are represented by a seeded sample of so many respondents.
PLAIN_ROWS, ROBUST_ROWS = 1_000_000, 50_000

_WARM_UP_ROWS = 4_000
_ROUGH, _MIXTURE_TOLERANCE = 5e-3, 5e-4
_LEAST_GAIN = 20.0  # in log-likelihood; with less, careless answers hardly move the items
_LEAST_SHARE, _MOST_GROWTH = 0.015, 2.5


def calibrate_items(responses: Responses, assumed: Assumptions) -> Calibration:
    start = starting_values(responses, assumed)
    items, spec = with_time_model(start.items, responses), start.spec
    if assumed.correlated and len(items.traits) < 2:
        raise InputError("--correlated needs at least two scales. Name them with --scales.")
    # The likelihood of 3PL and 4PL items is so flat that small steps can be far from the end.
    spec = replace(
        spec, correlated=assumed.correlated, tolerance=2e-6 if items.has_asymptotes else 2e-5
    )
    solution = _solve_in_stages(responses, items, spec)
    if assumed.robust:
        solution = _made_robust(responses, solution)
    if not solution.converged:
        raise InputError(
            f"The calibration did not converge in {solution.cycles} cycles, so it gives no scores. "
            "The data may be too few for the model: try a simpler --model, or give --items."
        )
    if start.set_aside:  # so that the same data can be scored with these items
        columns = tuple((name, responses.names.index(name)) for name in start.set_aside)
        solution = replace(solution, items=solution.items.with_provenance(set_aside=columns))
    fit = Calibration(_presented(solution), responses, tuple(start.set_aside))
    report(fit, start)
    return fit


def _solve_in_stages(responses: Responses, items: ItemTable, spec: Specification) -> Solution:
    """A rough fit to a sample first, when that would see each item often enough."""
    if len(responses) > 4 * _WARM_UP_ROWS and responses.is_fixed_form:
        sample = responses.sample(_WARM_UP_ROWS)
        unchosen = unchosen_cells(items, sample.category_counts(), spec)
        rough = replace(spec, unchosen=unchosen, tolerance=_ROUGH, most_cycles=40)
        items = solve(sample, items, rough, "Finding starting values").items
    return solve(responses, items, spec, "Calibrating")


def _made_robust(responses: Responses, plain: Solution) -> Solution:
    """Refit the items together with the mixture, unless that would do more harm than good."""
    sample = learning_sample(responses.sample(LEARNING_ROWS))
    learned = learn_mixture(sample, plain.items, hold_population=True)
    attentive = Specification(
        fixed=frozenset(plain.items.names), hold_population=True, most_cycles=1
    )
    gain = (
        learned.log_likelihood - solve(sample, plain.items, attentive, "Comparing").log_likelihood
    )
    kept, share = replace(plain, items=learned.items), aberrant_share(learned.items)
    if gain < _LEAST_GAIN or share < _LEAST_SHARE:  # a refit would only add noise
        return kept
    spec = replace(plain.spec, robust=True, restrained=frozenset(), tolerance=_MIXTURE_TOLERANCE)
    refit = _solve_in_stages(responses, learned.items, spec)
    # Careless people stand out under the plain items too. A group that only appears as the items
    # move away from it is one for which they work differently.
    return refit if aberrant_share(refit.items) < _MOST_GROWTH * share + 0.02 else kept


def _presented(solution: Solution) -> Solution:
    """The model in its usual form: Rasch slopes of 1, and a slope per trait when they correlate."""
    items, spec = solution.items, solution.spec
    unit = np.ones(len(items.traits))
    for item, trait in zip(items, items.trait_of_item, strict=True):
        if item.name in spec.tied and item.model in UNIT_SLOPE_MODELS:
            unit[trait] = abs(item.slope)
    if unit.min() < 0.05:
        raise InputError("The model is not identified: the items do not tell respondents apart.")
    rescaled = []
    for item, trait in zip(items, items.trait_of_item, strict=True):
        slope = item.slope / unit[trait]
        slope = (
            round(slope) if item.name in spec.tied and item.model in UNIT_SLOPE_MODELS else slope
        )
        slopes = (
            slope * (np.arange(len(unit)) == trait) + 0.0 if spec.correlated else np.array([slope])
        )
        rescaled.append(replace(item, slopes=tuple(slopes.astype(float).tolist())))
    table = replace(
        items, items=tuple(rescaled), dimensions=items.traits if spec.correlated else None
    )
    table = table.with_population(
        items.trait_mean * unit, items.trait_covariance * np.outer(unit, unit)
    )
    return replace(solution, items=table, units=unit)
