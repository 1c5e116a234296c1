"""An order of the respondents that depends on their answers alone, and not on the file's rows.

Each row gets a 64-bit key: the sum, over its answers, of a hash of the item's name and the tick.
A sum does not depend on the order of the columns. Identical rows have the same key and so stand
together, and a sample that is spread evenly along the keys gives them their share.
"""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data.checks import Checks
from robirt.engine.jit import helper, kernel


def row_keys(
    names: Sequence[str],
    ticked: Ints,
    starts: Ints | None,
    columns: Ints | None,
    times: Floats | None,
    ordered: bool,
) -> Ints:
    """A uint64 for each row of the arrays of a ``Responses``.

    Times change only its lower half, so they break ties. Where respondents have their own orders
    and these are known (``ordered``), the place of each answer counts too.
    """
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names)
    salts = np.frombuffer(digests, "<u8").astype(np.uint64)
    # The bits of the times, to be hashed as integers.
    seconds = np.empty(0) if times is None else np.ascontiguousarray(times, np.float64).ravel()
    bits = seconds.view(np.uint64)
    if starts is None or columns is None:
        starts, columns = np.arange(len(ticked) + 1) * len(names), np.empty(0, np.int32)
    return _keys(ticked.ravel(), starts, columns, bits, salts, ordered)


def with_checks(keys: Ints, checks: Checks) -> Ints:
    """The ``keys`` with their ties broken by the outcomes and places of the checks."""
    own = row_keys(checks.names, checks.failed, None, None, checks.places.astype(float), False)
    return keys ^ (own & _LOWER_HALF)


def canonical_order(keys: Ints, weights: Floats | None) -> Ints:
    """The rows that have any weight, by their ``keys`` and then by that weight."""
    if weights is None:
        return np.argsort(keys)
    order = np.lexsort((weights, keys))
    return order[weights[order] > 0]


_INFINITY = np.uint64(0x7FF0000000000000)  # the bits of every NaN, whatever its sign, are larger
_LOWER_HALF = np.uint64(0xFFFFFFFF)


@helper
def _mixed(x: np.uint64) -> np.uint64:
    """The last step of SplitMix64: each bit of ``x`` affects every bit of the result."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _keys(
    ticked: Ints, starts: Ints, columns: Ints, time_bits: Ints, salts: Ints, ordered: bool
) -> Ints:
    """Empty ``columns`` stand for a fixed form, and empty ``time_bits`` for no times."""
    keys = np.empty(len(starts) - 1, np.uint64)
    sparse, none = len(columns) > 0, np.uint64(0)
    place_step = np.uint64(256 if sparse and ordered else 0)
    for i in range(len(keys)):
        first, n_answers = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        key, tie_break = none, none
        for place in range(n_answers):
            k = first + np.uint64(place)
            salt = salts[np.uint64(columns[k]) if sparse else np.uint64(place)]
            answer = _mixed(salt + np.uint64(place) * place_step + np.uint64(ticked[k] + 1))
            key += answer if ticked[k] >= 0 else none
            if len(time_bits) and time_bits[k] <= _INFINITY:
                tie_break += _mixed(salt ^ time_bits[k])
        keys[i] = key ^ (tie_break & _LOWER_HALF)
    return keys
