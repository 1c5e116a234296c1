"""Responses that hold only some of a table's items: a short form of a bank."""

import re
from collections import Counter
from collections.abc import Mapping
from difflib import SequenceMatcher

from robirt.data.codes import word
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.table import Table
from robirt.model.items import ItemTable

_ALIKE = 0.75  # of the letters, as difflib reckons it


def accept_short_form(table: Table, items: ItemTable, pairs: Mapping[str, str]) -> None:
    """Say which items are absent, unless one seems to be there under a slightly different name."""
    found = set(pairs.values())
    absent = [name for name in items.names if name not in found]
    others: dict[tuple[int, ...], list[str]] = {}
    for column in table.names:
        if column not in pairs:
            others.setdefault(_numbers(column)[:1], []).append(column)
    stems = Counter(_letters(column) for columns in others.values() for column in columns)
    for name in absent:
        for column in others.get(_numbers(name)[:1], [])[:100]:
            if _resembles(column, name, is_alone=stems[_letters(column)] == 1):
                raise InputError(
                    f"{table.origin} has no column for {name} of the item table, but has "
                    f"{column[:60]!r}. If that is the item, correct its name or map it with "
                    "--rename. If not, name the items that you have with --columns."
                )
    # A form that lacks only a few may be a whole test with columns lost.
    (warn if len(absent) < len(found) else log.info)(
        f"{table.origin}: found {len(found):,} of the table's {len(items):,} items, which are "
        f"scored on its metric as a short form. There is no column for {listing(absent)}."
    )


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", name)))


def _letters(name: str) -> str:
    return re.sub(r"\d", "", word(name))


def _resembles(column: str, item: str, is_alone: bool) -> bool:
    """The same numbers, and the same letters but for a short mark or a slip.

    Letters that several columns share are no slip: EDANG is another bank than EDANX.
    """
    own, wanted = _letters(column), _letters(item)
    if _numbers(column)[: len(_numbers(item))] != _numbers(item):
        return False
    marked = own.startswith(wanted) and len(own) <= len(wanted) + 1
    return marked or (is_alone and SequenceMatcher(None, own, wanted).ratio() >= _ALIKE)
