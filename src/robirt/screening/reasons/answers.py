"""Accounts that rest on the answers: stretches, unlikely answers, runs, checks and pairs.

Each sets a count beside the one that is usual for an attentive respondent at that level. They
describe what a test found, and decide nothing.
"""

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.data.checks import FAILED
from robirt.errors import counted, listing
from robirt.scoring.mixture.ticks import Formats
from robirt.screening.exams.statistics import Preknowledge, Similarity
from robirt.screening.reasons.case import Account, Case, about
from robirt.screening.reasons.expected import Expected

_ONE_IN = (100, 20, 10, 5, 3, 2)  # the round chances by which an answer may be called unlikely


def _z(observed: Floats, expected: Floats, variance: Floats) -> Floats:
    return (observed - expected) / np.sqrt(variance + 0.25)


def unlikely_answers(case: Case) -> Account:
    """The answers below the round chance at which their number stands out most."""
    expected = Expected(case)
    own, found = expected.of(expected.given), []
    for one_in in _ONE_IN:
        chance = (expected.chances * (expected.chances < 1 / one_in)).sum(axis=0)
        found.append([case.sums(v) for v in (own < 1 / one_in, chance, chance * (1 - chance))])
    observed, usual, variance = np.moveaxis(np.array(found), 1, 0)
    z = np.where(observed > 0, _z(observed, usual, variance), -np.inf)
    best = z.argmax(axis=0)
    one_in = np.array(_ONE_IN)[best]
    marked = own < 1 / case.spread(one_in)
    texts = []
    for n, n_right, odds, normal in zip(
        case.counts(marked),
        case.counts(marked & case.right),
        one_in.tolist(),
        usual[best, np.arange(len(case))].tolist(),
        strict=True,
    ):
        kinds = [f"{counted(n - n_right, 'easy item')} wrong"] * (n > n_right)
        kinds += [f"{counted(n_right, 'hard item')} right"] * (n_right > 0)
        detail = f" ({' and '.join(kinds)})" if case.is_exam and n else ""
        texts.append(
            f"{counted(n, 'answer')} had less than a 1 in {odds} chance{detail}, "
            f"against a usual {about(normal)}"
        )
    return Account(texts, marked, "unlikely answer", z.max(axis=0))


def number_right(case: Case, marked: Bools) -> list[str]:
    usual = case.sums(Expected(case, marked).right * marked).tolist()
    return [
        f"{right} of {n} right, where the other answers predict {about(normal)}"
        if n != 1
        else f"{'right' if right else 'wrong'}, where the other answers predict {normal:.0%} right"
        for right, n, normal in zip(
            case.counts(case.right & marked), case.counts(marked), usual, strict=True
        )
    ]


def easy_and_hard(case: Case) -> list[str]:
    """How each candidate did on the easier and the harder half of their items."""
    order = np.lexsort((Expected(case).right, case.answers.row_of_answer))
    rank = np.argsort(order) - case.spread(case.answers.starts[:-1])
    easy = rank >= case.spread(case.answers.counts // 2)
    counts = map(case.counts, (easy & case.right, easy, ~easy & case.right, ~easy))
    return [
        "{} of the {} easier items right, and {} of the {} harder".format(*row)
        for row in zip(*counts, strict=True)
    ]


def _favourite(case: Case, expected: Expected, marked: Bools) -> tuple[list[str], Floats]:
    """The option that is ticked most among the marked answers, and how much that stands out."""
    keyings, lookup = case.responses.keyings, case.patterns.lookup
    codes = [[str(code) for code in keying.categories or ()] for keying in keyings]
    labels = {label: k for k, label in enumerate(dict.fromkeys(c for own in codes for c in own))}
    label_of = np.full((len(codes), max(map(len, codes))), -1)
    for row, own in zip(label_of, codes, strict=True):
        row[: len(own)] = [labels[code] for code in own]
    column, tick = np.divmod(case.patterns.options.cells, lookup.shape[1])
    label = label_of[column, tick]
    pair = np.unique(case.answers.row_of_answer * len(labels) + label, return_inverse=True)[1]
    favourite = label[case.greatest(np.bincount(pair, marked)[pair])]

    offered = label_of[column] == case.spread(favourite)[:, None]
    cell = lookup[column, offered.argmax(axis=1)]
    share = Formats(case.items, case.responses).option_share[cell] * offered.any(axis=1) * marked
    chance = expected.of(case.items.category_of_cell[cell]) * share
    chosen, usual = case.sums(marked & (label == case.spread(favourite))), case.sums(chance)
    names = list(labels)
    texts = [
        f"{n:.0f} of {size} are '{names[k]}', against a usual {about(normal)}"
        for n, size, k, normal in zip(
            chosen.tolist(), case.counts(marked), favourite.tolist(), usual.tolist(), strict=True
        )
    ]
    z = _z(chosen, usual, case.sums(chance * (1 - chance)))
    return texts, np.where(chosen > 1, z, -np.inf)


def _distance(case: Case, expected: Expected, marked: Bools) -> tuple[list[str], Floats]:
    """How far the marked answers lie from the expected ones, and how much that stands out."""
    gaps = np.abs(np.arange(len(expected.chances))[:, None] - expected.mean)
    normal, square = ((expected.chances * gaps**power).sum(axis=0) for power in (1, 2))
    own = np.abs(expected.given - expected.mean)
    found, usual, variance = (case.sums(v * marked) for v in (own, normal, square - normal**2))
    texts = [
        f"{n} answers, on average " * (n != 1)
        + f"{far / max(n, 1):.1f} points from the expected, against a usual {near / max(n, 1):.1f}"
        for n, far, near in zip(case.counts(marked), found.tolist(), usual.tolist(), strict=True)
    ]
    return texts, _z(found, usual, variance)


def _rating_codes(case: Case, expected: Expected) -> Floats:
    """(categories, answers): the code that each category is ticked as; NaN on a keyed item."""
    slots, keyings = case.patterns.slots, case.responses.keyings
    codes = np.zeros((case.items.n_categories.max(), len(keyings)))
    codes[case.items.category_of_cell[slots.cell], slots.column] = slots.value
    codes[:, [keying.key is not None for keying in keyings]] = np.nan
    return codes[: len(expected.chances), slots.column[case.patterns.ticks.cells]]


def _indifference(case: Case, expected: Expected, marked: Bools) -> tuple[list[str], Floats]:
    """The mean tick where a high one is expected and where a low one is, and how alike they are."""
    codes = _rating_codes(case, expected)
    rated, codes = marked & ~np.isnan(codes[0]), np.nan_to_num(codes)
    mean, square = ((expected.chances * codes**k).sum(axis=0) for k in (1, 2))
    tick = np.take_along_axis(codes, expected.given[None], 0)[0]

    def average(of: Floats, among: Bools) -> Floats:
        return case.sums(of * among) / np.maximum(case.sums(among), 1)

    above = mean > case.spread(average(mean, rated))
    high, low = rated & above, rated & ~above
    figures = np.array([average(of, among) for among in (high, low) for of in (tick, mean)])
    variance = sum(average(square - mean**2, a) / np.maximum(case.sums(a), 1) for a in (high, low))
    texts = [
        "they average {:.1f} where a high answer is expected ({:.1f}), "
        "and {:.1f} where a low one is ({:.1f})".format(*row)
        for row in figures.T.tolist()
    ]
    shortfall = (figures[1] - figures[0] + figures[2] - figures[3]) / np.sqrt(variance + 1e-3)
    return texts, np.where((case.sums(high) > 1) & (case.sums(low) > 1), shortfall, -np.inf)


def _switching(case: Case, expected: Expected, marked: Bools) -> tuple[list[str], Floats]:
    """How many marked ratings differ from the one before, and how much that stands out."""
    codes = _rating_codes(case, expected)
    tick = np.take_along_axis(codes, expected.given[None], 0)[0]
    before = np.roll(tick, 1)
    before[case.answers.starts[:-1]] = np.nan
    follows = marked & ~np.isnan(tick + before) & case.responses.ordered
    chance = (expected.chances * (codes != before)).sum(axis=0) * follows
    switches, usual = case.sums(follows & (tick != before)), case.sums(chance)
    texts = [
        f"{n:.0f} of {size} differ from the answer before, against a usual {about(normal)}"
        for n, size, normal in zip(
            switches.tolist(), case.counts(marked), usual.tolist(), strict=True
        )
    ]
    return texts, np.where(
        switches > 1, _z(switches, usual, case.sums(chance * (1 - chance))), -np.inf
    )


def habit(case: Case, marked: Bools, straight: bool) -> Account:
    """For each row, whichever sign of a habit stands out most among the marked answers."""
    expected = Expected(case, None if marked.all() else marked)
    signs = (_favourite,) if straight else (_favourite, _distance, _indifference, _switching)
    texts, z = zip(*(sign(case, expected, marked) for sign in signs), strict=True)
    best = np.argmax(z, axis=0).tolist()
    return Account([texts[k][i] for i, k in enumerate(best)], z=np.max(z, axis=0))


def missed_reversals(case: Case) -> Account:
    reversible = Formats(case.items, case.responses).reversible[case.item]
    expected = Expected(case, reversible)
    mirrored = case.items.n_categories[case.item] - 1 - expected.given
    marked = reversible & (expected.of(mirrored) > expected.of(expected.given))
    texts = [
        f"{n} of {size} fit the other answers better when mirrored"
        for n, size in zip(case.counts(marked), case.counts(reversible), strict=True)
    ]
    return Account(texts, marked, "reversed item that looks misread")


def run(case: Case) -> Account:
    """The run that the tests judge: the one with most answers that are not right ones."""
    slots, ticks = case.patterns.slots, case.patterns.ticks.cells
    values, row = slots.value[ticks], case.answers.row_of_answer
    number = np.cumsum(np.append(True, (values[1:] != values[:-1]) | (row[1:] != row[:-1])))
    first = case.greatest(np.bincount(number, ~slots.is_right[ticks])[number])
    marked, position = number == case.spread(number[first]), case.position
    texts = [
        f"{n} identical answers in a row, from item {position[at]} to {position[at + n - 1]}"
        for n, at in zip(case.counts(marked), first.tolist(), strict=True)
    ]
    return Account(texts, marked, "the run")


def failed_checks(case: Case) -> Account:
    if (checks := case.responses.checks) is None:
        return Account([""] * len(case))
    names, whole = np.array(checks.names), counted(len(checks.names), "attention check")
    failed = (names[row].tolist() for row in checks.failed == FAILED)
    return Account([f"failed {len(f)} of {whole} ({listing(f)})" if f else "" for f in failed])


def compromised_items(case: Case) -> Account:
    assert isinstance(case.statistic, Preknowledge)
    marked = np.isin(case.items.names, [*case.statistic.test.compromised])[case.item]
    return Account(number_right(case, marked), marked, "compromised item")


def shared_answers(case: Case) -> Account:
    assert isinstance(case.statistic, Similarity)
    match, partners = case.statistic.closest(case.columns["_row"])
    column, tick = np.divmod(case.patterns.options.cells, case.patterns.lookup.shape[1])
    same = partners.ticked_matrix()[case.answers.row_of_answer, column] == tick
    marked = same & ~case.right if case.is_exam else same
    in_run = case.counts(marked & run(case).marked)  # two who tick one option throughout match too
    texts = [
        f"{matches:.0f} of {common:.0f} are the same, against a usual {about(usual)}"
        + f", and {n} of those are wrong" * case.is_exam
        + f", but {n_in_run} of these lie in one run of the same option" * (2 * n_in_run > n > 2)
        for (common, matches, usual), n, n_in_run in zip(
            match.tolist(), case.counts(marked), in_run, strict=True
        )
    ]
    return Account(texts, marked, "shared wrong answer" if case.is_exam else "shared answer")
