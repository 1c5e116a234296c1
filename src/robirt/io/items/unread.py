"""The columns of an item table that its layout does not read. None may belong to the model."""

import re
from collections.abc import Collection

from robirt.data.codes import USUAL_MISSING, as_number, folded, word
from robirt.drafting.headings import NAME_WORDS, REVERSE_WORDS
from robirt.errors import InputError, listing
from robirt.io.items.options import known_model
from robirt.io.tables.small import SmallTable

_READ_ELSEWHERE = {
    *(*NAME_WORDS, *REVERSE_WORDS, "model", "itemmodel", "itemtype", "ncat", "cats", "scaling"),
    *("categories", "scale", "key", "traits", "priormean", "priorsd", "priorcovariance"),
}
# Patterns of names, in lower case and with _ between their words.
_DESCRIPTIVE = re.compile(
    "|".join(
        [
            r"note.*|comment.*",
            r"(.*_)?(se|s_e|std_?err(or)?|standard_error|ci)\d*(_.*)?|se[a-dgu]\d*",
            r".*(infit|outfit|msq|mnsq|zstd|s_x2|rmsea|rmsd|chisq|displace|drift).*",
            r"[xg]2|df|p|p_?value|fit",
            r"n|m|mean|sd|count|nobs|pbis|pbs|rit|rir|ptmea.*|item_?(rest|total)|h2|exposure",
            r"xsi_item|est_guess",  # TAM's summary of the steps, and whether it estimated a guess
            r"(item_?)?(order|number|num|no|nr|index|position|code)|x|unnamed_0|row|entry",
            r"(item_?)?(text|label|stem|wording|content.*|domain|form|block|booklet|section)",
            r"year|version|anchor|page|role|missing",
        ]
    )
)
_LINKS = {"probit", "normal", "ogive", "normalogive", "cloglog", "ideal", "nominal", "sequential"}
_KEYING_OR_TRAIT = ("direction", "keyed", "keying", "invert", "dimension", "factor", "trait")


def check_unread(contents: SmallTable, used: Collection[str]) -> None:
    """Refuse numbers of unknown meaning, and words that name a model or its metric."""
    table = contents.table
    unknown = [
        name
        for name, heading in zip(table.names, table.headings, strict=True)
        if name not in used
        and name != table.index
        and (heading or not _are_row_names(contents, name))
        and word(name) not in _READ_ELSEWHERE
        and not _DESCRIPTIVE.fullmatch(re.sub(r"[\W_]+", "_", folded(name)).strip("_"))
        and _may_be_parameters(name, contents.text(name))
    ]
    if unknown:
        raise InputError(
            f"{table.origin}: the column(s) {listing(map(repr, unknown))} may belong to the items' "
            "model, and robirt cannot read them. If they hold its parameters, use the names model, "
            "a, b or b1, b2, ..., c, d, scaling, scale and reverse; a model with others is not "
            "supported. If they only describe the items, delete them or begin their names with "
            "'note'."
        )


def _are_row_names(contents: SmallTable, column: str) -> bool:
    return column == contents.table.names[0] or all(map(str.isdecimal, contents.text(column)))


def _may_be_parameters(name: str, cells: list[str]) -> bool:
    filled = [cell for cell in cells if folded(cell) not in USUAL_MISSING]
    if word(name).startswith(_KEYING_OR_TRAIT) and len(set(cells)) > 1:
        return True
    telling = (
        as_number(c) is not None or word(c) in _LINKS or bool(known_model(c)) for c in filled
    )
    return 2 * sum(telling) > len(filled)
