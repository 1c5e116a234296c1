"""Evidence about single answers that does not depend on the traits."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.errors import warn
from robirt.items import ItemTable
from robirt.responses import Responses
from robirt.timing.model import TimeModel
from robirt.timing.rapid import rapid_log_odds
from robirt.timing.times import Times, is_recorded, places

_LINGERING = 0.05  # the share of a rapid guesser's blind answers that take the usual time
_FEW_GUESSES = 0.1  # the share of rapid answers that a row's times are tested for


class Haste(NamedTuple):
    """What the times alone say about rapid guessing.

    Haste belongs to a respondent: their blind answers are nearly all rapid, or none is. So rapid
    guessers are judged by their times, without excusing those who are careless at leisure.
    """

    odds: Floats  # for each answer: the density of its time if blind and hasty, over the usual
    row_odds: Floats  # for each row: that of all its times with some rapid guesses, over none
    n_answers: Ints

    def _hasty(self, hurried: Floats) -> Floats:
        """For each answer, the chance that its respondent is rapid whenever they are blind."""
        weight = hurried[0] * self.row_odds
        return np.repeat(weight / (weight + hurried[1]), self.n_answers)

    def log_factors(self, hurried: Floats) -> Floats:
        """``hurried`` is the share of blind answers that rapid guessers give, and the rest."""
        return np.log1p(self._hasty(hurried) * (self.odds - 1))

    def counts(self, hurried: Floats, p_blind: Floats) -> Floats:
        """How many of the blind answers rapid guessers gave, and how many the others did."""
        hasty = p_blind @ self._hasty(hurried)
        return np.array([hasty, p_blind.sum() - hasty]).clip(0)


def haste(items: ItemTable, block: Responses) -> Haste | None:
    """The evidence in the block's times, for each of its answers; None when it has no times."""
    if block.times is None:
        return None
    if (model := TimeModel.saved_in(items)) is None:
        warn(
            "The response times are not used: the items have no time model, and none could be "
            "learned here. Calibrate with --times on more respondents, and save the model."
        )
        return None
    lookup = block.cell_lookup(items)
    answers, seconds = block.answers(lookup), block.answer_times(lookup)
    item = places(items.names, model.names)[items.item_of_cell][answers.cells]
    times = Times.recorded(model.names, answers.starts, item, seconds)
    excess, odds = np.expm1(rapid_log_odds(model, times)), np.ones(len(seconds))
    odds[is_recorded(item, seconds)] += (1 - _LINGERING) * excess
    row_log_odds = times.row_sums(np.log1p(_FEW_GUESSES * excess))
    return Haste(odds, np.exp(row_log_odds.clip(-30, 30)), answers.counts)
