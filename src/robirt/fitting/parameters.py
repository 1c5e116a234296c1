"""Item parameters as a calibration holds them, their priors, and the M-step that moves them.

The E-step gives the expected count ``r[k, g]`` of each category k of an item at each node g. The
M-step (Bock and Aitkin, 1981) then raises, item by item,

    Q = sum of r[k, g] log P(k | node g) + log prior

by Fisher scoring: a step is ``information^-1 gradient``. Items that share a slope are solved
together.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.model.items import Curves, Item, ItemGroup, ItemTable, graded, logistic
from robirt.model.items.family import sigmoid

# Normal priors, as mean and SD. Those of the 3PL and 4PL always apply.
LOG_SLOPE_PRIOR = (0.2, 0.5)
LOWER_LOGIT_PRIOR = (-1.4, 0.5)
UPPER_LOGIT_PRIOR = (3.0, 0.75)
# These apply only to an item whose estimates run off beyond the limits.
RESTRAINT_SLOPE_SD, RESTRAINT_INTERCEPT_SD = 3.0, 8.0
_RUNAWAY_SLOPE, _RUNAWAY_INTERCEPT = 12.0, 15.0

_SCORING_STEPS, _HALVINGS = 3, 12  # at most, in one M-step
_LONGEST_STEP = 1.5  # in any one parameter


class Prior(NamedTuple):
    """The log prior of some items. The last two are shaped like their values."""

    log_density: Floats
    gradient: Floats
    information: Floats  # the diagonal, which is all there is


class _Reduced(NamedTuple):
    """Each item's scoring equations, with all parameters but the slope eliminated."""

    slope_gradient: Floats
    slope_information: Floats
    step: Floats  # of the other parameters, if the slope stays
    step_per_slope: Floats  # what comes off that for each unit that the slope moves


@dataclass(frozen=True)
class ParameterGroup:
    """An ``ItemGroup``. Its values have a row per item: slope, intercepts, asymptotes' logits."""

    template: ItemGroup
    free: Bools
    restrained: Bools  # (items,)

    @property
    def n_steps(self) -> int:
        return self.template.n_categories - 1

    @property
    def has_guessing(self) -> Bools:
        """Which items have a free lower asymptote."""
        return self.free[:, 1 + self.n_steps :].sum(axis=1) > 0

    def start(self) -> Floats:
        items = self.template
        inside = np.clip(items.asymptotes, 1e-6, 1 - 1e-6)
        values = np.column_stack([items.slope, items.intercepts, np.log(inside / (1 - inside))])
        return values[:, : self.free.shape[1]]

    def at(self, values: Floats) -> ItemGroup:
        """The items that have these values."""
        asymptotes = self.template.asymptotes
        if values.shape[1] > 1 + self.n_steps:
            asymptotes = np.where(self.free[:, -2:], sigmoid(values[:, -2:])[0], asymptotes)
        slope, intercepts = values[:, 0], values[:, 1 : 1 + self.n_steps]
        return replace(self.template, slope=slope, intercepts=intercepts, asymptotes=asymptotes)

    def valid(self, values: Floats) -> Bools:
        """Whether thresholds and asymptotes are in order, and a lognormal slope keeps its sign."""
        items = self.at(values)
        valid = (np.abs(items.slope) < 90) & (np.diff(items.asymptotes)[:, 0] > 0.05)
        valid &= ~self.has_guessing | (items.slope * self.template.slope > 0)
        if items.family is graded:
            valid &= (np.diff(items.intercepts) < 0).all(axis=1)
        return valid

    def running_off(self, values: Floats) -> Bools:
        """Which items' estimates are heading for infinity, and have no restraint yet."""
        too_steep = np.abs(values[:, 0]) > _RUNAWAY_SLOPE
        too_extreme = self.has_guessing & (np.abs(values[:, 1]) > _RUNAWAY_INTERCEPT)
        return ~self.restrained & self.free[:, 0] & (too_steep | too_extreme)

    def derivatives(self, values: Floats, nodes: Floats) -> tuple[Curves, Floats]:
        """The curves, and d log P / d values as (items, parameters, categories, nodes)."""
        items = self.at(values)
        z = items.slope[:, None] * nodes
        curves = Curves(replace(items, slope=np.ones(len(z))), z)
        others = items.family.gradient(z, items.intercepts, items.asymptotes)
        gradient = np.concatenate([(curves.score * nodes)[:, None], others], axis=1)
        if values.shape[1] > 1 + self.n_steps:
            gradient[:, -2:] *= (items.asymptotes * (1 - items.asymptotes))[:, :, None, None]
        return curves, gradient[:, : values.shape[1]]

    def prior(self, values: Floats) -> Prior:
        if not (self.restrained.any() or self.has_guessing.any()):
            return Prior(np.zeros(len(values)), np.zeros(values.shape), np.zeros(values.shape))
        mean, precision = self._prior_moments()
        # The priors are normal in the values, except that a 3PL or 4PL slope's is in log |a|.
        lognormal, transformed, jacobian = self.has_guessing, values.copy(), np.ones(values.shape)
        transformed[lognormal, 0] = np.log(np.abs(values[lognormal, 0]))
        jacobian[lognormal, 0] = 1 / values[lognormal, 0]

        constant = np.log(np.where(precision > 0, precision / (2 * math.pi), 1.0))
        log_density = 0.5 * (constant - precision * (transformed - mean) ** 2).sum(axis=1)
        gradient = -precision * (transformed - mean) * jacobian
        log_density[lognormal] -= transformed[lognormal, 0]
        gradient[lognormal, 0] -= jacobian[lognormal, 0]
        return Prior(log_density, gradient, precision * jacobian**2)

    def _prior_moments(self) -> tuple[Floats, Floats]:
        """Each value's prior mean and precision. The precision is 0 where there is no prior."""
        mean, precision = np.zeros(self.free.shape), np.zeros(self.free.shape)
        precision[self.restrained, 0] = RESTRAINT_SLOPE_SD**-2
        precision[self.restrained, 1 : 1 + self.n_steps] = RESTRAINT_INTERCEPT_SD**-2
        rows = self.has_guessing
        by_column = {0: LOG_SLOPE_PRIOR, -2: LOWER_LOGIT_PRIOR, -1: UPPER_LOGIT_PRIOR}
        for column, (centre, sd) in by_column.items():
            mean[rows, column], precision[rows, column] = centre, sd**-2
        return mean, precision * self.free

    def scoring_equations(
        self, values: Floats, counts: Floats, nodes: Floats
    ) -> tuple[Floats, Floats]:
        """The gradient of Q, (items, parameters), and each item's Fisher information matrix."""
        curves, derivatives = self.derivatives(values, nodes)
        observed = counts[self.template.cells]
        expected = curves.p * observed.sum(axis=1, keepdims=True)
        # Categories and nodes become one axis, so that the sums over them are matrix products.
        scores = (derivatives * self.free[:, :, None, None]).reshape(*values.shape, -1)
        prior = self.prior(values)
        gradient = (scores @ observed.reshape(len(values), -1, 1))[..., 0] + prior.gradient
        information = (scores * expected.reshape(len(values), 1, -1)) @ scores.transpose(0, 2, 1)
        diagonal = np.arange(values.shape[1])
        information[:, diagonal, diagonal] += prior.information + 1e-9
        return gradient, information


class ItemParameters:
    """All groups of a table. Rasch, 1PL and partial-credit slopes are ``tied`` within a scale."""

    def __init__(
        self,
        items: ItemTable,
        fixed: Collection[str],
        fixed_slopes: Collection[str],
        tied: Collection[str],
        restrained: Collection[str],
    ) -> None:
        self.items = items
        self.groups: list[ParameterGroup] = []
        for template in items.batches(256):
            members = [items[j] for j in template.index.tolist()]
            free = [_free(item, item.name in fixed, item.name in fixed_slopes) for item in members]
            has_asymptotes = template.family is logistic and any(row[-2] for row in free)
            width = template.n_categories + 2 * has_asymptotes
            held = np.array([item.name in restrained for item in members])
            self.groups.append(ParameterGroup(template, np.array(free)[:, :width], held))
        is_tied = np.array([name in tied for name in items.names])
        ties = np.where(is_tied, -1 - items.trait_of_item, np.arange(len(items)))
        # Items that share a slope have the same number.
        self.tie: Ints = np.unique(ties, return_inverse=True)[1]

    @cached_property
    def n_free(self) -> int:
        free_slopes = np.concatenate([g.template.index[g.free[:, 0]] for g in self.groups])
        return sum(int(g.free[:, 1:].sum()) for g in self.groups) + len(set(self.tie[free_slopes]))

    def by_item(self, parts: list[np.ndarray]) -> np.ndarray:
        """One value per item of each group, in table order."""
        joined = np.empty(len(self.items), parts[0].dtype)
        for group, part in zip(self.groups, parts, strict=True):
            joined[group.template.index] = part
        return joined

    def log_p(self, values: list[Floats], nodes: Floats) -> Floats:
        table = np.empty((self.items.n_cells, len(nodes)))
        for group, own in zip(self.groups, values, strict=True):
            items = group.at(own)
            z = items.slope[:, None] * nodes
            curves = items.family.log_curves(z, items.intercepts, items.asymptotes)
            table[items.cells] = curves.log_p
        return table

    def table(self, values: list[Floats]) -> ItemTable:
        if not self.n_free:
            return self.items
        items = list(self.items)
        for group, own in zip(self.groups, values, strict=True):
            at = group.at(own)
            for row in np.flatnonzero(group.free.any(axis=1)):
                lower, upper = at.asymptotes[row].tolist()
                items[at.index[row]] = replace(
                    items[at.index[row]],
                    slopes=(float(at.slope[row]),),
                    intercepts=tuple(at.intercepts[row].tolist()),
                    lower=lower,
                    upper=upper,
                )
        return replace(self.items, items=tuple(items))

    def maximize(
        self, values: list[Floats], log_p: Floats, counts: Floats, nodes: Floats
    ) -> list[Floats]:
        """The M-step: Fisher scoring on the expected counts, halving steps that lose."""
        if not self.n_free:
            return values
        before = self._objective(values, log_p, counts)
        safe_size = 1e-4 if self.items.has_asymptotes else 0.02  # a step that needs no check
        for _ in range(_SCORING_STEPS):
            steps = self._scoring_steps(values, counts, nodes)
            size = self.by_item([np.abs(step).max(axis=1) for step in steps])
            length = 1 / np.maximum(self._largest_in_tie(size) / _LONGEST_STEP, 1.0)
            for _ in range(_HALVINGS):
                trial, valid = self._moved(values, steps, length)
                if size.max() < safe_size and valid.all():
                    return trial
                after = self._objective(trial, self.log_p(trial, nodes), counts)
                gain = self._sum_in_tie(np.where(valid, after - before, -np.inf))
                worse = ~(gain >= -1e-9 * np.abs(before))  # NaN is worse too
                if not worse.any():
                    break
                length[worse] /= 2
            else:
                return self._moved(values, steps, length * ~worse)[0]
            values, before = trial, after
            if size.max() < 0.05:
                break
        return values

    def _sum_in_tie(self, by_item: Floats) -> Floats:
        return np.bincount(self.tie, by_item).astype(float, copy=False)[self.tie]

    def _largest_in_tie(self, by_item: Floats) -> Floats:
        most = np.zeros(len(by_item))
        np.maximum.at(most, self.tie, by_item)
        return most[self.tie]

    def _moved(
        self, values: list[Floats], steps: list[Floats], length: Floats
    ) -> tuple[list[Floats], Bools]:
        """The values after a step, and which items it leaves valid. The others stay."""
        moved, valid = [], []
        for group, own, step in zip(self.groups, values, steps, strict=True):
            trial = own + length[group.template.index, None] * step
            valid.append(group.valid(trial))
            moved.append(np.where(valid[-1][:, None], trial, own))
        return moved, self.by_item(valid)

    def _objective(self, values: list[Floats], log_p: Floats, counts: Floats) -> Floats:
        """Each item's Q."""
        fit = np.bincount(self.items.item_of_cell, np.einsum("cg,cg->c", counts, log_p))
        priors = [group.prior(own) for group, own in zip(self.groups, values, strict=True)]
        return fit + self.by_item([prior.log_density for prior in priors])

    def _scoring_steps(self, values: list[Floats], counts: Floats, nodes: Floats) -> list[Floats]:
        """Solve for each item's other parameters given its slope, then for each tie's slope."""
        reduced = [
            _reduced_to_slope(*group.scoring_equations(own, counts, nodes))
            for group, own in zip(self.groups, values, strict=True)
        ]
        # Tied slopes share their size, and each keeps its own sign.
        sign = np.where(self.by_item([own[:, 0] for own in values]) < 0, -1.0, 1.0)
        gradient = self._sum_in_tie(sign * self.by_item([r.slope_gradient for r in reduced]))
        information = self._sum_in_tie(self.by_item([r.slope_information for r in reduced]))
        slope_steps = sign * (gradient / information)
        steps: list[Floats] = []
        for group, others in zip(self.groups, reduced, strict=True):
            slope_step = slope_steps[group.template.index, None]
            steps.append(np.hstack([slope_step, others.step - slope_step * others.step_per_slope]))
        return steps


def _reduced_to_slope(gradient: Floats, information: Floats) -> _Reduced:
    """Block elimination: the slope's information becomes the Schur complement of the others'."""
    right_sides = np.stack([gradient[:, 1:], information[:, 1:, 0]], axis=2)
    solved = np.linalg.solve(information[:, 1:, 1:], right_sides)
    absorbed = (information[:, :1, 1:] @ solved)[:, 0]
    return _Reduced(
        slope_gradient=gradient[:, 0] - absorbed[:, 0],
        slope_information=np.maximum(information[:, 0, 0] - absorbed[:, 1], 1e-9),
        step=solved[..., 0],
        step_per_slope=solved[..., 1],
    )


def _free(item: Item, fixed: bool, fixed_slope: bool) -> list[bool]:
    """Whether the slope, each intercept, and the lower and upper asymptotes are estimated."""
    asymptotes = [item.model in ("3pl", "4pl"), item.model == "4pl"]
    return [
        free and not fixed
        for free in [not fixed_slope, *[True] * len(item.intercepts), *asymptotes]
    ]
