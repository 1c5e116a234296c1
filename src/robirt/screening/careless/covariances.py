"""The items' covariances, and the matrix of categories from which such sums are taken."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Responses
from robirt.engine.blocks import row_blocks
from robirt.model.items import ItemTable
from robirt.screening.statistic import ScreeningContext

MOST_ITEMS = 1_000  # the covariance matrix grows with the square
TOO_MANY = f"it is limited to {MOST_ITEMS:,} items"
_IN_CACHE = 1 << 15  # answers


def matrices(responses: Responses) -> Iterator[Ints]:
    """The matrix of categories, in parts that fit the processor's cache."""
    blocks = responses.blocks(dense=True)
    for block in [responses] if len(blocks) == 1 else map(responses.take, blocks):
        categories, width = block.category_matrix(), len(block.names)
        for rows in row_blocks(len(block), width, max(_IN_CACHE, 512 * width)):
            yield categories[rows]


def exact_type(items: ItemTable, n_products: int) -> type[np.floating]:
    """Single precision, which is twice as quick, where it holds a sum of so many products."""
    top = int(items.n_categories.max()) - 1
    return np.float32 if n_products * top**2 <= 1 << 24 else np.float64


def has_gaps(categories: Ints) -> bool:
    return bool(categories.min(initial=0) == MISSING)


class Covariances(NamedTuple):
    """The items' means, and their covariances over the respondents who answered both."""

    mean: Floats
    covariance: Floats
    together: Floats

    @classmethod
    def of(cls, context: ScreeningContext) -> Self | None:
        group, n = context.norm_group, len(context.norm_group.names)
        if n > MOST_ITEMS:
            return None
        products, sums, together = np.zeros((3, n, n))
        for categories in matrices(group):
            kind = exact_type(context.items, len(categories))
            if has_gaps(categories):
                x, present = np.maximum(categories, 0).astype(kind), (categories >= 0).astype(kind)
                sums += x.T @ present
                together += present.T @ present
            else:
                x = categories.astype(kind)
                sums += (np.ones(len(x), kind) @ x)[:, None]
                together += len(x)
            products += x.T @ x
        means = sums / np.maximum(together, 1)
        covariance = (products - means * sums.T) / np.maximum(together - 1, 1)
        return cls(np.diag(means).copy(), covariance, together)
