"""Which columns hold times, and which items each of them covers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from robirt.arrays import Ints
from robirt.data.codes import folded, word
from robirt.data.matrix import TimedBy
from robirt.drafting.times import page_spellings, says_time, without_affixes
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.columns.named_after import find_columns, is_page_submit
from robirt.io.responses.scheme import CodingScheme
from robirt.io.tables.table import Table

_TOTAL = re.compile(r"duration.*|total.*|.*total(time|seconds)?")
_UNTIMED = "untimed"


@dataclass(frozen=True)
class TimeLayout:
    """Item j has its time in ``columns[column_of_item[j]]``, where None means that it has none."""

    timed_by: TimedBy
    columns: Sequence[str | None]
    column_of_item: Ints
    pages: Mapping[str, str] = field(default_factory=dict)  # those that the timers reveal

    @classmethod
    def total(cls, column: str, n_items: int) -> "TimeLayout":
        return cls("total", [column], np.zeros(n_items, int))


def time_columns_in_export(
    table: Table, items: Collection[str], pages: Collection[str]
) -> list[str]:
    """The columns that are plainly times, in a table that also holds the answers to ``items``."""
    answers = set(map(folded, items))
    timed = {*answers, *map(folded, table.names), *(s for p in pages for s in page_spellings(p))}
    return [
        column
        for column in table.names
        if is_page_submit(table, column)
        or (
            says_time(column)
            and folded(column) not in answers
            and not timed.isdisjoint(without_affixes(column))
        )
    ]


@dataclass(frozen=True)
class TimeMatcher:
    """Matches the columns ``among`` those of ``table`` with the items of ``scheme``.

    ``answers`` are the items' columns in the responses. ``stated`` has the page that the codebook
    gives a column of times.
    """

    table: Table
    among: Sequence[str]
    scheme: CodingScheme
    answers: Sequence[str]
    stated: Mapping[str, str] = field(default_factory=dict)

    def layout(self) -> TimeLayout:
        names, pages = self.scheme.names, list(dict.fromkeys(self.scheme.pages or ()))
        free = [column for column in self.among if column not in self.stated]
        found = find_columns(self.table, free, list(zip(names, self.answers, strict=True)))
        timers = [column for column in free if is_page_submit(self.table, column)]
        by_page = find_columns(self.table, free, [page_spellings(page) for page in pages])
        n_found, n_paged = (len({*columns} - {None}) for columns in (found, by_page))
        if 2 * n_found > len(names) or (n_found > n_paged and not timers and not self.stated):
            if absent := [name for name, column in zip(names, found, strict=True) if not column]:
                warn(f"{self.table.origin} has no column of times for {listing(absent)}.")
            return TimeLayout("item", found, np.arange(len(names)))
        page_of = {c: page for c, page in zip(by_page, pages, strict=True) if c} | dict(self.stated)
        unplaced = [column for column in timers or free if column not in page_of]
        named = {column: items for column in unplaced if (items := self._named_items(column))}
        if page_of or named or timers:
            return self._by_page(page_of, named, timers)
        return self._unnamed(pages)

    def _unnamed(self, pages: list[str]) -> TimeLayout:
        names, origin = self.scheme.names, self.table.origin
        for what, units in (("items", names), ("pages", pages)):
            if len(units) == len(self.among):
                pairing = (f"{u} = {column}" for u, column in zip(units, self.among, strict=True))
                log.info(f"{origin}: paired with the {what} by position: {listing(pairing)}.")
                if what == "items":
                    return TimeLayout("item", self.among, np.arange(len(names)))
                return self._by_page(dict(zip(self.among, pages, strict=True)), {}, [])
        if len(totals := [c for c in self.among if _TOTAL.fullmatch(word(c))]) == 1:
            log.info(f"{origin}: took {totals[0]!r} as the total time.")
            return TimeLayout.total(totals[0], len(names))
        if self._runs(self.among):
            return self._by_page({}, {}, self.among)
        raise InputError(
            f"{origin} has no column for the items {listing(names)}"
            f"{f' or the pages {listing(pages)}' if pages else ''}. Its columns are "
            f"{listing(self.among)}. Use the items' names or, for times per page, the names in a "
            "'page' column of --scales."
        )

    def _named_items(self, column: str) -> list[int]:
        """The items whose scale, or the stem of whose names, the column is named after."""
        scales = self.scheme.declarations.scales or {}
        for form in (folded(column), *without_affixes(column)):
            after_stem = re.compile(rf"{re.escape(form)}([\W_].*|(?<!\d)\d+\D?)?")
            if items := [
                j
                for j, name in enumerate(self.scheme.names)
                if folded(scales.get(name, "")) == form or after_stem.fullmatch(folded(name))
            ]:
                return items
        return []

    def _runs(self, timers: Collection[str]) -> dict[str, list[int]] | None:
        """The items since the timer before, for each timer that follows any. None if in doubt."""
        item_in = {column: j for j, column in enumerate(self.answers)}
        runs: dict[str, list[int]] = {}
        run: list[int] = []
        for column in self.table.names:
            if column in item_in:
                run.append(item_in[column])
            elif column in timers:
                runs[column], run = run, []
        following = {column: items for column, items in runs.items() if items}
        may_lead_their_pages = run and next(iter(runs), None) not in following
        are_gathered = len(following) == 1 < len(runs) and list(runs)[-1] not in following
        return None if may_lead_their_pages or are_gathered else following or None

    def _by_page(
        self, page_of: dict[str, str], named: dict[str, list[int]], timers: Sequence[str]
    ) -> TimeLayout:
        """``page_of`` has the columns whose page is known, and ``named`` those that name items."""
        pages = self.scheme.pages
        runs = self._runs({*timers, *page_of}) if timers else None
        covers = {c: [j for j, p in enumerate(pages or ()) if p == page_of[c]] for c in page_of}
        if runs and all(set(js) <= set(runs.get(c, ())) for c, js in (named | covers).items()):
            named = {column: run for column, run in runs.items() if column not in page_of}
            if pages:
                named = {c: [j for j in js if pages[j] == pages[js[-1]]] for c, js in named.items()}
        elif unclear := [c for c in timers if c not in named and c not in page_of]:
            claimed = {j for js in (named | covers).values() for j in js}
            if len(claimed) < len(self.answers):
                raise self._unclear(unclear)
        for column, items in named.items():
            if pages and len({pages[j] for j in items}) > 1:
                raise self._unclear([column])
            covers[column] = (
                [j for j, p in enumerate(pages) if p == pages[items[0]]] if pages else items
            )
        if left := [column for column in timers if not covers.get(column)]:
            log.info(f"{self.table.origin}: left out {listing(left)}, which time no items.")
        return self._covering({column: items for column, items in covers.items() if items})

    def _covering(self, covers: dict[str, list[int]]) -> TimeLayout:
        names, origin, columns = self.scheme.names, self.table.origin, list(covers)
        if not covers:
            raise self._unclear(self.among)
        index = np.full(len(names), len(columns))
        for k, (column, items) in enumerate(covers.items()):
            if (rival := index[items].min()) < k:
                raise self._unclear([columns[rival], column])
            index[items] = k
        if untimed := [name for name, k in zip(names, index, strict=True) if k == len(columns)]:
            warn(f"{origin} has no time for the page(s) of {listing(untimed)}.")
        spans = (f"{c} ({names[js[0]]}..{names[js[-1]]})" for c, js in covers.items())
        log.info(f"{origin}: took the times of pages from {listing(spans)}.")
        labels = [*columns, _UNTIMED]
        pages = (
            {} if self.scheme.pages else {n: labels[k] for n, k in zip(names, index, strict=True)}
        )
        one_item_each = all(len(items) == 1 for items in covers.values())
        return TimeLayout("item" if one_item_each else "page", [*columns, None], index, pages)

    def _unclear(self, columns: Sequence[str]) -> InputError:
        return InputError(
            f"{self.table.origin}: it is unclear which items are timed by {listing(columns)}. In "
            "--scales, give each item its 'page'. Then name each page's one column of times after "
            "it, or add a row for that column with the role time and its page."
        )
