"""What the draft knows beyond the items' keyings and scales."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from robirt.drafting.doubts import Doubt


class OtherColumn(NamedTuple):
    """The codebook's row for a column that is no item."""

    role: str
    note: str = ""
    key: str = ""
    page: str = ""
    missing: str = ""


@dataclass(frozen=True)
class Draft:
    """``columns`` are all those of the file in order, with items under their own names.

    The categories of the items in ``ordered`` were listed, or are in words that give their order.
    Those in ``unordered`` have labels in no known order.
    """

    doubts: tuple[Doubt, ...] = ()
    columns: tuple[str, ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)  # of the questions
    others: Mapping[str, OtherColumn] = field(default_factory=dict)
    pages: Mapping[str, str] = field(default_factory=dict)  # of the items
    blocks: Mapping[str, str] = field(default_factory=dict)
    ordered: frozenset[str] = frozenset()
    unordered: frozenset[str] = frozenset()
