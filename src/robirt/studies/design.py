"""The respondents of a study: its conditions, and the true values that each is tried at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.errors import InputError
from robirt.model.items import ItemTable
from robirt.simulation.behaviour import Behaviour
from robirt.simulation.draw import draw_traits
from robirt.simulation.generate import generate
from robirt.simulation.results import ATTENTIVE, Simulation


@dataclass(frozen=True)
class Condition:
    """Behaviours that the same people show. The first one gives the prevalence and severity."""

    behaviours: tuple[Behaviour, ...] = ()

    @property
    def label(self) -> str:
        if not self.behaviours:
            return ATTENTIVE
        first, *others = self.behaviours
        return "+".join([first.label(severity=False), *(other.label() for other in others)])

    @property
    def prevalence(self) -> float:
        return float(self.behaviours[0].prevalence) if self.behaviours else 0.0

    @property
    def severity(self) -> float:
        return float(np.mean(np.array(self.behaviours[0].severity))) if self.behaviours else 0.0

    def everyone(self, items: ItemTable, theta: Floats, seed: Sequence[int]) -> Simulation:
        """A sample in which all show the behaviours."""
        behaviours = [replace(behaviour, prevalence=1.0) for behaviour in self.behaviours]
        return generate(items, len(theta), theta, behaviours, seed=seed)

    def population(self, items: ItemTable, n: int, seed: Sequence[int]) -> Responses:
        """A sample as it would be collected, in which the prevalent share show the behaviours."""
        sample = self.everyone(items, draw_traits(items, n, np.random.default_rng(seed)), seed)
        ticked = sample.undisturbed.responses.ticked.copy()
        affected = round(self.prevalence * n)
        ticked[:affected] = sample.responses.ticked[:affected]
        return replace(sample.responses, ticked=ticked)


def usual_conditions(items: ItemTable) -> list[str]:
    if (items.n_categories == 2).mean() > 0.5:
        return ["guessing", "slips", "rapid-guessing", "preknowledge"]
    reversals = ["missed-reversals"] * any(item.keying.reverse for item in items)
    return ["back-random", "scattered", "straight-line", *reversals]


def check_distinct(conditions: Sequence[Condition]) -> None:
    seen = [(c.label, c.prevalence, c.severity) for c in conditions]
    if repeated := [key[0] for key in seen if seen.count(key) > 1]:
        raise InputError(f"The behaviour {repeated[0]} is listed twice. Name each condition once.")


class Design(NamedTuple):
    """True traits, in cells of equal size: a trait at one value, or drawn from the population."""

    theta: Floats  # (respondents, traits)
    rows: Ints  # (cells, replications): each cell's respondents
    trait: Ints  # (cells,): the trait that the cell reports on
    value: Floats  # (cells,): its true value, or NaN for the population

    def of_cells(self, values: Floats) -> Floats:
        """(cells, replications) from (respondents, traits)."""
        return values.reshape(self.theta.shape)[self.rows, self.trait[:, None]]


def draw_design(
    items: ItemTable, grid: Floats, replications: int, rng: np.random.Generator
) -> Design:
    """While one trait is held at a value, the others follow their distribution given it."""
    n_traits, covariance = len(items.traits), items.trait_covariance
    trait = np.repeat(np.arange(n_traits), len(grid) + 1)
    value = np.tile(np.append(np.nan, grid), n_traits)
    theta = draw_traits(items, len(value) * replications, rng)
    # Shuffled, so that the neighbour whom someone copies from has an unrelated trait.
    rows = rng.permutation(len(theta)).reshape(len(value), replications)
    for cell, t, held in zip(rows, trait, value, strict=True):
        if not np.isnan(held):
            theta[cell] += (held - theta[cell, t, None]) * covariance[t] / covariance[t, t]
    return Design(theta, rows, trait, value)
