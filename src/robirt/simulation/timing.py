"""Lognormal response times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError, is_number
from robirt.model.items import ItemTable

_ITEM_LOG_SD = 0.35


@dataclass(frozen=True)
class Timing:
    """Van der Linden's model: ``log time = log seconds - speed + noise * N(0, 1)``.

    Parameters
    ----------
    seconds
        Each item's median time; or one number, around which the items' medians are drawn.
    noise
        The SD of a log time given the speed, for all items or for each: one over ``alpha``.
    speed_sd
        The SD of speed between respondents.
    correlation
        The correlation of speed with the first trait.
    """

    seconds: float | Sequence[float] = 30.0
    noise: float | Sequence[float] = 0.5
    speed_sd: float = 0.25
    correlation: float = 0.0

    def __post_init__(self) -> None:
        positive = np.append(self.seconds, self.noise)
        if not all(is_number(value) and 0 < value < np.inf for value in positive):
            raise InputError("Timing: seconds and noise must be positive numbers.")
        if not (0 <= self.speed_sd < np.inf and -1 <= self.correlation <= 1):
            raise InputError("Timing needs speed_sd >= 0 and a correlation from -1 to 1.")

    def for_items(self, n_items: int, rng: np.random.Generator) -> "Timing":
        """The same model, with a median and a noise for every item."""
        if any(
            np.ndim(given) and np.size(given) != n_items for given in (self.seconds, self.noise)
        ):
            raise InputError(f"Timing: give seconds and noise once, or for all {n_items} items.")
        spread = 0.0 if np.ndim(self.seconds) else _ITEM_LOG_SD
        seconds = rng.lognormal(np.log(self.seconds), spread, n_items)
        noise = np.broadcast_to(self.noise, n_items)
        return Timing(
            tuple(seconds.tolist()), tuple(noise.tolist()), self.speed_sd, self.correlation
        )

    def draw_speed(self, items: ItemTable, theta: Floats, rng: np.random.Generator) -> Floats:
        trait = (theta[:, 0] - items.trait_mean[0]) / items.trait_sd[0]
        own = np.sqrt(1 - self.correlation**2) * rng.standard_normal(len(theta))
        return self.speed_sd * (self.correlation * trait + own)
