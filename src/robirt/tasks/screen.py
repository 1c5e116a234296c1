"""Screening: ``screen`` for a data set, ``screen_batches`` for any size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.data import Responses
from robirt.data.running import apply, apply_to_batches
from robirt.engine.blocks import Columns
from robirt.errors import InputError
from robirt.fitting.fit import Source, fit
from robirt.fitting.reversal import Data, as_drafted
from robirt.io import Dataset, load, load_batches
from robirt.keywords import accepts, pick
from robirt.limits import MAX_ITEMS
from robirt.methods import ML
from robirt.model.model import Model
from robirt.options import CarryOptions, DataOptions, FitOptions, WorkerOptions
from robirt.scoring import plausibility
from robirt.scoring.scorers import block_scorer
from robirt.screening.careless.covariances import MOST_ITEMS
from robirt.screening.options import ScreenOptions
from robirt.screening.patterns import MeasurementModel
from robirt.screening.registry import learn_norms, needs_model, statistic_names, uses_mixture
from robirt.screening.results import Screening
from robirt.screening.screener import Screener
from robirt.screening.statistic import ScreeningContext
from robirt.simulation.checks import checked_seed
from robirt.tasks.settings import carried, checked_alpha, checked_bounds, workers

if TYPE_CHECKING:
    import polars as pl

_GROUPS = (ScreenOptions, FitOptions, CarryOptions, DataOptions, WorkerOptions)
_NO_FIT_OPTIONS = FitOptions()


@accepts(*_GROUPS)
def screen(responses: Any, items: Any = None, **options: Any) -> Screening:
    """Flag the respondents whose answers are suspect, and say why.

    The default flag rests on the same fit, and the same ``p_aberrant``, as the default `score`.

    Parameters
    ----------
    responses, items
        As for `score`.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(30, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 500, behaviours="scattered:0.1:1", seed=2)
    >>> result = robirt.screen(survey.to_polars(), items)
    >>> bool(result.flag[survey.aberrant].mean() > 0.9)
    True
    """
    job = ScreenJob.of(responses, items, options)
    with workers(options, *job.stages):
        dataset = job.drafted(load(responses, items, job.data, job.carry))
        screener = job.screener(job.model(dataset), dataset, lambda: [dataset])
        if uses_mixture(job.options):
            return job.result(screener, dataset.responses)
        return job.result(screener, dataset.responses, apply(screener.measure, dataset.responses))


@accepts(*_GROUPS)
def screen_batches(responses: Any, items: Any = None, **options: Any) -> Iterator[Screening]:
    """`screen`, one batch of rows at a time, for CSV and Parquet files larger than memory."""
    return screened_batches(responses, items, options)[1]


def screened_batches(
    responses: Any, items: Any, options: Mapping[str, Any], with_model: bool = False
) -> tuple[Source, Iterator[Screening]]:
    """All the data, from which a model that is saved takes its norms, and their results."""
    job = ScreenJob.of(responses, items, options)
    with workers(options, *job.stages):
        batches = job.drafted(load_batches(responses, items, job.data, job.carry), with_model)
        screener = job.screener(job.model(batches, with_model), batches, lambda: batches)
        screened = apply_to_batches(screener.ready(), batches.responses("Screening"))
    return batches, (job.result(screener, batch, columns) for batch, columns in screened)


def with_norms(model: Model, source: Source, options: ScreenOptions) -> Model:
    """The model with the norms that a screen of ``source`` would learn."""
    context = _context(model, replace(options, exact_model=False), source, lambda: ())
    norms = learn_norms(context)
    # Norms of times mean nothing without the time model that they were measured by.
    return replace(model, norms=norms if model.times else replace(norms, times=None))


def _first(source: Source) -> Dataset:
    """Some of the respondents, or all where they are at hand."""
    return source if isinstance(source, Dataset) else source.sample(plausibility.ROWS)


def _context(
    model: Model | None,
    options: ScreenOptions,
    source: Source,
    batches: Callable[[], Iterable[Dataset]],
) -> ScreeningContext:
    first = _first(source)
    if model is None:
        measurement = MeasurementModel.unfitted(first.responses, first.scales, options.bounds)
    else:
        joint = block_scorer(model, ML(), options.bounds) if model.has_cross_loadings else None
        measurement = MeasurementModel(model, options.bounds, joint)
    return ScreeningContext(
        measurement,
        options,
        first.responses,
        sample=lambda most: source.sample(most).responses.as_ticked(),
        representative=lambda most: source.representative(most).responses.as_ticked(),
        batches=lambda: (batch.responses.as_ticked() for batch in batches()),
    )


def checked_options(options: ScreenOptions) -> ScreenOptions:
    checked_alpha(options.alpha)
    if not 0 < options.pair_correlation < 1:
        raise InputError(
            f"--pair-correlation lies between 0 and 1, not {options.pair_correlation}."
        )
    if options.min_duration is not None and not options.min_duration > 0:
        raise InputError("--min-duration takes a positive time, in the unit of --duration.")
    if options.min_failed is not None and options.min_failed not in range(1, MAX_ITEMS):
        raise InputError(f"--min-failed is a whole number from 1, not {options.min_failed!r}.")
    return replace(
        options,
        statistics=statistic_names(options.statistics),
        bounds=checked_bounds(options.bounds),
        seed=checked_seed(options.seed),
    )


@dataclass(frozen=True, eq=False)
class ScreenJob:
    source: Any
    items: Any
    options: ScreenOptions
    fit: FitOptions
    data: DataOptions
    carry: tuple[str, ...]

    @classmethod
    def of(cls, source: Any, items: Any, options: Mapping[str, Any]) -> "ScreenJob":
        own = checked_options(pick(ScreenOptions, options))
        fitting, data = pick(FitOptions, options), pick(DataOptions, options)
        return cls(source, items, own, fitting, data, carried(options))

    @property
    def stages(self) -> list[str]:
        return ["screen"] if "default" in self.options.statistics else []

    def _has_model(self, source: Source, wanted: bool) -> bool:
        asked = wanted or self.items is not None or self.data.model or self.fit != _NO_FIT_OPTIONS
        is_bank = len(_first(source).responses.names) > MOST_ITEMS  # too many to simulate without
        return bool(asked or is_bank or needs_model(self.options))

    def drafted(self, source: Data, wanted: bool = False) -> Data:
        """Without a model the answers stay as they were declared."""
        return as_drafted(source, self.data) if self._has_model(source, wanted) else source

    def model(self, source: Source, wanted: bool = False) -> Model | None:
        """The same as the default score's; None if it is neither given, needed nor asked for."""
        if not self._has_model(source, wanted):
            return None
        learn = uses_mixture(self.options)
        return fit(source, self.data, self.fit, attention=True, learn=learn).model

    def screener(
        self, model: Model | None, source: Source, batches: Callable[[], Iterable[Dataset]]
    ) -> Screener:
        return Screener(_context(model, self.options, source, batches))

    def result(
        self, screener: Screener, responses: Responses, columns: Columns | None = None
    ) -> Screening:
        columns = apply(screener.ready(), responses) if columns is None else columns
        first = responses.first_row - 1
        columns["_row"] = np.arange(first, first + len(responses))
        return Screening(columns, responses.as_ticked(), screener, self.original)

    def original(self) -> "pl.DataFrame":
        return self._original

    @cached_property
    def _original(self) -> "pl.DataFrame":
        from robirt.io import read_table

        return read_table(self.source, self.data, self.items)
