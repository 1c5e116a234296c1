"""Find the scales on which a code of ``--missing`` is an answer.

A code such as 7 may mean "refused" on a scale from 0 to 3, and be the top of one from 1 to 7.
"""

from collections.abc import Mapping
from typing import NamedTuple

from robirt.errors import InputError, log, warn
from robirt.model.items import Code

# People refuse about as often on one scale as on another. So a code that extends a scale's run is
# in doubt, or clearly an answer, when it is so many times as frequent there as elsewhere.
_DOUBTFUL_RATIO, _CLEAR_RATIO = 2, 5
_FEWEST_USES = 10
_USUAL_CODES = (8, 9)  # for "don't know" and "refused", also straight after a scale's top


class ScaleCodes(NamedTuple):
    """A scale's answers with their ``counts``, and the ``run`` of those that are not in doubt."""

    name: str
    counts: Mapping[Code, int]
    run: range
    categories: tuple[Code, ...] | None  # from the item table
    n_categories: int | None

    def share(self, code: int) -> float:
        return self.counts.get(code, 0) / max(sum(self.counts.values()), 1)

    def borders_on(self, code: int) -> bool:
        if len(self.run) < 2 or code < 0 <= self.run[0]:
            return False
        return code in (self.run[0] - 1, self.run[-1] + 1)

    def surrounds(self, code: int) -> bool:
        return code - 1 in self.counts and code + 1 in self.counts and code in self.run


def is_answer(code: int, scale: ScaleCodes, others: list[ScaleCodes]) -> bool:
    """Whether to keep the code on this scale. It stops where that cannot be told."""
    if scale.categories is not None:
        kept = code in scale.categories and any(code not in (o.categories or ()) for o in others)
        if kept and code in scale.counts:
            log.info(f"Kept {code} on {scale.name}, where the item table has it as a category.")
        return kept
    others = [other for other in others if other.run != scale.run and len(other.run) > 1]
    if code not in scale.counts or not others:
        return False
    if scale.surrounds(code):
        return _keep(code, scale, f"it lies within the codes {scale.run[0]} to {scale.run[-1]}")
    if not scale.borders_on(code) or len(scale.run) >= (scale.n_categories or len(scale.run) + 1):
        return False
    if code > 0 and scale.n_categories == len(scale.run) + 1 and scale.run[0] in (0, 1):
        return _keep(code, scale, f"the items have {scale.n_categories} categories")
    return _is_end_of_scale(code, scale, others)


def _is_end_of_scale(code: int, scale: ScaleCodes, others: list[ScaleCodes]) -> bool:
    apart = [other for other in others if not other.borders_on(code)]
    using = [other for other in others if code in other.counts and not other.surrounds(code)]
    elsewhere = max(
        [o for o in using if o in apart] or using, key=lambda o: o.share(code), default=None
    )
    fact = f"it adjoins the codes {scale.run[0]} to {scale.run[-1]}"
    fact += f" and is {scale.share(code):.1%} of the answers"
    if elsewhere and scale.counts[code] >= _FEWEST_USES:
        ratio = scale.share(code) / elsewhere.share(code)
        fact += f", against {elsewhere.share(code):.1%} on {elsewhere.name}"
        if ratio >= _CLEAR_RATIO and elsewhere in apart and code not in _USUAL_CODES:
            return _keep(code, scale, fact)
        if ratio >= (_DOUBTFUL_RATIO if elsewhere in apart else _CLEAR_RATIO):
            raise InputError(
                f"--missing has {code}, which may be an answer on {scale.name}: {fact}. Take it "
                "out of --missing, and put it in a 'missing' column of --scales for the items "
                "where it means no answer."
            )
    if apart:
        warn(
            f"Read {code} as no answer on {scale.name}, although {fact}. If it is an answer there, "
            "move it from --missing to a 'missing' column of --scales, for the other items."
        )
    return False


def _keep(code: int, scale: ScaleCodes, why: str) -> bool:
    warn(
        f"--missing has {code}, but it was kept as an answer on {scale.name}: {why}. To say where "
        "it means no answer, put it in a 'missing' column of --scales."
    )
    return True
