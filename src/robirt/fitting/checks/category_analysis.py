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
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.fitting.checks.components import Components
from robirt.fitting.checks.content_free import Views
from robirt.model.items import Code

_STANDARD_ERRORS = 2.5  # at worst, a true end is doubted about once in 160 times
_FEWEST_CHOOSERS = 5
_RARE, _COMMON = 0.1, 0.2  # of the answers: "don't know" is mostly the one, and seldom the other
_NOWHERE = -2  # equal to no tick, nor to the mark of a blank


@dataclass(frozen=True)
class _EndCode:
    """The lowest (``side`` -1) or highest (1) code of some rating items."""

    code: Code
    side: int
    tick: Ints  # on each item
    width: int = 1  # 2 takes the code before it too, as with 8 "don't know" and 9 "refused"

    def chosen(self, scale: Components) -> Bools:
        inner = self.tick - self.side * (self.width - 1)
        return ((scale.ticked == self.tick) | (scale.ticked == inner)) & (self.tick >= 0)

    def share(self, scale: Components) -> float:
        return self.chosen(scale).sum() / max(scale.answered[:, self.tick >= 0].sum(), 1)

    def neighbour_chosen(self, scale: Components) -> Bools:
        return np.equal(scale.ticked, self.tick - self.side * self.width) & (self.tick >= 0)

    def opposite_chosen(self, scale: Components) -> Bools:
        last = np.array([keying.n_categories - 1 for keying in scale.keyings])
        return np.equal(scale.ticked, last - self.tick) & (self.tick >= 0)

    def direction(self, scale: Components) -> Ints:
        """On each item: 1 if the code is the highest category after reversal, or else -1."""
        return self.side * np.where([keying.reverse for keying in scale.keyings], -1, 1)


class _Contrast(NamedTuple):
    """Mean rest scores, signed towards one end, with the average respondent at 0."""

    at_end: float
    beside: float
    error_at_end: float
    error_of_gap: float

    @property
    def falls_back(self) -> bool:
        """Those at the code are milder than those beside it, and nearer the average than them."""
        is_milder = self.beside - self.at_end > _STANDARD_ERRORS * self.error_of_gap
        return is_milder and self.at_end < max(self.beside / 2, 2 * self.error_at_end)


def unordered_end_code(views: Views) -> tuple[Code, list[str]] | None:
    """An end code that does not mark the most extreme respondents, and its items."""
    gaps: dict[int, float] = {}
    ends = list(_end_codes(views.everyone))
    for k, end in enumerate(ends):
        if _occurs_only_in_runs(views.everyone, end):
            gaps[k] = math.inf
        elif found := _confirmed_fall(views, end):
            gaps[k] = found.beside - found.at_end
    if not gaps:
        return None
    # A false end blurs the rest scores, and so can cast doubt on the true one opposite.
    end = ends[max(gaps, key=gaps.__getitem__)]
    return end.code, [views.everyone.names[j] for j in np.flatnonzero(end.tick >= 0)]


def _confirmed_fall(views: Views, end: _EndCode) -> _Contrast | None:
    """The rest score must fall back both with and without those who seem to tick at random.

    Those who favour the ends give few inner answers, and untypical ones. So the more common the
    code, the more firmly the rest score with the ends must agree.
    """
    scale = views.attentive
    found = _contrast(scale, end)
    if not (found and found.falls_back):
        return None
    again, whole = _contrast(views.unpatterned, end), _contrast(scale, end, with_ends=True)
    if not (again and again.falls_back and whole):
        return None
    chosen = end.chosen(scale)
    if 2 * (chosen & scale.in_run).sum() > chosen.sum():  # it may be straight-liners' code
        outside = _contrast(scale.without_runs, end)
        if not (outside and outside.falls_back):
            return None
    share = end.share(scale)
    if share > _COMMON:
        return found if whole.falls_back else None
    is_plain = found.beside - found.at_end > 2 * _STANDARD_ERRORS * found.error_of_gap
    return found if share < _RARE or is_plain or whole.at_end < whole.beside else None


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
        if side > 0 and isinstance(code, int) and tick[items].min() > 2:
            pair = _EndCode(code, side, tick, width=2)
            if pair.share(scale) <= _COMMON:  # or else too few answers are left to judge it by
                yield pair


def _occurs_only_in_runs(scale: Components, end: _EndCode) -> bool:
    """Whether the code fills stretches, like a mark for skipped pages, and nothing else."""
    at_end, beside, outside_runs = end.chosen(scale), end.neighbour_chosen(scale), ~scale.in_run
    few = min(0.03 * at_end.sum(), 0.01 * (beside & outside_runs).sum())
    is_rare = (at_end & outside_runs).sum() < few
    n_respondents = at_end.any(axis=1).sum()
    return bool(is_rare and n_respondents >= 2 and beside[outside_runs].mean() > 0.05)


def _contrast(scale: Components, end: _EndCode, with_ends: bool = False) -> _Contrast | None:
    """The mean of the other answers, among those at the end code and those beside it.

    The means are over pairs of answers, and leave out those at either end. If the categories are
    ordered, such a mean cannot fall from one to the next, whatever else was left out. People with
    an extreme style tick both ends, so the inner categories alone say on which side they are.
    ``with_ends`` keeps all answers, and counts the end code as the one beside it.
    """
    at_end, beside = end.chosen(scale), end.neighbour_chosen(scale)
    has_inner_pair = np.array([keying.n_categories > 3 for keying in scale.keyings])
    used = scale.answered & ~at_end & ~(end.opposite_chosen(scale) & has_inner_pair)
    z = scale.z
    if with_ends:
        used, z = scale.answered, z - at_end * end.width * end.direction(scale) / scale.sd
    counts = np.maximum(used.sum(axis=0), 1)
    z = (z - (z * used).sum(axis=0) / counts) * used
    z /= np.sqrt((z**2).sum(axis=0) / counts + 1e-12)
    loadings = np.copysign(np.maximum(np.abs(scale.loadings), 0.05), scale.loadings)
    terms, weights = z * loadings, used * loadings**2
    rest = (terms.sum(axis=1, keepdims=True) - terms) * end.direction(scale) * np.sign(loadings)
    rest_weights = weights.sum(axis=1, keepdims=True) - weights
    n_end, n_beside = ((chosen * rest_weights).sum(axis=0) + 1e-12 for chosen in (at_end, beside))
    precision = n_end * n_beside / (n_end + n_beside) * loadings**2
    informative = (chosen & (rest_weights > 1e-9) for chosen in (at_end, beside))
    if min(chosen.any(axis=1).sum() for chosen in informative) < _FEWEST_CHOOSERS:
        return None
    precision /= precision.sum()

    def pooled_mean(chosen: Bools, n: Floats) -> tuple[float, Floats, float]:
        """Over the items, with each respondent's influence, and its variance from noise alone."""
        means = (rest * chosen).sum(axis=0) / n
        influence = ((rest - means * rest_weights) * chosen / n) @ precision
        noise = ((chosen * np.sqrt(rest_weights) / n) @ precision) ** 2
        return float(precision @ means), influence, float(noise.sum())

    outer, on_outer, outer_noise = pooled_mean(at_end, n_end)
    inner, on_inner, inner_noise = pooled_mean(beside, n_beside)
    # A sandwich estimate is too small when it rests on a few respondents.
    variance = max(float(on_outer @ on_outer), outer_noise)
    of_gap = max(float(((on_outer - on_inner) ** 2).sum()), outer_noise + inner_noise)
    return _Contrast(outer, inner, math.sqrt(variance), math.sqrt(of_gap))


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
