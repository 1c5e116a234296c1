"""Screening: ``screen`` for a data set, ``screen_batches`` for any size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.data import Responses
from robirt.data.running import apply, apply_to_batches
from robirt.engine.blocks import Columns
from robirt.errors import InputError, log, quietly
from robirt.io import Dataset, load, load_batches
from robirt.keywords import accepts, pick
from robirt.methods import ML, Method, Mixture
from robirt.model.items import ItemTable
from robirt.options import CalibrationOptions, CarryOptions, DataOptions, FitOptions, WorkerOptions
from robirt.screening.options import ScreenOptions
from robirt.screening.patterns import MeasurementModel
from robirt.screening.registry import statistic_names
from robirt.screening.results import Screening
from robirt.screening.screener import Screener
from robirt.screening.statistic import ScreeningContext
from robirt.simulation.checks import checked_seed
from robirt.tasks.model import Sampler, block_scorer, complete_model
from robirt.tasks.score import sampler
from robirt.tasks.settings import carried, checked_alpha, checked_bounds, workers

if TYPE_CHECKING:
    import polars as pl

_FEWEST_TO_PURIFY, _CALIBRATION_ROWS, _MOST_CALIBRATION_ROWS = 150, 50_000, 300_000
_GROUPS = (ScreenOptions, CalibrationOptions, CarryOptions, DataOptions, WorkerOptions)


@accepts(*_GROUPS)
def screen(responses: Any, items: Any = None, **options: Any) -> Screening:
    """Flag the respondents whose answers are suspect, and say why.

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
    with workers(options):
        dataset = load(responses, items, job.data, job.extra)
        screener = job.screener(sampler(dataset), lambda: [dataset])
        return job.result(screener, dataset.responses)


@accepts(*_GROUPS)
def screen_batches(responses: Any, items: Any = None, **options: Any) -> Iterator[Screening]:
    """`screen`, one batch of rows at a time, for CSV and Parquet files larger than memory."""
    job = ScreenJob.of(responses, items, options)
    with workers(options):
        batches = load_batches(responses, items, job.data, job.extra)
        screener = job.screener(batches.sample, lambda: batches)
        screened = apply_to_batches(screener, batches.responses("Screening"))
    return (job.result(screener, batch, columns) for batch, columns in screened)


def checked_options(options: ScreenOptions) -> ScreenOptions:
    checked_alpha(options.alpha)
    if not 0 < options.pair_correlation < 1:
        raise InputError(
            f"--pair-correlation lies between 0 and 1, not {options.pair_correlation}."
        )
    if options.min_duration is not None and not (options.duration and options.min_duration > 0):
        raise InputError("--min-duration takes a positive time, and needs the column --duration.")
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
        fit, data = pick(FitOptions, options), pick(DataOptions, options)
        return cls(source, items, own, fit, data, carried(options))

    @property
    def extra(self) -> list[str]:
        return list(dict.fromkeys([*self.carry, *self.options.other_columns]))

    def screener(self, sample: Sampler, batches: Callable[[], Iterable[Dataset]]) -> Screener:
        items = self.model(sample)

        def learn(method: Method) -> ItemTable:
            return complete_model(lambda n: replace(sample(n), items=items), self.data, method)

        return self.screener_from(items, learn, sample, batches)

    def model(self, sample: Sampler) -> ItemTable:
        """The items that the screen judges by."""
        robust, correlated = self.fit.robust, self.fit.correlated
        calibrated_on = self._purified(sample) if self.items is None and robust is None else sample
        method = Mixture() if self.items is None and robust else ML()
        return complete_model(calibrated_on, self.data, method, FitOptions(correlated=correlated))

    def _purified(self, sample: Sampler) -> Sampler:
        """The sample without the respondents who misfit a first calibration grossly.

        A robust calibration would fit the items to the most consistent respondents alone, and the
        ordinary misfit of the others would then be flagged.
        """
        first = sample(_FEWEST_TO_PURIFY).responses
        if len(first) < _FEWEST_TO_PURIFY:
            return sample
        dataset = sample(min(_CALIBRATION_ROWS * first.sparsity, _MOST_CALIBRATION_ROWS))
        rough = ScreenOptions(
            statistics="lz,longstring", alpha=0.02, seed=self.options.seed, exact_model=True
        )
        with quietly():
            trial = replace(self, options=rough, fit=FitOptions(robust=False)).screener(
                sampler(dataset), list
            )
        kept = np.flatnonzero(apply(trial, dataset.responses)["_raised"] == 0)
        log.info(
            f"{len(dataset.responses) - len(kept):,} gross misfits stay out of the calibration."
        )
        return sampler(replace(dataset, responses=dataset.responses.take(kept)))

    def screener_from(
        self,
        items: ItemTable,
        learn: Callable[[Method], ItemTable],
        sample: Sampler,
        batches: Callable[[], Iterable[Dataset]],
    ) -> Screener:
        bounds = self.options.bounds
        context = ScreeningContext(
            MeasurementModel(
                items,
                bounds,
                block_scorer(items, ML(), bounds) if items.has_cross_loadings else None,
            ),
            self.options,
            self.data,
            sample=lambda most: sample(most).responses,
            batches=lambda: (batch.responses for batch in batches()),
            scorer=lambda items, method: block_scorer(items, method, bounds),
            learn=learn,
        )
        return Screener(context)

    def result(
        self, screener: Screener, responses: Responses, columns: Columns | None = None
    ) -> Screening:
        columns = apply(screener, responses) if columns is None else columns
        columns["_row"] = np.arange(len(responses)) + (responses.first_row - 1)
        return Screening(columns, responses, screener, self.carry, self.original)

    def original(self) -> "pl.DataFrame":
        return self._original

    @cached_property
    def _original(self) -> "pl.DataFrame":
        from robirt.io import read_table

        return read_table(self.source, self.data, self.items)
