"""Settle each item's categories from what was declared and what was answered.

Nothing stops at the first fault. A code that fits no category counts as no answer for the time
being, and becomes one of the doubts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robirt.arrays import Ints
from robirt.data.codes import comparable
from robirt.data.matrix import MISSING
from robirt.data.tokens import BLANK, OTHER, UNKNOWN, Vocabulary
from robirt.drafting.categories import wording
from robirt.drafting.categories.choices import settle_options
from robirt.drafting.categories.column import ItemColumn
from robirt.drafting.categories.missing import keep_true_categories
from robirt.drafting.categories.origins import check_declared_fits, settle_origin
from robirt.drafting.categories.ranges import join_sparse_blocks, settle_range
from robirt.drafting.categories.strays import Finder, stray_doubts
from robirt.drafting.doubts import Doubt
from robirt.errors import listing
from robirt.model.items import Code


@dataclass
class Coding:
    """``declared`` is ``--categories``. ``origin`` and ``find`` word places for the doubts."""

    declared: tuple[Code, ...] | None
    origin: str
    find: Finder
    columns: Sequence[ItemColumn]

    def lookup(self, vocabulary: Vocabulary) -> tuple[Ints, list[Doubt]]:
        """Settle every column. Gives (columns, 256): each token's place in the categories."""
        seen = [vocabulary.seen(j) for j in range(len(self.columns))]
        doubts = [] if self.declared else list(keep_true_categories(self.columns, seen))
        lead: Counter[str | None] = Counter()  # of labels over numbers
        for column, counts in zip(self.columns, seen, strict=True):
            labels = (
                code for code in counts if isinstance(code, str) and not column.is_missing(code)
            )
            numbers = (code for code in counts if not isinstance(code, str))
            lead[column.scale] += sum(counts[c] for c in labels) - sum(counts[c] for c in numbers)
        for column, counts in zip(self.columns, seen, strict=True):
            column.among_labels = lead[column.scale] > 0
            column.answers = {c: n for c, n in counts.items() if not column.is_missing(c)}
        doubts += self._settle()
        lookup = np.full(vocabulary.counts.shape, UNKNOWN, np.int8)
        for j, column in enumerate(self.columns):
            places = {code: self._place(column, code) for code in seen[j]}
            missing = column.missing | column.common_missing
            for code in (*missing, *(column.keying.categories or ())):
                places.setdefault(code, self._place(column, code))
            for code, place in places.items():
                lookup[j, vocabulary.token(j, code)] = place
        lookup[:, OTHER], lookup[:, BLANK] = UNKNOWN, MISSING
        doubts = [*stray_doubts(self.columns, seen, self.find), *doubts]
        self._record_missing()
        return lookup, doubts

    def _record_missing(self) -> None:
        """A stray code is drafted as no answer for its whole block, where it is no category."""
        of_block: dict[tuple[str | None, ...], set[Code]] = defaultdict(set)
        for column in self.columns:
            own = (comparable(code) for code, problem in column.strays.items() if problem)
            of_block[column.scale, column.block].update(own)
        for column in self.columns:
            strays = {c for c in of_block[column.scale, column.block] if column.place(c) is None}
            missing = column.missing | column.common_missing | strays
            column.keying = replace(column.keying, missing=tuple(sorted(missing, key=str)))

    @staticmethod
    def _place(column: ItemColumn, code: Code) -> int:
        if column.is_missing(code) or code in column.strays:
            return MISSING
        if (place := column.place(code)) is None:
            shown = listing(column.keying.categories or (), 12)
            column.strays[code] = f"is not one of the categories {shown}"
        return MISSING if place is None else place

    def _settle(self) -> Iterator[Doubt]:
        if self.declared:
            self._spell_as_declared(self.declared)
        keyed = [column for column in self._open() if column.keying.key is not None]
        yield from settle_options(keyed, self.declared)
        if self.declared:
            self._settle_declared(self.declared)
        else:
            yield from self._settle_words()
        if calibrated := [column for column in self._open() if column.n_categories]:
            if self.declared:
                check_declared_fits(calibrated, self.columns, self.declared)
            yield from settle_origin(calibrated, self.declared, self.origin)
        for block in join_sparse_blocks(self._blocks()):
            settle_range(block, self.declared)
            if gapped := [column for column in block if not column.is_ordered]:
                yield Doubt(
                    f"{self.origin}: the codes of {listing((c.name for c in gapped), 3)} are "
                    f"{listing(gapped[0].keying.categories or (), 12)}, with gaps. They may number "
                    "the options as they were created, and not from low to high. List them in "
                    "order with --categories or in the codebook. For multiple-choice options, "
                    "give --key.",
                    [column.name for column in gapped],
                    "Put the codes in order, move any for no answer to 'missing', and delete '?|'. "
                    "Or give a key.",
                )

    def _open(self) -> list[ItemColumn]:
        return [column for column in self.columns if column.keying.categories is None]

    def _blocks(self) -> list[list[ItemColumn]]:
        blocks: dict[tuple[str | None, ...], list[ItemColumn]] = defaultdict(list)
        for column in self._open():
            blocks[column.scale, column.block].append(column)
        return list(blocks.values())

    def _spell_as_declared(self, declared: tuple[Code, ...]) -> None:
        for column in self._open():
            if column.declared.spellings:
                places = {code: column.place(code, column.declared) for code in column.answers}
                meant = {code: declared[k] for code, k in places.items() if k is not None}
                column.respell(meant, keep=False)

    def _settle_declared(self, declared: tuple[Code, ...]) -> None:
        """The list holds for items of its size. Yes and no need none, beside any scale."""
        listed = set(map(comparable, declared))
        for column in self._open():
            if column.n_categories == len(declared):
                column.settle(declared)
            elif listed.isdisjoint(map(comparable, column.answers)):
                wording.settle_pair(column)

    def _settle_words(self) -> Iterator[Doubt]:
        stated = defaultdict(list)
        for column in self.columns:
            if column.keying.categories and column.keying.key is None:
                stated[column.scale].append(column.keying)
        wording.drop_non_answers(self._open())
        for column in self._open():
            wording.settle_listed(column)
        by_scale: dict[str | None, list[ItemColumn]] = defaultdict(list)
        for block in self._blocks():
            wording.read_numbers_in_labels(block)
            if not (block := [column for column in block if column.keying.categories is None]):
                continue
            wording.read_labelled_ends(block)
            worded = [column for column in block if wording.is_worded(column)]
            if 2 * len(worded) > len(block):  # an item that nobody answered is like the others
                worded += [column for column in block if not column.answers]
            by_scale[block[0].scale] += worded
        for scale, worded in by_scale.items():
            yield from wording.settle_worded(worded, stated[scale], self.origin)
