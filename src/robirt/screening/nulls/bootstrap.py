"""The parametric bootstrap of person-fit statistics.

A replicate takes the items, gaps and order of a real respondent, draws theta from a normal
approximation to that respondent's posterior, and answers by the item model.
"""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.methods import EAP
from robirt.scoring.scorers import block_scorer
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import ScreeningContext
from robirt.simulation.draw import draw_categories
from robirt.simulation.form import Form


class ParametricBootstrap:
    """Draws replicates: simulated honest respondents, each modelled on a real one."""

    def __init__(self, context: ScreeningContext, originals: Responses) -> None:
        self.model = context.model
        self.originals = originals
        keyings = dict(zip(originals.names, originals.keyings, strict=True))
        items = context.items
        keyed = (replace(item, keying=keyings.get(item.name, item.keying)) for item in items)
        self.form = Form(replace(items, items=tuple(keyed)))
        self.theta, self.se = self._posterior(context)

    def _posterior(self, context: ScreeningContext) -> tuple[Floats, Floats]:
        """The prior is moved to the sample first, which may lie far from the items' population."""
        items = context.items
        first = block_scorer(items, EAP(), context.model.bounds)(self.originals)
        theta, se = np.nan_to_num(first["theta"]), np.nan_to_num(first["se"], nan=1.0)
        sd = items.trait_sd
        widening = np.sqrt(np.maximum(theta.var(axis=0) + (se**2).mean(axis=0), sd**2)) / sd
        if np.abs(theta.mean(axis=0) - items.trait_mean).max() < 0.1 and widening.max() < 1.1:
            return theta, se
        covariance = items.trait_covariance * np.outer(widening, widening)
        moved = items.with_population(theta.mean(axis=0), covariance)
        second = block_scorer(moved, EAP(), context.model.bounds)(self.originals)
        return np.nan_to_num(second["theta"]), np.nan_to_num(second["se"])

    def draw(self, n: int, rng: np.random.Generator) -> Patterns:
        items = self.model.items
        rows = rng.integers(len(self.originals), size=n)
        theta = self.theta[rows] + self.se[rows] * rng.standard_normal(self.theta[rows].shape)
        replicates = replace(self.originals.take(rows), ids=None)
        respondent, column = replicates.as_grid()
        item = np.array([items.position.get(name, -1) for name in replicates.names])[column]
        known = np.maximum(item, 0)
        drawn = self.form.tick(draw_categories(items, theta[respondent], rng, known), known, rng)
        old = replicates.ticked.reshape(drawn.shape)
        ticked = np.where((old >= 0) & (item >= 0), drawn, old).reshape(replicates.ticked.shape)
        return Patterns(replace(replicates, ticked=ticked), self.model)
