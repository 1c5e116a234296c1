"""The respondents whom one criterion flags, and the form that an account of them takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.data.codes import folded
from robirt.engine.blocks import Columns
from robirt.model.items import ItemTable, Keying
from robirt.screening.patterns import Patterns, row_sums
from robirt.screening.statistic import Statistic

_WORDS_FOR_RIGHT = {"right", "correct"}


class Account(NamedTuple):
    """A text for each row, and for each answer whether that text names it.

    ``marks`` says what the marked answers are. An empty text is left out. ``z`` is how far each
    row's count lies above the usual one, in standard errors, where that is known.
    """

    texts: list[str]
    marked: Bools | None = None
    marks: str = ""
    z: Floats | None = None


@dataclass(frozen=True, eq=False)
class Case:
    patterns: Patterns
    columns: Columns  # of the screen, for these rows
    statistic: Statistic
    is_exam: bool

    def __len__(self) -> int:
        return len(self.patterns)

    @property
    def responses(self) -> Responses:
        return self.patterns.responses

    @property
    def items(self) -> ItemTable:
        return self.patterns.items

    @property
    def answers(self) -> Answers:
        return self.patterns.answers

    @property
    def item(self) -> Ints:
        """Of each answer."""
        return self.items.item_of_cell[self.answers.cells]

    @property
    def position(self) -> Ints:
        """Where each answer was shown, from 1."""
        return self.responses.positions_and_ticks(self.patterns.lookup)[0]

    @property
    def right(self) -> Bools:
        """Whether each answer earns the item's highest score."""
        top = self.items.n_categories[self.items.item_of_cell] - 1
        return (self.items.category_of_cell == top)[self.answers.cells]

    def sums(self, values: Floats | Bools) -> Floats:
        return row_sums(np.asarray(values, float), self.answers)

    def counts(self, marked: Bools) -> list[int]:
        return self.sums(marked).astype(int).tolist()

    def spread(self, by_row: Floats | Ints | Bools) -> Floats:
        """Each row's value for each of its answers."""
        return np.repeat(by_row, self.answers.counts)

    def greatest(self, values: Floats | Ints) -> Ints:
        """The place, among all answers, of each row's first greatest value. Rows have answers."""
        first = self.answers.starts[:-1]
        peaks = np.flatnonzero(values == self.spread(np.maximum.reduceat(values, first)))
        return peaks[np.searchsorted(peaks, first)]

    def take(self, rows: Ints) -> Self:
        if len(rows) == len(self):
            return self
        patterns = Patterns(self.responses.take(rows), self.patterns.model)
        return replace(
            self, patterns=patterns, columns={n: values[rows] for n, values in self.columns.items()}
        )


def is_exam(responses: Responses) -> bool:
    """Whether most items have a key or are scored 0 and 1, and none is reversed."""

    def has_right_answer(keying: Keying) -> bool:
        codes = keying.categories or ()
        named = len(codes) == 2 and folded(str(codes[1])) in _WORDS_FOR_RIGHT
        return keying.key is not None or codes == (0, 1) or named

    keyings = responses.keyings
    if any(keying.reverse and keying.key is None for keying in keyings):
        return False
    return sum(map(has_right_answer, keyings)) > len(keyings) / 2


def about(value: float) -> str:
    """Whole from 10 on, and with one decimal below."""
    if value >= 9.95:
        return f"{value:,.0f}"
    return f"{value:.1g}" if 0.001 <= value < 0.05 else f"{value:.1f}".removesuffix(".0")
