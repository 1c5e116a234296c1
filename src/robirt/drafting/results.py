"""What ``inspect`` returns: the draft of a codebook, its doubts, and what was seen on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

_WIDEST = 48


class Entry(NamedTuple):
    """A row of the codebook. robirt reads neither ``note`` nor ``text`` back."""

    item: str
    role: str
    scale: str = ""
    reverse: int | None = None
    categories: str = ""
    missing: str = ""
    key: str = ""
    page: str = ""
    note: str = ""
    text: str = ""


@dataclass(frozen=True, repr=False)
class Inspection(Tabular):
    """The draft of a codebook. Give it, or its table, as ``scales``.

    Attributes
    ----------
    entries
        A row for each column of the responses.
    doubts
        What a run without a codebook would stop at. The draft holds a best guess for each.
    notes
        What was seen and decided without doubt, and any warnings.
    """

    entries: Sequence[Entry]
    n_respondents: int | None
    doubts: Sequence[str]
    notes: Sequence[str]

    def to_polars(self) -> "pl.DataFrame":
        """The codebook, with null for a blank."""
        import polars as pl

        schema = dict.fromkeys(Entry._fields, pl.String) | {"reverse": pl.Int8}
        rows = [[None if cell == "" else cell for cell in entry] for entry in self.entries]
        return pl.DataFrame(rows, schema, orient="row")

    def summary(self) -> Summary:
        def likeness(entry: Entry) -> tuple[str, ...]:
            return entry.role, entry.scale, entry.categories, entry.missing

        ordered = sorted(self.entries, key=lambda entry: entry.role != "item")
        first = {likeness(entry): k for k, entry in reversed(list(enumerate(ordered)))}
        rows = []
        for shared, run in groupby(sorted(ordered, key=lambda e: first[likeness(e)]), likeness):
            entries = list(run)
            ends = [_short(e.item, _WIDEST // 2) for e in (entries[0], entries[-1])]
            span = (", " if len(entries) == 2 else " .. ").join(ends[: len(entries)])
            n_reversed = sum(entry.reverse or 0 for entry in entries)
            rows.append([span, f"{len(entries):,}", *map(_short, shared), f"{n_reversed or ''}"])
        n_items = sum(entry.role == "item" for entry in self.entries)
        verdict = ["No doubts: a run without a codebook reads the responses in this way."]
        if self.doubts:
            verdict = [
                f"{len(self.doubts)} doubt(s). The draft has a best guess and a note for each:"
            ]
            verdict += [f"- {doubt}" for doubt in self.doubts]
        return Summary(
            f"{self.n_respondents:,} respondents, {n_items:,} items." if n_items else "No items.",
            ["columns", "n", "role", "scale", "categories", "missing", "reversed"],
            rows,
            [*self.notes, *verdict],
        )


def _short(text: str, most: int = _WIDEST) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 3]}..."
