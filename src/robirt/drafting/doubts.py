"""What the draft had to decide without being sure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from robirt.errors import InputError

_MOST_SHOWN = 12
_ADVICE = (
    "'robirt inspect RESPONSES -o codebook.csv' drafts a codebook with its best guess. Check it, "
    "and give it with --scales."
)


class Doubt(NamedTuple):
    """A ``message`` with its remedy, and a short ``note`` for the codebook's ``columns``."""

    message: str
    columns: Sequence[str] = ()
    note: str = ""


class NoItemsError(InputError):
    """No column looks like an item. ``reasons`` has why, for each."""

    def __init__(self, message: str, reasons: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.reasons = reasons or {}


class LayoutError(InputError):
    """The file cannot be read without an option for its layout. ``guess`` has the likeliest."""

    def __init__(self, message: str, **guess: object) -> None:
        super().__init__(message)
        self.guess = guess


def refuse(doubts: Sequence[Doubt], *, advise: bool = True) -> None:
    """Stop with all the doubts, if there are any. ``advise`` points to ``inspect``."""
    if not doubts:
        return
    lines = [doubt.message for doubt in doubts[:_MOST_SHOWN]]
    if len(doubts) > 1:
        shown = f" The first {_MOST_SHOWN}:" * (len(doubts) > _MOST_SHOWN)
        lines = [f"{len(doubts)} things need a decision.{shown}", *(f"- {line}" for line in lines)]
    if advise and any(doubt.columns for doubt in doubts):
        lines.append(_ADVICE)
    raise InputError("\n".join(lines))
