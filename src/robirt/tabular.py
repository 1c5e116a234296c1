"""What all results share: they become a table, and print a summary in a terminal or a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Summary(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        table = [self.header, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in table
        ]
        return "\n".join([self.title, *lines, *self.notes])

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = line("th", self.header) + "".join(line("td", row) for row in self.rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<p><b>{escape(self.title)}</b></p><table>{body}</table>{notes}"


class Tabular(ABC):
    @abstractmethod
    def to_polars(self) -> "pl.DataFrame": ...

    @abstractmethod
    def summary(self) -> Summary: ...

    @property
    def _input_index(self) -> "pd.Index | None":
        """The respondents' pandas index, in a result that gives each the same number of rows."""
        return None

    def to_pandas(self, **layout: Any) -> "pd.DataFrame":
        """``to_polars`` as a pandas frame.

        Respondents who came as the rows of a pandas frame keep its index, so ``join`` is safe.
        """
        import pandas as pd

        frame = pd.DataFrame({c.name: c.to_numpy() for c in self.to_polars(**layout)})
        if (index := self._input_index) is None or not len(index):
            return frame
        if index.nlevels == 1 and index.name in frame.columns:  # merge and groupby would refuse it
            index = index.rename(None)
        return frame.set_axis(index.repeat(len(frame) // len(index)))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().html()
