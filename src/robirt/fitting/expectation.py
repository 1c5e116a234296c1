"""The E-step for the items: what a block of respondents contributes, given the current model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine import quadrature
from robirt.model.items import ItemTable
from robirt.scoring.multidimensional.posterior import JointPosterior, add_counts


class WeightedBlock(NamedTuple):
    responses: Responses
    weights: Floats  # how much each respondent counts
    by_trait: list[Answers] | None = None

    def split(self, lookups: list[Ints]) -> "WeightedBlock":
        """With the answers that each trait's lookup gives."""
        return self._replace(by_trait=self.by_trait or list(map(self.responses.answers, lookups)))


@dataclass
class Expected:
    """Sums over respondents. ``n``, ``first`` and ``second`` are moments of the traits."""

    counts: Floats  # (cells, nodes)
    n: Floats
    first: Floats
    second: Floats
    log_likelihood: float

    def __add__(self, other: "Expected") -> "Expected":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Expected(*(mine + theirs for mine, theirs in pairs))

    def add_people(self, trait: int, people: Floats, nodes: Floats) -> None:
        """Add respondents, spread over the nodes, to one trait's moments."""
        self.n[trait] += people.sum()
        self.first[trait] += people @ nodes
        self.second[trait, trait] += people @ nodes**2


def expect_separately(
    grids: list[quadrature.Grid], lookups: list[Ints], block: WeightedBlock
) -> Expected:
    """Uncorrelated traits: one grid and one cell lookup for each."""
    n, nodes = len(grids), grids[0].nodes
    by_trait = block.split(lookups).by_trait or []
    total = Expected(np.zeros(()), np.zeros(n), np.zeros(n), np.zeros((n, n)), 0.0)
    for trait, (grid, answers) in enumerate(zip(grids, by_trait, strict=True)):
        counts, people, log_likelihood = quadrature.expected_counts(grid, *answers, block.weights)
        total.counts = total.counts + counts if trait else counts
        total.log_likelihood += log_likelihood
        total.add_people(trait, people, nodes)
    return total


def expect_jointly(items: ItemTable, posterior: JointPosterior, block: WeightedBlock) -> Expected:
    """Correlated traits."""
    n, lookup = len(items.traits), block.responses.cell_lookup(items)
    total = Expected(
        np.zeros(posterior.grid.p.shape), np.zeros(n), np.zeros(n), np.zeros((n, n)), 0.0
    )
    for rows in posterior.chunks(len(block.responses)):
        answers = block.responses.answers(lookup, rows)
        weights = block.weights[rows] * (answers.counts > 0)
        at_nodes, log_factors = posterior.likelihoods(answers)
        found = posterior.moments(at_nodes)
        add_counts(posterior.grid, *answers, weights, at_nodes, total.counts)
        total.n += weights.sum()
        total.first += weights @ found.mean
        total.second += (found.mean.T * weights) @ found.mean
        total.second += np.tensordot(weights, found.covariance, 1)
        total.log_likelihood += float(weights @ (found.log_likelihood + log_factors))
    return total
