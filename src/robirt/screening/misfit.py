"""How much honest respondents differ in consistency, which no item model allows for."""

import numpy as np

from robirt.arrays import Floats
from robirt.screening.honest import Twins


def consistency_spread(twins: Twins, seed: int) -> float:
    return 0.0


def draw_consistency(spread: float, n: int, rng: np.random.Generator) -> Floats:
    return np.ones(n)
