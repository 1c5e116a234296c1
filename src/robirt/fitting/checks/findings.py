"""Checks of the data before a calibration. They refuse what cannot be fitted, or would mislead.

A scale's model is identified if it has two items that vary and are related, or anchor items that
were answered. Its scores mean something if the items are ordered, measure one trait, and agree on
the direction of that trait.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.drafting.doubts import Doubt
from robirt.errors import InputError, listing, warn
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.checks.category_analysis import unordered_end_code
from robirt.fitting.checks.components import Components
from robirt.fitting.checks.content_free import Views
from robirt.fitting.checks.structure import distinct_blocks, factor_groups
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.items import Code, Item, ItemTable
from robirt.scoring.blocks import answers_per_trait

Counts = Mapping[str, Floats]  # of each item's categories


def check_sample_size(counts: Counts) -> None:
    if (most := int(max(own.sum() for own in counts.values()))) < FEWEST_RESPONDENTS:
        raise InputError(
            f"{most} respondents cannot identify item parameters: calibration needs at least "
            f"{FEWEST_RESPONDENTS}, and some hundreds to be accurate. Give --items instead."
        )


def constant_items(counts: Counts, fixed: Collection[str]) -> list[str]:
    """The items to set aside, with a warning, because their answers do not vary."""
    constant = [n for n, own in counts.items() if np.count_nonzero(own) < 2 and n not in fixed]
    if constant:
        warn(f"Set aside, because everyone gave the same answer or none: {listing(constant, 20)}.")
    return constant


def check_identified(label: str, n_items: int, anchors: Sequence[Item], counts: Counts) -> None:
    if anchors and sum(counts[anchor.name].sum() for anchor in anchors) < FEWEST_RESPONDENTS:
        raise InputError(
            f"The model of {label} is not identified: hardly anyone answered its fixed items "
            f"({listing(a.name for a in anchors)}), so nothing links the others to their scale."
        )
    if n_items < 2 and not anchors:
        raise InputError(
            f"The model of {label} is not identified: it has {n_items} item(s) whose "
            "answers vary, and needs at least two. Leave it out, or give --items."
        )


def scale_label(scale: str | None) -> str:
    return f"scale {scale}" if scale else "the scale"


class Finding(NamedTuple):
    """A doubt about some items, and what a draft of the codebook makes of it."""

    doubt: Doubt
    missing: Code | None = None  # reads this code as no answer
    scales: Sequence[Sequence[str]] = ()  # splits them so
    are_no_items: bool = False


def scale_findings(
    label: str, views: Views, counts: Counts, assumed: Assumptions, anchored: bool
) -> Iterator[Finding]:
    """Whether the items make one scale. What the user declared draws only a warning."""
    scale = views.attentive
    if not assumed.declared:
        yield from _covariates(scale, counts)
    yield from _end_codes(label, views, assumed)
    if several := list(_several_traits(label, scale, assumed)):
        yield from several
    elif not anchored:
        yield from list(_unrelated(label, views)) or _direction(label, scale, assumed.keyed)


def _covariates(scale: Components, counts: Counts) -> Iterator[Finding]:
    """Long data and arrays have no headings to tell a sex or a group from the items."""

    def is_dichotomy(own: Floats) -> bool:
        """Two well-filled codes, on a rating scale that has four or more."""
        return bool(len(own) >= 4 and np.count_nonzero(own) == 2 and np.sort(own)[-2] >= 15)

    unrelated = (scale.names[j] for j in np.flatnonzero(~scale.salient))
    if covariates := [name for name in unrelated if is_dichotomy(counts[name])]:
        message = (
            f"{listing(covariates)}: only two of the scale's codes occur, and they are unrelated "
            "to the other items, so this may be no item. Name the items with --columns or --scales."
        )
        note = "Has two codes, and is unrelated to the items. If it is one, give it that role."
        yield Finding(Doubt(message, covariates, note), are_no_items=True)


def _end_codes(label: str, views: Views, assumed: Assumptions) -> Iterator[Finding]:
    if (found := unordered_end_code(views)) is None:
        return
    code, items = found
    fact = (
        f"The code {code} is not ordered along the trait in {label} (items {listing(items)}): it "
        "does not behave as the step beyond the code beside it. If it means no answer, such as "
        '"don\'t know" or "not shown",'
    )
    own = "move it to the 'missing' column of the codebook for these items."
    if all(name in assumed.ordered for name in items):
        warn(f"{fact} {own}")
        return
    remedy = own if code in views.other_codes else f"declare it with --missing {code}."
    message = f"{fact} {remedy} If it is a true category, list the categories in their order."
    note = f"Drafted {code} as no answer. If it is the scale's end, move it to 'categories'."
    yield Finding(Doubt(message, items, note), missing=code)


def _several_traits(label: str, scale: Components, assumed: Assumptions) -> Iterator[Finding]:
    is_plain = scale.several_traits and scale.without_runs.several_traits
    fact = f"The {len(scale.names)} items of {label} plainly measure several traits"
    if assumed.declared:
        if is_plain:
            warn(f"{fact}. They are scored as one, as declared.")
        return
    groups = distinct_blocks(scale, assumed.blocks)
    if len(groups) > 1:
        fact += f" ({listing(f'{own[0][:30]}..{own[-1][:30]}' for own in groups)})"
    elif is_plain:
        groups = factor_groups(scale)
    else:
        return
    message = (
        f"{fact}, so one score would mislead. Give each item's scale with --scales FILE "
        "(columns item, scale, reverse), or choose one scale's items with --columns. To "
        "score them as one scale all the same, add --one-scale."
    )
    note = "The scale was drafted from the correlations. Check it against the questionnaire."
    yield Finding(Doubt(message, scale.names, note), scales=groups)


def _unrelated(label: str, views: Views) -> Iterator[Finding]:
    scale = views.everyone
    if scale.unrelated and views.unpatterned.unrelated:
        message = (
            f"The model of {label} is not identified: its items ({listing(scale.names)}) are "
            "no more related than chance makes them. Check the columns, the key and the codes."
        )
        note = "Unrelated to the other columns of its scale."
        yield Finding(Doubt(message, scale.names, note), are_no_items=True)


def _direction(label: str, scale: Components, keyed: bool) -> Iterator[Finding]:
    if not scale.evenly_split:
        return
    if keyed:
        warn(
            f"About half the items of {label} run each way, even with the keying given. Were the "
            "reversed items already recoded? The trait follows the items that are not reversed."
        )
        return
    message = (
        f"In {label}, {listing(scale.likely_reversed, 20)} run against the other items. "
        "With about half each way, the direction of the trait is unknown. Name "
        "the reversed items with --reverse, or in the reverse column of --scales. If the "
        "codes are the options of multiple-choice items, give --key."
    )
    note = "Half the items run each way. Check that the right half is reversed."
    yield Finding(Doubt(message, scale.names, note))


def check_correlations_identified(responses: Responses, items: ItemTable) -> None:
    """Each pair of scales needs respondents who answered both."""
    n_traits, lookup = len(items.traits), responses.cell_lookup(items)
    together = np.zeros((n_traits, n_traits))
    for rows in responses.blocks():
        answered = (answers_per_trait(items, responses.answers(lookup, rows)) > 0).astype(float)
        together += answered.T @ answered
    if together.min() < FEWEST_RESPONDENTS:
        first, second = (items.traits[t] for t in divmod(int(together.argmin()), n_traits))
        raise InputError(
            f"The correlation of {first} and {second} is not identified: hardly anyone answered "
            "both. Leave out --correlated."
        )
