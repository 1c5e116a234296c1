"""Responses given as a NumPy array. Nothing here needs Polars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Ints
from robirt.data.codes import as_list
from robirt.data.tokens import recode
from robirt.errors import InputError, listing, log
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.request import Request
from robirt.io.responses.scheme import CodingScheme
from robirt.io.tables.records import is_records
from robirt.model.items import Code, ItemTable
from robirt.model.model import provenance_of

ORIGIN = "the responses"


def as_matrix(source: Any) -> NDArray[Any] | None:
    """An array or nested list as (respondents, items); None for any other source."""
    if not isinstance(source, np.ndarray | list | tuple) or is_records(source):
        return None
    try:
        matrix = source if np.ma.isMaskedArray(source) else np.asarray(source)
    except ValueError:
        raise InputError("The rows of the responses differ in length. Use NaN for a gap.") from None
    assert isinstance(matrix, np.ndarray)
    if matrix.ndim not in (1, 2) or not matrix.shape[-1] or matrix.dtype.kind in "Vc":
        raise InputError(
            "The responses must be a plain array with a row per respondent and a column per item, "
            f"not {matrix.dtype} of shape {matrix.shape}."
        )
    return matrix[None] if matrix.ndim == 1 else matrix


def without_set_aside(source: Any, items: ItemTable | None) -> Any:
    """An array like the one that was calibrated loses the columns that were set aside then."""
    places = provenance_of(items).set_aside_columns if items else []
    if items and places and (matrix := as_matrix(source)) is not None:
        width = len(items) + len(places)
        if matrix.shape[1] == width:
            return matrix[:, [j for j in range(width) if j not in places]]
    return source


def matrix_names(matrix: NDArray[Any], request: Request) -> list[str]:
    """The columns are the items of the table, or else those of the options, in their order."""
    declared, width = request.declarations, matrix.shape[1]
    listed = [name for name in as_list(request.options.columns) if isinstance(name, str)]
    table = request.items.names if request.items else ()
    lists = [list(n) for n in (listed, table, declared.items, declared.rows, declared.keys) if n]
    numbered = [f"item{k}" for k in range(1, width + 1)]
    if fitting := [names for names in lists if len(names) == width]:
        if fitting[0] is lists[0] and listed:
            return listed
        if set(fitting[0]) == set(numbered):  # the names that an array's columns are given
            return numbered
        if not table:
            log.info(f"Took the array's columns, in order, as {listing(fitting[0], 200)}.")
        return fitting[0]
    if table or declared.scales:
        raise InputError(
            f"The responses have {width:,} columns, but there are {len(table or lists[-1]):,} "
            "items. Give one column per item in their order, a list of their names as columns, or "
            "a frame with the items' names."
        )
    return numbered


def is_plain(matrix: NDArray[Any], request: Request) -> bool:
    """Whether these are numbers that need no other source and no choice of columns."""
    o = request.options
    others = (o.id, o.occasion, o.columns, o.times, o.positions, o.rename, o.weights, o.pretest)
    only_items = not (request.declarations.roles.names or request.declarations.pretest)
    return matrix.dtype.kind in "biuf" and only_items and all(option is None for option in others)


def read_matrix(matrix: NDArray[Any], request: Request) -> Dataset:
    scheme, lookup, tokens, counts = settle_matrix(matrix, request)
    return scheme.dataset(recode(tokens, lookup, counts)).with_blanks_told()


def settle_matrix(matrix: NDArray[Any], request: Request) -> tuple[CodingScheme, Ints, Ints, Ints]:
    """The settled scheme and its lookup, with the matrix as tokens and their counts."""
    scheme = request.scheme(matrix_names(matrix, request), request.items)

    def place(row: int, column: int) -> str:
        return f"{ORIGIN}, row {row + 1}, column {scheme.names[column]!r}"

    def find(column: int, code: Code) -> str:
        return place(int(np.argmax(tokens[:, column] == vocabulary.token(column, code))), column)

    vocabulary = scheme.vocabulary()
    tokens = vocabulary.read_array(matrix, place)
    return *scheme.settled(vocabulary, ORIGIN, find), tokens, vocabulary.counts
