"""The respondents that the page lists: the most suspect first, for as long as there is room."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.reporting import words
from robirt.reporting.analysis import Analysis
from robirt.reporting.answers import ScoredAnswers, level_names, shared_level_names
from robirt.reporting.overview import Overview
from robirt.reporting.page.payload import packed, rounded, significant, size
from robirt.scoring.results import STATUSES, Scores
from robirt.screening.results import Screening

_MOST_PEOPLE, _ANSWERS_AT_ONCE = 10_000, 100_000
_BYTE = 255
_UNLISTED = {"behaviour", "onset", "flag_p"}  # columns of the screen that the page says in words
_PARTNERS = {"similarity": "similar_to", "duplicate": "duplicate_of"}  # both count rows from 1


def partners(screening: Screening) -> Ints:
    """The row of the one whom each respondent is flagged for resembling, or -1."""
    found, raised = np.full(len(screening), -1), screening.raised()
    for criterion, column in _PARTNERS.items():
        if criterion in raised:
            found[raised[criterion]] = screening.columns[column][raised[criterion]] - 1
    return found


def by_suspicion(overview: Overview) -> Ints:
    """Rows from the most suspect, each followed by any partner. The mixture breaks ties."""
    analysis = overview.analysis
    p = np.nan_to_num(analysis.screening.columns["flag_p"], nan=2.0)
    aberrance = np.nan_to_num(analysis.mixture.columns["aberrance"], nan=-np.inf)
    order = np.lexsort((-aberrance, p, ~overview.flag))[:_MOST_PEOPLE]
    paired = np.column_stack([order, partners(analysis.screening)[order]]).ravel()
    return np.array([*dict.fromkeys(paired[paired >= 0].tolist())][:_MOST_PEOPLE])


def people(overview: Overview, room: int) -> dict[str, Any]:
    """The listed respondents and the items that they answered, in at most ``room`` bytes."""
    analysis = overview.analysis
    items, model = analysis.items, Model.of(analysis.mixture.items).times
    usual = dict(zip(model.names, np.exp(model.beta).tolist(), strict=True)) if model else {}
    checks, levels = analysis.responses.checks, shared_level_names(list(items))
    if analysis.is_exam and len(levels) == 2:
        levels = ["wrong", "right"]
    listed: dict[str, Any] = {
        "grounds": [name for name, _ in overview.by_ground],
        "statistics": _statistics(overview),
        "levels": [*map(words.shortened, levels)],
        "checks": [*map(words.item_name, checks.names)] if checks else [],
        "items": {},
        "rows": [],
    }
    room -= size(listed)
    for person, answered in _people(overview):
        new = {j: _item(items, j, usual) for j in answered if j not in listed["items"]}
        if (room := room - size(person) - (size(new) if new else 0)) < 0:
            break
        listed["rows"].append(person)
        listed["items"] |= new
    return listed


def _statistics(overview: Overview) -> list[str]:
    return [name for name in overview.analysis.screening.names if name not in _UNLISTED]


def _item(items: ItemTable, j: int, usual: dict[str, float]) -> dict[str, Any]:
    item, keying = items[j], items[j].keying
    options = [words.shortened(code, 40) for code in keying.categories or level_names(item)]
    described = {"name": words.item_name(item.name), "options": options}
    optional = {
        "right": keying.key is not None and keying.scored(),
        "reversed": keying.reverse,
        "usual": significant(usual.get(item.name)),
    }
    return described | {name: value for name, value in optional.items() if value}


def _people(overview: Overview) -> Iterator[tuple[dict[str, Any], list[int]]]:
    """Each respondent's record, and the items that they answered."""
    analysis, order = overview.analysis, by_suspicion(overview)
    step = max(1, int(_ANSWERS_AT_ONCE / max(analysis.answered_share.sum(), 1)))
    partner, (by_rule, by_rule_alone) = partners(analysis.screening), overview.by_rule
    kinds = {"classical": analysis.classical, "robust": analysis.robust}
    if analysis.scores not in kinds.values():
        kinds["asked"] = analysis.scores
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        screening, (theta, stand_ins) = analysis.screening.take(rows), _levels(analysis, rows)
        scored = ScoredAnswers.of(analysis.robust.take(rows), theta)
        statistics = [*zip(*map(screening.column, _statistics(overview)), strict=True)]
        scores = {kind: _scores(own, rows) for kind, own in kinds.items()}
        reasons, doubts = _reasons(overview, screening, scored), screening.doubts()
        checks = screening.responses.checks
        for i, (row, name) in enumerate(zip(rows.tolist(), screening.ids, strict=True)):
            own = slice(scored.starts[i], scored.starts[i + 1])
            person = {
                "id": "" if name is None else str(name),
                "row": row + 1,
                "suspect": bool(overview.flag[row]),
                "p": significant(float(screening.columns["flag_p"][i])),
                "aberrant": significant(float(analysis.mixture.columns["p_aberrant"][row])),
                **{kind: own[i] for kind, own in scores.items()},
                "statistics": [
                    words.shortened(value) if isinstance(value, str) else significant(value)
                    for value in statistics[i]
                ],
                "answers": _answers(scored, own),
            }
            optional = {
                "reasons": reasons[i],
                "standIn": stand_ins[i],
                "doubts": doubts[i],
                "byRule": bool(by_rule[row]),  # and so without a true p-value
                "byRuleAlone": bool(by_rule_alone[row]),
                "partner": int(partner[row]) + 1,
                "checks": checks and [checks.failed[i].tolist(), checks.places[i].tolist()],
            }
            yield person | {k: v for k, v in optional.items() if v}, scored.item[own].tolist()


def _levels(analysis: Analysis, rows: Ints) -> tuple[Floats, list[str]]:
    """The traits that the reasons expect answers from, whatever the method; and any stand-in.

    They are the mixture's scores. For a blank one, a reason that holds out a stretch falls back on
    the population's mean, and any other on all the answers.
    """
    mixture, items = analysis.mixture.columns, analysis.mixture.items
    has_stretch, blank = np.isfinite(mixture["onset"][rows]), np.isnan(mixture["theta"][rows])
    classical = analysis.classical.columns["theta"][rows]
    is_answered = ~np.isnan(classical)
    stand_in = np.where(has_stretch[:, None] | ~is_answered, items.trait_mean, classical)
    names = np.where(has_stretch, "the population's mean", "the classical score")
    return (
        np.where(blank, stand_in, mixture["theta"][rows]),
        np.where((blank & is_answered).any(axis=1), names, "").tolist(),
    )


def _reasons(overview: Overview, screening: Screening, scored: ScoredAnswers) -> list[list[Any]]:
    """For each row and reason: its ground or -1, its text, and any marks with what they are.

    The text is empty for a ground that an earlier reason has already put into words.
    """
    place = {name: k for k, (name, _) in enumerate(overview.by_ground)}
    found: list[list[Any]] = [[] for _ in range(len(screening))]
    for ground, rows, (texts, marked, marks, _) in screening.explained():
        k = -1 if ground is None else place[words.ground_name(ground, overview.analysis.is_exam)]
        ends = np.diff(scored.starts)[rows].cumsum()
        masks = np.split(np.zeros(ends[-1], bool) if marked is None else marked, ends[:-1])
        for row, text, mask in zip(rows.tolist(), texts, masks, strict=True):
            drawn = [marks, packed(np.packbits(mask), "u1")] if text and mask.any() else []
            found[row] += [[k, words.shortened(text, 400), *drawn]] if text or k >= 0 else []
    return found


def _scores(scores: Scores, rows: Ints) -> list[list[list[Any]]]:
    """For each row and trait: the score, its interval, and its status unless that is ok."""
    some = scores.take(rows)
    shape = some.columns["theta"].shape
    numbers = rounded(
        np.stack([v.reshape(shape) for v in (some.theta, some.lower, some.upper)], -1)
    )
    for i, trait in np.argwhere(some.columns["status"]):
        numbers[i][trait].append(STATUSES[some.columns["status"][i, trait]].replace("_", " "))
    return numbers


def _answers(scored: ScoredAnswers, own: slice) -> dict[str, str]:
    """Packed arrays, without items or positions that count up, or weights that are all 1."""
    answers = {
        "ticked": packed(scored.ticked[own], "u1"),
        "expected": packed(_BYTE * np.nan_to_num(scored.expected[own]).clip(0, 1), "u1"),
    }
    weight = np.round(_BYTE * np.nan_to_num(scored.weight[own], nan=1.0).clip(0, 1))
    if (weight < _BYTE).any():
        answers["weight"] = packed(weight, "u1")
    for name, values in (("item", scored.item[own]), ("place", scored.position[own] - 1)):
        if not np.array_equal(values, np.arange(len(values))):
            answers[name] = packed(values.clip(max=65_535), "<u2")
    if scored.seconds is not None:  # a time that was recorded never rounds to none
        tenths = np.nan_to_num(10 * scored.seconds[own])
        answers["tenths"] = packed(np.where(tenths > 0, tenths.clip(1, 65_535), 0), "<u2")
    return answers
