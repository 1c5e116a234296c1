"""Headings that dress the name of an item or page, such as ``q1_rt`` or ``t_mood_Page Submit``."""

import re
from collections.abc import Collection, Sequence

from robirt.data.codes import folded, word
from robirt.io.tables.table import Table

_TIME = r"rt|(?:response[\W_]?)?time|timing|timer|latency|duration|page[\W_]?submit"
_UNIT = r"secs?|seconds|ms|msecs?|milliseconds|mins?|minutes"
_PREFIX = re.compile(rf"(?:{_TIME}|t|sec|seconds|pos|position|order)[\W_]+(.+)")
_SUFFIX = re.compile(rf"(.+?)(?:[\W_]*(?:{_TIME})|[\W_]+(?:{_UNIT}|t|s|pos|position|order))\W*")
_SAYS_TIME = re.compile(rf"^(?:{_TIME}|seconds)[\W_]|(?:{_TIME})\W*$|[\W_](?:{_UNIT})\W*$")


def undressed(heading: str) -> list[str]:
    """What is left of a heading as its prefixes and suffixes come off, longest first."""
    forms = [folded(heading)]
    for form in forms:
        found = (pattern.fullmatch(form) for pattern in (_SUFFIX, _PREFIX) if len(form) < 300)
        forms += [match[1] for match in found if match and match[1] not in forms]
    return sorted(forms[1:], key=len, reverse=True)


def says_time(heading: str) -> bool:
    """Whether the dress can only mean a time. ``q1_t`` could be a teacher's rating."""
    return bool(_SAYS_TIME.search(folded(heading)))


def is_page_submit(table: Table, column: str) -> bool:
    """Qualtrics' time on a page. Older exports say so only in the second row of the header."""
    return any(word(n).endswith("pagesubmit") for n in (column, table.aliases.get(column, "")))


def page_spellings(page: str) -> list[str]:
    return [folded(page), *(f"{p}{folded(page)}" for p in ("page", "page_", "page ", "p"))]


def find_columns(
    table: Table, among: Collection[str], spellings: Sequence[Sequence[str]]
) -> list[str | None]:
    """For each thing, the column that has one of its spellings. Dressed ones come first."""
    among, known = set(among), {folded(name) for names in spellings for name in names}
    dressed: dict[str, str] = {}
    for column in sorted((c for c in table.names if c in among), key=lambda c: not says_time(c)):
        if folded(column) not in known:
            for form in [form for form in undressed(column) if form in known][:1]:
                dressed.setdefault(form, column)

    def find(names: Sequence[str]) -> str | None:
        worn = [dressed[folded(name)] for name in names if folded(name) in dressed]
        plain = [column for name in names if (column := table.find(name)) in among]
        return next(iter([*filter(says_time, worn), *plain, *worn]), None)

    return [find(names) for names in spellings]
