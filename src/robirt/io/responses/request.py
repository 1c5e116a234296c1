"""What a call asks for: its items and options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from robirt.data.blanks import rules_in_force
from robirt.data.codes import folded
from robirt.errors import InputError
from robirt.io.codebook.declarations import Declarations
from robirt.io.items.options import with_options
from robirt.io.responses.scheme import CodingScheme
from robirt.model.items import ItemTable
from robirt.model.model import provenance_of
from robirt.options import DataOptions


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
            from robirt.io.codebook.layout_rows import with_layout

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
    ) -> CodingScheme:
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
        from robirt.io.items.covariance import with_covariance

        return with_covariance(items, self.options.covariance)
