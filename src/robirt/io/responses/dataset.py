"""Checked responses together with their items, and the last step that makes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from robirt.arrays import Ints
from robirt.data import Records, Responses
from robirt.data.blanks import Blanks, apply_rules, rules_in_force, tell_of
from robirt.data.categories import Bands
from robirt.data.codes import folded
from robirt.data.tokens import Vocabulary
from robirt.drafting.coding import Coding
from robirt.drafting.column import ItemColumn
from robirt.drafting.doubts import refuse
from robirt.drafting.draft import Draft
from robirt.drafting.scales import draft_blocks, draft_scales, occasion_doubts
from robirt.drafting.sliders import banded
from robirt.errors import InputError
from robirt.io.items.declarations import Declarations
from robirt.io.items.options import with_options
from robirt.model.items import Code, ItemTable, Keying
from robirt.model.model import provenance_of
from robirt.options import DataOptions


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
        keyings = _reversing(names, self.responses.names, self.responses.keyings)
        responses = replace(self.responses, keyings=keyings)
        return replace(self, responses=responses, declared=True, keyed=True)


def _reversing(
    reverse: frozenset[str], names: Sequence[str], keyings: Sequence[Keying]
) -> tuple[Keying, ...]:
    pairs = zip(names, keyings, strict=True)
    return tuple(replace(keying, reverse=name in reverse) for name, keying in pairs)


@dataclass(frozen=True)
class Request:
    """The items and options of a call, read and checked before any response is."""

    items: ItemTable | None
    options: DataOptions
    declarations: Declarations
    partial: bool = False  # the table holds only some of the items
    keep_names: bool = False  # unnamed items do not take the names of their columns
    times_are_own: bool = False  # --times names the responses themselves
    lenient: bool = False  # the draft's doubts stop nothing, and its guesses stand

    @classmethod
    def of(cls, items: Any, options: DataOptions, *, partial: bool = False) -> Self:
        if items is not None:
            if isinstance(getattr(items, "items", None), ItemTable):  # a result that holds them
                items = items.items
            if not isinstance(items, ItemTable):
                from robirt.io.items.reading import parse_items

                items = parse_items(items, options.scaling, options.model)
            items = with_options(items, options.scaling, None if partial else options.model)
        elif options.covariance is not None or options.scaling not in (None, 1):
            given = "--scaling" if options.covariance is None else "--covariance"
            raise InputError(f"{given} describes an item table. Give --items, or leave it out.")
        if options.shuffled_pages and options.randomized:
            raise InputError(
                "--randomized says that all items were shuffled, and --shuffled-pages that only "
                "whole pages were. Give one of them."
            )
        if items is not None and provenance_of(items).not_reached:
            options = replace(options, **rules_in_force(options, provenance_of(items)))
        declarations = Declarations.of(options)
        if declarations.layout:
            from robirt.io.items.layout_rows import with_layout

            options = with_layout(options, declarations.layout)
        if options.id is None and declarations.roles.id:
            options = replace(options, id=declarations.roles.id)
        return cls(items, options, declarations, partial)

    @property
    def is_untimed(self) -> bool:
        return isinstance(self.options.times, str) and folded(self.options.times) == "none"

    def scheme(
        self,
        names: Sequence[str],
        items: ItemTable | None,
        others: Callable[[str], str | None] = lambda _: None,
    ) -> "CodingScheme":
        """For data that hold the items ``names``. See ``Declarations.matched`` for ``others``."""
        declarations = self.declarations.matched(names, others)
        declarations.check_scales_cover(names)
        if items is not None:
            if self.options.covariance is not None and items.dimensions:
                items = self._with_covariance(items)
            if not (used := set(names)).issuperset(items.names):
                items = items.select(name for name in items.names if name in used)
            items = declarations.apply(items)
            if self.options.covariance is not None and not items.dimensions:
                items = self._with_covariance(items)
        declared = declarations.scales is not None or self.options.columns is not None
        shuffled = self.options.shuffled_pages
        ordered = not (self.options.randomized or shuffled)
        scheme = CodingScheme(tuple(names), items, declarations, declared, ordered, shuffled)
        is_grouped = declared or self.options.one_scale or items is not None
        return replace(scheme, is_grouped=is_grouped, lenient=self.lenient)

    def _with_covariance(self, items: ItemTable) -> ItemTable:
        from robirt.io.items.lists import with_covariance

        return with_covariance(items, self.options.covariance)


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
            keyings=_reversing(names, self.names, self.keyings),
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
