"""From the times as recorded, per item, per page or in total, to seconds for each answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data.codes import USUAL_MISSING, as_code, comparable, folded
from robirt.errors import InputError
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.evidence.second_source import SecondSource
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.scheme import CodingScheme
from robirt.io.responses.times.columns import TimeLayout, TimeMatcher, time_columns_in_export
from robirt.io.responses.times.units import TimeReader, checked_unit
from robirt.io.tables.header import HEAD_RECORDS
from robirt.io.tables.table import Table, as_text
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code

_FEWEST_COMPARED = 50  # cells; fewer times could have the answers' values by chance


class Timing:
    """``reader`` reads the columns of ``layout``: from ``source``, or else from the responses."""

    def __init__(
        self,
        layout: TimeLayout,
        source: SecondSource | None,
        request: Request,
        scheme: CodingScheme,
        reserved: Reserved,
    ) -> None:
        self.layout, self.source = layout, source
        declared, index = scheme.declarations, layout.column_of_item
        # Items of the codebook that are not analysed still took their share of a page's time.
        self._left_out = np.zeros(len(layout.columns))
        if scheme.pages and layout.timed_by == "page":
            others = {*declared.items} - {*scheme.names} - reserved.columns
            counts = Counter(declared.pages[name] for name in others if name in declared.pages)
            self._left_out[index] = [counts[page] for page in scheme.pages]
        names = {*map(folded, scheme.names), *map(folded, scheme.pages or ())}
        self.reader = TimeReader(
            layout.columns,
            checked_unit(request.options.time_unit),
            declared.missing,
            np.bincount(index, minlength=len(layout.columns)) + self._left_out,
            frozenset(c for c in layout.columns if c and folded(c) in names),
            reserved.missing,
        )

    @classmethod
    def of(
        cls,
        table: Table,
        rows: Rows,
        request: Request,
        scheme: CodingScheme,
        answers: Sequence[str],
        reserved: Reserved,
    ) -> Self | None:
        """``answers`` are the items' columns in ``table``, the wide form of ``rows``."""
        source = None
        if reserved.time_source is not None:
            pages = list(dict.fromkeys(scheme.pages or ()))
            known = [*scheme.names, *answers, *pages]
            source = SecondSource(
                reserved.time_source, "the times", rows, known, scheme.names, pages
            )
            layout = _layout_of(source, scheme, answers)
            _refuse_answers(source.rows, layout, rows, answers)
        elif reserved.times:
            stated = {c: reserved.pages[c] for c in reserved.times if c in reserved.pages}
            layout = TimeMatcher(table, reserved.times, scheme, answers, stated).layout()
            if not rows.item:
                _refuse_answers(rows, layout, rows, answers)
        elif reserved.duration and not request.is_untimed:
            layout = TimeLayout.total(reserved.duration, len(answers))
        else:
            return None
        return cls(layout, source, request, scheme, reserved)

    def expect(self, n_answers: float) -> None:
        """Say how many answers a respondent gives, by which a total's unit is judged."""
        if self.layout.timed_by == "total":
            self.reader.n_items = max(n_answers, 1.0)

    def reorder(self, order: Sequence[int]) -> None:
        self.layout = replace(self.layout, column_of_item=self.layout.column_of_item[list(order)])

    def for_matrix(self, seconds: Floats, answered: Bools, shown: Bools | None) -> Floats:
        """(respondents, items). Without ``shown``, everybody saw all the items of a page."""
        index = self.layout.column_of_item
        if self.layout.timed_by == "item":
            is_in_place = np.array_equal(index, np.arange(seconds.shape[1]))
            return seconds if is_in_place else seconds.take(index, axis=1)
        if self.layout.timed_by == "total":
            shown = answered
        if shown is None:
            counts = np.bincount(index, minlength=seconds.shape[1])
            return (seconds / np.maximum(counts + self._left_out, 1)).take(index, axis=1)
        counts = np.stack([shown[:, index == k].sum(axis=1) for k in range(seconds.shape[1])], 1)
        each = (seconds / np.maximum(counts + self._left_out, 1)).take(index, axis=1)
        return np.where(shown, each, np.nan)

    def for_records(self, seconds: Floats, person: Ints, item: Ints, answered: Bools) -> Floats:
        """For long data, in which each row is an item shown."""
        column = self.layout.column_of_item[item]
        if self.layout.timed_by == "item":
            return seconds[person, column]
        cell = person.astype(np.int64) * seconds.shape[1] + column
        counted = cell[answered] if self.layout.timed_by == "total" else cell
        counts = np.bincount(counted, minlength=seconds.size).reshape(seconds.shape)
        return (seconds / np.maximum(counts + self._left_out, 1))[person, column]


def _layout_of(source: SecondSource, scheme: CodingScheme, answers: Sequence[str]) -> TimeLayout:
    table, among = source.table, source.columns
    if set(answers) <= set(table.names):  # it may be another copy of the export
        among = time_columns_in_export(table, scheme.names, scheme.pages or ()) or among
    return TimeMatcher(table, among, scheme, answers).layout()


def _refuse_answers(times: Rows, layout: TimeLayout, rows: Rows, answers: Sequence[str]) -> None:
    """Stop if the supposed times take just the values that the answers take."""
    own = _first_codes(
        times.table, [*filter(None, [times.answer] if times.answer else layout.columns)]
    )
    if own.total() >= _FEWEST_COMPARED and len(own) <= MAX_CATEGORIES:
        given = _first_codes(rows.table, [rows.answer] if rows.answer else answers)
        if own.keys() == given.keys():
            raise InputError(
                f"{times.table.origin}: the times have the same values as the answers, which are "
                "never read as seconds. Give --times the file, or the columns, with the times."
            )


def _first_codes(table: Table, columns: Sequence[str]) -> Counter[Code]:
    cells: Counter[str] = Counter()
    for column in columns[:20]:
        cells.update(as_text(table.head.get_column(column).head(HEAD_RECORDS)).to_list())
    codes: Counter[Code] = Counter()
    for cell, count in cells.items():
        if (code := comparable(as_code(cell))) not in USUAL_MISSING:
            codes[code] += count
    return codes
