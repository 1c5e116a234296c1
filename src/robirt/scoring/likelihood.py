"""ML, MAP and Warm's WLE: the highest mode of the likelihood, times a prior or Warm's weight."""

import math

import numpy as np

from robirt.arrays import Floats
from robirt.data import Answers
from robirt.engine.pieces import tabulate_nodes, tabulate_pieces
from robirt.engine.roots import Equation, rough_maxima, walk
from robirt.methods import MAP, ML, WLE
from robirt.model.items import Curves, ItemTable
from robirt.scoring.estimate import Bounds, Estimate, Status


def se_from_information(information: Floats) -> Floats:
    """The inverse root of the information, kept finite where that is zero."""
    return 1.0 / np.sqrt(np.maximum(information, 1e-300))


class ModeEstimator:
    """Finds the mode roughly from a few nodes, then exactly from the polynomial pieces."""

    def __init__(self, items: ItemTable, method: ML | MAP | WLE, bounds: Bounds) -> None:
        warm = isinstance(method, WLE)
        precision = 1 / float(items.trait_covariance[0, 0]) if isinstance(method, MAP) else 0.0
        self.equation = Equation(float(items.trait_mean[0]), precision, ratio=warm)
        form = "expected" if isinstance(method, WLE) else method.se
        self.observed = form == "observed" or (form is None and not items.has_asymptotes)

        def curves(at: Curves) -> Floats:
            warm_term = [at.warm_term / 2] if warm else []
            return np.stack(np.broadcast_arrays(at.score, at.information, *warm_term))

        self.pieces = tabulate_pieces(items, curves, bounds)
        # With one mode any bracket will do; with several, the nodes must tell them apart.
        per_interval = 2 if items.has_asymptotes or len(items) < 15 else 0.5
        n_nodes = per_interval * self.pieces.n_intervals if warm or items.has_asymptotes else 32
        self.nodes = np.linspace(*bounds, 32 * math.ceil(n_nodes / 32))
        self.rough = tabulate_nodes(
            items, curves if warm else lambda at: at.score[None], self.nodes
        )
        # Many gentle items make a score function so smooth that the nodes place its root to 0.002.
        steepest = max(abs(item.slope) for item in items) * (self.nodes[1] - self.nodes[0])
        self.smooth = len(items) >= 20 and steepest < 1.5 and not items.has_asymptotes

    def start(self, answers: Answers) -> Floats:
        """The estimates, near enough to start a walk along a continuous curve from."""
        if not self.smooth:
            return self.locate(answers)
        theta = rough_maxima(self.rough, self.nodes, self.equation, *answers)
        if len(short := np.flatnonzero(answers.counts < 15)):
            theta[short] = self.locate(answers.take(short))
        return theta

    def locate(self, answers: Answers) -> Floats:
        """The estimates alone."""
        start = rough_maxima(self.rough, self.nodes, self.equation, *answers)
        return walk(self.pieces, self.equation, *answers, start, 0)[0]

    def __call__(self, answers: Answers) -> Estimate:
        start = rough_maxima(self.rough, self.nodes, self.equation, *answers)
        theta, status, (slope, _, expected) = walk(self.pieces, self.equation, *answers, start, 2)
        information = expected + self.equation.prior_precision
        if self.observed:
            information = np.where((status == Status.OK.value) & (slope < 0), -slope, information)
        return Estimate(theta, se_from_information(information), status)
