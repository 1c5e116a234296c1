"""The answers as they were ticked, with what can be counted from them without any parameter."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.jit import kernel, unsigned
from robirt.model import priors
from robirt.model.items import ItemTable


class Formats:
    """How the items are answered. Those of one kind and number of options share a *format*.

    A *rating* has ordered options. A right/wrong item either has a key, and then its options were
    recorded, or is *scored*, and then a run of equal answers is no pattern. Items of two categories
    count as yes/no ratings if any of them is reversed.
    """

    def __init__(self, items: ItemTable, layout: Responses) -> None:
        keyings = dict(zip(layout.names, layout.keyings, strict=True))
        self.keyings = own = [keyings.get(item.name, item.keying) for item in items]
        keyed = np.array([keying.key is not None for keying in own])
        binary = (items.n_categories == 2) & ~keyed
        reverse = np.array([keying.reverse for keying in own])
        self.scored: Bools = binary & ~(binary & reverse).any()
        self.rating: Bools = ~(keyed | self.scored)
        self.n_options: Ints = np.maximum(
            [len(keying.categories or ()) for keying in own], items.n_categories
        )
        kinds = np.column_stack([self.n_options, self.scored, self.rating])
        distinct, self.of_item = np.unique(kinds, axis=0, return_inverse=True)
        self.sizes, self.is_scored = distinct[:, 0], distinct[:, 1] > 0
        # The options of all formats are numbered in one series.
        self.format_of_option = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.first_option = (np.cumsum(self.sizes) - self.sizes)[self.of_item]

        # Ratings on which a higher tick means less of the trait, where their scale has others.
        trait, falling = items.trait_of_item, reverse != np.array([i.slope < 0 for i in items])
        has_rising = np.bincount(trait, self.rating & ~falling, len(items.traits)) > 0
        self.reversible: Bools = self.rating & falling & has_rising[trait]
        self.two_poled: Bools = np.bincount(trait, self.reversible, len(items.traits)) > 0
        # By cell: twice its trait, plus 1 for such a rating.
        pole = 2 * trait + self.reversible
        self.pole_of_cell: Ints = pole[items.item_of_cell].astype(np.uint32)
        # By cell: a code for the trait and direction of a rating.
        self.content: Ints = np.where(self.rating, 2 * trait + falling, -1)[items.item_of_cell]
        # By cell: its chance's share for one option. A keyed item's wrong options share equally,
        # and so do its right ones.
        n_right = 1 + np.array([len(keying.also_right) for keying in own])
        n_wrong = np.maximum(self.n_options - items.n_categories + 2 - n_right, 1)
        item = items.item_of_cell
        self.option_share: Floats = 1 / np.where(
            items.category_of_cell, n_right[item], n_wrong[item]
        )

    @property
    def has_reversals(self) -> bool:
        return bool(self.reversible.any())

    @property
    def has_contrast(self) -> bool:
        """False if all items are ratings of one trait, in one direction."""
        return not self.content.min() == self.content.max() >= 0


class Ticks(NamedTuple):
    """Like `Answers`, with more about each answer."""

    starts: Ints
    cells: Ints
    options: Ints  # in the series of `Formats`
    favour: Floats  # the option's share of the person's other ticks in its format
    run: Ints  # equal ratings on this scale just before it; 0 after another scale's item
    repeats: Bools  # whether it continues that run
    by_trait: Ints  # each row's answers, counted from 0, in the order of their traits

    @classmethod
    def of(cls, block: Responses, items: ItemTable, formats: Formats, ordered: bool) -> "Ticks":
        lookup = block.cell_lookup(items)
        starts, cells = block.answers(lookup)
        first_option = formats.first_option[items.item_of_cell[lookup[:, 0]]]
        as_options = first_option[:, None] + np.arange(lookup.shape[1])
        options = block.answers(np.where(lookup >= 0, as_options, -1).astype(lookup.dtype)).cells
        favour = _favour(starts, options, formats.format_of_option, priors.FAVOURITE_TICKS)
        # Ratings carry over within a scale and format, and only in a known order.
        series = items.trait_of_item * len(formats.sizes) + formats.of_item
        if block.ordered_within_pages and block.pages:
            page = dict(
                zip(block.names, np.unique(block.pages, return_inverse=True)[1], strict=True)
            )
            series = series * len(page) + [page.get(name, 0) for name in items.names]
        in_order = ordered or block.ordered_within_pages
        series = np.where(formats.rating & in_order, series, -1)[items.item_of_cell]
        run, repeats = _runs(starts, cells, series, items.level_of_cell)
        trait = items.trait_of_item[items.item_of_cell].astype(np.uint32)
        by_trait = grouped(starts, cells, trait, len(items.traits))
        return cls(starts, cells, options, favour, run, repeats, by_trait)

    @property
    def answers(self) -> Answers:
        return Answers(self.starts, self.cells)

    def take(self, rows: Ints) -> tuple["Ticks", Ints]:
        """Some respondents' ticks, and the places that those have here."""
        starts, places = Answers(self.starts, np.arange(len(self.cells))).take(rows)
        by_answer = {name: getattr(self, name)[places] for name in self._fields[1:]}
        return Ticks(starts, **by_answer), places


@kernel
def _favour(starts: Ints, options: Ints, format_of_option: Ints, prior_ticks: float) -> Floats:
    favour, shares = np.empty(len(options), np.float32), np.zeros(len(format_of_option))
    by_format = np.zeros(format_of_option[-1] + 1)
    for i in range(len(starts) - 1):
        own = range(unsigned(starts[i]), unsigned(starts[i + 1]))
        shares[:], by_format[:] = prior_ticks, -1.0
        for t in own:
            shares[options[t]] += 1
        for option, own_format in enumerate(format_of_option):
            by_format[own_format] += shares[option]
        for option, own_format in enumerate(format_of_option):
            shares[option] = (shares[option] - 1) / by_format[own_format]
        for t in own:
            favour[t] = shares[options[t]]
    return favour


@kernel
def _runs(starts: Ints, cells: Ints, series: Ints, level: Ints) -> tuple[Ints, Bools]:
    run, repeats = np.empty(len(cells), np.uint8), np.empty(len(cells), np.bool_)
    for i in range(len(starts) - 1):
        last_series, last_level, length = -1, 0, 0
        for t in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            own_series, own_level = series[cells[t]], level[cells[t]]
            follows = (own_series == last_series) & (own_series >= 0)
            run[t], repeats[t] = min(length, 255) * follows, follows & (own_level == last_level)
            last_series, last_level, length = own_series, own_level, length * repeats[t] + 1
    return run, repeats


@kernel
def grouped(starts: Ints, cells: Ints, group: Ints, n_groups: int) -> Ints:
    """A counting sort, which keeps the order within each group."""
    order, places = np.empty(len(cells), np.uint32), np.zeros(n_groups + 1, np.int64)
    for i in range(len(starts) - 1):
        first, stop = unsigned(starts[i]), unsigned(starts[i + 1])
        if len(places) == 2:
            for t in range(first, stop):
                order[t] = t - first
            continue
        places[:] = 0
        for t in range(first, stop):
            places[group[cells[t]] + 1] += 1
        for d in range(1, len(places)):
            places[d] += places[d - 1]
        for t in range(first, stop):
            order[starts[i] + places[group[cells[t]]]] = t - first
            places[group[cells[t]]] += 1
    return order
