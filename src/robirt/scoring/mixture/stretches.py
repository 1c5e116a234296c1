"""Lapses that last from some point to the end of the questionnaire, or from its start to a point.

A stretch has a *contrast* if its items measure more than one trait, or one in both directions.
Without one, equal ticks are just what a true level would give, so the stretch gets no credit for
following a habit. It can then only be put down to evenly spread, random ticks.
"""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers
from robirt.engine.jit import helper, kernel, unsigned
from robirt.model.attention import Hypothesis
from robirt.scoring.mixture.habits import HabitTables, habit_posteriors
from robirt.scoring.mixture.ticks import Ticks


class Side(NamedTuple):
    """The answers as they are read from one end. Each array has a value per answer."""

    backwards: bool
    habit: Floats  # its chance under a habit, given the answers read before it
    random: Floats  # its chance as a random tick
    honest: Floats  # its chance if honest, given the answers that are still to be read
    plain: Ints  # by row: how many answers are read before the first contrast


def cumulative(shares: Floats) -> Floats:
    """A distribution function from 0 to 1, at the edges of the equal parts that have ``shares``."""
    return np.append(0.0, shares.cumsum() / shares.sum())


def count_gaps(answers: Answers, length: int | None) -> Ints:
    """A lapse can begin in any gap of the whole test, also after a stop rule has ended it."""
    return np.maximum(np.maximum(answers.counts, length or 0) - 1, 1)


def boundary_priors(
    answers: Answers, length: int | None, late_onsets: Floats, early_ends: Floats
) -> tuple[Floats, Floats]:
    """By answer: the chance that a late lapse begins with it, and that an early one ends."""
    row = answers.row_of_answer
    index, n_gaps = np.arange(len(row)) - answers.starts[row], count_gaps(answers, length)[row]

    def of_gap(shares: Floats, gap: Ints) -> Floats:
        edges = np.linspace(0, 1, len(shares) + 1)
        low, high = (np.interp(at / n_gaps, edges, cumulative(shares)) for at in (gap, gap + 1))
        return (high - low) * (gap < answers.counts[row] - 1)

    return of_gap(late_onsets, index - 1), of_gap(early_ends, index)


def sums_from_start(values: Floats | Ints, answers: Answers) -> Floats:
    """For each answer, the sum of its row's ``values`` up to and including its own."""
    return _running_sums(answers.starts, values.astype(float), False)


def sums_from_end(values: Floats | Ints, answers: Answers) -> Floats:
    return _running_sums(answers.starts, values.astype(float), True)


@kernel
def _running_sums(starts: Ints, values: Floats, backwards: bool) -> Floats:
    sums = np.empty(len(values))
    for i in range(len(starts) - 1):
        total = 0.0
        for k in range(starts[i + 1] - starts[i]):
            t = unsigned(starts[i + 1] - 1 - k if backwards else starts[i] + k)
            total += values[t]
            sums[t] = total
    return sums


class Stretches(NamedTuple):
    """By answer: the posterior chance that a run of bad answers, read from its end, stops there."""

    from_start: Floats  # early lapses, and a habit throughout
    from_end: Floats  # late lapses

    @classmethod
    def of(cls, ticks: Ticks, weights: Floats, first_bad: Floats, last_bad: Floats) -> "Stretches":
        counts = ticks.answers.counts
        from_start = last_bad * weights[:, Hypothesis.EARLY].repeat(counts)
        from_start[ticks.starts[1:][counts > 0] - 1] += weights[counts > 0, Hypothesis.THROUGHOUT]
        return cls(from_start, first_bad * weights[:, Hypothesis.LATE].repeat(counts))

    def habits(self, tables: HabitTables, ticks: Ticks) -> Floats:
        """(rows, lanes): the chance of having had such a stretch, in each class of habit."""
        forwards = habit_posteriors(tables, ticks, False, self.from_start)
        return forwards + habit_posteriors(tables, ticks, True, self.from_end)

    def likeliest_end(self, ticks: Ticks) -> Ints:
        """By row: the answer, counted from 0, at which a stretch most likely stops."""
        ends, first = self.from_start + self.from_end, ticks.starts[:-1]
        peaks = np.flatnonzero(
            ends == np.maximum.reduceat(ends, first).repeat(ticks.answers.counts)
        )
        return peaks[np.searchsorted(peaks, first)] - first

    def coverage(self, ticks: Ticks) -> Floats:
        """Each answer's chance of lying in a stretch."""
        late = sums_from_start(self.from_end, ticks.answers)
        return late + sums_from_end(self.from_start, ticks.answers)


@kernel
def before_contrast(starts: Ints, cells: Ints, content: Ints, backwards: bool) -> Ints:
    """How many answers at one end of each row have the same ``content``, which is -1 for none."""
    counts = np.zeros(len(starts) - 1, np.int64)
    for i in range(len(counts)):
        outermost, inwards = (starts[i + 1] - 1, -1) if backwards else (starts[i], 1)
        for k in range(starts[i + 1] - starts[i]):
            if not content[cells[outermost + inwards * k]] == content[cells[outermost]] >= 0:
                break
            counts[i] += 1
    return counts


@helper
def _interpolated(values: Floats, at: float) -> float:
    """``values`` lie evenly from 0 to 1."""
    place = at * (len(values) - 1)
    below = min(int(place), len(values) - 2)
    return values[below] + (place - below) * (values[below + 1] - values[below])


@kernel
def weigh_stretches(starts: Ints, side: Side, prior: Floats, n_gaps: Ints) -> tuple[Floats, Floats]:
    """The likelihood ratios of the stretches of 1 to n - 1 answers at one end of each row.

    Each is weighted by the `cumulative` prior of its inner end, among the test's ``n_gaps`` between
    answers. Returns the log of each row's sum, and each stretch's share, at its innermost answer.
    """
    logs, shares = np.full(len(starts) - 1, -np.inf), np.zeros(len(side.habit), np.float32)
    terms, gap_prior, tabulated = np.empty(len(shares)), np.empty(len(shares)), (0, 0)
    for i in range(len(logs)):
        n = starts[i + 1] - starts[i] - 1
        if (n, n_gaps[i]) != tabulated:
            tabulated = n, n_gaps[i]
            for gap in range(n):
                low, high = gap / n_gaps[i], (gap + 1) / n_gaps[i]
                gap_prior[gap] = max(_interpolated(prior, high) - _interpolated(prior, low), 1e-12)
        outermost, inwards = (starts[i + 1] - 1, -1) if side.backwards else (starts[i], 1)
        by_habit, at_random, summed, log_unit = 1.0, 1.0, 0.0, 0.0
        for k in range(n):
            t = unsigned(outermost + inwards * k)
            by_habit = by_habit * (side.habit[t] / side.honest[t]) + 1e-250
            ratio = by_habit
            if k < side.plain[i]:
                ratio = at_random = at_random * (side.random[t] / side.honest[t]) + 1e-250
                by_habit = min(by_habit, 1e250)
            terms[k] = ratio * gap_prior[unsigned(n - 1 - k if side.backwards else k)]
            summed += terms[k]
            if ratio > 1e200:
                log_unit += math.log(ratio)
                for shorter in range(k + 1):
                    terms[shorter] /= ratio
                by_habit, at_random, summed = by_habit / ratio, at_random / ratio, summed / ratio
        for k in range(n):
            shares[unsigned(outermost + inwards * k)] = terms[k] * (1 / summed)
        if n > 0:
            logs[i] = log_unit + math.log(summed)
    return logs, shares
