"""Short names for the array types in signatures."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> Floats:
    """Zeros that begin on a cache line, so that a vector load never straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < 1 << 12:  # finding the address would cost more than it saves
        return np.zeros(shape, dtype)
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)
