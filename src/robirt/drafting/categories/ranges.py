"""Settle the categories of numbered answers to items that are yet to be calibrated."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from robirt.data.categories import Bands
from robirt.drafting.categories import sliders
from robirt.drafting.categories.column import ItemColumn, pooled, whole_numbers
from robirt.drafting.names import instrument
from robirt.errors import listing, log
from robirt.model.items import Code

_FEW = 10  # answers; beside so few, a category may well go unchosen
_MANY = 20  # answers; so many are never absent by chance
_UNLIKELY = 3  # expected answers; so many are absent by chance one time in twenty
_TOO_MANY = 0.25  # of the answers, to be no answers
_USUAL_TOPS = (3, 4, 5, 6, 7, 10)  # 8 and 9 are more often "don't know" and "refused"


def join_sparse_blocks(blocks: Sequence[list[ItemColumn]]) -> list[list[ItemColumn]]:
    """A part of an instrument, in which few went as high as they did, has the others' format."""
    joined: list[tuple[object, set[Code], list[ItemColumn]]] = []
    for block, counts in sorted(((b, pooled(b)) for b in blocks), key=lambda pair: -len(pair[1])):
        name = block[0].scale, instrument(block[0].block or "")
        run = main_run({code: n for code, n in counts.items() if isinstance(code, int)})
        is_sparse = not run or counts[run[-1]] < _MANY
        for other, codes, members in joined:
            if other == name and is_sparse and counts.keys() <= codes:
                members += block
                break
        else:
            joined.append((name, set(counts), list(block)))
    return [members for _, _, members in joined]


def settle_range(columns: Sequence[ItemColumn], declared: tuple[Code, ...] | None) -> None:
    """The items of a block share their categories, so that an unchosen one keeps its place."""
    everything = columns
    if not declared:
        columns = _without_all_or_none(_without_sliders(columns))
        declared = _even_steps(columns)
    others = [c for c in columns if not _is_zero_one(c)]
    if 0 not in (declared or pooled(others)) and (others or not declared):
        for column in filter(_is_zero_one, columns):
            column.settle((0, 1))
        columns = others
    scale = declared or _run_of_codes(columns)
    for column in columns:
        column.settle(sliders.banded(scale) or scale)
    if len(scale) <= sliders.MOST_POINTS and all(column.is_ordered for column in columns):
        _settle_shorter_formats(columns, scale, only_right_wrong=bool(declared))
    for categories, n in Counter(c.keying.categories or () for c in everything).items():
        name = f" of {everything[0].scale}" if everything[0].scale else ""
        if Bands.of(categories):
            log.info(f"Cut {n:,} slider(s){name} into the bands {listing(categories, 12)}.")
        elif not declared:
            log.info(f"Took the categories {listing(categories, 12)} for {n:,} item(s){name}.")


def _without_sliders(columns: Sequence[ItemColumn]) -> list[ItemColumn]:
    """Settle the sliders, and return the other columns."""
    wide = [column for column in columns if len(column.answers) > 12]
    counts = pooled(wide)
    if not (line := sliders.slider_line(counts)):
        return list(columns)
    bands = sliders.bands(*line, whole=sliders.is_whole(counts))
    if 2 * len(wide) > len(columns):  # on the others, few moved the slider
        wide = [c for c in columns if c in wide or max(map(_size, c.answers), default=0) > 12]
    for column in wide:
        column.settle(bands)
    return [column for column in columns if column.keying.categories is None]


def _without_all_or_none(columns: Sequence[ItemColumn]) -> Sequence[ItemColumn]:
    """Settle a test whose items each earn 0 or their full marks, such as 2 or 0.5."""
    marks = [column.answers.keys() - {0} for column in columns]
    are_marks = (_may_be_mark(code) for own in marks for code in own)
    counts = pooled(columns)
    if max(map(len, marks), default=0) != 1 or not all(are_marks):
        return columns
    if min(counts[0], counts.total() - counts[0]) < max(_MANY, 0.1 * counts.total()):
        return columns
    for column, own in zip(columns, marks, strict=True):
        column.settle((0, *(own or [1])))
    return []


def _even_steps(columns: Sequence[ItemColumn]) -> tuple[Code, ...] | None:
    steps = sliders.even_steps(counts := pooled(columns))
    return steps if steps and min(counts[code] for code in steps) > 1 else None


def _may_be_mark(code: Code) -> bool:
    """A number above 0 that is no usual code for no answer."""
    is_usual = code in (8, 9) or sliders.is_sentinel(code)
    return not isinstance(code, str) and code > 0 and not is_usual


def _size(code: Code) -> float:
    return 0 if isinstance(code, str) or sliders.is_sentinel(code) else abs(code)


def _is_zero_one(column: ItemColumn) -> bool:
    small = {code for code in column.answers if isinstance(code, int) and 0 <= code < 8}
    is_most = 2 * sum(column.answers[code] for code in small) > sum(column.answers.values())
    return 0 in small and small <= {0, 1} and is_most and len(column.levels) < 3


def _run_of_codes(columns: Sequence[ItemColumn]) -> tuple[Code, ...]:
    counts = whole_numbers(columns)
    half = range(1, len(counts) // 2 + 1)
    if len(half) > 1 and counts.keys() == {*half, *(-code for code in half)}:  # no midpoint
        return tuple(sorted(counts))
    run = _across_gaps(main_run(counts), counts)
    if run and run[0] < 0 and run[0] != -run[-1] and run[-1] > 0:
        run = range(run[-1] + 1)  # a lone -1 is a missing code far more often than a category
    small = sorted(code for code in counts if 0 <= code <= sliders.MOST_POINTS)
    apart = [code for code in small if code not in run]
    may_be_answers = len(apart) > 1 or any(map(_may_be_mark, apart))
    if may_be_answers and sum(counts[code] for code in apart) > _TOO_MANY * counts.total():
        for column in columns:
            column.is_ordered = False
        return tuple(small)
    for code in counts.keys() - set(run):
        for column in columns:
            column.set_aside(code, f"lies apart from the other codes, {run[0]} to {run[-1]}")
    if len(run) < 2:
        return (0, 1) if not run or run[0] in (0, 1) else (run[0] - 1, run[0])
    labelled = [code for c in columns for code in c.labels if not c.is_missing(code)]
    # A file may label only its ends. A labelled code beyond those means no answer.
    ends = {code for code in labelled if isinstance(code, int) and 0 <= code <= 11} - {*apart}
    first = max((code for code in ends if code <= run[0]), default=run[0])
    last = min((code for code in ends if code >= run[-1]), default=run[-1])
    return tuple(range(1 if first == 2 else first, last + 1))


def main_run(counts: Mapping[int, int]) -> range:
    """The longest run of consecutive codes; of equally long ones, the most used."""
    runs: list[range] = []
    for code in sorted(counts):
        start = runs.pop().start if runs and runs[-1].stop == code else code
        runs.append(range(start, code + 1))
    return max(runs, key=lambda run: (len(run), sum(counts[c] for c in run)), default=range(0))


def _across_gaps(run: range, counts: Counter[int]) -> range:
    """In a small sample, the run goes on past a category that nobody chose."""
    if not run:
        return run
    low, high = run[0], run[-1]
    while low > 0:
        below = next((code for code in (low - 1, low - 2) if code in counts and code >= 0), None)
        if below is None or (below < low - 1 and min(counts[below], counts[low]) > _FEW):
            break
        if below == 0 and low == 2 and counts[low] > _FEW:  # 0 is also a usual code for a blank
            break
        low = below
    top = high
    while above := next((code for code in (top + 1, top + 2) if code in counts), None):
        if above > top + 1 and max(counts[above], counts[top]) > _FEW:
            break
        top = above
        high = top if top in _USUAL_TOPS else high
    return range(low, high + 1)


def _settle_shorter_formats(
    columns: Sequence[ItemColumn], scale: tuple[Code, ...], only_right_wrong: bool
) -> None:
    """Items that stop short of the scale's top may have fewer categories by design.

    They must use all their categories, and the highest so often that a higher one would have been
    chosen too. Unless they are right/wrong they must be several, and either stand together or be
    at least as many as those that reach the top.
    """
    by_top: dict[Code, list[ItemColumn]] = defaultdict(list)
    for column in columns:
        if column.answers and all(isinstance(code, int) for code in column.answers):
            by_top[max(column.answers)].append(column)
    reaching = by_top.pop(scale[-1], [])
    above = pooled(reaching)
    outnumber = 0 < len(reaching) <= sum(len(group) for top, group in by_top.items() if top != 1)
    place = {column.name: j for j, column in enumerate(columns)}
    for top, group in by_top.items():
        counts = pooled(group)
        own = scale[: scale.index(top) + 1] if top in scale else ()
        own = own[1:] if own[:2] == (0, 1) and 0 not in counts and counts[1] >= _MANY else own
        if counts.keys() != set(own) or len(own) < 2 or counts[top] < _MANY:
            continue
        is_frequent = counts[top] >= 0.1 * counts.total()
        higher = sum(above[code] for code in scale[scale.index(top) + 1 :])
        is_missed = counts[top] * higher >= _MANY * max(above[top], 1)
        together = place[group[-1].name] - place[group[0].name] == len(group) - 1 > 1
        # Scattered items were picked for stopping short, so each must be evidence by itself.
        each_missed = counts[top] * higher >= _UNLIKELY * len(group) * max(above[top], 1)
        is_rare = own == scale[:-1] and outnumber and above[scale[-1]] < 0.01 * above.total()
        are_many = outnumber and len(group) > 1 and (together or each_missed or is_rare)
        is_format = (are_many and is_frequent) or (is_missed and (together or are_many))
        if (own == (0, 1) and is_frequent) or (is_format and not only_right_wrong):
            for column in group:
                column.settle(own)
            if only_right_wrong:
                continue
            if is_rare:
                for column in reaching:
                    column.set_aside(scale[-1], f"is rare, and other items end at {top}")
                    column.settle(own)
            elif own[0] == 0 and 0 not in above and above[1] >= _MANY:  # 0..3 beside 1..5
                for column in reaching:
                    column.settle(scale[1:])
