"""From the odds of the hypotheses to the one verdict that scores, flags and the report share."""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Hypothesis
from robirt.scoring.mixture.evidence import probabilities

ATTENTIVE = "attentive"
# Each hypothesis's name in results, and its name when the habit is straight-lining.
_NAMES = {
    Hypothesis.ATTENTIVE: (ATTENTIVE, ATTENTIVE),
    Hypothesis.THROUGHOUT: ("content_blind", "straight_lining"),
    Hypothesis.LATE: ("late_lapse", "straight_lining"),
    Hypothesis.EARLY: ("early_lapse", "early_straight_lining"),
    **dict.fromkeys(SCATTERED_RATES, ("scattered_lapses", "scattered_lapses")),
    Hypothesis.MISSED_REVERSALS: ("missed_reversals", "missed_reversals"),
    Hypothesis.FAILED_CHECKS: ("failed_checks", "failed_checks"),
    Hypothesis.SPED_UP: ("sped_up", "sped_up"),
}
BEHAVIOURS = tuple(dict.fromkeys(name for names in _NAMES.values() for name in names))
_CODES = np.array([[BEHAVIOURS.index(name) for name in _NAMES[h]] for h in Hypothesis], np.uint8)

# The hypotheses under which some answers are bad and others good, grouped as they are named.
_PARTIAL = [
    [Hypothesis.LATE],
    [Hypothesis.EARLY],
    list(SCATTERED_RATES),
    [Hypothesis.MISSED_REVERSALS],
]
PARTIAL = [hypothesis for group in _PARTIAL for hypothesis in group]
# Those under which the answers count as they stand.
UNCORRECTED = [Hypothesis.ATTENTIVE, Hypothesis.FAILED_CHECKS, Hypothesis.SPED_UP]
_DROPPABLE = [*_PARTIAL, [Hypothesis.SPED_UP]]


def within_window(log_odds: Floats) -> Floats:
    """The log-odds without the partial lapses that lie outside Occam's window."""
    return _without(log_odds, _DROPPABLE, 1 / priors.OCCAM_WINDOW)


def decisive(log_odds: Floats) -> Floats:
    """The log-odds with only the partial lapses beside which attentiveness lies outside it."""
    return _without(log_odds, [PARTIAL], priors.OCCAM_WINDOW)


def _without(log_odds: Floats, groups: list[list[Hypothesis]], least_odds: float) -> Floats:
    kept = log_odds.copy()
    for group in groups:
        together = log_odds[:, group[0]] if len(group) == 1 else probabilities(kept[:, group])[1]
        dropped = together < math.log(least_odds)
        for hypothesis in group:
            np.putmask(kept[:, hypothesis], dropped, -np.inf)
    return kept


def aberrance(log_odds: Floats) -> Floats:
    """The log-odds of any inattention."""
    return np.maximum(probabilities(log_odds[:, 1:])[1], -1e300)


def likeliest_inattention(weights: Floats) -> Ints:
    """Each row's likeliest `Hypothesis` besides attentiveness. Scattered lapses count as one."""
    groups = [[Hypothesis.THROUGHOUT], *_DROPPABLE, [Hypothesis.FAILED_CHECKS]]
    by_group = np.column_stack([weights[:, group].sum(axis=1) for group in groups])
    return np.array([group[0] for group in groups])[by_group.argmax(axis=1)]


def behaviour_codes(hypothesis: Ints, straight: Ints) -> Ints:
    """Places in `BEHAVIOURS`."""
    return _CODES[hypothesis, straight]


def false_alarm_counts(log_odds: Floats, counts: Floats) -> Floats:
    """How many attentive respondents to expect among those called aberrant, and in all.

    Each row stands for ``counts`` of them.
    """
    attentive = counts * probabilities(log_odds)[0][:, Hypothesis.ATTENTIVE]
    return np.array([attentive @ (aberrance(within_window(log_odds)) > 0), attentive.sum()])


def false_alarm_chance(log_odds: Floats, false_alarms: float) -> Floats:
    """The share of attentive respondents with so high an ``aberrance``, where that is positive.

    Of those at the log-odds ``a``, a share ``1 / (1 + exp(a))`` is attentive. If respondents grow
    no more numerous as ``a`` rises, the integral of that bounds how the tail falls from
    ``false_alarms``. Someone who is likelier attentive than not gets that chance instead.
    """
    tail = false_alarms * np.logaddexp(0.0, -log_odds) / math.log(2)
    return np.where(log_odds > 0, tail, np.exp(-np.logaddexp(0.0, log_odds)))
