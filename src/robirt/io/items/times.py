"""Read the items' time parameters."""

from pathlib import Path
from typing import Any

import numpy as np

from robirt.drafting.headings import NAME_WORDS
from robirt.errors import InputError
from robirt.io.model_file import read_model
from robirt.io.tables.small import SmallTable
from robirt.io.tables.sources import is_path
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.model.times import TimeModel


def read_time_model(source: Any) -> TimeModel:
    """From a table with the columns ``item, alpha, beta``, or from a model saved with times."""
    if isinstance(source, TimeModel):
        return source
    if is_path(source) and Path(source).suffix.lower() == ".json":
        source = read_model(Path(source).expanduser())
    if isinstance(source, ItemTable):
        if (model := Model.of(source).times) is None:
            raise InputError("The model has no times. Calibrate with --times, or leave it out.")
        return model
    words = (*NAME_WORDS, "alpha", "beta")
    contents = SmallTable.open(source, words, "item,alpha,beta", "the time parameters")
    alpha, beta = (
        contents.numbers(contents.table.require(name, "the times")) for name in words[-2:]
    )
    given = ~(np.isnan(alpha) & np.isnan(beta))
    return TimeModel(
        tuple(np.array(contents.item_names())[given].tolist()), alpha[given], beta[given]
    )
