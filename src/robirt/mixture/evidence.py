"""Evidence about single answers that does not depend on the traits."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.errors import warn
from robirt.items import ItemTable
from robirt.responses import Responses
from robirt.timing.model import TimeModel
from robirt.timing.rapid import rapidity
from robirt.timing.times import Times, is_recorded, places


class Haste(NamedTuple):
    """Each answer's log-odds, from its time alone, of a rapid guess against an engaged answer."""

    log_odds: Floats

    def log_factors(self, hurried: Floats) -> Floats:
        """Blind answers are rapid with chance ``hurried[0]``, and otherwise take the usual time."""
        return np.logaddexp(np.log(hurried[0]) + self.log_odds, np.log(hurried[1]))

    def counts(self, hurried: Floats, p_blind: Floats) -> Floats:
        """How many of the blind answers were rapid, and how many were not."""
        unhurried = p_blind @ np.exp(np.log(hurried[1]) - self.log_factors(hurried))
        return np.array([p_blind.sum() - unhurried, unhurried]).clip(0)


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
    log_odds = np.zeros(len(seconds))
    log_odds[is_recorded(item, seconds)] = rapidity(model, times).log_odds
    return Haste(log_odds)
