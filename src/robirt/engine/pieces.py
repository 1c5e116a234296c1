"""Tabulate curves as piecewise polynomials, which the kernels add up and solve.

The range of theta is cut into equal intervals. Within one, every cell's curve is a polynomial of
degree 7 in the same coordinate ``u`` from -1 to 1, so a respondent's sum of curves is a sum of
coefficients. Where a curve has a kink or a jump, or bends too sharply, that cell's interval is a
chain of shorter pieces, each exact on its own stretch.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.model.items import CurveFunction, ItemGroup, ItemTable

TERMS = 8
STEPS = 4  # per interval
CHAINED = 1 << 31
MARGIN = 16  # spare envelope steps at each end

_NODES = chebyshev.chebpts1(TERMS)
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_NODES, TERMS - 1)).T
_TO_POWERS = np.array([np.pad(chebyshev.cheb2poly(np.eye(k + 1)[k]), (0, 7 - k)) for k in range(8)])
_POWERS = np.arange(TERMS)
_BINOMIAL = np.array([[math.comb(n, k) for k in _POWERS] for n in _POWERS], dtype=float)
_MOST_HALVINGS = 7


class Pieces(NamedTuple):
    """Curves as polynomials, found by step (a quarter of an interval) and cell.

    ``piece_at`` names the piece that holds at the start of the step, plus ``CHAINED`` when it ends
    within the step and goes on in ``following`` and the rows after that. A ``plain`` table has no
    chains, and its piece is ``interval * cells + cell``. Where the curves ignore the answer, an
    item's cells share their pieces, and one more cell holds the total over all ``n_items``;
    otherwise that is -1.
    """

    coefficients: Floats  # (pieces, curves * TERMS), lowest power first
    end: Floats  # the ``u`` at which each piece ends, and 8 spare
    following: Ints
    piece_at: Ints  # (steps, cells)
    envelope: Floats  # (cells, 2 * steps): the first curve's least and greatest value; or empty
    n_items: int
    n_intervals: int
    low: float
    high: float
    plain: bool

    @property
    def n_curves(self) -> int:
        return self.coefficients.shape[1] // TERMS


class _Spans(NamedTuple):
    """Stretches of ``u`` on which a unit is one polynomial. A unit is a cell, or else an item."""

    unit: Ints
    interval: Ints
    start: Floats
    end: Floats

    def take(self, which: np.ndarray) -> "_Spans":
        return _Spans(*(column[which] for column in self))


def tabulate_pieces(
    items: ItemTable,
    curves: CurveFunction,
    bounds: tuple[float, float],
    *,
    kinks: CurveFunction | None = None,
    per_item: bool = False,
    envelope: bool = False,
) -> Pieces:
    """Fit ``curves``, which stacks its curves on a leading axis, within ``bounds``.

    ``kinks`` stacks smooth functions that are zero where the curves have a kink or a jump.
    ``per_item`` says that the curves do not depend on the answer. ``envelope`` speeds up long
    walks to a root of the first curve.
    """
    steepest = max(float(np.abs(group.slope).max()) for group in items.groups)
    n_intervals = math.ceil((bounds[1] - bounds[0]) * min(max(steepest, 2.5), 8.0) / 0.8)
    edges = np.linspace(bounds[0], bounds[1], n_intervals + 1)
    n_units = len(items) if per_item else items.n_cells

    whole: Floats | None = None
    chains: list[tuple[_Spans, Floats]] = []
    for batch in items.batches(n_intervals * TERMS):
        units = batch.index if per_item else batch.cells.ravel()
        fitter = _Fitter(batch, curves, edges, per_item)
        first, spans, polynomials = fitter.fit(kinks)
        if whole is None:
            whole = np.empty((n_intervals, n_units, first.shape[-1]))
        whole[:, units] = first
        chains.append((spans._replace(unit=units[spans.unit]), polynomials))
    assert whole is not None

    spans = _join([spans for spans, _ in chains])
    polynomials = np.concatenate([p for _, p in chains])
    unit_of_cell = np.arange(n_units)
    if per_item:
        whole, spans, polynomials = _with_total(whole, spans, polynomials)
        unit_of_cell = np.append(items.item_of_cell, n_units)
    coefficients, end, following, piece_at = _link(whole, spans, polynomials)
    return Pieces(
        coefficients,
        end,
        following,
        np.ascontiguousarray(piece_at[:, unit_of_cell]),
        _envelope(whole, spans, polynomials) if envelope else np.zeros((0, 0), np.float32),
        len(items) if per_item else -1,
        n_intervals,
        float(bounds[0]),
        float(bounds[1]),
        plain=not (per_item or len(polynomials)),
    )


def _in_order(spans: _Spans, polynomials: Floats) -> tuple[_Spans, Floats]:
    order = np.lexsort((spans.start, spans.unit, spans.interval))
    return spans.take(order), polynomials[order]


def _link(whole: Floats, spans: _Spans, polynomials: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """Lay the pieces out in rows, a chain's first in the place of its whole interval's."""
    spans, polynomials = _in_order(spans, polynomials)
    n_intervals, n_units, _ = whole.shape
    n_first, later = n_intervals * n_units, spans.start > -1
    rows = np.where(later, n_first + np.cumsum(later) - 1, spans.interval * n_units + spans.unit)
    n_pieces = n_first + int(later.sum())
    coefficients = aligned_zeros((n_pieces, whole.shape[-1]))
    coefficients[:n_first] = whole.reshape(n_first, -1)
    coefficients[rows] = polynomials
    end, following = np.ones(n_pieces + 8), np.zeros(n_pieces, np.uint32)
    end[rows], following[rows[:-1]] = spans.end, rows[1:]

    piece_at = np.arange(n_first, dtype=np.uint32).reshape(n_intervals, 1, n_units).repeat(STEPS, 1)
    edges = np.linspace(-1, 1, STEPS + 1)
    span, step = np.nonzero(
        (spans.start[:, None] <= edges[:-1]) & (edges[:-1] < spans.end[:, None])
    )
    ends_within = spans.end[span] < edges[step + 1]
    piece_at[spans.interval[span], step, spans.unit[span]] = rows[span] + CHAINED * ends_within
    return coefficients, end, following, piece_at.reshape(-1, n_units)


def _with_total(whole: Floats, spans: _Spans, polynomials: Floats) -> tuple[Floats, _Spans, Floats]:
    """Add a unit for the sum of all units: its chain changes wherever one of theirs does."""
    spans, polynomials = _in_order(spans, polynomials)
    first, later = spans.start == -1, np.flatnonzero(spans.start > -1)
    whole[spans.interval[first], spans.unit[first]] = polynomials[first]
    total = whole.sum(axis=1)
    parts, sums = [spans], [polynomials]
    for interval in np.unique(spans.interval):
        changes = later[spans.interval[later] == interval]
        changes = changes[np.argsort(spans.start[changes], kind="stable")]
        starts = np.append(-1.0, spans.start[changes])
        place = np.full(len(starts), whole.shape[1]), np.full(len(starts), interval)
        parts.append(_Spans(*place, starts, np.append(starts[1:], 1.0)))
        sums.append(np.vstack([total[interval], polynomials[changes] - polynomials[changes - 1]]))
        np.cumsum(sums[-1], axis=0, out=sums[-1])
    return np.concatenate([whole, total[:, None]], axis=1), _join(parts), np.concatenate(sums)


def _join(parts: list[_Spans]) -> _Spans:
    return _Spans(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class _Fitter:
    """Fits the units of one batch of items."""

    def __init__(
        self, batch: ItemGroup, curves: CurveFunction, edges: Floats, per_item: bool
    ) -> None:
        self.batch, self.curves, self.edges = batch, curves, edges
        self.units_per_item = 1 if per_item else batch.n_categories

    def theta(self, interval: Ints, u: Floats) -> Floats:
        return self.edges[interval][:, None] + (u + 1) * (self.edges[1] - self.edges[0]) / 2

    def fit(self, kinks: CurveFunction | None) -> tuple[Floats, _Spans, Floats]:
        """Polynomials for whole intervals, and the chains that replace those that will not do."""
        n_intervals, n_items = len(self.edges) - 1, len(self.batch.index)
        theta = self.theta(np.arange(n_intervals), _NODES).ravel()
        values = self.curves(self.batch.curves(theta))
        values = np.broadcast_to(values, (len(values), n_items, self.units_per_item, len(theta)))
        series = (values.reshape(-1, TERMS) @ _TO_CHEBYSHEV).reshape(len(values), -1, TERMS)
        powers = (series @ _TO_POWERS).reshape(len(values), -1, n_intervals, TERMS)
        whole = powers.transpose(2, 1, 0, 3).reshape(n_intervals, powers.shape[1], -1)

        # Places number the units' intervals in a row; a cut is a place plus a fraction of it.
        cuts = self._find_kinks(kinks) if kinks else np.zeros(0)
        rough = np.setdiff1d(np.flatnonzero(_too_rough(series)), cuts.astype(int))
        spans = _cut(np.concatenate([cuts, rough + 0.5]), n_intervals)
        done = [(spans.take(np.arange(0)), np.zeros((0, whole.shape[-1])))]
        for halvings in range(_MOST_HALVINGS + 1):
            if not len(spans.unit):
                break
            series = self._series(spans)
            again = _too_rough(series) & (halvings < _MOST_HALVINGS)
            done.append((spans.take(~again), _to_powers(series[:, ~again], spans.take(~again))))
            spans = spans.take(again)
            middle = (spans.start + spans.end) / 2
            spans = _join([spans._replace(end=middle), spans._replace(start=middle)])
        return whole, _join([s for s, _ in done]), np.concatenate([p for _, p in done])

    def _series(self, spans: _Spans) -> Floats:
        """Chebyshev coefficients on each span: (curves, spans, TERMS)."""
        u = spans.start[:, None] + (_NODES + 1) * (spans.end - spans.start)[:, None] / 2
        item, category = np.divmod(spans.unit, self.units_per_item)
        values = self.curves(self.batch.take(item).curves(self.theta(spans.interval, u)))
        category = np.minimum(category, values.shape[2] - 1)
        return values[:, np.arange(len(item)), category] @ _TO_CHEBYSHEV

    def _find_kinks(self, kinks: CurveFunction) -> Floats:
        n_intervals = len(self.edges) - 1
        grid = np.linspace(self.edges[0], self.edges[-1], 2 * n_intervals + 1)
        margins = kinks(self.batch.curves(grid))
        which, item, category, left = np.nonzero(np.diff(margins > 0))
        old, new = grid[left], grid[left + 1]
        f_old, f_new = (margins[which, item, category, at] for at in (left, left + 1))
        crossing = self.batch.take(item)
        for _ in range(8):  # secant steps, kept inside the bracket
            slope = np.where(f_new != f_old, f_new - f_old, np.inf)
            step = f_new * (new - old) / slope
            old, f_old, new = new, f_new, np.clip(new - step, grid[left], grid[left + 1])
            if not (np.abs(step) > 1e-9).any():
                break
            f_new = kinks(crossing.curves(new[:, None]))[which, np.arange(len(item)), category, 0]
        place = (new - self.edges[0]) / (self.edges[1] - self.edges[0])
        place = np.clip(place, 0, n_intervals - 1e-10)
        if margins.shape[2] == self.units_per_item:
            return (item * self.units_per_item + category) * n_intervals + place
        units = item[:, None] * self.units_per_item + np.arange(self.units_per_item)
        return (units * n_intervals + place[:, None]).ravel()


def _too_rough(series: Floats) -> np.ndarray:
    size = np.abs(series[..., 0]) + np.abs(series[..., 1])
    return (np.abs(series[..., -1]) > 5e-7 * np.maximum(size, 0.1)).any(axis=0)


def _cut(cuts: Floats, n_intervals: int) -> _Spans:
    """The spans into which ``cuts`` divide their places. Cuts that all but coincide are merged."""
    cuts = np.sort(cuts)
    cuts = cuts[(np.diff(cuts, prepend=-1) > 1e-9) & (np.abs(cuts - np.rint(cuts)) > 1e-9)]
    starts = np.union1d(cuts, np.floor(cuts))
    place = starts.astype(int)
    ends = np.minimum(np.append(starts[1:], np.inf), place + 1)
    return _Spans(*np.divmod(place, n_intervals), 2 * (starts - place) - 1, 2 * (ends - place) - 1)


def _to_powers(series: Floats, spans: _Spans) -> Floats:
    """Each span's series in powers of the whole interval's ``u``: (spans, curves * TERMS)."""
    middle, half = (spans.start + spans.end) / 2, (spans.end - spans.start) / 2
    shrink = half[:, None] ** _POWERS
    # On a very short span the high terms are rounding noise, which the rewriting would blow up.
    local = ((series * (shrink > 1e-14)) @ _TO_POWERS) / shrink
    shifts = (-middle)[:, None] ** _POWERS
    shift = _BINOMIAL * shifts[:, np.maximum(_POWERS[:, None] - _POWERS, 0)]
    return (local.transpose(1, 0, 2) @ shift).reshape(len(half), len(series) * TERMS)


def _envelope(whole: Floats, spans: _Spans, polynomials: Floats) -> Floats:
    """Each cell's least and greatest value on each step, side by side. Their sums bound the sum."""
    n_intervals, n_cells, _ = whole.shape
    table = np.zeros((n_cells, n_intervals + 2 * MARGIN // STEPS, STEPS, 2), np.float32)
    inner = table[:, MARGIN // STEPS : -MARGIN // STEPS]
    u = np.linspace(-1, 1, STEPS + 1)
    values = whole[..., :TERMS].transpose(1, 0, 2) @ (u ** _POWERS[:, None])
    clipped = np.clip(u, spans.start[:, None], spans.end[:, None])
    chained = np.einsum("psk,pk->ps", clipped[..., None] ** _POWERS, polynomials[:, :TERMS])
    touched = np.diff(clipped) > 0
    for side, (pick, neutral) in enumerate([(np.minimum, np.inf), (np.maximum, -np.inf)]):
        inner[..., side] = pick(values[..., :-1], values[..., 1:])
        inner[spans.unit, spans.interval, :, side] = neutral
        extremes = np.where(touched, pick(chained[:, :-1], chained[:, 1:]), neutral)
        pick.at(inner[..., side], (spans.unit, spans.interval), extremes)
    return table.reshape(n_cells, -1)


def tabulate_nodes(items: ItemTable, curves: CurveFunction, theta: Floats) -> Floats:
    """Stacked ``curves`` at ``theta`` in single precision: (cells, curves * nodes)."""
    values = items.tabulate(curves, theta)
    table = aligned_zeros((items.n_cells, len(values), len(theta)), np.float32)
    table[...] = values.transpose(1, 0, 2)
    return table.reshape(items.n_cells, -1)
