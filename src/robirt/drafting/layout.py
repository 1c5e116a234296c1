"""What the rows of a table are: respondents with an id, items, or single answers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from robirt.arrays import Ints
from robirt.data.codes import folded, word
from robirt.drafting.headings import (
    ANSWER_WORDS,
    ID_WORDS,
    ITEM_WORDS,
    OCCASION_WORDS,
    PERSON_WORDS,
)
from robirt.drafting.names import BLOCK
from robirt.drafting.roles.profiles import ANSWERED, Kind, Profile

MOST_COLUMNS = 30  # of long data
_FEWEST_ROWS = 20
_MARK_WORDS = ("correct", "iscorrect", "accuracy", "score", "points")
_WHO = "|".join((*PERSON_WORDS, "subj?", "resp", "ppt?", "pupil"))
_FIRST_ID = re.compile(rf".*[a-z\d]I[Dd]|(?i:({_WHO})[\W_]?(s|id|no\.?|nr\.?|num|number|code)?)")
_ITEM_NAME = re.compile(r"(q|item|question)[ _.]?\d+", re.IGNORECASE)
_OVER_ITEMS = {*ITEM_WORDS, "items", "questions", "questionnumber", "itemnumber"}
_OVER_ITEMS |= {"task", "statement", "problem", "aufgabe", "frage", "pregunta", "questão", "ítem"}
_PERSON_NAME = re.compile(rf"({'|'.join(PERSON_WORDS)}|pupil)\d+")
_MOST_CODES = 12


def is_first_id(heading: str, all_differ: Callable[[], bool]) -> bool:
    """Whether the first column holds ids. Under some headings, only if its values all differ."""
    if (
        not heading
        or word(heading) == "unnamed0"
        or heading.lower().endswith(("_id", " id", ".id"))
    ):
        return True
    return bool(_FIRST_ID.fullmatch(heading)) and all_differ()


def heads_items(heading: str) -> bool:
    return word(heading) in _OVER_ITEMS


def looks_transposed(
    headings: Sequence[str], names: Sequence[str], cells: Iterable[str], items: Collection[str]
) -> bool:
    """Whether the first column's ``names`` are questions, and the other ``cells`` few codes."""
    (first, *others), known = headings, set(map(folded, items))
    is_numbered = heads_items(first) and all(map(str.isdecimal, known - {"id"}))
    if len(set(names)) < len(names) or not (is_numbered or known.isdisjoint(map(folded, others))):
        return False
    n_items = sum(folded(name) in known or bool(_ITEM_NAME.fullmatch(name)) for name in names)
    n_people = sum(bool(_PERSON_NAME.fullmatch(word(name))) for name in others)
    if not (
        heads_items(first) or 2 * n_items > len(names) or 2 * n_people > len(others) > len(names)
    ):
        return False
    if not (words := set(map(word, others))).isdisjoint(ANSWER_WORDS) and words & set(ID_WORDS):
        return False  # long data, with few rows
    if not known.isdisjoint(map(folded, names)):
        return True
    if sum(bool(_ITEM_NAME.fullmatch(name)) for name in others) > len(others) / 2:
        return False
    counts = Counter(filter(None, cells))
    usual = sum(n for _, n in counts.most_common(_MOST_CODES))
    return usual > 0.8 * counts.total() > len(counts)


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
                if p.kind in ANSWERED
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
