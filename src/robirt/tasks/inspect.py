"""``inspect``: what robirt sees in a file, and a draft of its codebook."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from robirt.data.categories import joined, written_categories
from robirt.drafting.doubts import Doubt, LayoutError, NoItemsError
from robirt.drafting.results import Entry, Inspection
from robirt.errors import InputError, quietly
from robirt.fitting.checks.review import Review
from robirt.fitting.reversal import review_of
from robirt.io import load_batches
from robirt.io.codebook.layout_rows import layout_rows
from robirt.io.codebook.reading import UNORDERED
from robirt.io.responses.request import Request
from robirt.keywords import accepts, pick
from robirt.options import DataOptions


@accepts(DataOptions)
def inspect(responses: Any, items: Any = None, **options: Any) -> Inspection:
    """Show what robirt sees in the responses, with every doubt, and draft their codebook.

    The draft has a row for each column: its role, scale, categories, missing codes, reversal, key
    and page. Correct it, and give it as ``scales`` to any other function. What the options say is
    written into the draft.

    Parameters
    ----------
    responses, items
        As for `score`.

    Examples
    --------
    >>> import robirt
    >>> survey = robirt.simulate(robirt.random_items(8, categories=4, seed=1), 400, seed=2)
    >>> robirt.inspect(survey.to_polars()).to_polars()["categories"][-1]
    '1|2|3|4'
    """
    return _inspection(responses, items, pick(DataOptions, options))


def _inspection(responses: Any, items: Any, data: DataOptions) -> Inspection:
    """Where the layout is in doubt, the draft goes on with the best guess."""
    try:
        return _drafted(responses, items, data)
    except LayoutError as doubt:
        guess: dict[str, Any] = doubt.guess
        if any(value is None or getattr(data, name) for name, value in guess.items()):
            raise
        try:
            draft = _inspection(responses, items, replace(data, **guess))
        except InputError:
            raise doubt from None
        return replace(draft, doubts=[str(doubt), *draft.doubts])


def _drafted(responses: Any, items: Any, data: DataOptions) -> Inspection:
    with quietly():
        options_in_force = Request.of(None, replace(data, scaling=None, covariance=None)).options
    layout = [Entry(name, "layout", key=key) for name, key in layout_rows(options_in_force)]
    with quietly() as notes:
        try:
            batches = load_batches(responses, items, data, lenient=True)
        except NoItemsError as error:
            entries = [Entry(name, "ignore", note=why) for name, why in error.reasons.items()]
            return Inspection([*entries, *layout], None, [str(error)], notes)
        review = review_of(batches, data)
        review.run()
    doubts = [*review.draft.doubts, *review.doubts]
    messages = [doubt.message for doubt in doubts]
    entries = [*_entries(review, doubts), *layout]
    return Inspection(entries, batches.n_rows, messages, [*dict.fromkeys(notes)])


def _entries(review: Review, doubts: list[Doubt]) -> Iterator[Entry]:
    draft, responses, given = review.draft, review.responses, review.assumed.fixed
    keyings = dict(zip(responses.names, responses.keyings, strict=True))
    notes: dict[str, list[str]] = defaultdict(list)
    for doubt in doubts:
        for column in doubt.columns:
            notes[column].append(doubt.note)
    scales = review.scales or {item.name: item.scale or "" for item in given or ()}
    scale = next(iter(scales.values()), "")
    for name in draft.columns or responses.names:
        note, text = " ".join(notes[name]), draft.texts.get(name, "")
        if other := draft.others.get(name):
            known = other._replace(note=note or other.note)._asdict()
            own = scales.get(name, scale) if other.role == "pretest" else ""
            yield Entry(name, **known, scale=own, text=text)
            continue
        keying, scale = keyings[name], scales.get(name, scale)
        keying = replace(keying, categories=review.suggested.get(name, keying.categories))
        is_open, is_guess = name in draft.unordered, name in review.reversed
        yield Entry(
            name,
            "ignore" if name in review.dropped else "item",
            "" if name in review.dropped else scale,
            int(keying.reverse or is_guess),
            UNORDERED * is_open + written_categories(keying),
            joined(keying.missing),
            keying.written_key or "",
            draft.pages.get(name, ""),
            f"{note} {'Runs against its scale.' * is_guess}".strip(),
            text,
        )
