"""Write an item table that reads back to the same scores, or a saved model."""

from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robirt.data.categories import joined, written_categories
from robirt.io.model_file import model_text
from robirt.io.output import FilePath, atomic_path, check_output, write_table
from robirt.keywords import accepts
from robirt.model.items import MODELS, Item, ItemTable
from robirt.model.model import lacks_population, provenance_of


@accepts()
def write_items(
    items: ItemTable, path: FilePath | None = None, extra: pl.DataFrame | None = None
) -> None:
    """Save a model (``.json``), or write the item table to a file or, for None, to stdout.

    ``extra`` adds columns to the table, such as standard errors, by its column ``item``.
    """
    if path is not None and Path(path).suffix.lower() == ".json":
        check_output(path)
        with atomic_path(path) as temporary:
            temporary.write_text(model_text(items), encoding="utf-8")
        return
    frame = item_frame(items)
    if extra is not None:
        added = extra.drop(set(frame.columns) - {"item"}, strict=False)
        frame = frame.join(added, on="item", how="left", maintain_order="left")
    write_table(frame, path)


def item_frame(items: ItemTable) -> pl.DataFrame:
    """The item table, with only the columns that it uses."""
    has_thresholds = not items.dimensions and all(item.slope for item in items)
    parameters = _threshold_form if has_thresholds else _intercept_form
    rows = [{"item": i.name, "model": i.model, **parameters(i)} for i in items]
    names = sorted({name for row in rows for name in row} - {"item", "model"}, key=_column_order)
    columns = {name: [row.get(name) for row in rows] for name in ("item", "model", *names)}
    keyings = [item.keying for item in items]
    columns |= {
        "categories": [k.categories and written_categories(k) for k in keyings],
        "missing": [joined(k.missing) or None for k in keyings],
        "scale": [item.scale for item in items],
        "key": [k.written_key for k in keyings],
    }
    calibrated = provenance_of(items).is_final
    if calibrated or any(k.reverse or k.categories for k in keyings):
        columns["reverse"] = [int(k.reverse) for k in keyings]
    if calibrated:
        columns["scaling"] = [1] * len(items)
    columns |= {} if lacks_population(items) else _population(items)
    used = {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
    if lacks_population(items):
        used["prior_sd"] = [None] * len(items)
    return pl.DataFrame(used, strict=False)


def _column_order(name: str) -> tuple[int, int]:
    return "abcdgu".index(name[0]), int(name[1:] or -1)


def _numbered(stem: str, values: Iterable[float], first: int = 1) -> dict[str, float]:
    return {f"{stem}{k}": float(value) for k, value in enumerate(values, first)}


def _asymptotes(item: Item, lower: str, upper: str) -> dict[str, float]:
    values = {lower: float(item.lower), upper: float(item.upper)}
    return {"3pl": {lower: values[lower]}, "4pl": values}.get(item.model, {})


def _threshold_form(item: Item) -> dict[str, float]:
    binary = item.family is MODELS["2pl"]
    b = {"b": float(item.thresholds[0])} if binary else _numbered("b", item.thresholds)
    return {"a": float(item.slope), **b, **_asymptotes(item, "c", "d")}


def _intercept_form(item: Item) -> dict[str, float]:
    if item.family is MODELS["gpcm"]:
        intercepts = _numbered("d", accumulate(item.intercepts, initial=0.0), first=0)
    else:
        intercepts = _numbered("d", item.intercepts)
    return {**_numbered("a", item.slopes), **intercepts, **_asymptotes(item, "g", "u")}


def _population(items: ItemTable) -> dict[str, list[Any]]:
    mean, covariance = items.trait_mean, items.trait_covariance
    if items.dimensions or not items.is_separable:
        lists = {
            "traits": items.traits,
            "prior_mean": mean.tolist(),
            "prior_covariance": covariance[np.tril_indices(len(mean))].tolist(),
        }
        return {name: [joined(values)] * len(items) for name, values in lists.items()}
    sd, trait = np.sqrt(np.diag(covariance)), items.trait_of_item
    implied = not mean.any() and (sd == 1).all() and any(abs(i.slope) != 1 for i in items)
    if implied:
        return {}
    return {"prior_mean": mean[trait].tolist(), "prior_sd": sd[trait].tolist()}
