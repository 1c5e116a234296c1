"""Checked responses, and blocks of them as the kernels read them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data.checks import NO_PLACE, Checks
from robirt.data.sampling import canonical_order, row_keys, with_checks
from robirt.engine.blocks import ANSWERS_PER_BLOCK, even_blocks, row_blocks
from robirt.engine.jit import kernel
from robirt.forks import require_polars_threads
from robirt.model.items import ItemTable, Keying

if TYPE_CHECKING:
    import polars as pl

MISSING = -1
_DENSE_SHARE = 0.25  # with at least this share of the cells answered, a matrix is smaller
_SMALL_MATRIX = 1 << 16

TimedBy = Literal["item", "page", "total"]


class Records(NamedTuple):
    """Answers as given, one by one, sorted by respondent.

    Each respondent's are in the order shown if ``own_order``, and otherwise in that of the items.
    """

    n_rows: int
    person: Ints
    item: Ints
    ticked: Ints
    times: Floats | None
    own_order: bool
    of_whole: tuple[int, int] | None = None  # if these are a part: all respondents and answers


class Answers(NamedTuple):
    """Each respondent's answers in presented order: row i is ``cells[starts[i]:starts[i + 1]]``."""

    starts: Ints  # int64
    cells: Ints  # uint32

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def row_of_answer(self) -> Ints:
        return np.repeat(np.arange(self.n_rows), self.counts)

    def take(self, rows: Ints) -> "Answers":
        starts, places = ragged_rows(self.starts, rows)
        return Answers(starts, self.cells[places])


@dataclass(frozen=True, eq=False)
class Responses:
    """Answers as ticked, as places in each item's ``Keying.categories``, with ``MISSING`` for none.

    Dense: ``ticked`` is C-ordered int8, (respondents, items), with the columns in presented order.
    Sparse: it is flat, without ``MISSING``; row i is ``ticked[starts[i]:starts[i + 1]]`` in that
    respondent's presented order, and ``columns`` (int32) gives each answer's place in ``names``.
    ``times`` (seconds, NaN for none) has the shape of ``ticked``. Where only the time of a page or
    of the whole was recorded (``timed_by``), it is divided evenly: a page's over the items shown
    there, answered or not, and the total over those answered.
    """

    names: tuple[str, ...]
    keyings: tuple[Keying, ...]
    ticked: Ints
    starts: Ints | None = None
    columns: Ints | None = None
    times: Floats | None = None
    ids: "pl.Series | None" = None  # None numbers the rows from ``first_row``
    first_row: int = 1
    extra: "pl.DataFrame | None" = field(default=None, repr=False)  # other columns asked for
    ordered: bool = True  # False when the order of presentation is unknown
    ordered_within_pages: bool = False  # pages were shuffled whole; ``ordered`` is then False
    pages: tuple[str, ...] | None = None  # the page of each of ``names``
    timed_by: TimedBy = "item"
    checks: Checks | None = None
    durations: Floats | None = None  # each respondent's total time, in the unit of its column
    weights: Floats | None = None  # sampling weights as given; a fit uses ``relative_weights``
    filled: Bools | None = None  # like ``ticked``: the blanks that it holds as wrong answers
    index: Any = field(default=None, repr=False)  # of a pandas frame with a row per respondent

    @classmethod
    def from_categories(cls, categories: Ints, items: ItemTable) -> Self:
        """Wrap scored categories from 0, in item order, without checking them."""
        keyings = tuple(Keying(tuple(range(i.n_categories)), i.keying.reverse) for i in items)
        ticked = np.array(categories, dtype=np.int8, order="C")
        for j, keying in enumerate(keyings):
            if keying.reverse:
                answered = ticked[:, j] != MISSING
                ticked[answered, j] = keying.n_categories - 1 - ticked[answered, j]
        return cls(items.names, keyings, ticked)

    @classmethod
    def from_records(
        cls, names: tuple[str, ...], keyings: tuple[Keying, ...], records: Records, **rest: Any
    ) -> Self:
        """Dense, unless respondents have their own orders or a matrix would be mostly blank."""
        n_rows, person, item, ticked, times, own_order, of_whole = records
        n_people, n_answers = of_whole or (n_rows, len(ticked))
        is_mostly_blank = n_people * len(names) > max(_SMALL_MATRIX, n_answers / _DENSE_SHARE)
        if own_order or is_mostly_blank:
            starts = np.concatenate([[0], np.cumsum(np.bincount(person, minlength=n_rows))])
            columns = item.astype(np.int32, copy=False)
            return cls(names, keyings, ticked, starts, columns, times, **rest)
        matrix, seconds = np.full((n_rows, len(names)), MISSING, np.int8), None
        matrix[person, item] = ticked
        if times is not None:
            seconds = np.full(matrix.shape, np.nan)
            seconds[person, item] = times
        return cls(names, keyings, matrix, times=seconds, **rest)

    def __len__(self) -> int:
        return len(self.ticked) if self.starts is None else len(self.starts) - 1

    @property
    def size(self) -> int:
        """How many answers are held. On a fixed form, the blanks count too."""
        return self.ticked.size

    @property
    def row_size(self) -> float:
        return self.size / max(len(self), 1)

    @property
    def is_fixed_form(self) -> bool:
        """Whether everyone has a place for every item, in one order. Such data are held dense."""
        return self.starts is None

    @property
    def common_order(self) -> tuple[str, ...] | None:
        """The items as everyone was shown them; None if that differs, or is unknown."""
        return self.names if self.ordered and self.is_fixed_form else None

    @property
    def most_answers(self) -> int | None:
        """The length of the longest test taken; None on a fixed form, where it is all the items."""
        return None if self.starts is None else int(np.diff(self.starts).max())

    @property
    def sparsity(self) -> int:
        """About how many respondents it takes to get one answer to an item."""
        return max(1, round(len(self) * len(self.names) / max(self.ticked.size, 1)))

    @cached_property
    def relative_weights(self) -> Floats:
        """The sampling weights, averaging 1 among those who have both answers and weight.

        So their unit changes nothing, and a prior weighs as much as it does without them.
        """
        if self.weights is None:
            return np.ones(len(self))
        counted = self.weights[(self.count_by_row(self.ticked != MISSING) > 0) & (self.weights > 0)]
        return self.weights / counted.mean() if len(counted) else self.weights

    @property
    def design_effect(self) -> float:
        """Kish's factor, by which unequal sampling weights raise the variance of a mean."""
        return float((self.relative_weights**2).mean() / self.relative_weights.mean() ** 2)

    def without_weightless(self) -> Self:
        """Those who count in a fit: all but the respondents whose sampling weight is 0."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def id_column(self) -> "pl.Series":
        import polars as pl

        if self.ids is None:
            return pl.Series("id", np.arange(self.first_row, self.first_row + len(self)))
        return self.ids.alias("id")

    def blocks(self, size: int = ANSWERS_PER_BLOCK, *, dense: bool = False) -> list[slice]:
        """Row blocks of about ``size`` answers; with ``dense``, counting unanswered items too."""
        row_size = len(self.names) if dense else self.row_size
        return row_blocks(len(self), row_size, size)

    def even_blocks(self, least_answers: int) -> list[slice]:
        """Row blocks for work that is repeated in every cycle of a fit."""
        return even_blocks(len(self), int(np.count_nonzero(self.ticked != MISSING)), least_answers)

    def take(self, rows: slice | Ints) -> Self:
        """Some respondents, with their ids. A slice shares memory."""
        if self.extra is not None:
            require_polars_threads()
        picked: slice | Ints = rows
        starts, first_row, ids = None, 1, self.ids
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            first_row = self.first_row + start
            if self.starts is not None:
                picked = slice(self.starts[start], self.starts[stop])
                starts = self.starts[start : stop + 1] - self.starts[start]
        else:
            ids = self.id_column()
            if self.starts is not None:
                starts, picked = ragged_rows(self.starts, rows)
        return replace(
            self,
            ticked=self.ticked[picked],
            starts=starts,
            columns=None if self.columns is None else self.columns[picked],
            times=None if self.times is None else self.times[picked],
            ids=None if ids is None else ids[rows],
            first_row=first_row,
            extra=None if self.extra is None else self.extra[rows],
            checks=None if self.checks is None else self.checks.take(rows),
            durations=None if self.durations is None else self.durations[rows],
            filled=None if self.filled is None else self.filled[picked],
            index=None if self.index is None else self.index[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def count_by_row(self, marked: Bools) -> Ints:
        """How many of each respondent's answers are ``marked``, which is shaped like ``ticked``."""
        if self.starts is None:
            return marked.sum(axis=1)
        return np.diff(np.searchsorted(np.flatnonzero(marked), self.starts))

    def without(self, marked: Bools) -> Self:
        """The same respondents, with the ``marked`` answers missing."""
        checks = self._checks_without(marked)
        if self.starts is None or self.columns is None:
            times = None if self.times is None else np.where(marked, np.nan, self.times)
            ticked = np.where(marked, MISSING, self.ticked)
            filled = None if self.filled is None else self.filled & ~marked
            return replace(self, ticked=ticked, times=times, checks=checks, filled=filled)
        return replace(
            self,
            ticked=self.ticked[~marked],
            starts=self.starts - np.append(0, self.count_by_row(marked).cumsum()),
            columns=self.columns[~marked],
            times=None if self.times is None else self.times[~marked],
            checks=checks,
            filled=None if self.filled is None else self.filled[~marked],
        )

    def as_ticked(self) -> Self:
        """Without the blanks that count as wrong. The checks' places never counted them."""
        if self.filled is None:
            return self
        return replace(
            replace(self, checks=None).without(self.filled), checks=self.checks, filled=None
        )

    def _checks_without(self, marked: Bools) -> Checks | None:
        """The checks, with places that no longer count the ``marked`` answers."""
        if self.checks is None:
            return None
        answered, places = self.ticked != MISSING, self.checks.places
        counts = self.count_by_row(answered)
        first = (counts.cumsum() - counts)[:, None]
        kept_before = np.append(0, (~marked[answered]).cumsum())
        kept = kept_before[first + places.clip(0)] - kept_before[first]
        return self.checks._replace(places=np.where(places < 0, NO_PLACE, kept).astype(np.int32))

    def as_grid(self) -> tuple[Ints, Ints]:
        """``ticked`` seen as a matrix: each row's respondent, and each entry's place in ``names``.

        The second broadcasts against that matrix. In sparse data, each answer is a row of its own.
        """
        if self.starts is None or self.columns is None:
            return np.arange(len(self)), np.arange(len(self.names))[None]
        return np.repeat(np.arange(len(self)), np.diff(self.starts)), self.columns[:, None]

    def sample(self, most: int, seed: int = 0) -> Self:
        """At most ``most`` respondents, drawn with a seed and kept in order."""
        if len(self) <= most:
            return self
        return self.take(sampled_rows(len(self), most, seed))

    def representative(self, most: int) -> Self:
        """At most ``most`` respondents: the same ones, in the same order, however the rows lie.

        A larger sample includes every smaller one. Rows with the same answers, times, checks and
        weight stand for each other, so only their ids and ``extra`` can depend on the order of the
        rows. Those drawn keep their weights, and nobody with a weight of 0 is drawn.
        """
        order = canonical_order(self.row_keys(), self.weights)
        return self.take(order[sampled_rows(len(order), most)]).without_unknown_order()

    def row_keys(self) -> Ints:
        """A hash of each respondent's answers, times and checks: ``representative`` sorts by it."""
        if self.filled is not None:
            return self.as_ticked().row_keys()
        keys = row_keys(
            self.names, self.ticked, self.starts, self.columns, self.times, self.ordered
        )
        return keys if self.checks is None else with_checks(keys, self.checks)

    def without_unknown_order(self) -> Self:
        """With each respondent's answers in the order of the items, unless theirs is known."""
        if self.ordered or self.columns is None:
            return self
        places = np.lexsort((self.columns, self.as_grid()[0]))
        times = None if self.times is None else self.times[places]
        filled = None if self.filled is None else self.filled[places]
        return replace(
            self,
            ticked=self.ticked[places],
            columns=self.columns[places],
            times=times,
            filled=filled,
        )

    def cell_lookup(self, items: ItemTable) -> Ints:
        """(columns, 256): the cell of ``items`` for each byte of ``ticked``, or -1 for none."""
        return _cell_lookup(self.names, self.keyings, items.table)

    def answers(self, lookup: Ints, rows: slice = slice(None)) -> Answers:
        """The answers in ``rows`` that ``lookup``, from ``cell_lookup``, gives a cell."""
        if self.starts is None or self.columns is None:
            return Answers(*_dense_cells(self.ticked[rows].view(np.uint8), lookup))
        start, stop, _ = rows.indices(len(self))
        starts, ticked = self.starts[start : stop + 1], self.ticked.view(np.uint8)
        return Answers(*_ragged_cells(starts, self.columns, ticked, lookup))

    def position(self, lookup: Ints, answers: Answers, rows: Ints, index: Ints) -> Ints:
        """Where, from 1, some rows were shown their ``index``-th answers. Skipped items count."""
        if self.starts is not None:
            return index + 1
        column, byte = np.nonzero(lookup >= 0)
        column_of_cell = np.zeros(lookup.max() + 1, int)
        column_of_cell[lookup[column, byte]] = column
        return column_of_cell[answers.cells[answers.starts[rows] + index]] + 1

    def answer_times(self, lookup: Ints) -> Floats:
        """The time of each answer of ``answers(lookup)``."""
        assert self.times is not None
        columns = np.arange(len(self.names)) if self.columns is None else self.columns
        return self.times[lookup[columns, self.ticked] >= 0]

    def ticked_options(self, lookup: Ints) -> Answers:
        """The answers as places in ``lookup``: 256 times the column, plus the option ticked."""
        places = np.arange(lookup.size, dtype=np.int32).reshape(lookup.shape)
        return self.answers(np.where(lookup >= 0, places, np.int32(-1)))

    def positions_and_ticks(self, lookup: Ints) -> tuple[Ints, Ints]:
        """For each answer of ``answers(lookup)``: where it was shown, from 1, and its tick."""
        answers = self.ticked_options(lookup)
        column, ticked = np.divmod(answers.cells.astype(int), lookup.shape[1])
        if self.is_fixed_form:
            return column + 1, ticked
        return np.arange(len(column)) - answers.starts[answers.row_of_answer] + 1, ticked

    def category_counts(self) -> dict[str, Floats]:
        """How often each scored category of each item was chosen."""
        sizes = np.array([max(keying.n_categories, 1) for keying in self.keyings])
        first = np.cumsum(sizes) - sizes
        lookup = np.full((len(sizes), 256), -1, np.int32)
        for row, origin, keying in zip(lookup, first, self.keyings, strict=True):
            row[: len(keying.scored())] = origin + np.array(keying.scored(), int)
        counts = np.zeros(sizes.sum())
        for rows in self.blocks():
            counts += np.bincount(self.answers(lookup, rows).cells, minlength=len(counts))
        return dict(zip(self.names, np.split(counts, first[1:]), strict=True))

    def ticked_matrix(self) -> Ints:
        """``ticked`` as (respondents, items). Call it on a block: the data may be sparse."""
        if self.starts is None:
            return self.ticked
        matrix = np.full((len(self), len(self.names)), MISSING, self.ticked.dtype)
        matrix[np.repeat(np.arange(len(self)), np.diff(self.starts)), self.columns] = self.ticked
        return matrix

    def category_matrix(self) -> Ints:
        """Like ``ticked_matrix``, but categories from 0 after reversal or keying."""
        categories = self.ticked_matrix().copy()
        for j, keying in enumerate(self.keyings):
            if keying.reverse or keying.key is not None:
                categories[:, j] = np.array([*keying.scored(), MISSING], np.int8)[categories[:, j]]
        return categories


def sampled_rows(n_rows: int, most: int, seed: int = 0) -> Ints:
    """At most ``most`` row numbers, in order. A larger sample includes every smaller one.

    From a seeded start, steps of the golden section visit every row once and spread evenly.
    """
    if n_rows <= most:
        return np.arange(n_rows)
    step = round(n_rows * (5**0.5 - 1) / 2)
    while math.gcd(step, n_rows) > 1:
        step += 1
    return np.sort((np.random.default_rng(seed).integers(n_rows) + step * np.arange(most)) % n_rows)


def ragged_rows(starts: Ints, rows: slice | Ints) -> tuple[Ints, Ints]:
    """The starts of some rows of a ragged array, and the places of their values in it."""
    firsts = starts[:-1][rows]
    counts = starts[1:][rows] - firsts
    new_starts = np.concatenate([[0], np.cumsum(counts)])
    return new_starts, np.repeat(firsts - new_starts[:-1], counts) + np.arange(new_starts[-1])


@lru_cache(maxsize=16)
def _cell_lookup(names: Sequence[str], keyings: Sequence[Keying], items: ItemTable) -> Ints:
    lookup = np.full((len(names), 256), -1, np.int32)
    for row, name, keying in zip(lookup, names, keyings, strict=True):
        if name in items.position:
            scored = keying.scored()
            row[: len(scored)] = items.first_cell[items.position[name]] + np.array(scored, int)
    return lookup


@kernel
def _dense_cells(ticked: Ints, lookup: Ints) -> tuple[Ints, Ints]:
    n_rows, n_columns = ticked.shape
    starts = np.empty(n_rows + 1, np.int64)
    cells = np.empty(n_rows * n_columns + 1, np.uint32)
    count = np.uint64(0)
    for i in range(n_rows):
        starts[i] = count
        for j in range(n_columns):
            cell = lookup[j, ticked[i, j]]
            cells[count] = cell
            count += np.uint64(cell >= 0)
    starts[n_rows] = count
    return starts, cells[:count]


@kernel
def _ragged_cells(given: Ints, columns: Ints, ticked: Ints, lookup: Ints) -> tuple[Ints, Ints]:
    starts = np.empty(len(given), np.int64)
    cells = np.empty(given[-1] - given[0] + 1, np.uint32)
    count = np.uint64(0)
    for i in range(len(given) - 1):
        starts[i] = count
        for t in range(given[i], given[i + 1]):
            cell = lookup[columns[t], ticked[t]]
            cells[count] = cell
            count += np.uint64(cell >= 0)
    starts[-1] = count
    return starts, cells[:count]
