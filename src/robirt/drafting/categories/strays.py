"""Word the doubts about answers that are no category, each with the remedy that suits it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache

from robirt.data.categories import Bands
from robirt.data.codes import comparable, folded
from robirt.drafting.categories.column import ItemColumn
from robirt.drafting.doubts import Doubt
from robirt.errors import listing
from robirt.model.items import Code

Finder = Callable[[int, Code], str]  # words the place where a column first holds a code

_MOST_PLACED = 10  # codes; finding each takes a pass through the file
_FEW_ROWS = 3  # of totals, means or headings


def stray_doubts(
    columns: Sequence[ItemColumn], counts: Sequence[Mapping[Code, int]], find: Finder
) -> Iterator[Doubt]:
    """``counts`` are each column's codes as typed. A row that is no respondent comes first."""
    find = cache(find)
    strays = {j: [c for c in column.strays if c in counts[j]] for j, column in enumerate(columns)}
    strays = {j: codes for j, codes in strays.items() if codes}
    if row := _odd_row(columns, counts, strays, find):
        yield Doubt(row)
        for j, codes in strays.items():
            for code in [code for code in codes if counts[j][code] <= _FEW_ROWS]:
                codes.remove(code)
                columns[j].strays[code] = ""
    holders: dict[Code, list[int]] = defaultdict(list)
    for j, codes in strays.items():
        for code in codes:
            holders[code].append(j)
    ranked = sorted(holders, key=lambda code: -sum(counts[j][code] for j in holders[code]))
    for code in ranked[:_MOST_PLACED]:
        own = [columns[j] for j in holders[code]]
        n, first = sum(counts[j][code] for j in holders[code]), own[0]
        label = f" ({first.labels[code]})" if code in first.labels else ""
        spread = f" It occurs {n:,} times, in {listing((c.name[:40] for c in own), 4)}." * (n > 1)
        yield Doubt(
            f"{find(holders[code][0], code)}: {_shown(code)}{label} {first.strays[code]}.{spread} "
            + _remedy(code, first, columns),
            [column.name for column in own],
            f"Drafted {_shown(code)} as no answer. If it is an answer, move it to 'categories'.",
        )
    if rest := ranked[_MOST_PLACED:]:
        names = list(dict.fromkeys(columns[j].name for code in rest for j in holders[code]))
        yield Doubt(
            f"{len(rest):,} more values are no category: {listing(map(_shown, rest))}, in "
            f"{listing(names, 4)}. Check that these columns are items.",
            names,
            "Many of its values are no category. If it is no item, give it the role ignore.",
        )


def _shown(code: Code) -> str:
    return repr(code[:60] if isinstance(code, str) else code)


def _odd_row(
    columns: Sequence[ItemColumn],
    counts: Sequence[Mapping[Code, int]],
    strays: Mapping[int, Sequence[Code]],
    find: Finder,
) -> str | None:
    """The message about a row in which most items have a value of their own that is no answer."""
    for j, codes in strays.items():
        for code in codes:
            if isinstance(code, str) and comparable(code) == comparable(columns[j].name):
                return (
                    f"{find(j, code)}: the header is repeated among the answers. Delete that row."
                )
    rare = {j: [c for c in codes if counts[j][c] <= _FEW_ROWS] for j, codes in strays.items()}
    cells = [(j, codes[0]) for j, codes in rare.items() if 0 < len(codes) <= _FEW_ROWS]
    if 2 * len(cells) <= len(columns) or len({c for codes in rare.values() for c in codes}) < 2:
        return None
    rows = [{find(j, code).partition(", column")[0] for code in rare[j]} for j, _ in cells[:3]]
    if len(rows) < 3 or not (shared := set.intersection(*rows)):
        return None
    return (
        f"{min(shared)} holds {listing((_shown(code) for _, code in cells), 4)}, which are no "
        "answers. It looks like a row of totals or headings, and not a respondent. Delete it or, "
        "if it belongs to the header, name the header's rows with --header."
    )


def _remedy(code: Code, column: ItemColumn, columns: Sequence[ItemColumn]) -> str:
    listed = "list every code or label from low to high with --categories or in the codebook."
    labels = {folded(c): c for c in column.keying.categories or () if isinstance(c, str)}
    if isinstance(code, str) and not Bands.of(column.keying.categories):
        for near in get_close_matches(folded(code), labels, n=1, cutoff=0.75):
            return (
                f"If it is another spelling of {labels[near]!r}, list the two as one category, "
                f"'{labels[near]}={code}', with --categories or in the codebook."
            )
    valid = next((c for c in columns if code not in c.strays and c.place(code) is not None), None)
    if valid:
        return (
            f"It is an answer to {valid.name[:40]}. If it means no answer here, put it in the "
            f"codebook's 'missing' column for these items alone. Otherwise correct it, or {listed}"
        )
    return f"If it means no answer, add it to --missing. Otherwise correct it, or {listed}"
