"""Checks of the counts, shares and seeds that describe a simulation."""

from typing import Any

import numpy as np

from robirt.errors import InputError, is_number

_MOST_ANSWERS = 5 * 10**9


def checked_count(value: Any, what: str, least: int, most: int | None = None) -> int:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        limit = "" if most is None else f" to {most:,}"
        raise InputError(f"{what} must be a whole number from {least}{limit}, not {value!r}.")
    return int(value)


def checked_share(value: Any, what: str) -> float:
    if not (is_number(value) and 0 <= value <= 1):
        raise InputError(f"{what} must be a share from 0 to 1, not {value!r}.")
    return float(value)


def checked_seed(seed: Any) -> int:
    return checked_count(seed, "--seed", 0)


def check_size(n_rows: int, row_size: int) -> None:
    if n_rows * row_size > _MOST_ANSWERS:
        raise InputError(
            f"{n_rows:,} respondents with {row_size:,} answers each are too many to hold in "
            "memory. Simulate them in parts, each with its own seed."
        )
