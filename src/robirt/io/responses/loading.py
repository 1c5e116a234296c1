"""The door through which all responses come."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.data.codes import as_list
from robirt.data.tokens import UNKNOWN, look_up, number_tokens
from robirt.io.responses.arrays import (
    as_matrix,
    is_plain,
    read_matrix,
    settle_matrix,
    without_set_aside,
)
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.regular_arrays import read_regular
from robirt.io.responses.request import Request
from robirt.io.tables.records import in_item_order
from robirt.model.items import Code, Item, ItemTable
from robirt.model.model import provenance_of
from robirt.options import DataOptions

if TYPE_CHECKING:
    import polars as pl

    from robirt.io.responses.batches import Batches

_FEW_ROWS = 1 << 15  # more are worth reading on several threads


def load(
    source: Any,
    items: Any,
    options: DataOptions,
    extra: Sequence[str] = (),
    *,
    partial: bool = False,
) -> Dataset:
    """Read and check responses: a path, a frame or an array.

    ``items`` is an item table, a source of one, or None when they are yet to be calibrated; with
    ``partial`` it holds only some of them. ``extra`` names other columns to keep.
    """
    if type(source) is np.ndarray and not (extra or partial) and _are_defaults(options):
        if items is None and (regular := read_regular(source)):
            return regular
        # Settling the coding again would take longer than scoring a small array.
        if (
            isinstance(items, ItemTable)
            and source.size <= _FEW_ROWS * len(items)
            and not provenance_of(items).set_aside
            and (encode := _plain_encoder(items))
        ):
            return replace(encode(source), items=items)
    return _load(source, Request.of(items, options, partial=partial), extra)


def _are_defaults(options: DataOptions) -> bool:
    return all(value is None or value is False for value in vars(options).values())


def load_batches(
    source: Any,
    items: Any,
    options: DataOptions,
    extra: Sequence[str] = (),
    *,
    partial: bool = False,
    lenient: bool = False,
) -> "Batches":
    """Like ``load``, but a large file or folder is checked now and read again batch by batch.

    With ``lenient`` the doubts stop nothing, and come with the datasets' ``draft``.
    """
    from robirt.io.responses.batches import Batches, read_batches

    request = replace(Request.of(items, options, partial=partial), lenient=lenient)
    if as_matrix(source) is None:
        return read_batches(_in_order(source, request), request, extra, whole=False)
    dataset = _load(source, request, extra)
    return Batches(len(dataset.responses), dataset)


def read_table(source: Any, options: DataOptions, items: Any = None) -> "pl.DataFrame":
    """The data as typed, with one row for each respondent of ``load``; long data are widened."""
    from robirt.io.responses.batches import read_rows

    if items is None:
        options = replace(options, scaling=None, covariance=None)
    return read_rows(source, Request.of(items, options))


def _load(source: Any, request: Request, extra: Sequence[str] = ()) -> Dataset:
    if request.options.transposed and (turned := as_matrix(source)) is not None:
        source = turned.T
    source = without_set_aside(source, request.items)
    matrix = as_matrix(source)
    if matrix is not None and not extra and is_plain(matrix, request):
        return read_matrix(matrix, request)
    from robirt.io.responses.batches import read_batches

    (dataset,) = read_batches(_in_order(source, request), request, extra, whole=True)
    return dataset


def _in_order(source: Any, request: Request) -> Any:
    return source if request.items is None else in_item_order(source, request.items.names)


class Encoder:
    """``load`` with the items and options prepared once. ``items`` is the table as it applies."""

    def __init__(self, items: Any, options: DataOptions) -> None:
        self._request = request = replace(Request.of(items, options), keep_names=True)
        assert request.items is not None
        listed = [str(name) for name in as_list(options.columns)]
        is_subset = listed and set(listed) <= set(request.items.names)
        self._plan = request.scheme(listed if is_subset else request.items.names, request.items)
        assert self._plan.items is not None
        self._lookup = None
        declared = request.declarations.categories
        nothing = np.empty((0, len(request.items)))
        if is_plain(nothing, request) and all(_is_settled(i, declared) for i in self._plan.items):
            self._plan, self._lookup = settle_matrix(nothing, request)[:2]
        assert self._plan.items is not None
        self.items: ItemTable = self._plan.items

    def __call__(self, source: Any) -> Dataset:
        if (
            self._lookup is not None
            and type(source) is np.ndarray
            and 0 < source.size <= _FEW_ROWS * len(self._lookup)
            and source.shape[-1:] == self._lookup.shape[:1]
            and source.ndim <= 2
            and source.dtype.kind in "biuf"
        ):
            tokens = number_tokens(source).reshape(-1, len(self._lookup))
            if look_up(tokens, self._lookup) > UNKNOWN:
                return self._plan.dataset(tokens.view(np.int8)).with_blanks_told()
        dataset = _load(source, self._request)
        return replace(dataset, items=self.items) if dataset.items == self.items else dataset


@lru_cache(maxsize=8)
def _plain_encoder(items: ItemTable) -> Encoder | None:
    """For a table that states all its categories."""
    return Encoder(items, DataOptions()) if all(i.keying.categories for i in items) else None


def _is_settled(item: Item, declared: tuple[Code, ...] | None) -> bool:
    """Whether no data are needed. A right/wrong item beside a scale from 1 may be 0/1 or 1/2."""
    if item.keying.categories or not declared:
        return bool(item.keying.categories)
    return len(declared) == 2 or declared[0] == 0 or item.n_categories > 2 or bool(item.keying.key)
