"""Find the columns of the responses that are not items: checks, times, duration, weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from robirt.data.codes import as_list, folded
from robirt.drafting.roles.purposes import display_order_of
from robirt.errors import InputError, listing
from robirt.io.codebook.roles import Check
from robirt.io.responses.columns.items import listed_columns, locator
from robirt.io.responses.request import Request
from robirt.io.responses.times.columns import time_columns_in_export
from robirt.io.tables.table import Table
from robirt.model.items import Code


@dataclass(frozen=True)
class Reserved:
    """Everything is keyed by column. ``time_source`` is a file, frame or array of times."""

    checks: Mapping[str, Check]
    duration: str | None
    weights: str | None
    times: list[str]
    time_source: Any
    ignored: list[str]
    pages: Mapping[str, str]
    missing: Mapping[str, frozenset[Code]]
    order: list[str]  # those that may record the order of display

    @classmethod
    def of(cls, table: Table, request: Request) -> Self:
        declared, locate = request.declarations, locator(table, request)
        roles = declared.roles

        def require(name: str, purpose: str) -> str:
            return locate(name) or table.require(name, purpose)

        checks = {
            require(name, "a check of --instructed or --scales"): check
            for name, check in roles.checks.items()
        }
        duration = require(roles.duration, "--duration") if roles.duration else None
        stated = [require(name, "a time of --scales") for name in roles.times]
        exact = set(table.names)  # which also finds one of two columns with the same heading
        ignored = [c for name in roles.ignored if (c := name if name in exact else locate(name))]
        items = [*declared.items, *declared.keys, *(request.items.names if request.items else ())]
        times, source = _times(table, request, stated, items)
        times = [column for column in times if column not in ignored and column != duration]
        if times or duration:
            answers = {*map(locate, items), *checks}
            if both := [column for column in (*times, duration) if column and column in answers]:
                raise InputError(
                    f"{table.origin}: {listing(both, 3)} hold(s) answers, which cannot also be "
                    "times. Give --times and --duration only the columns of times, and in --scales "
                    "give those the role time or duration."
                )
        weights = None
        if request.options.weights is not None:
            weights = require(request.options.weights, "--weights")
            if weights in {*map(locate, items), *checks, *times, duration}:
                raise InputError(
                    f"{table.origin}: {weights!r} holds answers or times, which cannot also be "
                    "sampling weights. Name another column with --weights."
                )
        own = {*checks, *times, duration} - {None}
        pages = {c: p for n, p in declared.pages.items() if own and (c := locate(n)) in own and c}
        missing = {c: m for n, m in declared.own_missing.items() if (c := locate(n)) in own and c}
        order = [require(name, "the order of --scales") for name in roles.order]
        order = order or [c for c in table.names if display_order_of(c) and c not in ignored]
        unused = [column for column in stated if column not in times]
        return cls(
            checks, duration, weights, times, source, [*ignored, *unused], pages, missing, order
        )

    @property
    def used(self) -> list[str]:
        return [*self.checks, *self.times, *filter(None, [self.duration, self.weights])]

    @property
    def columns(self) -> set[str]:
        return {*self.used, *self.ignored}


def _times(
    table: Table, request: Request, stated: list[str], items: list[str]
) -> tuple[list[str], Any]:
    """The table's own columns of times, or else another source."""
    option = request.options.times
    if request.is_untimed:
        return [], None
    if option is None or (request.times_are_own and stated):
        return stated, None
    if request.times_are_own:
        pages = set(request.declarations.pages.values())
        if not (found := time_columns_in_export(table, items, pages)):
            raise InputError(
                f"--times names the responses, but no column of {table.origin} is called like a "
                "time (q1_rt, Q5_Page Submit), and answers are never read as seconds. List the "
                "columns in --times, or name a total time with --duration."
            )
        return found, None
    if _lists_columns(option, table):
        return listed_columns(table, option, table.find, "--times"), None
    return [], option


def _lists_columns(option: Any, table: Table) -> bool:
    if isinstance(option, list | tuple):
        return bool(option) and all(isinstance(entry, str) for entry in option)
    if not isinstance(option, str) or Path(option[:255]).exists():
        return False
    is_file_name = folded(option).endswith((".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet"))
    return bool(
        table.find(option)
        or (as_list(option) and not is_file_name and not Path(option).parent.parts)
    )
