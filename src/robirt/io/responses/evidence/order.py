"""The order in which items and checks were shown."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data.codes import as_list, folded
from robirt.drafting.headings import ID_WORDS, ITEM_WORDS, POSITION_WORDS
from robirt.drafting.times import page_spellings
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.columns.named_after import find_columns
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.evidence.amounts import read_nonnegative
from robirt.io.responses.evidence.second_source import AnswerValues, SecondSource
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.scheme import CodingScheme
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.small import SmallTable
from robirt.io.tables.sources import is_path, open_table
from robirt.io.tables.table import Cells


class Presentation:
    """Where the items, and after them the checks, were shown. ``ranks`` has that without options.

    ``order`` sorts the items as they are to be held. ``common`` is the position of each item, in
    that order, and of each check, with NaN for unknown. With ``source``, each row has its own.
    """

    def __init__(
        self,
        positions: Any,
        rows: Rows,
        scheme: CodingScheme,
        answers: Sequence[str],
        reserved: Reserved,
        ranks: Floats,
    ) -> None:
        self._n_items, self._missing = len(answers), scheme.declarations.missing
        self._spellings = [*zip(scheme.names, answers, strict=True)]
        self._spellings += [(check, check) for check in reserved.checks]
        self._pages, self._ranks = _on_pages(scheme.pages, reserved, ranks)
        self.source: SecondSource | None = None
        common = self._ranks
        if (given := common_positions(positions)) is not None:
            common = self._for_everybody(given)
        elif positions is not None:
            self._open(positions, rows)
        self.order: list[int] = np.argsort(common[: self._n_items], kind="stable").tolist()
        self._slots = [*self.order, *range(self._n_items, len(ranks))]
        self.common: Floats = common[self._slots]

    @property
    def _page_names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self._pages)))

    @property
    def _within_page(self) -> Floats:
        """A fraction that rises with the order of the columns."""
        return np.where(np.isnan(self._ranks), np.nan, self._ranks.argsort().argsort()) / len(
            self._ranks
        )

    def _for_everybody(self, given: Mapping[str, float]) -> Floats:
        def position(names: Sequence[str]) -> float:
            return next((given[folded(name)] for name in names if folded(name) in given), np.nan)

        common = np.array([position(names) for names in self._spellings])
        by_page = np.array([position(page_spellings(p)) if p else np.nan for p in self._pages])
        if np.isnan(by_page).sum() < np.isnan(common).sum():
            common = _ranked(by_page) + self._within_page
        if absent := [
            self._spellings[j][0] for j in np.flatnonzero(np.isnan(common[: self._n_items]))
        ]:
            raise InputError(f"--positions gives no position for {listing(absent)}. Add them.")
        return common

    def _open(self, positions: Any, rows: Rows) -> None:
        names, pages = [name for name, _ in self._spellings], self._page_names
        items = names[: self._n_items]
        known = [*(name for pair in self._spellings for name in pair), *pages]
        with_checks = [names[j] for j in self._ranks.argsort()]
        self.source = SecondSource(
            positions, "the positions", rows, known, items, with_checks, pages
        )
        table, among = self.source.table, self.source.columns
        found = find_columns(table, among, self._spellings)
        by_page = find_columns(table, among, [page_spellings(page) for page in pages])
        if not any(found) and not any(by_page):
            if len(among) not in (len(items), len(pages) or None):
                raise InputError(
                    f"{table.origin} has no column for the items {listing(items)}. Its columns are "
                    f"{listing(table.names)}. Use the items' names, or those in a 'page' column of "
                    "--scales."
                )
            if len(among) == len(items):
                found[: len(items)] = among
            else:
                by_page = [*among]
            pairs = zip(items if any(found) else pages, among, strict=True)
            log.info(f"{table.origin}: paired by position: {listing(map(' = '.join, pairs))}.")
        column_of = dict(zip(pages, by_page, strict=True))
        paged = [column_of.get(page or "") for page in self._pages]
        self._by_page = paged.count(None) < found.count(None)
        self._columns = paged if self._by_page else found
        if absent := [
            name for name, column in zip(items, self._columns, strict=False) if not column
        ]:
            warn(f"{table.origin} has no column for {listing(absent)}.")

    def values(self) -> AnswerValues | None:
        """Each respondent's own positions, laid out like ``common``."""
        if self.source is None:
            return None
        columns = list(dict.fromkeys(filter(None, self._columns)))
        number = {column: k for k, column in enumerate(columns)}
        index = [number.get(self._columns[j] or "", len(columns)) for j in self._slots]

        def read(cells: Cells) -> Floats:
            own = [read_nonnegative(cells(column), column, self._missing) for column in columns]
            matrix = np.stack([*own, np.full(len(own[0]), np.nan)], axis=1)
            if self._by_page:
                return _ranked(matrix)[:, index] + self._within_page[self._slots]
            return matrix.take(index, axis=1)

        return self.source.values(columns, read)


def _ranked(positions: Floats) -> Floats:
    """Whole numbers in the same order. Equal positions stay equal, and NaN stays NaN."""
    ranks = np.searchsorted(np.unique(positions), positions)
    return np.where(np.isnan(positions), np.nan, ranks)


def _on_pages(
    pages: Sequence[str] | None, reserved: Reserved, ranks: Floats
) -> tuple[list[str | None], Floats]:
    """The pages and ranks of the items and checks.

    A check without a page is on that of the items around it. One whose column lies away from its
    page moves to that page's nearer end.
    """
    if pages is None:
        return [None] * len(ranks), ranks
    own, ranks, n_items = np.array(pages), ranks.copy(), len(pages)
    order, found = ranks[:n_items].argsort(), list[str | None](pages)
    for slot, check in enumerate(reserved.checks, n_items):
        page = reserved.pages.get(check)
        if page is not None and len(span := ranks[:n_items][own == page]):
            rank = np.nan_to_num(ranks[slot], nan=np.inf)
            ranks[slot] = np.clip(rank, span.min() - 0.25, span.max() + 0.25)
        elif page is None and not np.isnan(ranks[slot]):
            k = int((ranks[:n_items] < ranks[slot]).sum())
            around = {pages[j] for j in order[max(k - 1, 0) : k + 1]}
            page = around.pop() if len(around) == 1 and 0 < k < n_items else None
        found.append(page)
    return found, ranks


def common_positions(positions: Any) -> dict[str, float] | None:
    """By folded name, if ``positions`` gives one order for everybody, as a list or a table."""
    if positions is None or np.ndim(positions if isinstance(positions, list | tuple) else 0) > 1:
        return None
    if isinstance(positions, list | tuple) or _is_typed_list(positions):
        return {folded(name): float(k) for k, name in enumerate(as_list(positions))}
    if isinstance(positions, np.ndarray):
        return None
    hints = HeaderHints({*ITEM_WORDS, *POSITION_WORDS}, example="item,position")
    table = open_table(positions, hints, "the positions")
    if not table.find_role(ITEM_WORDS) or table.find_role(ID_WORDS):
        return None
    contents = SmallTable(table)
    numbers = contents.numbers(contents.role(POSITION_WORDS)).tolist()
    return dict(zip(map(folded, contents.item_names()), numbers, strict=True))


def _is_typed_list(positions: Any) -> bool:
    return is_path(positions) and "," in str(positions) and not Path(str(positions)[:255]).exists()


def presented_order(person: Ints, positions: Floats) -> Ints:
    """The order that sorts answers by respondent and position."""
    if np.isnan(positions).any():
        raise InputError(
            f"--positions gives no position for {int(np.isnan(positions).sum()):,} answer(s), the "
            f"first of respondent number {person[np.isnan(positions)][0] + 1:,}. Fill them in, or "
            "give --randomized."
        )
    return np.lexsort((positions, person))
