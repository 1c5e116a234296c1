"""Calibration, and saving its model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import robirt
from robirt.errors import InputError
from robirt.fitting import fit
from robirt.fitting.checks import FEWEST_RESPONDENTS
from robirt.fitting.results import Calibration
from robirt.io import load_batches, write_items
from robirt.keywords import accepts, pick
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.options import (
    CalibrationOptions,
    DataOptions,
    WorkerOptions,
)
from robirt.tasks.settings import workers


@accepts(CalibrationOptions, DataOptions, WorkerOptions)
def calibrate(
    responses: Any, items: Any = None, *, sample: int | None = None, **options: Any
) -> Calibration:
    """Estimate item parameters by marginal maximum likelihood.

    ``model`` is a name, one name for right/wrong items and one for the rest (``"3pl,gpcm"``), or a
    mapping from items to names; by default, 2PL and graded.

    Parameters
    ----------
    responses
        As for `score`.
    items
        Items to hold fixed. The other items are placed on their scale, and the trait's mean and
        variance are estimated.
    sample
        The most respondents to use, drawn with a fixed seed: by default 50,000 for a robust fit
        and a million for a plain one.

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
    with workers(options):
        batches = load_batches(responses, items, data, partial=items is not None)
        return fit.calibrate(batches, data, chosen.is_robust(), chosen.correlated, sample)


def save_model(model: "Calibration | ItemTable", path: str | Path | None, **settings: Any) -> None:
    """Save a calibration, or the ``items`` of some scores, to score new people later.

    A ``.json`` file holds everything, so scoring from it learns nothing more and repeats the same
    numbers. Any other table format holds the item table with its standard errors and fit.
    """
    if path is None or Path(path).suffix.lower() != ".json":
        items = Model.of(model.items if isinstance(model, Calibration) else model)
        items = replace(items, provenance=items.provenance.finalized({}))
        write_items(items, path, model.diagnostics if isinstance(model, Calibration) else None)
        return
    if isinstance(model, Calibration):
        settings |= {
            "robust": model.robust,
            "respondents": model.n_respondents,
            "log_likelihood": model.log_likelihood,
            "priors": model.priors,
        }
        model = model.items if model.robust else fit.with_attention(model.items, model.responses)
    model = Model.of(model)
    provenance = model.provenance.finalized({"robirt": robirt.__version__, **settings})
    write_items(replace(model, provenance=provenance), path)
