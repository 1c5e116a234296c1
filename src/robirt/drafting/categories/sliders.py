"""Sliders: answers on a line, which are cut into a few bands of equal width.

A model with a threshold for each of a hundred points would be slow, and no sample could fit it.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise

from robirt.model.items import Code

MOST_POINTS = 21  # a longer run of numbers is a slider
BANDS = 11  # so that 0, 10, 20 and so on, where answers heap up, each lie inside a band
_WHOLE_LINES = ((0, 100), (1, 101), (-50, 50), (-100, 100))
_DECIMAL_LINES = ((0, 1), (-1, 1), (0, 10), (-5, 5), (0, 100), (-50, 50), (-100, 100))
_SENTINELS = (66, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999)


def is_sentinel(code: Code) -> bool:
    """Whether a number is commonly used for no answer."""
    return isinstance(code, int) and abs(code) in _SENTINELS


def slider_line(counts: Mapping[Code, int]) -> tuple[int, int] | None:
    """The ends of the usual line that these answers fill, if they are a slider's."""
    numbers = [code for code in counts if not isinstance(code, str)]
    inner = [n for n in numbers if not is_sentinel(n) and n not in (-1, -9)]
    if len(inner) <= MOST_POINTS:
        return None
    low, high = min(inner), max(inner)
    lines = _WHOLE_LINES if is_whole(numbers) else _DECIMAL_LINES
    fitting = ((a, b) for a, b in lines if a <= low and high <= b and 2 * (high - low) > b - a)
    return next(fitting, None)


def even_steps(codes: Collection[Code]) -> tuple[Code, ...] | None:
    """The codes in order, if they are a few wide or narrow steps, such as 0, 25, 50, 75, 100."""
    numbers = sorted(c for c in codes if not isinstance(c, str) and not is_sentinel(c))
    steps = {round(high - low, 6) for low, high in pairwise(numbers)}
    is_even = 3 <= len(numbers) <= MOST_POINTS and len(steps) == 1 and steps != {1}
    return tuple(numbers) if is_even and numbers[0] <= max(steps) else None


def is_whole(codes: Collection[Code]) -> bool:
    return not any(isinstance(code, float) for code in codes)


def bands(low: int, high: int, *, whole: bool = True) -> tuple[Code, ...]:
    """
    >>> bands(0, 100)[:3]
    ('0..8', '9..17', '18..27')
    """
    if whole:
        starts = [low + round(k * (high - low + 1) / BANDS) for k in range(BANDS + 1)]
        return tuple(f"{start}..{stop - 1}" for start, stop in pairwise(starts))
    edges = [round(low + k * (high - low) / BANDS, 3) for k in range(BANDS + 1)]
    return tuple(f"{start:g}..{stop:g}" for start, stop in pairwise(edges))


def banded(categories: tuple[Code, ...] | None) -> tuple[Code, ...] | None:
    """The categories as they are, or in bands if they are a long run of numbers."""
    if not categories or len(categories) <= MOST_POINTS:
        return categories
    numbers = [code for code in categories if isinstance(code, int)]
    if len(numbers) < len(categories) or {b - a for a, b in pairwise(numbers)} not in ({1}, {-1}):
        return categories
    return bands(min(numbers), max(numbers))[:: numbers[1] - numbers[0]]
