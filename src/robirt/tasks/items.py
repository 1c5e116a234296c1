"""Classical item and option analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robirt.analysis.items import ItemAnalysis
from robirt.arrays import Floats, Ints
from robirt.data.running import apply
from robirt.errors import InputError, quietly
from robirt.fitting.fit import fit
from robirt.io import Dataset, load
from robirt.keywords import accepts, pick
from robirt.limits import MAX_ANALYSED_ITEMS
from robirt.methods import Mixture
from robirt.model.items.table import DEFAULT_TRAIT
from robirt.options import CalibrationOptions, DataOptions, FitOptions, ThreadOptions
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.mixture.scorer import MixtureScorer
from robirt.tasks.settings import workers


@accepts(CalibrationOptions, DataOptions, ThreadOptions)
def item_analysis(responses: Any, items: Any = None, **options: Any) -> ItemAnalysis:
    """Each item's difficulty and item-rest correlation, each option's pull, and alpha and omega.

    All are of the answers as keyed. Respondents weigh as their chance of having been attentive,
    by the same fit as the default `score`. With ``robust=False`` all count alike, and nothing is
    fitted.

    Parameters
    ----------
    responses, items
        As for `score`.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=2, options=4, seed=1)
    >>> exam = robirt.simulate(items, 500, seed=2)
    >>> analysis = robirt.item_analysis(exam.to_polars(), items)
    >>> analysis.to_polars().height, analysis.options().height
    (20, 80)
    """
    data, fitting = pick(DataOptions, options), pick(FitOptions, options)
    with workers(options):
        whole = scored = _counted(load(responses, items, data))
        if scored.pretest:
            with quietly():
                whole = _counted(load(responses, items, data, partial=True))
        members = _members(whole, scored)
        p_attentive = _p_attentive(scored, data, fitting) if fitting.is_robust() else None
    pretest = frozenset(whole.responses.names) - set(scored.responses.names)
    return ItemAnalysis(whole.responses, members, pretest, p_attentive)


def _counted(dataset: Dataset) -> Dataset:
    """Without previews, and others whose sampling weight is 0."""
    return replace(dataset, responses=dataset.responses.without_weightless())


def _members(whole: Dataset, scored: Dataset) -> dict[str, Ints]:
    """Each scale's places among the items. Without one of its own, an item joins the only scale."""
    scale_of = dict(whole.scales or {})
    if items := scored.items:
        scale_of |= {
            n: items.traits[t] for n, t in zip(items.names, items.trait_of_item, strict=True)
        }
    names: Sequence[str] = whole.responses.names
    known = set(scale_of.values()) or {DEFAULT_TRAIT}
    places: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        if name not in scale_of and len(known) > 1:
            raise InputError(f"The items have several scales. Give {name}'s with --scales.")
        places.setdefault(scale_of.get(name) or min(known), []).append(j)
    if (most := max(map(len, places.values()))) > MAX_ANALYSED_ITEMS:
        raise InputError(
            f"A scale has {most:,} items; an item analysis takes up to {MAX_ANALYSED_ITEMS:,}. "
            "Name those of one form with --columns."
        )
    return {scale: np.array(own) for scale, own in places.items()}


def _p_attentive(dataset: Dataset, data: DataOptions, options: FitOptions) -> Floats:
    try:
        model = fit(dataset, data, options, attention=True).model
    except InputError as error:
        raise InputError(f"{error} With --no-robust, an item analysis needs no model.") from None
    verdicts = apply(MixtureScorer(model, Mixture(), DEFAULT_BOUNDS).verdict, dataset.responses)
    return 1 - np.nan_to_num(verdicts["p_aberrant"])
