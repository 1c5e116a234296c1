"""All that comes with the answers, in wide and long data alike: checks, times, order, weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Checks
from robirt.data.checks import NO_PLACE
from robirt.errors import InputError, listing, log
from robirt.io.responses.columns.drafted import described
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.evidence.checks import CheckReader
from robirt.io.responses.evidence.display_order import DisplayOrder
from robirt.io.responses.evidence.order import Presentation
from robirt.io.responses.evidence.second_source import AnswerValues
from robirt.io.responses.evidence.weights import WeightReader
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.scheme import CodingScheme
from robirt.io.responses.times.per_answer import Timing
from robirt.io.responses.times.units import TimeReader
from robirt.io.tables.table import Cells, Table


class Evidence:
    """``answers`` are the columns of the items of ``scheme`` in ``table``, the rows' wide form.

    ``ranks`` orders those, and after them the checks, as the data do. The attributes ``scheme``
    and ``answers`` have the items in presented order.
    """

    def __init__(
        self,
        table: Table,
        rows: Rows,
        request: Request,
        scheme: CodingScheme,
        answers: Sequence[str],
        reserved: Reserved,
        ranks: Floats,
    ) -> None:
        self.reserved, self._origin = reserved, rows.table.origin
        options, missing = request.options, request.declarations.missing
        self.timing = Timing.of(table, rows, request, scheme, answers, reserved)
        if self.timing and self.timing.layout.pages:
            declarations = replace(scheme.declarations, pages=self.timing.layout.pages)
            scheme = replace(scheme, declarations=declarations)
        self.shown = Presentation(options.positions, rows, scheme, answers, reserved, ranks)
        if options.shuffled_pages and self.shown.source:
            raise InputError(
                "--shuffled-pages says that the order of the pages was not recorded, but "
                "--positions records it. Leave --shuffled-pages out."
            )
        self.answers = [answers[j] for j in self.shown.order]
        self.scheme = replace(scheme, names=tuple(scheme.names[j] for j in self.shown.order))
        if self.timing:
            self.timing.reorder(self.shown.order)
        self.display = DisplayOrder.of(table, request, self.scheme, self.answers, reserved)
        if request.lenient:
            order = self.display.columns if self.display else []
            self.scheme = described(
                self.scheme, table, rows, self.answers, reserved, self.timing, order
            )
        self._checks = [
            CheckReader(c, check, missing | reserved.missing.get(c, set()), table.labels.get(c, {}))
            for c, check in reserved.checks.items()
        ]
        self._duration = TimeReader([], "s", missing, own_missing=reserved.missing)
        if reserved.weights and reserved.weights == rows.id:
            raise InputError(f"{self._origin}: the ids cannot also be sampling weights.")
        self._weights = WeightReader(reserved.weights) if reserved.weights else None
        if reserved.checks:
            names = listing(name[:40] for name in reserved.checks)
            log.info(f"Attention checks, which count in no scale: {names}.")

    def failed(self, cells: Cells) -> Ints | None:
        return np.stack([read(cells) for read in self._checks], axis=1) if self._checks else None

    def durations(self, cells: Cells) -> Floats | None:
        column = self.reserved.duration
        return self._duration.read(cells(column), column) if column else None

    def weights(self, cells: Cells, ids: Any) -> Floats | None:
        return self._weights(cells(self._weights.column), ids) if self._weights else None

    def time_values(self) -> AnswerValues | None:
        """A pass over the source of times, if they have one of their own."""
        if self.timing is None or self.timing.source is None:
            return None
        return self.timing.source.times(self.timing.reader)

    def seconds(
        self, cells: Cells, source: AnswerValues | None, ids: Any, n_rows: int
    ) -> Floats | None:
        """The times as recorded: a column for each of ``timing.layout``."""
        if source is not None:
            return source.take(ids, n_rows)
        return self.timing.reader(cells) if self.timing else None

    def review(self) -> None:
        for check in self._checks:
            check.review(self._origin)
        if self._weights:
            self._weights.review(self._origin)

    def checks(
        self, failed: Ints | None, positions: Floats, answers_before: Callable[[Floats], Ints]
    ) -> Checks | None:
        """``answers_before`` counts each respondent's answers before their given position."""
        if failed is None:
            return None
        places = np.full(failed.shape, NO_PLACE, np.int32)
        for k, check in enumerate(self.reserved.checks.values()):
            if check.has_place and self.scheme.ordered:
                own = np.broadcast_to(positions[..., k], len(failed))
                places[:, k] = np.where(np.isnan(own), NO_PLACE, answers_before(own))
        return Checks(tuple(self.reserved.checks), failed, places)
