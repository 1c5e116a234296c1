"""Simulated honest respondents who resemble the real ones in traits, gaps and order of items."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from robirt.arrays import Floats
from robirt.items import ItemTable
from robirt.limits import MAX_SLOPE
from robirt.methods import EAP
from robirt.responses import Responses
from robirt.screening.block import Block
from robirt.screening.statistic import Survey
from robirt.simulation.draw import draw_categories
from robirt.simulation.sheet import Form


@lru_cache(maxsize=16)
def _sharpened(items: ItemTable, factor: float) -> ItemTable:
    """The items as answered by someone whose slopes are ``factor`` times the usual."""
    if factor == 1:
        return items
    changed = []
    for item in items:
        by = min(factor, 0.99 * MAX_SLOPE / max(abs(item.slope), 1.0))
        slopes, intercepts = (
            tuple(by * v for v in part) for part in (item.slopes, item.intercepts)
        )
        changed.append(replace(item, slopes=slopes, intercepts=intercepts))
    return replace(items, items=tuple(changed))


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
        sd = np.sqrt(np.diag(items.trait_covariance))
        widening = np.sqrt(np.maximum(theta.var(axis=0) + (se**2).mean(axis=0), sd**2)) / sd
        covariance = items.trait_covariance * np.outer(widening, widening)
        moved = items.with_population(theta.mean(axis=0), covariance)
        second = survey.scorer(moved, EAP())(self.originals)
        return np.nan_to_num(second["theta"]), np.nan_to_num(second["se"])

    def draw(self, consistency: Floats, rng: np.random.Generator) -> Block:
        """One twin for each of ``consistency``, the factor on their slopes."""
        items = self.model.items
        rows = rng.integers(len(self.originals), size=len(consistency))
        theta = self.theta[rows] + self.se[rows] * rng.standard_normal(self.theta[rows].shape)
        twins = replace(self.originals.take(rows), ids=None)
        item_of_column = np.array([items.position.get(name, -1) for name in twins.names])
        ticked = twins.ticked.copy()
        for factor in np.unique(consistency).tolist():
            mine = np.flatnonzero(consistency == factor)
            if twins.starts is None:
                traits, places, item = theta[mine], mine, item_of_column[None]
            else:  # each answer is drawn as a row of its own
                row = np.repeat(np.arange(len(twins)), np.diff(twins.starts))
                places = np.flatnonzero(consistency[row] == factor)
                traits, item = theta[row[places]], item_of_column[twins.columns][places, None]
            known = np.maximum(item, 0)
            categories = draw_categories(_sharpened(items, factor), traits, rng, known)
            old = ticked[places].reshape(categories.shape)
            new = np.where((old >= 0) & (item >= 0), self.form.tick(categories, known, rng), old)
            ticked[places] = new.reshape(ticked[places].shape)
        return Block(replace(twins, ticked=ticked), self.model)
