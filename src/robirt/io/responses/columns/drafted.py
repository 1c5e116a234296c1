"""Hand the columns of a table to ``drafting/``, and apply the roles that it drafts."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from robirt.data.categories import joined
from robirt.data.codes import comparable
from robirt.data.tokens import distinct
from robirt.drafting.categories import sliders
from robirt.drafting.doubts import LayoutError, NoItemsError
from robirt.drafting.draft import OtherColumn
from robirt.drafting.layout import MOST_COLUMNS, long_columns, marks_beside
from robirt.drafting.names import BLOCK, blocks
from robirt.drafting.roles.items import DraftedRoles, draft_roles
from robirt.drafting.roles.profiles import Kind, Profile
from robirt.drafting.roles.purposes import is_duration, items_in_rows
from robirt.errors import InputError, listing, log, quietly
from robirt.io.codebook.declarations import Declarations
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.scheme import CodingScheme
from robirt.io.responses.times.columns import time_columns_in_export
from robirt.io.responses.times.per_answer import Timing
from robirt.io.tables.table import Table, as_text
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Keying
from robirt.model.model import Model

_ROWS_EXAMINED, _ROWS_COMPARED = 5_000, 60
_LONG_ROWS_EXAMINED = 50_000
_LIST = re.compile(r"\[?\w{1,2}([,;|] ?\w{0,2}){3,}\]?")
_DECIMAL = re.compile(r"\d[.,]\d*[1-9]")


class ColumnDraft:
    """Chooses the item columns when it is called, and keeps in ``roles`` what it found."""

    def __init__(self, rows: Rows, declared: Declarations, reserved: Collection[str]) -> None:
        self._rows, self._declared, self._reserved = rows, declared, reserved
        self.roles = DraftedRoles()

    def __call__(self, certain: Sequence[str]) -> list[str]:
        rows, table = self._rows, self._rows.table
        others = [n for n in table.names if n not in (rows.id, table.index, *self._reserved)]
        frame = next(rows.chunks(others)).frame.head(_ROWS_EXAMINED)
        if not frame.height and frame.width:
            raise InputError(f"{table.origin} has a header but no responses. Export it again.")
        profiles = [_profile(rows, frame.get_column(name), self._declared) for name in others]
        self.roles = draft_roles(profiles, set(certain), bool(self._declared.keys), table.origin)
        table.check_usable({name for doubt in self.roles.doubts for name in doubt.columns})
        items = self.roles.items
        if len(items) < BLOCK and not blocks(items, {}, 2) and frame.width <= MOST_COLUMNS:
            _refuse_long(frame, profiles, rows)
        if not items:
            raise NoItemsError(
                f"{table.origin}: none of the columns {listing(table.names, 20)} looks like an "
                f"item. Name the items with --columns or --scales.{_hint(frame, profiles)}",
                self.roles.left_out,
            )
        left = [name[:40] for name in self.roles.left_out]
        log.info(
            f"Took {len(items):,} columns as items: {listing((c[:40] for c in items), 12)}."
            + (f" Left out: {listing(left, 30)}." if left else "")
        )
        return items

    def recorded_in(self, scheme: CodingScheme) -> CodingScheme:
        others = {name: OtherColumn("ignore", why) for name, why in self.roles.left_out.items()}
        others |= {n: OtherColumn("check", key=str(key)) for n, key in self.roles.checks.items()}
        draft = replace(scheme.draft, doubts=tuple(self.roles.doubts), others=others)
        return replace(scheme, draft=draft)


def _refuse_long(frame: pl.DataFrame, profiles: Sequence[Profile], rows: Rows) -> None:
    values = {column.name: distinct(column)[1] for column in frame}
    if profiles and (found := long_columns(values, profiles, rows.id)):
        raise LayoutError(
            f"{rows.table.origin} seems to hold one answer per row. Name the columns of the id, "
            f"the item and the answer, as in --long {','.join(found)!r}. If it has a row per "
            "respondent, name the items with --columns.",
            long=found,
        )


def _hint(frame: pl.DataFrame, profiles: Sequence[Profile]) -> str:
    """What a file without items may hold instead."""
    texts = (column.drop_nulls() for column in frame if column.dtype == pl.String)
    if lists := [t.name for t in texts if len(t) and _LIST.fullmatch(t[0])]:
        return f" If {listing(lists)} hold lists of answers, split them into a column per item."
    if sum(p.kind is Kind.SLIDER for p in profiles) >= BLOCK:
        return " For sliders, also give their range or bands, as in --categories 0..50."
    return " If each row is one answer, name the id, item and answer with --long."


def refuse_unkeyed_options(rows: Rows, request: Request) -> None:
    """Long data with both the chosen option and its mark: the options' numbers are no ratings."""
    declared, table = request.declarations, rows.table
    is_told = declared.keys or declared.categories or declared.own_categories
    if is_told or request.items is not None or request.options.long is not None:
        return
    head = table.head[:_ROWS_EXAMINED, :MOST_COLUMNS]
    profiles = {column.name: _profile(rows, column, declared) for column in head}
    answers = profiles.pop(rows.answer or "", None)
    if answers and (marks := marks_beside(answers, list(profiles.values()))):
        names = [str(rows.id), str(rows.item), marks]
        raise LayoutError(
            f"{table.origin} has both {rows.answer!r} and the marks in {marks!r}. To score the "
            f"marks, give --long {','.join(names)!r}. Otherwise give --key or --categories.",
            long=names,
        )


def long_items(rows: Rows, present: Sequence[str], certain: Collection[str]) -> list[str]:
    """Of long data: by their names, and without free text or a few measurements among ratings."""
    assert rows.item and rows.answer
    frame = next(rows.chunks([rows.item, rows.answer])).frame.head(_LONG_ROWS_EXAMINED)
    answers = pl.DataFrame({"item": as_text(frame[rows.item]), "answer": frame[rows.answer]})
    varied = answers.filter(pl.col("answer").n_unique().over("item") > sliders.MOST_POINTS)
    kinds = {
        str(name): _profile(rows, own["answer"], Declarations()).kind
        for (name,), own in varied.group_by("item")
    }
    return items_in_rows(present, kinds, certain)


def _profile(rows: Rows, column: pl.Series, declared: Declarations) -> Profile:
    name, text = column.name, rows.table.aliases.get(column.name, "")
    values, index = distinct(column)
    counts = np.bincount(index, minlength=len(values)).tolist()
    listed = {*map(comparable, (*(declared.categories or ()), *dict(declared.listed.spellings)))}
    listed |= {code for code in rows.table.levels.get(name, ()) if not isinstance(code, str)}
    if len(values) > MAX_CATEGORIES:  # the first values tell free text from numbers
        first = Profile.of(
            name, text, zip(values[:50], counts, strict=False), (), declared.missing, {}
        )
        if first.kind is not Kind.SLIDER:
            return Profile(name, text, Kind.OPEN)
    cells = zip(values, counts, strict=True)
    found = Profile.of(name, text, cells, listed, declared.missing, rows.table.labels.get(name, {}))
    return replace(found, first_rows=[values[k] for k in index[:_ROWS_COMPARED].tolist()])


def with_slider_bands(rows: Rows, columns: Sequence[str], scheme: CodingScheme) -> CodingScheme:
    """Sliders with decimals need their bands before they are read: they have too many values."""
    declared, profiles = scheme.declarations, {}
    for column, item in zip(columns, scheme.names, strict=True):
        cells = rows.table.head.get_column(column).head(_ROWS_EXAMINED)
        is_open = item not in declared.own_categories and not (
            scheme.items and item in scheme.items.position
        )
        if is_open and not declared.categories and _has_decimals(cells):
            profile = _profile(rows, cells, declared)
            if profile.kind is Kind.SLIDER:
                profiles[item] = profile
    counts = {code: 1 for profile in profiles.values() for code in profile.counts}
    if not (line := sliders.slider_line(counts)):
        return scheme
    bands = sliders.bands(*line, whole=False)
    log.info(f"Cut {len(profiles):,} slider(s) into the bands {listing(bands)}.")
    own = {**declared.own_categories, **dict.fromkeys(profiles, Keying(bands))}
    return replace(scheme, declarations=replace(declared, own_categories=own))


def _has_decimals(cells: pl.Series) -> bool:
    if cells.dtype.is_float():
        return bool((np.nan_to_num(cells.to_numpy()) % 1).any())
    return cells.dtype == pl.String and bool(
        _DECIMAL.search(" ".join(filter(None, cells.head(200).to_list())))
    )


def with_timers(
    rows: Rows, request: Request, scheme: CodingScheme, columns: Sequence[str], reserved: Reserved
) -> Reserved:
    """An export's own timers, if it is clear what they time and in which unit.

    They are part of the draft, so a codebook does without them unless it lists them. Given items
    take them only if they have a model of times.
    """
    options, items, table = request.options, request.items, rows.table
    described = options.times is not None or options.scales is not None
    if described or (Model.of(items).times is None if items else options.columns is not None):
        return reserved
    found = time_columns_in_export(table, columns, ())
    timers = [name for name in found if name not in reserved.columns and name not in columns]
    if not timers:
        return reserved
    try:
        with quietly():
            trial = replace(reserved, times=timers)
            timing = Timing.of(table, rows, request, scheme, columns, trial)
            assert timing is not None
            seconds = timing.reader(next(rows.chunks(timers)).holding)
    except InputError as error:
        log.info(f"Left out the times in {listing(timers, 3)}. {error}")
        return reserved
    if np.isnan(seconds[:, timing.layout.column_of_item]).all(axis=0).any():
        log.info(f"Left out {listing(timers, 3)}, which time only some items. --times uses them.")
        return reserved
    log.info(f"Took the times in {listing(timers, 3)}; --times none does without.")
    return trial


def described(
    scheme: CodingScheme,
    table: Table,
    rows: Rows,
    answers: Sequence[str],
    reserved: Reserved,
    timing: Timing | None,
    order: Sequence[str],
) -> CodingScheme:
    """With the codebook's row for every column of ``table`` that is not among the ``answers``."""
    item_of, pages = dict(zip(answers, scheme.names, strict=True)), scheme.declarations.pages
    others = {c: scheme.draft.others.get(c, OtherColumn("ignore")) for c in table.names}
    for column in filter(is_duration, others):
        note = "With the role duration it counts as evidence. It also covers all other questions."
        others[column] = OtherColumn("ignore", note)
    for column, check in reserved.checks.items():
        role = "check" if check.has_place else "self_report"
        key = joined(answer if answer != "" else "blank" for answer in check.answers)
        others[column] = OtherColumn(role, key=key, page=reserved.pages.get(column, ""))
    if timing and timing.source is None:
        layout = timing.layout
        for item, k in zip(scheme.names, layout.column_of_item.tolist(), strict=True):
            is_paged = layout.timed_by == "page" or layout.pages
            if timer := layout.columns[k]:
                others[timer] = OtherColumn("time", page=pages.get(item, "") if is_paged else "")
    others |= dict.fromkeys(order, OtherColumn("order"))
    if reserved.duration:
        others[reserved.duration] = OtherColumn("duration")
    for column in reserved.used:
        codes = scheme.declarations.missing | reserved.missing.get(column, frozenset())
        others[column] = others[column]._replace(missing=joined(sorted(codes, key=str)))
    for column in scheme.pretest & others.keys():
        key = scheme.declarations.keying(column).written_key or ""
        others[column] = OtherColumn("pretest", key=key, page=pages.get(column, ""))
    columns = [c for c in table.names if c != table.index or c in item_of]
    if rows.id and not rows.more_ids and rows.id not in item_of:
        others[rows.id] = OtherColumn("id")
        columns = [rows.id, *columns] if rows.item and rows.id != rows.table.index else columns
    draft = replace(
        scheme.draft,
        columns=tuple(item_of.get(column, column) for column in columns),
        others={c: others[c] for c in columns if c not in item_of},
        pages=pages,
    )
    return replace(scheme, draft=draft)
