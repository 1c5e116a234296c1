"""The stages of a calibration."""

from dataclasses import replace

import numpy as np

from robirt.data import Responses
from robirt.errors import InputError
from robirt.fitting.assumptions import SHARED_SLOPE_MODELS, UNIT_SLOPE_MODELS, Assumptions
from robirt.fitting.em import Solution, Specification, solve
from robirt.fitting.invariance.drift import anchor_drift, report_drift
from robirt.fitting.notes import report
from robirt.fitting.results import Calibration
from robirt.fitting.robust import calibrate_robustly
from robirt.fitting.start import starting_values, unchosen_cells
from robirt.fitting.times import with_time_model
from robirt.model.attention import TraitByStyle
from robirt.model.items import ItemTable

_WARM_UP_ROWS = 4_000


def calibrate_items(responses: Responses, assumed: Assumptions) -> Calibration:
    start = starting_values(responses, assumed)
    items, spec = with_time_model(start.items, responses), start.spec
    if assumed.correlated and len(items.traits) < 2:
        raise InputError("--correlated needs at least two scales. Name them with --scales.")
    # The likelihood of 3PL and 4PL items is so flat that small steps can be far from the end.
    spec = replace(
        spec, correlated=assumed.correlated, tolerance=2e-6 if items.has_asymptotes else 2e-5
    )
    estimate = calibrate_robustly if assumed.robust else _solve_in_stages
    solution = estimate(responses, items, spec)
    drifts = anchor_drift(responses, solution, may_free=not assumed.keep_anchors)
    if freed := {drift.item for drift in drifts if drift.freed}:
        set_slopes = {name for name in freed if items[name].model in SHARED_SLOPE_MODELS}
        spec = replace(spec, fixed=spec.fixed - freed, fixed_slopes=spec.fixed_slopes | set_slopes)
        spec = replace(spec, unchosen=unchosen_cells(items, responses.category_counts(), spec))
        solution = estimate(responses, items, spec)
    if not solution.converged:
        raise InputError(
            f"The calibration did not converge in {solution.cycles} cycles, so it gives no scores. "
            "The data may be too few for the model: try a simpler --model, or give --items."
        )
    if start.set_aside:  # so that the same data can be scored with these items
        columns = tuple((name, responses.names.index(name)) for name in start.set_aside)
        solution = replace(solution, items=solution.items.with_provenance(set_aside=columns))
    fit = Calibration(_presented(solution), responses, tuple(start.set_aside), tuple(drifts))
    report(fit, start)
    report_drift(drifts)
    return fit


def _solve_in_stages(responses: Responses, items: ItemTable, spec: Specification) -> Solution:
    """A rough fit to a sample first, when that would see each item often enough."""
    if len(responses) > 4 * _WARM_UP_ROWS and responses.is_fixed_form:
        sample = responses.sample(_WARM_UP_ROWS)
        unchosen = unchosen_cells(items, sample.category_counts(), spec)
        rough = replace(spec.rough(), unchosen=unchosen)
        items = solve(sample, items, rough, "Finding starting values").items
    return solve(responses, items, spec, "Calibrating")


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
    if attention := table.attention:
        traits = map(TraitByStyle.in_units, attention.traits, unit.tolist())
        table = replace(table, attention=replace(attention, traits=tuple(traits)))
    return replace(solution, items=table, units=unit)
