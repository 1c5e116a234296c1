"""Accept the reversals of the draft, so that a run without a codebook equals the run with it."""

from typing import Protocol, Self, TypeVar

from robirt.errors import listing, quietly, warn
from robirt.fitting.checks.components import ROWS
from robirt.fitting.checks.review import Review
from robirt.fitting.fit import ROBUST_ROWS, Source, assumptions
from robirt.options import DataOptions


class Reversible(Source, Protocol):
    def reversing(self, names: frozenset[str]) -> Self:
        """As if a codebook had given the scales, and marked these items as reversed."""


Data = TypeVar("Data", bound=Reversible)


def review_of(source: Source, data: DataOptions) -> Review:
    dataset = source.representative(ROBUST_ROWS)
    return Review(dataset.responses.without_weightless(), assumptions(dataset, data), dataset.draft)


def as_drafted(source: Data, data: DataOptions) -> Data:
    """For data that are about to be calibrated. Doubts are left for the calibration to raise.

    Blanks that count as wrong have been filled in by now, so no item is turned round under them.
    """
    first = source.sample(ROWS)
    if first.items is not None or first.keyed or first.responses.filled is not None:
        return source
    with quietly():
        if not Review(first.responses, assumptions(first, data), first.draft).may_reverse():
            return source
        review = review_of(source, data)
        review.run()
    if review.doubts or not review.reversed:
        return source
    warn(
        f"These items run against their scale: {listing(review.reversed, 20)}. They were reversed. "
        "Confirm that with --reverse or a codebook, or give --reverse none. If they have a right "
        "answer, check the key."
    )
    return source.reversing(frozenset(review.reversed))
