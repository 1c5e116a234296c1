"""Checks of the data before a calibration. They refuse what cannot be fitted, or would mislead.

A scale's model is identified if it has two items that vary and are related, or anchor items that
were answered. Its scores mean something if the items are ordered, measure one trait, and agree on
the direction of that trait.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.errors import InputError, listing, warn
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.category_analysis import unordered_end_code
from robirt.fitting.components import Components
from robirt.fitting.content_free import Views
from robirt.model.items import Item, ItemTable
from robirt.scoring.blocks import answers_per_trait

FEWEST_RESPONDENTS = 20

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


def check_scale(
    label: str, views: Views, counts: Counts, assumed: Assumptions, anchored: bool
) -> None:
    """Whether the items make one scale. What the user declared draws a warning, not an error."""
    scale = views.attentive
    if not assumed.declared:
        _check_no_covariates(scale, counts)
    _check_category_order(label, views, assumed.order_given)
    _check_unidimensional(label, scale, assumed.declared)
    if not anchored:
        _check_related(label, views)
        _check_direction(label, scale, assumed.keyed)


def _check_no_covariates(scale: Components, counts: Counts) -> None:
    """Long data and arrays have no headings to tell a sex or a group from the items."""

    def is_dichotomy(own: Floats) -> bool:
        """Two well-filled codes, on a rating scale that has four or more."""
        return bool(len(own) >= 4 and np.count_nonzero(own) == 2 and np.sort(own)[-2] >= 15)

    unrelated = (scale.names[j] for j in np.flatnonzero(~scale.salient))
    if covariates := [name for name in unrelated if is_dichotomy(counts[name])]:
        raise InputError(
            f"{listing(covariates)}: only two of the scale's codes occur, and they are unrelated "
            "to the other items, so this may be no item. Name the items with --columns or --scales."
        )


def _check_category_order(label: str, views: Views, order_given: bool) -> None:
    if (found := unordered_end_code(views)) is None:
        return
    code, items = found
    message = (
        f"The code {code} is not ordered along the trait in {label} (items {listing(items)}): it "
        "does not behave as the step beyond the code beside it. If it means no answer, such as "
        f'"don\'t know" or "not shown", declare it with --missing {code}.'
    )
    if not order_given:
        raise InputError(f"{message} If it is a true category, list it in --categories.")
    warn(message)


def _check_unidimensional(label: str, scale: Components, declared: bool) -> None:
    if not (scale.several_traits and scale.without_runs.several_traits):
        return
    message = f"The {len(scale.names)} items of {label} plainly measure several traits"
    if not declared:
        raise InputError(
            f"{message}, so one score would mislead. Give each item's scale with --scales FILE "
            "(columns item, scale, reverse), or choose one scale's items with --columns. To "
            "score them as one scale all the same, add --one-scale."
        )
    warn(f"{message}. They are scored as one, as declared.")


def _check_related(label: str, views: Views) -> None:
    scale = views.everyone
    if scale.unrelated and views.unpatterned.unrelated:
        raise InputError(
            f"The model of {label} is not identified: its items ({listing(scale.names)}) are "
            "no more related than chance makes them. Check the columns, the key and the codes."
        )


def _check_direction(label: str, scale: Components, keyed: bool) -> None:
    if not scale.evenly_split:
        return
    if not keyed:
        raise InputError(
            f"In {label}, {listing(scale.negative_items, 20)} run against the other items. "
            "With about half each way, the direction of the trait is unknown. Name "
            "the reversed items with --reverse, or in the reverse column of --scales. If the "
            "codes are the options of multiple-choice items, give --key."
        )
    warn(
        f"About half the items of {label} run each way, even with the keying given. Were the "
        "reversed items already recoded? The trait follows the items that are not reversed."
    )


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
