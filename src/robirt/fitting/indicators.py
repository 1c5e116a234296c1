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
    with_checks,
    with_indicators,
)
from robirt.scoring.mixture.rapid_guessing import rapid_guessing

_N_WEIGHTS = len(astuple(Weights()))
_CENTRE = np.append(np.zeros(_N_WEIGHTS), np.log([priors.RUSHING, priors.SKIMMING]))  # of the prior
_BOUND, _MOST_STEPS = 12.0, 60  # on every weight and logit


def learn_indicators(responses: Responses, model: Model) -> Model:
    """The model, whose attention has been learned, with the indicators that these data have."""
    assert model.attention is not None
    if responses.times is None and responses.pages is None and responses.checks is None:
        return model
    from scipy.optimize import minimize

    responses = responses.as_ticked()
    attention, likelihood = model.attention, Likelihood(model, model.attention, responses)
    responses = responses.take(np.flatnonzero(likelihood.ticks(responses).answers.counts))
    ticks, tables = likelihood.ticks(responses), likelihood.tables(likelihood.parameters)
    if not len(responses):
        return model
    times = rapid_guessing(model, responses)
    evidence = likelihood(tables, ticks, times)
    ordered, counts = likelihood.ordered, responses.relative_weights
    features = Features.of(model, responses, ticks.answers, ordered, tables, evidence, times)
    if features is None:
        return model
    attentive = counts * probabilities(evidence.log_odds)[0][:, Hypothesis.ATTENTIVE]
    names = features.checks.names if features.checks else ()

    rates = _first_rates(features.checks, attentive).ravel() if features.checks else np.empty(0)
    start = np.append(_CENTRE, np.log(rates / (1 - rates)))
    found = minimize(
        _cost,
        start,
        args=(features, posterior_odds(evidence), counts, priors.MISFIT_ALLOWANCE * attentive),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_BOUND, _BOUND)] * len(start),
        options={"maxiter": _MOST_STEPS, "ftol": 1e-7},
    )
    weights, skimming, rushing, rates = _unpack(found.x)
    indicators = Indicators(
        skimming,
        rushing,
        tuple(Check(n, float(a), float(c)) for n, a, c in zip(names, *rates, strict=True)),
        Weights(*weights.tolist()),
        None if responses.times is None else responses.timed_by,
    )

    log_odds = with_indicators(evidence, features, indicators).log_odds
    seen, attentive = verdict.false_alarm_counts(log_odds, counts)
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


def _unpack(point: Floats) -> tuple[Floats, float, float, Floats]:
    """The weights, the odds of skimming and of rushing, and the checks' rates, (2, checks)."""
    rushing, skimming = np.exp(point[_N_WEIGHTS : len(_CENTRE)]).tolist()
    rates = 1 / (1 + np.exp(-point[len(_CENTRE) :]))
    return point[:_N_WEIGHTS], skimming, rushing, rates.reshape(2, -1)


def _cost(
    point: Floats, features: Features, posterior: Odds, counts: Floats, allowance: Floats
) -> tuple[float, Floats]:
    """Minus the log posterior of the parameters, and its gradient.

    ``counts`` are the rows' sampling weights. ``allowance`` counts the pseudo-respondents with each
    row's features, whose answers are good.
    """
    weights, skimming, rushing, rates = _unpack(point)
    # What rapid guesses already tell must not be learned twice.
    before, after = (
        features.weighted(odds, weights, rushing) for odds in (features.given_rapid, posterior)
    )
    log_total, expected = probabilities(after.log_odds)[1], _expected(after, features, rushing)
    value, on_skimming, on_rates = 0.0, 0.0, np.zeros(rates.shape)
    if features.checks is not None and features.habitual is not None:
        checks = features.check_evidence(rates)
        checked, log_skimming = with_checks(after, checks), np.log(skimming) + features.habitual
        as_skimmer = log_total + log_skimming + checks.log_all
        log_total = np.logaddexp(probabilities(checked.log_odds)[1], as_skimmer)
        skims = np.exp(as_skimmer - log_total)[:, None]
        expected = skims * expected + (1 - skims) * _expected(checked, features, rushing)
        log_total += checks.log_attentive.sum(axis=1) - np.logaddexp(0.0, log_skimming)
        on_skimming = float(counts @ (skims[:, 0] - 1 / (1 + np.exp(-log_skimming))))

        by_habit = skims + (1 - skims) * checks.by_habit(*_chances(checked, features))
        in_class = np.stack([1 - by_habit, by_habit]) * (checks.failed >= 0)
        value, prior_slopes = _rates_prior(rates)
        on_rates = counts @ (in_class * (checks.failed - rates[:, None])) + prior_slopes

    value += float(counts @ log_total - (counts + allowance) @ probabilities(before.log_odds)[1])
    gradient = counts @ expected - (counts + allowance) @ _expected(before, features, rushing)
    z = (point[: len(_CENTRE)] - _CENTRE) / priors.LOG_ODDS_SD
    gradient = np.append(gradient, on_skimming) - z / priors.LOG_ODDS_SD
    return -float(value - z @ z / 2), -np.append(gradient, on_rates)


def _chances(odds: Odds, features: Features) -> tuple[Floats, Floats, Floats]:
    """The probability of each hypothesis, of each late lapse, and of each early one."""
    weights, row = probabilities(odds.log_odds)[0], features.answers.row_of_answer
    return (
        weights,
        odds.late * weights[row, Hypothesis.LATE],
        odds.early * weights[row, Hypothesis.EARLY],
    )


def _expected(odds: Odds, features: Features, rushing: float) -> Floats:
    """For each row, the slopes of the log of its summed odds: each feature's expected value, and
    then that for rushing."""
    weights, late, early = _chances(odds, features)
    means = np.einsum("rh,rhk->rk", weights, features.by_row)
    by_answer = late[:, None] * features.late + early[:, None] * features.early
    means[:, BY_BOUNDARY] += np.add.reduceat(by_answer, features.answers.starts[:-1])
    on_rushing = (1 - weights[:, Hypothesis.ATTENTIVE]) * (features.unrushed(rushing) - 1)
    return np.column_stack([means, on_rushing])
