"""Plausible values: draws from each respondent's posterior, given their group and covariates.

Each draw takes the regression's parameters from their own uncertainty, as Rubin's rules assume.
Then it takes the respondent's `State`, and their traits from that state's likelihoods and a joint
normal population, by Gibbs sampling.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.correlations import Correlations
from robirt.analysis.estimates.figures import Metric, Moments
from robirt.analysis.estimates.inference import metric_of
from robirt.analysis.estimates.likelihoods import State
from robirt.analysis.estimates.newton import inverse
from robirt.analysis.estimates.population import fit_population, stated_population
from robirt.analysis.estimates.predictors import Predictors
from robirt.analysis.estimates.regression import Block, Population, Posterior
from robirt.analysis.estimates.solver import Regression
from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine.blocks import share_out
from robirt.engine.jit import kernel
from robirt.fitting.fit import Fit
from robirt.progress import track
from robirt.scoring.multidimensional.posterior import set_normal

_COARSENESS = 0.6  # a draw is spread between the nodes, which must add next to no variance
_LEAST_EIGENVALUE = 0.03  # pairwise correlations need not make a valid matrix
_FLAT = -1  # in place of a table of likelihoods


class _Draws(NamedTuple):
    parameters: Floats  # (draws, parameters)
    correlations: Floats  # of the traits, given groups and covariates
    seed: int


def plausible_values(
    fit: Fit,
    responses: Responses,
    found: Predictors,
    n_draws: int,
    seed: int,
    *,
    robust: bool,
    learn: bool,
) -> Floats:
    """(draws, respondents, traits). Unless told to ``learn`` it, the population is the model's."""
    n_traits = len(fit.model.traits)
    if learn:
        regression = fit_population(fit, responses, found, None, robust, _COARSENESS)
        root = np.linalg.cholesky(inverse(regression.information))
        errors = np.random.default_rng(seed).standard_normal((n_draws, len(root))) @ root.T
        draws = _Draws(regression.values + errors, _residual_correlations(regression, found), seed)
        metric = metric_of(fit, regression, found)
    else:
        regression = stated_population(fit.model, responses, found, None, robust, _COARSENESS)
        parameters = np.tile(regression.population.values, (n_draws, 1))
        draws = _Draws(parameters, fit.model.trait_correlations, seed)
        metric = Metric(np.zeros(n_traits), np.ones(n_traits))
    values, blocks = np.empty((n_draws, len(responses), n_traits)), regression.blocks
    drawn = share_out(partial(_draw, regression.population, draws), blocks)
    for block, own in zip(blocks, track(drawn, "Drawing", len(blocks)), strict=True):
        values[:, found.rows[block.span]] = metric.origin + metric.unit * own
    return values


def _residual_correlations(regression: Regression, found: Predictors) -> Floats:
    moments = Moments(regression, found)
    sds, total = np.sqrt(moments.variance), np.eye(len(moments.variance))
    if len(sds) == 1:
        return total
    pairs = Correlations(regression, moments.mean, sds)
    first, second = np.transpose(pairs.pairs)
    total[first, second] = total[second, first] = np.tanh(pairs.fisher)
    values, vectors = np.linalg.eigh(_scaled(total * np.outer(sds, sds) - moments.explained()))
    return _scaled(vectors * np.maximum(values, _LEAST_EIGENVALUE) @ vectors.T)


def _scaled(covariance: Floats) -> Floats:
    sds = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sds, sds)


def _draw(population: Population, draws: _Draws, block: Block) -> Floats:
    rng = np.random.default_rng([draws.seed, 1 + block.span.start])
    tables, nodes = population.plain.likelihoods(population.answers(block))[0], population.nodes
    n_rows, n_traits = shape = tables.shape[:2]
    table_of_state = np.tile(np.arange(n_rows), (len(State), 1))
    table_of_state[State.BLIND] = _FLAT
    if (lapses := block.lapses) is not None:
        table_of_state[State.LAPSED, lapses.rows] = n_rows + np.arange(len(lapses.rows))
        tables = np.concatenate([tables, lapses.likelihoods])
    bounds = Posterior(population, block).chances.cumsum(axis=1)[:, :-1]
    precision, root = np.linalg.inv(draws.correlations), np.linalg.cholesky(draws.correlations)
    # The chain starts in the population, and the tighter the traits are bound, the slower it moves.
    n_sweeps = 1 if n_traits == 1 else 2 + math.ceil(2 * np.diag(precision).max())
    values = np.empty((len(draws.parameters), *shape))
    for parameters, theta in zip(draws.parameters, values, strict=True):
        predicted, sds = population._replace(values=parameters).predicted(block)
        means = np.ascontiguousarray(predicted[:, :n_traits])
        theta[:] = means + sds * (rng.standard_normal(shape) @ root.T)
        table = table_of_state[(rng.random((n_rows, 1)) > bounds).sum(axis=1), np.arange(n_rows)]
        uniform = rng.random((n_rows, n_sweeps, n_traits))
        _gibbs(nodes, tables, table, means, precision / np.outer(sds, sds), uniform, theta)
        theta += (table != _FLAT)[:, None] * (nodes[1] - nodes[0]) * (rng.random(shape) - 0.5)
    return values


@kernel
def _gibbs(
    nodes: Floats, tables: Floats, table_of_row: Ints, means: Floats, precision: Floats,
    uniform: Floats, theta: Floats,
) -> None:  # fmt: skip
    """Move each trait in turn to a node, drawn given the others. Rows without a table stay."""
    weights = np.empty(len(nodes))
    for i in range(len(theta)):
        if table_of_row[i] == _FLAT:
            continue
        for sweep in range(uniform.shape[1]):
            for t in range(len(precision)):
                pull = 0.0
                for other in range(len(precision)):
                    pull += precision[t, other] * (theta[i, other] - means[i, other])
                variance, mass = 1 / precision[t, t], 0.0
                set_normal(weights, nodes, theta[i, t] - pull * variance, variance)
                for g in range(len(nodes)):
                    weights[g] *= tables[table_of_row[i], t, g]
                    mass += weights[g]
                chosen, rest = 0, uniform[i, sweep, t] * mass - weights[0]
                while rest > 0 and chosen < len(nodes) - 1:
                    chosen += 1
                    rest -= weights[chosen]
                theta[i, t] = nodes[chosen]
