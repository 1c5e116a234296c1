"""Robust calibration: the items and `Attention`, each estimated in turn given the other.

The items are those of plain marginal ML, with each respondent weighted by their chance of having
been attentive. Styles enter only that chance, so without carelessness the items are the plain ones.
"""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from robirt.data import Responses
from robirt.fitting.attention import Learned, is_settled, judge_attention, learn_attention
from robirt.fitting.checks.content_free import repetition
from robirt.fitting.em import Solution, Specification, solve
from robirt.fitting.indicators import learn_indicators
from robirt.fitting.start import unchosen_cells
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.model import Model

LEARNING_ROWS = 6_000  # attention is learned from a sample of at most so many
_LEARNING_ANSWERS, _FEWEST_ROWS = 600_000, 300
_MOST_ROUNDS, _CYCLES_PER_ROUND = 30, 6


def learning_sample(responses: Responses) -> Responses:
    """On a long test each respondent tells more, so fewer will do."""
    enough = max(round(_LEARNING_ANSWERS / max(responses.row_size, 1)), _FEWEST_ROWS)
    return responses.sample(min(LEARNING_ROWS, enough))


def calibrate_robustly(responses: Responses, start: Model, spec: Specification) -> Solution:
    """Where the sample's correlations contradict the declared keying, both starts are tried."""
    sample = learning_sample(responses) if responses.is_fixed_form else responses
    unchosen = unchosen_cells(start, sample.category_counts(), spec)
    rough = replace(spec.rough(), correlated=False, unchosen=unchosen)
    starts = [start]
    if any(item.keying.reverse for item in start) and any(item.slope < 0 for item in start):
        starts.append(_as_keyed(start, spec))
    fits = (_alternate(sample, items, rough) for items in starts)
    best = max(fits, key=attrgetter("log_likelihood"))
    if len(sample) < len(responses):
        best = judge_attention(responses, best.model)
    solution = solve(responses, best.model, spec, "Calibrating", best.p_attentive)
    return replace(solution, items=learn_indicators(learning_sample(sample), solution.items))


def _as_keyed(items: Model, spec: Specification) -> Model:
    """Many bots can turn the correlations round, but not what the items mean."""
    keyed = (i if i.name in spec.fixed else replace(i, slopes=(abs(i.slope),)) for i in items)
    return replace(items, items=tuple(keyed))


def _alternate(sample: Responses, start: Model, spec: Specification) -> Learned:
    # Bots who draw one pattern agree so well that items fitted to them would never let them go.
    unpatterned = repetition(sample) == 0
    if any(item.keying.reverse for item in start) and unpatterned.sum() >= FEWEST_RESPONDENTS:
        weights = np.where(unpatterned, 1.0, 0.0)
        start = (
            start if unpatterned.all() else solve(sample, start, spec, "Calibrating", weights).items
        )
    learned = learn_attention(sample, start, _CYCLES_PER_ROUND)
    for _ in range(_MOST_ROUNDS):
        weights = learned.p_attentive
        items = solve(sample, learned.model, spec, "Calibrating", weights).items
        learned = learn_attention(sample, items, _CYCLES_PER_ROUND)
        if is_settled(weights, learned.p_attentive):
            break
    return learned
