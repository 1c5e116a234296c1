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
    found = []
    for j in keyed:
        keying = formats.keyings[j]
        options = enumerate(keying.categories or ())
        wrong = {str(code): counts[j, k] for k, code in options if code not in keying.right_options}
        seen = sum(wrong.values())
        for option, count in wrong.items():
            if (pull := (count * len(wrong) + priors.ANSWERS) / (seen + priors.ANSWERS)) > 1:
                found.append((items.names[j], option, float(pull)))
    return tuple(found)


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
