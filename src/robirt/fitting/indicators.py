"""Learning what checks, pace and page breaks tell in this sample.

The weights of pace and pages maximize the likelihood of the answers *given* the times, as in a
latent class model with concomitant variables (Dayton and Macready, 1988). Times then count only as
far as they foretell inattentive answers, and being quick can form no class of its own. The checks'
two failure rates are estimated in the same run.
"""

from dataclasses import astuple, replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Checks, Responses
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.indicators import Check, Indicators, Weights
from robirt.model.model import Model
from robirt.scoring.mixture import verdict
from robirt.scoring.mixture.evidence import Likelihood, probabilities
from robirt.scoring.mixture.indicators import (
    BY_BOUNDARY,
    Features,
    Odds,
    posterior_odds,
    prior_odds,
    with_checks,
    with_indicators,
    with_rapid_guessing,
)
from robirt.scoring.mixture.rapid_guessing import rapid_guessing

_N_WEIGHTS = len(astuple(Weights()))
_BOUND, _MOST_STEPS = 12.0, 60  # on every weight and logit


def learn_indicators(responses: Responses, model: Model) -> Model:
    """The model, whose attention has been learned, with the indicators that these data have."""
    assert model.attention is not None
    if responses.times is None and responses.pages is None and responses.checks is None:
        return model
    from scipy.optimize import minimize

    attention, likelihood = model.attention, Likelihood(model, model.attention, responses)
    responses = responses.take(np.flatnonzero(likelihood.ticks(responses).answers.counts))
    ticks, tables = likelihood.ticks(responses), likelihood.tables(likelihood.parameters)
    if not len(responses) or not (
        features := Features.of(model, responses, ticks.answers, likelihood.ordered)
    ):
        return model
    times = rapid_guessing(model, responses)
    evidence = likelihood(tables, ticks, times)
    prior = prior_odds(tables, ticks.answers, attention.length)
    given_times = prior  # what rapid guesses already tell must not be learned twice
    if times:
        given_times = with_rapid_guessing(prior, times, tables.parameters.rapid, ticks.answers)
    attentive = probabilities(evidence.log_odds)[0][:, Hypothesis.ATTENTIVE]
    allowance = priors.MISFIT_ALLOWANCE * attentive
    names = features.checks.names if features.checks else ()

    rates = _first_rates(features.checks, attentive).ravel() if features.checks else np.empty(0)
    start = np.concatenate(
        [np.zeros(_N_WEIGHTS), [np.log(priors.SKIMMING)], np.log(rates / (1 - rates))]
    )
    found = minimize(
        _cost,
        start,
        args=(features, given_times, posterior_odds(evidence), allowance),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_BOUND, _BOUND)] * len(start),
        options={"maxiter": _MOST_STEPS, "ftol": 1e-7},
    )
    weights, skimming, rates = _unpack(found.x)
    indicators = Indicators(
        skimming,
        tuple(Check(n, float(a), float(c)) for n, a, c in zip(names, *rates, strict=True)),
        Weights(*weights.tolist()),
        None if responses.times is None else responses.timed_by,
    )

    log_odds = with_indicators(evidence, prior, features, indicators).log_odds
    seen, attentive = verdict.false_alarm_counts(log_odds)
    false_alarms = (seen + priors.RESPONDENTS * attention.false_alarms) / (
        attentive + priors.RESPONDENTS
    )
    return replace(
        model, attention=replace(attention, indicators=indicators, false_alarms=float(false_alarms))
    )


def _first_rates(checks: Checks, attentive: Floats) -> Floats:
    """A start, at which those with good answers fail each check as often as they are seen to."""
    usual, by_habit = priors.CHECK_FAILURE
    seen = (attentive @ (checks.failed == 1) + usual) / (attentive @ (checks.failed >= 0) + 1)
    return np.stack([seen, np.maximum(seen, by_habit)])


def _rates_prior(rates: Floats) -> tuple[float, Floats]:
    """The log prior density of the rates' logits, and its gradient.

    Each rate has a beta prior, but that of the attentive is uniform if the check is a hard one.
    """
    from scipy.special import betaln

    mean = np.array(priors.CHECK_FAILURE)[:, None]
    fails, passes = priors.RESPONDENTS * mean, priors.RESPONDENTS * (1 - mean)
    logs = fails * np.log(rates) + passes * np.log1p(-rates) - betaln(fails, passes)
    slopes = fails - priors.RESPONDENTS * rates
    as_hard = np.log(priors.HARD_CHECKS * rates[0] * (1 - rates[0]))
    logs[0] = np.logaddexp(logs[0] + np.log1p(-priors.HARD_CHECKS), as_hard)
    slopes[0] += np.exp(as_hard - logs[0]) * (1 - 2 * rates[0] - slopes[0])
    return float(logs.sum()), slopes


def _unpack(point: Floats) -> tuple[Floats, float, Floats]:
    """The weights, the odds of skimming, and the checks' failure rates, (2, checks)."""
    rates = 1 / (1 + np.exp(-point[_N_WEIGHTS + 1 :]))
    return point[:_N_WEIGHTS], float(np.exp(point[_N_WEIGHTS])), rates.reshape(2, -1)


def _cost(
    point: Floats, features: Features, prior: Odds, posterior: Odds, allowance: Floats
) -> tuple[float, Floats]:
    """Minus the log posterior of the parameters, and its gradient.

    ``allowance`` counts the pseudo-respondents with each row's features, whose answers are good.
    """
    weights, skimming, rates = _unpack(point)
    before, after = (features.weighted(odds, weights, skimming) for odds in (prior, posterior))
    value, on_rates = 0.0, np.zeros(rates.shape)
    if features.checks is not None:
        checks = features.check_evidence(rates)
        after = with_checks(after, checks)
        by_habit = checks.by_habit(*_chances(after, features))
        in_class = np.stack([1 - by_habit, by_habit]) * (checks.failed >= 0)
        on_rates = (in_class * (checks.failed - rates[:, None])).sum(axis=1)
        log_prior, prior_slopes = _rates_prior(rates)
        on_rates += prior_slopes
        value += checks.log_attentive.sum() + log_prior

    value += (probabilities(after.log_odds)[1] - probabilities(before.log_odds)[1]).sum()
    gradient = _expected(after, features).sum(axis=0) - _expected(before, features).sum(axis=0)

    before.log_odds[:, Hypothesis.FAILED_CHECKS] = -np.inf
    value -= allowance @ probabilities(before.log_odds)[1]
    gradient -= allowance @ _expected(before, features)

    z = np.append(weights, np.log(skimming / priors.SKIMMING)) / priors.LOG_ODDS_SD
    gradient -= z / priors.LOG_ODDS_SD
    return -float(value - z @ z / 2), -np.append(gradient, on_rates)


def _chances(odds: Odds, features: Features) -> tuple[Floats, Floats, Floats]:
    """The probability of each hypothesis, of each late lapse, and of each early one."""
    weights, row = probabilities(odds.log_odds)[0], features.answers.row_of_answer
    return (
        weights,
        odds.late * weights[row, Hypothesis.LATE],
        odds.early * weights[row, Hypothesis.EARLY],
    )


def _expected(odds: Odds, features: Features) -> Floats:
    """For each row, the expected value of each feature, and then the chance of skimming."""
    weights, late, early = _chances(odds, features)
    means = np.einsum("rh,rhk->rk", weights, features.by_row)
    by_answer = late[:, None] * features.late + early[:, None] * features.early
    means[:, BY_BOUNDARY] += np.add.reduceat(by_answer, features.answers.starts[:-1])
    return np.column_stack([means, weights[:, Hypothesis.FAILED_CHECKS]])
