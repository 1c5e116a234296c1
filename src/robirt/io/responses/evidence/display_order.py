"""Each respondent's order of display, from the columns in which Qualtrics records it.

A column lists the rows of a grid or the questions of a block as they were shown (``Q1_DO`` holds
``3|1|2``), or has the position of one of them (``Q1_DO_3``). The items that a randomizer covers
change places among themselves, and all others stay where their columns are.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import as_number, folded, word
from robirt.data.tokens import distinct
from robirt.drafting.roles.purposes import display_order_of
from robirt.errors import listing, log, warn
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.request import Request
from robirt.io.responses.scheme import CodingScheme
from robirt.io.tables.table import Cells, Table, as_text


@dataclass(frozen=True)
class _Randomizer:
    """``slots`` finds the items and checks behind each thing that it shuffles."""

    whole: str | None  # the column with the list
    parts: Mapping[str, str]  # or the thing whose position each column holds
    slots: Callable[[str], list[int]]
    members: list[int]

    def positions(self, cells: Cells, n_slots: int) -> Floats:
        """(rows, slots), with infinity for what is not recorded."""
        positions = None
        for column in [self.whole] if self.whole else self.parts:
            values, index = distinct(cells(column).frame.get_column(column))
            own = np.full((len(values), n_slots), np.inf)
            for row, value in zip(own, values, strict=True):
                if self.whole:
                    for place, thing in enumerate(_listed(value)):
                        row[self.slots(thing)] = place
                elif (number := as_number(str(value))) is not None and number >= 0:
                    row[self.slots(self.parts[column])] = number
            positions = own[index] if positions is None else np.minimum(positions, own[index])
        assert positions is not None
        return positions


def _listed(cell: object) -> list[str]:
    return [part for part in str(cell or "").split("|") if part.strip()]


class DisplayOrder:
    """``shown`` are the columns of the items and checks, and ``groups`` their scales and pages."""

    def __init__(
        self, table: Table, columns: Sequence[str], shown: Sequence[str], groups: Sequence[set[str]]
    ) -> None:
        self._table, self._shown, self._groups = table, shown, groups
        by_owner: dict[str, dict[str, str]] = defaultdict(dict)
        for column in columns:
            owner, part = display_order_of(column) or (column, "")
            by_owner[owner][column] = part
        randomizers = [self._randomizer(owner, own) for owner, own in by_owner.items()]
        # The rows of a grid move first, then the questions of a block, and then whole blocks.
        self._randomizers = sorted(filter(None, randomizers), key=lambda r: len(r.members))
        self.columns = [c for r in self._randomizers for c in ([r.whole] if r.whole else r.parts)]
        if self.columns:
            log.info(f"Took each respondent's order from {listing(self.columns, 4)}.")
        if flows := [c for c in columns if c not in self.columns and re.search(r"FL_\d", c)]:
            warn(
                f"{listing(flows, 3)} record(s) an order of blocks that cannot be matched with the "
                "items. If the items' blocks were shuffled, give each item its block's name as its "
                "'page' in the codebook."
            )

    @classmethod
    def of(
        cls,
        table: Table,
        request: Request,
        scheme: CodingScheme,
        answers: Sequence[str],
        reserved: Reserved,
    ) -> Self | None:
        """None if no column records an order, or an option speaks of it."""
        if not reserved.order or not scheme.ordered or request.options.positions is not None:
            return None
        scales, pages = scheme.declarations.scales or {}, scheme.declarations.pages
        groups = [{word(scales.get(n, "")), word(pages.get(n, ""))} - {""} for n in scheme.names]
        groups += [{word(reserved.pages.get(check, ""))} - {""} for check in reserved.checks]
        columns = [c for c in reserved.order if c in table.head.columns and c not in answers]
        order = cls(table, columns, [*answers, *reserved.checks], groups)
        return order if order.columns else None

    def _randomizer(self, owner: str, columns: Mapping[str, str]) -> _Randomizer | None:
        if owner in self._shown:  # the order of one item's options
            return None
        known: dict[str, list[int]] = {}

        def slots(thing: str) -> list[int]:
            if thing not in known:
                known[thing] = self._slots(owner, thing.strip())
            return known[thing]

        whole = next((column for column, part in columns.items() if not part), None)
        cells = as_text(self._table.head.get_column(whole).head(1000)).to_list() if whole else []
        things = {thing for cell in cells for thing in _listed(cell)} if whole else columns.values()
        matched = [own for own in map(slots, things) if own]
        members = sorted({slot for own in matched for slot in own})
        return _Randomizer(whole, columns, slots, members) if len(matched) > 1 else None

    def _slots(self, owner: str, thing: str) -> list[int]:
        """A row of the grid by its number or wording; or a question, stem, scale or page."""
        row, plain, aliases = folded(f"{owner}_{thing}"), folded(thing), self._table.aliases
        names = list(map(folded, self._shown))
        in_grid = [j for j, name in enumerate(names) if name.startswith(folded(f"{owner}_"))]
        if in_grid:
            texts = {j: folded(aliases.get(self._shown[j], "")) for j in in_grid}
            return [j for j in in_grid if names[j] == row or texts[j].endswith(f"- {plain}")]
        return [
            j
            for j, name in enumerate(names)
            if name == plain or name.startswith(f"{plain}_") or word(thing) in self._groups[j]
        ]

    def __call__(self, cells: Cells, common: Floats) -> Floats:
        """(rows, items and checks): the positions ``common``, as each respondent had them."""
        n_rows = cells(self.columns[0]).frame.height
        positions = np.tile(common, (n_rows, 1))
        for randomizer in self._randomizers:
            members = np.array(randomizer.members)
            own = positions[:, members]
            order = np.lexsort((own, randomizer.positions(cells, len(common))[:, members]))
            np.put_along_axis(own, order, np.sort(own, axis=1), axis=1)
            positions[:, members] = own
        return positions
