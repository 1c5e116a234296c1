"""Settle each item's categories from what was declared and what was answered."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np

from robirt.arrays import Ints
from robirt.data.codes import USUAL_MISSING, WORD_PAIRS, comparable
from robirt.data.matrix import MISSING
from robirt.data.missing import ScaleCodes, is_answer
from robirt.data.tokens import BLANK, OTHER, UNKNOWN, Vocabulary
from robirt.errors import InputError, listing, log
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code, Keying

_TRUTH: dict[Code, Code] = {"false": 0, "true": 1}
_REMEDY = (
    "If it means no answer, add it to --missing. Otherwise correct it, or list every code or "
    "label from low to high with --categories."
)


@dataclass
class ItemColumn:
    """What is known about an item's answers. Settling fills in ``keying.categories``."""

    name: str
    keying: Keying = field(default_factory=Keying)
    n_categories: int | None = None  # from the item's parameters
    scale: str | None = None
    labels: Mapping[Code, str] = field(default_factory=dict)  # the file's labels for its codes
    levels: tuple[Code, ...] = ()  # the file's own list of categories
    missing: frozenset[Code] = frozenset()  # its own codes for no answer
    kept: frozenset[Code] = frozenset()  # common codes for no answer that are answers here
    answers: dict[Code, int] = field(default_factory=dict)  # counts, without the missing codes

    def settle(self, categories: Iterable[Code]) -> None:
        self.keying = replace(self.keying, categories=tuple(categories))


@dataclass
class Coding:
    """Settles categories. ``find`` words the place where a column first holds a code."""

    declared: tuple[Code, ...] | None
    missing: frozenset[Code]
    origin: str
    find: Callable[[int, Code], str]
    columns: Sequence[ItemColumn]

    def lookup(self, vocabulary: Vocabulary) -> Ints:
        """Settle every column and return (columns, 256): each token's place in the categories."""
        if not self.declared and any(isinstance(code, int) for code in self.missing):
            self._keep_true_categories(vocabulary)
        self._count_answers(vocabulary)
        self._settle()
        lookup = np.full(vocabulary.counts.shape, UNKNOWN, np.int8)
        for j, column in enumerate(self.columns):
            categories = column.keying.categories or ()
            places = {comparable(category): k for k, category in enumerate(categories)}
            for code in (*self.missing, *column.missing, *categories, *vocabulary.seen(j)):
                lookup[j, vocabulary.token(j, code)] = self._place(column, code, places)
        lookup[:, OTHER], lookup[:, BLANK] = UNKNOWN, MISSING
        return lookup

    def _count_answers(self, vocabulary: Vocabulary) -> None:
        for j, column in enumerate(self.columns):
            column.answers = {
                code: count
                for code, count in vocabulary.seen(j).items()
                if not self._is_missing(column, code)
            }

    def _keep_true_categories(self, vocabulary: Vocabulary) -> None:
        """A missing code is meant for all items, but may be an answer on one of the scales."""
        groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for j, column in enumerate(self.columns):
            if column.keying.key is None:
                groups[column.scale, column.keying.categories, column.n_categories].append(j)
        if len(groups) < 2:
            return
        scales = [self._scale_codes(members, vocabulary) for members in groups.values()]
        codes = sorted(code for code in self.missing if isinstance(code, int))
        for members, scale in zip(groups.values(), scales, strict=True):
            columns, others = (
                [self.columns[j] for j in members],
                [s for s in scales if s is not scale],
            )
            in_doubt = (code for code in codes if not any(code in c.missing for c in columns))
            kept = frozenset(code for code in in_doubt if is_answer(code, scale, others))
            for column in columns:
                column.kept = kept

    def _scale_codes(self, members: list[int], vocabulary: Vocabulary) -> ScaleCodes:
        first = self.columns[members[0]]
        counts: Counter[Code] = Counter()
        for j in members:
            counts.update(vocabulary.seen(j))
        whole = {code: n for code, n in counts.items() if isinstance(code, int)}
        run = [code for code in _main_run(whole) if not self._is_missing(first, code)]
        return ScaleCodes(
            first.scale or f"the items like {first.name}",
            counts,
            range(run[0], run[-1] + 1) if run else range(0),
            first.keying.categories,
            first.n_categories,
        )

    def _is_missing(self, column: ItemColumn, code: Code) -> bool:
        plain = comparable(code)
        for spelling in (plain, comparable(column.labels.get(code, code))):
            if spelling in column.missing or (
                spelling in self.missing and spelling not in column.kept
            ):
                return True
        if not isinstance(plain, str):
            return False
        known = column.keying.categories or self.declared or column.levels
        if plain == "none":  # Python's word for missing, but only where answers are numbers
            numbered = known or (column.n_categories and column.keying.key is None)
            return bool(numbered) and not any(isinstance(category, str) for category in known)
        meant = (*known, column.keying.key or "")
        return plain in USUAL_MISSING and not (plain and plain in map(comparable, meant))

    def _place(self, column: ItemColumn, code: Code, places: Mapping[Code, int]) -> int:
        if self._is_missing(column, code):
            return MISSING
        plain = comparable(code)
        truth = _TRUTH.get(plain, plain) if places.keys() == {0, 1} else plain
        for spelling in (plain, comparable(column.labels.get(code, code)), truth):
            if spelling in places:
                return places[spelling]
        self._refuse([column], code, f"is not one of the categories {_shown(column.keying)}")

    def _refuse(self, columns: Iterable[ItemColumn], code: Code, problem: str) -> NoReturn:
        column = next(column for column in columns if code in column.answers)
        place = self.find(self.columns.index(column), code)
        if isinstance(code, str) and comparable(code) == comparable(column.name):
            raise InputError(f"{place}: the header is repeated among the answers. Delete that row.")
        shown = repr(code[:60] if isinstance(code, str) else code)
        label = f" ({column.labels[code]})" if code in column.labels else ""
        raise InputError(f"{place}: {shown}{label} {problem}. {_REMEDY}")

    def _settle(self) -> None:
        self._settle_options([c for c in self._open() if c.keying.key is not None])
        for column in self._open():
            self._settle_alone(column)
        calibrated = [c for c in self._open() if c.n_categories]
        new: dict[str | None, list[ItemColumn]] = defaultdict(list)
        for column in self._open():
            if not column.n_categories:
                new[column.scale].append(column)
        if calibrated:
            self._settle_origin(calibrated)
        for members in new.values():
            self._settle_scale(members)

    def _open(self) -> list[ItemColumn]:
        return [column for column in self.columns if column.keying.categories is None]

    def _settle_alone(self, column: ItemColumn) -> None:
        """Settle a column if the declared list, the file's own list or a pair of words fits it."""
        size = column.n_categories
        levels = tuple(code for code in column.levels if not self._is_missing(column, code))
        words = set(map(comparable, column.answers))
        if self.declared and size == len(self.declared):
            column.settle(self.declared)
        elif self.declared and words <= set(map(comparable, self.declared)):
            return
        elif len(levels) > 1 and size in (None, len(levels)) and not self.declared:
            if column.answers.keys() <= set(levels) and (size or isinstance(levels[0], str)):
                column.settle(levels)
        elif words and size in (None, 2):
            for pair in WORD_PAIRS:
                if words <= set(pair):
                    column.settle((0, 1) if pair == tuple(_TRUTH) else pair)

    def _whole_numbers(self, columns: Sequence[ItemColumn]) -> Counter[int]:
        """The pooled answers of columns whose codes must carry their own order."""
        pooled = _pooled(columns)
        if odd := [code for code in pooled if not isinstance(code, int)]:
            if len(odd) == len(pooled) > 1 and all(isinstance(code, str) for code in odd):
                raise InputError(
                    f"{self.origin}: the answers to {listing((c.name for c in columns), 3)} are "
                    f"labels ({listing(repr(str(code)[:40]) for code in odd)}), whose order is "
                    "unknown. List them from low to high with --categories or, for "
                    "multiple-choice options, give --key."
                )
            self._refuse(columns, odd[0], "is not a whole-number code")
        return Counter({code: n for code, n in pooled.items() if isinstance(code, int)})

    def _settle_origin(self, columns: list[ItemColumn]) -> None:
        """Items with parameters are coded from 0 or from 1; right/wrong items may differ."""
        binary = [column for column in columns if column.n_categories == 2]
        longer = [column for column in columns if column.n_categories != 2]
        if self.declared:
            self._check_declared_fits(columns if _first_of_run(self.declared) is None else longer)
            start = _first_of_run(self.declared)
            longer_fit = {0 if start is None else start}
        else:
            longer_fit = self._origins(longer)
        binary_fit = self._origins(binary)
        # Answers of 0 and 1 are common beside a scale from 1, so they say nothing about it.
        if len(binary_fit) > 1 and longer_fit == {0}:
            binary_fit = {0}
        if len(longer_fit) > 1 and binary_fit == {1}:
            longer_fit = {1}
        for group, fit in ((longer, longer_fit), (binary, binary_fit)):
            if len(fit) > 1 and _pooled(group):
                size = max(column.n_categories or 0 for column in group)
                raise InputError(
                    f"{self.origin}: the answers to {listing((c.name for c in group), 3)} fit both "
                    f"the codes 0 to {size - 1} and 1 to {size}. Say which with --categories "
                    f"{','.join(map(str, range(size)))} or --categories "
                    f"{','.join(map(str, range(1, size + 1)))}, or item by item in a "
                    "'categories' column of the item table."
                )
            for column in group:
                column.settle(range(min(fit), min(fit) + (column.n_categories or 0)))
            if group and len(fit) == 1:
                log.info(f"Read the answers to {len(group):,} items as coded from {min(fit)}.")

    def _check_declared_fits(self, shorter: list[ItemColumn]) -> None:
        """In a mixed test, an item with fewer categories may use the first of a run of numbers."""
        declared = self.declared or ()
        sizes = {column.n_categories for column in self.columns}
        odd = [
            column
            for column in shorter
            if (column.n_categories or 0) > len(declared)
            or (_first_of_run(declared) is None and not column.answers.keys() <= {0, 1})
        ]
        if odd or not sizes & {len(declared), None}:
            column = (odd or self._open())[0]
            raise InputError(
                f"--categories lists {len(declared)} categories, but the parameters of item "
                f"{column.name!r} describe {column.n_categories}. Correct the list, or give each "
                "item its own in a 'categories' column of the item table."
            )

    def _origins(self, columns: list[ItemColumn]) -> set[int]:
        """Which of 0 and 1 can be the lowest code."""
        self._whole_numbers(columns)
        outside = {
            start: [
                (column, code)
                for column in columns
                for code in column.answers
                if code not in range(start, start + (column.n_categories or 0))
            ]
            for start in (1, 0)
        }
        if all(outside.values()):
            start = min(outside, key=lambda s: sum(c.answers[code] for c, code in outside[s]))
            column, code = max(outside[start], key=lambda found: abs(int(found[1]) - start))
            last = start + (column.n_categories or 0) - 1
            self._refuse([column], code, f"is outside this item's codes, {start} to {last}")
        return {start for start in outside if not outside[start]}

    def _settle_scale(self, columns: list[ItemColumn]) -> None:
        """Items without parameters share the categories of their scale."""
        others = [c for c in columns if not _is_zero_one(c)]
        if 0 not in (self.declared or _pooled(others)) and (others or not self.declared):
            for column in filter(_is_zero_one, columns):
                column.settle((0, 1))
            columns = others
        scale = self.declared or self._run_of_codes(columns)
        for column in columns:
            column.settle(scale)
        self._settle_shorter_formats(columns, scale)
        if not self.declared:
            for keying, n in Counter(Keying(c.keying.categories) for c in columns).items():
                name = f" of {columns[0].scale}" if columns[0].scale else ""
                log.info(f"Took the categories {_shown(keying)} for {n:,} item(s){name}.")

    def _settle_shorter_formats(self, columns: list[ItemColumn], scale: tuple[Code, ...]) -> None:
        """Items that stop short of the scale's top may have fewer categories by design.

        They must use all their categories and the highest often. Unless they are right/wrong, they
        must also be several, in a test where at most half of the longer items reach the top.
        """
        by_top: dict[Code, list[ItemColumn]] = defaultdict(list)
        for column in columns:
            if column.answers and all(isinstance(code, int) for code in column.answers):
                by_top[max(column.answers)].append(column)
        reaching = by_top.pop(scale[-1], [])
        n_shorter = sum(len(group) for top, group in by_top.items() if top != 1)
        mixed = not self.declared and 0 < len(reaching) <= n_shorter
        for top, group in by_top.items():
            own, pooled = scale[: scale.index(top) + 1] if top in scale else (), _pooled(group)
            used = pooled.keys() == set(own) and pooled[top] >= max(20, 0.1 * pooled.total())
            if used and (own == (0, 1) or (mixed and len(group) > 1 and len(own) > 1)):
                above = _pooled(reaching)
                if own == scale[:-1] and mixed and above[scale[-1]] < 0.01 * above.total():
                    self._refuse(reaching, scale[-1], f"is rare, and other items end at {top}")
                for column in group:
                    column.settle(own)

    def _run_of_codes(self, columns: list[ItemColumn]) -> tuple[Code, ...]:
        pooled = self._whole_numbers(columns)
        run = _main_run(pooled)
        if run and run[0] < 0 and run[0] != -run[-1] and run[-1] > 0:
            run = range(run[-1] + 1)  # a lone -1 is a missing code far more often than a category
        for code in sorted(pooled.keys() - set(run), key=abs, reverse=True):
            self._refuse(columns, code, f"lies apart from the other codes, {run[0]} to {run[-1]}")
        if len(run) > MAX_CATEGORIES:
            self._refuse(columns, run[-1], f"is past the limit of {MAX_CATEGORIES} categories")
        if len(run) < 2:
            return (0, 1) if not run or run[0] in (0, 1) else (run[0] - 1, run[0])
        listed = {column.levels for column in columns}
        if len(listed) == 1 and set(run) <= set(levels := listed.pop()):
            return tuple(code for code in levels if not self._is_missing(columns[0], code))
        return tuple(range(1 if run[0] == 2 else run[0], run[-1] + 1))

    def _settle_options(self, columns: list[ItemColumn]) -> None:
        """Multiple-choice items: numbered or lettered options are shared, worded ones are not."""
        keys = [comparable(column.keying.key or 0) for column in columns]
        shared = self.declared
        if not shared and columns and all(isinstance(key, int) for key in keys):
            shared = self._run_of_options(columns, keys, range(0 if 0 in keys else 1, 100))
        elif not shared and columns and all(str(key) in "abcdefghij" for key in keys):
            letters = self._run_of_options(columns, keys, "abcdefghij")
            shared = tuple(str(letter).upper() for letter in letters or ())
        for column, key in zip(columns, keys, strict=True):
            options = {comparable(code): code for code in shared or sorted(column.answers, key=str)}
            if key not in options:
                if shared or sum(column.answers.values()) >= 30:
                    raise InputError(
                        f"The key of item {column.name!r} is {column.keying.key!r}, which is not "
                        f"among its options, {listing(options.values())}. Correct the key, or "
                        "list the options with --categories."
                    )
                options[key] = column.keying.key or 0
            column.keying = replace(column.keying, key=options[key])
            column.settle(options.values())

    def _run_of_options(
        self, columns: list[ItemColumn], keys: list[Code], alphabet: Sequence[Code]
    ) -> tuple[Code, ...] | None:
        """The start of ``alphabet``, past the last key for as long as options are chosen."""
        alphabet = list(alphabet)
        if not set(keys) <= set(alphabet):
            return None
        chosen = set(map(comparable, _pooled(columns)))
        size = max(2, 1 + max(map(alphabet.index, keys)))
        while size < len(alphabet) and alphabet[size] in chosen:
            size += 1
        return tuple(alphabet[:size])


def _pooled(columns: Iterable[ItemColumn]) -> Counter[Code]:
    pooled: Counter[Code] = Counter()
    for column in columns:
        pooled.update(column.answers)
    return pooled


def _is_zero_one(column: ItemColumn) -> bool:
    return 0 in column.answers and column.answers.keys() <= {0, 1} and len(column.levels) < 3


def _main_run(counts: Mapping[int, int]) -> range:
    """The longest run of consecutive codes; of equally long ones, the most used."""
    runs: list[range] = []
    for code in sorted(counts):
        start = runs.pop().start if runs and runs[-1].stop == code else code
        runs.append(range(start, code + 1))
    return max(runs, key=lambda run: (len(run), sum(counts[c] for c in run)), default=range(0))


def _first_of_run(categories: tuple[Code, ...]) -> int | None:
    first = categories[0]
    consecutive = isinstance(first, int) and categories == (*range(first, first + len(categories)),)
    return int(first) if consecutive else None


def _shown(keying: Keying) -> str:
    return listing(keying.categories or (), 12)
