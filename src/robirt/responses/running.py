"""Apply a block function to all respondents, held in memory or arriving in batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from robirt.engine.blocks import Columns, join_columns, share_out
from robirt.responses.matrix import Responses

BlockFunction = Callable[[Responses], Columns]


def apply(function: BlockFunction, responses: Responses) -> Columns:
    blocks = responses.blocks()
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
