"""Read an item table in any layout, or a saved model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from robirt.data.categories import keying_in_cell, with_key
from robirt.data.codes import (
    as_code,
    as_list,
    as_number,
    comparable,
    word,
)
from robirt.drafting.headings import NAME_WORDS, REVERSE_WORDS
from robirt.errors import InputError, listing, log
from robirt.forks import require_polars_threads
from robirt.io.items.covariance import with_covariance
from robirt.io.items.flexmirt import flexmirt_frame, is_flexmirt
from robirt.io.items.layouts import LAYOUTS, PARAMETER_WORDS, ParameterColumns, ParameterRows
from robirt.io.items.options import given_models, model_name, with_options
from robirt.io.items.population import lacks_variance, with_stated_population
from robirt.io.items.unread import check_unread
from robirt.io.model_file import read_model
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.records import as_columns
from robirt.io.tables.small import SmallTable, check_size
from robirt.io.tables.sources import file_format, is_path, open_table, readable
from robirt.io.tables.table import Table
from robirt.keywords import accepts
from robirt.limits import MAX_ITEMS
from robirt.model.items import MODELS, Item, ItemTable, Keying
from robirt.model.items.table import default_dimensions
from robirt.model.model import Model

_MODEL_WORDS = ("model", "itemmodel", "itemtype")
_SUMMARIES = ("total", "totals", "average", "mean", "sd", "psd")
_HEADER = "item,model,a,b1,b2,b3,b4"
_HINTS = HeaderHints({*NAME_WORDS, *_MODEL_WORDS, *PARAMETER_WORDS}, (), _HEADER, plain=True)


@accepts()
def read_items(
    source: Any, *, scaling: float | None = None, model: str | None = None, covariance: Any = None
) -> ItemTable:
    """Read an item table or a saved model.

    Parameters
    ----------
    source
        A path or a frame: our table (``item,model,a,b,b1..bK,c,d``), one of R mirt, flexMIRT, irtQ,
        catR, PROMIS, ltm or TAM, or a ``.json`` model. Unnamed items are called 1, 2, 3.
    scaling
        The constant D: 1.7 or 1.702 if the slopes are in the normal metric.
    model
        ``"grm"`` or ``"gpcm"``, where the table does not tell.
    covariance
        The traits' covariance, as a path, frame or array.

    Examples
    --------
    >>> read_items({"item": ["q1"], "a": [1.0], "b": [0.5]}, scaling=1.7)["q1"].slope
    1.7
    """
    items = with_options(parse_items(source, scaling, model), scaling, model)
    return items if covariance is None else with_covariance(items, covariance)


def parse_items(source: Any, scaling: float | None, model: str | None) -> ItemTable:
    """The items of a source. ``scaling`` and ``model`` fill in where a table states none."""
    if isinstance(source, ItemTable):
        return source
    check_size(source)
    if is_path(source) and Path(source).suffix.lower() == ".json":
        return read_model(Path(source).expanduser())
    table, layout = _open(source)
    contents = SmallTable(table)
    stated = _stated_models(contents)
    given = given_models(model)
    columns, parameters = _parameters(contents, [name or given[1] or given[0] for name in stated])
    check_unread(contents, columns.used)
    items = _items(columns, parameters, stated, given)
    n_traits = parameters.slopes.shape[1]
    result = ItemTable(items, default_dimensions(n_traits) if n_traits > 1 else None)
    if table.find_role(REVERSE_WORDS):
        result = Model.of(result).with_provenance(lists_reversal=True)
    if lacks_variance(result, parameters, stated, contents):
        result = Model.of(result).with_provenance(lacks_variance=True)
    if len(constants := set(np.nan_to_num(columns.get("scaling", default=0)).tolist())) > 1:
        raise InputError(f"{table.origin}: the column 'scaling' must hold one value throughout.")
    scaling = constants.pop() or scaling
    kinds = ", ".join(f"{n:,} {name}" for name, n in Counter(i.model for i in items).items())
    metric = (
        "the logistic metric (D = 1)" if scaling in (None, 1) else f"the metric D = {scaling:g}"
    )
    log.info(f"{table.origin}: {kinds} item(s) in {metric}; layout: {layout or parameters.layout}.")
    return with_options(with_stated_population(result, contents), scaling, None)


def _parameters(
    contents: SmallTable, models: Sequence[str | None]
) -> tuple[ParameterColumns, ParameterRows]:
    """By the first layout that suits the columns."""
    for read in LAYOUTS:
        with np.errstate(all="ignore"):
            if parameters := read(columns := ParameterColumns(contents, models)):
                return columns, parameters
    table = contents.table
    raise InputError(
        f"{table.origin}: the columns {listing(table.names, 12)} are no known layout of item "
        f"parameters. Give it the header {_HEADER}, or item,a,b for right/wrong items."
    )


def _open(source: Any) -> tuple[Table, str | None]:
    """Two layouts are not plain tables: flexMIRT's, and what R prints."""
    if not is_path(source):
        return open_table(source, _HINTS, "the item table"), None
    from robirt.io.tables.text import TextFile

    path = Path(source).expanduser()
    with readable(path):
        if path.is_dir() or file_format(path) != "text":
            return open_table(path, _HINTS, ""), None
        require_polars_threads()
        file = TextFile.open(path)
        lines = [[cell.strip() for cell in record] for record in file.records(4 * MAX_ITEMS)]
    records = [cells for line in lines if (cells := list(filter(None, line)))]
    if is_flexmirt(records):
        return open_table(flexmirt_frame(records, str(path)), _HINTS, str(path)), "flexMIRT"
    if ["$items"] in records:
        return open_table(_printed_frame(records, str(path)), _HINTS, str(path)), "R mirt, printed"
    if path.name.lower().endswith("prm.txt") or _is_irtpro(records):
        raise InputError(
            f"{path} is not in flexMIRT's layout. It may be IRTPRO's, whose order of fields is "
            f"unconfirmed. Copy the slopes and thresholds into a table with the header {_HEADER}."
        )
    return file.table(_HINTS), None


def _is_irtpro(records: Sequence[Sequence[str]]) -> bool:
    return bool(records) and all(len(r) > 4 and "".join(r[1:3]).isdecimal() for r in records)


def _printed_frame(records: list[list[str]], origin: str) -> dict[str, list[Any]]:
    """The output of ``coef(fit, simplify=TRUE)``. R wraps a wide matrix into several blocks."""

    def section(title: str) -> list[list[str]]:
        below = records[records.index([title]) + 1 :] if [title] in records else []
        return list(takewhile(lambda record: not record[0].startswith("$"), below))

    rows: dict[str, dict[str, str]] = {}
    header: list[str] = []
    for record in section("$items"):
        if not any(cell == "NA" or as_number(cell) is not None for cell in record):
            header = record
        elif len(record) != len(header) + 1:
            raise InputError(f"{origin}: the line of {record[0]!r} is incomplete. Copy it again.")
        else:
            rows.setdefault(record[0], {}).update(zip(header, record[1:], strict=True))
    frame = {"item": list(rows)} | as_columns(list(rows.values()), origin)
    if len(means := section("$means")) == 2 and (covariance := section("$cov")[1:]):
        triangle = [cell for k, row in enumerate(covariance) for cell in row[1 : k + 2]]
        lists = {"traits": means[0], "prior_mean": means[1], "prior_covariance": triangle}
        frame |= {name: ["|".join(cells)] * len(rows) for name, cells in lists.items()}
    return frame


def _stated_models(contents: SmallTable) -> list[str | None]:
    if (column := contents.table.find_role(_MODEL_WORDS)) is None:
        return [None] * len(contents)
    models: list[str | None] = []
    for row, cell in enumerate(contents.text(column)):
        try:
            models.append(None if word(cell) in ("", "na", "drm") else model_name(cell))
        except InputError as error:
            raise contents.refuse(row, column, str(error)) from None
    return models


def _items(
    columns: ParameterColumns,
    parameters: ParameterRows,
    stated: list[str | None],
    given: Sequence[str | None],
) -> tuple[Item, ...]:
    contents, n = columns.contents, len(columns.contents)
    names, keyings, scales = _names(contents), _keyings(contents), contents.optional_text("scale")
    lower = np.nan_to_num(np.broadcast_to(parameters.lower, n), nan=0.0)
    upper = np.nan_to_num(np.broadcast_to(parameters.upper, n), nan=1.0)
    families = np.broadcast_to(np.array(parameters.families, object), n)
    if word(names[-1]) in _SUMMARIES and len(names) > 1:
        place = f"{contents.table.origin}, row {contents.chunk.rows[-1]}"
        raise InputError(f"{place}: {names[-1]!r} looks like a summary row. Delete it.")
    sizes = columns.get("ncat", "cats")
    items = []
    for j, name in enumerate(names):
        place = f"{contents.table.origin}, row {contents.chunk.rows[j]}"
        filled = np.flatnonzero(~np.isnan(parameters.intercepts[j]))
        steps = len(filled)
        if sizes[j] >= 2 and not parameters.intercepts[j, filled[filled >= sizes[j] - 1]].any():
            steps = int(min(sizes[j] - 1, steps))  # unused thresholds may be padded with zeros
        intercepts = parameters.intercepts[j, :steps]
        if not steps or np.isnan([*intercepts, *parameters.slopes[j]]).any():
            raise InputError(f"{place}: item {name!r} lacks a parameter. Fill it in.")
        if sizes[j] > 0 and sizes[j] != len(intercepts) + 1:
            raise InputError(
                f"{place}: item {name!r} has {len(intercepts)} thresholds, but its number of "
                f"categories is given as {sizes[j]:g}. Correct one of them."
            )
        model: str | None
        if steps == 1:
            model = stated[j] or _binary_model(given[0], lower[j], upper[j])
        else:
            model = stated[j] or families[j] or given[1]
            if model is None:
                raise InputError(
                    f"{place}: nothing says whether item {name!r} is graded or partial "
                    "credit; their tables look the same. Give --model grm or --model gpcm."
                )
            if families[j] and MODELS[families[j]] is not MODELS[model]:
                raise InputError(
                    f"{place}: the columns are those of a {families[j]} item, but its model is "
                    f"given as {model}. Correct the model."
                )
        slopes = tuple(parameters.slopes[j].tolist())
        try:
            asymptotes = float(lower[j]), float(upper[j])
            item = Item(name, model, slopes, tuple(intercepts.tolist()), *asymptotes)
            items.append(replace(item, scale=scales[j] or None, keying=keyings[j]))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return tuple(items)


def _binary_model(given: str | None, lower: float, upper: float) -> str:
    if upper != 1 or lower != 0:
        return "4pl" if upper != 1 or given == "4pl" else "3pl"
    return given if given in ("rasch", "1pl") else "2pl"


def _names(contents: SmallTable) -> list[str]:
    table = contents.table
    if column := table.find_role(NAME_WORDS):
        return contents.names(column)
    cells = contents.text(table.names[0])
    numbered = [str(k) for k in range(len(contents) + 1)]
    worded = all(as_number(cell) is None for cell in cells) and len(set(cells)) == len(cells)
    other_role = word(table.names[0]) in (*_MODEL_WORDS, "scale", "categories")
    if cells != numbered[:-1] and (not table.headings[0] or worded) and not other_role:
        return contents.names(table.names[0])
    return numbered[1:]


def _keyings(contents: SmallTable) -> list[Keying]:
    marks = contents.table.find_role(REVERSE_WORDS)
    reversals = contents.flags(marks) if marks else [False] * len(contents)
    column, keyings = contents.table.find_role(["key"]), []
    keys = contents.text(column) if column else [""] * len(contents)
    no_answer = contents.optional_text("missing")
    for row, cell in enumerate(contents.optional_text("categories")):
        listed, key = Keying(), as_code(keys[row]) if keys[row] else None
        if cell and cell != "NA":
            listed = keying_in_cell(cell, contents.chunk.place(row, "categories"))
        categories = listed.categories
        if key in ("NA", "NaN") and key not in (categories or ()):
            key = None
        missing = tuple(comparable(as_code(code)) for code in as_list(no_answer[row], "|"))
        keying = Keying(categories, reversals[row], None, listed.spellings, missing)
        if (keyed := keying if key is None else with_key(keying, key)) is None:
            raise contents.refuse(row, "key", "the key is not among the categories. Correct it.")
        keyings.append(keyed)
    return keyings
