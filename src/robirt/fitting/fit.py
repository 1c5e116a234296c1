"""The one fit: from data and options to the model that scores, flags and the report all read."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from robirt.data import Responses
from robirt.data.blanks import rules_in_force
from robirt.errors import InputError, log, warn
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.attention import learn_attention
from robirt.fitting.caveats import (
    believes_ends,
    inattentive_share,
    learning_group,
    undecided_share,
    undoes_keying,
)
from robirt.fitting.indicators import learn_indicators
from robirt.fitting.population import with_sample_population
from robirt.fitting.procedure import calibrate_items
from robirt.fitting.results import Calibration
from robirt.fitting.robust import LEARNING_ROWS, learning_sample
from robirt.fitting.times import with_time_model
from robirt.io import Dataset
from robirt.model.items import ItemTable
from robirt.model.model import Model, lacks_population, provenance_of
from robirt.options import DataOptions, FitOptions
from robirt.scoring import plausibility

# Larger data sets are represented by a sample of so many respondents.
_PLAIN_ROWS, ROBUST_ROWS, _MOST_SPARSE_ROWS = 1_000_000, 50_000, 300_000


class Source(Protocol):
    """Data in memory or on disk. Each method gives at most so many rows, always the same ones."""

    def sample(self, most: int) -> Dataset:
        """Quickly, by their place in the data."""

    def representative(self, most: int) -> Dataset:
        """By their answers, so that the order of the rows changes nothing."""


class Fit(NamedTuple):
    model: Model
    calibration: Calibration | None  # None when the items were given


def fit(
    source: Source,
    data: DataOptions,
    options: FitOptions,
    *,
    attention: bool,
    learn: bool = True,
    population: bool = True,
) -> Fit:
    """Calibrate the items unless they were given and, with ``attention``, learn the mixture.

    A saved model is left as it is. Given items keep their population, unless a prior replaces it.
    Without ``learn``, given items get no mixture, for a caller who will not use it. Rasch items
    that came with no population take the sample's, unless the caller needs no ``population``.
    """
    first, calibration = source.sample(plausibility.ROWS), None
    if first.items is None:
        calibration = calibrate(source, data, options.is_robust(attention), options.correlated)
        model = calibration.items
    else:
        model = _with_rules(Model.of(first.items), data, first.items)
        if options.correlated and model.is_separable:
            raise InputError(
                "--correlated estimates correlations in a calibration. With --items, give "
                "--covariance, or run calibrate --items ITEMS --correlated first."
            )
        if lacks_population(model) and options.prior is None and population:
            sample = source.representative(LEARNING_ROWS).responses
            model = with_sample_population(model, sample, options.is_robust(attention))
        elif lacks_population(model):
            model = model.with_prior(options.prior)
        plausibility.check_items(model, first.responses)
    if attention:
        _check_order(model, first.responses)
        if first.responses.times is not None and model.times is None:
            model = _with_times(model, source)
        if learn:
            model = completed(model, source)
        _check_majority(model, first.responses)
        _note_one_direction(model, first.responses)
    return Fit(model.with_prior(options.prior), calibration)


def calibrate(
    source: Source,
    data: DataOptions,
    robust: bool,
    correlated: bool,
    rows: int | None = None,
    keep_anchors: bool = False,
) -> Calibration:
    """On at most ``rows`` respondents. Any items that the data came with are anchors."""
    if robust:
        sparsity = source.sample(plausibility.ROWS).responses.sparsity
        dataset = source.representative(rows or min(ROBUST_ROWS * sparsity, _MOST_SPARSE_ROWS))
    else:
        dataset = source.sample(rows or _PLAIN_ROWS)
    assumed = replace(
        assumptions(dataset, data), robust=robust, correlated=correlated, keep_anchors=keep_anchors
    )
    calibration = calibrate_items(dataset.responses.without_weightless(), assumed)
    model = _with_rules(calibration.items, data, dataset.items)
    return replace(calibration, solution=replace(calibration.solution, items=model))


def _with_rules(model: Model, data: DataOptions, given: ItemTable | None) -> Model:
    """With the rules for blanks on record, so that the same answers get the same scores from it."""
    rules = rules_in_force(data, provenance_of(model if given is None else given))
    return model.with_provenance(**rules) if any(rules.values()) else model


def assumptions(dataset: Dataset, data: DataOptions) -> Assumptions:
    return Assumptions(
        model=data.model,
        scales=dataset.scales,
        fixed=dataset.items,
        declared=dataset.declared or data.one_scale,
        keyed=dataset.keyed,
        ordered=dataset.draft.ordered,
        blocks=dataset.draft.blocks,
    )


def completed(model: Model, source: Source) -> Model:
    """With the mixture learned, unless the model has one or was saved."""
    if model.attention is not None or model.provenance.is_final:
        return model
    return with_attention(model, source.representative(LEARNING_ROWS).responses)


def with_attention(model: Model, responses: Responses) -> Model:
    sample = learning_sample(responses.representative(LEARNING_ROWS))
    return learn_indicators(sample, learn_attention(sample, model).model)


def _with_times(model: Model, source: Source) -> Model:
    timed = with_time_model(model, source.representative(LEARNING_ROWS).responses)
    if timed.times is not None and model.attention is not None:
        warn(
            "The model was made without response times, so the items' times were learned from "
            "these respondents. For scores that depend on nobody else, calibrate with --times."
        )
    return timed


def _check_order(model: Model, responses: Responses) -> None:
    """Lapses are looked for along the columns, so say when those may not be the order shown."""
    shown, learned = responses.common_order, model.attention and model.attention.order
    if shown is None:
        return
    shared = set(learned or ()) & set(shown)
    if [n for n in learned or () if n in shared] != [n for n in shown if n in shared]:
        warn(
            "The items come in another order than when the model was learned, and are taken "
            "as shown so. If only the file differs, restore the order or give --positions."
        )
    trait = model.trait_of_item[[model.position[n] for n in shown if n in model.position]]
    n_scales = len(np.unique(trait))
    by_scale = 1 < n_scales == np.count_nonzero(np.diff(trait)) + 1 < len(trait)
    if by_scale and responses.pages is None:  # pages vouch for the order
        warn(
            "The columns are sorted by scale, and are taken as shown in that order. If the items "
            "were mixed, give their order with --positions, or else --randomized."
        )


def _check_majority(model: Model, responses: Responses) -> None:
    """The attentive are known by being the majority."""
    if (share := inattentive_share(model)) > 0.5:
        warn(
            f"{share:.0%} of {learning_group(model)} seem inattentive. When that is most of it, "
            "they cannot be told from the attentive with confidence, so do not take the others as "
            "cleared. First check --reverse, --key and the item table."
        )
    elif (share := undecided_share(model, responses)) > 0.5:
        warn(
            f"For {share:.0%} of those who pass as attentive, the answers fit a habit about as "
            "well, so do not take them as cleared. Either the items are too few or too weak to "
            "tell, or most of the sample is inattentive."
        )


def _note_one_direction(model: Model, responses: Responses) -> None:
    if believes_ends(model, responses) and not undoes_keying(model):
        log.info(
            "No scale has items worded both ways, so ticking one end throughout cannot be told "
            "from a true extreme. Such answers are believed."
        )
