"""The test form as respondents see it, and the respondents whose answers a behaviour changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code, Item, ItemTable
from robirt.simulation.draw import draw_categories

_USUAL_OPTIONS = 4


@dataclass(frozen=True, eq=False)
class Form:
    """Translates between scored categories and the options ticked. Every item has categories."""

    items: ItemTable

    @cached_property
    def n_options(self) -> Ints:
        return np.array([len(item.keying.categories or ()) for item in self.items], np.int8)

    @cached_property
    def reversed(self) -> Ints:
        return np.array([item.keying.reverse for item in self.items], np.int8)

    @cached_property
    def key(self) -> Ints:
        """The place of each item's key among its options, or -1."""
        keyings = [item.keying for item in self.items]
        return np.array(
            [-1 if k.key is None else (k.categories or ()).index(k.key) for k in keyings]
        )

    @cached_property
    def is_right(self) -> Bools:
        """(items, options)."""
        right = np.zeros((len(self.items), max(self.n_options.max(), 1)), bool)
        for row, item in zip(right, self.items, strict=True):
            options = item.keying.categories or ()
            row[: len(options)] = [option in item.keying.right_options for option in options]
        return right

    @cached_property
    def top(self) -> Ints:
        return (self.items.n_categories - 1).astype(np.int8)

    @cached_property
    def difficulty(self) -> Floats:
        return np.nan_to_num([np.mean(item.thresholds) for item in self.items])

    @cached_property
    def easiness(self) -> Floats:
        return np.array([np.mean(item.intercepts) for item in self.items])

    def tick(self, categories: Ints, columns: Ints, rng: np.random.Generator) -> Ints:
        """The options for scored ``categories``. A wrong answer takes any distractor."""
        ticked = categories
        if self.reversed.any():
            ticked = np.abs(self.top[columns] * self.reversed[columns] - categories)
        if (self.key >= 0).any():
            key = self.key[columns]
            n_wrong = (self.n_options - self.is_right.sum(axis=1))[columns]
            distractor = (rng.random(ticked.shape) * n_wrong).astype(np.int8)
            wrong_first = np.argsort(self.is_right, axis=1, kind="stable")
            option = np.where(ticked == 1, key, wrong_first[columns, distractor])
            ticked = np.where(key >= 0, option, ticked)
        return ticked.astype(np.int8, copy=False)

    def score(self, ticked: Ints, columns: Ints) -> Ints:
        key = self.key[columns]
        plain = np.where(key >= 0, self.is_right[columns, ticked], ticked)
        return np.abs(self.top[columns] * self.reversed[columns] - plain)


@dataclass(frozen=True, eq=False)
class Respondents:
    """Their traits, and their answers so far: (respondents, answers), in presented order."""

    form: Form
    theta: Floats  # (respondents, traits)
    columns: Ints  # the item of each answer
    ticked: Ints
    rng: np.random.Generator
    neighbour: Ints | None = None  # the answers of someone to copy from

    @property
    def n_options(self) -> Ints:
        return self.form.n_options[self.columns]

    @property
    def top(self) -> Ints:
        """The highest scored category of each item."""
        return self.form.top[self.columns]

    @property
    def categories(self) -> Ints:
        return self.form.score(self.ticked, self.columns)

    def uniform(self) -> Floats:
        return self.rng.random(self.ticked.shape)

    def tick(self, categories: Ints) -> Ints:
        return self.form.tick(categories, self.columns, self.rng)

    def answer_at(self, theta: Floats) -> Ints:
        """Fresh answers from the model, with traits for each answer: (answers in all, traits)."""
        categories = draw_categories(self.form.items, theta, self.rng, self.columns.reshape(-1, 1))
        return self.tick(categories.reshape(self.ticked.shape))


def with_categories(items: ItemTable) -> ItemTable:
    """The table with categories for items that name none: 0 and 1, 1 to K, or four options."""
    if all(item.keying.categories for item in items):
        return items
    keys = {option for item in items for option in item.keying.right_options}
    options = _options(keys)

    def completed(item: Item) -> Item:
        categories: tuple[Code, ...]
        if item.keying.categories:
            return item
        if item.keying.key is not None:
            categories = options or (*item.keying.right_options, f"not {item.keying.key}")
        else:
            categories = usual_codes(item.n_categories)
        return replace(item, keying=replace(item.keying, categories=categories))

    return replace(items, items=tuple(map(completed, items)))


def usual_codes(n_categories: int) -> tuple[int, ...]:
    return (0, 1) if n_categories == 2 else tuple(range(1, n_categories + 1))


def _options(keys: set[Code]) -> tuple[Code, ...] | None:
    """Numbers or letters that reach the last key; None when the keys are neither."""
    numbers = range(0 if 0 in keys else 1, MAX_CATEGORIES)
    for sequence in (numbers, ascii_uppercase, ascii_uppercase.lower()):
        alphabet: tuple[Code, ...] = tuple(sequence)
        if keys and keys <= set(alphabet):
            return alphabet[: max(_USUAL_OPTIONS, 1 + max(map(alphabet.index, keys)))]
    return None
