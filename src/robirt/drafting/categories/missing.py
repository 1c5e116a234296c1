"""Find the scales on which a code of ``--missing`` is an answer.

A code such as 7 may mean "refused" on a scale from 0 to 3, and be the top of one from 1 to 7.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from robirt.drafting.categories.column import ItemColumn
from robirt.drafting.categories.ranges import main_run
from robirt.drafting.doubts import Doubt
from robirt.errors import log, warn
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
    categories: tuple[Code, ...] | None  # from the item table or the codebook
    n_categories: int | None

    def share(self, code: int) -> float:
        return self.counts.get(code, 0) / max(sum(self.counts.values()), 1)

    def borders_on(self, code: int) -> bool:
        if len(self.run) < 2 or code < 0 <= self.run[0]:
            return False
        return code in (self.run[0] - 1, self.run[-1] + 1)

    def surrounds(self, code: int) -> bool:
        return code - 1 in self.counts and code + 1 in self.counts and code in self.run


def keep_true_categories(
    columns: Sequence[ItemColumn], seen: Sequence[Mapping[Code, int]]
) -> Iterator[Doubt]:
    """Take from each column's ``common_missing`` the codes that are answers on its scale."""
    codes = sorted(c for c in (columns[0].common_missing if columns else ()) if isinstance(c, int))
    groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for j, c in enumerate(columns if codes else ()):
        if c.keying.key is None:
            groups[c.scale, c.block, c.keying.categories, c.n_categories].append(j)
    if len(groups) < 2:
        return
    scales = [_scale_codes(columns[js[0]], [seen[j] for j in js]) for js in groups.values()]
    for js, scale in zip(groups.values(), scales, strict=True):
        members, others = [columns[j] for j in js], [s for s in scales if s is not scale]
        for code in (code for code in codes if not any(code in c.missing for c in members)):
            verdict = _is_answer(code, scale, others)
            if isinstance(verdict, str):
                note = f"Drafted {code} as an answer. If it is none, move it to 'missing'."
                yield Doubt(verdict, [column.name for column in members], note)
            for column in members if verdict else ():
                column.common_missing -= {code}


def _scale_codes(first: ItemColumn, seen: Sequence[Mapping[Code, int]]) -> ScaleCodes:
    counts: Counter[Code] = Counter()
    for own in seen:
        counts.update(own)
    whole = {code: n for code, n in counts.items() if isinstance(code, int)}
    run = [code for code in main_run(whole) if not first.is_missing(code)]
    return ScaleCodes(
        first.scale or f"the items like {first.name}",
        counts,
        range(run[0], run[-1] + 1) if run else range(0),
        first.keying.categories,
        first.n_categories,
    )


def _is_answer(code: int, scale: ScaleCodes, others: list[ScaleCodes]) -> bool | str:
    """Whether to keep the code on this scale or, where that cannot be told, the question."""
    if scale.categories is not None:
        kept = code in scale.categories and any(code not in (o.categories or ()) for o in others)
        if kept and code in scale.counts:
            log.info(f"Kept {code} on {scale.name}, where it is listed as a category.")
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


def _is_end_of_scale(code: int, scale: ScaleCodes, others: list[ScaleCodes]) -> bool | str:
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
            return (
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
