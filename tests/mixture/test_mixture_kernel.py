"""The kernel against a twin that lists every hypothesis and integrates each by itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import robirt
from robirt.scoring.mixture.layout import DETAILS
from robirt.scoring.mixture.scorer import PosteriorScorer

ITEMS = robirt.random_items(14, [5, 5, 5, 2], scales=2, reversed=0.3, seed=1)


def blind_probability(tables, cells, t, style, begin):
    alike = [
        u for u in range(t) if tables.format_of_cell[cells[u]] == tables.format_of_cell[cells[t]]
    ]
    context = tables.context_of_cell[cells[t]]
    if style == 0 and t - 1 in alike:
        context += tables.context_step[cells[t - 1]]
    elif 0 < style <= min(len(alike), t - begin):
        context += tables.context_step[cells[alike[-style]]]
    return tables.styles[min(style, 1), context]


def hypotheses(tables, cells):
    """Each as its share, whether it is aberrant, and for every answer its good and bad part."""
    n, p = len(cells), tables.p[cells]
    yield tables.shares[0], False, p, 0 * p
    random = np.array([[blind_probability(tables, cells, t, 0, 0)] for t in range(n)])
    for h, rate in enumerate(tables.rates):
        yield tables.shares[1 + h], True, (1 - rate) * p, rate * random + 0 * p
    for v, (total, good) in enumerate(zip(tables.variants, tables.good, strict=True)):
        aberrant = bool(tables.aberrant[4 + v])
        bad = (total * (1 - good))[cells] * aberrant
        yield tables.shares[4 + v], aberrant, total[cells] - bad, bad
    for style in range(3):
        spans = [(tables.shares[style - 3], 0, n)]
        for side in range(2):
            cumulative = np.append(0, np.cumsum(tables.stretch_shares[3 * side + style]))
            shares = np.diff(np.interp(np.linspace(0, 10, n), np.arange(11), cumulative))
            spans += [(s, 0, m) if side else (s, n - m, n) for m, s in enumerate(shares, 1)]
        for share, begin, end in spans:
            good, bad = p.copy(), 0 * p
            for t in range(begin, end):
                good[t], bad[t] = 0, blind_probability(tables, cells, t, style, begin)
            yield share, True, good, bad


def shifting(p, prior):
    """The likelihood of one scale's answers under a Markov chain on the nodes."""
    chance, state = min(2 / max(len(p), 1), 0.15), prior
    for row in p:
        state = (state * row) @ ((1 - chance) * np.eye(len(prior)) + chance * prior)
    return state.sum()


def twin(tables, cells):
    prior, scales = softmax(-0.5 * tables.nodes**2), tables.scale_of_cell[cells]
    weights, rows = [], []
    for share, aberrant, good, bad in hypotheses(tables, cells):
        joint = np.array([prior * (good + bad)[scales == s].prod(axis=0) for s in range(2)])
        posterior = joint / joint.sum(axis=1, keepdims=True)
        weights.append(share * joint.sum(axis=1).prod())
        p_bad = (posterior[scales] * bad / (good + bad)).sum(axis=1)
        rows.append([aberrant, *posterior @ tables.nodes, *posterior @ tables.nodes**2, *p_bad])
    shifted = tables.shares[0] * np.prod(
        [shifting(tables.p[cells[scales == s]], prior) for s in range(2)]
    )
    weights[0] += tables.shifting * (shifted - weights[0])
    ends = [np.bitwise_or.reduce(tables.end_of_cell[cells[scales == s]]) for s in range(2)]
    if 3 not in ends:  # all at one end: the benefit of the doubt
        weights[1:] = np.exp(-25) * np.array(weights[1:])
    return np.log(sum(weights)), np.array(weights) @ rows / sum(weights)


@pytest.mark.parametrize("missing", [0.0, 0.4])
def test_posterior(missing):
    behaviours = [
        f"{name}:0.15:0.5" for name in ("back-random", "warm-up", "straight-line", "alternating")
    ]
    block = robirt.simulate(ITEMS, 25, behaviours=behaviours, missing=missing, seed=2).responses
    scorer = PosteriorScorer(ITEMS, robirt.Mixture(), (-6, 6))
    answers, found = scorer._infer(block, DETAILS)
    p_aberrant = scorer(block)["p_aberrant"]
    for i in range(len(block)):
        own = slice(answers.starts[i], answers.starts[i + 1])
        log_likelihood, expected = twin(scorer._engine(True).tables, answers.cells[own])
        second = found.variance[i] + found.mean[i] ** 2
        assert found.log_likelihood[i] == pytest.approx(log_likelihood, abs=1e-8)
        assert_allclose(
            [p_aberrant[i], *found.mean[i], *second, *found.posterior.p_bad[own]],
            expected,
            atol=1e-7,
        )
