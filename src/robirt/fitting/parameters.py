"""Item parameters as a calibration holds them, their priors, and the M-step that moves them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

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


@dataclass(frozen=True)
class Group:
    """An ``ItemGroup``. Its values have a row per item: slope, intercepts, asymptotes' logits."""

    template: ItemGroup
    free: Bools
    restrained: Bools  # (items,)

    @property
    def n_steps(self) -> int:
        return self.template.n_categories - 1

    @property
    def guesses(self) -> Bools:
        """Which items have a free lower asymptote."""
        return self.free[:, 1 + self.n_steps :].sum(axis=1) > 0

    def start(self) -> Floats:
        items = self.template
        inside = np.clip(items.asymptotes, 1e-6, 1 - 1e-6)
        values = np.column_stack([items.slope, items.intercepts, np.log(inside / (1 - inside))])
        return values[:, : self.free.shape[1]]

    def at(self, values: Floats) -> ItemGroup:
        asymptotes = self.template.asymptotes
        if values.shape[1] > 1 + self.n_steps:
            asymptotes = np.where(self.free[:, -2:], sigmoid(values[:, -2:])[0], asymptotes)
        slope, intercepts = values[:, 0], values[:, 1 : 1 + self.n_steps]
        return replace(self.template, slope=slope, intercepts=intercepts, asymptotes=asymptotes)

    def valid(self, values: Floats) -> Bools:
        items = self.at(values)
        valid = (np.abs(items.slope) < 90) & (np.diff(items.asymptotes)[:, 0] > 0.05)
        valid &= ~self.guesses | (items.slope * self.template.slope > 0)
        if items.family is graded:
            valid &= (np.diff(items.intercepts) < 0).all(axis=1)
        return valid

    def running_off(self, values: Floats) -> Bools:
        far = self.guesses & (np.abs(values[:, 1]) > _RUNAWAY_INTERCEPT)
        return ~self.restrained & self.free[:, 0] & (far | (np.abs(values[:, 0]) > _RUNAWAY_SLOPE))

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

    def prior(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Each item's log prior density; its gradient; and the information that it adds."""
        mean, precision = np.zeros(values.shape), np.zeros(values.shape)
        if not (self.restrained.any() or self.guesses.any()):
            return np.zeros(len(values)), mean, precision
        precision[self.restrained, 0] = RESTRAINT_SLOPE_SD**-2
        precision[self.restrained, 1 : 1 + self.n_steps] = RESTRAINT_INTERCEPT_SD**-2
        # The slope's prior is lognormal, on its size; ``stretch`` is d(what is normal) / d(value).
        normal, stretch, guesses = values.copy(), np.ones(values.shape), self.guesses
        if guesses.any():
            for column, (centre, sd) in zip(
                (0, -2, -1), (LOG_SLOPE_PRIOR, LOWER_LOGIT_PRIOR, UPPER_LOGIT_PRIOR), strict=True
            ):
                mean[guesses, column], precision[guesses, column] = centre, sd**-2
            normal[guesses, 0] = np.log(np.abs(values[guesses, 0]))
            stretch[guesses, 0] = 1 / values[guesses, 0]
        precision *= self.free
        constant = np.log(np.where(precision > 0, precision / (2 * math.pi), 1.0))
        log_density = 0.5 * (constant - precision * (normal - mean) ** 2).sum(axis=1)
        gradient = -precision * (normal - mean) * stretch
        log_density[guesses] -= normal[guesses, 0]
        gradient[guesses, 0] -= stretch[guesses, 0]
        return log_density, gradient, precision * stretch**2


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
        self.groups: list[Group] = []
        for template in items.batches(256):
            members = [items[j] for j in template.index.tolist()]
            free = [_free(item, item.name in fixed, item.name in fixed_slopes) for item in members]
            width = template.n_categories
            width += 2 * (template.family is logistic and any(row[-2] for row in free))
            held = np.array([item.name in restrained for item in members])
            self.groups.append(Group(template, np.array(free)[:, :width], held))
        is_tied = np.array([name in tied for name in items.names])
        ties = np.where(is_tied, -1 - items.trait_of_item, np.arange(len(items)))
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
            table[items.cells] = items.family.log_curves(
                z, items.intercepts, items.asymptotes
            ).log_p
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
        for _ in range(3):
            steps = self._scoring_steps(values, counts, nodes)
            size = self.by_item([np.abs(step).max(axis=1) for step in steps])
            length = 1 / np.maximum(self._most(size) / 1.5, 1.0)
            for _ in range(12):
                trial, valid = self._moved(values, steps, length)
                if size.max() < (1e-4 if self.items.has_asymptotes else 0.02) and valid.all():
                    return trial
                after = self._objective(trial, self.log_p(trial, nodes), counts)
                gain = np.bincount(self.tie, np.where(valid, after - before, -np.inf))[self.tie]
                if not (worse := ~(gain >= -1e-9 * np.abs(before))).any():
                    break
                length[worse] /= 2
            else:
                return self._moved(values, steps, length * ~worse)[0]
            values, before = trial, after
            if size.max() < 0.05:
                break
        return values

    def _most(self, by_item: Floats) -> Floats:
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
        fit = np.bincount(self.items.item_of_cell, np.einsum("cg,cg->c", counts, log_p))
        return fit + self.by_item([g.prior(v)[0] for g, v in zip(self.groups, values, strict=True)])

    def _scoring_steps(self, values: list[Floats], counts: Floats, nodes: Floats) -> list[Floats]:
        """Solve for each item's other parameters given its slope, then for each tie's slope."""
        solutions, pulls, stiffness = [], [], []
        for group, own in zip(self.groups, values, strict=True):
            curves, derivatives = group.derivatives(own, nodes)
            seen = counts[group.template.cells]
            flat = (derivatives * group.free[:, :, None, None]).reshape(*own.shape, -1)
            expected = (curves.p * seen.sum(axis=1, keepdims=True)).reshape(len(own), 1, -1)
            _, prior_gradient, prior_information = group.prior(own)
            gradient = (flat @ seen.reshape(len(own), -1, 1))[..., 0] + prior_gradient
            information = (flat * expected) @ flat.transpose(0, 2, 1)
            diagonal = np.arange(own.shape[1])
            information[:, diagonal, diagonal] += prior_information + 1e-9
            both = np.stack([gradient[:, 1:], information[:, 1:, 0]], axis=2)
            solutions.append(np.linalg.solve(information[:, 1:, 1:], both))
            through = (information[:, :1, 1:] @ solutions[-1])[:, 0]
            pulls.append(gradient[:, 0] - through[:, 0])
            stiffness.append(np.maximum(information[:, 0, 0] - through[:, 1], 1e-9))
        sign = np.where(self.by_item([own[:, 0] for own in values]) < 0, -1.0, 1.0)  # ties keep it
        pull = np.bincount(self.tie, sign * self.by_item(pulls))
        slopes = sign * (pull / np.bincount(self.tie, self.by_item(stiffness)))[self.tie]
        steps: list[Floats] = []
        for group, solution in zip(self.groups, solutions, strict=True):
            slope = slopes[group.template.index, None]
            steps.append(np.hstack([slope, solution[..., 0] - slope * solution[..., 1]]))
        return steps


def _free(item: Item, fixed: bool, fixed_slope: bool) -> list[bool]:
    asymptotes = [item.model in ("3pl", "4pl"), item.model == "4pl"]
    return [
        free and not fixed
        for free in [not fixed_slope, *[True] * len(item.intercepts), *asymptotes]
    ]
