"""Tables with a row per item or trait, which are small enough to read whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, SupportsInt

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import USUAL_MISSING, as_code, as_number, folded
from robirt.drafting.headings import NAME_WORDS
from robirt.errors import InputError
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.sources import is_path, open_table, readable
from robirt.io.tables.table import Chunk, Table, as_text, without_empty_rows
from robirt.limits import MAX_DESCRIPTION_BYTES, MAX_ITEMS

_YES = {1, "true", "t", "yes", "y", "x", "r", "rev", "reverse", "reversed", "wahr", "vrai", "ja"}
_NO = {0, "", "false", "f", "no", "n", "na", "n/a", "nan", "null", "falsch", "faux", "nein"}


class SmallTable:
    """A small table read whole, as text."""

    def __init__(self, table: Table) -> None:
        self.table = table
        table.check_usable(table.names)
        self.chunk: Chunk = without_empty_rows(table.whole(), table.names[0])
        if not 1 <= len(self) <= MAX_ITEMS:
            raise InputError(
                f"{table.origin} has {len(self):,} rows under its header. "
                f"It needs one per item, up to {MAX_ITEMS:,}."
            )

    @classmethod
    def open(cls, source: Any, words: Sequence[str], example: str, what: str) -> "SmallTable":
        check_size(source)
        return cls(open_table(source, HeaderHints(set(words), (), example, plain=True), what))

    def __len__(self) -> int:
        return self.chunk.frame.height

    def text(self, column: str) -> list[str]:
        return as_text(self.chunk.frame.get_column(column)).to_list()

    def optional_text(self, role: str) -> list[str]:
        """Blank throughout if there is no such column, or it holds nothing but NA or the like."""
        column = self.table.find_role([role])
        cells = self.text(column) if column else [""] * len(self)
        return [""] * len(cells) if all(folded(cell) in USUAL_MISSING for cell in cells) else cells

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
