"""What the screen found in response times, compromised items and similar answers."""

from typing import NamedTuple

import numpy as np

from robirt.reporting import words
from robirt.screening.results import Screening

# The screen's columns that the page draws against the scores: a heading, an axis and a note.
CHARTED = {
    "speed": (
        "Speed",
        "Speed (higher is faster)",
        "At speed 0.7 a respondent takes half the usual time. Fast work can be skill or haste.",
    ),
    "preknowledge": (
        "The compromised items",
        "Advantage on them (z)",
        "How much better each respondent does on the named items than the other items predict.",
    ),
}


class Match(NamedTuple):
    first: str
    second: str
    p: float


def closest_matches(screening: Screening) -> list[Match]:
    """The pairs in which the similarity test flags someone, from the closest."""
    rows = np.flatnonzero(screening.raised().get("similarity", []))
    if not len(rows):
        return []
    flagged = screening.take(rows).to_polars().sort("similarity_p", maintain_order=True)
    pairs: dict[frozenset[str], Match] = {}
    for own, other, p in flagged.select("id", "similar_to", "similarity_p").rows():
        match = Match(words.shortened(own), words.shortened(other), p)
        pairs.setdefault(frozenset(match[:2]), match)
    return list(pairs.values())
