"""Calibration, and saving its model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import robirt
from robirt.errors import InputError
from robirt.fitting import fit
from robirt.fitting.results import Calibration
from robirt.fitting.reversal import as_drafted
from robirt.io import Dataset, load_batches, write_items
from robirt.keywords import accepts, pick
from robirt.limits import FEWEST_RESPONDENTS
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.options import (
    CalibrationOptions,
    DataOptions,
    WorkerOptions,
)
from robirt.scoring.results import Scores
from robirt.screening.options import ScreenOptions
from robirt.screening.results import Screening
from robirt.tasks.screen import with_norms
from robirt.tasks.settings import workers

if TYPE_CHECKING:
    import polars as pl


@accepts(CalibrationOptions, DataOptions, WorkerOptions)
def calibrate(
    responses: Any,
    items: Any = None,
    *,
    sample: int | None = None,
    keep_anchors: bool = False,
    **options: Any,
) -> Calibration:
    """Estimate item parameters by marginal maximum likelihood.

    ``model`` is a name, one name for right/wrong items and one for the rest (``"3pl,gpcm"``), or a
    mapping from items to names; by default, 2PL and graded.

    Parameters
    ----------
    responses
        As for `score`.
    items
        Anchors: items to hold fixed. The other items take their model and are placed on their
        scale, and the trait's mean and variance are estimated. Anchors that have drifted are named
        and set free.
    keep_anchors
        Hold every anchor as given, even if it has drifted.
    sample
        The most respondents to use, always the same ones: by default 50,000 for a robust fit (up
        to 300,000 in a sparse design) and a million for a plain one.

    Examples
    --------
    >>> import robirt
    >>> survey = robirt.simulate(robirt.random_items(12, categories=4, seed=1), 600, seed=2)
    >>> len(robirt.calibrate(survey.to_polars(), robust=False).items)
    12
    """
    if sample is not None and sample < FEWEST_RESPONDENTS:
        raise InputError(f"--sample must be at least {FEWEST_RESPONDENTS}, not {sample}.")
    chosen, data = pick(CalibrationOptions, options), pick(DataOptions, options)
    with workers(options, *(["calibration"] if chosen.is_robust() else [])):
        batches = as_drafted(load_batches(responses, items, data, partial=items is not None), data)
        return fit.calibrate(
            batches, data, chosen.is_robust(), chosen.correlated, sample, keep_anchors
        )


def save_model(
    model: Calibration | Scores | Screening | ItemTable, path: str | Path | None, **settings: Any
) -> None:
    """Save the model of a calibration, of scores or of a screening, to judge new people later.

    A ``.json`` file holds everything, so scoring from it learns nothing more and repeats the same
    numbers. It also holds the respondents' norms, which fix the cut-offs of the default flag; bare
    ``items`` have none to give. Any other table format holds the item table, with a calibration's
    standard errors and fit.
    """
    if isinstance(model, ItemTable):
        _write(Model.of(model), path, settings)
    elif not isinstance(model, Calibration):
        save_result(model, _sample(model), path, settings)
    elif not _holds_everything(path):
        _write(model.items, path, settings, model.diagnostics)
    else:
        settings |= {
            "robust": model.robust,
            "respondents": model.n_respondents,
            "log_likelihood": model.log_likelihood,
            "priors": model.priors,
        }
        items = model.items if model.robust else fit.with_attention(model.items, model.responses)
        items = with_norms(replace(items, norms=None), _sample(model), ScreenOptions())
        _write(items, path, settings)


def save_result(
    result: Scores | Screening,
    source: fit.Source,
    path: str | Path | None,
    settings: dict[str, Any],
) -> None:
    """Save the model of ``result``, which may be one batch, with the norms of all of ``source``."""
    model = Model.of(result.items)
    if _holds_everything(path):
        options = ScreenOptions()
        if isinstance(result, Screening):
            model, options = fit.completed(model, source), result.screener.options
        model = with_norms(model, source, options)
    _write(model, path, settings)


def _sample(result: Calibration | Scores | Screening) -> Dataset:
    return Dataset(result.responses, result.items, declared=True, keyed=True)


def _holds_everything(path: str | Path | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".json"


def _write(
    model: Model,
    path: str | Path | None,
    settings: dict[str, Any],
    diagnostics: "pl.DataFrame | None" = None,
) -> None:
    provenance = model.provenance.finalized({"robirt": robirt.__version__, **settings})
    write_items(replace(model, provenance=provenance), path, diagnostics)
