"""What the user declares about the items: scales, reversal, keys, names, pages and roles."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from robirt.data.blanks import BlankRules
from robirt.data.categories import as_keying, places_of, with_key
from robirt.data.codes import as_code, as_list, comparable, folded
from robirt.errors import InputError, listing
from robirt.io.codebook.roles import Roles
from robirt.model.items import Code, Item, ItemTable, Keying
from robirt.model.items.table import default_dimensions
from robirt.model.model import provenance_of
from robirt.options import DataOptions

Value = TypeVar("Value")
Resolver = Callable[[str], str | None]


@dataclass(frozen=True)
class Declarations:
    """Keyed by item name. ``reverse`` is None when nothing was said about reversal."""

    listed: Keying = field(default_factory=Keying)  # --categories, with their spellings
    missing: frozenset[Code] = frozenset()
    scales: Mapping[str, str] | None = None
    reverse: Mapping[str, bool] | None = None
    reverse_list: tuple[str, ...] = ()  # as given in --reverse, where a misspelling is an error
    keys: Mapping[str, Code] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)  # column to item
    rows: tuple[str, ...] = ()  # of the codebook
    items: tuple[str, ...] = ()  # those of its rows that are items
    pages: Mapping[str, str] = field(default_factory=dict)
    own_missing: Mapping[str, frozenset[Code]] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)
    own_categories: Mapping[str, Keying] = field(default_factory=dict)
    pretest: tuple[str, ...] = ()  # by their role in the codebook
    blanks: BlankRules = field(default_factory=BlankRules)
    layout: Mapping[str, Any] = field(default_factory=dict)  # options that the codebook keeps

    @classmethod
    def of(cls, options: DataOptions) -> Self:
        listed = Keying()
        if options.categories is not None:
            listed = as_keying(options.categories, "--categories")
        missing = frozenset(comparable(as_code(code)) for code in as_list(options.missing))
        if both := [code for code in listed.categories or () if comparable(code) in missing]:
            raise InputError(f"{listing(both)} is in both --categories and --missing. Drop one.")
        declared = cls(listed, missing, blanks=BlankRules.of(options.omitted, options.not_reached))
        if any(given is not None for given in (options.scales, options.key, options.rename)):
            from robirt.io.codebook import lists, reading

            book = reading.read_codebook(options.scales)
            keys, rename = lists.read_key(options.key), lists.read_names(options.rename)
            if both := [n for n in keys if folded(book.keys.get(n, keys[n])) != folded(keys[n])]:
                raise InputError(
                    f"--key and --scales disagree about the key of {listing(both)}. Give it once."
                )
            open_ = [name for name in book.unordered if name not in book.keys | keys]
            if open_ and not listed.categories:
                raise InputError(
                    f"{book.unordered[open_[0]]}: the order of the categories of "
                    f"{listing((name[:40] for name in open_), 3)} is still open. Put them in order "
                    f"from low to high, and delete the '{reading.UNORDERED}'. For multiple-choice "
                    "options, fill in the key."
                )
            declared = replace(
                declared,
                scales=book.scales,
                reverse=book.reverse,
                keys=book.keys | keys,
                rename=rename,
                rows=book.names,
                items=book.items,
                pages=book.pages,
                own_missing=book.missing,
                roles=book.roles,
                own_categories=book.categories,
                pretest=book.pretest,
                layout=book.layout,
            )
        if options.instructed is not None or options.duration is not None:
            declared = replace(declared, roles=declared.roles.with_options(options))
        if options.reverse is None:
            return declared
        names = [str(name) for name in as_list(options.reverse)]
        names = [] if list(map(folded, names)) == ["none"] else names
        if declared.reverse is not None:
            marked = {folded(name) for name, reverse in declared.reverse.items() if reverse}
            if differing := marked ^ set(map(folded, names)):
                raise InputError(
                    f"--reverse and --scales disagree about reversing {listing(sorted(differing))}."
                    " Leave --reverse out, and mark the items in the scales file."
                )
            return declared
        return replace(declared, reverse=dict.fromkeys(names, True), reverse_list=tuple(names))

    @property
    def categories(self) -> tuple[Code, ...] | None:
        return self.listed.categories

    @property
    def keyed(self) -> bool:
        return self.reverse is not None or bool(self.keys)

    def matched(self, names: Collection[str], others: Resolver = lambda _: None) -> Self:
        """With items spelled as in ``names``. ``others`` resolves a name that is not among them."""
        spelled = {folded(name): name for name in names} | {name: name for name in names}

        def resolve(name: str) -> str | None:
            return spelled.get(name) or spelled.get(folded(name)) or others(name)

        def respelled(values: Mapping[str, Value]) -> dict[str, Value]:
            return {resolve(name) or name: value for name, value in values.items()}

        if unknown := [name for name in self.reverse_list if resolve(name) is None]:
            raise InputError(
                f"--reverse names {listing(unknown)}, which is no item. "
                f"The items are {listing(names, 20)}."
            )
        if self.keys and not any(resolve(name) in names for name in self.keys):
            raise InputError(
                f"--key names {listing(self.keys, 3)}, but the items are {listing(names)}. "
                "Use the same names."
            )
        return replace(
            self,
            scales=None if self.scales is None else respelled(self.scales),
            reverse=None if self.reverse is None else respelled(self.reverse),
            keys=respelled(self.keys),
            items=tuple(resolve(name) or name for name in self.items),
            pages=respelled(self.pages),
            own_missing=respelled(self.own_missing),
            own_categories=respelled(self.own_categories),
            reverse_list=(),
        )

    def keying(self, name: str) -> Keying:
        own, key = self.own_categories.get(name, Keying()), self.keys.get(name)
        if key is not None and own.categories:
            if (keyed := with_key(own, key)) is None:
                raise InputError(
                    f"The key of item {name!r} is {key!r}, which is not among its categories in "
                    f"--scales, {listing(own.categories, 12)}. Correct one of them."
                )
            own, key = keyed, keyed.key
        return replace(own, reverse=(self.reverse or {}).get(name, False), key=key)

    def check_scales_cover(self, names: Sequence[str]) -> None:
        pages = None if self.pages.keys().isdisjoint(self.items) else self.pages
        for what, given in (("scale", self.scales), ("page", pages)):
            if given is not None and (absent := [name for name in names if name not in given]):
                raise InputError(
                    f"--scales gives no {what} for {listing(absent)}. Add them to it, or leave "
                    "them out with --columns."
                )

    def apply(self, items: ItemTable) -> ItemTable:
        """The table with these declarations. What it already states may not be contradicted."""
        if not (self.scales is not None or self.keyed or self.categories or self.own_categories):
            return items
        self.check_scales_cover(items.names)
        self._check_categories(items)
        provenance = provenance_of(items)
        states_reversal = provenance.states_reversal or any(i.keying.reverse for i in items)
        changed = tuple(self._applied(item, items, states_reversal) for item in items)
        if items.dimensions:
            return _with_named_dimensions(replace(items, items=changed), self.scales)
        plain = replace(items, items=changed, mean=None, covariance=None)
        if len(plain.traits) == len(items.traits):
            return replace(items, items=changed)
        if provenance.is_final or items.mean or items.covariance:
            raise _conflict("--scales", "the items were calibrated together as one scale")
        return plain

    def _check_categories(self, items: ItemTable) -> None:
        """Declared categories must be those of some item; a mixed test has others as well."""
        stated = {item.keying.categories for item in items}
        if self.categories is None or None in stated:
            return
        lists = {tuple(map(comparable, categories or ())) for categories in stated}
        if tuple(map(comparable, self.categories)) not in lists:
            longest = max((item.keying.categories or () for item in items), key=len)
            raise _conflict("--categories", f"its categories are {listing(longest, 12)}")

    def _applied(self, item: Item, items: ItemTable, states_reversal: bool) -> Item:
        own, given = item.keying, self.keying(item.name)
        if self.reverse is not None and states_reversal and given.reverse != own.reverse:
            fact = "reversed" if own.reverse else "not reversed"
            raise _conflict("The reversal given", f"there {item.name!r} is {fact}")
        states_key = own.key is not None or own.categories
        if (
            given.key is not None
            and states_key
            and _options_in(own.written_key) != _options_in(given.written_key)
        ):
            fact = "no key" if own.key is None else f"the key {own.written_key!r}"
            raise _conflict("--key", f"there {item.name!r} has {fact}")
        scale = item.scale if self.scales is None else self.scales[item.name]
        if item.scale and folded(scale) != folded(item.scale):
            raise _conflict("--scales", f"there {item.name!r} is on the scale {item.scale!r}")
        keying = replace(own, reverse=own.reverse or given.reverse)
        if own.key is None and given.key is not None:
            keying = keying.accepting(given.right_options)
        if given.categories:
            keying = _with_categories(item.name, keying, given)
        elif own.categories == self.categories and self.listed.spellings:
            keying = _with_categories(item.name, keying, self.listed)
        scale = item.scale if items.dimensions else item.scale or scale
        if (keying, scale) == (own, item.scale):
            return item
        return replace(item, keying=keying, scale=scale)


def _with_categories(name: str, own: Keying, given: Keying) -> Keying:
    """An item's own categories stand. The codebook may list some of them, or spell them anew."""
    if own.categories is None:
        return replace(own, categories=given.categories, spellings=given.spellings)
    listed = given.categories or ()
    spelled = [[c, *(other for other, meant in given.spellings if meant == c)] for c in listed]
    found = [{places_of(own).find(code) for code in codes} - {None} for codes in spelled]
    places = [k for same in found for k in same if k is not None]
    if len(listed) == len(own.categories) and all(same <= {k} for k, same in enumerate(found)):
        places = list(range(len(listed)))
    elif any(len(same) != 1 for same in found) or places != sorted(set(places)):
        raise _conflict(
            "--scales", f"there {name!r} has the categories {listing(own.categories, 12)}"
        )
    new = (
        (code, own.categories[k])
        for codes, k in zip(spelled, places, strict=True)
        for code in codes
        if places_of(own).find(code) is None
    )
    return replace(own, spellings=(*own.spellings, *new))


def _with_named_dimensions(items: ItemTable, scales: Mapping[str, str] | None) -> ItemTable:
    """Unnamed dimensions take the names of the scales, if each holds exactly one."""
    if scales is None or items.dimensions != default_dimensions(len(items.traits)):
        return items
    pairs = set(zip(items.trait_of_item.tolist(), map(scales.get, items.names), strict=True))
    names = tuple(str(name) for _, name in sorted(pairs))
    one_each = len(set(names)) == len(pairs) == len(np.unique(items.trait_of_item))
    return (
        replace(items, dimensions=names) if one_each and len(names) == len(items.traits) else items
    )


def _options_in(key: Code | None) -> set[Code]:
    return {comparable(as_code(option)) for option in str(key).split("|")}


def _conflict(option: str, fact: Any) -> InputError:
    return InputError(
        f"{option} conflicts with the item table: {fact}. Leave the option out, since the table "
        "brings its own, or calibrate again."
    )
