"""How much each respondent counts in a comparison of groups.

They count by their chance of having been attentive, after the `SecondLook`. Mild carelessness still
passes there for an honest style, and a group with more of it would show DIF on every item. So they
are sorted once more, with no styles: into plain answering, random ticks, random endings and habits.
Where a group has more of such a class than the group with least, the excess is weighted away.
Groups that are alike lose nothing by this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robirt.analysis.habits import (
    HABIT_SHARES,
    SecondLook,
    guessing_chances,
    option_pulls,
    under_each_habit,
)
from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.fitting.attention import Learned, judge_attention, learn_attention
from robirt.fitting.robust import learning_sample
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES
from robirt.model.model import Model
from robirt.scoring.mixture.evidence import probabilities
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
    look = SecondLook.of(learned.model, sample, learned.p_attentive)
    if len(sample) < len(group):
        learned = judge_attention(group, learned.model)
    return learned._replace(p_attentive=learned.p_attentive * (1 - look.p_habit(group)))


def _classes(group: Responses, learned: Learned) -> tuple[Floats, Floats]:
    """Each respondent's chance of each class, and the classes' shares of the attentive, by EM.

    The first class is plain answering. It, the random ways together and the habits together each
    get one pseudo-respondent, which keeps the odds finite.
    """
    of_group = _Likelihoods(group.as_ticked(), learned.model)
    chances = guessing_chances(of_group.formats)
    ways = _SCATTERED + _ENDINGS * group.ordered + [_Way(1.0)]
    plain = np.logaddexp.reduce(of_group.under_items(_PLAIN, chances[0]), axis=1)
    random = np.hstack([of_group.under_items(ways, chance) for chance in chances])
    habits = of_group.under_habits(chances[0])
    likelihoods = probabilities(np.column_stack([plain, random, habits]))[0]
    prior = np.concatenate([[1.0], np.full(random.shape[1], 1 / random.shape[1]), HABIT_SHARES])

    weights, shares = learned.p_attentive * group.relative_weights, prior / prior.sum()
    for _ in range(_CYCLES):
        seen = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + prior
        shares = seen / seen.sum()
    return likelihoods * shares / (likelihoods @ shares)[:, None], shares


class _Likelihoods:
    """The log-likelihood of a group's options as ticked, against their pulls, in each class."""

    def __init__(self, group: Responses, model: Model) -> None:
        self.group, self.model, self.formats = group, model, Formats(model, group)
        self.ticks = ticks = Ticks.of(group, model, self.formats, group.ordered)
        self.pulls = option_pulls(ticks, self.formats)
        self.row = row = ticks.answers.row_of_answer
        self.progress = (np.arange(len(row)) - ticks.starts[row] + 0.5) / ticks.answers.counts[row]

    def under_habits(self, chance: float) -> Floats:
        """(respondents, habits)."""
        ticks, group = self.ticks, self.group
        pulled = np.bincount(self.row, np.log(self.pulls)[ticks.cells, ticks.options], len(group))
        return under_each_habit(ticks, self.formats, group.ordered, chance) - pulled[:, None]

    def under_items(self, ways: Sequence[_Way], chance: float) -> Floats:
        """(respondents, ways). A guess at an item without options is right by that ``chance``."""
        group, model, formats, ticks = self.group, self.model, self.formats, self.ticks
        result, item = np.zeros((len(group), len(ways))), model.item_of_cell
        by_guess = np.where(model.category_of_cell == 1, chance, 1 - chance)
        by_cell = np.where(formats.scored[item], by_guess, 1 / formats.n_options[item])
        choices = np.ravel_multi_index((ticks.cells, ticks.options), self.pulls.shape)
        for trait, scale in enumerate(model.scales.values()):
            mean, sd = scale.trait_mean[0], scale.trait_sd[0]
            spacing = 1.25 * quadrature.node_spacing(scale, sd, group.most_answers)
            nodes = quadrature.make_nodes(mean - 6 * sd, mean + 6 * sd, spacing)
            is_own = model.trait_of_item[item] == trait
            if not (answers := is_own[ticks.cells]).any():
                continue
            starts, progress = np.append(0, answers.cumsum())[ticks.starts], self.progress[answers]
            # The tables have a row for each option that was ticked.
            ticked, rows = np.unique(choices[answers], return_inverse=True)
            cell, option = np.unravel_index(ticked, self.pulls.shape)
            curves = scale.tabulate(lambda at: at.p, nodes)[is_own.cumsum()[cell] - 1]
            honest = curves * formats.option_share[cell, None]
            random = (by_cell[cell] / self.pulls[cell, option])[:, None]
            for k, (rate, onset, level, spread) in enumerate(ways):
                # From the onset, an answer takes its curve from the second half of the table.
                p = np.vstack([honest, (1 - rate) * honest + rate * random])
                moved = (rows + len(ticked) * (progress > onset)).astype(np.uint32)
                log_prior = quadrature.normal_log_weights(nodes, mean + level * sd, spread * sd)
                grid = quadrature.tabulate_grid(np.log(p + 1e-300), nodes, log_prior)
                result[:, k] += quadrature.posterior_moments(grid, starts, moved)[2]
        return result
