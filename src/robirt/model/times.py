"""The parameters of the time model."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError, listing
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

_RAPID_MARGIN = math.log(3.0)  # a rapid guess typically takes at most a third of an item's time


@dataclass(frozen=True, eq=False, repr=False)
class TimeModel(Tabular):
    """Van der Linden's (2006) model: ``log seconds ~ N(beta - speed, 1 / alpha^2)``.

    Speed has mean 0 and SD ``speed_sd``. A rapid guess depends on neither the item nor the speed:
    its log time is normal around ``rapid_mean`` with SD ``rapid_sd``.
    """

    names: tuple[str, ...]
    alpha: Floats
    beta: Floats
    speed_sd: float = 0.3
    rapid_mean: float = math.log(2.0)
    rapid_sd: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        for name in ("alpha", "beta"):
            values = np.array(getattr(self, name), float)
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        if not self.alpha.shape == self.beta.shape == (len(self.names),):
            raise InputError("A time model needs one alpha and one beta for each item.")
        usable = (self.alpha > 1e-3) & (self.alpha < 1e3) & (np.abs(self.beta) < 30)
        if not usable.all():
            raise InputError(
                f"Items {listing(np.array(self.names)[~usable])} need a positive alpha, and a beta "
                "in log seconds. Correct them, or leave them out."
            )
        if not (0 < self.speed_sd < 30 and 0 < self.rapid_sd < 30 and abs(self.rapid_mean) < 30):
            raise InputError("A time model needs positive SDs of speed and of rapid guesses.")

    @property
    def rapid_means(self) -> Floats:
        """The centre of each item's rapid guesses, kept clear of its engaged answers."""
        return np.minimum(self.rapid_mean, self.beta - _RAPID_MARGIN)

    @property
    def _values(self) -> tuple[object, ...]:
        by_item = self.names, tuple(self.alpha.tolist()), tuple(self.beta.tolist())
        return *by_item, self.speed_sd, self.rapid_mean, self.rapid_sd

    def __eq__(self, other: object) -> bool:
        return self._values == other._values if isinstance(other, TimeModel) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values)

    def to_polars(self) -> "pl.DataFrame":
        """``item, alpha, beta``, and the median seconds at average speed."""
        import polars as pl

        columns = {"alpha": self.alpha, "beta": self.beta, "median_seconds": np.exp(self.beta)}
        return pl.DataFrame({"item": self.names, **columns})

    def summary(self) -> Summary:
        rows = {"median seconds": np.exp(self.beta), "alpha": self.alpha}
        return Summary(
            f"Lognormal response times of {len(self.names):,} items",
            ("", "least", "median", "most"),
            [(n, *(f"{q:.2f}" for q in np.quantile(v, [0, 0.5, 1]))) for n, v in rows.items()],
        )
