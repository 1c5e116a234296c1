"""The E-step: what a block of respondents contributes, given the current model."""

from dataclasses import dataclass

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.model.items import ItemTable
from robirt.scoring.blocks import answers_per_trait
from robirt.scoring.mixture.behaviours import Sums
from robirt.scoring.mixture.evidence import Haste
from robirt.scoring.mixture.inference import Engine
from robirt.scoring.mixture.layout import COUNTS


@dataclass
class Expected:
    """Sums over respondents. ``n``, ``first`` and ``second`` are moments of the traits."""

    counts: Floats  # (cells, nodes)
    n: Floats
    first: Floats
    second: Floats
    log_likelihood: float
    behaviours: Sums | None = None

    def __add__(self, other: "Expected") -> "Expected":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Expected(*(None if a is None else a + b for a, b in pairs))  # type: ignore[arg-type]

    def add_people(self, trait: int, people: Floats, nodes: Floats) -> None:
        """Add respondents, spread over the nodes, to one trait's moments."""
        self.n[trait] += people.sum()
        self.first[trait] += people @ nodes
        self.second[trait, trait] += people @ nodes**2


def expect_separately(
    grids: list[quadrature.Grid], lookups: list[Ints], task: tuple[Responses, Haste | None]
) -> Expected:
    """Attentive respondents and uncorrelated traits: one grid and one cell lookup per trait."""
    n, nodes = len(grids), grids[0].nodes
    total = Expected(np.zeros(()), np.zeros(n), np.zeros(n), np.zeros((n, n)), 0.0)
    for trait, (grid, lookup) in enumerate(zip(grids, lookups, strict=True)):
        counts, people, log_likelihood = quadrature.expected_counts(grid, *task[0].answers(lookup))
        total.counts = total.counts + counts if trait else counts
        total.log_likelihood += log_likelihood
        total.add_people(trait, people, nodes)
    return total


def expect_jointly(
    items: ItemTable, engine: Engine, hurried: Floats | None, task: tuple[Responses, Haste | None]
) -> Expected:
    """The mixture, correlated traits, or both. ``hurried`` is None when everyone is attentive."""
    block, times = task
    answers = block.answers(block.cell_lookup(items))
    evidence = times.evidence(hurried) if times and hurried is not None else None
    found = engine(answers, evidence, COUNTS)
    posterior, answered = found.posterior, answers.counts > 0
    if found.covariance is None:
        counted = answers_per_trait(items, answers) > 0
        second = np.diag(((found.mean**2 + found.variance) * counted).sum(axis=0))
    else:
        counted = np.broadcast_to(answered[:, None], found.mean.shape)
        second = found.mean[answered].T @ found.mean[answered]
        second += found.covariance[answered].sum(axis=0)
    expected = Expected(
        posterior.counts[0],
        counted.sum(axis=0).astype(float),
        (found.mean * counted).sum(axis=0),
        second,
        float(found.log_likelihood[answered].sum()),
    )
    if hurried is not None:
        rapid = times.counts(hurried, posterior.weights) if times else np.zeros((2, 2))
        expected.log_likelihood += times.log_likelihood(hurried) if times else 0.0
        expected.behaviours = Sums.of(posterior, answered, rapid)
    return expected
