"""Response patterns with what several statistics need of them, each worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, Self, TypeVar

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.pieces import Pieces, tabulate_pieces
from robirt.engine.roots import each_at, sum_at
from robirt.engine.scans import cell_sums
from robirt.model.items import CurveFunction, Curves, Item, ItemTable, Keying, table_cache
from robirt.scoring.blocks import BlockScorer
from robirt.scoring.estimate import Bounds
from robirt.scoring.estimators import ml_estimator
from robirt.screening.slots import Slots

Value = TypeVar("Value")

FEWEST_ANSWERS = 3


class PatternStatus(IntEnum):
    """Whether a pattern of answers can be judged."""

    JUDGED = 0
    AT_ONE_END = 1  # on each scale every answer is the lowest, or every answer the highest
    TOO_FEW = 2
    NO_ANSWERS = 3


@dataclass(frozen=True)
class MeasurementModel:
    """The items, and with cross-loadings the scorer that finds their joint ML estimate.

    Unless ``is_fitted``, the items have names, categories and scales, but no parameters to use.
    """

    items: ItemTable
    bounds: Bounds
    joint: BlockScorer | None = None
    is_fitted: bool = True

    @classmethod
    def unfitted(cls, layout: Responses, scales: Mapping[str, str] | None, bounds: Bounds) -> Self:
        scale_of_item = tuple(map((scales or {}).get, layout.names))
        return cls(
            _unfitted_items(layout.names, layout.keyings, scale_of_item), bounds, None, False
        )

    def slots(self, layout: Responses) -> Slots:
        """Blocks share their layout, and hashing that again can take as long as an index does."""
        names, keyings, slots = vars(self).get("_slots", (None, None, None))
        if names is not layout.names or keyings is not layout.keyings:
            slots = Slots.of(layout, self.items)
            vars(self)["_slots"] = layout.names, layout.keyings, slots
        return slots

    @property
    def item_bounds(self) -> Bounds:
        """The range of theta along an item's own direction, which cross-loadings widen."""
        if self.joint is None:
            return self.bounds
        reach = 2 * max(map(abs, self.bounds))
        return -reach, reach


@lru_cache(maxsize=8)
def _unfitted_items(
    names: tuple[str, ...], keyings: tuple[Keying, ...], scales: tuple[str | None, ...]
) -> ItemTable:
    items = []
    for name, keying, scale in zip(names, keyings, scales, strict=True):
        if keying.n_categories < 2:  # everyone gave the same answer, or none
            keying = Keying()
        steps = (0.0,) * max(keying.n_categories - 1, 1)
        items.append(Item(name, "gpcm", (1.0,), steps, scale=scale, keying=keying))
    return ItemTable(tuple(items))


@table_cache(maxsize=32)
def _pieces(items: ItemTable, curves: CurveFunction, bounds: Bounds, per_item: bool) -> Pieces:
    return tabulate_pieces(items, curves, bounds, per_item=per_item)


@table_cache(maxsize=8)
def directions(items: ItemTable) -> Floats:
    """(items, traits): an item's curves are functions of its row times the traits."""
    return items.loadings / np.array([item.slope or 1.0 for item in items])[:, None]


@table_cache(maxsize=8)
def _ends(items: ItemTable) -> Ints:
    """For each cell: 1 if it is the answer that points furthest up the trait, -1 down, else 0."""
    item, category = items.item_of_cell, items.category_of_cell
    end = (category == items.n_categories[item] - 1).astype(int) - (category == 0)
    slope = items.loadings[np.arange(len(items)), items.trait_of_item]
    return np.where(slope[item] < 0, -end, end)


def row_sums(values: Floats, answers: Answers) -> Floats:
    """The sum of each row's values, which lie along the last axis."""
    answered = answers.counts > 0
    sums = np.zeros((*values.shape[:-1], answers.n_rows))
    sums[..., answered] = np.add.reduceat(values, answers.starts[:-1][answered], axis=-1)
    return sums


def pooled(values: Floats) -> Floats:
    """The sum over traits of (..., traits, rows)."""
    return values[..., 0, :] if values.shape[-2] == 1 else values.sum(axis=-2)


def ratio(above: Floats, below: Floats | Ints) -> Floats:
    """``above / below``; NaN unless ``below`` is positive."""
    return above / np.where(below > 0, below, np.nan)


def centred_log_p(at: Curves) -> Floats:
    return (at.log_p - at.expect(at.log_p))[None]


def item_moments(at: Curves) -> Floats:
    """The curves of `Moments`."""
    w, s = centred_log_p(at)[0], at.score
    ww, ss = w * w, s * s
    return np.stack([at.expect(m) for m in (ww, w * s, ss, ww * w, ww * s, w * ss, ss * s, at.p)])


class Moments(NamedTuple):
    """Means of products of the centred log-probability ``w`` and the score ``s``, and of ``P``."""

    ww: Floats
    ws: Floats
    ss: Floats  # the information
    www: Floats
    wws: Floats
    wss: Floats
    sss: Floats
    p: Floats


class Memoized:
    """Lets statistics share work. Unlike ``cached_property``, it takes no lock across threads."""

    def once(self, work: Callable[[Self], Value]) -> Value:
        """``work(self)``, kept for the next one who asks."""
        kept = vars(self).setdefault("_kept", {})
        if work not in kept:
            kept[work] = work(self)
        return kept[work]


class Patterns(Memoized):
    """The response patterns of some respondents.

    Curves are taken at the ML estimates. A trait whose estimate is at a bound adds nothing.
    """

    def __init__(self, responses: Responses, model: MeasurementModel) -> None:
        self.responses, self.model, self.items = responses, model, model.items

    def __len__(self) -> int:
        return len(self.responses)

    @property
    def lookup(self) -> Ints:
        return self.once(_lookup)

    @property
    def slots(self) -> Slots:
        return self.model.slots(self.responses)

    @property
    def ticks(self) -> Answers:
        """``answers`` with ``slots`` in place of cells."""
        return self.once(_ticks)

    @property
    def answers(self) -> Answers:
        """The answers to all scales, in presented order."""
        return self.once(_answers)

    @property
    def options(self) -> Answers:
        """``answers`` as `Responses.ticked_options` gives them."""
        return self.once(_options)

    @property
    def by_trait(self) -> list[Answers]:
        return self.once(_by_trait)

    def totals(self, terms: Floats) -> list[Floats]:
        """For each trait, (terms, rows): the sums of up to eight ``terms``, (terms, cells)."""
        if len(self.items.traits) == 1:
            return [cell_sums(terms.take(self.slots.cell, axis=1), *self.ticks)]
        return [cell_sums(terms, *answers) for answers in self.by_trait]

    @property
    def theta(self) -> Floats:
        """The ML estimates, (rows, traits); NaN without answers."""
        return self.once(_theta)

    @property
    def inside(self) -> Bools:
        """(rows, traits): whether the ML estimate lies within the bounds."""
        return self.once(_inside)

    @property
    def estimated(self) -> Bools:
        return np.logical_or.reduce(self.inside, axis=1)

    @property
    def status(self) -> Ints:
        """Each row's `PatternStatus`."""
        return self.once(_status)

    @property
    def agreement(self) -> Floats:
        """How often the respondent would give the same answer again, by the model."""
        return ratio(pooled(self.moments.p), self.answers.counts)

    @property
    def moments(self) -> Moments:
        """As ``sums`` gives them, with the traits at a bound."""
        return self.once(_moments)

    def sums(
        self, curves: CurveFunction, *, per_item: bool = False, bounded: bool = False
    ) -> Floats:
        """Stacked curves summed over each trait's answers: (curves, traits, rows).

        ``curves`` must be a module's function, since its table is kept. With ``bounded``, traits at
        a bound count too.
        """
        if self.model.joint is not None:  # the traits cannot be told apart
            return row_sums(self.each(curves, bounded=bounded), self.answers)[:, None]
        pieces = _pieces(self.items, curves, self.model.bounds, per_item)
        counted = ~np.isnan(self.theta) if bounded else self.inside
        parts = []
        for answers, theta, counts in zip(self.by_trait, self.theta.T, counted.T, strict=True):
            parts.append(sum_at(pieces, *answers, np.ascontiguousarray(theta)))
            if not counts.all():
                parts[-1][:, np.flatnonzero(~counts)] = 0.0
        return parts[0][:, None] if len(parts) == 1 else np.stack(parts, axis=1)

    def each(self, curves: CurveFunction, *, bounded: bool = False) -> Floats:
        """Stacked curves for each of ``answers``: (curves, answers). Otherwise as ``sums``."""
        pieces = _pieces(self.items, curves, self.model.item_bounds, False)
        starts, cells = self.answers
        if len(self.items.traits) == 1:
            values = each_at(pieces, starts, cells, np.ascontiguousarray(self.theta[:, 0]))
        else:
            values = each_at(pieces, np.arange(len(cells) + 1), cells, self._theta_of_answers())
        if not bounded and not self.inside.all():
            values[:, ~self.counted] = 0.0
        return values

    @property
    def counted(self) -> Bools:
        """For each of ``answers``, whether it bears on a trait that is within the bounds."""
        rows, item = self.answers.row_of_answer, self.items.item_of_cell[self.answers.cells]
        if self.model.joint is None:
            return self.inside[rows, self.items.trait_of_item[item]]
        return (self.inside @ (self.items.loadings != 0).T)[rows, item]

    def _theta_of_answers(self) -> Floats:
        rows, item = self.answers.row_of_answer, self.items.item_of_cell[self.answers.cells]
        if self.model.joint is None:
            return self.theta[rows, self.items.trait_of_item[item]]
        theta = np.einsum("at,at->a", np.nan_to_num(self.theta)[rows], directions(self.items)[item])
        return np.clip(theta, *self.model.item_bounds)

    def position(self, nth: Floats) -> Floats:
        """Where each row's ``nth`` answer, from 1, was presented: skipped items count too."""
        found, rows = nth.astype(float), np.flatnonzero((nth >= 1) & (nth <= self.answers.counts))
        index = nth[rows].astype(int) - 1
        found[rows] = self.responses.position(self.lookup, self.answers, rows, index)
        return found


def _lookup(patterns: Patterns) -> Ints:
    return patterns.responses.cell_lookup(patterns.items)


def _ticks(patterns: Patterns) -> Answers:
    return patterns.slots.ticks(patterns.responses)


def _answers(patterns: Patterns) -> Answers:
    return patterns.responses.answers(patterns.lookup)


def _options(patterns: Patterns) -> Answers:
    return patterns.responses.ticked_options(patterns.lookup)


def _by_trait(patterns: Patterns) -> list[Answers]:
    items, responses = patterns.items, patterns.responses
    if len(items.traits) == 1:
        return [patterns.answers]
    if responses.is_fixed_form:
        lookup = patterns.lookup
        of_column = items.trait_of_item[items.item_of_cell[lookup[:, 0]]]
        own = (np.flatnonzero(of_column == t) for t in range(len(items.traits)))
        return [
            replace(responses, ticked=responses.ticked.take(j, 1)).answers(lookup[j]) for j in own
        ]
    starts, cells = patterns.answers
    trait = items.trait_of_item[items.item_of_cell].astype(np.int32)[cells]
    places = (np.flatnonzero(trait == t) for t in range(len(items.traits)))
    return [Answers(np.searchsorted(mine, starts), cells[mine]) for mine in places]


def _theta(patterns: Patterns) -> Floats:
    assert patterns.model.is_fitted
    if patterns.model.joint is not None:
        return patterns.model.joint(patterns.responses)["theta"]
    # A cell's curves do not depend on its trait, so one table serves every scale.
    estimator = ml_estimator(patterns.items, patterns.model.bounds)
    return np.stack([estimator.locate(answers) for answers in patterns.by_trait], axis=1)


def _inside(patterns: Patterns) -> Bools:
    return (patterns.theta > patterns.model.bounds[0]) & (patterns.theta < patterns.model.bounds[1])


def _status(patterns: Patterns) -> Ints:
    at_one_end = ~patterns.estimated if patterns.model.is_fitted else np.ones(len(patterns), bool)
    if at_one_end.any():
        ends = _ends(patterns.items)[None].astype(float)
        for answers in patterns.by_trait:
            at_one_end &= np.abs(cell_sums(ends, *answers)[0]) == answers.counts
    status, counts = at_one_end.astype(np.uint8), patterns.answers.counts
    status[counts < FEWEST_ANSWERS] = PatternStatus.TOO_FEW
    status[counts == 0] = PatternStatus.NO_ANSWERS
    return status


def _moments(patterns: Patterns) -> Moments:
    return Moments(*patterns.sums(item_moments, per_item=True, bounded=True))
