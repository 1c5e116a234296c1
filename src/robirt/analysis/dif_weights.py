"""How much each respondent counts in a comparison of groups.

The mixture gives everyone the benefit of the doubt, so mild carelessness passes for an honest
style. That protects scores, but a group with more of it would show DIF on every item. So those who
pass as attentive are sorted once more, with no styles and no benefit: into plain answering,
scattered random ticks, and habits. Where a group has more of such a class than the group with
least, the excess is weighted away. Groups that are alike lose nothing by this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.fitting.attention import Learned, judge_attention, learn_attention
from robirt.fitting.robust import learning_sample
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES
from robirt.model.model import Model
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.mixture.habits import HabitTables, habit_chances, habit_posteriors
from robirt.scoring.mixture.ticks import Formats, Ticks

# Ways of answering by the items: the trait's level and SD, in the group's SDs, and a rate of random
# ticks. True extremes count as plain answering, or a group at the floor would pass for careless.
_EXTREMES = [(style.level, priors.EXTREME_SD, 0.0) for style in priors.STYLES if style.reserved]
_PLAIN = [(0.0, 1.0, 0.0), *_EXTREMES]
_SCATTERED = [(0.0, 1.0, rate) for rate in SCATTERED_RATES.values()]
_HABIT_SHARES = np.array([habit.share for habit in priors.HABITS])
# Each class gets one pseudo-respondent, which keeps the odds finite. The habits share theirs.
_PRIOR = np.append(np.ones(1 + len(_SCATTERED)), _HABIT_SHARES)
_CYCLES = 100


class Counted(NamedTuple):
    """One group's model, and for each of its respondents two numbers from 0 to 1."""

    model: Model
    p_attentive: Floats
    weights: Floats


def weigh(groups: Sequence[Responses], models: Sequence[Model]) -> list[Counted]:
    """Learn each group's attention under its own items, and then level what is left."""
    learned = list(map(_learn, groups, models))
    memberships, shares = zip(*map(_classes, groups, learned), strict=True)
    odds = np.array([own / own[0] for own in shares])
    kept = odds.min(axis=0) / odds
    return [
        Counted(own.model, own.p_attentive, own.p_attentive * (membership @ by_class))
        for own, membership, by_class in zip(learned, memberships, kept, strict=True)
    ]


def _learn(group: Responses, model: Model) -> Learned:
    sample = learning_sample(group)
    learned = learn_attention(sample, model)
    return learned if len(sample) == len(group) else judge_attention(group, learned.model)


def _classes(group: Responses, learned: Learned) -> tuple[Floats, Floats]:
    """Each respondent's chance of each class, and the classes' shares of the attentive, by EM."""
    log_likelihoods = _log_likelihoods(group, learned.model)
    weights = learned.p_attentive * group.relative_weights
    shares = _PRIOR / _PRIOR.sum()
    likelihoods = probabilities(log_likelihoods)[0]
    for _ in range(_CYCLES):
        seen = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + _PRIOR
        shares = seen / seen.sum()
    return probabilities(log_likelihoods + np.log(shares))[0], shares


def _log_likelihoods(group: Responses, model: Model) -> Floats:
    """(respondents, classes): of the options as ticked."""
    assert model.attention is not None
    attention, formats = model.attention, Formats(model, group)
    result = np.zeros((len(group), len(_PLAIN + _SCATTERED)))
    item, is_right = model.item_of_cell, model.category_of_cell == 1
    by_guess = np.where(is_right, attention.chance, 1 - attention.chance)
    random = np.where(formats.scored[item], by_guess, 1 / formats.n_options[item])
    for trait, scale in enumerate(model.scales.values()):
        own, mean, sd = model.trait_of_item[item] == trait, scale.trait_mean[0], scale.trait_sd[0]
        spacing = 1.25 * quadrature.node_spacing(scale, sd, attention.length)
        nodes = quadrature.make_nodes(mean - 6 * sd, mean + 6 * sd, spacing)
        honest = scale.tabulate(lambda at: at.p, nodes) * formats.option_share[own, None]
        answers = group.answers(group.cell_lookup(scale))
        for k, (level, spread, rate) in enumerate(_PLAIN + _SCATTERED):
            log_prior = quadrature.normal_log_weights(nodes, mean + level * sd, spread * sd)
            log_p = np.log((1 - rate) * honest + rate * random[own, None] + 1e-300)
            grid = quadrature.tabulate_grid(log_p, nodes, log_prior)
            result[:, k] += quadrature.posterior_moments(grid, *answers)[2]
    plain, scattered = np.hsplit(result, [len(_PLAIN)])
    habits = _under_habits(group, model, formats, attention.chance)
    return np.column_stack([np.logaddexp.reduce(plain, axis=1), scattered, habits])


def _under_habits(group: Responses, model: Model, formats: Formats, chance: float) -> Floats:
    """By Bayes' rule, from the likelihood under any habit and the posterior of each."""
    ticks = Ticks.of(group, model, formats, group.ordered)
    tables = HabitTables.of(priors.HABITS, _HABIT_SHARES, chance, formats, group.ordered)
    log_chances = np.log(habit_chances(tables, ticks, False), dtype=float)
    under_any = np.bincount(ticks.answers.row_of_answer, log_chances, len(group))
    answered, is_last = ticks.answers.counts > 0, np.zeros(len(log_chances))
    is_last[ticks.starts[1:][answered] - 1] = 1.0
    posteriors = habit_posteriors(tables, ticks, False, is_last)[:, : len(_HABIT_SHARES)]
    ratios = np.where(answered[:, None], posteriors / _HABIT_SHARES, 1.0)
    return np.add(under_any[:, None], np.log(ratios), dtype=float)
