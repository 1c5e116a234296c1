"""How much each respondent counts in a comparison of groups.

The mixture gives everyone the benefit of the doubt, so mild carelessness passes for an honest
style. That protects scores, but a group with more of it would show DIF on every item. So those who
pass as attentive are sorted once more, with no styles and no benefit: into plain answering,
random ticks, random endings and habits. Where a group has more of such a class than the group
with least, the excess is weighted away. Groups that are alike lose nothing by this.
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


class _Way(NamedTuple):
    """Answering by the items, except for a ``rate`` of random ticks from an ``onset``."""

    rate: float = 0.0
    onset: float = 0.0  # as a share of the respondent's answers
    level: float = 0.0  # the trait's mean and SD, in the group's SDs
    spread: float = 1.0


# True extremes count as plain answering, or a group at the floor would pass for careless.
_EXTREMES = [_Way(level=s.level, spread=priors.EXTREME_SD) for s in priors.STYLES if s.reserved]
_PLAIN = [_Way(), *_EXTREMES]
_SCATTERED = [_Way(rate) for rate in SCATTERED_RATES.values()]
_ENDINGS = [_Way(1.0, onset) for onset in (0.2, 0.4, 0.6, 0.8)]
_HABIT_SHARES = np.array([habit.share for habit in priors.HABITS])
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
    """Each respondent's chance of each class, and the classes' shares of the attentive, by EM.

    The first class is plain answering. It, the random ways together and the habits together each
    get one pseudo-respondent, which keeps the odds finite.
    """
    model, formats = learned.model, Formats(learned.model, group)
    # Too few guessers may have been seen to tell how often a guess is right.
    chances = [priors.ATTENTION.chance, priors.MOST_CHANCE][: 1 + int(formats.scored.any())]
    ways = _SCATTERED + _ENDINGS * group.ordered + [_Way(1.0)]
    plain = np.logaddexp.reduce(_under_items(group, model, formats, _PLAIN, chances[0]), axis=1)
    random = np.hstack([_under_items(group, model, formats, ways, chance) for chance in chances])
    habits = _under_habits(group, model, formats, chances[0])
    likelihoods = probabilities(np.column_stack([plain, random, habits]))[0]
    prior = np.concatenate([[1.0], np.full(random.shape[1], 1 / random.shape[1]), _HABIT_SHARES])

    weights, shares = learned.p_attentive * group.relative_weights, prior / prior.sum()
    for _ in range(_CYCLES):
        seen = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + prior
        shares = seen / seen.sum()
    return likelihoods * shares / (likelihoods @ shares)[:, None], shares


def _under_items(
    group: Responses, model: Model, formats: Formats, ways: Sequence[_Way], chance: float
) -> Floats:
    """(respondents, ways): the log-likelihood of the options as ticked."""
    result, item = np.zeros((len(group), len(ways))), model.item_of_cell
    by_guess = np.where(model.category_of_cell == 1, chance, 1 - chance)
    random = np.where(formats.scored[item], by_guess, 1 / formats.n_options[item])
    everything = group.answers(group.cell_lookup(model))
    row = everything.row_of_answer
    progress = (np.arange(len(row)) - everything.starts[row] + 0.5) / everything.counts[row]
    for trait, scale in enumerate(model.scales.values()):
        own, mean, sd = model.trait_of_item[item] == trait, scale.trait_mean[0], scale.trait_sd[0]
        spacing = 1.25 * quadrature.node_spacing(scale, sd, group.most_answers)
        nodes = quadrature.make_nodes(mean - 6 * sd, mean + 6 * sd, spacing)
        honest = scale.tabulate(lambda at: at.p, nodes) * formats.option_share[own, None]
        starts, cells = group.answers(group.cell_lookup(scale))
        shown = progress[own[everything.cells]]
        for k, (rate, onset, level, spread) in enumerate(ways):
            # From the onset, an answer takes its curve from the second half of the table.
            p = np.vstack([honest, (1 - rate) * honest + rate * random[own, None]])
            moved = cells + np.uint32(scale.n_cells) * (shown > onset)
            log_prior = quadrature.normal_log_weights(nodes, mean + level * sd, spread * sd)
            grid = quadrature.tabulate_grid(np.log(p + 1e-300), nodes, log_prior)
            result[:, k] += quadrature.posterior_moments(grid, starts, moved)[2]
    return result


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
