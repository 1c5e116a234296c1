"""Read the codebook (``--scales``): what each column of the responses is, and where it was."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from robirt.data.categories import keying_in_cell
from robirt.data.codes import as_code, as_list, comparable, folded, word
from robirt.drafting.headings import KEY_WORDS, NAME_WORDS, REVERSE_WORDS, SCALE_WORDS
from robirt.errors import InputError, listing
from robirt.io.codebook.layout_rows import OPTION_OF_ROW, option_value
from robirt.io.codebook.roles import Check, Roles
from robirt.io.tables.small import SmallTable
from robirt.model.items import Code, Keying
from robirt.tabular import Tabular

UNORDERED = "?|"  # begins a list of categories that the user has yet to put in order
_ROLES = {
    **dict.fromkeys(("", "item", "pretest"), "item"),
    **dict.fromkeys(("check", "attentioncheck", "instructed", "bogus", "infrequency"), "check"),
    **{role: role for role in ("id", "selfreport", "duration", "time", "order", "ignore")},
    "layout": "layout",
}
_MISSING_WORDS = ("missing", "missingcodes", "missingvalues")
_BESIDE_SCALES = ("role", "page", "categories", "key", *_MISSING_WORDS)
_OTHERWISE_SEPARATED = re.compile(r"-?\d+([,; ]+-?\d+)+")


@dataclass(frozen=True)
class Codebook:
    """``names`` are all its rows. ``pages`` and ``missing`` may speak of any of them."""

    names: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    scales: dict[str, str] | None = None
    reverse: dict[str, bool] | None = None
    pages: dict[str, str] = field(default_factory=dict)
    missing: dict[str, frozenset[Code]] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)
    categories: dict[str, Keying] = field(default_factory=dict)  # with their spellings
    keys: dict[str, Code] = field(default_factory=dict)
    pretest: tuple[str, ...] = ()  # the items that count in no score
    unordered: dict[str, str] = field(default_factory=dict)  # where each such item's list stands
    layout: dict[str, Any] = field(default_factory=dict)  # options, by their names


def open_codebook(source: Any) -> SmallTable:
    """A table with a row per column, or a mapping with a scale per item or items per scale."""
    if isinstance(source, Tabular):
        source = source.to_polars()
    if isinstance(source, Mapping) and not _holds_columns(source):
        pairs = list(_scale_pairs(source))
        source = {"item": [item for item, _ in pairs], "scale": [scale for _, scale in pairs]}
    words = (*NAME_WORDS, *SCALE_WORDS, *REVERSE_WORDS, *_BESIDE_SCALES)
    return SmallTable.open(source, words, "item,scale,reverse", "the scales")


def read_codebook(source: Any) -> Codebook:
    if source is None:
        return Codebook()
    contents = open_codebook(source)
    names, roles = contents.item_names(), _role_of_rows(contents)
    items = {row: name for row, name in enumerate(names) if roles[row] == "item"}
    missing = _missing(contents, names)
    return Codebook(
        tuple(name for name, role in zip(names, roles, strict=True) if role != "layout"),
        tuple(items.values()),
        _scales(contents, items),
        _reversal(contents, items),
        _pages(contents, names, items),
        missing,
        _roles(contents, names, roles),
        _categories(contents, items, missing),
        _keys(contents, items),
        _pretest(contents, names),
        _unordered(contents, items),
        _layout(contents, names, roles),
    )


def _holds_columns(mapping: Mapping[Any, Any]) -> bool:
    keys = {word(str(key)) for key in mapping}
    return "item" in keys and not keys.isdisjoint(("scale", "reverse", *_BESIDE_SCALES))


def _scale_pairs(mapping: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    for name, value in mapping.items():
        if isinstance(value, str | int):
            yield str(name), str(value)
        else:
            yield from ((str(item), str(name)) for item in as_list(value))


def _cells(contents: SmallTable, column: str) -> list[str]:
    """A column in which blanks are usual. R writes them as NA."""
    return ["" if cell == "NA" else cell for cell in contents.text(column)]


def _role_of_rows(contents: SmallTable) -> list[str]:
    if not (column := contents.table.find_role(["role"])):
        return ["item"] * len(contents)
    cells = _cells(contents, column)
    for row, cell in enumerate(cells):
        if word(cell) not in _ROLES:
            problem = (
                "is no role. Write item, pretest, id, check, self_report, duration, time, order, "
                "layout or ignore."
            )
            raise contents.refuse(row, column, f"{cell[:40]!r} {problem}")
    return [_ROLES[word(cell)] for cell in cells]


def _pretest(contents: SmallTable, names: Sequence[str]) -> tuple[str, ...]:
    column = contents.table.find_role(["role"])
    roles = contents.text(column) if column else []
    return tuple(names[row] for row, role in enumerate(roles) if word(role) == "pretest")


def _spelled_alike(cells: Sequence[str]) -> list[str]:
    spelling: dict[str, str] = {}
    return [spelling.setdefault(folded(cell).rstrip("."), cell.rstrip(".")) for cell in cells]


def _scales(contents: SmallTable, items: Mapping[int, str]) -> dict[str, str] | None:
    table = contents.table
    only_reversals = len(table.names) == 2 and table.find_role(REVERSE_WORDS)
    has_purpose = only_reversals or table.find_role(_BESIDE_SCALES)
    if not items or (has_purpose and not table.find_role(SCALE_WORDS)):
        return None
    column = contents.role(SCALE_WORDS)
    scales = _spelled_alike(_cells(contents, column))
    if not any(scales[row] for row in items):
        return None
    scales = _spelled_alike(contents.text(column))
    for row in (row for row in items if not scales[row]):
        problem = "the scale is blank. Name it, give the row a role such as check, or drop it."
        raise contents.refuse(row, column, problem)
    return {name: scales[row] for row, name in items.items()}


def _reversal(contents: SmallTable, items: Mapping[int, str]) -> dict[str, bool] | None:
    if column := contents.table.find_role(REVERSE_WORDS):
        marks = contents.flags(column)
        return {name: marks[row] for row, name in items.items()} or None
    for name in contents.table.names:
        if word(name).startswith(("rev", "keyed", "keying", "dir")):
            raise _may_mark_reversal(contents, name)
    return None


def _may_mark_reversal(contents: SmallTable, column: str) -> InputError:
    return InputError(
        f"{contents.table.origin}: the column {column!r} may mark reversed items. Name it "
        "'reverse', with 1 for those items and 0 for the others, or remove it."
    )


def _pages(contents: SmallTable, names: Sequence[str], items: Mapping[int, str]) -> dict[str, str]:
    if not (column := contents.table.find_role(["page"])):
        return {}
    cells = [re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in _cells(contents, column)]
    pages = _spelled_alike(cells)
    if any(pages):
        for row in (row for row in items if not pages[row]):
            raise contents.refuse(row, column, "the page is blank. Give every item its page.")
    return {name: page for name, page in zip(names, pages, strict=True) if page}


def _codes(contents: SmallTable, row: int, column: str, cell: str) -> tuple[Code, ...]:
    if _OTHERWISE_SEPARATED.fullmatch(cell) and not isinstance(as_code(cell), int):
        raise contents.refuse(row, column, f"{cell!r} is unclear. Separate codes by |, as in 1|2.")
    return tuple(map(as_code, as_list(cell, "|")))


def _categories(
    contents: SmallTable, items: Mapping[int, str], missing: Mapping[str, frozenset[Code]]
) -> dict[str, Keying]:
    if not (column := contents.table.find_role(["categories"])):
        return {}
    cells, found = _cells(contents, column), {}
    for row, name in items.items():
        if cells[row] and not cells[row].startswith(UNORDERED):
            found[name] = keying_in_cell(cells[row], contents.chunk.place(row, column))
            listed = (*(found[name].categories or ()), *dict(found[name].spellings))
            if both := [code for code in listed if comparable(code) in missing.get(name, ())]:
                problem = f"{listing(both)} is both a category and missing. Drop one."
                raise contents.refuse(row, column, problem)
    return found


def _unordered(contents: SmallTable, items: Mapping[int, str]) -> dict[str, str]:
    column = contents.table.find_role(["categories"])
    return {
        items[row]: contents.chunk.place(row, column or "")
        for row, cell in enumerate(contents.text(column) if column else [])
        if row in items and cell.startswith(UNORDERED)
    }


def _layout(contents: SmallTable, names: Sequence[str], roles: Sequence[str]) -> dict[str, Any]:
    options = {}
    for row in (row for row, role in enumerate(roles) if role == "layout"):
        name = OPTION_OF_ROW.get(word(names[row]))
        if not name or not (key := contents.text(contents.role(["key"]))[row]):
            problem = (
                f"a layout row has one of {listing(OPTION_OF_ROW.values())} as its item, and that "
                "option's value as its key."
            )
            raise contents.refuse(row, contents.role(["role"]), problem)
        options[name] = option_value(name, key)
    return options


def _keys(contents: SmallTable, items: Mapping[int, str]) -> dict[str, Code]:
    column = contents.table.find_role(["key"])
    cells = _cells(contents, column) if column else []
    signs = {cells[row] for row in items if cells}
    if signs & {"-", "-1"} and signs <= {"+", "-", "1", "+1", "-1", ""}:  # as IPIP marks reversal
        if contents.table.find_role(REVERSE_WORDS):
            return {}
        raise _may_mark_reversal(contents, column or "")
    return {items[row]: as_code(cell) for row, cell in enumerate(cells) if cell and row in items}


def _missing(contents: SmallTable, names: Sequence[str]) -> dict[str, frozenset[Code]]:
    if not (column := contents.table.find_role(_MISSING_WORDS)):
        return {}
    return {
        names[row]: frozenset(map(comparable, _codes(contents, row, column, cell)))
        for row, cell in enumerate(contents.text(column))
        if cell
    }


def _roles(contents: SmallTable, names: Sequence[str], roles: Sequence[str]) -> Roles:
    def having(role: str) -> tuple[str, ...]:
        return tuple(name for name, own in zip(names, roles, strict=True) if own == role)

    def only(role: str, remedy: str) -> str | None:
        first, *others = having(role) or [None]
        for name in others:
            problem = f"{first!r} is already the {role}. {remedy}"
            raise contents.refuse(names.index(name), contents.role(["role"]), problem)
        return first

    found = Roles(
        duration=only("duration", "A page's time has the role time."),
        times=having("time"),
        ignored=having("ignore"),
        id=only("id", "Give this column the role ignore."),
        order=having("order"),
    )
    if not (rows := [row for row, role in enumerate(roles) if role in ("check", "selfreport")]):
        return found
    column = contents.table.find_role(KEY_WORDS)
    keys, checks = _cells(contents, column) if column else [""] * len(names), {}
    for row in rows:
        if not column or not (answers := _codes(contents, row, column, keys[row])):
            problem = "the check has no key. Put its acceptable answers in 'key', such as 1|2."
            raise contents.refuse(row, column or contents.role(["role"]), problem)
        checks[names[row]] = Check.accepting(answers, has_place=roles[row] == "check")
    return replace(found, checks=checks)
