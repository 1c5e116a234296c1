"""How robirt speaks to its user: an error for bad input, a warning for a doubt, a log for facts."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_quiet = ContextVar("quiet", default=False)

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)

logger = logging.getLogger("robirt")


class _Log(logging.LoggerAdapter[logging.Logger]):
    """Passes facts to the logger, unless they are dropped or overheard."""

    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        if not _is_kept_back(str(msg) if _notes.get() is not None else ""):
            super().log(level, msg, *args, **options)


log = _Log(logger)


def _is_kept_back(message: str) -> bool:
    if (notes := _notes.get()) is not None and not _quiet.get():
        notes.append(message)
    return notes is not None or _quiet.get()


class InputError(ValueError):
    """The data or the options cannot be used. The message names the place and the remedy."""


class UnknownKeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


class RobirtWarning(UserWarning):
    """The result stands, but the user should look at something."""


def warn(message: str) -> None:
    if not _is_kept_back(f"Warning: {message}"):
        warnings.warn(message, RobirtWarning, stacklevel=2)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the warnings and facts of a trial run, in this thread only."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


@contextmanager
def overheard() -> Iterator[list[str]]:
    """Gather the warnings and facts of this thread in a list, instead of showing them."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined for a message, cut short when there are many."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
