"""Find the columns that are named after items or pages, as ``q1_rt`` and ``t_mood`` are."""

from collections.abc import Collection, Sequence

from robirt.data.codes import folded, word
from robirt.drafting.times import says_time, without_affixes
from robirt.io.tables.table import Table


def is_page_submit(table: Table, column: str) -> bool:
    """Qualtrics' time on a page. Older exports say so only in the second row of the header."""
    return any(word(n).endswith("pagesubmit") for n in (column, table.aliases.get(column, "")))


def find_columns(
    table: Table, among: Collection[str], spellings: Sequence[Sequence[str]]
) -> list[str | None]:
    """For each item or page, the column with one of its spellings; first, one that says time."""
    among, known = set(among), {folded(name) for names in spellings for name in names}
    affixed: dict[str, str] = {}
    for column in sorted((c for c in table.names if c in among), key=lambda c: not says_time(c)):
        if folded(column) not in known:
            for form in [form for form in without_affixes(column) if form in known][:1]:
                affixed.setdefault(form, column)

    def find(names: Sequence[str]) -> str | None:
        longer = [affixed[folded(name)] for name in names if folded(name) in affixed]
        plain = [column for name in names if (column := table.find(name)) in among]
        return next(iter([*filter(says_time, longer), *plain, *longer]), None)

    return [find(names) for names in spellings]
