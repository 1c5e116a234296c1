"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from robirt.options import DataOptions

Data = Annotated[
    DataOptions | None, Parameter(name="*", group="The data", allow_leading_hyphen=True)
]
Output = Annotated[Path | None, Parameter(alias="-o")]
Robust = Annotated[bool | None, Parameter(negative="--no-robust")]


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """How to score.

    Parameters
    ----------
    method
        mixture, ml, wle, map, eap, huber, bisquare or 4pl-robust.
    tuning
        The constant of the weights: by default 1 for huber and 4 for bisquare.
    residual
        What the weights depend on: standardized, or distance (the default for right/wrong items).
    se
        The form of standard error. For the weights: default, sandwich, model or paper. For ml and
        map: observed or expected.
    p_star
        4pl-robust: the chance of success below which people guess (0.10).
    p_star_star
        4pl-robust: the chance of a slip (0.02).
    options
        4pl-robust: the number of options of an item (5).
    bounds
        The lowest and highest score.
    prior
        The mean and SD of the trait in the population.
    level
        The coverage of the intervals.
    """

    method: str = "mixture"
    tuning: float | None = None
    residual: str | None = None
    se: str | None = None
    p_star: float | None = None
    p_star_star: float | None = None
    options: int | None = None
    bounds: tuple[float, float] = (-6.0, 6.0)
    prior: tuple[float, float] | None = None
    level: float = 0.95


Scoring = Annotated[MethodOptions | None, Parameter(name="*", group="The method")]


def keywords(*groups: DataOptions | MethodOptions | None) -> dict[str, Any]:
    """The options that were given, as the library's keyword arguments."""
    return {name: value for group in groups if group for name, value in vars(group).items()}


def check_outputs(outputs: list[Path | None], inputs: list[Any], data: DataOptions | None) -> None:
    """Refuse, before any work, an output that is unusable or would replace another file in use."""
    from robirt.io import check_output

    in_use = [*inputs, *(data.sources if data else ())]
    for output in filter(None, outputs):
        check_output(output, [path for path in in_use if isinstance(path, str | Path)])
        in_use.append(output)
