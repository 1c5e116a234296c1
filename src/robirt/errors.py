"""How robirt speaks to its user: an error for bad input, a warning for a doubt, a log for facts."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, TypeGuard

_withheld: ContextVar[list[str] | None] = ContextVar("withheld", default=None)

logger = logging.getLogger("robirt")


class _Log(logging.LoggerAdapter[logging.Logger]):
    """Passes facts to the logger, unless they are said `quietly`."""

    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        if (messages := _withheld.get()) is None:
            super().log(level, msg, *args, **options)
        else:
            messages.append(str(msg))


log = _Log(logger)


class InputError(ValueError):
    """The data or the options cannot be used. The message names the place and the remedy."""


class UnknownKeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


class RobirtWarning(UserWarning):
    """The result stands, but the user should look at something."""


def warn(message: str) -> None:
    if (messages := _withheld.get()) is None:
        warnings.warn(message, RobirtWarning, stacklevel=2)
    else:
        messages.append(f"Warning: {message}")


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Gather this thread's warnings and facts in a list, instead of showing them."""
    messages: list[str] = []
    token = _withheld.set(messages)
    try:
        yield messages
    finally:
        _withheld.reset(token)


def is_number(value: object) -> TypeGuard[float]:
    """Whether an argument is a number, of Python or of NumPy, and so can be checked for range."""
    return isinstance(value, Real)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined for a message, cut short when there are many."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
