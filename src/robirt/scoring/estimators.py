"""Which estimator serves which method."""

from robirt.data import Answers
from robirt.methods import EAP, MAP, ML, WLE, FourPLRobust, Method, Weighted
from robirt.model.items import ItemTable, table_cache
from robirt.scoring.estimate import DEFAULT_BOUNDS, Bounds, Estimate, Estimator
from robirt.scoring.likelihood import ModeEstimator
from robirt.scoring.posterior import PosteriorMeanEstimator
from robirt.scoring.weighted import FourPLRobustEstimator, WeightedEstimator


def ml_estimator(items: ItemTable, bounds: Bounds = DEFAULT_BOUNDS) -> ModeEstimator:
    found = estimator(items, ML(), bounds)
    assert isinstance(found, ModeEstimator)
    return found


@table_cache(maxsize=32)
def estimator(items: ItemTable, method: Method, bounds: Bounds) -> Estimator:
    """The estimator for a one-dimensional table. Recent ones are kept, with their curve tables."""
    match method:
        case ML() | MAP() | WLE():
            return ModeEstimator(items, method, bounds)
        case EAP():
            return PosteriorMeanEstimator(items, bounds)
        case Weighted():

            def milder(answers: Answers) -> Estimate:  # built only when someone needs it
                return estimator(items, method.milder or ML(), bounds)(answers)

            return WeightedEstimator(items, method, bounds, ml_estimator(items, bounds), milder)
        case FourPLRobust():
            return FourPLRobustEstimator(items, method, bounds, ml_estimator(items, bounds))
    raise TypeError(f"{method!r} does not score a scale by itself")
