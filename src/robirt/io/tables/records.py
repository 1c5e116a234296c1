"""A table given as a list of dicts, one for each row, as JSON and web forms give it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robirt.data.codes import folded
from robirt.errors import InputError


def is_records(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)


def as_columns(records: Sequence[Any], what: str) -> dict[Any, list[Any]]:
    """The columns, in order of first appearance. A key that a row lacks is a blank."""
    for row, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise InputError(
                f"Row {row} of {what} is a {type(record).__name__}, but the first is a dict. "
                "Give every row as a dict."
            )
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def in_item_order(source: Any, items: Sequence[str]) -> Any:
    """Rows that are dicts, with the ``items`` in their order. Any other source stays as it is.

    The order of a dict's keys is an accident of the program that made it, not the order shown.
    """
    if isinstance(source, Mapping) and all(np.isscalar(v) or v is None for v in source.values()):
        source = [source]
    if not is_records(source):
        return source
    columns = as_columns(source, "the responses")
    place = {folded(name): k for k, name in enumerate(items)}
    own = iter(sorted((c for c in columns if folded(c) in place), key=lambda c: place[folded(c)]))
    names = [next(own) if folded(name) in place else name for name in columns]
    return {name: columns[name] for name in names}
