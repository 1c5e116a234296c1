"""The saved model: every field of an ``ItemTable`` as versioned JSON, exact to the last bit."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from robirt import __version__
from robirt.data.codes import as_categories
from robirt.errors import InputError
from robirt.io.sources import readable
from robirt.model.items import Item, ItemTable, Keying

FORMAT, VERSION = "robirt model", 1


def model_text(items: ItemTable) -> str:
    model = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"robirt {__version__}",
        "items": [asdict(item) for item in items],
        "dimensions": items.dimensions,
        "mean": items.mean,
        "covariance": items.covariance,
        "learned": dict(items.learned),
    }
    return json.dumps(model, indent=1, ensure_ascii=False, default=lambda v: v.tolist()) + "\n"


def read_model(path: Path) -> ItemTable:
    with readable(path):
        content = path.read_bytes()
    try:
        model = json.loads(content)
        if not isinstance(model, dict) or model.get("format") != FORMAT:
            raise InputError("it is not a saved model. Write one with robirt calibrate.")
        if model["version"] > VERSION:
            raise InputError(
                f"it has format version {model['version']}, and this robirt reads up to {VERSION}. "
                "Upgrade robirt."
            )
        dimensions, mean, covariance = model["dimensions"], model["mean"], model["covariance"]
        return ItemTable(
            tuple(map(_item, model["items"])),
            tuple(map(_text, dimensions)) if dimensions else None,
            _floats(mean) if mean else None,
            tuple(map(_floats, covariance)) if covariance else None,
            dict(model["learned"]),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path} is cut off or damaged. Restore it, or save the model again."
        ) from None


def _item(fields: dict[str, Any]) -> Item:
    keying, scale = fields["keying"], fields["scale"]
    categories, key = keying["categories"], keying["key"]
    if categories is not None:
        categories = as_categories(list(categories), f"item {fields['name']!r}")
    if not isinstance(keying["reverse"], bool) or key not in (None, *(categories or [key])):
        raise ValueError
    if not isinstance(key, int | float | str | None):
        raise TypeError
    return Item(
        _text(fields["name"]),
        _text(fields["model"]),
        _floats(fields["slopes"]),
        _floats(fields["intercepts"]),
        float(fields["lower"]),
        float(fields["upper"]),
        None if scale is None else _text(scale),
        Keying(categories, keying["reverse"], key),
    )


def _floats(values: list[Any]) -> tuple[float, ...]:
    return tuple(map(float, values))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
