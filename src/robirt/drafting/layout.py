"""Whether a table has one answer per row, and in which columns, where its headings do not say."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from robirt.arrays import Ints
from robirt.data.codes import word
from robirt.drafting.headings import ANSWER_WORDS, OCCASION_WORDS
from robirt.drafting.names import BLOCK
from robirt.drafting.profiles import Kind, Profile

MOST_COLUMNS = 30  # of long data
_FEWEST_ROWS = 20
_MARK_WORDS = ("correct", "iscorrect", "accuracy", "score", "points")
_ANSWERED = (Kind.NUMBERS, Kind.LABELS, Kind.YES_NO, Kind.SLIDER)


def long_columns(
    values: Mapping[str, Ints], profiles: Sequence[Profile], id_column: str | None
) -> list[str] | None:
    """The id, item and answer. ``values`` numbers each column's different values from 0.

    Respondents and items are crossed: no pair of them comes twice, and most pairs come once.
    """
    sizes = {name: int(own.max()) + 1 for name, own in values.items()}
    n_rows = len(next(iter(values.values())))

    def n_pairs(one: str, other: str) -> int:
        return len(np.unique(values[one].astype(int) * sizes[other] + values[other]))

    repeating = [
        name
        for name in sorted(values, key=lambda name: name != id_column)
        if BLOCK <= sizes[name] <= n_rows / 2 and word(name) not in OCCASION_WORDS
    ]
    for person, item in combinations(repeating if n_rows >= _FEWEST_ROWS else (), 2):
        if n_pairs(person, item) == n_rows >= sizes[person] * sizes[item] / 2:
            answers = [
                p.name
                for p in profiles
                if p.kind in _ANSWERED
                if all(n_pairs(p.name, key) > sizes[key] for key in (person, item))
                if p.name not in (person, item)
            ]
            answers.sort(key=lambda name: word(name) not in (*_MARK_WORDS, *ANSWER_WORDS))
            return [person, item, answers[0]] if answers else None
    return None


def marks_beside(answers: Profile, others: Sequence[Profile]) -> str | None:
    """The column of long data that marks each chosen option as right or wrong."""

    def is_binary(p: Profile) -> bool:
        return len(p.counts) == 2 and (p.kind is Kind.YES_NO or p.codes == {0, 1})

    marks = (
        p.name
        for p in others
        if word(p.name) in _MARK_WORDS and is_binary(p)
        if 2 * p.counts.total() > answers.counts.total()
    )
    return None if is_binary(answers) else next(marks, None)
