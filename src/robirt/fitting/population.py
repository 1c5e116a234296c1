"""The population of Rasch and partial-credit items whose table states none.

Their slopes of 1 set the unit, so the trait's SD is a parameter, and is seldom near 1. Its mean is
one too where the program centred the items.
"""

from dataclasses import replace

import numpy as np

from robirt.data import Responses
from robirt.errors import InputError, listing, log
from robirt.fitting.em import Specification, solve
from robirt.fitting.robust import calibrate_robustly
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.items import ItemTable
from robirt.model.model import Model, lacks_population
from robirt.scoring.blocks import answers_per_trait

_PROBLEM = "The item table gives no variance of the trait, which its model needs for these scores."
_REMEDY = (
    "Give the calibration's mean and SD with --prior, such as --prior 0 1.3, or in the columns "
    "prior_mean and prior_sd. The SD is the root of mirt's coef(fit)$GroupPars or TAM's $variance."
)


def require_population(items: ItemTable) -> None:
    """For a caller with no sample to take it from."""
    if lacks_population(items):
        raise InputError(f"{_PROBLEM} {_REMEDY}")


def with_sample_population(model: Model, sample: Responses, robust: bool) -> Model:
    """With each trait's mean and SD by marginal ML, for the items as they are."""
    scales = Model(tuple(item for scale in model.scales.values() for item in scale))
    answered = answers_per_trait(scales, sample.answers(sample.cell_lookup(scales)))
    if (fewest := int((answered > 1).sum(axis=0).min())) < FEWEST_RESPONDENTS:
        raise InputError(f"{_PROBLEM} {fewest} respondent(s) are too few to tell it. {_REMEDY}")
    spec = Specification(fixed=frozenset(scales.names))
    if robust:
        found = calibrate_robustly(replace(sample, times=None), scales, spec).items
    else:
        found = solve(sample, scales, spec, "Estimating the population").items
    mean, sd = model.trait_mean, model.trait_sd
    measured = [model.traits.index(trait) for trait in model.scales]
    mean[measured], sd[measured] = found.trait_mean, found.trait_sd
    moments = (f"mean {m:.2f} and SD {s:.2f}" for m, s in zip(mean, sd, strict=True))
    log.info(
        "The item table gives no variance of the trait, so the population is taken from these "
        f"respondents: {listing(moments)}. --prior gives another."
    )
    return model.with_population(mean, np.diag(sd**2))
