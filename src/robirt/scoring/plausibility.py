"""Notice responses that contradict their item table: a forgotten reversal, an item that measures
something else, or the wrong metric."""

from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.data import Answers, Responses
from robirt.engine.held_out import held_out_sums, row_sums
from robirt.engine.quadrature import normal_log_weights
from robirt.errors import listing, warn
from robirt.model.items import ItemTable
from robirt.model.model import provenance_of

ROWS = 200  # enough to tell slopes apart that differ by 70%
_FACTORS = (1.0, 1.7, 1 / 1.7)  # the slopes as given, steeper and flatter
_ANSWERS = 6_000  # on a long test, fewer rows will do
_MOST_ITEMS = 600
_CLEAR = 2.5  # standard errors
_FAR_BETTER = 8.0  # in log-likelihood
# The sample may come from any of these populations, in units of the table's own.
_MEANS, _SDS = np.linspace(-2, 2, 13), np.geomspace(0.5, 2, 7)
_RANDOM_SHARES = np.array([0.01, 0.1, 0.3, 0.6, 0.99], np.float32)


class _Tables(NamedTuple):
    nodes: Floats  # and spare ones, up to a multiple of 8, at which the prior is 0
    log_prior: Floats  # wide, for any population
    log_p: Floats  # (cells, factors * nodes and some spare), single precision
    populations: Floats  # weights, (nodes, populations)
    ends: Floats  # (items, 2 * factors * nodes): log_p of the lowest and of the highest category
    at_ends: Floats  # (cells, 32): 1 for any, for all but the lowest and the highest; log K
    held_out: Floats  # (cells, 4, nodes): 1, theta, E[x] and E[x^2], over the cell's chance


@lru_cache(maxsize=16)
def _tables(scale: ItemTable) -> _Tables:
    mean, sd = float(scale.trait_mean[0]), min(float(scale.trait_sd[0]), 3.0)
    z = np.arange(-6, 6.01, np.clip(1.2 / np.sqrt(len(scale)), 0.08, 0.3))
    n_used, z = len(z), np.pad(z, (0, -len(z) % 8), "edge")
    is_used = np.arange(len(z)) < n_used
    log_p = np.empty((len(_FACTORS), scale.n_cells, len(z)))
    for table, factor in zip(log_p, _FACTORS, strict=True):
        for group in scale.groups:
            scaled = replace(
                group, slope=factor * group.slope, intercepts=factor * group.intercepts
            )
            table[group.cells] = scaled.curves(mean + sd * z).log_p
    weights = np.exp(-0.5 * ((z[:, None, None] - _MEANS[:, None]) / _SDS) ** 2).reshape(len(z), -1)
    weights[~is_used] = 0.0
    log_p = np.maximum(log_p, -50)
    p, level = np.exp(log_p[0]), scale.level_of_cell[:, None]
    moments = (np.add.reduceat(level**k * p, scale.first_cell)[scale.item_of_cell] for k in (1, 2))
    held_out = np.stack([curve / p for curve in (1, z, *moments)], axis=1)
    top = scale.n_categories[scale.item_of_cell] - 1
    end_cells = scale.level_of_cell == 0, scale.level_of_cell == top
    ends = np.array([log_p[:, end] for end in end_cells], np.float32)
    return _Tables(
        z,
        np.where(is_used, normal_log_weights(z, 0.0, 1.5), -np.inf),
        _for_row_sums(np.hstack(list(log_p))),
        np.maximum(weights / weights.sum(axis=0), 1e-15).astype(np.float32),
        ends.transpose(2, 0, 1, 3).reshape(len(scale), -1),
        _for_row_sums(np.column_stack([top >= 0, ~end_cells[0], ~end_cells[1], np.log(top + 1)])),
        held_out,
    )


def _for_row_sums(table: Floats) -> Floats:
    padded = aligned_zeros((len(table), -(-table.shape[1] // 32) * 32), np.float32)
    padded[:, : table.shape[1]] = table
    return padded


def check_items(items: ItemTable, sample: Responses) -> None:
    """Warn of items whose answers do not follow the trait, and of slopes that are 1.7 times off."""
    if items.has_cross_loadings or len(sample) < 8:
        return
    provenance = provenance_of(items)
    metric_is_open = not provenance.is_final and provenance.scaling != 1
    if len(items) > _MOST_ITEMS:
        items = items.select(items.names[:_MOST_ITEMS])
    sample = sample.as_ticked()
    sample = sample.sample(max(_ANSWERS * len(sample) // max(sample.size, 1), 40))
    evidence, against, unrelated = np.zeros((len(_FACTORS), len(sample))), [], []
    for scale in items.scales.values():
        answers = sample.answers(sample.cell_lookup(scale))
        tables = _tables(scale)
        sums = row_sums(tables.log_p, *answers)[:, : len(_FACTORS) * len(tables.nodes)]
        log_likelihood = sums.reshape(len(sums), len(_FACTORS), -1).transpose(1, 0, 2)
        running_against, adrift = _odd_items(scale, answers, log_likelihood[0])
        against += running_against
        unrelated += adrift
        if metric_is_open:
            evidence += _evidence(scale, answers, log_likelihood)
    if against:
        warn(
            f"The answers to {listing(against, 20)} run against the item table, so the scores and "
            "flags cannot be trusted. Check --reverse and --key: answers are given as ticked, and "
            "an item is reversed once."
        )
    elif unrelated:
        warn(
            f"The answers to {listing(unrelated, 20)} are unrelated to the other items: their "
            "item-rest correlation is near 0, though the item table gives them a clear slope. "
            "Check their columns, key and scale, or leave them out with --columns."
        )
    else:
        _check_metric(evidence[:, evidence[0] != 0])


def _odd_items(
    scale: ItemTable, answers: Answers, log_likelihood: Floats
) -> tuple[list[str], list[str]]:
    """The items that clearly go with the trait the wrong way, and those that do not go with it."""
    tables, level = _tables(scale), scale.level_of_cell
    by_cell = held_out_sums(
        tables.held_out, log_likelihood + tables.log_prior, tables.nodes, *answers
    )
    with_answer = level * by_cell[[0, 1, 3]]
    sums = np.add.reduceat(
        np.vstack([by_cell, with_answer, level * with_answer[0]]), scale.first_cell, axis=1
    )
    # Means for each item. "rest" is theta without the answer, which also gives the one "predicted".
    n = sums[0] + 1e-9
    theta, theta_2, rest, rest_2, predicted, predicted_rest, noise = sums[1:8] / n
    given, given_theta, given_rest, given_2 = sums[8:] / n

    def z(covariance: Floats, variance: Floats, other_variance: Floats) -> Floats:
        """A covariance in standard errors."""
        return covariance * np.sqrt(n / np.maximum(variance * other_variance, 1e-9))

    seen = given_2 - given**2
    # A rare answer varies less in a sample that happens to lack it than the items say it should.
    spread, of_rest = np.maximum(seen, noise), rest_2 - rest**2

    # The answer's own part in theta makes the first test cautious.
    against = z(given_theta - given * theta, seen, theta_2 - theta**2) < -_CLEAR
    found = z(given_rest - given * rest, spread, of_rest)
    due = z(predicted_rest - predicted * rest, spread, of_rest)
    # Carelessness weakens every item alike, so each is held to what the typical one achieves.
    achieved = np.clip(np.median(found / np.maximum(due, 1e-9)), 0, 1)
    unrelated = (found < _CLEAR) & (achieved * due - found > 2 * _CLEAR)
    return list(compress(scale.names, against)), list(compress(scale.names, unrelated))


def _evidence(scale: ItemTable, answers: Answers, log_likelihood: Floats) -> Floats:
    """(factors, rows): log-likelihoods, under the population that suits each factor best.

    Some share of it may answer at random. Rows all at one end say more of the population's shape
    than of slopes, so they get 0, and the others' chances are conditional on not being one.
    """
    tables = _tables(scale)
    populations = tables.populations
    n_answers, not_lowest, not_highest, log_patterns = row_sums(tables.at_ends, *answers).T[:4]
    telling = (n_answers > 2) & (not_lowest > 0) & (not_highest > 0)
    evidence = np.zeros(log_likelihood.shape[:2])
    if not telling.any():
        return evidence
    at_random, log_likelihood = -log_patterns[telling], log_likelihood[:, telling]
    at_random -= np.log1p(-2 * _chances(at_random))
    answered = np.ones((1, len(scale)), np.float32)
    if (n_answers[telling] < len(scale)).any():
        answered = np.zeros((answers.n_rows, len(scale)), np.float32)
        answered[answers.row_of_answer, scale.item_of_cell[answers.cells]] = 1.0
        answered = answered[telling]
    by_end = _chances(answered @ tables.ends).reshape(len(answered), 2, len(_FACTORS), -1)
    at_an_end = by_end.sum(axis=1).transpose(1, 0, 2) @ populations
    peak = np.maximum(log_likelihood.max(axis=(0, 2)), at_random)[:, None]
    honest = _chances(log_likelihood - peak) @ populations / np.maximum(1 - at_an_end, 1e-5)
    random = _chances(at_random[:, None] - peak)

    def best(mixtures: Floats) -> Ints:
        return np.log(mixtures).sum(axis=1).argmax(axis=1)

    # The population is chosen at a middling share, which is then chosen in its turn.
    factors, share = np.arange(len(_FACTORS)), _RANDOM_SHARES[1]
    honest = honest[factors, :, best((1 - share) * honest + share * random)][..., None]
    mixtures = (1 - _RANDOM_SHARES) * honest + _RANDOM_SHARES * random
    evidence[:, telling] = np.log(mixtures[factors, :, best(mixtures)]) + peak.T
    return evidence


def _chances(log_chances: Floats) -> Floats:
    """In single precision, which is far quicker, and clear of its subnormal numbers."""
    return np.exp(np.maximum(log_chances, -45, dtype=np.float32))


def _check_metric(evidence: Floats) -> None:
    """A few odd respondents can favour other slopes strongly, so a clear majority must agree."""
    gains, n = evidence[1:] - evidence[0], evidence.shape[1]
    majority = (gains > 0).sum(axis=1) > n / 2 + np.sqrt(n)  # by two standard errors
    steeper, flatter = majority & (gains.sum(axis=1) > _FAR_BETTER)
    if steeper:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times steeper far "
            "better. If the item table is in the normal metric, give --scaling 1.7."
        )
    elif flatter:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times flatter far "
            "better. If the slopes were already logistic, they must not be multiplied again: "
            "check --scaling. A mostly careless sample looks the same."
        )
