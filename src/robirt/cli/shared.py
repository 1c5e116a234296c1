"""The option groups as commands take them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from robirt.options import (
    CalibrationOptions,
    CarryOptions,
    CutOptions,
    DataOptions,
    EstimateOptions,
    EstimateTableOptions,
    FitOptions,
    MethodOptions,
    PlausibleOptions,
    PredictorOptions,
    ScoreOptions,
    SumOptions,
    SurveyOptions,
    TableOptions,
    ThreadOptions,
    TimeFileOptions,
    WorkerOptions,
)
from robirt.screening.options import ScreenOptions

_Robust = Annotated[bool | None, Parameter(negative="--no-robust")]


@dataclass(frozen=True, kw_only=True)
class _CalibrationFlags(CalibrationOptions):
    robust: _Robust = None


@dataclass(frozen=True, kw_only=True)
class _FitFlags(FitOptions):
    robust: _Robust = None


@dataclass(frozen=True, kw_only=True)
class _EstimateFlags(EstimateOptions):
    robust: _Robust = None


_UNGROUPED = Parameter(name="*")
_DATA = Parameter(name="*", group="The data", allow_leading_hyphen=True)
_METHOD = Parameter(name="*", group="The method")
_MODEL = Parameter(name="*", group="The model")

Calibrating = Annotated[_CalibrationFlags | None, _MODEL]
Carry = Annotated[CarryOptions | None, _UNGROUPED]
Cut = Annotated[CutOptions | None, _UNGROUPED]
Data = Annotated[DataOptions | None, _DATA]
EstimateLayout = Annotated[EstimateTableOptions | None, _UNGROUPED]
Estimating = Annotated[_EstimateFlags | None, _UNGROUPED]
Fitting = Annotated[_FitFlags | None, _MODEL]
Layout = Annotated[TableOptions | None, _UNGROUPED]
MethodSettings = Annotated[MethodOptions | None, _METHOD]
Plausible = Annotated[PlausibleOptions | None, Parameter(name="*", group="Plausible values")]
Predicting = Annotated[PredictorOptions | None, _UNGROUPED]
Scoring = Annotated[ScoreOptions | None, _METHOD]
Screen = Annotated[ScreenOptions | None, Parameter(name="*", group="The screen")]
Sums = Annotated[SumOptions | None, _UNGROUPED]
Survey = Annotated[SurveyOptions | None, Parameter(name="*", group="The sampling design")]
Threads = Annotated[ThreadOptions | None, _UNGROUPED]
TimeFile = Annotated[TimeFileOptions | None, _DATA]
Workers = Annotated[WorkerOptions | None, _UNGROUPED]

MethodName = Annotated[
    str,
    Parameter(
        group="The method",
        help="How to score. mixture discounts careless answers. eap, map, ml and wle are the "
        "ordinary IRT scores. huber, bisquare and 4pl-robust are published robust methods.",
    ),
]
Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Output = Annotated[Path | None, Parameter(alias="-o")]


def keywords(*groups: object) -> dict[str, Any]:
    """The groups that were given, as the library's keyword arguments."""
    return {name: value for group in groups if group for name, value in vars(group).items()}


def on_cluster(workers: WorkerOptions | None) -> bool:
    return bool(workers and workers.scheduler)


def check_outputs(outputs: list[Path | None], inputs: list[Any], data: DataOptions | None) -> None:
    """Refuse, before any work, an output that is unusable or would replace another file in use."""
    from robirt.io import check_output

    in_use = [*inputs, *(data.sources if data else ())]
    for output in filter(None, outputs):
        check_output(output, [path for path in in_use if isinstance(path, str | Path)])
        in_use.append(output)
