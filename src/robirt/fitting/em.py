"""Marginal maximum likelihood for the items and their population, by EM (Bock and Aitkin, 1981)."""

import operator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.engine.blocks import share_out
from robirt.fitting.acceleration import accelerate
from robirt.fitting.expectation import Expected, WeightedBlock, expect_jointly, expect_separately
from robirt.fitting.parameters import ItemParameters
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.progress import track
from robirt.scoring.multidimensional.posterior import JointPosterior, trait_nodes

PSEUDO_ANSWER = 0.5  # what an unchosen category is given, so that its threshold is finite
_ANSWERS_KEPT = 1 << 22  # fewer are sorted by trait once, and not in every cycle


@dataclass(frozen=True)
class Specification:
    """What is estimated.

    A trait with no ``fixed`` item is standard normal. One with some has its mean and variance
    estimated.
    """

    fixed: frozenset[str] = frozenset()
    fixed_slopes: frozenset[str] = frozenset()
    tied: frozenset[str] = frozenset()
    restrained: frozenset[str] = frozenset()
    unchosen: tuple[int, ...] = ()  # cells
    correlated: bool = False
    tolerance: float = 2e-5
    most_cycles: int = 1000

    def rough(self) -> "Specification":
        """For a fit that only prepares another."""
        return replace(self, tolerance=5e-3, most_cycles=40)


@dataclass(frozen=True)
class Solution:
    items: Model
    spec: Specification
    log_likelihood: float
    log_prior: float  # of the items
    n_respondents: int
    n_parameters: int
    cycles: int
    converged: bool
    nodes: Floats = field(repr=False)
    counts: Floats = field(repr=False)  # of answers, (cells, nodes)
    units: Floats = field(repr=False)  # of each trait, per unit of ``nodes``


class _State(NamedTuple):
    values: list[Floats]
    mean: Floats
    covariance: Floats


def solve(
    responses: Responses,
    start: ItemTable,
    spec: Specification,
    description: str,
    weights: Floats | None = None,
) -> Solution:
    """Run EM from ``start``. It begins again when an item needs a prior, or other nodes.

    Respondents count by their sampling weights, times any ``weights`` given here.
    """
    cycles = iter(track(count(1), description))
    weights = responses.relative_weights * (1.0 if weights is None else weights)
    problem = _Problem(responses, weights, start, spec)
    while True:
        # Expectation propagation only approximates the likelihood.
        slack = 0.05 if spec.correlated else 1e-9 * responses.size
        for iterate in accelerate(problem.step, problem.pack(problem.start), problem.valid, slack):
            cycle, state = next(cycles), problem.unpack(iterate.point)
            converged, running_off = iterate.change < spec.tolerance, problem.running_off(state)
            empty_cells = problem.empty_cells()
            if converged or running_off or empty_cells or cycle >= spec.most_cycles:
                break
            if cycle in (8, 16) and not problem.nodes_suit(problem.table(state)):
                break
        items = problem.table(state)
        if cycle >= spec.most_cycles or (
            converged and not (running_off or empty_cells) and problem.nodes_suit(items)
        ):
            return problem.solution(items, cycle, converged)
        restrained, unchosen = spec.restrained | running_off, spec.unchosen + empty_cells
        spec = replace(spec, restrained=restrained, unchosen=unchosen)
        problem = _Problem(responses, weights, items, spec)


class _Problem:
    """One EM map, on fixed nodes."""

    def __init__(
        self, responses: Responses, weights: Floats, items: ItemTable, spec: Specification
    ) -> None:
        self.items, self.spec = items, spec
        self.parameters = ItemParameters(
            items, spec.fixed, spec.fixed_slopes, spec.tied, spec.restrained
        )
        self.joint = spec.correlated or not items.is_separable
        self.anchored: Bools = np.zeros(len(items.traits), bool)
        self.anchored[items.trait_of_item[[name in spec.fixed for name in items.names]]] = True
        self.anchored |= len(spec.fixed) == len(items)
        self.most_answers = responses.most_answers
        self.nodes = self._nodes_for(items)
        self._log_p: Floats | None = None

        bare = replace(responses, ids=None, extra=None, times=None, weights=None)
        blocks = bare.even_blocks(max(1 << (13 if self.joint else 16), 40 * items.n_cells))
        self.tasks = [WeightedBlock(bare.take(rows), weights[rows]) for rows in blocks]
        lookup = responses.cell_lookup(items)
        self.n_respondents = sum(
            int(np.count_nonzero(bare.answers(lookup, rows).counts)) for rows in blocks
        )
        trait_of_lookup = items.trait_of_item[items.item_of_cell[lookup]]
        self.lookups: list[Ints] = [
            np.where(trait_of_lookup == trait, lookup, -1) for trait in range(len(items.traits))
        ]
        if responses.size < _ANSWERS_KEPT and not self.joint:
            self.tasks = [task.split(self.lookups) for task in self.tasks]
        values = [group.start() for group in self.parameters.groups]
        self.start = _State(values, items.trait_mean, items.trait_covariance)

    def _nodes_for(self, items: ItemTable) -> Floats:
        if self.joint:
            return trait_nodes(items, self.most_answers, 1.2)
        mean, sd = items.trait_mean, items.trait_sd
        spacing = quadrature.node_spacing(items, sd.min(), self.most_answers)
        return quadrature.make_nodes((mean - 6 * sd).min(), (mean + 6 * sd).max(), 1.25 * spacing)

    def nodes_suit(self, items: ItemTable) -> bool:
        mine, ideal = self.nodes, self._nodes_for(items)
        leeway = 0.05 * (ideal[-1] - ideal[0])
        covers = mine[0] < ideal[0] + leeway and mine[-1] > ideal[-1] - leeway
        return bool(covers and mine[1] - mine[0] < 1.15 * (ideal[1] - ideal[0]))

    def pack(self, state: _State) -> Floats:
        return np.concatenate([a.ravel() for a in (*state.values, state.mean, state.covariance)])

    def unpack(self, point: Floats) -> _State:
        like, arrays, at = self.start, [], 0
        for array in (*like.values, like.mean, like.covariance):
            arrays.append(point[at : at + array.size].reshape(array.shape))
            at += array.size
        *values, mean, covariance = arrays
        return _State(values, mean, covariance)

    def valid(self, point: Floats) -> bool:
        state = self.unpack(point)
        groups = zip(self.parameters.groups, state.values, strict=True)
        return (
            all(group.valid(values).all() for group, values in groups)
            and np.linalg.eigvalsh(state.covariance)[0] > 1e-3
        )

    def running_off(self, state: _State) -> frozenset[str]:
        groups = zip(self.parameters.groups, state.values, strict=True)
        running = self.parameters.by_item([group.running_off(values) for group, values in groups])
        return frozenset(self.items.names[j] for j in np.flatnonzero(running))

    def empty_cells(self) -> tuple[int, ...]:
        """The cells that only the inattentive chose, and that have no prior yet."""
        cells = np.flatnonzero(self.expected.counts.sum(axis=1) < PSEUDO_ANSWER).tolist()
        name = (self.items.names[j] for j in self.items.item_of_cell[cells])
        free = [cell for cell, own in zip(cells, name, strict=True) if own not in self.spec.fixed]
        return tuple(cell for cell in free if cell not in self.spec.unchosen)

    def step(self, point: Floats) -> tuple[Floats, float]:
        """The next point, and the objective at this one. It sets ``expected``, too."""
        state = self.unpack(point)
        if self.parameters.n_free or self._log_p is None:
            self._log_p = self.parameters.log_p(state.values, self.nodes)
        log_p = self._log_p
        self.expected = self._expect(state, log_p)
        groups = zip(self.parameters.groups, state.values, strict=True)
        self.log_prior = float(sum(group.prior(values)[0].sum() for group, values in groups))
        completed = replace(self.expected)
        objective = completed.log_likelihood + self.log_prior
        objective += self._add_pseudo_answers(state, log_p, completed)

        values = self.parameters.maximize(state.values, log_p, completed.counts, self.nodes)
        following = _State(values, *self._population(state, completed))
        return self.pack(self._standardized(following, completed.n)), objective

    def _log_weights(self, state: _State, trait: int) -> Floats:
        sd = float(np.sqrt(state.covariance[trait, trait]))
        return quadrature.normal_log_weights(self.nodes, state.mean[trait], sd)

    def _expect(self, state: _State, log_p: Floats) -> Expected:
        if self.joint:
            posterior = JointPosterior(self.items, self.nodes, log_p, state.mean, state.covariance)
            work = partial(expect_jointly, self.items, posterior)
        else:
            grid = quadrature.tabulate_grid(log_p, self.nodes, self.nodes)
            traits = range(len(state.mean))
            grids = [grid.with_prior(self._log_weights(state, t)) for t in traits]
            work = partial(expect_separately, grids, self.lookups)
        return reduce(operator.add, share_out(work, self.tasks))

    def _add_pseudo_answers(self, state: _State, log_p: Floats, expected: Expected) -> float:
        """Each unchosen category gets half a respondent, who answered that item alone."""
        log_prior = 0.0
        expected.counts = expected.counts.copy() if self.spec.unchosen else expected.counts
        for cell in self.spec.unchosen:
            trait = self.items.trait_of_item[self.items.item_of_cell[cell]]
            joint = log_p[cell] + self._log_weights(state, trait)
            evidence = np.logaddexp.reduce(joint)
            people = PSEUDO_ANSWER * np.exp(joint - evidence)
            expected.counts[cell] += people
            expected.add_people(trait, people, self.nodes)
            log_prior += PSEUDO_ANSWER * evidence
        return log_prior

    def _population(self, state: _State, expected: Expected) -> tuple[Floats, Floats]:
        n = expected.n + 1e-9
        mean = expected.first / n
        covariance = expected.second / np.sqrt(np.outer(n, n)) - np.outer(mean, mean)
        sd = np.sqrt(np.maximum(np.diag(covariance), 1e-2))
        correlation = _correlation(covariance if self.spec.correlated else state.covariance)
        if (short := 2e-3 - np.linalg.eigvalsh(correlation)[0]) > 0:  # traits that are all but one
            correlation = _correlation(correlation + short * np.eye(len(sd)))
        return mean, correlation * np.outer(sd, sd)

    def _standardized(self, state: _State, n: Floats) -> _State:
        """Parameter expansion: move the mean and SD found for a free trait into its items.

        This removes EM's slowest two directions. The items' priors pull on both, too.
        """
        if self.anchored.all():
            return state
        groups, trait = self.parameters.groups, self.items.trait_of_item
        slope = self.parameters.by_item([values[:, 0] for values in state.values])
        pulls = [group.prior(v)[1] for group, v in zip(groups, state.values, strict=True)]
        on_slope = self.parameters.by_item([pull[:, 0] for pull in pulls])
        on_shift = self.parameters.by_item(
            [pull[:, 1 : 1 + g.n_steps].sum(axis=1) for g, pull in zip(groups, pulls, strict=True)]
        )
        variance = np.diag(state.covariance)
        shift = np.where(self.anchored, 0.0, state.mean + np.bincount(trait, slope * on_shift) / n)
        pulled = np.clip(variance + np.bincount(trait, slope * on_slope) / n, 0.5, 2.0)
        stretch = np.where(self.anchored, 1.0, np.sqrt(pulled))
        moved = [values.copy() for values in state.values]
        for group, values in zip(groups, moved, strict=True):
            own = trait[group.template.index]
            values[:, 1 : 1 + group.n_steps] += (values[:, 0] * shift[own])[:, None]
            values[:, 0] *= stretch[own]
        sd = np.where(self.anchored, np.sqrt(variance), 1.0)
        covariance = _correlation(state.covariance) * np.outer(sd, sd)
        return _State(moved, state.mean * self.anchored, covariance)

    def table(self, state: _State) -> Model:
        items = Model.of(self.parameters.table(state.values))
        covariance = (state.covariance + state.covariance.T) / 2
        return items.with_population(state.mean, covariance)

    def solution(self, items: Model, cycles: int, converged: bool) -> Solution:
        n_traits, spec = len(items.traits), self.spec
        n_correlations = spec.correlated * n_traits * (n_traits - 1) // 2
        return Solution(
            items,
            spec,
            self.expected.log_likelihood,
            self.log_prior,
            self.n_respondents,
            self.parameters.n_free + n_correlations + 2 * int(self.anchored.sum()),
            cycles,
            converged,
            self.nodes,
            self.expected.counts,
            np.ones(n_traits),
        )


def _correlation(covariance: Floats) -> Floats:
    sd = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(sd, sd)
    np.fill_diagonal(correlation, 1.0)
    return correlation
