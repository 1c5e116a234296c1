"""ML, MAP, Huber and bisquare scores of several traits at once."""

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns
from robirt.engine.pieces import tabulate_pieces
from robirt.errors import InputError
from robirt.methods import MAP, ML, Method, Weighted
from robirt.model.items import Curves, ItemTable, table_cache
from robirt.scoring import weighted
from robirt.scoring.blocks import ClassicalScorer, answers_per_trait
from robirt.scoring.estimate import Bounds, Estimate, Status
from robirt.scoring.multidimensional.projections import Projections
from robirt.scoring.multidimensional.solver import ascend, variances

_UNKNOWN = 1e8  # a variance beyond this means that the answers do not determine the trait
_NO_MEAT = np.zeros((0, 0))


class JointEstimator:
    """Like a one-dimensional estimator, but its estimates are (rows, traits)."""

    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        if not isinstance(method, ML | MAP | Weighted):
            raise InputError(
                f"{method.name} does not score items with cross-loadings. "
                "Use mixture, ml, map, eap, huber or bisquare."
            )
        self.items, self.method, self.bounds = items, method, bounds
        self.projections = Projections.of(items)
        self.projection_of_cell = self.projections.of_item[items.item_of_cell]
        self.precision = np.linalg.inv(items.trait_covariance) * isinstance(method, MAP)
        corners = self.projections.directions[:, :, None] * np.array(bounds)
        span = corners.min(axis=2).sum(axis=1).min(), corners.max(axis=2).sum(axis=1).max()

        def curves(at: Curves) -> Floats:
            if not isinstance(method, Weighted):
                return np.stack(np.broadcast_arrays(at.score, at.information))
            psi, square, *held_fixed = weighted.answer_curves(method, at)
            moments = weighted.item_curves(method, at)
            return np.stack(np.broadcast_arrays(psi, at.information, square, *moments, *held_fixed))

        kinks = (
            (lambda at: weighted.kinks(method, at, True)) if isinstance(method, Weighted) else None
        )
        self.pieces = tabulate_pieces(items, curves, span, kinks=kinks)

    def _ascend(self, answers: Answers, theta: Floats, reach: float) -> tuple[Ints, Floats]:
        return ascend(
            self.pieces, self.projections.directions, self.projection_of_cell, self.precision,
            self.items.trait_mean, *self.bounds, reach, *answers, theta,
        )  # fmt: skip

    def _variances(self, bread: Floats, meat: Floats = _NO_MEAT) -> Floats:
        parts = np.ascontiguousarray(bread), np.ascontiguousarray(meat)
        return variances(self.projections.directions, self.precision, *parts)

    def __call__(self, answers: Answers) -> Estimate:
        if isinstance(self.method, Weighted):
            return self._weighted(self.method, answers)
        theta = np.tile(np.clip(self.items.trait_mean, *self.bounds), (answers.n_rows, 1))
        converged, sums = self._ascend(answers, theta, 1.5)
        variance = expected = self._variances(sums[:, 2])
        status = self._status(theta, converged, expected)
        assert isinstance(self.method, ML | MAP)
        if self.method.se == "observed" or not (self.method.se or self.items.has_asymptotes):
            observed = self._variances(-sums[:, 0])
            variance = np.where((status == Status.OK.value) & (observed > 0), observed, expected)
        return Estimate(theta, np.sqrt(np.nan_to_num(variance, nan=1e12)), status)

    def _status(self, theta: Floats, converged: Ints, variance: Floats) -> Ints:
        status = np.zeros(theta.shape, np.uint8)
        status[~(variance < _UNKNOWN)] = Status.NOT_IDENTIFIED
        status[converged == 0] = Status.NOT_CONVERGED
        status[(theta <= self.bounds[0]) | (theta >= self.bounds[1])] = Status.AT_BOUND
        return status

    def _weighted(self, method: Weighted, answers: Answers) -> Estimate:
        ml = joint_estimator(self.items, ML(), self.bounds)(answers)
        theta = ml.theta.copy()
        converged, sums = self._ascend(answers, theta, 0.3)
        slope, _, _, square, spread, sensitivity, *held_fixed = sums.transpose(1, 0, 2)
        model = self._variances(sensitivity, spread)
        sandwich = self._variances(-(held_fixed[0] if held_fixed else slope), square)
        at_peak = self._variances(-slope) < _UNKNOWN
        status = self._status(theta, converged, np.where(at_peak, model, np.inf))
        chosen = {"model": model, "default": np.maximum(model, sandwich)}.get(method.se, sandwich)
        se = np.sqrt(np.abs(np.where(status == Status.OK.value, chosen, model)))
        estimate = Estimate(theta, np.where((status == 0) | (se > 0), se, ml.se), status)

        # A trait that ML could not place keeps its status; one that the weights lose has no root.
        unplaced: Bools = (ml.status != Status.OK.value) & (status != Status.OK.value)
        status[unplaced] = np.where(theta == ml.theta, ml.status, status)[unplaced]
        estimate.se[unplaced] = ml.se[unplaced]
        lost: Bools = (status != Status.OK.value) & ~unplaced
        if len(rows := np.flatnonzero(lost.any(axis=1))):
            milder = joint_estimator(self.items, method.milder or ML(), self.bounds)
            estimate.put(rows, milder(answers.take(rows)))
            status[rows] = np.where(unplaced[rows], status[rows], Status.NO_ROOT)
        return estimate


@table_cache(maxsize=8)
def joint_estimator(items: ItemTable, method: Method, bounds: Bounds) -> JointEstimator:
    return JointEstimator(items, method, bounds)


class JointScorer(ClassicalScorer):
    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        super().__init__(items, method, bounds)
        self.estimate = joint_estimator(items, method, bounds)

    def __call__(self, block: Responses) -> Columns:
        answers = block.answers(block.cell_lookup(self.items))
        estimate, counts = self.estimate(answers), answers_per_trait(self.items, answers)
        return {**estimate.without(counts == 0)._asdict(), "n_answered": counts}
