"""What response times say about lapses, apart from the answers.

Rapid guessing belongs to a respondent. Its share is learned apart for those with a lapse and for
the others. So rapid guessers do not excuse people who are careless at leisure, and where quick
answers fit the items, they are not held to be bad.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.data.times import Times, is_recorded, places
from robirt.errors import warn
from robirt.model import priors
from robirt.model.model import Model
from robirt.scoring.rapid import rapid_log_odds


class RapidGuessing(NamedTuple):
    """``rapid``, below, holds the two shares of `Attention.rapid`."""

    factors: Floats  # for each answer: its time's density if it is bad, over that if it is not
    log_odds: Floats  # for each row: its times' density for a rapid guesser, over that for others

    def _log_densities(self, rapid: Floats) -> Floats:
        """Of each row's times, up to a factor: (2, rows), with a lapse and without."""
        return np.logaddexp(np.log(rapid[:, None]) + self.log_odds, np.log1p(-rapid[:, None]))

    def log_prior_ratio(self, rapid: Floats) -> Floats:
        """For a lapse. A likely rapid guesser has the rest in ``factors``, answer by answer."""
        with_lapse, without = self._log_densities(rapid)
        return with_lapse - np.maximum(self.log_odds, 0.0) - without

    def log_likelihood(self, rapid: Floats) -> Floats:
        """The part that all of a row's hypotheses have in common."""
        return self._log_densities(rapid)[1]

    def counts(self, rapid: Floats, with_lapse: Floats, in_all: Floats) -> Floats:
        """(2, 2): the rapid guessers, and then everyone, with a lapse and without.

        Each row stands for ``in_all`` respondents, of whom ``with_lapse`` have one.
        """
        groups = np.stack([with_lapse, in_all - with_lapse])
        p_rapid = np.exp(np.log(rapid[:, None]) + self.log_odds - self._log_densities(rapid))
        return np.stack([(groups * p_rapid).sum(axis=1), groups.sum(axis=1)])


def rapid_guessing(model: Model, block: Responses) -> RapidGuessing | None:
    """The evidence in the block's times; None unless it has one for each answer."""
    if block.times is None:
        return None
    if model.times is None:
        warn(
            "The response times are not used: the items have no time model, and none could be "
            "learned here. Calibrate with --times on more respondents, and save the model."
        )
        return None
    if block.timed_by != "item":
        return None
    lookup = block.cell_lookup(model)
    answers, seconds = block.answers(lookup), block.answer_times(lookup)
    item = places(model.names, model.times.names)[model.item_of_cell][answers.cells]
    times = Times.recorded(model.times.names, answers.starts, item, seconds)
    excess = (1 - priors.UNHURRIED_GUESSES) * np.expm1(rapid_log_odds(model.times, times))
    by_share = [times.row_sums(np.log(1 + share * excess)) for share in priors.RAPID_ANSWERS]
    log_odds = np.logaddexp.reduce(by_share) - np.log(len(by_share))
    factors = np.ones(len(seconds), np.float32)
    factors[is_recorded(item, seconds)] += excess * times.spread(log_odds > 0)
    return RapidGuessing(factors, log_odds)
