"""Learning the mixture, and the population, for items that stay as they are."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.fitting.components import MOST_ITEMS
from robirt.fitting.em import Solution, Specification, solve
from robirt.fitting.times import with_time_model
from robirt.model.attention import Attention
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.scoring.mixture.behaviours import Behaviours
from robirt.scoring.mixture.variants import ATTENTIVE, Cells, Variant, searchable
from robirt.scoring.plausibility import steps_from_ends

LEARNING_ROWS = 6_000  # larger data sets are represented by a seeded sample

_LEARNING_ANSWERS, _FEWEST_ROWS = 600_000, 300
_SEARCH_ROWS, _SEARCH_CYCLES = 1_500, 12
_HIGH_RATE = {"missed_reversals": 0.4, "flipped_answers": 0.75, "unexpected_successes": 0.6}
_PRIOR_PEOPLE = 5.0  # what a table's own population weighs against a sample's


def learning_sample(responses: Responses) -> Responses:
    """On a long test each respondent tells more, so fewer will do."""
    length = max(int(responses.row_size), 1)
    return responses.sample(min(LEARNING_ROWS, max(_LEARNING_ANSWERS // length, _FEWEST_ROWS)))


def aberrant_share(items: ItemTable) -> float:
    behaviours = Behaviours(items, ordered=True)
    return 1 - behaviours.shares(behaviours.parameters)[ATTENTIVE]


def _without_floor_and_ceiling(responses: Responses, items: ItemTable) -> Responses:
    """Leave out the rows at a floor or ceiling that a normal population could not account for.

    A clinical sample can have a separate group with no symptoms at all. Kept, it would stretch the
    normal so far that everyone else looked unlikely.
    """
    answers = responses.answers(responses.cell_lookup(items))
    kept = np.ones(len(responses), bool)
    for steps in steps_from_ends(items, answers):
        near = np.count_nonzero((steps > 0) & (steps <= 2))
        at_end = np.flatnonzero((steps == 0) & (answers.counts > 0))
        kept[at_end[2 * near + len(responses) // 50 :]] = False
    return responses.take(np.flatnonzero(kept)) if kept.sum() >= 20 else responses


def learn_mixture(responses: Responses, items: ItemTable, hold_population: bool) -> Solution:
    """Fit the behaviours and, unless ``hold_population``, the traits' means and SDs."""
    spec = Specification(
        fixed=frozenset(items.names),
        robust=True,
        hold_population=hold_population or items.has_cross_loadings,
        population_weight=_PRIOR_PEOPLE,
        tolerance=2e-3,
        most_cycles=40 if len(items) <= MOST_ITEMS else 8,
    )
    if not spec.hold_population:
        responses = _without_floor_and_ceiling(responses, items)
    items = _with_item_sets(responses, with_time_model(items, responses), spec)
    return solve(responses, items, spec, "Learning how people respond")


def _with_item_sets(responses: Responses, items: ItemTable, spec: Specification) -> ItemTable:
    """Look for a set of items that some respondents mirror, or get right against the odds."""
    variants = searchable(items)
    if not variants or len(items) > MOST_ITEMS:
        return items
    behaviours = Behaviours(items, responses.ordered)
    usual = behaviours.to_json(behaviours.parameters)
    sample, search = responses.sample(_SEARCH_ROWS), replace(spec, most_cycles=_SEARCH_CYCLES)

    best, chosen = -np.inf, items
    # One at a time: side by side, mirrored easy items can take the place of known hard ones.
    for variant in variants:
        start = copy.deepcopy(usual)
        start["rates"][variant.key] = dict.fromkeys(items.names, variant.rate)
        # It starts ahead of the blind styles, which would otherwise learn its respondents first.
        start["shares"]["variants"][variant.key] = 0.25
        fit = solve(sample, _with(items, start), search, "Searching")
        assert fit.items.attention is not None
        found = fit.items.attention.to_dict()
        high = _dominant_rates(items, variant, found["rates"][variant.key])
        if high and fit.log_likelihood > best and not _is_subtest(sample, fit.items, variant, high):
            mixture = found | {"rates": found["rates"] | {variant.key: high}}
            best, chosen = fit.log_likelihood, _with(items, mixture)
        elif chosen is items and found["shares"]["variants"][variant.key] < 0.02:
            del found["rates"][variant.key]  # nothing here, but the rest is a good start
            chosen = _with(items, found)
    return chosen


def _with(items: ItemTable, mixture: dict[str, Any]) -> ItemTable:
    return replace(Model.of(items), attention=Attention.from_dict(mixture))


def _dominant_rates(
    items: ItemTable, variant: Variant, rates: dict[str, float]
) -> dict[str, float]:
    """The high rates, if they account for most of the answers that the variant changes.

    Low rates on many items would describe any subgroup for which the items work a little
    differently, and call it careless.
    """
    cells, p = Cells(items), items.tabulate(lambda at: at.p, np.array([-1.0, 0.0, 1.0]))
    reach = cells.by_item(np.abs(variant.other(p, cells) - p).mean(axis=1))
    changed = {name: rate * reach[items.position[name]] for name, rate in rates.items()}
    high = {name: rate for name, rate in rates.items() if rate > _HIGH_RATE[variant.behaviour]}
    if len(high) > 0.55 * len(rates):  # most items changed is another trait value, in disguise
        return {}
    return high if sum(changed[name] for name in high) > 0.65 * sum(changed.values()) else {}


def _is_subtest(
    sample: Responses, items: ItemTable, variant: Variant, rates: dict[str, float]
) -> bool:
    """Whether the variant loses most of its respondents once its items may have their own trait."""
    if items.has_cross_loadings:
        return False
    log_likelihoods = np.zeros((3, len(sample)))  # attentive, the variant, a trait of their own
    for scale in items.scales.values():
        mean, sd = scale.trait_mean[0], scale.trait_sd[0]
        nodes = quadrature.make_nodes(
            mean - 6 * sd, mean + 6 * sd, quadrature.node_spacing(scale, sd)
        )
        own = np.array([rates.get(name, 0.0) for name in scale.names])
        log_p = scale.tabulate(lambda at: at.log_p, nodes)
        inside = own[scale.item_of_cell, None] > 0
        changed = np.log(variant.curves(own, np.exp(log_p), Cells(scale))[0])
        answers = sample.answers(sample.cell_lookup(scale))
        for h, table in [(0, log_p), (1, changed), (2, log_p * inside), (2, log_p * ~inside)]:
            grid = quadrature.tabulate_grid(
                table, nodes, quadrature.normal_log_weights(nodes, mean, sd)
            )
            log_likelihoods[h] += quadrature.posterior_moments(grid, *answers)[2]
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0)) + 1e-300
    return bool(_shares(likelihoods)[1] < 0.5 * _shares(likelihoods[:2])[1])


def _shares(likelihoods: Floats) -> Floats:
    """The mixing shares that best fit (hypotheses, respondents) likelihoods, by EM."""
    shares = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(100):
        shares *= (likelihoods / (shares @ likelihoods)).mean(axis=1)
    return shares
