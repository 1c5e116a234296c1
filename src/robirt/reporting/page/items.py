"""The items that the page lists, with their evidence: those with a finding first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robirt.io import item_frame
from robirt.model.items import Item
from robirt.reporting import curves, words
from robirt.reporting.item_review import ItemReview
from robirt.reporting.observed import Observed, observed_items
from robirt.reporting.overview import Overview
from robirt.reporting.page.payload import rounded, significant, within

CURVE_POINTS = 49
_ITEM_BYTES, _EVIDENCE_BYTES = 1_000_000, 600_000
_PARAMETER_COLUMNS = r"^(?:[abcdgu]\d*)$"
_OPTION_COLUMNS = ["option", "points", "share", "pull", "low", "middle", "high"]


def item_list(overview: Overview, review: ItemReview) -> dict[str, Any]:
    items = overview.analysis.items
    order = [*review.findings, *(j for j in range(len(items)) if j not in review.findings)]
    parameters = item_frame(items).select(_PARAMETER_COLUMNS)
    measures = _classical(overview) | {
        "infit": review.fit["infit"],
        "outfit": review.fit["outfit"],
        "fitP": review.fit["s_x2_p"],
        "discounted": review.discounted,
        "missed": review.missed_reversals,
    }
    rows = (
        [
            j,
            words.item_name(items[j].name),
            int(items.trait_of_item[j]),
            items[j].model + " (reversed)" * items[j].keying.reverse,
            [None if value is None else round(value, 2) for value in parameters.row(j)],
            "; ".join(finding.text for finding in review.findings.get(j, ())),
            int(review.n_answers[j]),
            *(significant(float(values[j])) for values in measures.values()),
        ]
        for j in order
    )
    kept = within(rows, _ITEM_BYTES)
    return {
        "parameters": parameters.columns,
        "fields": ["index", "name", "scale", "model", "parameters", "note", "answers", *measures],
        "rows": kept,
        "evidence": within(_evidence(overview, order[: len(kept)]), _EVIDENCE_BYTES),
    }


def _classical(overview: Overview) -> dict[str, np.ndarray]:
    items = overview.analysis.items
    found = np.full((2, len(items)), np.nan)
    if overview.item_analysis.members:
        table = overview.item_analysis.to_polars()
        places = [items.position[name] for name in table["item"]]
        found[:, places] = table["difficulty", "item_rest"].to_numpy().T
    return {"itemRest": found[1]} | ({"right": found[0]} if overview.analysis.is_exam else {})


def _evidence(overview: Overview, order: list[int]) -> Iterator[dict[str, Any]]:
    items, responses = overview.analysis.items, overview.analysis.responses
    p = items.tabulate(lambda at: at.p, curves.theta_grid(items, CURVE_POINTS))
    observed = observed_items(items, responses, np.flatnonzero(~overview.flag))
    options: dict[Any, Any] = {}
    if overview.item_analysis.members and any(item.keying.key is not None for item in items):
        options = overview.item_analysis.options().partition_by("item", as_dict=True)
    for j in order:
        item, own = items[j], p[items.first_cell[j] :][: items.n_categories[j]]
        found = {
            "names": [words.shortened(name, 40) for name in curves.category_names(item)],
            "curves": np.round(1000 * own).astype(int).tolist(),
        }
        if j in observed:
            found["observed"] = _observed(item, observed[j])
        if item.keying.key is not None and (item.name,) in options:
            found["options"] = [
                [words.shortened(option, 40), *rounded(figures, 3)]
                for option, *figures in options[(item.name,)][_OPTION_COLUMNS].rows()
            ]
        yield found


def _observed(item: Item, observed: Observed) -> dict[str, Any]:
    mean, expected, se = rounded(observed.means, 3)
    found = {"level": rounded(observed.level), "n": observed.n.tolist()}
    found |= {"mean": mean, "expected": expected, "se": se}
    if item.keying.key is not None:
        labels = (words.shortened(code, 40) for code in item.keying.categories or ())
        found["options"] = [
            *zip(labels, item.keying.scored(), rounded(observed.options), strict=False)
        ]
    return found
