"""The posterior of the hypotheses about each respondent's attention.

Let ``A`` be the likelihood of some answers from an honest respondent (``styles.py``), and ``H``
their likelihood under a habit (``habits.py``). A lapse from answer m on has the likelihood
``A(x_1..x_m-1) H(x_m..x_n)``, and one up to answer m has ``H(x_1..x_m) A(x_m+1..x_n)``. An honest
change of level has ``A`` on both sides. Scattered lapses and missed reversals change each answer's
own chance within ``A``. Attentiveness also allows for a wording factor (``wording.py``).
"""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine.jit import kernel, unsigned
from robirt.engine.lanes import TILE, WIDTH
from robirt.engine.quadrature import most_information
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Attention, Hypothesis
from robirt.model.items import ItemTable
from robirt.scoring.mixture.distractors import Pulls
from robirt.scoring.mixture.habits import HabitTables, habit_chances
from robirt.scoring.mixture.parameters import Parameters, style_levels
from robirt.scoring.mixture.rapid_guessing import RapidGuessing
from robirt.scoring.mixture.readings import Readings, read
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
    stray_rates,
    style_curves,
)
from robirt.scoring.mixture.ticks import Formats, Ticks
from robirt.scoring.mixture.wording import read_by_pole
from robirt.scoring.multidimensional.projections import simple_structure

# Odds need a few digits only, unlike scores. The nodes' spacing, in SDs of the narrowest posterior
# that could lie there, and at most in SDs of the population:
_SPACING, _WIDEST_SPACING, _MOST_NODES = 2.0, 1.2, 42 * TILE
WITH_HABIT = [Hypothesis.THROUGHOUT, Hypothesis.LATE, Hypothesis.EARLY, *SCATTERED_RATES]


class Tables(NamedTuple):
    parameters: Parameters
    styles: StyleTables
    general: Floats | None  # the population of one extreme trait behind all scales, if allowed
    own_level: Floats  # that of the reversed items' level, where it is one of their own
    habits: HabitTables
    shares: Floats  # 0 for a hypothesis that these items or their order do not allow
    mirrored: Floats  # by cell, for someone who misses reversals


class Evidence(NamedTuple):
    log_odds: Floats  # (rows, hypotheses): posterior, against attentiveness
    log_likelihood: Floats  # (rows,): of the answers and attentiveness together
    unseen: Floats  # (rows,): if attentive, the chance of having stopped before a late lapse
    level_changed: Floats  # (rows,): if attentive, the chance of a change of level
    poles_apart: Floats  # (rows, traits): and that the reversed items had a level of their own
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
        self.nodes, self._spacing = self._nodes()
        self._curves = style_curves(items, self.formats.option_share, attention.styles, self.nodes)
        self.pulls = attention.distractors and Pulls(attention.distractors, items, self.formats)
        self.possible = np.ones(len(Hypothesis), bool)
        self.possible[[Hypothesis.FAILED_CHECKS, Hypothesis.SPED_UP]] = False
        self.possible[[Hypothesis.LATE, Hypothesis.EARLY]] = self.ordered
        self.possible[Hypothesis.MISSED_REVERSALS] = self.formats.has_reversals

    def _nodes(self) -> tuple[Floats, Floats]:
        """From one SD beyond the lowest style's traits to one beyond the highest's, and closest
        where the items tell most. Also their relative spacing."""
        extreme = style_levels(self.attention)[1]
        means, sds = self.parameters.means, self.parameters.sds
        if extreme.any():
            means, sds = means[:, extreme], sds[:, extreme]
        z = np.linspace(0, 12, 49)
        low, sd = (means - sds).min(), ((means + sds).max() - (means - sds).min()) / z[-1]
        information = most_information(self.items, low + sd * z, self.attention.length) * sd**2
        needed = np.sqrt(information / _SPACING**2 + _WIDEST_SPACING**-2)
        # The sums are accurate only if the spacing changes gradually.
        density = (needed * np.exp(-0.25 * (z[:, None] - z) ** 2)).max(axis=1)
        number = np.append(0, np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(z)))
        n_nodes = min(TILE * math.ceil(number[-1] / TILE), _MOST_NODES)
        chosen = np.interp((np.arange(n_nodes) + 0.5) / n_nodes * number[-1], number, z)
        return low + sd * chosen, 1 / np.interp(chosen, z, density)

    def ticks(self, block: Responses) -> Ticks:
        return Ticks.of(block, self.items, self.formats, self.ordered)

    def _population(self, means: Floats, sds: Floats) -> Floats:
        """Normal weights, (traits, nodes, lanes)."""
        z = (self.nodes[:, None] - means[:, None]) / sds[:, None]
        density = np.ones((*z.shape[:2], WIDTH))
        density[:, :, : z.shape[2]] = np.exp(-0.5 * np.minimum(z**2, 80))
        density *= self._spacing[:, None]
        return (density / density.sum(axis=1, keepdims=True)).astype(np.float32)

    def tables(self, parameters: Parameters) -> Tables:
        items, formats, attention = self.items, self.formats, self.attention
        item, category, chance = items.item_of_cell, items.category_of_cell, parameters.chance[0]
        styles = StyleTables(
            shares=np.pad(parameters.styles, (0, WIDTH - len(parameters.styles))).astype(
                np.float32
            ),
            population=self._population(parameters.means, parameters.sds),
            curves=self._curves,
            stray=stray_rates(items, formats, attention.styles, chance),
            carry_over=np.append(0, parameters.carry_over).astype(np.float32),
            trait_of_cell=items.trait_of_item[item].astype(np.uint32),
            is_rating=formats.rating[item],
            is_right=category == 1,
            mirror=items.first_cell[item] + items.n_categories[item] - 1 - category,
        )
        extreme = np.flatnonzero(style_levels(attention)[1])
        far_out = styles.population[:, :, extreme].sum(axis=(0, 2)) + 1e-20
        far_out = (far_out / far_out.sum())[None, :, None].repeat(WIDTH, axis=2)
        general = None if formats.has_reversals else far_out
        habits = HabitTables.of(attention.habits, parameters.habits, chance, formats, self.ordered)
        shares = parameters.shares * self.possible
        mirrored = (parameters.missed * self.formats.reversible)[item].astype(np.float32)
        own_level = self._population(
            parameters.means, parameters.sds / (1 - parameters.wording[:, None])
        )
        return Tables(
            parameters, styles, general, own_level, habits, shares / shares.sum(), mirrored
        )

    def __call__(self, tables: Tables, ticks: Ticks, times: RapidGuessing | None) -> Evidence:
        factors = times.factors if times else None
        if self.pulls:
            factors = (1 if factors is None else factors) / self.pulls(ticks)
        rows = _Rows(tables, ticks, self.formats, factors, self.ordered)
        n_gaps = count_gaps(ticks.answers, self.attention.length)
        log_ratios = np.full((len(rows.attentive), len(Hypothesis)), -np.inf)
        log_ratios[:, Hypothesis.THROUGHOUT], blind = rows.throughout()

        departures = dict(rows.scattered)
        log_ratios[:, list(departures)] = rows.log_scattered.T
        if self.possible[Hypothesis.MISSED_REVERSALS]:
            departures[Hypothesis.MISSED_REVERSALS] = rows.honest._replace(mirrored=tables.mirrored)
            log_ratios[:, Hypothesis.MISSED_REVERSALS] = rows.mirroring()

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
        log_worded, poles_apart = rows.wording()
        log_honest, level_changed = self._honest_explanations(
            rows, log_worded, log_changed, progress
        )
        log_attentive = np.log(steady) + log_honest

        with np.errstate(divide="ignore"):
            log_odds = log_ratios + np.log(tables.shares) - log_attentive[:, None]
        log_odds[:, Hypothesis.ATTENTIVE] = 0.0
        return Evidence(
            log_odds=log_odds,
            log_likelihood=rows.attentive + log_attentive,
            unseen=unseen / steady,
            level_changed=level_changed,
            poles_apart=poles_apart * (1 - level_changed)[:, None],
            first_bad=first_bad,
            last_bad=last_bad,
            blind=blind,
            honest=rows.honest,
            departures=departures,
        )

    def _honest_explanations(
        self, rows: "_Rows", log_worded: Floats, log_changed: Floats, progress: Floats
    ) -> tuple[Floats, Floats]:
        """A steady level, a change of level, or a general extreme: their log-likelihood together,
        over ``A``; and the chance of the second."""
        change = rows.tables.parameters.level_change[0] * self.ordered
        with np.errstate(divide="ignore"):
            log_changed = log_changed + np.log(change)
        log_any = np.logaddexp(log_changed, log_worded + np.log1p(-change * progress.clip(0)))
        for log_general in rows.log_general:
            log_any = np.logaddexp(log_any, log_general + math.log(priors.GENERAL_EXTREME))
        return log_any, np.exp(log_changed - log_any)


class _Rows:
    """The chance of each answer in a block, and each row's likelihood under each hypothesis.

    Likelihoods are logarithms, and are divided by ``A`` of the whole row. ``factors`` multiply each
    answer's chance by habit: for its time, and against the pull of its option.
    """

    def __init__(
        self, tables: Tables, ticks: Ticks, formats: Formats, factors: Floats | None, ordered: bool
    ) -> None:
        self.tables, self.ticks, self._formats, self._factors = tables, ticks, formats, factors
        self.habit = self._weighted(habit_chances(tables.habits, ticks, False))
        self.random = self._weighted(tables.habits.random.take(ticks.options))
        self._plain_start = self._before_contrast(backwards=False)
        self.has_contrast = self._plain_start < ticks.answers.counts
        self.honest = Departure(0.0, self.habit, np.zeros_like(tables.mirrored))
        self.scattered = self._scattered(ordered)
        departures = list(self.scattered.values())
        readings = Readings.of(tables.styles, self.honest.mirrored, departures, tables.general)
        logs, self.forwards = read(tables.styles, ticks, readings, stepwise=ordered)
        self.attentive = logs[0]
        self.log_scattered, self.log_general = np.split(logs[1:] - logs[0], [len(departures)])

    def _weighted(self, by_habit: Floats) -> Floats:
        return by_habit if self._factors is None else by_habit * self._factors

    def mirroring(self) -> Floats:
        readings = Readings.of(self.tables.styles, self.tables.mirrored)
        return read(self.tables.styles, self.ticks, readings, stepwise=False)[0][0] - self.attentive

    def wording(self) -> tuple[Floats, Floats]:
        """Honest answering with a wording factor, and `Evidence.poles_apart` given that."""
        rates, n_rows = self.tables.parameters.wording, len(self.attentive)
        if not self._formats.has_reversals:
            return np.zeros(n_rows), np.zeros((n_rows, len(rates)))
        logs, apart = read_by_pole(
            self.tables.styles, self.tables.own_level, self.ticks, self._formats.pole_of_cell, rates
        )
        return logs - self.attentive, apart

    def log_ratio(self, chances: Floats) -> Floats:
        return _log_products(self.ticks.starts, chances) - self.attentive

    def _before_contrast(self, backwards: bool) -> Ints:
        if not self._formats.has_contrast:
            return self.ticks.answers.counts
        return before_contrast(*self.ticks.answers, self._formats.content, backwards)

    def throughout(self) -> tuple[Floats, Floats]:
        """Also `Evidence.blind`: without contrast among the items, a steady tick may be true."""
        by_habit = self.log_ratio(self.habit)
        if self.has_contrast.all():
            return by_habit, np.ones(len(by_habit))
        at_random = np.exp(np.minimum(self.log_ratio(self.random) - by_habit, 0.0))
        return by_habit, np.where(self.has_contrast, 1.0, at_random)

    def _scattered(self, ordered: bool) -> dict[Hypothesis, Departure]:
        """Where most ticks come from a habit, the earlier ones reveal it. A few cannot."""
        revealed = self.random
        if ordered and self.has_contrast.all():
            revealed = self.habit
        elif ordered and self.has_contrast.any():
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
        habit_from_end = self._weighted(habit_chances(self.tables.habits, ticks, True))
        honest = Readings.of(self.tables.styles, self.honest.mirrored)
        _, backwards = read(self.tables.styles, ticks, honest, stepwise=True, backwards=True)
        late = Side(True, habit_from_end, self.random, self.forwards, self._before_contrast(True))
        early = Side(False, self.habit, self.random, backwards, self._plain_start)
        afresh = Side(True, backwards, self.random, self.forwards, 0 * ticks.answers.counts)
        return (
            weigh_stretches(ticks.starts, late, cumulative(parameters.late_onsets), n_gaps),
            weigh_stretches(ticks.starts, early, cumulative(parameters.early_ends), n_gaps),
            weigh_stretches(ticks.starts, afresh, np.array([0.0, 1.0]), n_gaps)[0],
        )


def probabilities(log_odds: Floats) -> tuple[Floats, Floats]:
    """Each row's posterior over the hypotheses, and the log of the sum of its odds."""
    return _normalized(np.ascontiguousarray(log_odds, float))


@kernel
def _normalized(log_odds: Floats) -> tuple[Floats, Floats]:
    chances, logs = np.zeros(log_odds.shape), np.empty(len(log_odds))
    for i in range(len(logs)):
        peak, summed = -np.inf, 0.0
        for h in range(log_odds.shape[1]):
            peak = max(peak, log_odds[i, h])
        for h in range(log_odds.shape[1]):
            if log_odds[i, h] != -np.inf:  # as most are, outside Occam's window
                chances[i, h] = math.exp(log_odds[i, h] - peak)
                summed += chances[i, h]
        for h in range(log_odds.shape[1]):
            chances[i, h] *= 1 / summed
        logs[i] = peak + math.log(summed)
    return chances, logs


@kernel
def _log_products(starts: Ints, values: Floats) -> Floats:
    logs = np.zeros(len(starts) - 1)
    for i in range(len(logs)):
        product = 1.0
        for t in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            product *= values[t]
            if not 1e-200 < product < 1e200:
                logs[i], product = logs[i] + math.log(product), 1.0
        logs[i] += math.log(product)
    return logs
