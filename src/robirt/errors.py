"""How robirt speaks to its user: an error for bad input, a warning for a doubt, a log for facts."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet = ContextVar("quiet", default=False)

log = logging.getLogger("robirt")
log.addFilter(lambda _: not _quiet.get())


class InputError(ValueError):
    """The data or the options cannot be used. The message names the place and the remedy."""


class UnknownKeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


class RobirtWarning(UserWarning):
    """The result stands, but the user should look at something."""


def warn(message: str) -> None:
    if not _quiet.get():
        warnings.warn(message, RobirtWarning, stacklevel=2)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the warnings and facts of a trial run, in this thread only."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined for a message, cut short when there are many."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
