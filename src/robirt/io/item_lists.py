"""Small tables with a row per item or trait: scales, keys, names, positions and covariance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, SupportsInt

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import USUAL_MISSING, as_code, as_list, as_number, folded
from robirt.errors import InputError, listing
from robirt.io.declarations import default_dimensions
from robirt.io.header import Clues
from robirt.io.rows import ITEM_WORDS
from robirt.io.sources import is_path, open_table, readable, without_empty_rows
from robirt.io.table import Chunk, Table, as_text, word
from robirt.limits import MAX_DESCRIPTION_BYTES, MAX_ITEMS
from robirt.model.items import Code, ItemTable

NAME_WORDS = (*ITEM_WORDS, "items", "name", "id", "label")
SCALE_WORDS = ("scale", "subscale", "trait", "domain", "factor", "dimension")
REVERSE_WORDS = ("reverse", "reversed", "reversecoded", "reversescored", "reversekeyed", "rev")
KEY_WORDS = ("key", "answerkey", "correct", "correctanswer", "answer")
_YES = {1, "true", "t", "yes", "y", "x", "r", "rev", "reverse", "reversed", "wahr", "vrai", "ja"}
_NO = {0, "", "false", "f", "no", "n", "na", "n/a", "nan", "null", "falsch", "faux", "nein"}


class Sheet:
    """A small table read whole, as text."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.chunk: Chunk = without_empty_rows(table.whole(), table.names[0])
        if not 1 <= len(self) <= MAX_ITEMS:
            raise InputError(
                f"{table.origin} has {len(self):,} rows under its header. "
                f"It needs one per item, up to {MAX_ITEMS:,}."
            )

    @classmethod
    def open(cls, source: Any, words: Sequence[str], example: str, what: str) -> "Sheet":
        check_size(source)
        return cls(open_table(source, Clues(set(words), (), example, plain=True), what))

    def __len__(self) -> int:
        return self.chunk.frame.height

    def text(self, column: str) -> list[str]:
        return as_text(self.chunk.frame.get_column(column)).to_list()

    def role(self, words: Sequence[str]) -> str:
        return self.table.find_role(words) or self.table.require(words[0], "the items")

    def refuse(self, row: SupportsInt, column: str, problem: str) -> InputError:
        return InputError(f"{self.chunk.place(int(row), column)}: {problem}")

    def numbers(self, column: str) -> Floats:
        """NaN where blank."""
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self.text(column)):
            if (number := as_number(cell)) is not None and np.isfinite(number):
                values[row] = number
            elif folded(cell) not in USUAL_MISSING | {"none"}:
                raise self.refuse(row, column, f"{cell[:40]!r} is not a finite number. Correct it.")
        return values

    def flags(self, column: str) -> list[bool]:
        cells = [as_code(folded(cell)) for cell in self.text(column)]
        for row, cell in enumerate(cells):
            if cell not in _YES | _NO:
                raise self.refuse(row, column, f"{cell!r} is unclear. Write 1 to reverse, else 0.")
        return [cell in _YES for cell in cells]

    def names(self, column: str) -> list[str]:
        """A column in which every cell is filled and different."""
        first: dict[str, int] = {}
        for row, name in enumerate(self.text(column)):
            if not name:
                raise self.refuse(row, column, "the name is blank. Fill it in, or delete the row.")
            if first.setdefault(name, row) != row:
                earlier = self.chunk.rows[first[name]]
                raise self.refuse(row, column, f"{name!r} is also in row {earlier}. Keep one row.")
        return list(first)

    def item_names(self) -> list[str]:
        unnamed = self.table.names[0] if not self.table.headings[0] else None
        return self.names(self.table.find_role(NAME_WORDS) or unnamed or self.role(NAME_WORDS))


def check_size(source: Any) -> None:
    if is_path(source):
        with readable(path := Path(source).expanduser()):
            if path.stat().st_size > MAX_DESCRIPTION_BYTES:
                raise InputError(
                    f"{path} is larger than {MAX_DESCRIPTION_BYTES >> 20} MB, the limit for a file "
                    "that describes items. Check that it is not the responses."
                )


def _is_lookup(source: Any, words: Sequence[str]) -> bool:
    """Whether a mapping is keyed by item or scale, rather than holding the columns of a table."""
    return isinstance(source, Mapping) and not {word(str(k)) for k in source} >= set(words)


def read_scales(source: Any) -> tuple[dict[str, str] | None, dict[str, bool] | None]:
    """Each item's scale and reversal. A mapping gives a scale per item, or items per scale."""
    if source is None:
        return None, None
    if _is_lookup(source, ["item", "scale"]):
        pairs = list(_scale_pairs(source))
        source = {"item": [item for item, _ in pairs], "scale": [scale for _, scale in pairs]}
    words = (*NAME_WORDS, *SCALE_WORDS, *REVERSE_WORDS)
    sheet = Sheet.open(source, words, "item,scale,reverse", "the scales")
    names, column = sheet.item_names(), sheet.role(SCALE_WORDS)
    spelling: dict[str, str] = {}
    scales = [
        spelling.setdefault(folded(cell).rstrip("."), cell.rstrip("."))
        for cell in sheet.text(column)
    ]
    if "" in scales:
        raise sheet.refuse(
            scales.index(""), column, "the scale is blank. Name it, or drop the row."
        )
    marks = sheet.table.find_role(REVERSE_WORDS)
    unread = [n for n in sheet.table.names if word(n).startswith(("rev", "keyed", "keying", "dir"))]
    if unread and not marks:
        raise InputError(
            f"{sheet.table.origin}: the column {unread[0]!r} may mark reversed items. Name it "
            "'reverse', with 1 for those items and 0 for the others, or remove it."
        )
    reverse = dict(zip(names, sheet.flags(marks), strict=True)) if marks else None
    return dict(zip(names, scales, strict=True)), reverse


def _scale_pairs(mapping: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    for name, value in mapping.items():
        if isinstance(value, str | int):
            yield str(name), str(value)
        else:
            yield from ((str(item), str(name)) for item in as_list(value))


def read_key(source: Any) -> dict[str, Code]:
    """The right option of each item."""
    if source is None:
        return {}
    if _is_lookup(source, ["item", "key"]):
        source = {"item": list(source), "key": list(source.values())}
    sheet = Sheet.open(source, (*NAME_WORDS, *KEY_WORDS), "item,key", "the key")
    names, column = sheet.item_names(), sheet.role(KEY_WORDS)
    if "" in (keys := sheet.text(column)):
        raise sheet.refuse(keys.index(""), column, "the key is blank. Give it, or drop the row.")
    return dict(zip(names, map(as_code, keys), strict=True))


def read_names(source: Any) -> dict[str, str]:
    """The item that each column holds."""
    if source is None:
        return {}
    if _is_lookup(source, ["column", "item"]):
        source = {"column": list(source), "item": list(source.values())}
    words = ("column", "text", "questiontext", "wording", "question")
    sheet = Sheet.open(source, (*words, "item", "name"), "column,item", "the new names")
    columns, items = sheet.role(words), sheet.role(("item", "itemid", "itemname", "name"))
    return dict(zip(sheet.names(columns), sheet.names(items), strict=True))


def with_covariance(items: ItemTable, source: Any) -> ItemTable:
    """Named traits are matched by name; unnamed dimensions take the names in order."""
    names, matrix = _read_matrix(source)
    n = len(items.traits)
    if matrix.shape != (n, n):
        raise InputError(
            f"--covariance is {' x '.join(map(str, matrix.shape))}, but the items measure {n} "
            f"trait(s): {listing(items.traits)}. Give a row and a column for each."
        )
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # one triangle is enough
    if names and set(map(folded, names)) == set(map(folded, items.traits)):
        order = [list(map(folded, names)).index(folded(trait)) for trait in items.traits]
        matrix = matrix[order][:, order]
    elif names and items.dimensions == default_dimensions(n):
        items = replace(items, dimensions=tuple(names))
    elif names and n > 1 and tuple(names) != default_dimensions(n):
        raise InputError(
            f"--covariance names the traits {listing(names)}, but the items measure "
            f"{listing(items.traits)}. Use the same names."
        )
    if items.covariance and not np.allclose(matrix, items.trait_covariance, atol=1e-6):
        raise InputError("--covariance conflicts with the item table's own. Leave the option out.")
    return items.with_population(items.trait_mean, matrix)


def _read_matrix(source: Any) -> tuple[list[str] | None, Floats]:
    if isinstance(source, np.ndarray | list | tuple | float | int):
        try:
            return None, np.atleast_2d(np.array(source, dtype=float))
        except (TypeError, ValueError):
            raise InputError("The covariance must be a square matrix of numbers.") from None
    sheet = Sheet.open(source, (), "trait,F1,F2", "the covariance")
    columns = [name for name, h in zip(sheet.table.names, sheet.table.headings, strict=True) if h]
    labels = sheet.table.names[0]
    if len(columns) == len(sheet) + 1:
        columns = columns[1:]
    matrix = np.array([sheet.numbers(column) for column in columns]).T
    rows = list(map(folded, sheet.text(labels)))
    if sorted(rows) == sorted(map(folded, columns)):
        matrix = matrix[[rows.index(folded(column)) for column in columns]]
    return None if all(name.isdecimal() for name in columns) else columns, matrix
