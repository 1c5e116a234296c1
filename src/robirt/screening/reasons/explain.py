"""Which account each criterion, and each behaviour of the mixture, gives of those whom it flags."""

from collections.abc import Callable, Iterator
from string import Formatter
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Ints
from robirt.scoring.mixture.verdict import BEHAVIOURS
from robirt.screening.reasons import answers, times
from robirt.screening.reasons.case import Account, Case
from robirt.screening.statistic import Criterion

# What follows a criterion's own words. The others quote their statistic and mark nothing.
_DETAILS: dict[str, Callable[[Case], Account]] = {
    **dict.fromkeys(
        ("person_fit", "lz_star", "abias", "abias_rule", "eci2z", "eci4z"), answers.unlikely_answers
    ),
    **dict.fromkeys(("guttman", "u3", "caution", "ht"), answers.unlikely_answers),
    **dict.fromkeys(("longstring", "long_run"), answers.run),
    "back_random": lambda case: _stretch(case, case.position >= _at(case, "back_random_onset")),
    "change_point": lambda case: _stretch(case, case.position > _at(case, "change_point")),
    "instructed": answers.failed_checks,
    "preknowledge": answers.compromised_items,
    "similarity": answers.shared_answers,
    "speed": times.speed,
    "rapid_guesses": times.rapid_guesses,
    "time_fit": times.uneven_pace,
    "duration": times.duration,
}
# For a survey, and for an exam.
_BEHAVIOURS = {
    "scattered_lapses": ("some answers look random", "some answers look like guesses"),
    "late_lapse": ("answers ignore the content", "answers look like guesses"),
    "early_lapse": ("answers ignore the content", "answers look like guesses"),
    "content_blind": ("answers ignore the content throughout", "all answers look like guesses"),
    "straight_lining": ("straight-lining", "the same answer again and again"),
    "early_straight_lining": ("straight-lining", "the same answer again and again"),
    "missed_reversals": ("reversed items look misread",) * 2,
    "attentive": ("the pattern is unusual for an attentive respondent", "the pattern is unusual"),
}
_ONE_ANSWER = ("1 answer ignores the content", "1 answer looks like a guess")
_STRIKING_Z = 3.0  # the best of several descriptions often reaches 2 by chance
_FEWEST_RAPID = 2  # one quick answer may be a slip of the finger


class Reason(NamedTuple):
    """One reason, for some ``rows``. The ``account`` marks among the answers of those rows.

    ``ground`` is a criterion or a behaviour. It is None for evidence that the mixture weighed, but
    that did not flag by itself.
    """

    ground: str | None
    rows: Ints
    account: Account


def explain(case: Case, criterion: Criterion, raised: dict[str, Bools]) -> Iterator[Reason]:
    """``raised`` says which criteria flag each row of the case."""
    if criterion.name == "aberrance":
        yield from _by_mixture(case, raised)
        return
    leads, details = _filled(criterion.reason, case), _DETAILS.get(criterion.name)
    if details is answers.unlikely_answers and not case.patterns.model.is_fitted:
        details = None  # only a model gives an answer its chance
    account = _led(leads, details(case)) if details else Account(leads)
    yield Reason(criterion.name, np.arange(len(case)), account)


def without_repeats(reasons: list[Reason]) -> list[Reason]:
    """Where two grounds give the same account of a row, the second only refers to it."""
    leads: dict[tuple[int, str], str] = {}  # by row and account
    for reason in reasons:
        texts = reason.account.texts
        for i, row in enumerate(reason.rows.tolist()):
            lead, _, detail = texts[i].partition(": ")
            if (said := (row, detail or lead)) in leads:
                texts[i] = "" if leads[said] == lead else f"{lead}, by the same answers"
            leads.setdefault(said, lead)
    return reasons


def _filled(template: str, case: Case) -> list[str]:
    """``template`` for each row, with its values in place of the names in braces."""
    values, labels = {}, case.statistic.labels
    for name in filter(None, (part[1] for part in Formatter().parse(template))):
        column = case.columns[name].tolist()
        values[name] = [labels[name][code] for code in column] if name in labels else column
    return [template.format_map({n: v[i] for n, v in values.items()}) for i in range(len(case))]


def _led(leads: list[str], account: Account) -> Account:
    texts = [": ".join(filter(None, pair)) for pair in zip(leads, account.texts, strict=True)]
    return account._replace(texts=texts)


def _at(case: Case, column: str) -> np.ndarray:
    return case.spread(case.columns[column])


def _stretch(case: Case, marked: Bools, straight: bool = False) -> Account:
    has_options = any(keying.key is not None for keying in case.responses.keyings)
    if not case.is_exam or (straight and has_options):
        account = answers.habit(case, marked, straight)
    elif marked.all():
        account = Account(answers.easy_and_hard(case))
    else:
        account = Account(answers.number_right(case, marked))
    marks = "all answers" if marked.all() else "the stretch in doubt"
    return account._replace(marked=marked, marks=marks)


def _by_mixture(case: Case, raised: dict[str, Bools]) -> Iterator[Reason]:
    """The behaviour's own account, and then the other evidence that the mixture weighed."""
    behaviour, has_onset = case.columns["behaviour"], np.isfinite(case.columns["onset"])
    is_rapid = np.zeros(len(case), bool)
    if times.has_times(case, "item"):
        is_rapid = case.sums(times.rapid_answers(case)) >= _FEWEST_RAPID
    for code, name in enumerate(BEHAVIOURS):
        # Scattered lapses may show in the times alone. A stretch is held out to predict it.
        by_times = is_rapid & (name == "scattered_lapses")
        by_answers = (behaviour == code) & ~by_times
        if len(rows := np.flatnonzero((behaviour == code) & by_times)):
            yield Reason(name, rows, times.rapid_guesses(case.take(rows)))
        if len(rows := np.flatnonzero(by_answers & ~has_onset)):
            yield Reason(name, rows, _behaviour(case.take(rows), name))
        if len(rows := np.flatnonzero(by_answers & has_onset)):
            yield Reason(name, rows, account := _lapse(own := case.take(rows), name))
            if account.marked is not None and times.has_times(own, "item", "page"):
                yield Reason(None, rows, times.quicker_there(own, account.marked))

    nobody = np.zeros(len(case), bool)
    said = raised.get("instructed", nobody) | (behaviour == BEHAVIOURS.index("failed_checks"))
    if case.responses.checks is not None and len(rows := np.flatnonzero(~said)):
        yield Reason(None, rows, answers.failed_checks(case.take(rows)))
    if len(rows := np.flatnonzero(is_rapid & ~raised.get("rapid_guesses", nobody))):
        yield Reason(None, rows, times.rapid_guesses(case.take(rows)))


def _behaviour(case: Case, name: str) -> Account:
    """Of a behaviour that has no onset."""
    if name == "failed_checks":
        texts = answers.failed_checks(case).texts  # without any, a saved model's rate decided
        return Account([text or "answers like those who fail attention checks" for text in texts])
    if name == "sped_up":
        return times.sped_up(case)
    if name == "missed_reversals":
        account = answers.missed_reversals(case)
    elif name in ("scattered_lapses", "attentive"):
        account = answers.unlikely_answers(case)
    else:
        account = _stretch(case, np.ones(len(case.item), bool), "straight" in name)
    return _with_odds(case, _led([_BEHAVIOURS[name][case.is_exam]] * len(case), account))


def _lapse(case: Case, name: str) -> Account:
    """Of the stretch from the onset on or, for an early lapse, up to it."""
    is_early, onsets = name.startswith("early"), case.spread(case.columns["onset"])
    marked = case.position <= onsets if is_early else case.position >= onsets
    lead = f"{_BEHAVIOURS[name][case.is_exam]} {'up to' if is_early else 'from'}"
    leads = [
        f"{lead if n != 1 else _ONE_ANSWER[case.is_exam] + ', at'} item {onset:.0f}"
        for n, onset in zip(case.counts(marked), case.columns["onset"].tolist(), strict=True)
    ]
    return _with_odds(case, _led(leads, _stretch(case, marked, "straight" in name)))


def _with_odds(case: Case, account: Account) -> Account:
    """Where no count stands out, the mixture's own figure has to carry the reason."""
    if account.z is None:
        return account
    chances = np.minimum(case.columns["p_aberrant"], 0.99).tolist()
    texts = [
        text + f" (weak alone, but all the evidence makes inattention {chance:.0%} likely)" * weak
        for text, chance, weak in zip(
            account.texts, chances, (account.z < _STRIKING_Z).tolist(), strict=True
        )
    ]
    return account._replace(texts=texts)
