"""How strongly each wrong option of a multiple-choice item draws those who miss it.

An honest wrong answer is a blind guess, or follows the distractors' popularity. It is given the
larger of those two chances, so that neither the common mistakes nor a weak candidate's guesses can
pass for a habit. An option's *pull* is that chance over the blind guess's.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.model import priors
from robirt.model.attention import Distractors
from robirt.model.items import ItemTable
from robirt.scoring.mixture.ticks import Formats, Ticks


def _places(ticks: Ticks, items: ItemTable, formats: Formats) -> tuple[Ints, Ints]:
    """Each answer's item, and its option from 0."""
    item = items.item_of_cell[ticks.cells]
    return item, ticks.options - formats.first_option[item]


def learn_distractors(responses: Responses, items: ItemTable) -> Distractors:
    formats = Formats(items, responses)
    keyed = [j for j, keying in enumerate(formats.keyings) if keying.key is not None]
    if not keyed:
        return ()
    ticks = Ticks.of(responses, items, formats, ordered=False)
    counts = np.zeros((len(items), formats.n_options.max()))
    weights = responses.relative_weights[ticks.answers.row_of_answer]
    np.add.at(counts, _places(ticks, items, formats), weights)
    wrong: dict[str, dict[str, float]] = {}
    for j in keyed:
        keying = formats.keyings[j]
        wrong[items.names[j]] = {
            str(code): counts[j, k]
            for k, code in enumerate(keying.categories or ())
            if code not in keying.right_options
        }
    unevenness = _unevenness([np.array(list(own.values())) for own in wrong.values()])
    found = []
    for name, own in wrong.items():
        seen = sum(own.values())
        for option, count in own.items():
            excess = unevenness * (count * len(own) - seen) / (1 + unevenness * seen)
            if excess > 0:
                found.append((name, option, float(1 + excess)))
    return tuple(found)


def _unevenness(counts: list[Floats]) -> float:
    """One over the weight of the Dirichlet prior that the items' distractors share.

    It is the moment estimate from Pearson's X² against equal shares, so that sampling error gives
    no pull. The weight is at least that of any other rate's prior.
    """
    beyond_chance = pairs = 0.0
    for own in (own for own in counts if own.sum() > 1):
        beyond_chance += len(own) * own.var() / own.mean() - (len(own) - 1)
        pairs += (len(own) - 1) * (own.sum() - 1)
    correlation = np.clip(beyond_chance / max(pairs, 1), 0, 1 / (1 + priors.ANSWERS))
    return float(correlation / (1 - correlation))


class Pulls:
    """The learned pulls, for one item table and layout."""

    def __init__(self, distractors: Distractors, items: ItemTable, formats: Formats) -> None:
        self._items, self._formats = items, formats
        self._table = np.ones((len(items), formats.n_options.max()), np.float32)
        known = {(item, option): pull for item, option, pull in distractors}
        for j, (name, keying) in enumerate(zip(items.names, formats.keyings, strict=True)):
            for k, code in enumerate(keying.categories or () if keying.key is not None else ()):
                if code not in keying.right_options:
                    self._table[j, k] = known.get((name, str(code)), 1.0)

    def __call__(self, ticks: Ticks) -> Floats:
        """By answer."""
        return self._table[_places(ticks, self._items, self._formats)]
