"""Respondents' answers in presented order, beside what their scores lead one to expect."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.model.items import Item
from robirt.scoring.blocks import at_answers
from robirt.scoring.results import Scores

DISCOUNTED = 0.5  # an answer with less weight is shown as discounted


@dataclass(frozen=True)
class ScoredAnswers:
    """One value per answer; respondent i has those from ``starts[i]`` to ``starts[i + 1]``.

    ``level`` and ``expected`` run from 0 to 1 along the options as they were printed, so that a
    straight line looks straight on reversed items too. A keyed item runs from wrong to right.
    ``expected`` follows from the scores or from a given ``theta``, and is NaN where that is blank.
    """

    starts: Ints
    item: Ints  # in the item table
    position: Ints  # in the questionnaire, from 1
    ticked: Ints  # in the item's categories or options
    level: Floats
    expected: Floats
    weight: Floats
    seconds: Floats | None

    @classmethod
    def of(cls, scores: Scores, theta: Floats | None = None) -> Self:
        items, responses = scores.items, scores.responses.as_ticked()
        theta = scores.columns["theta"] if theta is None else theta
        lookup = responses.cell_lookup(items)
        answers = responses.answers(lookup)
        item = items.item_of_cell[answers.cells]
        position, ticked = responses.positions_and_ticks(lookup)
        is_timed = responses.times is not None and responses.timed_by != "total"
        mirrored = np.array([i.keying.reverse for i in items])[item]

        def as_printed(category: Floats) -> Floats:
            share = category / (items.n_categories[item] - 1)
            return np.where(mirrored, 1 - share, share)

        return cls(
            answers.starts,
            item,
            position,
            ticked,
            as_printed(items.category_of_cell[answers.cells].astype(float)),
            as_printed(at_answers(items, responses, theta, lambda at: at.mean)),
            scores.scorer.weights(responses, scores.columns["theta"]),
            responses.answer_times(lookup) if is_timed else None,
        )


def level_names(item: Item) -> list[str]:
    """The words for an item's levels, from 0 to 1."""
    if item.keying.key is not None:
        return ["wrong", "right"]
    return [str(code) for code in item.keying.categories or range(item.n_categories)]


def shared_level_names(items: list[Item]) -> list[str]:
    """The words for an axis on which these items' levels are drawn together."""
    kinds = {tuple(level_names(item)) for item in items}
    return list(kinds.pop()) if len(kinds) == 1 else ["lowest", "highest"]


def lapse(behaviour: str, onset: float, last: int) -> tuple[int, int] | None:
    """The first and last position of the stretch that a behaviour covers, if it has one."""
    if np.isnan(onset):
        return None
    return (1, int(onset)) if behaviour.startswith("early") else (int(onset), last)
