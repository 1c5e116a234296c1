"""Evidence about single answers that does not depend on the traits."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.data.times import Times, is_recorded, places
from robirt.errors import warn
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.scoring.mixture.layout import N_RATES, N_STRETCHES, N_STYLES, Evidence
from robirt.scoring.rapid import rapid_log_odds

_LINGERING = 0.05  # the share of a rapid guesser's blind answers that take the usual time
_RAPID_SHARES = (0.1, 0.25, 0.5, 1.0)  # of a hasty respondent's answers, equally likely


class Haste(NamedTuple):
    """What the times alone say about rapid guessing.

    Haste belongs to a respondent. ``hurried`` is (2, 2): the shares of the hasty and of the rest,
    among those who answer blindly and among those who do not. So guessers do not excuse people who
    are careless at leisure, and where quick answers fit the items, they are not held to be blind.
    """

    factors: Floats  # for each answer: its time's density if it is blind, over that if it is not
    log_odds: Floats  # for each row: its times' density if hasty, over that if not

    def _log_chances(self, hurried: Floats) -> Floats:
        """Of each row's times, up to a factor: (2, rows) for blind answering and for none."""
        return np.logaddexp(np.log(hurried[:, :1]) + self.log_odds, np.log(hurried[:, 1:]))

    def evidence(self, hurried: Floats) -> Evidence:
        """A row that is likelier hasty than not has its odds in ``factors``, answer by answer."""
        blind, other = self._log_chances(hurried)
        return Evidence(self.factors, blind - np.maximum(self.log_odds, 0.0) - other)

    def log_likelihood(self, hurried: Floats) -> float:
        """The part that `evidence` leaves out, being common to all of a row's hypotheses."""
        return float(self._log_chances(hurried)[1].sum())

    def counts(self, hurried: Floats, weights: Floats) -> Floats:
        """The respondents behind ``hurried``, given the ``weights`` of their hypotheses."""
        scattered, in_a_style = weights[:, 1 : 1 + N_RATES], weights[:, -N_STYLES - N_STRETCHES :]
        blind = (scattered.sum(axis=1) + in_a_style.sum(axis=1)).clip(0, 1)
        kinds = np.stack([blind, 1 - blind])
        unhurried = (kinds * np.exp(np.log(hurried[:, 1:]) - self._log_chances(hurried))).sum(
            axis=1
        )
        return np.stack([kinds.sum(axis=1) - unhurried, unhurried], axis=1).clip(0)


def haste(items: ItemTable, block: Responses) -> Haste | None:
    """The evidence in the block's times, for each of its answers; None when it has no times."""
    if block.times is None:
        return None
    if (model := Model.of(items).times) is None:
        warn(
            "The response times are not used: the items have no time model, and none could be "
            "learned here. Calibrate with --times on more respondents, and save the model."
        )
        return None
    lookup = block.cell_lookup(items)
    answers, seconds = block.answers(lookup), block.answer_times(lookup)
    item = places(items.names, model.names)[items.item_of_cell][answers.cells]
    times = Times.recorded(model.names, answers.starts, item, seconds)
    excess = (1 - _LINGERING) * np.expm1(rapid_log_odds(model, times))
    by_share = [times.row_sums(np.log(1 + share * excess)) for share in _RAPID_SHARES]
    log_odds = np.logaddexp.reduce(by_share) - np.log(len(by_share))
    factors = np.ones(len(seconds))
    factors[is_recorded(item, seconds)] += excess * times.spread(log_odds > 0)
    return Haste(factors, log_odds)
