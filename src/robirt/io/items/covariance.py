"""Read ``--covariance``, the covariance of the traits."""

from dataclasses import replace
from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import folded
from robirt.errors import InputError, listing
from robirt.io.tables.small import SmallTable
from robirt.model.items import ItemTable
from robirt.model.items.table import default_dimensions


def with_covariance(items: ItemTable, source: Any) -> ItemTable:
    """Named traits are matched by name; unnamed dimensions take the names in order."""
    names, matrix = _read_matrix(source)
    n = len(items.traits)
    if matrix.shape != (n, n):
        raise InputError(
            f"--covariance is {' x '.join(map(str, matrix.shape))}, but the items measure {n} "
            f"trait(s): {listing(items.traits)}. Give a row and a column for each."
        )
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # one triangle is enough
    if names and set(map(folded, names)) == set(map(folded, items.traits)):
        order = [list(map(folded, names)).index(folded(trait)) for trait in items.traits]
        matrix = matrix[order][:, order]
    elif names and items.dimensions == default_dimensions(n):
        items = replace(items, dimensions=tuple(names))
    elif names and n > 1 and tuple(names) != default_dimensions(n):
        raise InputError(
            f"--covariance names the traits {listing(names)}, but the items measure "
            f"{listing(items.traits)}. Use the same names."
        )
    if items.covariance and not np.allclose(matrix, items.trait_covariance, atol=1e-6):
        raise InputError("--covariance conflicts with the item table's own. Leave the option out.")
    return items.with_population(items.trait_mean, matrix)


def _read_matrix(source: Any) -> tuple[list[str] | None, Floats]:
    if isinstance(source, np.ndarray | list | tuple | float | int):
        try:
            return None, np.atleast_2d(np.array(source, dtype=float))
        except (TypeError, ValueError):
            raise InputError("The covariance must be a square matrix of numbers.") from None
    contents = SmallTable.open(source, (), "trait,F1,F2", "the covariance")
    columns = [
        name for name, h in zip(contents.table.names, contents.table.headings, strict=True) if h
    ]
    labels = contents.table.names[0]
    if len(columns) == len(contents) + 1:
        columns = columns[1:]
    matrix = np.array([contents.numbers(column) for column in columns]).T
    rows = list(map(folded, contents.text(labels)))
    if sorted(rows) == sorted(map(folded, columns)):
        matrix = matrix[[rows.index(folded(column)) for column in columns]]
    return None if all(name.isdecimal() for name in columns) else columns, matrix
