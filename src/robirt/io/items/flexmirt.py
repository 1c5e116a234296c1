"""flexMIRT's ``-prm.txt``, which has no header, as the columns of a slope-intercept table."""

from collections.abc import Sequence

import numpy as np

from robirt.data.codes import as_number
from robirt.errors import InputError
from robirt.io.tables.records import as_columns


def is_flexmirt(records: Sequence[Sequence[str]]) -> bool:
    """Lines start with 1 for an item or 0 for a group, then a label and four whole numbers."""
    return bool(records) and all(
        len(r) >= 7 and r[0] in ("0", "1") and all(cell.isdecimal() for cell in r[2:5])
        for r in records
    )


def flexmirt_frame(records: Sequence[Sequence[str]], origin: str) -> dict[str, list[object]]:
    """A flexMIRT ``-prm.txt`` file as the columns of a slope-intercept table."""
    if len({record[2] for record in records}) > 1:
        raise InputError(f"{origin} holds several groups. Keep the lines of one.")
    rows: list[dict[str, object]] = []
    population: dict[str, object] = {}
    for record in records:
        numbers = [as_number(cell) for cell in record[3:]]
        values = [number for number in numbers if number is not None]
        try:
            if len(values) < len(numbers):
                raise ValueError
            if record[0] == "1":
                rows.append({"item": record[1], **_flexmirt_item(values)})
            else:
                population = _flexmirt_group(values)
        except (ValueError, IndexError, OverflowError):
            raise InputError(
                f"{origin}, line of {record[1]!r}: this is not a complete flexMIRT line for a 3PL, "
                "graded or one-dimensional GPCM item, or for a normal population. Write the "
                "parameters as a table with the header item,model,a,b1,b2,..."
            ) from None
    return as_columns([row | population for row in rows], origin) or {"item": []}


def _flexmirt_item(fields: list[float]) -> dict[str, object]:
    n_traits, kind, steps, values = int(fields[0]), fields[1], int(fields[2]) - 1, fields[3:]
    row: dict[str, object]
    if kind == 1 and len(values) == 2 + n_traits:
        row = {"model": "3pl", "g": float(0.5 + 0.5 * np.tanh(values[0] / 2))}
        intercepts, slopes = values[1:2], values[2:]
    elif kind == 2 and len(values) == steps + n_traits:
        row = {"model": "grm" if steps > 1 else "2pl"}
        intercepts, slopes = values[:steps], values[steps:]
    elif kind == 3 and len(values) == 2 * steps + 3 and n_traits == 1:
        if values[: steps + 1] != [0, 1, *[0] * (steps - 1)] or values[steps + 2] != 0:
            raise ValueError
        k = np.arange(1, steps + 1)
        trend = np.column_stack([k, np.sin(np.pi * np.outer(k, k[:-1]) / steps)])
        row = {"model": "gpcm"}
        intercepts, slopes = (trend @ values[steps + 3 :]).tolist(), [values[steps + 1]]
    else:
        raise ValueError
    row |= {f"a{k}": slope for k, slope in enumerate(slopes, 1)}
    return row | {f"d{k}": intercept for k, intercept in enumerate(intercepts, 1)}


def _flexmirt_group(fields: list[float]) -> dict[str, object]:
    n, values = int(fields[0]), fields[2:]
    if fields[1] != 0 or n < 1 or len(values) != n + n * (n + 1) // 2:
        raise ValueError
    return {
        "traits": "|".join(f"F{k}" for k in range(1, n + 1)),
        "prior_mean": "|".join(map(repr, values[:n])),
        "prior_covariance": "|".join(map(repr, values[n:])),
    }
