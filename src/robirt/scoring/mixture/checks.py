"""Attention checks as evidence: each is failed at one rate by the attentive, and another by habit.

Under a hypothesis, a check multiplies the likelihood by ``1 - reach + reach * ratio``. ``ratio`` is
the chance of its outcome by habit over that when attentive, and ``reach`` the chance that the
hypothesis covers it.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers, Checks
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Hypothesis
from robirt.model.indicators import Indicators
from robirt.scoring.mixture.stretches import sums_from_end, sums_from_start

_REACH = np.full(len(Hypothesis), priors.UNPLACED_REACH)
_REACH[Hypothesis.ATTENTIVE] = 0.0
_REACH[Hypothesis.THROUGHOUT] = 1.0
_REACH[list(SCATTERED_RATES)] = list(SCATTERED_RATES.values())


def failure_rates(indicators: Indicators, names: tuple[str, ...]) -> Floats:
    """(2, checks): when attentive, and by habit. A check that is new gets the priors."""
    known = {check.name: (check.attentive, check.careless) for check in indicators.checks}
    return np.array([known.get(name, priors.CHECK_FAILURE) for name in names]).T


class CheckEvidence(NamedTuple):
    """Each array is (rows, checks)."""

    answers: Answers
    failed: Ints
    places: Ints
    log_attentive: Floats  # the outcome's log-probability; 0 where there is none
    ratio: Floats

    @classmethod
    def of(cls, checks: Checks, answers: Answers, rates: Floats, ordered: bool) -> "CheckEvidence":
        failed, passed = checks.failed == 1, checks.failed == 0
        attentive, careless = (np.select([failed, passed], [r, 1 - r], 1.0) for r in rates)
        placed = ordered & (answers.counts > 0)[:, None]
        places = np.where(placed, checks.places, -1)
        return cls(answers, checks.failed, places, np.log(attentive), careless / attentive)

    @property
    def log_all(self) -> Floats:
        """By row: the log of the likelihood ratio, if every check was met by habit."""
        return np.log(self.ratio).sum(axis=1)

    def _reach(self) -> Floats:
        """(hypotheses, rows, checks). A check with a place is left to `by_boundary`."""
        reach = np.tile(_REACH[:, None, None], (1, *self.ratio.shape))
        reach[[Hypothesis.LATE, Hypothesis.EARLY]] *= self.places < 0
        return reach

    def by_hypothesis(self) -> Floats:
        """(rows, hypotheses): the log of the checks' likelihood ratio."""
        return np.log1p(self._reach() * (self.ratio - 1)).sum(axis=2).T

    def _neighbours(self) -> tuple[tuple[Ints, Ints, Ints], tuple[Ints, Ints, Ints]]:
        """The row and number of each check with an answer before it, and that answer; and after."""
        starts, places = self.answers.starts, self.places
        row, check = np.nonzero(places > 0)
        before = row, check, starts[row] + places[row, check] - 1
        row, check = np.nonzero((places >= 0) & (places < self.answers.counts[:, None]))
        return before, (row, check, starts[row] + places[row, check])

    def by_boundary(self) -> tuple[Floats, Floats]:
        """By answer: the same for a late lapse that begins there, and an early one that ends."""
        before, after = (
            np.bincount(answer, np.log(self.ratio[row, check]), len(self.answers.cells))
            for row, check, answer in self._neighbours()
        )
        return sums_from_end(before, self.answers), sums_from_start(after, self.answers)

    def by_habit(self, weights: Floats, late: Floats, early: Floats) -> Floats:
        """The posterior chance that each check was answered by habit.

        ``weights`` are those of the hypotheses, and the others those of each boundary.
        """
        reach = self._reach()
        within = reach * self.ratio / (1 + reach * (self.ratio - 1))
        chance = np.einsum("rh,hrc->rc", weights, within)
        covered = sums_from_start(late, self.answers), sums_from_end(early, self.answers)
        for (row, check, answer), coverage in zip(self._neighbours(), covered, strict=True):
            chance[row, check] += coverage[answer]
        return chance
