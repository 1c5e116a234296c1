"""Getting from what the user gave to a complete model, and from a model to its scorer."""

from collections.abc import Callable
from dataclasses import replace

from robirt.data import Responses
from robirt.errors import InputError, log, warn
from robirt.fitting import procedure
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.checks import FEWEST_RESPONDENTS
from robirt.fitting.learning import (
    LEARNING_ROWS,
    aberrant_share,
    learn_mixture,
    learning_sample,
)
from robirt.fitting.results import Calibration
from robirt.fitting.times import with_time_model
from robirt.io import Dataset
from robirt.methods import EAP, MAP, Method, Mixture
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.options import DataOptions, FitOptions
from robirt.scoring import plausibility
from robirt.scoring.blocks import BlockScorer, SeparateScales
from robirt.scoring.estimate import Bounds
from robirt.scoring.mixture.behaviours import saved_mixture
from robirt.scoring.mixture.scorer import PosteriorScorer
from robirt.scoring.multidimensional.scorer import JointScorer
from robirt.tasks.settings import with_prior

# ``sample(n)`` returns at most ``n`` respondents, always the same ones.
Sampler = Callable[[int], Dataset]

_MOST_SPARSE_ROWS = 300_000
_USUAL_FIT = FitOptions()


def _enough(sample: Sampler, rows: int, most: int) -> Dataset:
    """``rows`` respondents; more of them, up to ``most``, when each answers few of the items."""
    dataset = sample(rows)
    wanted = min(rows * dataset.responses.sparsity, most)
    return sample(wanted) if wanted > rows == len(dataset.responses) else dataset


def fit_items(
    sample: Sampler, options: DataOptions, robust: bool, correlated: bool, rows: int | None = None
) -> Calibration:
    """Calibrate on at most ``rows`` respondents. Any items that the data came with stay fixed."""
    if rows is None and robust:
        dataset = _enough(sample, procedure.ROBUST_ROWS, _MOST_SPARSE_ROWS)
    else:
        dataset = sample(rows or procedure.PLAIN_ROWS)
    assumed = Assumptions(
        model=options.model,
        scales=dataset.scales,
        fixed=dataset.items,
        declared=dataset.declared or options.one_scale,
        keyed=dataset.keyed,
        order_given=options.categories is not None,
        robust=robust,
        correlated=correlated,
    )
    return procedure.calibrate_items(dataset.responses, assumed)


def with_mixture(items: ItemTable, sample: Sampler, hold_population: bool) -> Model:
    """The items with a mixture learned from the sample, unless they are a finished model."""
    items = Model.of(items)
    if items.attention is not None or items.provenance.is_final:
        return items
    responses = learning_sample(sample(LEARNING_ROWS).responses)
    if len(responses) < FEWEST_RESPONDENTS:
        return items
    items = learn_mixture(responses, items, hold_population).items
    if not hold_population:
        for name, mean, variance in zip(
            items.traits, items.trait_mean, items.trait_covariance.diagonal(), strict=True
        ):
            log.info(f"The sample's {name} has mean {mean:.2f} and SD {variance**0.5:.2f}.")
    if (share := aberrant_share(items)) > 0.5:
        warn(
            f"The mixture takes {share:.0%} of the sample as aberrant. Unless that is plausible, "
            "the items do not describe these data: check --reverse, --key and the item table."
        )
    return items


def _check_order(items: ItemTable, responses: Responses) -> None:
    order = (saved_mixture(items) or {}).get("order")
    if isinstance(order, list) and responses.common_order is not None:
        shared = set(order) & set(responses.names)
        if [n for n in order if n in shared] != [n for n in responses.names if n in shared]:
            warn(
                "The items come in another order than when the model was learned, and are taken "
                "as shown so. If only the file differs, restore the order or give --positions."
            )


def _with_new_times(items: Model, sample: Sampler) -> Model:
    """A model that was finished without times learns those of the sample."""
    if items.times is not None:
        return items
    timed = with_time_model(items, sample(LEARNING_ROWS).responses)
    if timed is not items:
        warn(
            "The model was made without response times, so the items' times were learned from "
            "these respondents. For scores that depend on nobody else, calibrate with --times."
        )
    return timed


def complete_model(
    sample: Sampler, options: DataOptions, method: Method, fit: FitOptions = _USUAL_FIT
) -> Model:
    """The items that ``method`` scores from: calibrated if none were given, with what it learns."""
    first, mixture = sample(plausibility.ROWS), isinstance(method, Mixture)
    if first.items is None:
        items = fit_items(sample, options, fit.is_robust(mixture), fit.correlated).items
    else:
        items = Model.of(first.items)
        if fit.correlated and items.is_separable:
            raise InputError(
                "--correlated estimates correlations in a calibration. With --items, give "
                "--covariance, or run calibrate --items ITEMS --correlated first."
            )
        plausibility.check_items(items, first.responses)
    if mixture:
        _check_order(items, first.responses)
        # Behaviours are learned under the sample's own population, also when a prior is given:
        # they would otherwise take up whatever that prior gets wrong.
        learned = with_mixture(items, sample, hold_population=first.items is None)
        items = (
            learned
            if fit.prior is None
            else replace(learned, mean=items.mean, covariance=items.covariance)
        )
        if first.responses.times is not None and items.attention is not None:
            items = _with_new_times(items, sample)
    return with_prior(items, fit.prior)


def block_scorer(items: ItemTable, method: Method, bounds: Bounds) -> BlockScorer:
    if isinstance(method, Mixture) or (isinstance(method, EAP) and not items.is_separable):
        return PosteriorScorer(items, method, bounds)
    if items.has_cross_loadings or (isinstance(method, MAP) and not items.is_separable):
        return JointScorer(items, method, bounds)
    return SeparateScales(items, method, bounds)
