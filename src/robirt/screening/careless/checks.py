"""Checks beside the pattern of answers: attention checks, total duration and duplicated rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Floats
from robirt.data.checks import FAILED, NOT_ANSWERED
from robirt.engine.blocks import Columns
from robirt.engine.scans import normal_cdf
from robirt.model.items import Curves
from robirt.model.norms import EmpiricalNull, Norms
from robirt.screening.patterns import Patterns, ratio
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic

_FEWEST_DURATIONS = 20


class Instructed(Statistic):
    """How many checks were failed. If it is to flag, ``min_failed`` of them do, or else one."""

    criteria = (Criterion("instructed", "", Null.RULE),)
    blank_because: Mapping[str, str] = {"instructed": "a check was skipped"}
    whole_numbers = ("instructed",)

    def __init__(self, context: ScreeningContext) -> None:
        self.least = context.options.min_failed or 1

    def __call__(self, patterns: Patterns) -> Columns:
        assert patterns.responses.checks is not None
        outcomes = patterns.responses.checks.failed
        failed, skipped = (outcomes == FAILED).sum(axis=1), (outcomes == NOT_ANSWERED).any(axis=1)
        return {
            "instructed": np.where(skipped & (failed == 0), np.nan, failed),
            "_instructed": failed >= self.least,
        }


class Duration(Statistic):
    """The total time. Its p-value is the lower tail of a lognormal time per answer.

    The median and the MAD of the sample fit that distribution, so the unit does not matter.
    """

    criteria: tuple[Criterion, ...] = (
        Criterion("duration", "much faster than the others", Null.OWN, weight=0.25),
    )

    def __init__(self, context: ScreeningContext) -> None:
        self.least = context.options.min_duration
        self.null = context.norms.duration or self._bulk(context)
        why = "the duration is missing" if self.null.n else "too few durations to compare with"
        self.blank_because = {"duration_p": why}
        if self.least is not None:
            reason = f"a total time of {{duration:g}}, below the minimum of {self.least:g}"
            self.criteria += (Criterion("min_duration", reason, Null.RULE),)

    def _bulk(self, context: ScreeningContext) -> EmpiricalNull:
        pace = self._pace(Patterns(context.pilot_sample, context.model))
        if len(pace := pace[~np.isnan(pace)]) < _FEWEST_DURATIONS:
            return EmpiricalNull()
        centre = float(np.median(pace))
        spread = max(1.4826 * float(np.median(np.abs(pace - centre))), 0.1)
        return EmpiricalNull(centre, spread**2, len(pace))

    def with_norms(self, norms: Norms) -> Norms:
        return replace(norms, duration=self.null)

    def _pace(self, patterns: Patterns) -> Floats:
        """The log time per answer. A duration of zero was not recorded."""
        durations = patterns.responses.durations
        assert durations is not None
        return np.log(ratio(np.where(durations > 0, durations, np.nan), patterns.answers.counts))

    def __call__(self, patterns: Patterns) -> Columns:
        durations = patterns.responses.durations
        assert durations is not None
        spread = np.sqrt(self.null.excess or np.nan)
        p = normal_cdf((self._pace(patterns) - self.null.centre) / spread)
        too_short = (durations > 0) & (durations < (self.least or 0.0))
        return {"duration": durations, "duration_p": p, "_min_duration": too_short}


def _log_p(at: Curves) -> Floats:
    return at.log_p[None]


def _fingerprints(patterns: Patterns) -> NDArray[np.uint64]:
    """A 64-bit hash of each row's options, whatever their order."""
    starts, options = patterns.options
    mixed = (options.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    running = np.append(np.uint64(0), np.cumsum(mixed ^ mixed >> np.uint64(31)))
    return np.diff(running[starts])


class Duplicate(Statistic):
    """Rows that repeat an earlier row's answers. The first of them is not flagged.

    The p-value bounds the chance that an honest respondent gave the same answers: the number of
    others times the likelihood at its maximum. Common patterns are thus no evidence.
    """

    criteria = (
        Criterion("duplicate", "same answers as row {duplicate_of:.0f}", Null.OWN, weight=0.1),
    )
    whole_numbers = ("duplicate", "duplicate_of")

    def __init__(self, context: ScreeningContext) -> None:
        prints = np.concatenate(
            [
                _fingerprints(Patterns(batch.take(rows), context.model))
                for batch in context.batches()
                for rows in batch.blocks()
            ]
        )
        self.n_rows, ordered = len(prints), np.sort(prints)
        # Zero is the print of no answers. Keeping it means that every search finds a place.
        self.repeated = np.union1d(ordered[1:][ordered[1:] == ordered[:-1]], np.zeros(1, np.uint64))
        del ordered
        self.copies = np.zeros(len(self.repeated), np.int64)
        self.first_row = np.full(len(self.repeated), self.n_rows)
        for start in range(0, self.n_rows, 1 << 20):
            place = self._find(prints[start : start + (1 << 20)])
            self.copies += np.bincount(place, minlength=len(self.repeated))
            np.minimum.at(self.first_row, place, start + 1 + np.arange(len(place)))

    def _find(self, prints: NDArray[np.uint64]) -> NDArray[np.intp]:
        """Each print's place among the repeated ones, or 0."""
        place = np.searchsorted(self.repeated, prints, side="right") - 1
        return place * (self.repeated[place] == prints)

    def __call__(self, patterns: Patterns) -> Columns:
        place, answered = self._find(_fingerprints(patterns)), patterns.answers.counts > 0
        later = (place > 0) & (
            self.first_row[place] < patterns.responses.first_row + np.arange(len(patterns))
        )
        log_likelihood = patterns.sums(_log_p, bounded=True)[0].sum(axis=0)
        chance = np.minimum((self.n_rows - 1) * np.exp(log_likelihood), 1.0)
        return {
            "duplicate": np.where(answered, (self.copies[place] - 1) * (place > 0), np.nan),
            "duplicate_of": np.where(later, self.first_row[place], np.nan),
            "duplicate_p": np.where(answered, np.where(later, chance, 1.0), np.nan),
        }
