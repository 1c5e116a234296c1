"""Tell item columns from the others when nothing says which they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from robirt.data.codes import USUAL_MISSING, WORD_PAIRS, as_code, comparable, folded
from robirt.data.tokens import distinct
from robirt.errors import InputError, listing, log
from robirt.io.items.declarations import Declarations
from robirt.io.responses.rows import Rows
from robirt.io.tables.table import word
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code

_ROWS_EXAMINED = 5_000
_FAMILY = 3  # columns with a common stem that make a block of items
_SMALL_CODES = range(-5, 12)
_TIMING = ("firstclick", "lastclick", "pagesubmit", "clickcount")  # a Qualtrics timing question
_BACKGROUND = re.compile(
    r"(cov|demo|redcap|recipient|location|customdata).*|.*(complete|timestamp|total|sum|mean)"
    r"|age|agegroup|sex|gender|male|female|race|ethnicity|edu|educ|education|income|grade|year"
    r"|class|school|site|country|region|language|group|condition|cond|treat|treatment|arm|wave"
    r"|form|version|booklet|cohort|batch|session|weight|score|theta|flag|flagged|consent|status"
    r"|progress|finished|lastpage|seed|duration.*|collectorid|responseset|index|row"
)


@dataclass
class ColumnProfile:
    """A column's answers. ``codes`` leaves out rare strays such as -99, which are refused later."""

    name: str
    codes: frozenset[Code]
    empty: bool
    closed: bool = True  # its answers repeat, unlike free text or measurements

    @classmethod
    def of(cls, column: pl.Series, declared: Declarations) -> Self:
        values, index = distinct(column)
        if len(values) > MAX_CATEGORIES:
            return cls(column.name, frozenset(), False, closed=False)
        listed = set(map(comparable, declared.categories or ()))
        counts: Counter[Code] = Counter()
        for value, count in zip(values, np.bincount(index).tolist(), strict=True):
            code = comparable(as_code(value))
            if code in listed or not (code in USUAL_MISSING or code in declared.missing):
                counts[code] += count
        answers = Counter({code: n for code, n in counts.items() if not _is_sentinel(code)})
        small = {code for code in answers if code in listed or code in _SMALL_CODES}
        if 2 * sum(answers[code] for code in small) > answers.total() and len(answers) < 16:
            return cls(column.name, frozenset(small), False)
        worded = all(isinstance(code, str) for code in answers) and not listed
        repeats = len(answers) <= 12 and len(answers) < answers.total()
        codes = frozenset(answers if worded and repeats else ())
        return cls(column.name, codes, not answers, repeats)

    @property
    def is_worded(self) -> bool:
        """Labels other than yes and no, which could be right and wrong."""
        return any(isinstance(code, str) for code in self.codes) and not any(
            self.codes <= set(pair) for pair in WORD_PAIRS
        )

    @property
    def stem(self) -> str | None:
        """What the names of a block share: ``q`` of q12, or the question over a grid."""
        found = re.match(r"(.+?) ?\[.*\]$|(\D{0,24})\d", folded(self.name))
        return (found[1] or found[2]) if found else None


def _is_sentinel(code: Code) -> bool:
    return isinstance(code, int) and abs(code) in (66, 77, 88, 97, 98, 99, 888, 998, 999, 9999)


def guess_item_columns(
    rows: Rows, declared: Declarations, reserved: Collection[str], certain: Sequence[str]
) -> list[str]:
    """Blocks of numbered names are items. Without any, the columns that share their codes are."""
    table = rows.table
    others = [name for name in table.names if name not in (rows.id, table.index, *reserved)]
    frame = next(rows.chunks(others)).frame.head(_ROWS_EXAMINED)
    if not frame.height and frame.width:
        raise InputError(f"{table.origin} has a header but no responses. Export it again.")
    profiles = [
        ColumnProfile.of(frame.get_column(name), declared)
        for name in others
        if name in certain or not _is_background(name, table.aliases.get(name, ""))
    ]
    taken = _in_blocks(profiles) | set(certain)
    candidates = [p for p in profiles if p.codes]
    if not taken:
        usage = Counter(code for profile in candidates for code in profile.codes)
        shared = {code for code, n in usage.items() if n >= max(2, len(candidates) / 4)}
        listed = set(map(comparable, declared.categories or ()))
        taken = {p.name for p in candidates if 2 * len(p.codes & (shared | listed)) > len(p.codes)}
    _check_clear(table.origin, profiles, taken, certain, bool(declared.keys))
    columns = [name for name in others if name in taken]
    if not columns:
        raise InputError(
            f"{table.origin}: none of the columns {listing(table.names, 20)} looks like an item. "
            "Name the items with --columns or --scales."
        )
    left = [name[:40] for name in others if name not in taken]
    log.info(
        f"Took {len(columns):,} columns as items: {listing((c[:40] for c in columns), 12)}."
        + (f" Left out: {listing(left, 30)}." if left else "")
    )
    return columns


def _is_background(name: str, alias: str) -> bool:
    if re.fullmatch(r"[Vv]\d+", name):  # a legacy Qualtrics export names these in its second row
        name = alias or name
    if any(word(text).endswith(_TIMING) for text in (name, alias)):
        return True
    return len(name) < 30 and bool(_BACKGROUND.fullmatch(word(name)))


def _in_blocks(profiles: list[ColumnProfile]) -> set[str]:
    blocks: dict[str | None, list[ColumnProfile]] = defaultdict(list)
    for profile in profiles:
        blocks[profile.stem].append(profile)
    blocks.pop(None, None)
    sizes = {stem: sum(bool(p.codes) for p in block) for stem, block in blocks.items()}
    least = _FAMILY if max(sizes.values(), default=0) >= _FAMILY else 2
    return {
        profile.name
        for stem, block in blocks.items()
        if sizes[stem] >= least
        for profile in block
        if profile.codes or (profile.empty and 2 * sizes[stem] > len(block))
    }


def _check_clear(
    origin: str, profiles: list[ColumnProfile], taken: set[str], certain: Sequence[str], keyed: bool
) -> None:
    """Stop at a column that could as well be an item as not."""
    candidates = [p for p in profiles if p.codes]
    members = [p for p in candidates if p.name in taken]
    codes = frozenset().union(*(p.codes for p in members))
    two_valued = [p for p in members if p.codes in ({1, 2}, {0, 1})]
    lone_pairs = two_valued if len(two_valued) < min(_FAMILY, len(members) / 2) else []
    doubtful = [p for p in lone_pairs if len(codes) > 3 and (p.stem is None or 2 in p.codes)]
    doubtful += [p for p in candidates if p.name not in taken and len(p.codes & codes) > 2]
    if len(codes) <= 2:
        doubtful += [p for p in candidates if p.name not in taken and p.codes == codes]
    if len(worded := [p for p in members if p.is_worded]) < len(members) / 2:
        doubtful += worded
    doubtful += [  # odd answers in the midst of a block
        p
        for before, p, after in zip(profiles, profiles[1:], profiles[2:], strict=False)
        if p.closed and p.name not in taken and {before.name, after.name} <= taken
        if p.stem is not None and p.stem in (before.stem, after.stem)
    ]
    if keyed:  # its key may have been forgotten, and its options have no order
        options = frozenset().union(*(p.codes for p in members if p.name in certain))
        doubtful += [p for p in members if p.codes <= options and p.codes != {0, 1}]
    if names := list(dict.fromkeys(p.name for p in doubtful if p.name not in certain)):
        clear = (p.name[:40] for p in members if p.name not in names)
        raise InputError(
            f"{origin}: it is unclear whether {listing(name[:60] for name in names)} should count "
            f"among the items, beside {listing(clear)}. Name the items with --columns or --scales."
        )
