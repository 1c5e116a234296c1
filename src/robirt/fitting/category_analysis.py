"""Category and distractor analysis by rest scores, before any model is fitted.

A rest score is the trait as the respondent's other answers give it. Its mean should rise from each
category to the next (Linacre, 2002), and be highest at the key of a multiple-choice item. An end
code where it falls back is likely "don't know", and an option that beats the key is likely right.
An extreme response style makes it fall back too, so that explanation is ruled out first.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.fitting.components import Components
from robirt.fitting.content_free import Views
from robirt.model.items import Code

_ENOUGH_TO_ADJUST = 10  # items
_NOWHERE = -2  # equal to no tick, nor to the mark of a blank


@dataclass(frozen=True)
class _EndCode:
    """The lowest (``side`` -1) or highest (1) code of some rating items."""

    code: Code
    side: int
    tick: Ints  # on each item

    def chosen(self, scale: Components) -> Bools:
        return np.equal(scale.ticked, self.tick)

    def neighbour_chosen(self, scale: Components) -> Bools:
        return np.equal(scale.ticked, self.tick - self.side) & (self.tick >= 0)

    def opposite_chosen(self, scale: Components) -> Bools:
        last = np.array([keying.n_categories - 1 for keying in scale.keyings])
        return np.equal(scale.ticked, last - self.tick) & (self.tick >= 0)

    def direction(self, scale: Components) -> Ints:
        """On each item: 1 if the code is the highest category after reversal, or else -1."""
        return self.side * np.where([keying.reverse for keying in scale.keyings], -1, 1)


@dataclass(frozen=True)
class _Contrast:
    """Mean rest scores, signed towards one end, and the standard error of their difference."""

    at_end: float
    beside: float
    standard_error: float

    @property
    def is_on_its_side(self) -> bool:
        """Those at the code are not average (0), and may well be more like those beside it."""
        error = self.standard_error
        return self.at_end > 2 * error and self.at_end + error > self.beside / 2

    @property
    def is_average(self) -> bool:
        """Those at the code may well be average, and are beyond doubt unlike those beside it."""
        error = self.standard_error
        return abs(self.at_end) < 2 * error and self.beside - self.at_end > 8 * error


def unordered_end_code(views: Views) -> tuple[Code, list[str]] | None:
    """An end code that does not mark the most extreme respondents, and its items.

    It must be out of order both with and without those who seem to tick at random.
    """
    everyone, unpatterned, attentive = views.everyone, views.unpatterned, views.attentive
    suspects = [
        end
        for end in _end_codes(everyone)
        if _occurs_only_in_runs(everyone, end)
        or (_is_unordered(unpatterned, end) and _is_unordered(attentive, end))
    ]
    if not suspects:
        return None

    def extremity(end: _EndCode) -> float:
        found = _inner_contrast(attentive, end)
        return 0.0 if found is None else found.at_end

    # A false end blurs the rest scores, and so can cast doubt on the true one opposite.
    end = min(suspects, key=extremity)
    return end.code, [everyone.names[j] for j in np.flatnonzero(end.tick >= 0)]


def _is_unordered(scale: Components, end: _EndCode) -> bool:
    """The inner categories decide where they are clear, and otherwise all the answers do."""
    inner = _inner_contrast(scale, end)
    if inner is not None and inner.is_on_its_side:
        return False
    if inner is not None and inner.is_average:
        again = _inner_contrast(scale.without_runs, end)
        if again is not None and again.is_average:
            return True
    return _is_disordered(scale, end) and _is_disordered(scale.without_runs, end)


def _end_codes(scale: Components) -> Iterator[_EndCode]:
    items_of: dict[tuple[Code, int], list[int]] = defaultdict(list)
    for j, keying in enumerate(scale.keyings):
        if keying.key is None and keying.categories and keying.n_categories > 2:
            items_of[keying.categories[0], -1].append(j)
            items_of[keying.categories[-1], 1].append(j)
    for (code, side), items in items_of.items():
        tick = np.full(len(scale.names), _NOWHERE)
        tick[items] = [scale.keyings[j].n_categories - 1 if side > 0 else 0 for j in items]
        yield _EndCode(code, side, tick)


def _occurs_only_in_runs(scale: Components, end: _EndCode) -> bool:
    """Whether the code fills stretches, like a mark for skipped pages, and nothing else."""
    at_end, beside, outside_runs = end.chosen(scale), end.neighbour_chosen(scale), ~scale.in_run
    few = min(0.03 * at_end.sum(), 0.01 * (beside & outside_runs).sum())
    is_rare = (at_end & outside_runs).sum() < few
    n_respondents = at_end.any(axis=1).sum()
    return bool(is_rare and n_respondents >= 2 and beside[outside_runs].mean() > 0.05)


def _is_disordered(scale: Components, end: _EndCode) -> bool:
    """Whether, by their other answers, those at the end code are milder than those beside it.

    With enough items it takes two looks. Other answers at the end first count as the code beside
    it, and are then left out, so that people who give the code often cannot hide it.
    """
    if len(scale.names) < _ENOUGH_TO_ADJUST:  # either would make a true end look disordered
        return _is_milder(scale, end, scale.z, scale.answered, least_gap=0.25)
    at_end = end.chosen(scale)
    merged = scale.z - at_end * end.direction(scale) / scale.sd
    if _is_milder(scale, end, merged, scale.answered, least_gap=0.15):
        return True
    return _is_milder(scale, end, merged, scale.answered & ~at_end, least_gap=0.4)


def _is_milder(
    scale: Components, end: _EndCode, z: Floats, usable: Bools, least_gap: float
) -> bool:
    """Compare the mean rest scores at the end code and beside it."""
    rest, known = scale.rest_scores(z, usable)
    if len(scale.names) >= _ENOUGH_TO_ADJUST:
        # Careless respondents also tick rare end codes, so the least consistent third goes.
        squared_error = ((z - rest * scale.loadings) ** 2 * usable).sum(axis=1)
        misfit = squared_error / np.maximum(usable.sum(axis=1), 1)
        known &= (misfit <= np.quantile(misfit, 0.67))[:, None]
    found = _contrast(scale, end, rest, known)
    if found is None:
        return False
    is_lower = found.at_end < found.beside - max(3.0 * found.standard_error, least_gap)
    is_near_centre = found.at_end < max(found.beside / 2, 0.0) + 0.1
    return is_lower and is_near_centre


def _inner_contrast(scale: Components, end: _EndCode) -> _Contrast | None:
    """The contrast in rest scores that use neither end, with the average respondent at 0.

    People with an extreme style tick both ends, so their answers at the far end pull their rest
    scores away from this one. The inner categories alone say on which side of the trait they are.
    """
    inner = scale.answered & ~end.chosen(scale) & ~end.opposite_chosen(scale)
    z = _centred(scale.z, inner)
    z /= np.sqrt((z**2).sum(axis=0) / np.maximum(inner.sum(axis=0), 1) + 1e-12)
    rest, known = scale.rest_scores(z, inner)
    return _contrast(scale, end, _centred(rest, known & scale.answered), known)


def _centred(values: Floats, used: Bools) -> Floats:
    """Each column less the mean of its ``used`` entries, and 0 elsewhere."""
    return (values - (values * used).sum(axis=0) / np.maximum(used.sum(axis=0), 1)) * used


def _contrast(scale: Components, end: _EndCode, rest: Floats, known: Bools) -> _Contrast | None:
    """Pooled over the items. None if too few chose the end code, or the code beside it."""
    extremity = rest * end.direction(scale) * np.sign(scale.loadings)
    at_end, beside = end.chosen(scale) & known, end.neighbour_chosen(scale) & known
    n_end, n_beside = at_end.sum(axis=0), beside.sum(axis=0)
    precision = n_end * n_beside / np.maximum(n_end + n_beside, 1) * scale.salient
    if precision.sum() < 5:
        return None

    def mean_extremity(chosen: Bools) -> float:
        by_item = (extremity * chosen).sum(axis=0) / np.maximum(chosen.sum(axis=0), 1)
        return float(precision @ by_item / precision.sum())

    effective_n = min(precision.sum(), 2.0 * at_end.any(axis=1).sum())
    standard_error = float(extremity[known].std()) / math.sqrt(effective_n)
    return _Contrast(mean_extremity(at_end), mean_extremity(beside), standard_error)


def better_keys(scale: Components) -> dict[str, Code]:
    """Keyed items on which another option marks the able respondents better than the key.

    Each option's point-biserial correlation with the rest score is tested as ``z = r sqrt(n)``.
    """
    if all(keying.key is None for keying in scale.keyings):
        return {}
    rest, known = scale.rest_scores(scale.z, scale.answered)
    found = {}
    for j, keying in enumerate(scale.keyings):
        rows = known[:, j] & scale.answered[:, j]
        if keying.key is None or not keying.categories or rows.sum() < 30:
            continue
        chosen = scale.ticked[rows, j, None] == np.arange(len(keying.categories))
        share, ability = chosen.mean(axis=0), rest[rows, j] - rest[rows, j].mean()
        null_sd = np.sqrt(share * (1 - share) * ability.var() * rows.sum()) + 1e-12
        z = ability @ chosen / null_sd
        best = int(z.argmax())
        if z[best] > 2.5 and keying.categories[best] not in keying.right_options:
            found[scale.names[j]] = keying.categories[best]
    return found
