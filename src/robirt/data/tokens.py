"""Cells as one byte each, before their meaning is known.

Reading turns every cell into a *token* and counts the tokens of each column. Categories are then
settled, and errors found, from those counts alone; a lookup turns tokens into categories.
Small whole numbers have fixed tokens. Any other value gets the next free token of its column.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Ints
from robirt.data.categories import Bands
from robirt.data.codes import as_code
from robirt.data.matrix import MISSING
from robirt.engine.blocks import map_blocks, row_blocks
from robirt.engine.jit import kernel
from robirt.errors import InputError
from robirt.forks import require_polars_threads
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code

if TYPE_CHECKING:
    import polars as pl

ZERO = 16  # the token of the number 0
FIRST_FREE = 128
OTHER = 254  # stands in for a value without a fixed token
BLANK = 255
UNKNOWN = -2  # in a lookup: this token is no category

_CELLS_PER_BLOCK = 1 << 19
_COLUMNS_IN_CACHE = 32  # of counts, whose rows lie so that more would evict each other
_WORTH_COMPILING = 1 << 19  # cells; a smaller frame is read before a kernel would have loaded
_QUICKER_IN_PYTHON = 2_000  # values; each call to Polars has a fixed cost

Place = Callable[[int, int], str]  # words the place of a row and column for a message


def fixed_token(code: Code) -> int:
    if code == "":
        return BLANK
    return code + ZERO if isinstance(code, int) and 0 <= code + ZERO < FIRST_FREE else OTHER


class Vocabulary:
    """The values met in each column, and how often.

    A number without a fixed token counts as its band, in a column that has ``bands``.
    """

    def __init__(self, n_columns: int, bands: Mapping[int, Bands] | None = None) -> None:
        self._bands = bands or {}
        self.counts = np.zeros((n_columns, 256), np.int64)
        self._free: dict[int, dict[Code, int]] = {}

    def token(self, column: int, code: Code) -> int:
        """The token of a code; ``OTHER`` if it has none in this column."""
        return self._free.get(column, {}).get(code, fixed_token(code))

    def seen(self, column: int) -> dict[Code, int]:
        """The codes of a column with their counts, blanks aside."""
        counts = self.counts[column]
        tokens: dict[Code, int] = {t - ZERO: t for t in counts[:FIRST_FREE].nonzero()[0].tolist()}
        return {code: int(counts[t]) for code, t in (tokens | self._free.get(column, {})).items()}

    def read_array(self, values: NDArray[Any], place: Place) -> Ints:
        """Tokens for a numeric matrix, which may be masked."""
        masked = isinstance(values, np.ma.MaskedArray) and np.ndim(values.mask) > 0
        data, mask = np.asarray(values), np.ma.getmaskarray(values) if masked else None

        def tokens_of(part: Any) -> Ints:
            return number_tokens(data[part], None if mask is None else mask[part])

        if data.flags.f_contiguous and data.size >= _WORTH_COMPILING:
            tokens_in = _by_column(tokens_of, [np.s_[:, j] for j in range(data.shape[1])])
        else:
            tokens_in = tokens_of
        return self._read_numbers(len(data), tokens_in, lambda rows, j: data[rows, j], place)

    def read_frame(self, frame: "pl.DataFrame", place: Place) -> Ints:
        columns = frame.get_columns()
        large = frame.height * frame.width >= _WORTH_COMPILING
        if large and all(c.dtype.is_integer() or c.dtype.is_float() for c in columns):
            tokens_in = _by_column(_series_tokens, columns)
            return self._read_numbers(
                frame.height, tokens_in, lambda rows, j: columns[j].gather(rows).to_numpy(), place
            )
        tokens = np.empty((frame.width, frame.height), np.uint8)
        for j, (values, index) in enumerate((map_blocks if large else map)(distinct, columns)):
            tokens[j] = self._read_column(j, values, index, range(frame.height), place)
        return np.ascontiguousarray(tokens.T)

    def read_records(self, columns: Ints, values: "pl.Series", place: Place) -> Ints:
        """Tokens for long data, where each value comes with its column."""
        different, index = distinct(values)
        codes = [as_code(value) for value in different]
        tokens = np.array([fixed_token(code) for code in codes], np.uint8)[index]
        rows = np.flatnonzero(tokens == OTHER)
        pairs = columns[rows].astype(np.int64) * len(codes) + index[rows]
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        admitted = [self._admit(int(columns[i]), codes[index[i]], i, place) for i in rows[first]]
        tokens[rows] = np.array(admitted, np.uint8)[pair]
        cells = np.bincount(columns.astype(np.intp) * 256 + tokens, minlength=self.counts.size)
        self.counts += cells.reshape(self.counts.shape)
        return tokens

    def _read_numbers(
        self,
        n_rows: int,
        tokens_in: Callable[[slice], Ints],
        values_at: Callable[[Ints, int], NDArray[Any]],
        place: Place,
    ) -> Ints:
        tokens = np.empty((n_rows, len(self.counts)), np.uint8)

        def read(rows: slice) -> Ints:
            counts = np.zeros(self.counts.shape, np.int32)
            tokens[rows] = tokens_in(rows)
            count_bytes(tokens[rows], counts)
            return counts

        size = max(_CELLS_PER_BLOCK, 4 * self.counts.size)
        for counts in map_blocks(read, row_blocks(n_rows, len(self.counts), size)):
            self.counts += counts
        for j in np.flatnonzero(self.counts[:, OTHER]).tolist():
            rows = np.flatnonzero(tokens[:, j] == OTHER)
            values, index = np.unique(values_at(rows, j), return_inverse=True)
            tokens[rows, j] = self._read_column(j, values.tolist(), index, rows, place)
        self.counts[:, OTHER] = 0
        return tokens

    def _read_column(
        self, column: int, values: list[Any], index: Ints, rows: range | Ints, place: Place
    ) -> Ints:
        """Tokens for ``values[index]``, which stand in ``rows``."""

        def place_of_value(k: int, _: int) -> str:
            return place(int(rows[int(np.argmax(index == k))]), column)

        tokens = [self._admit(column, as_code(v), k, place_of_value) for k, v in enumerate(values)]
        np.add.at(self.counts[column], tokens, np.bincount(index, minlength=len(values)))
        return np.array(tokens, np.uint8)[index]

    def _admit(self, column: int, code: Code, row: int, place: Place) -> int:
        token = self.token(column, code)
        if token == OTHER and column in self._bands:
            token = self.token(column, code := self._bands[column].holding(code))
        if token == OTHER:
            free = self._free.setdefault(column, {})
            token = free[code] = FIRST_FREE + len(free)
            if token == OTHER:
                raise InputError(
                    f"{place(row, column)}: {str(code)[:40]!r} is one of more than "
                    f"{MAX_CATEGORIES} different answers, the limit for an item. If this is a "
                    "slider, give its range, as in --categories 0..100. If it is no item, name the "
                    "items with --columns."
                )
        return token


def distinct(values: "pl.Series") -> tuple[list[Any], Ints]:
    """The different values in order of appearance, and each value's place among them."""
    import polars as pl

    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        values = pl.Series([None if value is None else repr(value) for value in values])
    if len(values) <= _QUICKER_IN_PYTHON:
        cells = values.to_list()
        if values.dtype.is_float():
            cells = [None if cell != cell else cell for cell in cells]
        places = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
        return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    require_polars_threads()
    text = (values.cast(pl.UInt8) if values.dtype == pl.Boolean else values).cast(pl.String)
    text = text.fill_null("")
    different = text.unique(maintain_order=True)
    return different.to_list(), text.cast(pl.Enum(different)).to_physical().to_numpy()


def number_tokens(values: NDArray[Any], blank: Bools | None = None) -> Ints:
    """The fixed token of each number, or ``OTHER``."""
    tokens = np.empty(values.shape, np.uint8)
    _number_tokens(_kernel_input(values), tokens.ravel())
    if blank is not None:
        tokens |= np.negative(blank.view(np.uint8))
    return tokens


def recode(tokens: Ints, lookup: Ints, counts: Ints) -> Ints:
    """Overwrite a matrix of tokens with ``lookup[column, token]``."""
    coded = tokens.view(np.int8)
    columns, used = counts.nonzero()
    wanted, signed = lookup[columns, used], used.astype(np.uint8).view(np.int8).astype(int)
    shift = int((signed - wanted).max(initial=0, where=wanted != MISSING))
    only_shifted = shift < 127 and np.array_equal(np.maximum(signed - shift, MISSING), wanted)
    only_shifted = only_shifted and bool((signed >= MISSING).all())

    def convert(rows: slice) -> None:
        block = coded[rows]
        if only_shifted:  # the usual case, and quicker
            block -= shift
            block |= block >> 7
        else:
            look_up(tokens[rows], lookup)

    list(map_blocks(convert, row_blocks(len(tokens), len(lookup), _CELLS_PER_BLOCK)))
    return coded


def _series_tokens(column: "pl.Series") -> Ints:
    if not column.has_nulls():
        return number_tokens(column.to_numpy())
    return number_tokens(column.fill_null(0).to_numpy(), column.is_null().to_numpy())


def _by_column(tokens_of: Callable[[Any], Ints], columns: Sequence[Any]) -> Callable[[slice], Ints]:
    """Read data that are stored by column in that order, and hand their tokens out by row."""
    by_column = list(map_blocks(tokens_of, columns))

    def tokens_in(rows: slice) -> Ints:
        block = np.stack([column[rows] for column in by_column])
        by_row = np.empty(block.shape[::-1], np.uint8)
        _transpose(block, by_row)
        return by_row

    return tokens_in


def _kernel_input(values: NDArray[Any]) -> NDArray[Any]:
    """Flat, read-only and of one of four types, so that few versions are compiled."""
    compiled = values.dtype.char in "dflb" and values.dtype.isnative
    flat = (values if compiled else values.astype(np.float64)).ravel()
    flat.flags.writeable = False
    return flat


@kernel
def _number_tokens(values: NDArray[Any], tokens: Ints) -> None:
    for i in range(len(values)):
        value = values[i]
        fixed = (value >= -ZERO) & (value < FIRST_FREE - ZERO) & (np.floor(value) == value)
        other = OTHER - ZERO if value == value else BLANK - ZERO
        tokens[i] = np.int32(value if fixed else other) + ZERO  # in this form it vectorises


@kernel
def _transpose(by_column: Ints, by_row: Ints) -> None:
    for i in range(by_row.shape[0]):
        for j in range(by_row.shape[1]):
            by_row[i, j] = by_column[j, i]


@kernel
def look_up(tokens: Ints, lookup: Ints) -> int:
    """Overwrite each token with ``lookup[column, token]``, and return the least of these and 0."""
    least = 0
    for i in range(tokens.shape[0]):
        for j in range(tokens.shape[1]):
            tokens[i, j] = tick = lookup[j, tokens[i, j]]
            least = min(least, tick)
    return least


@kernel
def count_bytes(tokens: Ints, counts: Ints) -> None:
    """Add to ``counts``, (columns, 256), how often each byte stands in each column."""
    n_rows, n_columns = tokens.shape
    for start in range(0, n_columns, _COLUMNS_IN_CACHE):
        for i in range(n_rows):
            for j in range(np.uint64(start), np.uint64(min(start + _COLUMNS_IN_CACHE, n_columns))):
                counts[j, tokens[i, j]] += 1
