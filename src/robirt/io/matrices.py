"""Responses given as a NumPy array. Nothing here needs Polars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Ints
from robirt.errors import InputError
from robirt.io.dataset import Dataset, Plan, Request
from robirt.items import Code
from robirt.responses.codes import as_list
from robirt.responses.tokens import Vocabulary, recode

ORIGIN = "the responses"


def as_matrix(source: Any) -> NDArray[Any] | None:
    """An array or nested list as (respondents, items); None for any other source."""
    if not isinstance(source, np.ndarray | list | tuple):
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


def matrix_names(matrix: NDArray[Any], request: Request) -> list[str]:
    """The columns are the items of the table, or else those of the options, in their order."""
    declared, width = request.declarations, matrix.shape[1]
    listed = [name for name in as_list(request.options.columns) if isinstance(name, str)]
    table = request.items.names if request.items else ()
    lists = [list(n) for n in (listed, table, declared.scales, declared.keys) if n]
    if fitting := [names for names in lists if len(names) == width]:
        return fitting[0]
    if table or declared.scales:
        raise InputError(
            f"The responses have {width:,} columns, but there are {len(lists[0]):,} items. Give "
            "one column per item in their order, or a frame with the items' names."
        )
    return [f"item{k}" for k in range(1, width + 1)]


def is_plain(matrix: NDArray[Any], request: Request) -> bool:
    """Whether these are numbers that need no other source and no choice of columns."""
    o = request.options
    others = (o.id, o.columns, o.times, o.positions, o.rename)
    return matrix.dtype.kind in "biuf" and all(option is None for option in others)


def read_matrix(matrix: NDArray[Any], request: Request) -> Dataset:
    plan, lookup, tokens, counts = settle_matrix(matrix, request)
    return plan.dataset(recode(tokens, lookup, counts))


def settle_matrix(matrix: NDArray[Any], request: Request) -> tuple[Plan, Ints, Ints, Ints]:
    """The settled plan and its lookup, with the matrix as tokens and their counts."""
    plan = request.plan(matrix_names(matrix, request), request.items)

    def place(row: int, column: int) -> str:
        return f"{ORIGIN}, row {row + 1}, column {plan.names[column]!r}"

    def find(column: int, code: Code) -> str:
        return place(int(np.argmax(tokens[:, column] == vocabulary.token(column, code))), column)

    vocabulary = Vocabulary(len(plan.names))
    tokens = vocabulary.read_array(matrix, place)
    return *plan.settled(vocabulary, ORIGIN, find), tokens, vocabulary.counts
