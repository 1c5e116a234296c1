"""The marginal likelihood of one scale in several groups, with its gradient and information.

A *point* is an array of (1 + groups, values), with the values laid out as in a `ScoreVector`. Its
first row is common to all, and each other row is what one group adds to it. So a hypothesis of
invariance is a set of entries that stay 0.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.data.matrix import sampled_rows
from robirt.engine import quadrature
from robirt.fitting import uncertainty
from robirt.fitting.em import PSEUDO_ANSWER
from robirt.fitting.parameters import ItemParameters
from robirt.fitting.score_vector import ScoreVector, WeightedAnswers, item_blocks
from robirt.model.items import ItemTable

_REACH = 7  # of the nodes, in SDs of all groups together
_FIRST_CYCLES = 4  # of EM, for a start at each group's mean and SD
_LEAST_EIGENVALUE = 1e-4  # of the information, as a share of what a known theta would give


class Information(NamedTuple):
    """Matrices over the entries of a point, which are numbered as in ``point.ravel()``.

    ``stacks`` is (matrices, 1 + groups, values, values): the information and, with sampling
    weights, the two sums of `ScoreVector.moments`. Each has the groups' total, then each group's.
    """

    stacks: Floats

    def between(self, rows: Ints, columns: Ints, matrix: int = 0) -> Floats:
        (r, i), (s, j) = (np.divmod(at, self.stacks.shape[-1]) for at in (rows[:, None], columns))
        # What two different groups add has no respondent in common.
        return self.stacks[matrix][np.maximum(r, s), i, j] * ((r == s) | (r * s == 0))

    def design_effect(self, entries: Ints, contrasts: Floats) -> float:
        """By how much the weights raise the variance of some ``contrasts`` of the gradient."""
        if len(self.stacks) == 1:
            return 1.0
        plain, weighted = (
            np.sum(contrasts * (self.between(entries, entries, matrix) @ contrasts))
            for matrix in (1, 2)
        )
        return float(weighted / plain) if plain > 0 else 1.0


class MultiGroup:
    """Each group has a normal trait. Its respondents count by sampling weight, times ``weights``.

    The metric is that of ``scale``, which describes all groups together.
    """

    def __init__(
        self,
        scale: ItemTable,
        groups: Sequence[Responses],
        weights: Sequence[Floats],
        fixed_slopes: Collection[str],
        restrained: Collection[str],
    ) -> None:
        self.scale, self.n_groups = scale, len(groups)
        self.parameters = ItemParameters(scale, (), fixed_slopes, (), restrained)
        self.vector = ScoreVector(self.parameters)
        self._samples = [_weighted(scale, *group) for group in zip(groups, weights, strict=True)]
        counts = np.array([_cell_counts(scale, sample) for sample in self._samples])
        self.n_answers: Floats = np.add.reduceat(
            counts, scale.first_cell, axis=1
        )  # (groups, items)

        mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
        longest = max(int(sample.answers.counts.max()) for sample in self._samples)
        spacing = 1.25 * quadrature.node_spacing(scale, sd / 2, longest)
        self.nodes = quadrature.make_nodes(mean - _REACH * sd, mean + _REACH * sd, spacing)
        self.start = np.zeros((1 + len(groups), self.vector.size))
        self.start[0] = self.vector.start()
        for group, own_counts in enumerate(counts):
            self._start_population(group)
            self._add_pseudo_answers(group, own_counts)

        # By value: its item, or -1; whether it can be estimated; and whether it can differ.
        self.item_of_value = np.full(self.vector.size, -1)
        self.is_free: Bools = np.zeros(self.vector.size, bool)
        self.may_differ: Bools = np.zeros(self.vector.size, bool)
        for own, place in zip(self.parameters.groups, self.vector.places, strict=True):
            self.item_of_value[place], self.is_free[place] = own.template.index[:, None], own.free
            self.may_differ[place[:, : 1 + own.n_steps]] = own.free[:, : 1 + own.n_steps]

    def _start_population(self, group: int) -> None:
        sample, common = self._samples[group], self.start[0]
        grid, nodes = self.vector.at(common, self.nodes).grid, self.nodes
        for _ in range(_FIRST_CYCLES):
            people = quadrature.expected_counts(grid, *sample.answers, sample.weights)[1] + 1e-12
            mean = float(np.average(nodes, weights=people))
            sd = max(np.average((nodes - mean) ** 2, weights=people) ** 0.5, nodes[1] - nodes[0])
            grid = grid.with_prior(quadrature.normal_log_weights(nodes, mean, sd))
        self.start[1 + group, -2:] = np.array([mean, np.log(sd)]) - common[-2:]

    def _add_pseudo_answers(self, group: int, counts: Floats) -> None:
        """A category that the group left unchosen gets a respondent who answered that item alone.

        That keeps the group's own threshold finite. They weigh at most half of what the common
        items expect, so they can only weaken the evidence of a difference.
        """
        share = self.joint(self.start, group).sum(axis=1)
        expected = share * self.n_answers[group, self.scale.item_of_cell]
        lacking = np.minimum(PSEUDO_ANSWER, expected / 2) - counts
        (starts, cells), weights, design = self._samples[group]
        added = np.flatnonzero(lacking > 0).astype(cells.dtype)
        starts = np.append(starts, starts[-1] + 1 + np.arange(len(added)))
        self._samples[group] = WeightedAnswers(
            Answers(starts, np.append(cells, added)),
            np.append(weights, lacking[added]),
            None if design is None else np.append(design, np.ones(len(added))),
        )

    def joint(self, point: Floats, group: int) -> Floats:
        """(cells, nodes): the chance of a node and then of an answer, in one group."""
        grid = self.vector.at(point[0] + point[1 + group], self.nodes).grid
        return np.exp(grid.log_p[:, : len(self.nodes)] + grid.log_prior)

    def expected_scores(self, point: Floats, item: int, theta: Floats) -> Floats:
        """(groups, points): an item's expected score, counted in the direction of the trait."""
        groups = zip(self.parameters.groups, self.vector.places, strict=True)
        own, place = next(pair for pair in groups if item in pair[0].template.index)
        row = np.flatnonzero(own.template.index == item)
        levels = self.scale.level_of_cell[own.template.cells[row[0]]]
        tables = (own.at(values[place]).take(row) for values in point[0] + point[1:])
        return np.array([levels @ table.curves(theta).p[0] for table in tables])

    def table(self, point: Floats, group: int) -> ItemTable:
        """One group's items and population."""
        values = point[0] + point[1 + group]
        items = self.parameters.table(self.vector.item_values(values))
        return items.with_population(values[-2:-1], np.exp(2 * values[-1:, None]))

    def is_valid(self, point: Floats) -> bool:
        """Whether thresholds and asymptotes are in order, for all groups and for what is common."""
        return all(
            own.valid(values[place]).all()
            for values in (point[0], *(point[0] + point[1:]))
            for own, place in zip(self.parameters.groups, self.vector.places, strict=True)
        )

    def objective(self, point: Floats) -> tuple[float, Floats]:
        """The log-likelihood and its gradient. The groups share any priors of the items equally."""
        total, gradient = 0.0, np.empty(point.shape)
        for row, (answers, weights, _) in enumerate(self._samples, 1):
            values = point[0] + point[row]
            tables = self.vector.at(values, self.nodes)
            counts, people, own_total = quadrature.expected_counts(tables.grid, *answers, weights)
            total, gradient[row] = total + own_total, self.vector.summed(tables, counts, people)
            for own, place in zip(self.parameters.groups, self.vector.places, strict=True):
                prior = own.prior(values[place])
                total += prior.log_density.sum() / self.n_groups
                gradient[row, place] += prior.gradient / self.n_groups
        gradient[0] = gradient[1:].sum(axis=0)
        return total, gradient

    def information(self, point: Floats) -> Information:
        groups = enumerate(self._samples, 1)
        each = np.stack([self._information(point[0] + point[row], own) for row, own in groups], 1)
        return Information(np.concatenate([each.sum(axis=1, keepdims=True), each], axis=1))

    def _information(self, values: Floats, sample: WeightedAnswers) -> Floats:
        """Complete less missing information (Louis, 1982), made positive definite."""
        sample = _thinned(sample, len(self.scale))
        moments, counts = self.vector.moments(self.vector.at(values, self.nodes), sample)
        complete = np.zeros(moments.shape[1:])
        for own, place in zip(self.parameters.groups, self.vector.places, strict=True):
            equations = own.scoring_equations(values[place], counts, self.nodes)
            complete[item_blocks(place)] = equations[1]
        complete[-2:, -2:] = (sample.weights.sum() + 1e-9) * np.diag([np.exp(-2 * values[-1]), 2])
        units = np.sqrt(np.outer(np.diag(complete), np.diag(complete)))
        estimated = np.append(self.is_free[:-2], [True, True])
        observed = (complete - moments[0]) * np.outer(estimated, estimated)
        sizes, axes = np.linalg.eigh(observed / units)
        moments[0] = (axes * np.maximum(np.abs(sizes), _LEAST_EIGENVALUE)) @ axes.T * units
        return moments


def _weighted(scale: ItemTable, responses: Responses, weights: Floats) -> WeightedAnswers:
    """Those who answered the scale."""
    answers = responses.answers(responses.cell_lookup(scale))
    rows, design = np.flatnonzero(answers.counts), responses.relative_weights
    return WeightedAnswers(
        answers.take(rows),
        (weights * design)[rows],
        None if responses.weights is None else design[rows],
    )


def _cell_counts(scale: ItemTable, sample: WeightedAnswers) -> Floats:
    weights = sample.weights.repeat(sample.answers.counts)
    return np.bincount(sample.answers.cells, weights, scale.n_cells).astype(float)


def _thinned(sample: WeightedAnswers, n_items: int) -> WeightedAnswers:
    """Enough respondents for the information, who stand for all."""
    answers, weights, design = sample
    sparsity = len(weights) * n_items / len(answers.cells)
    rows = sampled_rows(len(weights), round(uncertainty.ROWS * sparsity))
    return WeightedAnswers(
        answers.take(rows),
        weights[rows] * len(weights) / len(rows),
        None if design is None else design[rows],
    )
