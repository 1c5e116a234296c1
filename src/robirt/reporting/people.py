"""The respondents that the page lists: the most suspect first, for as long as there is room."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robirt.arrays import Ints
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.reporting import words
from robirt.reporting.answers import ScoredAnswers, lapse, level_names, shared_level_names
from robirt.reporting.overview import Overview
from robirt.reporting.payload import packed, rounded, significant, size
from robirt.scoring.results import STATUSES, Scores
from robirt.screening.statistic import Null

_MOST_PEOPLE, _ANSWERS_AT_ONCE = 10_000, 100_000
_BYTE = 255
_UNLISTED = {"behaviour", "onset", "flag_p"}  # columns of the screen that the page says in words


def by_suspicion(overview: Overview) -> Ints:
    """Rows from the most suspect. The mixture breaks ties between p-values."""
    analysis = overview.analysis
    p = np.nan_to_num(analysis.screening.columns["flag_p"], nan=2.0)
    aberrance = np.nan_to_num(analysis.mixture.columns["aberrance"], nan=-np.inf)
    return np.lexsort((-aberrance, p, ~overview.flag))


def people(overview: Overview, room: int) -> dict[str, Any]:
    """The listed respondents and the items that they answered, in at most ``room`` bytes."""
    analysis = overview.analysis
    items, model = analysis.items, Model.of(analysis.mixture.items).times
    usual = dict(zip(model.names, np.exp(model.beta).tolist(), strict=True)) if model else {}
    listed: dict[str, Any] = {
        "grounds": overview.grounds[0],
        "statistics": _statistics(overview),
        "levels": [*map(words.shortened, shared_level_names(list(items)))],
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
    item = items[j]
    options = [words.shortened(code, 40) for code in item.keying.categories or level_names(item)]
    described = {"name": words.shortened(item.name), "options": options}
    optional = {
        "key": item.keying.key is not None
        and [words.shortened(option, 40) for option in item.keying.right_options],
        "reversed": item.keying.reverse,
        "usual": significant(usual.get(item.name)),
    }
    return described | {name: value for name, value in optional.items() if value}


def _people(overview: Overview) -> Iterator[tuple[dict[str, Any], list[int]]]:
    """Each respondent's record, and the items that they answered."""
    analysis = overview.analysis
    order = by_suspicion(overview)[:_MOST_PEOPLE]
    step = max(1, int(_ANSWERS_AT_ONCE / max(analysis.answered_share.sum(), 1)))
    behaviours, behaviour, onset = overview.behaviours
    raised, by_rule = analysis.screening.raised(), np.zeros(overview.n, bool)
    for criterion in analysis.screening.screener.criteria:
        by_rule |= raised[criterion.name] & (criterion.null is Null.RULE)
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        screened = analysis.screening.take(rows).to_polars()
        statistics = screened.select(_statistics(overview)).rows()
        scored = ScoredAnswers.of(analysis.robust.take(rows))
        classical, robust = _scores(analysis.classical, rows), _scores(analysis.robust, rows)
        heads = screened.select("id", "flag", "reason", "flag_p").rows()
        for i, (row, (name, flag, reason, p)) in enumerate(zip(rows.tolist(), heads, strict=True)):
            own = slice(scored.starts[i], scored.starts[i + 1])
            last = int(scored.position[own].max(initial=0))
            person = {
                "id": words.shortened("" if name is None else name),
                "row": row + 1,
                "suspect": flag,
                "ground": int(overview.grounds[1][row]),
                "reason": words.shortened(reason, 600),
                "p": significant(p),
                "byRule": bool(by_rule[row]),  # and so without a true p-value
                "lapse": lapse(behaviours[behaviour[row]], onset[row], last),
                "classical": classical[i],
                "robust": robust[i],
                "statistics": [
                    words.shortened(value) if isinstance(value, str) else significant(value)
                    for value in statistics[i]
                ],
                "answers": _answers(scored, own),
            }
            yield person, scored.item[own].tolist()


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
    """Packed arrays. The items and positions are left out when they simply count up."""
    answers = {
        "ticked": packed(scored.ticked[own], "u1"),
        "expected": packed(_BYTE * np.nan_to_num(scored.expected[own]).clip(0, 1), "u1"),
        "weight": packed(_BYTE * np.nan_to_num(scored.weight[own], nan=1.0).clip(0, 1), "u1"),
    }
    if (unscored := np.isnan(scored.expected[own])).any():
        answers["unscored"] = packed(unscored.astype(int), "u1")
    for name, values in (("item", scored.item[own]), ("place", scored.position[own] - 1)):
        if not np.array_equal(values, np.arange(len(values))):
            answers[name] = packed(values.clip(max=65_535), "<u2")
    if scored.seconds is not None:
        answers["tenths"] = packed((10 * np.nan_to_num(scored.seconds[own])).clip(0, 65_535), "<u2")
    return answers
