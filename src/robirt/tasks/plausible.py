"""The part of ``score`` that adds plausible values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from robirt.errors import InputError, log
from robirt.fitting.fit import Fit
from robirt.keywords import pick
from robirt.limits import FEWEST_RESPONDENTS, MAX_PLAUSIBLE, MAX_PLAUSIBLE_VALUES
from robirt.methods import Mixture
from robirt.options import FitOptions, PlausibleOptions
from robirt.scoring.results import Scores

if TYPE_CHECKING:
    from robirt.io import Covariates


def checked_plausible(options: Mapping[str, Any]) -> PlausibleOptions:
    chosen = pick(PlausibleOptions, options)
    has_predictors = bool(chosen.by or chosen.on)
    if chosen.plausible is None:
        if has_predictors or chosen.categorical:
            raise InputError(
                "--by and --on change only plausible values. Add --plausible 10, or run estimate "
                "for the groups' figures."
            )
        return chosen
    from robirt.simulation.checks import checked_count, checked_seed

    if has_predictors and options.get("prior") is not None:
        raise InputError("--by and --on let the data tell the population. Leave --prior out.")
    n_draws = checked_count(chosen.plausible, "--plausible", 1, MAX_PLAUSIBLE)
    return replace(chosen, plausible=n_draws, seed=checked_seed(chosen.seed))


def with_plausible_values(
    scores: Scores, fit: Fit, covariates: "Covariates", chosen: PlausibleOptions, given: FitOptions
) -> Scores:
    from robirt.analysis.estimates.plausible import plausible_values
    from robirt.analysis.estimates.predictors import conditioning

    assert chosen.plausible is not None
    if scores.theta.size * chosen.plausible > MAX_PLAUSIBLE_VALUES:
        raise InputError(f"That is over {MAX_PLAUSIBLE_VALUES:,} plausible values. Ask for fewer.")
    found = conditioning(covariates, chosen.categorical, scores.responses.relative_weights)
    enough = scores.columns["n_answered"].any(axis=1).sum() >= FEWEST_RESPONDENTS
    learn = bool(found.by or found.terms or (enough and given.prior is None))
    log.info(
        f"Drew {chosen.plausible} plausible values, in the population "
        f"{'that these respondents show' if learn else 'of the scores'}."
    )
    robust = isinstance(scores.method, Mixture)
    values = plausible_values(
        fit, scores.responses, found, chosen.plausible, chosen.seed, robust=robust, learn=learn
    )
    return replace(scores, columns=scores.columns | {f"pv{k}": v for k, v in enumerate(values, 1)})
