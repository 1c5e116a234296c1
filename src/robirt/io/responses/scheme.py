"""How the items' answers are coded: as declared, and then as settled from the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from robirt.arrays import Ints
from robirt.data import Records, Responses
from robirt.data.blanks import apply_rules
from robirt.data.categories import Bands
from robirt.data.tokens import Vocabulary
from robirt.drafting.categories.coding import Coding
from robirt.drafting.categories.column import ItemColumn
from robirt.drafting.categories.sliders import banded
from robirt.drafting.doubts import refuse
from robirt.drafting.draft import Draft
from robirt.drafting.scales import draft_blocks, draft_scales, occasion_doubts
from robirt.errors import InputError
from robirt.io.codebook.declarations import Declarations
from robirt.io.responses.dataset import Dataset, with_reversals
from robirt.model.items import Code, ItemTable, Keying


@dataclass(frozen=True)
class CodingScheme:
    """The items in the data, in presented order. ``settled`` adds their keyings and the lookup."""

    names: tuple[str, ...]
    items: ItemTable | None
    declarations: Declarations
    declared: bool
    ordered: bool
    ordered_within_pages: bool
    labels: Mapping[str, Mapping[Code, str]] = field(default_factory=dict)
    levels: Mapping[str, tuple[Code, ...]] = field(default_factory=dict)
    keyings: tuple[Keying, ...] = ()
    pretest: frozenset[str] = frozenset()
    is_grouped: bool = True  # False leaves the scales to the draft
    lenient: bool = False
    draft: Draft = field(default_factory=Draft)

    @cached_property
    def pages(self) -> tuple[str, ...] | None:
        given = self.declarations.pages
        return tuple(given[n] for n in self.names) if given.keys() >= self._named else None

    def vocabulary(self) -> Vocabulary:
        """An empty one, which knows the bands of sliders."""
        listed = (
            column.keying.categories or banded(column.declared.categories)
            for column in self._stated
        )
        bands = {j: found for j, own in enumerate(listed) if (found := Bands.of(own))}
        return Vocabulary(len(self.names), bands)

    @cached_property
    def as_typed(self) -> set[str]:
        """The items on which NA or the like is an answer, so that they must be read as text."""
        return {
            column.name for column in self._stated if not all(map(column.is_missing, ("NA", "NaN")))
        }

    @cached_property
    def _stated(self) -> list[ItemColumn]:
        return [self._column(name) for name in self.names]

    def settled(
        self, vocabulary: Vocabulary, origin: str, find: Callable[[int, Code], str]
    ) -> tuple[Self, Ints]:
        if self.ordered_within_pages and self.pages is None:
            raise InputError(
                "--shuffled-pages needs to know the pages. Give each item its page, in a 'page' "
                "column of --scales."
            )
        columns = [self._column(name) for name in self.names]
        declared, texts = self.declarations, self.draft.texts
        new = [column for column in columns if column.n_categories is None]
        listed = {c.name for c in columns if c.keying.categories or declared.categories}
        blocks = draft_blocks([c.name for c in new], texts) if declared.scales is None else {}
        for column in new:
            column.block = blocks.get(column.name)
        lookup, doubts = Coding(declared.categories, origin, find, columns).lookup(vocabulary)
        if self.items is None:
            stated = (declared.scales or {}) if self.is_grouped else None
            doubts += occasion_doubts(self.names, texts, stated, origin)
        if not self.is_grouped and not declared.items:
            declared = replace(declared, scales=draft_scales(columns, texts))
        draft = replace(
            self.draft,
            doubts=(*self.draft.doubts, *doubts),
            blocks=blocks,
            ordered=frozenset(listed | {c.name for c in columns if c.is_in_words}),
            unordered=frozenset(c.name for c in columns if not c.is_ordered),
        )
        if not self.lenient:
            refuse(draft.doubts, advise=self.items is None and not declared.rows)
        keyings = {column.name: column.keying for column in columns}
        items = self.items
        if items is not None and any(item.keying != keyings[item.name] for item in items):
            items = replace(items, items=tuple(replace(i, keying=keyings[i.name]) for i in items))
        return replace(
            self, items=items, keyings=tuple(keyings.values()), declarations=declared, draft=draft
        ), lookup

    def reversing(self, names: frozenset[str]) -> Self:
        """Of a scheme that is settled."""
        return replace(
            self,
            keyings=with_reversals(names, self.names, self.keyings),
            declarations=replace(self.declarations, reverse=dict.fromkeys(names, True)),
            declared=True,
        )

    def _column(self, name: str) -> ItemColumn:
        column = ItemColumn(
            name,
            self.declarations.keying(name),
            scale=(self.declarations.scales or {}).get(name),
            labels=self.labels.get(name, {}),
            levels=self.levels.get(name, ()),
            missing=self.declarations.own_missing.get(name, frozenset()),
            common_missing=self.declarations.missing,
            declared=self.declarations.listed,
        )
        if self.items is not None and name in self.items.position:
            item = self.items[name]
            column.keying, column.n_categories = item.keying, item.n_categories
            column.scale = column.scale or item.scale
            column.missing |= set(item.keying.missing)
        elif column.keying.key is None and not column.keying.spellings:
            column.keying = replace(column.keying, categories=banded(column.keying.categories))
        return column

    @cached_property
    def counts_blanks(self) -> bool:
        return any(self.declarations.blanks) or any(k.key is not None for k in self.keyings)

    def dataset(self, answers: Ints | Records, **parts: Any) -> Dataset:
        """From a matrix of ticks or from records, and the other ``parts`` of `Responses`."""
        parts["ordered"], parts["pages"] = self.ordered, self.pages
        parts["ordered_within_pages"] = self.ordered_within_pages
        if isinstance(answers, Records):
            responses = Responses.from_records(self.names, self.keyings, answers, **parts)
        else:
            responses = Responses(self.names, self.keyings, answers, **parts)
        blanks = None
        if self.counts_blanks:
            responses, blanks = apply_rules(responses, self.declarations.blanks, self.pretest)
        given = self.declarations.scales
        scales = None if given is None else {n: s for n, s in given.items() if n in self._named}
        return Dataset(
            responses,
            self.items,
            scales,
            self.declared,
            self.declarations.keyed,
            self.pretest,
            blanks,
            self.draft,
        )

    @cached_property
    def _named(self) -> frozenset[str]:
        return frozenset(self.names)
