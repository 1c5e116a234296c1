"""Exports that need reshaping: Canvas, Moodle, SurveyMonkey, branches and a transposed table."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from robirt.data.codes import USUAL_MISSING, as_code, as_number
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.margins import margin_rows
from robirt.io.tables.table import Chunk, Table, as_text, check_width, frame_table

_CANVAS_QUESTION = re.compile(r"(\d+): .*", re.DOTALL)
_MOODLE_MARK = re.compile(r"\w{1,2}\. ?\d+ ?/(\d+[.,]\d+)")


_HAS_SEVERAL = pl.sum_horizontal(pl.all().is_not_null()) > 1


def with_canvas_points(table: Table, keyed: bool) -> Table:
    """Canvas follows each question with its points, under the most that can be earned.

    The points are the item or, with a key, the chosen option. The question's text is its alias.
    """
    headings, names = table.headings, table.names
    pairs = {
        j: (f"q{found[1]}", most)
        for j, heading in enumerate(headings[:-1])
        if (found := _CANVAS_QUESTION.fullmatch(heading))
        if (most := as_number(re.sub(r"(\.\d+)\.\d+$", r"\1", headings[j + 1]))) is not None
    }
    if len(pairs) < 2:
        return table
    source = {item: names[j + bool(most and not keyed)] for j, (item, most) in pairs.items()}
    successors = {names[j + k]: [item] for j, (item, _) in pairs.items() for k in (0, 1)}
    log.info(
        f"{table.origin}: a Canvas quiz. Took the {'answers to' if keyed else 'points of'} its "
        f"{len(pairs):,} questions as {listing(source, 3)}."
    )
    joined = table.with_columns_replaced(
        successors, lambda chunk: [chunk.frame[name] for name in source.values()]
    )
    texts = {item: headings[j] for j, (item, _) in pairs.items()}
    joined = replace(joined, aliases={**joined.aliases, **texts})
    return _with_marks(joined, {item: most for item, most in pairs.values() if most and not keyed})


def with_moodle_marks(table: Table) -> Table:
    """Moodle heads a question's marks like ``Q. 1 /2.00``."""
    found = {name: _MOODLE_MARK.fullmatch(name) for name in table.names if "/" in name}
    return _with_marks(table, {name: as_number(m[1]) or 0 for name, m in found.items() if m})


def with_moodle_responses(table: Table) -> Table:
    """Moodle's report of responses has ``Right answer 1`` beside ``Response 1``, and no marks."""
    right = {
        name: key
        for name in table.names
        if (found := re.fullmatch(r"Response (\d+)", name))
        if (key := f"Right answer {found[1]}") in table.head.columns
    }
    if len(right) < 2:
        return table
    warn(
        f"{table.origin}: counted each response as right only if it equals its 'Right answer'. "
        "For partial credit, tolerances or several right answers, export the quiz's grades."
    )

    def marks(chunk: Chunk) -> list[pl.Series]:
        pairs = (_answers(chunk, [name, key]) for name, key in right.items())
        return [(given == key).cast(pl.Int8) for given, key in pairs]

    successors = {column: [name] for name, key in right.items() for column in (name, key)}
    return table.with_columns_replaced(successors, marks)


def _with_marks(table: Table, most: dict[str, float]) -> Table:
    """An item's categories are its marks from none to full, such as 0, 0.5 and 2."""
    if not most:
        return table
    marks = {name: {0.0, full} for name, full in most.items()}
    for chunk in table.read(table.names, ()):
        frame = _without_margins(chunk).frame
        for name, seen in marks.items():
            seen |= {n for cell in as_text(frame[name]).unique() if (n := as_number(cell))}
    levels = {name: tuple(map(as_code, sorted(seen))) for name, seen in marks.items() if most[name]}
    return replace(table, levels={**table.levels, **levels})


def _without_margins(chunk: Chunk) -> Chunk:
    return chunk.without(margin_rows(chunk.frame, is_start=True))


def with_branches_merged(table: Table) -> Table:
    """Columns of one name become one, if no respondent gave them different answers.

    Surveys repeat a question in each branch. Any other repeated name is refused when it is used.
    Where pandas has renamed the repeats, as in ``q1.1``, nobody may have answered two.
    """
    same: dict[str, list[str]] = defaultdict(list)
    for name, heading in zip(table.names, table.headings, strict=True):
        same[heading].append(name)
    repeated = {names[0]: names for heading, names in same.items() if heading and len(names) > 1}
    if repeated:
        return _merged(table, repeated, pl.min_horizontal("*") != pl.max_horizontal("*"))
    renamed = {name: [name, f"{name}.1"] for name in same if name and f"{name}.1" in same}
    return _merged(table, renamed, _HAS_SEVERAL)


def with_options_merged(table: Table) -> Table:
    """SurveyMonkey's expanded export has a column for each option, which is ticked or blank."""
    options: dict[str, list[str]] = defaultdict(list)
    for name, text in table.aliases.items() if table.find_role(["respondentid"]) else ():
        options[text.rpartition(" - ")[0]].append(name)

    def are_options(names: list[str]) -> bool:
        ticks = [tick for name in names for tick in set(as_text(table.head[name])) - {""}]
        return 1 < len(set(ticks)) == len(ticks) <= len(names)

    questions = {text: names for text, names in options.items() if text and are_options(names)}
    return _merged(table, questions, _HAS_SEVERAL)


def _merged(table: Table, groups: dict[str, list[str]], clash: pl.Expr) -> Table:
    """Each of the ``groups`` of columns becomes one, unless a respondent's answers ``clash``."""
    for chunk in map(_without_margins, table.read(table.names, ()) if groups else ()):
        groups = {
            merged: names
            for merged, names in groups.items()
            if not pl.DataFrame(_answers(chunk, names)).select(clash).to_series().any()
        }
        if not groups:
            break
    if not groups:
        return table
    log.info(
        f"{table.origin}: merged the columns of one question, since nobody answered them "
        f"differently: {listing(name[:40] for name in groups)}."
    )

    def merge(chunk: Chunk) -> list[pl.Series]:
        return [
            pl.DataFrame(_answers(chunk, names)).select(pl.coalesce(pl.all())).to_series()
            for names in groups.values()
        ]

    successors = {name: [merged] for merged, names in groups.items() for name in names}
    return table.with_columns_replaced(successors, merge)


def _answers(chunk: Chunk, names: list[str]) -> list[pl.Series]:
    texts = (as_text(chunk.frame[name]) for name in names)
    return [text.set(text.str.to_lowercase().is_in(list(USUAL_MISSING)), None) for text in texts]


def transposed(table: Table) -> Table:
    """Each column becomes a respondent, with its heading as the id and its number as the row."""
    names = table.names
    if table.index and table.head[table.index].dtype != pl.String:
        names = names[1:]
    frame = table.whole().frame
    check_width(frame.height, f"{table.origin}, transposed,")
    if len(names) < 2 or not frame.height:
        raise InputError(f"{table.origin} has no answers beside the names of its items.")
    frame = pl.DataFrame([as_text(frame[name]) for name in names])
    frame = frame.filter(pl.any_horizontal(pl.all() != ""))
    heading = dict(zip(table.names, table.headings, strict=True))
    turned = frame[:, 1:].transpose()
    turned.insert_column(0, pl.Series("id", [heading[name] for name in names[1:]]))
    origin = f"{table.origin} (transposed, so that rows count its columns)"
    return replace(frame_table(turned, origin, 2, ["id", *frame[:, 0]]), typed=True)
