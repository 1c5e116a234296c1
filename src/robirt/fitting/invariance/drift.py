"""Drift: whether each anchor still works as its given parameters say, beside the other anchors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.errors import listing, warn
from robirt.fitting.assumptions import SHARED_SLOPE_MODELS
from robirt.fitting.attention import judge_attention
from robirt.fitting.em import Solution, Specification
from robirt.fitting.invariance.anchors import Invariance, adjusted, chi_square_p
from robirt.fitting.invariance.multigroup import MultiGroup
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.items import ItemTable

FALSE_DISCOVERIES = 0.05
# Given parameters are estimates too, or every anchor would drift in a large enough sample. They
# are taken to rest on the 500 answers that are commonly asked of a calibration. A Rasch anchor
# must then move by about 0.3 logits at least, which is also the usual rule in linking.
EARLIER_ANSWERS = 500
_ROWS = 10 * EARLIER_ANSWERS  # more would add little to a test
_MOST_CELLS = 2_000


class Drift(NamedTuple):
    item: str
    displacement: float  # how much harder it has become at the sample's mean, in units of theta
    p: float
    drifted: bool
    freed: bool


def anchor_drift(responses: Responses, solution: Solution, may_free: bool) -> list[Drift]:
    """Test the fixed items of ``solution``, and choose those to set free."""
    model, spec = solution.items, solution.spec
    if not spec.fixed:
        return []
    sample = responses.representative(_ROWS * responses.sparsity)
    weights: Floats = np.ones(len(sample))
    if model.attention is not None:
        weights = judge_attention(sample, model).p_attentive
    return [
        drift
        for scale in model.scales.values()
        for drift in _of_scale(scale, spec, sample, weights, may_free)
    ]


def _of_scale(
    scale: ItemTable, spec: Specification, sample: Responses, weights: Floats, may_free: bool
) -> Iterator[Drift]:
    counts = sample.category_counts()
    is_anchor = np.array([name in spec.fixed for name in scale.names])
    n_answers = np.array([counts[name].sum() for name in scale.names])
    anchors = np.flatnonzero(is_anchor & (n_answers >= FEWEST_RESPONDENTS)).tolist()
    if len(anchors) < 2 or len(scale) < 3:
        return
    if scale.n_cells > _MOST_CELLS:
        warn(f"A scale of over {_MOST_CELLS:,} parameters has its anchors held, and not tested.")
        return
    fixed_slopes = spec.fixed_slopes | spec.tied
    fixed_slopes |= {item.name for item in scale if item.model in SHARED_SLOPE_MODELS}
    likelihood = MultiGroup(scale, [sample], [weights], fixed_slopes, spec.restrained)
    item, size = likelihood.item_of_value, likelihood.vector.size
    always = np.flatnonzero((likelihood.is_free & ~is_anchor[item]) | (item < 0))
    own = {j: size + np.flatnonzero(likelihood.may_differ & (item == j)) for j in anchors}
    inflation = 1 + n_answers / sample.design_effect / EARLIER_ANSWERS
    model = Invariance.fit(likelihood, always, own, inflation).purified(FALSE_DISCOVERIES)

    tests = model.quick_tests()
    p = chi_square_p(np.array([t.statistic for t in tests]), np.array([t.df for t in tests]))
    for j, test, own_p, fdr in zip(anchors, tests, p.tolist(), adjusted(p), strict=True):
        slope, *intercepts = test.released[1, item == j][: scale[j].n_categories]
        change = slope * test.released[:, -2].sum() + np.mean(intercepts)
        displacement = float(-change / (scale[j].slope or np.nan))
        drifted = bool(fdr <= FALSE_DISCOVERIES) or j in model.released
        # Without new items there is nothing to link, and the items are wanted as they are.
        freed = may_free and j in model.released and not is_anchor.all()
        yield Drift(scale.names[j], displacement, own_p, drifted, freed)


def report_drift(drifts: Sequence[Drift]) -> None:
    def named(some: list[Drift]) -> str:
        return listing((f"{drift.item} ({drift.displacement:+.2f})" for drift in some), 20)

    if freed := [drift for drift in drifts if drift.freed]:
        warn(
            f"{len(freed)} of {len(drifts)} anchors have drifted, and were set free and estimated "
            f"again: {named(freed)}. A positive displacement means harder. --keep-anchors holds "
            "them as given."
        )
    if held := [drift for drift in drifts if drift.drifted and not drift.freed]:
        warn(
            f"These anchors have drifted, but are held as given: {named(held)}. A positive "
            "displacement means harder. Leave those that you doubt out of the item table."
        )
