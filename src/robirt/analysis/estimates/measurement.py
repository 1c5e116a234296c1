"""How the answers measure a trait, as far as that bears on the figures for a population.

Items that were calibrated under one normal population are slightly off when its groups differ, and
far off when the groups took different booklets. So they move with the regression, to the joint
maximum, and their uncertainty enters its errors. The origin and unit of each scale stay put.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.newton import inverse
from robirt.analysis.estimates.regression import Layout, Posterior
from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel
from robirt.fitting.em import Specification
from robirt.fitting.parameters import ItemParameters
from robirt.fitting.score_vector import orthonormal_polynomials
from robirt.model.items import ItemTable

_DEGREES = 3  # of the polynomials that carry a score's posterior variance
_NEGLIGIBLE = 1e-9  # a node's share of a posterior
_RIGIDITY = 1e5  # of the origin and unit, over that which the answers give them


class CellScores(NamedTuple):
    """The derivatives of one scale's log-probabilities in some parameters."""

    scale: int
    items: ItemTable
    values: Floats  # (cells, slots, nodes)
    places: Ints  # (cells, slots): the parameter of each slot
    size: int

    def project(self, posterior: Posterior, degrees: int) -> tuple[Floats, Floats]:
        """Each respondent's score against polynomials that are orthonormal under their posterior.

        Returns (degrees + 1, rows, parameters), and the same for the trait's mean and log SD. The
        first layer is the posterior mean, and products of the others sum to the covariance.
        """
        responses, t = posterior.block.responses, self.scale
        answers = responses.answers(responses.cell_lookup(self.items))
        parts = np.zeros((degrees + 1, answers.n_rows, self.size))
        powers = _project(
            posterior.nodes, posterior.standing, t, self.values, self.places, *answers, parts
        )
        mean, variance = posterior.means[:, t], posterior.sds[t] ** 2
        powers[:, :, 1] -= 2 * mean * powers[:, :, 0]
        return parts, powers / variance

    def means(self, posterior: Posterior) -> Floats:
        """Each respondent's gradient, as far as their answers count."""
        return self.project(posterior, 0)[0][0] * posterior.p_standing[:, None]

    def covariances(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """The scores' posterior covariance, and that with the scale's coefficients and log SD."""
        parts, population = self.project(posterior, _DEGREES)
        root = np.sqrt(posterior.block.weights * posterior.p_standing)[:, None]
        parts, population = parts[1:] * root, population[1:3] * root
        flat, with_mean = parts.reshape(-1, self.size), parts[0] * population[0, :, :1]
        with_sd = population[:, :, 1].ravel() @ flat[: 2 * len(root)]
        return flat.T @ flat, np.column_stack([with_mean.T @ posterior.block.x, with_sd])


class Nuisance(NamedTuple):
    """The information on parameters that are of no interest themselves."""

    inverse: Floats  # of their own
    across: Floats  # (theirs, the population's)

    @property
    def regression(self) -> Floats:
        """How far they fall for each unit that a parameter of the population rises."""
        return self.inverse @ self.across


class FreeItems:
    """One scale's items, as a vector of departures from the one fit."""

    def __init__(
        self, items: ItemTable, scale: int, spec: Specification, nodes: Floats, counts: Floats
    ) -> None:
        """An item with a category that next to nobody chose rests on a prior, and stays fixed."""
        self.scale, self.nodes, self.items = scale, nodes, items.scales[items.traits[scale]]
        self.cells = np.flatnonzero(items.trait_of_item[items.item_of_cell] == scale)
        scant = self.items.item_of_cell[counts[self.cells].sum(axis=1) < 1]
        fixed = spec.restrained | {self.items.names[j] for j in scant}
        parameters = ItemParameters(self.items, fixed, spec.fixed_slopes, spec.tied, ())
        self.parameters, self.groups = parameters, parameters.groups
        self.start = [group.start() for group in self.groups]
        # A value departs by its sign times the parameter at its place. Tied slopes share one.
        self.signs = [group.free.astype(float) for group in self.groups]
        self.places, self.size = list[Ints](), int(parameters.tie.max()) + 1
        for group, signs in zip(self.groups, self.signs, strict=True):
            others = self.size + np.arange(signs[:, 1:].size).reshape(len(signs), -1)
            self.places.append(np.column_stack([parameters.tie[group.template.index], others]))
            signs[:, 0] *= np.where(group.template.slope < 0, -1, 1)
            self.size += others.size

    def values(self, departures: Floats) -> list[Floats]:
        triples = zip(self.start, self.signs, self.places, strict=True)
        return [start + signs * departures[places] for start, signs, places in triples]

    def log_prior(self, values: list[Floats]) -> float:
        """Minus infinity where the items are not valid."""
        pairs = list(zip(self.groups, values, strict=True))
        if not all((group.valid(own) | ~group.free.any(axis=1)).all() for group, own in pairs):
            return -np.inf
        return float(sum(group.prior(own).log_density.sum() for group, own in pairs))

    def cell_scores(self, values: list[Floats]) -> CellScores:
        shape = self.items.n_cells, max(places.shape[1] for places in self.places)
        scores, where = np.zeros((*shape, len(self.nodes))), np.zeros(shape, np.int64)
        for group, own, signs, places in zip(
            self.groups, values, self.signs, self.places, strict=True
        ):
            cells, width = group.template.cells, places.shape[1]
            derivatives = group.derivatives(own, self.nodes)[1] * signs[:, :, None, None]
            scores[cells, :width] = derivatives.transpose(0, 2, 1, 3)
            where[cells, :width] = places[:, None]
        return CellScores(self.scale, self.items, scores, where, self.size)

    def equations(self, values: list[Floats], counts: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the information that known traits would give."""
        gradient, information = np.zeros(self.size), np.zeros((self.size, self.size))
        for group, own, signs, places in zip(
            self.groups, values, self.signs, self.places, strict=True
        ):
            first, second = group.scoring_equations(own, counts[self.cells], self.nodes)
            np.add.at(gradient, places, signs * first)
            blocks = places[:, :, None], places[:, None, :]
            np.add.at(information, blocks, second * signs[:, :, None] * signs[:, None, :])
        return gradient, information

    def nuisance(self, complete: Floats, missing: Floats, across: Floats) -> Nuisance:
        """With the two directions held in which the items can trade places with the population."""
        shift, stretch = np.zeros((2, self.size))
        for group, start, places in zip(self.groups, self.start, self.places, strict=True):
            shift[places[:, 1 : 1 + group.n_steps]] = start[:, :1]
            stretch[places[:, 0]] = np.abs(start[:, 0])
        information = complete - missing + np.diag(np.diag(complete) == 0)
        for direction in (shift, stretch):
            pull = complete @ direction
            information += _RIGIDITY * np.outer(pull, pull) / (pull @ direction + 1e-300)
        return Nuisance(inverse(information), across)


def across_groups(
    layout: Layout, scale: int, by_group: Iterable[tuple[int, Floats]], size: int
) -> Floats:
    """The second part of `CellScores.covariances`, as information across all parameters."""
    across = np.zeros((size, layout.size))
    for group, covariance in by_group:
        own = np.append(
            layout.coefficients[scale, layout.columns(group)], layout.log_sds[scale, group]
        )
        across[:, own] -= covariance
    return across


@kernel
def _project(
    nodes: Floats, posteriors: Floats, scale: int, scores: Floats, places: Ints, starts: Ints,
    cells: Ints, parts: Floats,
) -> Floats:  # fmt: skip
    """Fill ``parts``, and return the same projections of theta and of its square."""
    n_layers, n_rows, _ = parts.shape
    powers, basis = np.zeros((n_layers, n_rows, 2)), np.zeros((n_layers + 1, len(nodes)))
    for i in range(n_rows):
        posterior, low, high = posteriors[i, scale], 0, len(nodes)
        while posterior[low] < _NEGLIGIBLE:
            low += 1
        while posterior[high - 1] < _NEGLIGIBLE:
            high -= 1
        first, last = np.uint32(low), np.uint32(high)
        orthonormal_polynomials(nodes, posterior, first, last, basis)
        for layer in range(n_layers):
            linear, square = 0.0, 0.0
            for g in range(first, last):
                basis[1 + layer, g] *= posterior[g]
                linear += basis[1 + layer, g] * nodes[g]
                square += basis[1 + layer, g] * nodes[g] ** 2
            powers[layer, i, 0], powers[layer, i, 1] = linear, square
            for t in range(starts[i], starts[i + 1]):
                cell = cells[t]
                for slot in range(scores.shape[1]):
                    total = 0.0
                    for g in range(first, last):
                        total += basis[1 + layer, g] * scores[cell, slot, g]
                    parts[layer, i, places[cell, slot]] += total
    return powers
