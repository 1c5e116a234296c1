"""The JSON that the page's script draws from, and the room that it may take."""

import base64
import json
import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Row = TypeVar("Row")


def to_json(value: Any) -> str:
    """JSON that is safe inside a script element, whatever its strings hold."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def size(value: Any) -> int:
    return len(to_json(value).encode()) + 1


def within(rows: Iterable[Row], room: int) -> list[Row]:
    """The first rows, as many as fit in ``room`` bytes."""
    kept = []
    for row in rows:
        if (room := room - size(row)) < 0:
            break
        kept.append(row)
    return kept


def rounded(values: ArrayLike, digits: int = 2) -> Any:
    """Numbers as nested lists, with None for those that are not finite."""
    array = np.asarray(values, float)
    plain = (np.round(array.clip(-1e9, 1e9), digits) + 0.0).astype(object)
    plain[~np.isfinite(array)] = None
    return plain.tolist()


def significant(value: Any) -> Any:
    """A float to four digits, or None; anything else as it is."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.4g}") if math.isfinite(value) else None


def packed(values: NDArray[Any], dtype: str) -> str:
    """Whole numbers as the base64 of a typed array."""
    return base64.b64encode(np.round(values).astype(dtype).tobytes()).decode()
