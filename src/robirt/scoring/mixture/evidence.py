"""The posterior of the hypotheses about each respondent's attention.

Let ``A`` be the likelihood of some answers from an honest respondent (``styles.py``), and ``H``
their likelihood under a habit (``habits.py``). A lapse from answer m on has the likelihood
``A(x_1..x_m-1) H(x_m..x_n)``, and one up to answer m has ``H(x_1..x_m) A(x_m+1..x_n)``. An honest
change of level has ``A`` on both sides. Scattered lapses and missed reversals change each answer's
own chance within ``A``.
"""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine.jit import kernel
from robirt.engine.lanes import WIDTH
from robirt.engine.quadrature import node_spacing
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Attention, Hypothesis
from robirt.model.items import ItemTable
from robirt.scoring.mixture.habits import HabitTables, habit_chances
from robirt.scoring.mixture.parameters import Parameters, style_levels
from robirt.scoring.mixture.rapid_guessing import RapidGuessing
from robirt.scoring.mixture.stretches import (
    Side,
    before_contrast,
    count_gaps,
    cumulative,
    weigh_stretches,
)
from robirt.scoring.mixture.styles import (
    Departure,
    StyleTables,
    honest_chances,
    new_posterior,
    stray_rates,
    style_curves,
)
from robirt.scoring.mixture.ticks import Formats, Ticks
from robirt.scoring.multidimensional.projections import simple_structure

_COARSENESS, _MOST_NODES = 2.0, 256  # odds need a few digits only, unlike scores
WITH_HABIT = [Hypothesis.THROUGHOUT, Hypothesis.LATE, Hypothesis.EARLY, *SCATTERED_RATES]


class Tables(NamedTuple):
    parameters: Parameters
    styles: StyleTables
    general: StyleTables  # for one extreme trait behind all scales
    habits: HabitTables
    shares: Floats  # 0 for a hypothesis that these items or their order do not allow
    mirrored: Floats  # by cell, for someone who misses reversals


class Evidence(NamedTuple):
    log_odds: Floats  # (rows, hypotheses): posterior, against attentiveness
    log_likelihood: Floats  # (rows,): of the answers and attentiveness together
    unseen: Floats  # (rows,): if attentive, the chance of having stopped before a late lapse
    level_changed: Floats  # (rows,): if attentive, the chance of a change of level
    first_bad: Floats  # by answer: the chance that a late lapse, if there is one, begins with it
    last_bad: Floats  # the same for the end of an early lapse
    blind: Floats  # (rows,): given a habit throughout, the chance that the ticks mean nothing
    honest: Departure  # none at all
    departures: dict[Hypothesis, Departure]


class Likelihood:
    """The mixture's likelihood for one item table and layout of the data, at any parameters."""

    def __init__(self, items: ItemTable, attention: Attention, layout: Responses) -> None:
        self.attention, self.ordered = attention, attention.ordered and layout.ordered
        self.items = items = simple_structure(items)
        self.formats = Formats(items, layout)
        self.parameters = Parameters.of(attention, items)
        self.nodes = self._nodes()
        self._curves = style_curves(items, self.formats.option_share, attention.styles, self.nodes)
        self.possible = np.ones(len(Hypothesis), bool)
        self.possible[[Hypothesis.FAILED_CHECKS, Hypothesis.SPED_UP]] = False
        self.possible[[Hypothesis.LATE, Hypothesis.EARLY]] = self.ordered
        self.possible[Hypothesis.MISSED_REVERSALS] = self.formats.has_reversals

    def _nodes(self) -> Floats:
        """From one SD beyond the lowest style's traits to one beyond the highest's."""
        extreme = style_levels(self.attention)[1]
        means, sds = self.parameters.means, self.parameters.sds
        if extreme.any():
            means, sds = means[:, extreme], sds[:, extreme]
        low, high = (means - sds).min(), (means + sds).max()
        sd = (high - low) / 12
        scales = self.items.scales.values()
        spacing = min(node_spacing(scale, sd, self.attention.length) for scale in scales)
        n_nodes = math.ceil((high - low) / (_COARSENESS * spacing)) + 1
        return np.linspace(low, high, min(n_nodes, _MOST_NODES))

    def ticks(self, block: Responses) -> Ticks:
        return Ticks.of(block, self.items, self.formats, self.ordered)

    def tables(self, parameters: Parameters) -> Tables:
        items, formats, attention = self.items, self.formats, self.attention
        item, category, chance = items.item_of_cell, items.category_of_cell, parameters.chance[0]
        z = (self.nodes[:, None] - parameters.means[:, None]) / parameters.sds[:, None]
        density = np.ones((*z.shape[:2], WIDTH))
        density[:, :, : z.shape[2]] = np.exp(-0.5 * np.minimum(z**2, 80))
        styles = StyleTables(
            shares=np.pad(parameters.styles, (0, WIDTH - z.shape[2])).astype(np.float32),
            population=(density / density.sum(axis=1, keepdims=True)).astype(np.float32),
            curves=self._curves,
            stray=stray_rates(items, formats, attention.styles, chance),
            carry_over=np.append(0, parameters.carry_over).astype(np.float32),
            trait_of_cell=items.trait_of_item[item].astype(np.int64),
            is_rating=formats.rating[item],
            is_right=category == 1,
            mirror=items.first_cell[item] + items.n_categories[item] - 1 - category,
        )
        extreme = np.flatnonzero(style_levels(attention)[1])
        far_out = styles.population[:, :, extreme].sum(axis=(0, 2)) + 1e-20
        general = styles._replace(
            population=(far_out / far_out.sum())[None, :, None].repeat(WIDTH, axis=2),
            trait_of_cell=0 * styles.trait_of_cell,
        )
        habits = HabitTables.of(attention.habits, parameters.habits, chance, formats, self.ordered)
        shares = parameters.shares * self.possible
        mirrored = (parameters.missed * self.formats.reversible)[item].astype(np.float32)
        return Tables(parameters, styles, general, habits, shares / shares.sum(), mirrored)

    def __call__(self, tables: Tables, ticks: Ticks, times: RapidGuessing | None) -> Evidence:
        n_answers, posterior = ticks.answers.counts, new_posterior(tables.styles)
        by_time = times.factors if times else np.float32(1)
        habit = habit_chances(tables.habits, ticks, False) * by_time
        random = tables.habits.random[ticks.options] * by_time
        honest = Departure(0.0, habit, np.zeros_like(tables.mirrored))

        def chances(departure: Departure, backwards: bool = False) -> Floats:
            return honest_chances(tables.styles, ticks, departure, backwards, posterior)

        def plain(backwards: bool) -> Ints:
            return before_contrast(*ticks.answers, self.formats.content, backwards)

        forwards, has_contrast = chances(honest), plain(False) < n_answers
        attentive, by_habit = (_log_products(ticks.starts, own) for own in (forwards, habit))
        log_ratios = np.full((len(n_answers), len(Hypothesis)), -np.inf)
        log_ratios[:, Hypothesis.THROUGHOUT] = by_habit - attentive
        blind = np.ones(len(n_answers))
        if not has_contrast.all():  # a steady tick may then be the truth
            at_random = np.exp(np.minimum(_log_products(ticks.starts, random) - by_habit, 0.0))
            blind = np.where(has_contrast, blind, at_random)

        # Where most ticks come from a habit, the earlier ones reveal it. A few cannot.
        revealed = (
            np.where(has_contrast.repeat(n_answers), habit, random) if self.ordered else random
        )
        scattered = {Hypothesis.SOME_SCATTERED: random, Hypothesis.MOST_SCATTERED: revealed}
        departures = {
            hypothesis: honest._replace(rate=SCATTERED_RATES[hypothesis], habit=own)
            for hypothesis, own in scattered.items()
        }
        if self.possible[Hypothesis.MISSED_REVERSALS]:
            departures[Hypothesis.MISSED_REVERSALS] = honest._replace(mirrored=tables.mirrored)
        for hypothesis, departure in departures.items():
            log_ratios[:, hypothesis] = _log_products(ticks.starts, chances(departure)) - attentive

        n_gaps = count_gaps(ticks.answers, self.attention.length)
        onsets, ends = map(
            cumulative, (tables.parameters.late_onsets, tables.parameters.early_ends)
        )
        first_bad = last_bad = np.zeros_like(habit)
        log_changed = np.full(len(n_answers), -np.inf)
        if self.ordered:
            habit_from_end = habit_chances(tables.habits, ticks, True) * by_time
            late = Side(True, habit_from_end, random, forwards, plain(True))
            backwards = chances(honest, backwards=True)
            early = Side(False, habit, random, backwards, plain(False))
            afresh = Side(True, backwards, random, forwards, 0 * n_answers)
            log_changed = weigh_stretches(ticks.starts, afresh, np.array([0.0, 1.0]), n_gaps)[0]
            log_ratios[:, Hypothesis.LATE], first_bad = weigh_stretches(
                ticks.starts, late, onsets, n_gaps
            )
            log_ratios[:, Hypothesis.EARLY], last_bad = weigh_stretches(
                ticks.starts, early, ends, n_gaps
            )
        if times:
            log_ratios[:, WITH_HABIT] += times.log_prior_ratio(tables.parameters.rapid)[:, None]

        passed = np.interp((n_answers - 1) / n_gaps, np.linspace(0, 1, len(onsets)), onsets)
        unseen = tables.shares[Hypothesis.LATE] * (1 - passed)
        steady = tables.shares[Hypothesis.ATTENTIVE] + unseen
        change = tables.parameters.level_change[0] * self.ordered
        with np.errstate(divide="ignore"):
            log_changed += np.log(change)
        log_either = np.logaddexp(log_changed, np.log1p(-change * (n_answers - 1).clip(0) / n_gaps))
        if not self.formats.has_reversals:
            alike = honest_chances(tables.general, ticks, honest, False, posterior)
            log_general = _log_products(ticks.starts, alike) - attentive
            log_either = np.logaddexp(log_either, log_general + math.log(priors.GENERAL_EXTREME))
        log_attentive = np.log(steady) + log_either
        with np.errstate(divide="ignore"):
            log_odds = log_ratios + np.log(tables.shares) - log_attentive[:, None]
        log_odds[:, Hypothesis.ATTENTIVE] = 0.0
        return Evidence(
            log_odds=log_odds,
            log_likelihood=attentive + log_attentive,
            unseen=unseen / steady,
            level_changed=np.exp(log_changed - log_either),
            first_bad=first_bad,
            last_bad=last_bad,
            blind=blind,
            honest=honest,
            departures=departures,
        )


def probabilities(log_odds: Floats) -> tuple[Floats, Floats]:
    """Each row's posterior over the hypotheses, and the log of the sum of its odds."""
    peak = log_odds.max(axis=1, keepdims=True)
    odds = np.exp(log_odds - peak)
    total = odds.sum(axis=1, keepdims=True)
    return odds / total, (peak + np.log(total))[:, 0]


@kernel
def _log_products(starts: Ints, values: Floats) -> Floats:
    logs = np.zeros(len(starts) - 1)
    for i in range(len(logs)):
        product = 1.0
        for t in range(starts[i], starts[i + 1]):
            product *= values[t]
            if not 1e-200 < product < 1e200:
                logs[i], product = logs[i] + math.log(product), 1.0
        logs[i] += math.log(product)
    return logs
