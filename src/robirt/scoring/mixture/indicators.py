"""Checks, pace and page breaks, joined to the evidence of the answers.

Pace and pages multiply the prior odds of each hypothesis, and of each point where a lapse could
begin or end, by ``exp(weights . features)``. Checks multiply its likelihood (``checks.py``).
"""

from dataclasses import astuple, fields, replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Answers, Checks, Responses
from robirt.errors import warn
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Hypothesis
from robirt.model.indicators import Indicators, Weights
from robirt.model.model import Model
from robirt.scoring.mixture.checks import CheckEvidence, failure_rates
from robirt.scoring.mixture.evidence import WITH_HABIT, Evidence, Tables, probabilities
from robirt.scoring.mixture.pace import Pace
from robirt.scoring.mixture.rapid_guessing import RapidGuessing
from robirt.scoring.mixture.stretches import boundary_priors, sums_from_end, sums_from_start

_FEATURE = {field.name: k for k, field in enumerate(fields(Weights))}
_SPEEDING, _PAGE_BREAK = range(2)  # the features of a boundary
BY_BOUNDARY = [_FEATURE["speeding"], _FEATURE["page_break"]]
_STRETCHES = [Hypothesis.LATE, Hypothesis.EARLY]
_INATTENTIVE, _THROUGHOUT = slice(1, None), Hypothesis.THROUGHOUT
_OTHERS = [
    Hypothesis.THROUGHOUT,
    Hypothesis.SOME_SCATTERED,
    Hypothesis.MOST_SCATTERED,
    Hypothesis.MISSED_REVERSALS,
]


class Odds(NamedTuple):
    """Log-odds against attentiveness, and where each row's late and early lapse would lie."""

    log_odds: Floats  # (rows, hypotheses)
    late: Floats  # by answer
    early: Floats

    def scaled(self, by_row: Floats, late: Floats, early: Floats, answers: Answers) -> "Odds":
        """Multiplied by factors for each hypothesis, and for each boundary. All are logarithms."""
        log_odds, row, shares = self.log_odds + by_row, answers.row_of_answer, []
        for hypothesis, own, factors in zip(_STRETCHES, self[1:], (late, early), strict=True):
            product = own * np.exp(factors.clip(-300, 300))
            total = np.bincount(row, product, answers.n_rows) + 1e-300
            log_odds[:, hypothesis] += np.log(total)
            shares.append(product / total[row])
        return Odds(log_odds, *shares)


class Features(NamedTuple):
    """A block's indicators, with what the `Weights` multiply on the last axis."""

    answers: Answers
    prior: Odds
    given_rapid: Odds  # the prior, with what rapid guesses tell
    by_row: Floats  # (rows, hypotheses, weights)
    late: Floats  # (answers, 2): of a late lapse that begins with that answer
    early: Floats  # of an early one that ends with it
    log_rushed: Floats  # by row: the log-odds of a lapse by its rapid answers alone; -inf for none
    habitual: Floats | None  # by row: log H less log A, per answer; None unless checks count
    checks: Checks | None
    ordered: bool

    @classmethod
    def of(
        cls, model: Model, block: Responses, answers: Answers, ordered: bool, tables: Tables,
        evidence: Evidence, times: RapidGuessing | None,
    ) -> "Features | None":  # fmt: skip
        attention = model.attention or priors.ATTENTION
        timed = block.times is not None and model.times is not None
        paged = block.pages is not None and ordered
        checked = block.checks is not None or bool(attention.indicators.checks)
        if not (timed or paged or checked):
            return None
        by_row = np.zeros((answers.n_rows, len(Hypothesis), len(_FEATURE)))
        late, early = np.zeros((2, len(answers.cells), len(BY_BOUNDARY)))
        if timed:
            pace = Pace.of(model, block, answers)
            for name, values in (("timed", pace.timed), ("slowness", pace.slowness)):
                by_row[:, _STRETCHES, _FEATURE[name]] = values[:, None]
                by_row[:, _OTHERS, _FEATURE[f"{name}_other"]] = values[:, None]
            late[:, _SPEEDING] = pace.late_speeding
            early[:, _SPEEDING] = pace.early_speeding
        if paged:
            named = dict(zip(block.names, block.pages or (), strict=True))
            pages = np.unique([named.get(name, "") for name in model.names], return_inverse=True)[1]
            breaks = np.diff(pages[model.item_of_cell[answers.cells]]) != 0
            by_row[:, _STRETCHES, _FEATURE["paged"]] = 1.0
            late[1:, _PAGE_BREAK] = early[:-1, _PAGE_BREAK] = breaks
        given_rapid = prior = prior_odds(tables, answers, attention.length)
        log_rushed, habitual = np.full(answers.n_rows, -np.inf), None
        if times:
            given_rapid = with_rapid_guessing(prior, times, tables.parameters.rapid, answers)
            rapid = times.log_odds > 0
            log_rushed[rapid] = probabilities(given_rapid.log_odds[rapid][:, WITH_HABIT])[1]
        if checked:
            log_ratio = evidence.log_odds[:, _THROUGHOUT] - prior.log_odds[:, _THROUGHOUT]
            habitual = log_ratio / answers.counts.clip(1)
        return cls(
            answers, prior, given_rapid, by_row, late, early, log_rushed, habitual, block.checks,
            ordered,
        )  # fmt: skip

    def weighted(self, odds: Odds, weights: Floats, rushing: float) -> Odds:
        """With pace and pages, and with room for the attentive who rush."""
        late, early = (features @ weights[BY_BOUNDARY] for features in (self.late, self.early))
        odds = odds.scaled(self.by_row @ weights, late, early, self.answers)
        odds.log_odds[:, _INATTENTIVE] += np.log(self.unrushed(rushing))[:, None]
        return odds

    def unrushed(self, rushing: float) -> Floats:
        """If a row is attentive, the chance that it is not among those who rush."""
        return 1 / (1 + rushing * np.exp(np.minimum(self.log_rushed, 600.0)))

    def check_evidence(self, rates: Floats) -> CheckEvidence:
        assert self.checks is not None
        return CheckEvidence.of(self.checks, self.answers, rates, self.ordered)


def posterior_odds(evidence: Evidence) -> Odds:
    return Odds(evidence.log_odds, evidence.first_bad, evidence.last_bad)


def prior_odds(tables: Tables, answers: Answers, length: int | None) -> Odds:
    with np.errstate(divide="ignore"):
        log_odds = np.log(tables.shares / tables.shares[Hypothesis.ATTENTIVE])
    boundaries = tables.parameters.late_onsets, tables.parameters.early_ends
    return Odds(
        np.tile(log_odds, (answers.n_rows, 1)), *boundary_priors(answers, length, *boundaries)
    )


def with_rapid_guessing(odds: Odds, times: RapidGuessing, rapid: Floats, answers: Answers) -> Odds:
    """What the times of single answers make of ``odds``, before any answer is seen."""
    row, by_row = answers.row_of_answer, np.zeros(odds.log_odds.shape)
    by_row[:, WITH_HABIT] = times.log_prior_ratio(rapid)[:, None]
    for hypothesis, rate in {Hypothesis.THROUGHOUT: 1.0, **SCATTERED_RATES}.items():
        by_row[:, hypothesis] += np.bincount(row, np.log1p(rate * (times.factors - 1)), len(by_row))
    logs = np.log(times.factors)
    return odds.scaled(
        by_row, sums_from_end(logs, answers), sums_from_start(logs, answers), answers
    )


def with_checks(odds: Odds, checks: CheckEvidence) -> Odds:
    return odds.scaled(checks.by_hypothesis(), *checks.by_boundary(), checks.answers)


def with_skimming(unchecked: Odds, checked: Odds, log_skimming: Floats, answers: Answers) -> Odds:
    """``checked``, joined by those who meet every check by habit, whatever their answers are like.

    ``log_skimming`` has each row's log-odds of that, given the outcomes of its checks.
    """
    skimmed = unchecked.log_odds + log_skimming[:, None]
    log_odds, shares = np.logaddexp(checked.log_odds, skimmed), []
    for hypothesis, plain, own in zip(_STRETCHES, unchecked[1:], checked[1:], strict=True):
        with np.errstate(invalid="ignore"):
            part = np.nan_to_num(np.exp(skimmed[:, hypothesis] - log_odds[:, hypothesis]))
        shares.append(own + (plain - own) * part[answers.row_of_answer])
    log_odds[:, Hypothesis.ATTENTIVE], log_odds[:, Hypothesis.FAILED_CHECKS] = 0.0, log_skimming
    return Odds(log_odds, *shares)


def with_indicators(evidence: Evidence, features: Features, indicators: Indicators) -> Evidence:
    weights = np.array(astuple(indicators.weights))
    odds = checked = features.weighted(posterior_odds(evidence), weights, indicators.rushing)
    odds.log_odds[:, Hypothesis.SPED_UP] = _sped_up(features, indicators.weights)
    if features.habitual is not None:
        log_skimming = np.log(indicators.skimming) + features.habitual
        if features.checks is not None:
            checks = features.check_evidence(failure_rates(indicators, features.checks.names))
            checked, log_skimming = with_checks(odds, checks), log_skimming + checks.log_all
        odds = with_skimming(odds, checked, log_skimming, features.answers)
    first_bad, last_bad = odds.late.astype(np.float32), odds.early.astype(np.float32)
    return evidence._replace(log_odds=odds.log_odds, first_bad=first_bad, last_bad=last_bad)


def _sped_up(features: Features, weights: Weights) -> Floats:
    """The log-odds of a late lapse that no answer shows, as far as the pace adds to them."""
    prior, speeding = features.prior, weights.speeding * features.late[:, _SPEEDING]
    gain = prior.late * np.expm1(speeding.clip(0, 300))
    total = np.bincount(features.answers.row_of_answer, gain, features.answers.n_rows)
    with np.errstate(divide="ignore"):
        unseen = np.log(priors.UNSEEN_LAPSES * total)
    return prior.log_odds[:, Hypothesis.LATE] + weights.timed + unseen


def suited(indicators: Indicators, block: Responses) -> Responses:
    """The block, without its times if they are of another kind than the model's."""
    if block.times is None or indicators.timed_by in (None, block.timed_by):
        return block
    warn(
        f"The times are not used: they are by {block.timed_by}, and the model's were by "
        f"{indicators.timed_by}. Give the same kind, or calibrate again."
    )
    return replace(block, times=None)
