"""The scoring methods, as values that own their settings."""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields, replace
from typing import Any, ClassVar, Literal

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError, is_number, listing


@dataclass(frozen=True)
class Method:
    name: ClassVar[str]

    def _require(self, setting: str, *allowed: object) -> None:
        if (value := getattr(self, setting)) not in allowed:
            choices = listing(choice for choice in allowed if choice is not None)
            raise InputError(f"--{setting} for {self.name} is one of {choices}, not {value!r}.")


@dataclass(frozen=True)
class _Mode(Method):
    se: Literal["observed", "expected"] | None = None

    def __post_init__(self) -> None:
        self._require("se", None, "observed", "expected")


@dataclass(frozen=True)
class ML(_Mode):
    """Maximum likelihood: the highest point of the likelihood within the bounds.

    ``se`` names the information behind the standard error. By default it is the observed one, but
    the expected one at a bound and with 3PL or 4PL items, where the observed can be near zero.
    """

    name = "ml"


@dataclass(frozen=True)
class MAP(_Mode):
    """The posterior mode under a normal prior. ``se`` is as for `ML`."""

    name = "map"


@dataclass(frozen=True)
class WLE(Method):
    """Warm's (1989) weighted likelihood: the root of ``l' + J / (2 I)``."""

    name = "wle"


@dataclass(frozen=True)
class EAP(Method):
    """The posterior mean under a normal prior, with the posterior SD as its standard error."""

    name = "eap"


@dataclass(frozen=True)
class Weighted(Method, ABC):
    """The root of the sum over answers of ``weight(residual) * d log P / d theta``.

    ``residual`` is ``"standardized"``, (x - E[X]) / SD[X], or ``"distance"``, a (theta - b).
    The distance is the default for right/wrong items and does not apply to the others.
    ``se`` is ``"sandwich"``, ``"model"``, ``"paper"``, or by default the larger of the first two.
    """

    tuning: float
    residual: Literal["standardized", "distance"] | None = None
    se: Literal["default", "sandwich", "model", "paper"] = "default"

    def __post_init__(self) -> None:
        if not (is_number(self.tuning) and 0 < self.tuning < math.inf):
            raise InputError(f"--tuning must be a positive number, not {self.tuning!r}.")
        self._require("residual", None, "standardized", "distance")
        self._require("se", "default", "sandwich", "model", "paper")

    @abstractmethod
    def weight(self, residual: Floats) -> Floats:
        """The weight of each residual. It is smooth except at plus and minus ``tuning``."""

    @property
    def milder(self) -> "Weighted | None":
        """The method to fall back on when this one has no root; None means ML."""
        return None


@dataclass(frozen=True)
class Huber(Weighted):
    """Huber's weight, ``min(1, H / |r|)``.

    >>> Huber(1.5).weight(np.array([1.0, -3.0]))
    array([1. , 0.5])
    """

    name = "huber"
    tuning: float = 1.0

    def weight(self, residual: Floats) -> Floats:
        return self.tuning / np.maximum(np.abs(residual), self.tuning)


@dataclass(frozen=True)
class Bisquare(Weighted):
    """Tukey's bisquare weight, ``(1 - (r / B)^2)^2`` within ``B`` and 0 beyond.

    >>> Bisquare().weight(np.array([2.0, 5.0]))
    array([0.5625, 0.    ])
    """

    name = "bisquare"
    tuning: float = 4.0

    def weight(self, residual: Floats) -> Floats:
        return (1.0 - np.minimum(np.abs(residual) / self.tuning, 1.0) ** 2) ** 2

    @property
    def milder(self) -> Huber:
        return Huber(residual=self.residual, se=self.se)


@dataclass(frozen=True)
class FourPLRobust(Method):
    """The 4PLM-Robust of Jian, Dai and Deng (2021), for right/wrong items.

    With ``psi = s(a (theta - b))``, ``P = c + (1 - p_star_star - c) psi``, where ``c`` is one over
    ``options`` while ``psi < p_star`` and 0 otherwise.
    """

    name = "4pl-robust"
    p_star: float = 0.10
    p_star_star: float = 0.02
    options: int = 5

    def __post_init__(self) -> None:
        if not (
            all(map(is_number, astuple(self)))
            and 0 <= self.p_star < 1
            and 0 <= self.p_star_star < 0.5
            and self.options >= 2
        ):
            raise InputError(
                "4pl-robust needs 0 <= --p-star < 1, 0 <= --p-star-star < 0.5 and --options >= 2."
            )


@dataclass(frozen=True)
class Mixture(Method):
    """EAP, blended with the scores under a lapse of attention by the chance of that lapse."""

    name = "mixture"


METHODS: dict[str, type[Method]] = {
    kind.name: kind for kind in (Mixture, ML, WLE, MAP, EAP, Huber, Bisquare, FourPLRobust)
}


def resolve_method(method: str | Method, **settings: Any) -> Method:
    """The method named or given, with those ``settings`` that are not None."""
    if not isinstance(method, Method):
        if (kind := METHODS.get(str(method).strip().lower())) is None:
            raise InputError(f"Unknown method {method!r}. Use one of {listing(METHODS)}.")
        method = kind()
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() - {setting.name for setting in fields(method)}:
        takers = [key for key, kind in METHODS.items() if name in kind.__dataclass_fields__]
        raise InputError(
            f"--{name.replace('_', '-')} does not apply to the method {method.name}. "
            f"Leave it out, or choose --method {' or '.join(takers)}."
        )
    return replace(method, **given) if given else method
