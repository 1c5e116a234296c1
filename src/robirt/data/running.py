"""Apply a block function to all respondents, held in memory or arriving in batches."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from robirt.data.matrix import Responses
from robirt.engine.blocks import ANSWERS_PER_BLOCK, Columns, join_columns, share_out

BlockFunction = Callable[[Responses], Columns]


def apply(function: BlockFunction, responses: Responses, is_light: bool = False) -> Columns:
    """If the work ``is_light``, many rows come in larger blocks, which saves Python's time."""
    is_many = responses.size > 32 * ANSWERS_PER_BLOCK
    blocks = responses.blocks(ANSWERS_PER_BLOCK * (4 if is_light and is_many else 1))
    if len(blocks) == 1:
        return function(responses)
    return join_columns(blocks, share_out(function, map(responses.take, blocks)))


def apply_to_batches(
    function: BlockFunction, batches: Iterable[Responses]
) -> Iterator[tuple[Responses, Columns]]:
    """Each batch with its columns. The next batch is read while the workers finish this one."""
    begun: deque[Responses] = deque()

    def tasks() -> Iterator[Responses]:
        for responses in batches:
            begun.append(responses)
            yield from map(responses.take, responses.blocks())

    def regrouped(parts: Iterator[Columns]) -> Iterator[tuple[Responses, Columns]]:
        for first in parts:
            responses = begun.popleft()
            yield responses, join_columns(responses.blocks(), chain([first], parts))

    return regrouped(share_out(function, tasks()))


def once_per_pattern(function: BlockFunction, block: Responses) -> Columns:
    """``function``, which must depend on each row's answers alone. Short tests repeat rows."""
    answers_alone = block.times is None and block.checks is None and block.filled is None
    if len(block) < 2000 or not block.is_fixed_form or not answers_alone:
        return function(block)
    sizes = [len(keying.categories or ()) + 1 for keying in block.keyings]
    if math.prod(sizes) > 32 * len(block):  # few patterns would repeat
        return function(block)
    pattern = np.zeros(len(block), np.intp)
    for column, size in zip(block.ticked.T, sizes, strict=True):
        pattern = pattern * size + (column + 1)
    slot = np.zeros(math.prod(sizes), np.int32)
    slot[pattern] = np.arange(len(block))  # any one row of each pattern
    example = np.flatnonzero(slot[pattern] == np.arange(len(block)))
    slot[pattern[example]] = np.arange(len(example))
    place = slot[pattern]
    columns = function(
        replace(block, ticked=block.ticked[example], ids=None, extra=None, durations=None)
    )
    return {name: values.take(place, axis=0) for name, values in columns.items()}
