"""One self-contained HTML page, which stays under 5 MB however large the data are."""

import math
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

import robirt
from robirt.data.matrix import sampled_rows
from robirt.errors import counted
from robirt.fitting.notes import direction
from robirt.io.tables.formulas import IS_FORMULA
from robirt.reporting import curves, words
from robirt.reporting.answers import DISCOUNTED
from robirt.reporting.item_review import KINDS, ItemReview
from robirt.reporting.observed import FEWEST_ANSWERS
from robirt.reporting.overview import LARGE_CHANGE, Overview
from robirt.reporting.page.items import CURVE_POINTS, item_list
from robirt.reporting.page.payload import rounded, size, to_json
from robirt.reporting.page.people import people
from robirt.reporting.paragraph import Paragraph

MOST_BYTES = 4_900_000
_MOST_SCALES = 200  # in the table of scales and the charts by scale
_DOTS_PER_SCALE, _MOST_DOTS = 2_500, 20_000
_MOST_POSITIONS = 200
_NAMED_PER_KIND = 8
_STATUSES = {
    "at_bound": "at a bound of the range",
    "no_root": "no robust estimate exists, so a milder one stands in",
    "no_answers": "missing, for want of answers",
    "uninformative": "left blank, because too few answers can be trusted",
    "not_identified": "not identified by the answers",
    "not_converged": "not converged",
}
# The screen's columns that the page draws against the scores: a heading, an axis and a note.
_CHARTED = {
    "speed": (
        "Speed",
        "Speed (higher is faster)",
        "A speed of 0.7 means half the usual time. Fast work can be skill or haste.",
    ),
    "preknowledge": (
        "The compromised items",
        "Advantage on them (z)",
        "How much better each one does on the named items than the other items predict.",
    ),
}
_SCRIPTS = ("charts", "address", "lists", "respondent", "pairs", "people", "items", "conclusions")


def render(overview: Overview, paragraph: Paragraph, title: str) -> str:
    analysis, review = overview.analysis, ItemReview(overview.analysis)
    data = _charts(overview, review) | {"items": item_list(overview, review)}
    data["conclusions"] = analysis.conclusions and analysis.conclusions.payload(
        analysis.items.position, analysis.calibration is not None
    )
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "count": "{:,}".format, "percent": _percent}
    environment.filters["counted"] = counted
    context = {
        "title": words.shortened(title),
        "version": robirt.__version__,
        "overview": overview,
        "scales": overview.scales[:_MOST_SCALES],
        "n_scales": len(overview.scales),
        "n_items": len(analysis.items),
        "counts": analysis.screening.counts(),
        "caveats": analysis.screening.caveats,
        "evidence": words.joined(analysis.further_evidence),
        "n_blank": overview.n_blank(analysis.robust),
        "blanks": overview.blanks(analysis.robust),
        "statuses": _unusual_statuses(overview),
        "cautions": [words.shortened(text, 1000) for text in analysis.cautions[:20]],
        "calibrated": analysis.calibration is not None,
        "crossed": analysis.items.has_cross_loadings,
        "directions": _directions(overview),
        "charted": _charted(overview),
        "has_pairs": "similarity" in analysis.screening.raised(),
        "omits_pairs": analysis.screening.screener.omits_similarity,
        "conclusions": analysis.conclusions,
        "w": analysis.terms,
        "is_exam": analysis.is_exam,
        "findings": _findings(review),
        "fewest_answers": FEWEST_ANSWERS,
        "large_change": LARGE_CHANGE,
        "paragraph": paragraph,
        "data": data,
        "style": _asset("page.css"),
        "script": "\n".join(_asset(f"{name}.js") for name in (*_SCRIPTS, "page")),
    }
    template = environment.get_template("page.html")
    frame = template.render(context, listed=[], payload="")
    data["people"] = people(overview, MOST_BYTES - len(frame.encode()) - size(data) - 2_000)
    return template.render(context, listed=data["people"]["rows"], payload=to_json(data))


def _asset(name: str) -> str:
    return (files("robirt.reporting.page") / "assets" / name).read_text(encoding="utf-8")


def _number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}" if math.isfinite(value) else "\N{EN DASH}"


def _percent(share: float) -> str:
    if 0 < share < 0.0005:
        return f"{100 * share:.1g}%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def _unusual_statuses(overview: Overview) -> dict[str, int]:
    counts = overview.analysis.scores.counts()
    return {meaning: counts[status] for status, meaning in _STATUSES.items() if status in counts}


def _charted(overview: Overview) -> dict[str, tuple[str, str, str]]:
    names = overview.analysis.screening.names
    return {name: texts for name, texts in _CHARTED.items() if name in names}


def _directions(overview: Overview) -> list[str]:
    items = overview.analysis.items
    if items.has_cross_loadings:
        return []
    names = dict(zip(items.traits, words.scale_names(items), strict=True))
    scales = list(items.scales.items())[:_MOST_SCALES]
    texts = (direction(names[trait], scale) for trait, scale in scales)
    return [words.shortened(text.removeprefix("Direction of "), 500) for text in texts]


def _findings(review: ItemReview) -> list[tuple[str, list[tuple[int, str, str]], int]]:
    """For each kind of finding: its title, the first items with their texts, and the count."""
    names, groups = review.analysis.items.names, []
    for kind, title in KINDS.items():
        found = [
            (j, words.item_name(names[j]), finding.text)
            for j, findings in review.findings.items()
            for finding in findings
            if finding.kind == kind
        ]
        if found:
            groups.append((title, found[:_NAMED_PER_KIND], len(found)))
    return groups


def _charts(overview: Overview, review: ItemReview) -> dict[str, Any]:
    analysis = overview.analysis
    items, shown = analysis.items, slice(_MOST_SCALES)
    scales, theta = words.scale_names(items), curves.theta_grid(items, CURVE_POINTS)
    n_dots = min(_DOTS_PER_SCALE, _MOST_DOTS // len(scales[shown]))
    dots = sampled_rows(overview.n, n_dots, 0)
    positions, lapses = review.lapses_by_position(_MOST_POSITIONS)
    return {
        "scales": scales,
        "classical": words.method_name(analysis.classical.method),
        "robust": words.method_name(analysis.robust.method),
        "asked": words.method_name(analysis.method),
        "terms": analysis.terms._asdict(),
        "isExam": analysis.is_exam,
        "everyone": overview.n,
        "nSuspect": overview.n_suspect,
        "timedBy": analysis.responses.timed_by,
        "formula": IS_FORMULA.pattern,
        "level": analysis.scores.level,
        "discounted": DISCOUNTED,
        "ordered": analysis.responses.ordered,
        "chance": overview.honest_rate,
        "dots": {
            "suspect": overview.flag[dots].astype(int).tolist(),
            "classical": rounded(analysis.classical.columns["theta"][dots, shown].T),
            "robust": rounded(analysis.robust.columns["theta"][dots, shown].T),
        },
        "charted": [
            (name, axis, rounded(analysis.screening.columns[name][dots]))
            for name, (_, axis, _) in _charted(overview).items()
        ],
        "byRow": [(first, last, round(share, 4)) for first, last, share in overview.by_row],
        "theta": rounded(theta, 3),
        "information": rounded(curves.information(items, theta, analysis.answered_share)[shown], 3),
        "lapses": rounded(np.stack([positions, lapses], axis=1), 4),
    }
