"""Messages, warnings and progress, on standard error."""

import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from robirt import progress
from robirt.errors import RobirtWarning, log, logger

_PATIENCE = 1.0  # seconds before a job is worth a progress bar
_LINE_EVERY = 5.0  # seconds between lines of progress in a log file


def _show_progress(steps: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    remaining, since = iter(steps), time.monotonic()
    for done, step in enumerate(remaining, 1):
        yield step
        waited = time.monotonic() - since
        if waited > _PATIENCE and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            screen = Console(stderr=True)
            yield from track(remaining, description, total, done, console=screen, transient=True)
        elif waited > _LINE_EVERY:
            log.info(f"{description}: {done:,}" + (f" of {total:,}" if total else ""))
            since = time.monotonic()


class _Messages(logging.StreamHandler[TextIO]):
    def handleError(self, record: logging.LogRecord) -> None:
        if isinstance(sys.exception(), BrokenPipeError):  # as in `2>&1 | head`
            from robirt.io.output import silence

            silence(self.stream)
        else:
            super().handleError(record)


@contextmanager
def messages() -> Iterator[None]:
    handler, level = _Messages(sys.stderr), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    token = progress.display.set(_show_progress)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", RobirtWarning)
            warnings.showwarning = lambda message, *_, **__: log.warning(f"Warning: {message}")
            yield
    finally:
        progress.display.reset(token)
        logger.setLevel(level)
        logger.removeHandler(handler)
