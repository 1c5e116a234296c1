"""What a fitted mixture cannot tell apart. No summary of its flags is an all-clear on these."""

from typing import NamedTuple, Self

from robirt.data import Responses
from robirt.model import priors
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.scoring.mixture.ticks import Formats

_FEWEST_FOR_A_MAJORITY = 20  # a few flagged respondents are no sample


def inattentive_share(items: ItemTable) -> float:
    """In the sample that the mixture learned from, without the prior's pull to attentiveness."""
    attention = Model.of(items).attention
    shrunken = attention.inattentive_share if attention else 0.0
    return min(shrunken * (1 + priors.MISFIT_ALLOWANCE), 1.0)


def undecided_share(items: ItemTable, layout: Responses) -> float:
    """Whose answers fit a habit about as well as attention, although some items are reversed.

    Items that were fitted to a majority of bots look like this: they tell nobody apart.
    """
    attention = Model.of(items).attention
    return attention.undecided if attention and Formats(items, layout).has_reversals else 0.0


def believes_ends(items: ItemTable, layout: Responses) -> bool:
    """Whether there are ratings, and no scale has them worded both ways."""
    formats = Formats(items, layout)
    return bool(formats.rating.any() and not formats.has_reversals)


def undoes_keying(items: ItemTable) -> bool:
    """Whether negative slopes stand beside declared reversals, which they can cancel."""
    return any(item.keying.reverse for item in items) and any(item.slope < 0 for item in items)


def learning_group(items: ItemTable) -> str:
    is_saved = Model.of(items).provenance.is_final
    return "the sample behind the saved model" if is_saved else "the sample"


class Caveats(NamedTuple):
    """A sentence for each limit that applies to a screen, and otherwise an empty one."""

    majority: str
    ends: str

    @classmethod
    def of(cls, items: ItemTable, layout: Responses, n_flagged: int, n: int) -> Self:
        majority = ends = ""
        if inattentive_share(items) > 0.5:
            majority = (
                f"Most of {learning_group(items)} seems inattentive. The attentive are known by "
                "being the majority, so those who are not flagged are not cleared."
            )
        elif undecided_share(items, layout) > 0.5:
            majority = (
                f"Most of {learning_group(items)} could as well have answered without reading, so "
                "those who are not flagged are not cleared."
            )
        elif n >= _FEWEST_FOR_A_MAJORITY and n_flagged > n / 2:
            majority = (
                "Most of the sample is flagged. Check the keying and the items, and do not take "
                "the others as cleared."
            )
        if (believed := believes_ends(items, layout)) and undoes_keying(items):
            ends = (
                "The slopes cancel the declared reversals, so those who tick one end throughout "
                "are believed. Either the answers were already recoded, or so many did this that "
                "they shaped the items."
            )
        elif believed:
            ends = (
                "No scale has items worded both ways, so those who tick one end throughout are "
                "believed. Any who did so without reading are missing from this count."
            )
        return cls(majority, ends)

    @property
    def sentences(self) -> list[str]:
        return [sentence for sentence in self if sentence]
