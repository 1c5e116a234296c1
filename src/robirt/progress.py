"""Progress of long jobs. The library reports it; whoever wants a display installs one."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

Step = TypeVar("Step")
Display = Callable[[Iterable[Any], str, int | None], Iterator[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(steps: Iterable[Step], description: str, total: int | None = None) -> Iterator[Step]:
    """Yield ``steps``, moving the installed display along."""
    show = display.get()
    return show(steps, description, total) if show else iter(steps)
