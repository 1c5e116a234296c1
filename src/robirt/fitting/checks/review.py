"""Amend the draft of a codebook by how the answers relate: end codes, scales and reversals.

The checks are those that precede a calibration. There a finding stops the fit. Here it is applied,
and the checks look again, so that one fault does not hide the next.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from robirt.data import MISSING, Responses
from robirt.drafting.doubts import Doubt
from robirt.drafting.draft import Draft
from robirt.drafting.scales import scale_names
from robirt.errors import InputError, listing, log, quietly
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.checks.components import MOST_ITEMS, ROWS, Components
from robirt.fitting.checks.content_free import Sample, Views
from robirt.fitting.checks.findings import (
    Finding,
    check_sample_size,
    constant_items,
    scale_findings,
    scale_label,
)
from robirt.fitting.checks.structure import likely_order
from robirt.model.items import Code

_MOST_ROUNDS = 8
_MOST_LABELS, _MOST_COMPARED = 12, 60
_MOST_CELLS = 1 << 25


@dataclass
class Review:
    """``responses`` is a sample, with the amended keyings. ``dropped`` are no items after all."""

    responses: Responses
    assumed: Assumptions
    draft: Draft
    scales: dict[str, str] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    doubts: list[Doubt] = field(default_factory=list)
    suggested: dict[str, tuple[Code, ...]] = field(default_factory=dict)  # orders of labels
    reversed: list[str] = field(default_factory=list)
    _unused: set[str] = field(default_factory=set)  # constant, or in no known order

    def run(self) -> None:
        self.scales = dict(self.assumed.scales or {})
        sample = self.responses.sample(ROWS)
        if self.assumed.fixed is not None or len(sample) * len(sample.names) > _MOST_CELLS:
            return
        try:
            check_sample_size(counts := self.responses.category_counts())
        except InputError as error:
            self.doubts.append(Doubt(str(error)))
            return
        constant = constant_items(counts, ())
        self._unused = {*constant, *self.draft.unordered}
        is_ordered = sample.ordered and sample.is_fixed_form
        ticked = sample.ticked_matrix().copy()
        self.responses = Responses(sample.names, sample.keyings, ticked, ordered=is_ordered)
        self._suggest_orders()
        open_ = self._scales()
        for _ in range(_MOST_ROUNDS):
            amended = {name for columns in open_ for name in self._amend(columns)}
            open_ = [js for js in self._scales() if self.responses.names[js[0]] in amended]
        self._rehome(constant)

    def _rehome(self, constant: list[str]) -> None:
        """A constant item whose scale was split or dropped goes with its neighbour."""
        out = {*constant, *self.dropped}
        varying = [name for name in self.responses.names if name not in out]
        if not (self.scales and varying) or self.assumed.declared:
            return
        left, neighbour = {self.scales.get(name) for name in varying}, varying[0]
        for name in self.responses.names:
            if name in constant and self.scales.get(name) not in left:
                self.scales[name] = self.scales.get(neighbour, "")
            elif name not in self.dropped:
                neighbour = name

    def may_reverse(self) -> bool:
        """A quick look for any item that leans against its scale, however little."""
        self.scales = dict(self.assumed.scales or {})
        if len(self.responses) * len(self.responses.names) > _MOST_CELLS:
            return False
        return any((Components(self.responses, js).loadings < 0).any() for js in self._scales())

    def _suggest_orders(self) -> None:
        """For labels in no known order. They stay marked as open, and out of the checks."""
        keyings, sharing = self.responses.keyings, defaultdict(list)
        for j, name in enumerate(self.responses.names):
            if name in self.draft.unordered:
                sharing[keyings[j].categories or ()].append(j)
        for codes, columns in sharing.items():
            are_letters = all(isinstance(code, str) and len(code) == 1 for code in codes)
            if len(columns) > 1 and 2 < len(codes) <= _MOST_LABELS and not are_letters:
                order = likely_order(self.responses.ticked[:, columns[:_MOST_COMPARED]], len(codes))
                self.suggested |= {
                    self.responses.names[j]: tuple(codes[k] for k in order) for j in columns
                }
                if not self.assumed.keyed and all(isinstance(code, str) for code in codes):
                    self._reverse_in_order(columns, order)

    def _reverse_in_order(self, columns: list[int], order: list[int]) -> None:
        """Which items run against the others is the same, whichever end of ``order`` is high."""
        place = np.append(np.argsort(order), MISSING).astype(self.responses.ticked.dtype)
        ticked = self.responses.ticked.copy()
        ticked[:, columns] = place[ticked[:, columns]]
        scale = Components(replace(self.responses, ticked=ticked), columns[:MOST_ITEMS])
        if not (scale.unrelated or scale.several_traits):
            self.reversed += scale.likely_reversed

    def _scales(self) -> list[list[int]]:
        columns: dict[str | None, list[int]] = defaultdict(list)
        for j, name in enumerate(self.responses.names):
            if name not in self.dropped and name not in self._unused:
                columns[self.scales.get(name)].append(j)
        return [own for own in columns.values() if 1 < len(own) <= MOST_ITEMS]

    def _amend(self, columns: list[int]) -> list[str]:
        """Apply the scale's first finding, and return the items to look at again."""
        views = Sample(self.responses, self.assumed.keyed).views(columns)
        names, counts = views.everyone.names, self.responses.category_counts()
        label = scale_label(self.scales.get(names[0]))
        with quietly():
            found = next(scale_findings(label, views, counts, self.assumed, False), None)
        if found is not None:
            self.doubts.append(found.doubt)
            if self._apply(found, names):
                return names
        else:  # once more, for the warnings about what was declared
            list(scale_findings(label, views, counts, self.assumed, False))
        if not self.assumed.keyed:
            self._reverse(views)
        return []

    def _apply(self, found: Finding, names: list[str]) -> bool:
        if found.missing is not None:
            for name in found.doubt.columns:
                self._read_as_missing(self.responses.names.index(name), found.missing)
        elif len(found.scales) > 1:
            blocks = self.draft.blocks
            named = scale_names([[(n, blocks.get(n, "")) for n in own] for own in found.scales])
            within = self.scales.get(names[0])
            taken = set(self.scales.values()) - {within}
            self.scales |= {n: f"{within}_{s}" if s in taken else s for n, s in named.items()}
        elif found.are_no_items and len(found.doubt.columns) + len(self.dropped) + 1 < len(
            self.responses.names
        ):
            self.dropped |= set(found.doubt.columns)
        else:
            return False
        return True

    def _read_as_missing(self, j: int, code: Code) -> None:
        keyings, ticked = list(self.responses.keyings), self.responses.ticked.copy()
        categories = keyings[j].categories or ()
        k = categories.index(code)
        ticked[:, j] = np.where(ticked[:, j] == k, MISSING, ticked[:, j] - (ticked[:, j] > k))
        keyings[j] = replace(
            keyings[j],
            categories=categories[:k] + categories[k + 1 :],
            missing=(*keyings[j].missing, code),
        )
        self.responses = replace(self.responses, keyings=tuple(keyings), ticked=ticked)

    def _reverse(self, views: Views) -> None:
        scale = views.attentive
        keys = {name: keying.key for name, keying in zip(scale.names, scale.keyings, strict=True)}
        if against := [name for name in scale.likely_reversed if keys[name] is None]:
            self.reversed += against
            log.info(f"Drafted {listing(against, 20)} as reversed: they run against their scale.")
