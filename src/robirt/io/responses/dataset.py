"""Checked responses together with their items."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from robirt.data import Responses
from robirt.data.blanks import Blanks, tell_of
from robirt.drafting.draft import Draft
from robirt.model.items import ItemTable, Keying


@dataclass(frozen=True, eq=False)
class Dataset:
    """``declared``: the user named the scales or columns. ``keyed``: the user spoke of keying."""

    responses: Responses
    items: ItemTable | None = None
    scales: dict[str, str] | None = None
    declared: bool = False
    keyed: bool = False
    pretest: frozenset[str] = frozenset()  # among the responses only if the items are partial
    blanks: Blanks | None = None  # of all the rows that were read together
    draft: Draft = field(default_factory=Draft)

    def with_blanks_told(self, is_part: bool = False) -> Self:
        tell_of(self.blanks, self.responses, is_part)
        return self

    def sample(self, most: int) -> Self:
        return replace(self, responses=self.responses.sample(most))

    def representative(self, most: int) -> Self:
        return replace(self, responses=self.responses.representative(most))

    def reversing(self, names: frozenset[str]) -> Self:
        keyings = with_reversals(names, self.responses.names, self.responses.keyings)
        responses = replace(self.responses, keyings=keyings)
        return replace(self, responses=responses, declared=True, keyed=True)


def with_reversals(
    reverse: frozenset[str], names: Sequence[str], keyings: Sequence[Keying]
) -> tuple[Keying, ...]:
    pairs = zip(names, keyings, strict=True)
    return tuple(replace(keying, reverse=name in reverse) for name, keying in pairs)
