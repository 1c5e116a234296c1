"""Settle the categories of items that are answered in words, or whose codes have labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from robirt.data.categories import TRUTH
from robirt.data.codes import USUAL_MISSING, WORD_PAIRS, comparable
from robirt.drafting.categories import labels
from robirt.drafting.categories.column import ItemColumn, pooled
from robirt.drafting.doubts import Doubt
from robirt.errors import listing, log
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code, Keying

_RARE = 0.02  # of a group's answers: such a label may be a slip among labels that are known


def drop_non_answers(columns: Sequence[ItemColumn]) -> None:
    """Labels such as "Don't know" become codes for no answer, and so do codes with that label."""
    found: dict[str, None] = {}
    for column in columns:
        for code in {*column.answers, *column.labels, *column.levels}:
            label = column.labels.get(code, code)
            if labels.means_no_answer(label) and comparable(code) not in USUAL_MISSING:
                column.missing |= {comparable(code)}
                if column.answers.pop(code, None):
                    found[repr(label)] = None
    if found:
        log.info(f"Read {listing(sorted(found))} as no answer.")


def read_numbers_in_labels(columns: Sequence[ItemColumn]) -> None:
    """Labels that carry their number count as that number, if the numbers nearly make a run."""
    numbers = {
        column.name: found
        for column in columns
        if not column.levels
        and comparable(column.name) not in map(comparable, column.answers)
        and (found := labels.carried_numbers(column.answers))
    }
    carrying = [column for column in columns if column.name in numbers]
    codes = {numbers[c.name].get(code, code) for c in carrying for code in c.answers}
    whole = [code for code in codes if isinstance(code, int)]
    if not whole or _settle_misnumbered(carrying, numbers):
        return
    are_marks = all(map(labels.is_mark, pooled(carrying)))
    if 3 * len(whole) < 2 * (max(whole) - min(whole) + 1) and not are_marks:
        return
    for column in carrying:
        column.respell({**numbers[column.name]})
    example = next(iter(numbers[carrying[0].name]))
    log.info(
        f"Ordered the labels of {len(carrying):,} item(s) by the number that each carries, as in "
        f"{str(example)[:40]!r}."
    )


def _settle_misnumbered(
    columns: Sequence[ItemColumn], numbers: Mapping[str, Mapping[Code, int]]
) -> bool:
    """Survey tools number an option that was added later as the last. The wording then decides."""
    number = {label: n for own in numbers.values() for label, n in own.items()}
    label_of = {labels.without_number(str(label)): label for label in number}
    if not len(label_of) == len(number) == len(pooled(columns)):
        return False
    order = [label_of[rung[0]] for rung in labels.ordered_labels([label_of]) or ()]
    codes = [number[label] for label in order]
    if len(order) < len(number) or sorted(codes) in (codes, codes[::-1]):
        return False
    if any(column.n_categories not in (None, len(order)) for column in columns):
        return False
    for column in columns:
        column.settle(order)
    log.info(f"Ordered the labels {listing(order, 12)} by their wording, against their numbers.")
    return True


def read_labelled_ends(columns: Sequence[ItemColumn]) -> None:
    """In "Never, 2, 3, 4, Always" the words fill the ends of the run, and perhaps its middle."""
    counts = pooled(columns)
    numbers = sorted(code for code in counts if isinstance(code, int))
    words = [code for code in counts if isinstance(code, str)]
    if (
        len(numbers) < 2
        or numbers[0] not in (1, 2)
        or not (order := labels.ordered_labels([words]))
    ):
        return
    free = [n for n in range(numbers[0] - 1, min(numbers[-1], 20) + 2) if n not in numbers]
    if len(free) == len(order):
        meant: dict[Code, Code] = {w: n for rung, n in zip(order, free, strict=True) for w in rung}
        for column in columns:
            column.respell(meant)
        log.info(f"Read the labels as {listing(f'{w!r} = {n}' for w, n in meant.items())}.")


def settle_listed(column: ItemColumn) -> None:
    """Settle a column if the file's value labels or own list, or a pair of words, fits it."""
    size = column.n_categories
    labelled = {code: text for code, text in column.labels.items() if not column.is_missing(code)}
    if len({comparable(text) for text in labelled.values()}) == len(labelled):
        column.spellings |= {t: c for c, t in labelled.items() if t.strip() and t != str(c)}
    for text in labels.beside_the_scale(labelled.values()):
        code = next(code for code in labelled if labelled[code] == text)
        column.set_aside(code, "has a label that is no step of the scale")
        del labelled[code]
    levels = _by_wording(labelled) or [c for c in column.levels if not column.is_missing(c)]
    if 1 < len(levels) <= MAX_CATEGORIES and size in (None, len(levels)):
        if column.answers.keys() <= set(levels):
            column.settle(levels)
    else:
        settle_pair(column)


def settle_pair(column: ItemColumn) -> None:
    """Settle a column that is answered with yes and no, or the like."""
    if column.n_categories in (None, 2) and (words := set(map(comparable, column.answers))):
        for pair in WORD_PAIRS:
            if words <= set(pair):
                column.settle((0, 1) if pair == tuple(TRUTH) else pair)
                return


def _by_wording(labelled: dict[Code, str]) -> list[Code]:
    """Labelled codes in order: their own if they make a run, unless their labels say otherwise."""
    codes = sorted(code for code in labelled if isinstance(code, int))
    if len(codes) < max(len(labelled), 2):
        return []
    code_of = {text: code for code, text in labelled.items()}
    order = [code_of[rung[0]] for rung in labels.ordered_labels([code_of]) or ()]
    if len(order) == len(codes) and order not in (codes, codes[::-1]):
        log.info(f"Ordered the codes {listing(order, 12)} by their value labels.")
        return order
    return [*codes] if codes[-1] - codes[0] == len(codes) - 1 else []


def is_worded(column: ItemColumn) -> bool:
    n_words = sum(count for code, count in column.answers.items() if isinstance(code, str))
    return 2 * n_words > sum(column.answers.values())


def settle_worded(
    columns: Sequence[ItemColumn], stated: Sequence[Keying], origin: str
) -> Iterator[Doubt]:
    """Items of one scale. ``stated`` are the lists that the codebook gives its other items."""
    open_ = []
    for column in columns:
        fitting = (k for k in stated if all(column.place(c, k) is not None for c in column.answers))
        if keying := next(fitting, None):
            column.spellings |= dict(keying.spellings)
            column.settle(keying.categories or ())
        else:
            open_.append(column)
    for group in sharing_labels([set(map(comparable, column.answers)) for column in open_]):
        yield from _settle_group([open_[j] for j in group], origin)


def sharing_labels(answers: Sequence[Set[Code]]) -> list[list[int]]:
    """Which of some items have one set of labels. "Not at all" alone does not join two sets."""
    groups: list[tuple[set[Code], list[int]]] = []
    for j in sorted(range(len(answers)), key=lambda j: -len(answers[j])):
        for known, members in groups:
            n_shared = len(answers[j] & known)
            if 2 * n_shared > len(answers[j]) or n_shared > 1 or not answers[j]:
                known |= answers[j]
                members.append(j)
                break
        else:
            groups.append((set(answers[j]), [j]))
    return [sorted(members) for _, members in groups]


def _settle_group(columns: list[ItemColumn], origin: str) -> Iterator[Doubt]:
    names = [column.name for column in columns]
    yield from _settle_unsure(columns, origin)
    order = _order(columns)
    sizes = {column.n_categories for column in columns}
    if order and sizes != {len(order)}:
        order = labels.with_mirror_images(order)
    if order and sizes <= {None, len(order)}:
        for column in columns:
            column.spellings |= {other: first for first, *rest in order for other in rest}
            column.settle(first for first, *_ in order)
        shown = listing(("=".join(rung) for rung in order), 12)
        log.info(f"Ordered the labels of {len(columns):,} item(s) from low to high as {shown}.")
        return
    found = sorted({comparable(code): code for code in pooled(columns)}.values(), key=str)
    for column in columns:
        column.settle(found[:MAX_CATEGORIES])
        column.is_ordered = False
    yield Doubt(
        f"{origin}: the answers to {listing((name[:60] for name in names), 3)} are labels "
        f"({listing((repr(str(code)[:40]) for code in found), 12)}), whose order is unknown. List "
        "them all from low to high with --categories or in the codebook, joining spellings of one "
        "category by '='. For multiple-choice options, give --key.",
        names,
        "Put the categories in order from low to high and delete the '?|', or give a key.",
    )


def _settle_unsure(columns: list[ItemColumn], origin: str) -> Iterator[Doubt]:
    """ "Not sure" is no answer where a scale has another midpoint, and otherwise in doubt."""
    counts = pooled(columns)
    for label in filter(labels.is_unsure, counts):
        if any(map(labels.is_middle, counts)):
            log.info(f"Read {label!r} as no answer, since the scale has another midpoint.")
            for column in columns:
                column.missing |= {comparable(label)}
                column.answers.pop(label, None)
        elif _order(columns):
            yield Doubt(
                f"{origin}: {label!r} may be the midpoint of the scale, or mean no answer. List it "
                "in its place with --categories, or add it to --missing.",
                [column.name for column in columns],
                f"If {label!r} is not the midpoint, move it to 'missing'.",
            )


def _order(columns: list[ItemColumn]) -> list[list[str]] | None:
    """The order of the labels, if need be without a few odd answers, which are then set aside."""
    counts: dict[Code, int] = defaultdict(int)
    for code, count in pooled(columns).items():
        counts[comparable(code)] += count
    beside = labels.beside_the_scale(list(map(str, counts)))
    few = _RARE * sum(counts.values())
    rare = sorted((c for c in counts if counts[c] < few or c in beside), key=counts.__getitem__)

    def without(left_out: set[Code]) -> list[list[str]] | None:
        kept = [[c for c in column.answers if comparable(c) not in left_out] for column in columns]
        return labels.ordered_labels({tuple(map(str, codes)): None for codes in kept})

    if (order := without(set())) or not without(left_out := set(rare)):
        return order
    for code in reversed(rare):  # some of them are known labels that few chose
        if without(left_out - {code}):
            left_out.remove(code)
    order = without(left_out)
    problem = f"is not one of the labels {listing((rung[0] for rung in order or ()), 12)}"
    for column in columns:
        for code in [code for code in column.answers if comparable(code) in left_out]:
            column.set_aside(code, problem)
    return order
