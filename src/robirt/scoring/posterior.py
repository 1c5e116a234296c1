"""EAP: the posterior mean and SD."""

from functools import cache

import numpy as np

from robirt.data import Answers
from robirt.engine import quadrature
from robirt.model.items import ItemTable
from robirt.scoring.estimate import Bounds, Estimate, Status

_FEW_ANSWERS = 256  # in a larger bank, respondents with so few answers get a coarser grid


def integration_range(mean: float, sd: float, bounds: Bounds) -> Bounds:
    """The bounds, widened to take in the tails of the prior."""
    low, high = bounds
    return min(low, max(mean - 7 * sd, low - 12)), max(high, min(mean + 7 * sd, high + 12))


def confine(estimate: Estimate, answered: np.ndarray, bounds: Bounds) -> Estimate:
    """Blank the scores that rest on no answer, and hold the others within the bounds."""
    theta, se, status = estimate
    status[(theta <= bounds[0]) | (theta >= bounds[1])] = Status.AT_BOUND
    return Estimate(np.minimum(np.maximum(theta, bounds[0]), bounds[1]), se, status).without(
        ~answered
    )


class PosteriorMeanEstimator:
    def __init__(self, items: ItemTable, bounds: Bounds) -> None:
        self.bounds, self.n_items = bounds, len(items)
        mean, sd = float(items.trait_mean[0]), float(items.trait_sd[0])

        @cache
        def grid(n_answers: int) -> quadrature.Grid:
            spacing = quadrature.node_spacing(items, sd, n_answers)
            nodes = quadrature.make_nodes(*integration_range(mean, sd, bounds), spacing)
            log_prior = quadrature.normal_log_weights(nodes, mean, sd)
            log_p = items.tabulate(lambda at: at.log_p, nodes)
            return quadrature.tabulate_grid(log_p, nodes, log_prior)

        self.grid = grid
        grid(min(self.n_items, _FEW_ANSWERS))

    def __call__(self, answers: Answers) -> Estimate:
        counts = answers.counts
        many = (counts > _FEW_ANSWERS).nonzero()[0]
        usual = self.n_items if 2 * len(many) > len(counts) else min(self.n_items, _FEW_ANSWERS)
        moments = quadrature.posterior_moments(self.grid(usual), *answers)
        if len(many):  # whichever rows are fewer are done again, on their own grid
            few = np.flatnonzero(counts <= _FEW_ANSWERS)
            rows, own = (few, _FEW_ANSWERS) if usual > _FEW_ANSWERS else (many, self.n_items)
            moments[:, rows] = quadrature.posterior_moments(self.grid(own), *answers.take(rows))
        status = np.zeros(len(counts), np.uint8)
        return confine(Estimate(moments[0], moments[1], status), counts > 0, self.bounds)
