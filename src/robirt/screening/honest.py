"""Simulated honest respondents who resemble the real ones in traits, gaps and order of items."""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.methods import EAP
from robirt.screening.block import Block
from robirt.screening.statistic import Survey
from robirt.simulation.draw import draw_categories
from robirt.simulation.sheet import Form


class Twins:
    """Each twin answers the items of one real respondent, at traits drawn from their posterior."""

    def __init__(self, survey: Survey, originals: Responses) -> None:
        self.model = survey.model
        self.originals = replace(originals, ids=None, extra=None, times=None)
        keyings = dict(zip(originals.names, originals.keyings, strict=True))
        items = survey.items
        keyed = (replace(item, keying=keyings.get(item.name, item.keying)) for item in items)
        self.form = Form(replace(items, items=tuple(keyed)))
        self.theta, self.se = self._posterior(survey)

    def _posterior(self, survey: Survey) -> tuple[Floats, Floats]:
        """The prior is moved to the sample first, which may lie far from the items' population."""
        items = survey.items
        first = survey.scorer(items, EAP())(self.originals)
        theta, se = np.nan_to_num(first["theta"]), np.nan_to_num(first["se"], nan=1.0)
        sd = items.trait_sd
        widening = np.sqrt(np.maximum(theta.var(axis=0) + (se**2).mean(axis=0), sd**2)) / sd
        if np.abs(theta.mean(axis=0) - items.trait_mean).max() < 0.1 and widening.max() < 1.1:
            return theta, se
        covariance = items.trait_covariance * np.outer(widening, widening)
        moved = items.with_population(theta.mean(axis=0), covariance)
        second = survey.scorer(moved, EAP())(self.originals)
        return np.nan_to_num(second["theta"]), np.nan_to_num(second["se"])

    def draw(self, n: int, rng: np.random.Generator) -> Block:
        items = self.model.items
        rows = rng.integers(len(self.originals), size=n)
        theta = self.theta[rows] + self.se[rows] * rng.standard_normal(self.theta[rows].shape)
        twins = replace(self.originals.take(rows), ids=None)
        item = np.array([[items.position.get(name, -1) for name in twins.names]])
        if twins.starts is not None:  # each answer is drawn as a row of its own
            theta, item = theta.repeat(np.diff(twins.starts), axis=0), item.T[twins.columns]
        known = np.maximum(item, 0)
        drawn = self.form.tick(draw_categories(items, theta, rng, known), known, rng)
        old = twins.ticked.reshape(drawn.shape)
        ticked = np.where((old >= 0) & (item >= 0), drawn, old).reshape(twins.ticked.shape)
        return Block(replace(twins, ticked=ticked), self.model)
