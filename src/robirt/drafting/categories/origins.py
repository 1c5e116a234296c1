"""Settle the codes of items whose parameters say how many categories they have."""

from collections.abc import Iterator, Sequence

from robirt.drafting.categories.column import ItemColumn, pooled, whole_numbers
from robirt.drafting.doubts import Doubt
from robirt.errors import InputError, listing, log
from robirt.model.items import Code


def settle_origin(
    columns: Sequence[ItemColumn], declared: tuple[Code, ...] | None, origin: str
) -> Iterator[Doubt]:
    """Items with parameters are coded from 0 or from 1; right/wrong items may differ."""
    binary = [column for column in columns if column.n_categories == 2]
    longer = [column for column in columns if column.n_categories != 2]
    longer_fit = {_first_of_run(declared) or 0} if declared else _origins(longer)
    binary_fit = _origins(binary)
    # Answers of 0 and 1 are common beside a scale from 1, so they say nothing about it.
    if len(binary_fit) > 1 and longer_fit == {0}:
        binary_fit = {0}
    if len(longer_fit) > 1 and binary_fit == {1}:
        longer_fit = {1}
    for group, fit in ((longer, longer_fit), (binary, binary_fit)):
        if len(fit) > 1 and pooled(group):
            size = max(column.n_categories or 0 for column in group)
            yield Doubt(
                f"{origin}: the answers to {listing((c.name for c in group), 3)} fit both the "
                f"codes 0 to {size - 1} and 1 to {size}. Say which with --categories "
                f"{','.join(map(str, range(size)))} or --categories "
                f"{','.join(map(str, range(1, size + 1)))}, or item by item in a 'categories' "
                "column of the codebook or the item table.",
                [column.name for column in group],
                "The codes may also begin at 1.",
            )
        for column in group:
            column.settle(range(min(fit), min(fit) + (column.n_categories or 0)))
        if group and len(fit) == 1:
            log.info(f"Read the answers to {len(group):,} items as coded from {min(fit)}.")


def check_declared_fits(
    open_: Sequence[ItemColumn], columns: Sequence[ItemColumn], declared: tuple[Code, ...]
) -> None:
    """In a mixed test, an item with fewer categories may use the first of a run of numbers."""
    is_run = _first_of_run(declared) is not None
    odd = [
        column
        for column in open_
        if (column.n_categories or 0) > len(declared)
        or (not is_run and not column.answers.keys() <= {0, 1})
    ]
    if odd or not {column.n_categories for column in columns} & {len(declared), None}:
        column = (odd or open_)[0]
        raise InputError(
            f"--categories lists {len(declared)} categories, but the parameters of item "
            f"{column.name!r} describe {column.n_categories}. Correct the list, or give each "
            "item its own in a 'categories' column of the item table."
        )


def _origins(columns: Sequence[ItemColumn]) -> set[int]:
    """Which of 0 and 1 can be the lowest code. If neither can, the one that fits more answers."""
    whole_numbers(columns)
    outside = {
        start: [
            (column, code)
            for column in columns
            for code in column.answers
            if code not in range(start, start + (column.n_categories or 0))
        ]
        for start in (1, 0)
    }
    if fitting := {start for start in outside if not outside[start]}:
        return fitting
    start = min(outside, key=lambda s: sum(c.answers[code] for c, code in outside[s]))
    for column, code in outside[start]:
        last = start + (column.n_categories or 0) - 1
        column.set_aside(code, f"is outside this item's codes, {start} to {last}")
    return {start}


def _first_of_run(categories: tuple[Code, ...]) -> int | None:
    first = categories[0]
    consecutive = isinstance(first, int) and categories == (*range(first, first + len(categories)),)
    return int(first) if consecutive else None
