"""Responses together with what is known of the respondents: groups, covariates and the design."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data.codes import USUAL_MISSING, as_code, as_list, comparable, folded
from robirt.data.tokens import distinct
from robirt.errors import InputError
from robirt.io.responses.batches import read_batches
from robirt.io.responses.columns.items import listed_columns
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.evidence.amounts import check_decimal_mark
from robirt.io.responses.request import Request
from robirt.io.responses.rows.opening import open_rows
from robirt.io.responses.rows.people import open_people
from robirt.io.tables.table import Chunk
from robirt.model.items import Code
from robirt.options import DataOptions


class Groups(NamedTuple):
    """A column as categories: numbers in rising order, then words in that of the alphabet."""

    labels: tuple[str, ...]
    codes: Ints  # each respondent's place in ``labels``, or -1 for none


class Covariates(NamedTuple):
    """The columns that some options name, with a row for each respondent."""

    names: Mapping[str, list[str]]  # by option
    frame: pl.DataFrame
    ids: pl.Series
    missing: frozenset[Code]  # the codes of --missing

    def groups(self, name: str) -> Groups:
        """Letter case, padding and the way a number is written make no group of their own."""
        cells, index = distinct(self.frame[name])
        codes = [as_code(str(cell).lower() if isinstance(cell, bool) else cell) for cell in cells]
        numbers = np.array([code for code in codes if not isinstance(code, str)], float)
        absent = {*USUAL_MISSING, *self._missing_words, *self._missing_numbers(numbers)}
        spelling = {comparable(code): str(code) for code in reversed(codes)}
        kept = sorted(spelling.keys() - absent, key=lambda code: (isinstance(code, str), code))
        place = {code: k for k, code in enumerate(kept)}
        places = np.array([place.get(comparable(code), -1) for code in codes], np.int32)
        return Groups(tuple(spelling[code] for code in kept), places[index])

    def numbers(self, name: str) -> Floats | None:
        """A column with NaN for its blanks, or None if it mostly holds words."""
        cells = self.frame[name]
        if not cells.dtype.is_numeric():
            cells = cells.cast(pl.String)
        values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        odd = np.flatnonzero(~np.isfinite(values) & cells.is_not_null().to_numpy())
        texts, index = distinct(cells.gather(odd))
        codes = [comparable(as_code(text)) for text in texts]
        values[odd] = np.array([np.nan if isinstance(c, str) else c for c in codes])[index]
        absent = {*USUAL_MISSING, *self._missing_words}
        worded = np.array([isinstance(c, str) and c not in absent for c in codes], bool)[index]
        if worded.sum() > np.isfinite(values).sum():
            return None
        for row in odd[worded][:1].tolist():
            raise InputError(
                f"The column {name!r} holds numbers, but {str(cells[row])[:40]!r} for the id "
                f"{self.ids[row]!r}. Correct it, add it to --missing if it means no value, or name "
                "the column in --categorical."
            )
        if any("," in str(text) for text in texts):
            rows = range(1, len(cells) + 1)
            check_decimal_mark(Chunk(cells.to_frame(), rows, "The respondents"), name)
        values[np.isin(values, self._missing_numbers(values))] = np.nan
        return values

    @property
    def _missing_words(self) -> list[str]:
        return [code for code in self.missing if isinstance(code, str)]

    def _missing_numbers(self, values: Floats) -> list[float]:
        """A code of --missing is meant for the answers too, so among real values it is one."""
        codes = [float(code) for code in self.missing if not isinstance(code, str)]
        others = values[np.isfinite(values) & ~np.isin(values, codes)]
        low, high = others.min(initial=np.inf), others.max(initial=-np.inf)
        if low == high:  # as when 0 and 1 are the two groups
            low, high = low - 1.5, high + 1.5
        return [code for code in codes if not low < code < high]


def load_with_covariates(
    source: Any,
    items: Any,
    options: DataOptions,
    lists: Mapping[str, Any],
    carried: tuple[str, ...] = (),
) -> tuple[Dataset, Covariates]:
    """``lists`` gives the columns that each option names, such as ``{"--by": "arm"}``.

    They may lie in the responses or in ``--people``, and are never taken for items. The responses
    keep only the ``carried`` columns.
    """
    request = Request.of(items, options)
    names = {option: _names(given, option, source, request) for option, given in lists.items()}
    wanted = list(dict.fromkeys(name for own in names.values() for name in own))
    declared = request.declarations
    answers = {*map(folded, [*declared.items, *(request.items.names if request.items else ())])}
    for option, name in ((o, n) for o, own in names.items() for n in own if folded(n) in answers):
        raise InputError(f"{name!r} is an item, so it cannot also serve for {option}.")
    roles = replace(declared.roles, ignored=(*declared.roles.ignored, *wanted))
    request = replace(request, declarations=replace(declared, roles=roles))
    (dataset,) = read_batches(source, request, [*dict.fromkeys([*wanted, *carried])], whole=True)
    responses = dataset.responses
    frame = pl.DataFrame() if responses.extra is None else responses.extra
    kept = replace(responses, extra=frame[list(carried)] if carried else None)
    covariates = Covariates(names, frame, responses.id_column(), frozenset(declared.missing))
    return replace(dataset, responses=kept), covariates


def _names(given: Any, option: str, source: Any, request: Request) -> list[str]:
    """With each range, such as w1..w80, spelled out."""
    names: list[str] = []
    for entry in map(str, as_list(given)):
        if ".." in entry:
            first, table = entry.partition("..")[0], open_rows(source, request).table
            if request.options.people is not None and not (table.find(first) or table.find(entry)):
                table = open_people(request.options, [first])
            names += listed_columns(table, [entry], table.find, option)
        else:
            names.append(entry)
    if len(set(map(folded, names))) < len(names):
        raise InputError(f"{option} must name each of its columns once.")
    return names
