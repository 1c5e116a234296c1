"""The model in which a few items differ between groups, fitted in turn with each group's attention.

Carelessness and item bias can each pass for the other. So respondents count by their chance of
having been attentive, and that chance is judged by their own group's items, traits and habits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robirt.analysis.dif.weights import Counted, weigh
from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.fitting.attention import is_settled
from robirt.fitting.em import Solution
from robirt.fitting.invariance.anchors import Invariance
from robirt.fitting.invariance.multigroup import MultiGroup
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.items import ItemTable
from robirt.model.model import Model

FEWEST_ITEMS = 3  # of two that disagree, neither is the odd one
_MOST_ROUNDS = 10


class ScaleFit(NamedTuple):
    groups: list[int]  # those who answered the scale, with the reference first
    n_answers: Ints  # (those groups, items)
    invariant: Invariance  # with every item an anchor
    chosen: Invariance


class GroupFit(NamedTuple):
    scales: dict[str, ScaleFit]  # those that can be tested
    groups: list[Counted]


@dataclass(frozen=True)
class Comparison:
    """``pooled`` is the calibration of all ``groups`` together. The first is the reference.

    Without ``anchors``, they are searched for at the false discovery rate ``alpha``.
    """

    pooled: Solution
    groups: Sequence[Responses]
    anchors: frozenset[str]
    alpha: float

    def fit(self) -> GroupFit:
        pooled = self.pooled.items
        if pooled.attention is None:
            alike = [np.ones(len(group)) for group in self.groups]
            return self._given([Counted(pooled, ones, ones) for ones in alike])
        counted = weigh(self.groups, [pooled] * len(self.groups))
        for _ in range(_MOST_ROUNDS):
            scales, before = self._given(counted)
            counted = weigh(self.groups, [own.model for own in before])
            weights = (np.concatenate([own.weights for own in each]) for each in (before, counted))
            if is_settled(*weights):
                break
        return GroupFit(scales, counted)

    def _given(self, counted: list[Counted]) -> GroupFit:
        scales, weights = {}, [own.weights for own in counted]
        for name, scale in self.pooled.items.scales.items():
            if fit := self._fit_scale(scale, weights):
                scales[name] = fit
        groups = [
            own._replace(model=_with_own_items(own.model, scales, group))
            for group, own in enumerate(counted)
        ]
        return GroupFit(scales, groups)

    def _fit_scale(self, scale: ItemTable, weights: Sequence[Floats]) -> ScaleFit | None:
        counts = [group.category_counts() for group in self.groups]
        n_answers = np.array([[own[name].sum() for name in scale.names] for own in counts], int)
        present = np.flatnonzero(n_answers.any(axis=1)).tolist()
        n_answers = n_answers[present]
        has_enough = n_answers >= FEWEST_RESPONDENTS
        compared = np.flatnonzero(has_enough.sum(axis=0) > 1).tolist()
        if len(compared) < FEWEST_ITEMS:
            return None
        spec = self.pooled.spec
        likelihood = MultiGroup(
            scale,
            [self.groups[group] for group in present],
            [weights[group] for group in present],
            spec.tied,
            spec.restrained,
        )
        entries = np.arange(likelihood.start.size).reshape(likelihood.start.shape)
        # The reference sets the origin and, unless a fixed slope does, the unit.
        unit = [entries[1, -1]] if spec.tied & set(scale.names) else []
        always = np.array([*entries[0, likelihood.is_free], *unit, *entries[2:, -2:].flat])
        own = {}
        for item in compared:  # the first group that has the item keeps the common parameters
            rows = 1 + np.flatnonzero(has_enough[:, item])[1:]
            values = likelihood.may_differ & (likelihood.item_of_value == item)
            own[item] = entries[rows][:, values].ravel()
        invariant = Invariance.fit(likelihood, always, own, np.ones(len(scale)))
        studied = [item for item in compared if scale.names[item] not in self.anchors]
        if len(studied) < len(compared):
            return ScaleFit(present, n_answers, invariant, invariant.releasing(studied))
        return ScaleFit(present, n_answers, invariant, invariant.purified(self.alpha))


def _with_own_items(model: Model, scales: Mapping[str, ScaleFit], group: int) -> Model:
    items, mean, variance = list(model), model.trait_mean, model.trait_sd**2
    for name, (groups, _, _, chosen) in scales.items():
        if group in groups:
            own = chosen.likelihood.table(chosen.best.point, groups.index(group))
            trait = model.traits.index(name)
            mean[trait], variance[trait] = own.trait_mean[0], own.trait_sd[0] ** 2
            for item in own:
                items[model.position[item.name]] = item
    return replace(model, items=tuple(items)).with_population(mean, np.diag(variance))
