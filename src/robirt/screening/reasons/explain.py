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
    "late_lapse": ("answers look random", "answers look like guesses"),
    "early_lapse": ("answers look random", "answers look like guesses"),
    "content_blind": ("answers do not follow the items' content", "all answers look like guesses"),
    "straight_lining": ("straight-lining", "the same answer again and again"),
    "early_straight_lining": ("straight-lining", "the same answer again and again"),
    "missed_reversals": ("reversed items look misread",) * 2,
    "attentive": ("the pattern is unusual for an attentive respondent", "the pattern is unusual"),
}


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
    said: set[tuple[int, str]] = set()
    for reason in reasons:
        texts = reason.account.texts
        for i, row in enumerate(reason.rows.tolist()):
            lead, _, detail = texts[i].partition(": ")
            if (row, detail or lead) in said:
                texts[i] = f"{lead}, by the same answers" if detail else ""
            said.add((row, detail or lead))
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
        texts = answers.habit(case, marked, straight)
    else:
        texts = answers.easy_and_hard(case) if marked.all() else answers.number_right(case, marked)
    return Account(texts, marked, "all answers" if marked.all() else "the stretch in doubt")


def _by_mixture(case: Case, raised: dict[str, Bools]) -> Iterator[Reason]:
    # A stretch is held out to predict it, so those who have one are explained apart.
    behaviour = case.columns["behaviour"]
    kind = 2 * behaviour + np.isfinite(case.columns["onset"])
    for code in np.unique(kind).tolist():
        rows, name, has_onset = np.flatnonzero(kind == code), BEHAVIOURS[code // 2], code % 2
        own = case.take(rows)
        yield Reason(name, rows, account := _behaviour(own, name, bool(has_onset)))
        if has_onset and account.marked is not None and times.has_times(own, "item", "page"):
            yield Reason(None, rows, times.quicker_there(own, account.marked))

    nobody = np.zeros(len(case), bool)
    said = raised.get("instructed", nobody) | (behaviour == BEHAVIOURS.index("failed_checks"))
    if case.responses.checks is not None and len(rows := np.flatnonzero(~said)):
        yield Reason(None, rows, answers.failed_checks(case.take(rows)))
    rows = np.flatnonzero(~raised.get("rapid_guesses", nobody))
    if times.has_times(case, "item") and len(rows):
        yield Reason(None, rows, times.rapid_guesses(case.take(rows), fewest=2))


def _behaviour(case: Case, name: str, has_onset: bool) -> Account:
    if name == "failed_checks":
        texts = answers.failed_checks(case).texts  # without any, a saved model's rate decided
        return Account([text or "answers like those who fail attention checks" for text in texts])
    if name == "sped_up":
        return times.sped_up(case)
    lead, straight = _BEHAVIOURS[name][case.is_exam], "straight" in name
    if name == "missed_reversals":
        account = answers.missed_reversals(case)
    elif name in ("scattered_lapses", "attentive"):
        account = answers.unlikely_answers(case)
    elif not has_onset:
        account = _stretch(case, np.ones(len(case.item), bool), straight)
    elif name.startswith("early"):
        lead += " up to item {onset:.0f}"
        account = _stretch(case, case.position <= _at(case, "onset"), straight)
    else:
        lead += " from item {onset:.0f}"
        account = _stretch(case, case.position >= _at(case, "onset"), straight)
    return _led(_filled(lead, case), account)
