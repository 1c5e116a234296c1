"""Sinharay's (2017) signed likelihood-ratio test of preknowledge of named items.

With the ML estimates and greatest log-likelihoods l of the compromised, the secure and all items,

    sign(theta_compromised - theta_secure) sqrt(2 (l_compromised + l_secure - l_all))

is about standard normal without preknowledge.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.data import Responses
from robirt.data.codes import as_list, folded
from robirt.engine.pieces import Pieces, tabulate_pieces
from robirt.engine.roots import sum_at
from robirt.errors import InputError, listing, warn
from robirt.model.items import ItemTable, table_cache
from robirt.model.norms import EmpiricalNull
from robirt.scoring.estimate import Bounds
from robirt.scoring.estimators import ml_estimator
from robirt.screening.nulls.empirical import empirical_null, never_lower, upper_tail

_WIDESPREAD = 1.0  # a median statistic that ordinary misfit hardly explains


class Contrast(NamedTuple):
    """ML estimates and the statistic, as (respondents, scales); NaN without answers to compare."""

    theta_all: Floats
    theta_compromised: Floats
    theta_secure: Floats
    signed_lr: Floats

    @property
    def pooled(self) -> Floats:
        """The scales' statistics as one standard normal value per respondent."""
        n_scales = (~np.isnan(self.signed_lr)).sum(axis=1)
        return np.nansum(self.signed_lr, axis=1) / np.sqrt(np.where(n_scales, n_scales, np.nan))


@dataclass(frozen=True)
class PreknowledgeTest:
    items: ItemTable
    compromised: frozenset[str]
    bounds: Bounds
    null: EmpiricalNull = EmpiricalNull()  # noqa: RUF009

    @classmethod
    def of(cls, items: ItemTable, compromised: Any, bounds: Bounds) -> Self:
        """``compromised`` lists item names, or ranges of the table such as ``q1..q20``."""
        if items.has_cross_loadings:
            raise InputError("The test of preknowledge needs items that each measure one trait.")
        test = cls(items, frozenset(_named_items(items, compromised)), bounds)
        exposed = test._exposed
        if not set(items.trait_of_item[exposed]) & set(items.trait_of_item[~exposed]):
            raise InputError(
                "--compromised must name some items of a scale, and leave others to compare with."
            )
        return test

    @property
    def _exposed(self) -> Bools:
        return np.array([name in self.compromised for name in self.items.names])

    def among(self, pooled: Floats) -> Self:
        """The test with its null widened to these respondents' statistics.

        Preknowledge only raises the statistic, so the spread comes from the low side.
        """
        null = empirical_null(pooled, 1.0, side=-1)
        if null.centre > _WIDESPREAD:
            warn(
                "Most respondents do far better on the compromised items than the item table "
                "expects, so few stand out. If the table is right, add --exact-model."
            )
        return replace(self, null=never_lower(null))

    def __call__(self, block: Responses) -> Contrast:
        items, lookup = self.items, block.cell_lookup(self.items)
        estimator, log_p = ml_estimator(items, self.bounds), _log_p(items, self.bounds)
        item, exposed = items.item_of_cell[lookup], self._exposed

        def maximum(among: Bools) -> tuple[Floats, Floats]:
            answers = block.answers(np.where(among[item], lookup, np.int32(-1)))
            theta = np.where(answers.counts > 0, estimator.locate(answers), np.nan)
            return theta, sum_at(log_p, *answers, theta)[0]

        scales = []
        for trait in range(len(items.traits)):
            own = items.trait_of_item == trait
            theta, height = zip(*map(maximum, (own, own & exposed, own & ~exposed)), strict=True)
            ratio = 2 * np.maximum(height[1] + height[2] - height[0], 0.0)
            scales.append((*theta, np.sign(theta[1] - theta[2]) * np.sqrt(ratio)))
        return Contrast(*np.stack(scales, axis=2))

    def p(self, pooled: Floats) -> Floats:
        return upper_tail(self.null, pooled, 1.0)


@table_cache(maxsize=4)
def _log_p(items: ItemTable, bounds: Bounds) -> Pieces:
    return tabulate_pieces(items, lambda at: at.log_p[None], bounds)


def _named_items(items: ItemTable, listed: Any) -> list[str]:
    place = {folded(name): j for j, name in enumerate(items.names)} | items.position

    def find(name: str) -> int | None:
        return place.get(name, place.get(folded(name)))

    names: list[str] = []
    for entry in map(str, as_list(listed)):
        ends = [entry] * 2 if find(entry) is not None else entry.split("..")
        found = [j for end in ends if (j := find(end)) is not None]
        if not len(ends) == len(found) == 2:
            raise InputError(
                f"--compromised names {entry!r}, which is not an item or a range such as q1..q20. "
                f"The items are {listing(items.names)}."
            )
        names += items.names[min(found) : max(found) + 1]
    return names
