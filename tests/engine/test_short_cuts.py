"""The quick kernels against the general ones, and against NumPy, on many rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import robirt
from robirt.engine import quadrature
from robirt.engine.brackets import bracketed_roots
from robirt.engine.roots import FOUND, Equation, walk
from robirt.methods import Bisquare, Huber
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.estimators import estimator


def answers_to(items, n):
    survey = robirt.simulate(items, n, behaviours="scattered:0.3:0.5", missing=0.1, seed=1)
    return survey.responses.answers(survey.responses.cell_lookup(items))


@pytest.mark.parametrize("method", [Huber(), Bisquare(se="paper")])
@pytest.mark.parametrize(("length", "categories"), [(8, 4), (32, 2), (130, [2, 5])])
def test_a_bracketed_root_is_where_the_walk_ends(method, length, categories):
    items = robirt.random_items(length, categories, seed=length)
    answers, own = answers_to(items, 3000), estimator(items, method, DEFAULT_BOUNDS)
    start = own.ml.start(answers)
    roots, sums = bracketed_roots(own.pieces, *answers, start)
    ends, outcomes, walked = walk(own.pieces, Equation(), *answers, start, own.pieces.n_curves)
    settled = ~np.isnan(roots)
    assert settled.mean() > 0.5
    assert (outcomes[settled] == FOUND).all()
    assert_allclose(roots[settled], ends[settled], atol=1e-5)
    assert_allclose(sums[2:, settled], walked[2:, settled], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("length", [3, 30, 400])
def test_the_e_step_is_the_sum_over_all_nodes(length):
    items = robirt.random_items(length, 4, seed=2)
    answers, weights = answers_to(items, 200), np.linspace(0, 2, 200)
    nodes = quadrature.make_nodes(-6, 6, quadrature.node_spacing(items, 1.0))
    log_p = items.tabulate(lambda at: at.log_p, nodes)
    log_prior = quadrature.normal_log_weights(nodes, 0.3, 1.2)
    chosen = np.zeros((200, items.n_cells))
    chosen[answers.row_of_answer, answers.cells] = 1.0
    joint, counted = chosen @ log_p + log_prior, weights * (answers.counts > 0)
    evidence = logsumexp(joint, axis=1)
    posterior = np.exp(joint - evidence[:, None]) * counted[:, None]

    grid = quadrature.tabulate_grid(log_p, nodes, log_prior)
    counts, people, log_likelihood = quadrature.expected_counts(grid, *answers, weights)
    assert_allclose(counts, chosen.T @ posterior, atol=1e-6)
    assert_allclose(people, posterior.sum(axis=0), atol=1e-6)
    assert log_likelihood == pytest.approx(counted @ evidence, abs=1e-6)
