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
        rows = _Rows(tables, ticks, self.formats, times)
        n_gaps = count_gaps(ticks.answers, self.attention.length)
        log_ratios = np.full((len(rows.attentive), len(Hypothesis)), -np.inf)
        log_ratios[:, Hypothesis.THROUGHOUT], blind = rows.throughout()

        departures = rows.scattered(self.ordered)
        if self.possible[Hypothesis.MISSED_REVERSALS]:
            departures[Hypothesis.MISSED_REVERSALS] = rows.honest._replace(mirrored=tables.mirrored)
        for hypothesis, departure in departures.items():
            log_ratios[:, hypothesis] = rows.log_ratio(rows.chances(departure))

        first_bad = last_bad = np.zeros_like(rows.habit)
        log_changed = np.full(len(log_ratios), -np.inf)
        if self.ordered:
            late, early, log_changed = rows.stretches(n_gaps)
            log_ratios[:, Hypothesis.LATE], first_bad = late
            log_ratios[:, Hypothesis.EARLY], last_bad = early
        if times:
            log_ratios[:, WITH_HABIT] += times.log_prior_ratio(tables.parameters.rapid)[:, None]

        # Whoever stopped before their late lapse would have begun was attentive.
        progress = (ticks.answers.counts - 1) / n_gaps
        onsets = cumulative(tables.parameters.late_onsets)
        passed = np.interp(progress, np.linspace(0, 1, len(onsets)), onsets)
        unseen = tables.shares[Hypothesis.LATE] * (1 - passed)
        steady = tables.shares[Hypothesis.ATTENTIVE] + unseen
        log_honest, level_changed = self._honest_explanations(rows, log_changed, progress)
        log_attentive = np.log(steady) + log_honest

        with np.errstate(divide="ignore"):
            log_odds = log_ratios + np.log(tables.shares) - log_attentive[:, None]
        log_odds[:, Hypothesis.ATTENTIVE] = 0.0
        return Evidence(
            log_odds=log_odds,
            log_likelihood=rows.attentive + log_attentive,
            unseen=unseen / steady,
            level_changed=level_changed,
            first_bad=first_bad,
            last_bad=last_bad,
            blind=blind,
            honest=rows.honest,
            departures=departures,
        )

    def _honest_explanations(
        self, rows: "_Rows", log_changed: Floats, progress: Floats
    ) -> tuple[Floats, Floats]:
        """One level, a change of level, or a general extreme: their log-likelihood together, over
        that of the first; and the chance of the second."""
        change = rows.tables.parameters.level_change[0] * self.ordered
        with np.errstate(divide="ignore"):
            log_changed = log_changed + np.log(change)
        log_any = np.logaddexp(log_changed, np.log1p(-change * progress.clip(0)))
        if not self.formats.has_reversals:
            log_any = np.logaddexp(log_any, rows.general() + math.log(priors.GENERAL_EXTREME))
        return log_any, np.exp(log_changed - log_any)


class _Rows:
    """The chance of each answer in a block, and each row's likelihood under each hypothesis.

    Likelihoods are logarithms, and are divided by ``A`` of the whole row.
    """

    def __init__(
        self, tables: Tables, ticks: Ticks, formats: Formats, times: RapidGuessing | None
    ) -> None:
        self.tables, self.ticks, self._formats = tables, ticks, formats
        self._workspace = new_posterior(tables.styles)
        self._by_time = times.factors if times else np.float32(1)
        self.habit = habit_chances(tables.habits, ticks, False) * self._by_time
        self.random = tables.habits.random[ticks.options] * self._by_time
        self.honest = Departure(0.0, self.habit, np.zeros_like(tables.mirrored))
        self.forwards = self.chances(self.honest)
        self.attentive = _log_products(ticks.starts, self.forwards)
        self.has_contrast = self._before_contrast(False) < ticks.answers.counts

    def chances(self, departure: Departure, backwards: bool = False) -> Floats:
        return honest_chances(self.tables.styles, self.ticks, departure, backwards, self._workspace)

    def log_ratio(self, chances: Floats) -> Floats:
        return _log_products(self.ticks.starts, chances) - self.attentive

    def _before_contrast(self, backwards: bool) -> Ints:
        return before_contrast(*self.ticks.answers, self._formats.content, backwards)

    def general(self) -> Floats:
        styles, ticks = self.tables.general, self.ticks
        return self.log_ratio(honest_chances(styles, ticks, self.honest, False, self._workspace))

    def throughout(self) -> tuple[Floats, Floats]:
        """Also `Evidence.blind`: without contrast among the items, a steady tick may be true."""
        by_habit = self.log_ratio(self.habit)
        if self.has_contrast.all():
            return by_habit, np.ones(len(by_habit))
        at_random = np.exp(np.minimum(self.log_ratio(self.random) - by_habit, 0.0))
        return by_habit, np.where(self.has_contrast, 1.0, at_random)

    def scattered(self, ordered: bool) -> dict[Hypothesis, Departure]:
        """Where most ticks come from a habit, the earlier ones reveal it. A few cannot."""
        revealed = self.random
        if ordered:
            shown = self.has_contrast.repeat(self.ticks.answers.counts)
            revealed = np.where(shown, self.habit, self.random)
        by_habit = {Hypothesis.SOME_SCATTERED: self.random, Hypothesis.MOST_SCATTERED: revealed}
        return {
            hypothesis: self.honest._replace(rate=SCATTERED_RATES[hypothesis], habit=own)
            for hypothesis, own in by_habit.items()
        }

    def stretches(
        self, n_gaps: Ints
    ) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats], Floats]:
        """A late lapse and an early one, each with where it would lie; and a change of level."""
        ticks, parameters = self.ticks, self.tables.parameters
        habit_from_end = habit_chances(self.tables.habits, ticks, True) * self._by_time
        backwards = self.chances(self.honest, backwards=True)
        late = Side(True, habit_from_end, self.random, self.forwards, self._before_contrast(True))
        early = Side(False, self.habit, self.random, backwards, self._before_contrast(False))
        afresh = Side(True, backwards, self.random, self.forwards, 0 * ticks.answers.counts)
        return (
            weigh_stretches(ticks.starts, late, cumulative(parameters.late_onsets), n_gaps),
            weigh_stretches(ticks.starts, early, cumulative(parameters.early_ends), n_gaps),
            weigh_stretches(ticks.starts, afresh, np.array([0.0, 1.0]), n_gaps)[0],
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
