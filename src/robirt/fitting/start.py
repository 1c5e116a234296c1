"""Starting values, from the link between factor analysis and the normal ogive (Lord, 1980).

An item with the loading ``r`` has the slope ``a = D r / sqrt(1 - r^2)``. Its intercepts are the
logits of its observed shares, times ``sqrt(1 + (a / 1.7)^2)``, which undoes the flattening that
comes from averaging over the trait. Categories attenuate ``r``, so D is taken as 1.9, not 1.7.
An item that only the abler reach is harder than its shares say, by the mean trait of those people.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.drafting.doubts import Doubt, refuse
from robirt.fitting.assumptions import SHARED_SLOPE_MODELS, UNIT_SLOPE_MODELS, Assumptions
from robirt.fitting.checks.category_analysis import better_keys
from robirt.fitting.checks.components import MOST_ITEMS, Components
from robirt.fitting.checks.content_free import Sample
from robirt.fitting.checks.findings import (
    check_correlations_identified,
    check_identified,
    check_sample_size,
    constant_items,
    scale_findings,
    scale_label,
)
from robirt.fitting.em import Specification
from robirt.model.items import MODELS, Code, Item, ItemTable, Keying

_USUAL_LOADING, _LEAST_SLOPE = 0.5, 0.3
_LOWER_ASYMPTOTE, _UPPER_ASYMPTOTE = 0.18, 0.95


@dataclass
class Start:
    """Where EM begins and what it estimates, with what was noticed about the items."""

    items: ItemTable
    spec: Specification
    set_aside: list[str]
    better_keys: dict[str, Code] = field(default_factory=dict)


def starting_values(responses: Responses, assumed: Assumptions) -> Start:
    """Check each scale, and give its items their first parameters."""
    counts = responses.category_counts()
    check_sample_size(counts)
    fixed = assumed.anchor_items()
    constant = constant_items(counts, fixed)
    sample = Sample(responses, assumed.keyed)

    items: dict[str, Item] = {}
    tied: set[str] = set()
    fixed_slopes: set[str] = set()
    doubtful_keys: dict[str, Code] = {}
    doubts: list[Doubt] = []
    for scale, columns in _columns_by_scale(responses, assumed, fixed, constant).items():
        names = [responses.names[j] for j in columns]
        anchors = [fixed[name] for name in names if name in fixed]
        label = scale_label(scale)
        check_identified(label, len(columns), anchors, counts)
        loadings: Floats = np.full(len(columns), _USUAL_LOADING)
        levels: Floats = np.zeros(len(columns))
        borrowed: list[int] = []
        if 1 < len(columns) <= MOST_ITEMS:
            views = sample.views(columns)
            components = views.attentive
            findings = scale_findings(label, views, counts, assumed, bool(anchors))
            doubts += [finding.doubt for finding in findings]
            components.loadings *= _direction(components, anchors)
            loadings = np.where(components.salient, components.loadings, abs(components.loadings))
            loadings[components.gates] = _USUAL_LOADING
            levels = components.reached_by
            borrowed = [] if anchors else [columns[k] for k in _gates_and_partner(components)]
            doubtful_keys |= better_keys(components)
        is_pair = len(columns) == 2 and not anchors  # which tells only the product of its slopes
        for j, name, loading, level in zip(columns, names, loadings, levels, strict=True):
            if name in fixed:
                items[name] = replace(fixed[name], scale=scale)
                continue
            model, shares_slope = assumed.model_for(name, len(counts[name]), anchors)
            slope = _slope(loading)
            given_slope = _slope_from(anchors, model) if shares_slope else None
            if shares_slope or is_pair or j in borrowed:
                slope = float(np.sign(slope))
                (fixed_slopes if given_slope else tied).add(name)
            item = _item(name, model, slope, counts[name], scale, responses.keyings[j])
            item = replace(item, slopes=(item.slope * (given_slope or 1.0),))
            shifted = np.array(item.intercepts) - item.slope * level
            items[name] = replace(item, intercepts=tuple(shifted.tolist()))

    refuse(doubts, advise=not assumed.declared)
    table = ItemTable(tuple(items[name] for name in responses.names if name in items))
    if assumed.correlated:
        check_correlations_identified(responses, table)
    held = frozenset(fixed.keys() & items.keys())
    spec = Specification(held, frozenset(fixed_slopes), frozenset(tied))
    spec = replace(spec, unchosen=unchosen_cells(table, counts, spec))
    return Start(table, spec, constant, doubtful_keys)


def unchosen_cells(
    items: ItemTable, counts: Mapping[str, Floats], spec: Specification
) -> tuple[int, ...]:
    """The categories of estimated items that nobody chose."""
    return tuple(
        int(first + category)
        for name, first in zip(items.names, items.first_cell, strict=True)
        if name not in spec.fixed
        for category in np.flatnonzero(counts[name] == 0)
    )


def _gates_and_partner(scale: Components) -> list[int]:
    """The data do not tell a gate's slope, so it shares that of the scale's median item."""
    is_gate = scale.gates
    others = np.flatnonzero(~is_gate)
    if is_gate.all() or not is_gate.any():
        return []
    median = others[np.argsort(np.abs(scale.loadings[others]))[len(others) // 2]]
    return [*np.flatnonzero(is_gate).tolist(), int(median)]


def _columns_by_scale(
    responses: Responses, assumed: Assumptions, fixed: Mapping[str, Item], constant: Sequence[str]
) -> dict[str | None, list[int]]:
    """A scale whose items are all ``constant`` is listed too, with no columns."""
    columns: dict[str | None, list[int]] = defaultdict(list)
    for j, name in enumerate(responses.names):
        own = columns[assumed.scale_of(name, fixed)]
        if name not in constant:
            own.append(j)
    return columns


def _direction(scale: Components, anchors: Sequence[Item]) -> int:
    """-1 to turn the trait round. It follows the anchors, or else the items not reversed.

    Where no item is reversed, or every item, it follows their majority.
    """
    forward = np.array([not keying.reverse for keying in scale.keyings])
    if anchors:
        agreement = sum(scale.loadings[scale.names.index(a.name)] * a.slope for a in anchors)
    elif not forward.all():
        agreement = scale.loadings[forward].sum()
    else:
        return 1
    return -1 if agreement < 0 else 1


def _slope_from(anchors: Sequence[Item], model: str) -> float | None:
    """The slope that the anchors set for a new item without one of its own, if they set any."""
    is_unit = model in UNIT_SLOPE_MODELS
    kinds = UNIT_SLOPE_MODELS if is_unit else SHARED_SLOPE_MODELS
    if len(slopes := {abs(item.slope) for item in anchors if item.model in kinds}) == 1:
        return slopes.pop()
    return 1.0 if anchors and is_unit else None


def _slope(loading: float) -> float:
    slope = 1.9 * loading / (1 - loading**2) ** 0.5
    return float(np.copysign(max(abs(slope), _LEAST_SLOPE), slope))


def _item(
    name: str, model: str, slope: float, counts: Floats, scale: str | None, keying: Keying
) -> Item:
    lower = _LOWER_ASYMPTOTE if model in ("3pl", "4pl") else 0.0
    upper = _UPPER_ASYMPTOTE if model == "4pl" else 1.0
    shares = (counts + 0.5) / (counts + 0.5).sum()
    if lower:  # guessing inflates the share of right answers, and attenuates the loading
        knowing = np.clip((shares[1] - lower) / (upper - lower), 0.08, 0.98)
        shares, slope = np.array([1 - knowing, knowing]), slope * 1.3
    if model in ("gpcm", "pcm") and abs(slope) != 1:  # the slope applies at every step
        slope /= (len(counts) - 1) ** 0.5
    intercepts = MODELS[model].starting_intercepts(shares[None])[0] * np.hypot(1, slope / 1.7)
    return Item(name, model, (slope,), tuple(intercepts.tolist()), lower, upper, scale, keying)
