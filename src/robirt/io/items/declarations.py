"""What the user declares about the items: scales, reversal, keys, names, pages and roles."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from robirt.data.codes import as_categories, as_code, as_list, comparable, folded
from robirt.errors import InputError, listing
from robirt.io.items.roles import Roles
from robirt.model.items import Code, Item, ItemTable, Keying
from robirt.model.items.table import default_dimensions
from robirt.model.model import provenance_of
from robirt.options import DataOptions

Value = TypeVar("Value")
Resolver = Callable[[str], str | None]


@dataclass(frozen=True)
class Declarations:
    """Keyed by item name. ``reverse`` is None when nothing was said about reversal."""

    categories: tuple[Code, ...] | None = None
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

    @classmethod
    def of(cls, options: DataOptions) -> Self:
        categories = None
        if options.categories is not None:
            categories = as_categories(options.categories, "--categories")
        missing = frozenset(comparable(as_code(code)) for code in as_list(options.missing))
        if both := [code for code in categories or () if comparable(code) in missing]:
            raise InputError(f"{listing(both)} is in both --categories and --missing. Drop one.")
        declared = cls(categories, missing)
        if any(given is not None for given in (options.scales, options.key, options.rename)):
            from robirt.io.items import codebook, lists

            book = codebook.read_codebook(options.scales)
            keys, rename = lists.read_key(options.key), lists.read_names(options.rename)
            declared = replace(
                declared,
                scales=book.scales,
                reverse=book.reverse,
                keys=keys,
                rename=rename,
                rows=book.names,
                items=book.items,
                pages=book.pages,
                own_missing=book.missing,
                roles=book.roles,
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
            reverse_list=(),
        )

    def keying(self, name: str) -> Keying:
        return Keying(None, (self.reverse or {}).get(name, False), self.keys.get(name))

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
        if self.scales is None and not self.keyed and self.categories is None:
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
        if given.key is not None and states_key and folded(own.key) != folded(given.key):
            fact = "no key" if own.key is None else f"the key {own.key!r}"
            raise _conflict("--key", f"there {item.name!r} has {fact}")
        scale = item.scale if self.scales is None else self.scales[item.name]
        if item.scale and folded(scale) != folded(item.scale):
            raise _conflict("--scales", f"there {item.name!r} is on the scale {item.scale!r}")
        key = given.key if own.key is None else own.key
        keying = Keying(own.categories, own.reverse or given.reverse, key)
        scale = item.scale if items.dimensions else item.scale or scale
        if (keying, scale) == (own, item.scale):
            return item
        return replace(item, keying=keying, scale=scale)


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


def _conflict(option: str, fact: Any) -> InputError:
    return InputError(
        f"{option} conflicts with the item table: {fact}. Leave the option out, since the table "
        "brings its own, or calibrate again."
    )
