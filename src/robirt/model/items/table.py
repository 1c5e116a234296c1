"""The item table: items, the traits that they measure, and the population of those traits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.errors import InputError, counted, is_number, listing
from robirt.limits import MAX_ITEMS
from robirt.model.items.curves import CurveFunction, ItemGroup
from robirt.model.items.family import Family
from robirt.model.items.item import MODELS, Item

DEFAULT_TRAIT = "theta"
_VALUES_AT_ONCE = 1 << 16

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def default_dimensions(n: int) -> tuple[str, ...]:
    return tuple(f"F{k}" for k in range(1, n + 1))


@dataclass(frozen=True)
class ItemTable:
    """Items with their scales and keying. Immutable; ``dataclasses.replace`` makes variants.

    Items with one slope measure the trait named by their ``scale``. Items with several slopes
    measure the traits in ``dimensions``. ``mean`` and ``covariance`` describe the population,
    in the order of ``traits``; None stands for standard normal and uncorrelated.

    A *cell* is one category of one item. Curve tables have a row per cell, item by item.
    """

    items: tuple[Item, ...]
    dimensions: tuple[str, ...] | None = None
    mean: tuple[float, ...] | None = None
    covariance: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "items", tuple(self.items))
        if not 1 <= len(self) <= MAX_ITEMS:
            raise InputError(f"An item table needs 1 to {MAX_ITEMS:,} items, not {len(self):,}.")
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"The item table repeats {listing(repeated)}. Keep one row per item.")
        n_slopes = len(self.dimensions or [DEFAULT_TRAIT])
        if odd := [item.name for item in self if len(item.slopes) != n_slopes]:
            raise InputError(
                f"Items {listing(odd)} need {counted(n_slopes, 'slope')}, one per trait."
            )
        unscaled = [item.name for item in self if item.scale is None]
        if not self.dimensions and 0 < len(unscaled) < len(self):
            raise InputError(f"Items {listing(unscaled)} have no scale. Give every item one.")
        self._check_population()

    def _check_population(self) -> None:
        n = len(self.traits)
        rows = self.covariance or np.eye(n)
        if {len(self.trait_mean), len(rows), *map(len, rows)} != {n}:
            raise InputError(
                f"The traits' means and covariance must describe {counted(n, 'trait')}."
            )
        matrix = self.trait_covariance
        if not (
            np.isfinite([*self.trait_mean, *matrix.flat]).all()
            and np.allclose(matrix, matrix.T, atol=1e-6)
            and np.linalg.eigvalsh(matrix)[0] > 1e-8
        ):
            raise InputError(
                "The trait covariance must be finite, symmetric and positive definite."
            )

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __getitem__(self, which: int | str) -> Item:
        return self.items[self.position[which] if isinstance(which, str) else which]

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:  # leaves the cached arrays behind
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<ItemTable: {self._description}>"

    @property
    def _description(self) -> str:
        models = Counter(item.model for item in self)
        kinds = ", ".join(f"{count} {model}" for model, count in models.items())
        return f"{kinds} items measuring {listing(self.traits)}"

    @cached_property
    def _hash(self) -> int:
        return hash((self.items, self.dimensions, self.mean, self.covariance))

    @property
    def table(self) -> "ItemTable":
        """The items and their population alone, without what a `Model` adds."""
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def traits(self) -> tuple[str, ...]:
        return self.dimensions or tuple(dict.fromkeys(i.scale or DEFAULT_TRAIT for i in self))

    @property
    def trait_mean(self) -> Floats:
        return np.array(self.mean or np.zeros(len(self.traits)), dtype=float)

    @property
    def trait_covariance(self) -> Floats:
        return np.array(self.covariance or np.eye(len(self.traits)), dtype=float)

    @property
    def trait_sd(self) -> Floats:
        return np.sqrt(np.diag(self.trait_covariance))

    @property
    def trait_correlations(self) -> Floats:
        return self.trait_covariance / np.outer(self.trait_sd, self.trait_sd)

    def with_population(self, mean: Floats, covariance: Floats) -> Self:
        rows = tuple(map(tuple, covariance.tolist()))
        return replace(self, mean=tuple(mean.tolist()), covariance=rows)

    def with_prior(self, prior: Sequence[float] | None) -> Self:
        """With ``prior``, a mean and an SD, on every trait. Correlations stay."""
        if prior is None:
            return self
        is_pair = np.shape(prior) == (2,) and all(map(is_number, prior))
        if not (is_pair and abs(prior[0]) <= 10 and 0.01 <= prior[1] <= 1e6):
            raise InputError(
                f"--prior takes a mean and a positive SD of theta, such as 0 1, not {prior}."
            )
        covariance = self.trait_correlations * prior[1] ** 2
        return self.with_population(np.full(len(self.traits), float(prior[0])), covariance)

    @cached_property
    def loadings(self) -> Floats:
        """Slopes as (items, traits)."""
        slopes = np.array([item.slopes for item in self])
        return slopes if self.dimensions else slopes * np.eye(len(self.traits))[self.trait_of_item]

    @cached_property
    def trait_of_item(self) -> Ints:
        """Each item's trait; with cross-loadings, the one with its largest slope."""
        if self.dimensions:
            return np.abs(self.loadings).argmax(axis=1)
        return np.array([self.traits.index(item.scale or DEFAULT_TRAIT) for item in self])

    @cached_property
    def has_cross_loadings(self) -> bool:
        return bool((np.count_nonzero(self.loadings, axis=1) > 1).any())

    @cached_property
    def is_separable(self) -> bool:
        """Whether each trait can be scored alone: no cross-loadings and no correlations."""
        correlated = np.count_nonzero(self.trait_covariance) > len(self.traits)
        return not (self.has_cross_loadings or correlated)

    @cached_property
    def scales(self) -> dict[str, "ItemTable"]:
        """A one-dimensional table for each trait that has items. Needs no cross-loadings."""
        if len(self.traits) == 1 and not self.dimensions:
            return {self.traits[0]: self}
        return {
            name: ItemTable(
                tuple(replace(self[j], slopes=(self[j].slope,), scale=name) for j in members),
                mean=(float(self.trait_mean[t]),),
                covariance=((float(self.trait_covariance[t, t]),),),
            )
            for t, name in enumerate(self.traits)
            if (members := np.flatnonzero(self.trait_of_item == t).tolist())
        }

    def select(self, names: Iterable[str]) -> Self:
        """The named items, in that order, with the population of the traits that remain."""
        names = [names] if isinstance(names, str) else list(names)
        if unknown := [n for n in names if isinstance(n, str) and n not in self.position]:
            raise InputError(f"The item table has no {listing(unknown)}. Check the names.")
        chosen = replace(self, items=tuple(self[n] for n in names), mean=None, covariance=None)
        if self.mean is None and self.covariance is None:
            return chosen
        kept = [self.traits.index(trait) for trait in chosen.traits]
        return chosen.with_population(self.trait_mean[kept], self.trait_covariance[kept][:, kept])

    @cached_property
    def n_categories(self) -> Ints:
        return np.array([item.n_categories for item in self])

    @cached_property
    def first_cell(self) -> Ints:
        return np.cumsum(self.n_categories) - self.n_categories

    @cached_property
    def item_of_cell(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.n_categories)

    @cached_property
    def category_of_cell(self) -> Ints:
        return np.arange(self.n_cells) - self.first_cell[self.item_of_cell]

    @cached_property
    def level_of_cell(self) -> Ints:
        """The category, counted backwards on an item with a negative slope."""
        falling = np.array([item.slope < 0 for item in self])[self.item_of_cell]
        top = self.n_categories[self.item_of_cell] - 1
        return np.where(falling, top - self.category_of_cell, self.category_of_cell)

    @property
    def n_cells(self) -> int:
        return len(self.item_of_cell)

    @cached_property
    def has_asymptotes(self) -> bool:
        """Whether the log-likelihood can have several maxima."""
        return any(item.lower > 0 or item.upper < 1 for item in self)

    @cached_property
    def groups(self) -> list[ItemGroup]:
        members: dict[tuple[Family, int], list[int]] = defaultdict(list)
        for j, item in enumerate(self):
            members[MODELS[item.model], item.n_categories].append(j)
        return [
            ItemGroup(
                family,
                np.array(index),
                self.first_cell[index, None] + np.arange(n_categories),
                np.array([self.items[j].slope for j in index]),
                np.array([self.items[j].intercepts for j in index]),
                np.array([(self.items[j].lower, self.items[j].upper) for j in index]),
            )
            for (family, n_categories), index in members.items()
        ]

    def batches(self, n_points: int) -> Iterator[ItemGroup]:
        """The groups, cut so that their curves at ``n_points`` stay in the processor's cache."""
        for group in self.groups:
            step = max(1, _VALUES_AT_ONCE // max(1, n_points * group.n_categories))
            for start in range(0, len(group.index), step):
                yield group.take(slice(start, start + step))

    def tabulate(self, curve: CurveFunction, theta: Floats) -> Floats:
        """``curve`` for every cell at ``theta``, (points,) or (items, points): (cells, points).

        A function that stacks several curves on a leading axis gives (curves, cells, points).
        """
        table: Floats | None = None
        for part in self.batches(theta.shape[-1]):
            values = curve(part.curves(theta[part.index] if theta.ndim == 2 else theta))
            if table is None:
                table = np.empty((*values.shape[:-3], self.n_cells, theta.shape[-1]))
            table[..., part.cells, :] = values
        assert table is not None
        return table

    def tabulate_at(self, curve: CurveFunction, theta: Floats) -> Floats:
        """``curve`` for every cell at people's traits, (people, traits): (cells, people)."""
        slope = np.array([item.slope or 1.0 for item in self])
        return self.tabulate(curve, (self.loadings / slope[:, None]) @ theta.T)

    def information(self, theta: Floats) -> Floats:
        """Each item's Fisher information along its own trait: (items, points)."""
        points = np.atleast_1d(np.asarray(theta, dtype=float))
        return self.tabulate(lambda curves: curves.information, points)[self.first_cell]


@dataclass(frozen=True)
class table_cache:
    """``lru_cache`` for a function of items. Models with the same ``table`` share its results."""

    maxsize: int

    def __call__(
        self, function: Callable[Concatenate[ItemTable, Arguments], Result]
    ) -> Callable[Concatenate[ItemTable, Arguments], Result]:
        cached: Callable[..., Result] = lru_cache(self.maxsize)(function)

        @wraps(function)
        def shared(items: ItemTable, /, *args: Arguments.args, **named: Arguments.kwargs) -> Result:
            return cached(items.table, *args, **named)

        return shared
