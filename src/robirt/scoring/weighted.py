"""Robust estimating equations: Huber and bisquare weights, and the 4PLM-Robust.

Each is solved by one rule: start at the ML estimate and take the first sign change met while
walking the way the equation points. Without one, a milder estimate stands in.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers
from robirt.engine.brackets import bracketed_roots
from robirt.engine.pieces import tabulate_pieces
from robirt.engine.roots import Equation, sum_at, walk
from robirt.errors import InputError, listing
from robirt.methods import FourPLRobust, Weighted
from robirt.model.items import Curves, ItemTable, logistic
from robirt.scoring.estimate import Bounds, Estimate, Estimator, Status
from robirt.scoring.likelihood import ModeEstimator, se_from_information


def residual(method: Weighted, at: Curves) -> Floats:
    use_distance = at.group.n_categories == 2 and method.residual != "standardized"
    return at.distance if use_distance else at.residual


def kinks(method: Weighted, at: Curves, of_whole_item: bool = False) -> Floats:
    """Zero where an answer's weight has a kink; ``of_whole_item``, where any of its item's has."""
    # arcsinh straightens the residual's exponential tails for the secant method.
    straightened, limit = np.arcsinh(residual(method, at)), math.asinh(method.tuning)
    margins = np.stack([straightened - limit, straightened + limit])
    if of_whole_item:
        return margins.transpose(0, 2, 1, 3).reshape(-1, len(at.p), 1, at.p.shape[2])
    return margins


def answer_curves(method: Weighted, at: Curves) -> Floats:
    """``psi``, the weighted score; its square; and for ``paper``, the weighted curvature."""
    weight = method.weight(residual(method, at))
    psi = weight * at.score
    return np.stack([psi, psi**2, *([weight * at.curvature] if method.se == "paper" else [])])


def item_curves(method: Weighted, at: Curves) -> Floats:
    """The variance of ``psi`` over an item's answers, and the mean of ``psi`` times the score."""
    psi = method.weight(residual(method, at)) * at.score
    return np.stack([at.expect((psi - at.expect(psi)) ** 2), at.expect(psi * at.score)])


def _fall_back(estimate: Estimate, start: Floats, answers: Answers, milder: Estimator) -> Estimate:
    """Replace the walks that found no root, unless they stayed with ML at its bound."""
    unsolved: Ints = np.flatnonzero(estimate.status)
    if len(unsolved):
        status = estimate.status[unsolved]
        stayed = np.abs(estimate.theta[unsolved] - start[unsolved]) < 1e-6
        lost = unsolved[(status == Status.NO_ROOT) | ((status == Status.AT_BOUND) & ~stayed)]
        if len(lost):
            estimate.put(lost, milder(answers.take(lost)))
            estimate.status[lost] = Status.NO_ROOT
        # At a bound the weights can all be zero, so the standard error is the milder one's.
        if len(held := unsolved[(status == Status.AT_BOUND) & stayed]):
            undefined = held[~(estimate.se[held] < 1e100)]
            if len(undefined):
                estimate.se[undefined] = milder(answers.take(undefined)).se
    return estimate


class WeightedEstimator:
    """With ``psi`` the weighted score of an answer and ``F`` the sum of these, the errors are:

    - ``sandwich``: ``sqrt(sum psi^2) / |F'|``;
    - ``paper``: the same, with the weights held fixed in ``F'``;
    - ``model``: ``sqrt(sum Var psi) / sum E[psi * score]``.
    """

    def __init__(
        self,
        items: ItemTable,
        method: Weighted,
        bounds: Bounds,
        ml: ModeEstimator,
        milder: Estimator,
    ) -> None:
        self.form, self.ml, self.milder = method.se, ml, milder

        own, expected = partial(answer_curves, method), partial(item_curves, method)
        edges = partial(kinks, method)
        self.pieces = tabulate_pieces(items, own, bounds, kinks=edges, envelope=True)
        self.expected = tabulate_pieces(items, expected, bounds, kinks=edges, per_item=True)

    def _solve(self, answers: Answers, start: Floats) -> tuple[Floats, Ints, Floats]:
        theta, sums = bracketed_roots(self.pieces, *answers, start)
        status = np.zeros(len(theta), np.uint8)
        if len(rest := np.isnan(theta).nonzero()[0]):
            theta[rest], status[rest], sums[:, rest] = walk(
                self.pieces, Equation(), *answers.take(rest), start[rest], self.pieces.n_curves
            )
        return theta, status, sums

    def __call__(self, answers: Answers) -> Estimate:
        start = self.ml.start(answers)
        theta, status, sums = self._solve(answers, start)
        slope = sums[3] if self.form == "paper" else sums[0]
        variance, sensitivity = sum_at(self.expected, *answers, theta)
        with np.errstate(divide="ignore", invalid="ignore"):
            model = np.sqrt(np.abs(variance)) / np.abs(sensitivity)
            sandwich = np.sqrt(np.abs(sums[2])) / np.abs(slope)
        if self.form == "model":
            se = model
        else:  # a sandwich means nothing away from a root
            se = np.maximum(sandwich, model) if self.form == "default" else sandwich
            se = np.where(status == Status.OK.value, se, model)
        return _fall_back(Estimate(theta, se, status), start, answers, self.milder)


class FourPLRobustEstimator:
    """Solves the 4PL score equation whose lower asymptote switches on where an item is too hard."""

    def __init__(
        self, items: ItemTable, method: FourPLRobust, bounds: Bounds, ml: ModeEstimator
    ) -> None:
        if graded := [item.name for item in items if item.n_categories > 2]:
            raise InputError(
                f"4pl-robust scores right/wrong items only, and {listing(graded)} have more "
                "categories. Use --method mixture, huber or bisquare."
            )
        self.ml = ml
        switch = math.log(method.p_star / (1 - method.p_star)) if method.p_star else -1e9

        def curves(at: Curves) -> Floats:
            def with_lower(lower: float) -> Floats:
                asymptotes = np.tile([lower, 1 - method.p_star_star], (len(at.slope), 1))
                item = Curves(
                    replace(at.group, family=logistic, asymptotes=asymptotes), at.predictor
                )
                return np.stack(np.broadcast_arrays(item.score, item.information))

            return np.where(at.distance < switch, with_lower(1 / method.options), with_lower(0.0))

        self.pieces = tabulate_pieces(
            items, curves, bounds, kinks=lambda at: at.distance[None] - switch, envelope=True
        )

    def __call__(self, answers: Answers) -> Estimate:
        start = self.ml.locate(answers)
        theta, status, sums = walk(self.pieces, Equation(), *answers, start, 2)
        estimate = Estimate(theta, se_from_information(sums[2]), status)
        return _fall_back(estimate, start, answers, self.ml)
