"""What all behaviours share: who shows them, and which answers they reach."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.errors import InputError, is_number, listing
from robirt.simulation.form import Form, Respondents

Where = Literal["end", "start", "scattered", "hardest", "easiest"]


@dataclass(frozen=True)
class Behaviour(ABC):
    """A way of answering that departs from the item model.

    Parameters
    ----------
    prevalence
        The share of respondents who show it.
    severity
        The share of their answers that it reaches, rounded to a whole number and at least one; or
        a ``(low, high)`` range from which each respondent draws their own. By default 0.3 for most
        behaviours, and 1 when ``items`` are named.
    where
        Which answers: at the ``end``, at the ``start``, ``scattered``, or those to the ``hardest``
        or ``easiest`` items. Each behaviour has its own default.
    items
        The names of the only items that it can reach. ``severity`` is then a share of these.
    pace
        The factor on the response times of the answers that it reaches.
    """

    name: ClassVar[str]
    usual_severity: ClassVar[float] = 0.3

    prevalence: float = 0.2
    severity: float | tuple[float, float] | None = None
    _: KW_ONLY
    where: Where = "scattered"
    items: Sequence[str] = ()
    pace: float = 1.0

    def __post_init__(self) -> None:
        names = [self.items] if isinstance(self.items, str) else self.items
        object.__setattr__(self, "items", tuple(names))
        if self.severity is None:
            object.__setattr__(self, "severity", 1.0 if self.items else self.usual_severity)
        elif not is_number(self.severity):
            object.__setattr__(self, "severity", tuple(np.ravel(self.severity).tolist()))
        ends: Any = self.severity if isinstance(self.severity, tuple) else (self.severity,) * 2
        ordered = len(ends) == 2 and all(map(_is_share, ends)) and list(ends) == sorted(ends)
        self._require("severity", ordered, "a share from 0 to 1, or a low and a high share")
        self._require_share("prevalence")
        self._require("where", self.where in get_args(Where), f"one of {listing(get_args(Where))}")
        self._require_positive("pace")

    def _require(self, setting: str, holds: bool, expected: str) -> None:
        if not holds:
            found = getattr(self, setting)
            raise InputError(f"Behaviour {self.name}: {setting} must be {expected}, not {found!r}.")

    def _require_share(self, setting: str) -> None:
        self._require(setting, _is_share(getattr(self, setting)), "a share from 0 to 1")

    def _require_positive(self, setting: str) -> None:
        value = getattr(self, setting)
        self._require(setting, is_number(value) and 0 < value < math.inf, "above 0")

    def label(self, *, severity: bool = True) -> str:
        """As written on the command line, without the prevalence and the default settings."""
        shown = severity or isinstance(self.severity, tuple)
        changed = [
            f"{setting.name}={_written(getattr(self, setting.name))}"
            for setting in fields(self)[1 if shown else 2 :]
            if getattr(self, setting.name) != setting.default
        ]
        return ":".join([self.name, *changed])

    def reach(self, form: Form) -> Bools:
        """Which items it can touch."""
        if unknown := [name for name in self.items if name not in form.items.position]:
            raise InputError(f"Behaviour {self.name}: the item table has no {listing(unknown)}.")
        return np.isin(form.items.names, self.items) if self.items else self._usual_reach(form)

    def _usual_reach(self, form: Form) -> Bools:
        return np.ones(len(form.items), bool)

    def severities(self, people: Respondents) -> Floats:
        """Each respondent's severity, as a column."""
        low, high = np.broadcast_to(np.array(self.severity), 2)
        return people.rng.uniform(low, high, (len(people.ticked), 1))

    def choose(self, people: Respondents, eligible: Bools) -> Bools:
        """The answers that it disturbs, among the ``eligible``."""
        exact = self.severities(people) * eligible.sum(axis=1, keepdims=True)
        count = np.maximum(np.floor(exact + 0.5 + 1e-9), exact > 0)
        if self.where == "start":
            return eligible & (eligible.cumsum(axis=1) <= count)
        if self.where == "end":
            return eligible & (eligible[:, ::-1].cumsum(axis=1)[:, ::-1] <= count)
        if self.where == "scattered":
            priority = people.uniform()
        else:
            difficulty = people.form.difficulty * (-1 if self.where == "hardest" else 1)
            priority = difficulty.argsort(kind="stable").argsort()[people.columns].astype(float)
        priority[~eligible] = np.inf
        last = np.maximum(count.astype(int) - 1, 0)
        return (priority <= np.take_along_axis(np.sort(priority), last, axis=1)) & (count > 0)

    @abstractmethod
    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        """The options ticked instead. Only those at ``chosen`` are used."""

    def time(self, times: Floats, rng: np.random.Generator) -> Floats:
        """The times taken instead."""
        return times * self.pace


def _is_share(value: Any) -> bool:
    return is_number(value) and 0 <= value <= 1


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return ("," if isinstance(value[0], str) else "..").join(map(str, value))
    return str(value)
