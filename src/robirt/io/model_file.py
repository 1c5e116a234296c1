"""The saved model: every field of a `Model` as versioned JSON, exact to the last bit."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from robirt import __version__
from robirt.data.codes import as_categories
from robirt.errors import InputError
from robirt.io.tables.sources import readable
from robirt.model.attention import Attention
from robirt.model.items import Item, ItemTable, Keying
from robirt.model.model import Model
from robirt.model.provenance import Provenance, Settings
from robirt.model.times import TimeModel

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
        "learned": _learned(Model.of(items)),
    }
    return json.dumps(model, indent=1, ensure_ascii=False, default=_plain) + "\n"


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Settings) else value.tolist()


def _learned(model: Model) -> dict[str, Any]:
    """What the model adds to its item table. A part that it lacks is left out."""
    provenance = model.provenance
    stated: dict[str, Any] = {}
    if provenance.lists_reversal:
        stated["reverse"] = True
    if provenance.scaling is not None:
        stated["scaling"] = provenance.scaling
    parts = {
        "stated": stated or None,
        "times": model.times and _times_entry(model.times),
        "mixture": model.attention and model.attention.to_dict(),
        "set_aside": dict(provenance.set_aside) or None,
        "settings": provenance.settings,
    }
    return {name: part for name, part in parts.items() if part is not None}


def _times_entry(times: TimeModel) -> dict[str, Any]:
    parameters = zip(times.names, times.alpha.tolist(), times.beta.tolist(), strict=True)
    return {
        "items": {name: {"alpha": alpha, "beta": beta} for name, alpha, beta in parameters},
        "speed_sd": times.speed_sd,
        "rapid_mean": times.rapid_mean,
        "rapid_sd": times.rapid_sd,
    }


def read_model(path: Path) -> Model:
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
        learned = model["learned"]
        mixture, times = learned.get("mixture"), learned.get("times")
        return Model(
            tuple(map(_item, model["items"])),
            tuple(map(_text, dimensions)) if dimensions else None,
            _floats(mean) if mean else None,
            tuple(map(_floats, covariance)) if covariance else None,
            None if mixture is None else Attention.from_dict(mixture),
            None if times is None else _time_model(times),
            _provenance(learned),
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


def _time_model(entry: dict[str, Any]) -> TimeModel:
    alpha, beta = np.array([(item["alpha"], item["beta"]) for item in entry["items"].values()]).T
    shared = (float(entry[name]) for name in ("speed_sd", "rapid_mean", "rapid_sd"))
    return TimeModel(tuple(entry["items"]), alpha, beta, *shared)


def _provenance(learned: dict[str, Any]) -> Provenance:
    stated, set_aside = learned.get("stated", {}), learned.get("set_aside", {})
    return Provenance(
        settings=Settings(learned["settings"]) if "settings" in learned else None,
        scaling=float(stated["scaling"]) if "scaling" in stated else None,
        lists_reversal=bool(stated.get("reverse")),
        set_aside=tuple((name, int(column)) for name, column in set_aside.items()),
    )


def _floats(values: list[Any]) -> tuple[float, ...]:
    return tuple(map(float, values))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
