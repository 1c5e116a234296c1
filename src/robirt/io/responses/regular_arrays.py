"""A short cut for the commonest array: every item is answered on the same few whole numbers.

Drafting the categories column by column takes longer than an index of such an array does. Here it
would find no doubt, and would give every item the same run of codes.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Ints
from robirt.data import Responses
from robirt.data.tokens import ZERO, number_tokens
from robirt.engine.blocks import map_blocks, row_blocks
from robirt.errors import listing, log
from robirt.io.responses.dataset import Dataset
from robirt.limits import MAX_ITEMS
from robirt.model.items import Keying

_TOP = 7  # higher codes may mean "don't know", and are left to the draft
_FIRST_CELLS, _CELLS_PER_BLOCK = 1 << 16, 1 << 19
_BLANK = -1  # its token as a signed byte. That of any odd value is lower


def read_regular(matrix: NDArray[Any]) -> Dataset | None:
    """None unless the first rows show every code of one run, and each item reaches its top."""
    is_plain = matrix.ndim == 2 and matrix.dtype.kind in "biuf" and matrix.flags.c_contiguous
    if not (is_plain and matrix.size and matrix.shape[1] <= MAX_ITEMS):
        return None
    n_rows, width = matrix.shape
    first = number_tokens(matrix[: max(_FIRST_CELLS // width, 2000)]).view(np.int8)
    low, top = int(first.view(np.uint8).min()), int(first.max())
    if low - ZERO not in (0, 1) or not low < top <= ZERO + _TOP:
        return None
    is_run = all((first == token).any() for token in range(low + 1, top))
    if not (is_run and (_column_tops(first) == top).all()):
        return None
    ticked = np.empty(matrix.shape, np.int8)

    def read(rows: slice) -> bool:
        tokens = first if len(first) == n_rows else number_tokens(matrix[rows]).view(np.int8)
        lowest = tokens.min()
        block = np.subtract(tokens, low, out=ticked[rows])
        if lowest == _BLANK:
            block |= block >> 7
            return bool(tokens.max() <= top and tokens.view(np.uint8).min() >= low)
        return bool(lowest >= low and tokens.max() <= top)

    if len(first) == n_rows:
        fits = read(slice(None))
    else:
        fits = all(list(map_blocks(read, row_blocks(n_rows, width, _CELLS_PER_BLOCK))))
    if not fits:
        return None
    names, keyings, message = _coding(width, low - ZERO, top - ZERO)
    log.info(message)
    return Dataset(Responses(names, keyings, ticked))


def _column_tops(tokens: Ints) -> Ints:
    """NumPy is slow on short rows, so it first takes them sixteen at a time."""
    whole, width = len(tokens) // 16 * 16, tokens.shape[1]
    folded = tokens[:whole].reshape(-1, 16 * width).max(axis=0, initial=_BLANK)
    return np.concatenate([folded.reshape(16, width), tokens[whole:]]).max(axis=0)


@lru_cache(maxsize=8)
def _coding(width: int, low: int, top: int) -> tuple[tuple[str, ...], tuple[Keying, ...], str]:
    codes = tuple(range(low, top + 1))
    message = f"Took the categories {listing(codes, 12)} for {width:,} item(s)."
    return tuple(f"item{k}" for k in range(1, width + 1)), (Keying(codes),) * width, message
