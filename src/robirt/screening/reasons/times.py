"""Accounts that rest on the times. A time for each answer is a geometric mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Floats
from robirt.data.times import Times, is_recorded, places
from robirt.errors import counted
from robirt.model.model import Model
from robirt.scoring import speed as speeds
from robirt.scoring.mixture.pace import Pace
from robirt.screening.careless.checks import Duration
from robirt.screening.exams.pace import is_rapid
from robirt.screening.exams.statistics import Timed
from robirt.screening.reasons.case import Account, Case, about

_MINUTES_FROM = 300  # seconds
_UNEVEN, _SHARE_UNEVEN = 1.96, 0.05  # a residual, and how many lie beyond it


class _AnswerTimes:
    """The case's times, with a value for each answer; 0 for one without a time."""

    def __init__(self, case: Case) -> None:
        statistic = case.statistic
        model = statistic.model if isinstance(statistic, Timed) else Model.of(case.items).times
        assert model is not None
        item = places(case.items.names, model.names)[case.item]
        seconds = case.responses.answer_times(case.patterns.lookup)
        self.case, self.model, self.known = case, model, is_recorded(item, seconds)
        self.times = Times.recorded(model.names, case.answers.starts, item, seconds)
        self.logs = self.by_answer(self.times.logs)
        self.usual_logs = self.by_answer(model.beta[self.times.item])

    def by_answer(self, by_time: NDArray[Any]) -> NDArray[Any]:
        values = np.zeros(len(self.known), by_time.dtype)
        values[self.known] = by_time
        return values

    def rapid(self) -> Bools:
        return self.by_answer(is_rapid(self.model, self.times))

    def typical(self, logs: Floats, among: Bools) -> Floats:
        among = among & self.known
        return np.exp(self.case.sums(logs * among) / np.maximum(self.case.sums(among), 1))


def has_times(case: Case, *grains: str) -> bool:
    responses = case.responses
    is_modelled = Model.of(case.items).times is not None
    return is_modelled and responses.times is not None and responses.timed_by in grains


def _against(seconds: float, usual: float, each: str = "") -> str:
    unit, size = ("minute", 60) if usual >= _MINUTES_FROM else ("second", 1)
    return f"{_lasting(seconds / size, unit)}{each}, against a usual {about(usual / size)}"


def _lasting(time: float, unit: str = "second") -> str:
    return f"{about(time)} {unit}{'s' * (about(time) != '1')}"


def speed(case: Case) -> Account:
    """In total, unless a pause hides the speed: then by answer."""
    assert isinstance(case.statistic, Timed)
    timing = _AnswerTimes(case)
    timing.usual_logs -= case.statistic.norms.speed.centre * timing.known  # the median speed
    mean_logs = timing.usual_logs + timing.by_answer(
        timing.model.alpha[timing.times.item] ** -2 / 2
    )
    total, usual = (case.sums(np.exp(logs) * timing.known) for logs in (timing.logs, mean_logs))
    each, usual_each = (
        timing.typical(logs, timing.known) for logs in (timing.logs, timing.usual_logs)
    )
    halved = timing.logs < timing.usual_logs - np.log(2)
    any_halved = case.sums(halved) > 0
    marked = np.where(case.spread(any_halved), halved, timing.logs < timing.usual_logs)
    paused, texts = total / usual > np.sqrt(each / usual_each), []
    for i, n in enumerate(case.counts(marked)):
        time = _against(total[i], usual[i])
        if paused[i]:
            time = _against(each[i], usual_each[i], " an answer")
        quick = "half their usual time" if any_halved[i] else "their usual time"
        texts.append(f"{time}, with {counted(n, 'answer')} in less than {quick}")
    return Account(texts, marked, "quick answer")


def rapid_answers(case: Case) -> Bools:
    return _AnswerTimes(case).rapid()


def rapid_guesses(case: Case) -> Account:
    timing = _AnswerTimes(case)
    marked = timing.rapid()
    each, usual = (
        timing.typical(logs, marked).tolist() for logs in (timing.logs, timing.usual_logs)
    )
    texts = [
        f"{counted(n, 'answer')} as quick as guesses: {_against(own, normal, ' each' * (n > 1))}"
        + f", and {n_right} of them right" * case.is_exam
        for n, n_right, own, normal in zip(
            case.counts(marked), case.counts(marked & case.right), each, usual, strict=True
        )
    ]
    return Account(texts, marked, "as quick as a guess")


def uneven_pace(case: Case) -> Account:
    timing = _AnswerTimes(case)
    own_speed = speeds.plain_speed(timing.model, timing.times).speed
    marked = timing.by_answer(
        abs(speeds.residuals(timing.model, timing.times, own_speed)) > _UNEVEN
    )
    texts = [
        f"{counted(n, 'answer')} far quicker or slower than the rest, "
        f"against a usual {about(_SHARE_UNEVEN * size)}"
        for n, size in zip(case.counts(marked), case.counts(timing.known), strict=True)
    ]
    return Account(texts, marked, "far quicker or slower")


def _paces(case: Case, marked: Bools) -> tuple[Floats, Floats]:
    """The seconds for each marked answer, and what the pace of the other answers would give."""
    timing = _AnswerTimes(case)
    pace = timing.typical(timing.logs - timing.usual_logs, ~marked)
    each = np.where(
        case.sums(marked & timing.known) > 0, timing.typical(timing.logs, marked), np.nan
    )
    return each, timing.typical(timing.usual_logs, marked) * pace


def sped_up(case: Case) -> Account:
    """From the answer at which the pace rises most."""
    first = case.greatest(Pace.of(Model.of(case.items), case.responses, case.answers).late_speeding)
    marked = np.arange(len(case.item)) >= case.spread(first)
    texts = [
        f"sped up sharply from item {onset}: {_lasting(own)} an answer, "
        f"against {about(before)} at the earlier pace"
        for onset, own, before in zip(case.position[first], *_paces(case, marked), strict=True)
    ]
    return Account(texts, marked, "after speeding up")


def quicker_there(case: Case, marked: Bools) -> Account:
    """For the rows whose marked answers took at most two thirds of the time."""
    texts = [
        f"quicker there: {_lasting(own)} an answer, against {about(other)} at the pace of the rest"
        if own <= 2 / 3 * other
        else ""
        for own, other in zip(*_paces(case, marked), strict=True)
    ]
    return Account(texts)


def duration(case: Case) -> Account:
    """In the unit of the column, which is not known."""
    assert isinstance(case.statistic, Duration)
    usual = np.exp(case.statistic.null.centre) * case.answers.counts
    return Account(
        [
            f"a total time of {about(own)}, against a usual {about(normal)}"
            for own, normal in zip(case.columns["duration"].tolist(), usual.tolist(), strict=True)
        ]
    )
