"""The order in which items were shown, where it is not the order of the columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data.codes import as_list, folded
from robirt.errors import InputError, listing
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.headings import ID_WORDS, ITEM_WORDS, POSITION_WORDS
from robirt.io.tables.small import SmallTable
from robirt.io.tables.sources import is_path, open_table


def common_order(positions: Any, names: Sequence[str]) -> list[int] | None:
    """The order of ``names`` if ``positions`` gives one for everybody, as a list or a table."""
    if positions is None or np.ndim(positions if isinstance(positions, list | tuple) else 0) > 1:
        return None
    if isinstance(positions, list | tuple) or _is_typed_list(positions):
        place = {folded(name): float(k) for k, name in enumerate(as_list(positions))}
    elif isinstance(positions, np.ndarray):
        return None
    else:
        hints = HeaderHints({*ITEM_WORDS, *POSITION_WORDS}, example="item,position")
        table = open_table(positions, hints, "the positions")
        if not table.find_role(ITEM_WORDS) or table.find_role(ID_WORDS):
            return None
        contents = SmallTable(table)
        numbers = contents.numbers(contents.role(POSITION_WORDS)).tolist()
        place = dict(zip(map(folded, contents.item_names()), numbers, strict=True))
    if absent := [name for name in names if np.isnan(place.get(folded(name), np.nan))]:
        raise InputError(f"--positions gives no position for {listing(absent)}. Add them.")
    return sorted(range(len(names)), key=lambda j: place[folded(names[j])])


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
