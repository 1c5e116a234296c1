"""Apply ``--scaling`` and ``--model`` to an item table."""

import re
from dataclasses import replace

from robirt.data.codes import as_list, folded
from robirt.errors import InputError, listing
from robirt.model.items import MODELS, ItemTable
from robirt.model.model import Model, provenance_of

_SPELLINGS = {
    **{name: name for name in MODELS},
    **{f"{n}plm": f"{n}pl" for n in "1234"},
    **dict.fromkeys(("gr", "graded", "gradedresponse", "samejima", "grsm"), "grm"),
    **dict.fromkeys(("gpc", "generalizedpartialcredit", "generalisedpartialcredit"), "gpcm"),
    **dict.fromkeys(("pc", "partialcredit", "rsm", "ratingscale"), "pcm"),
}


def known_model(text: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", folded(text)))


def model_name(text: str) -> str:
    if name := known_model(text):
        return name
    raise InputError(f"The model {text!r} is unknown. Use one of {listing(MODELS)}.")


def given_models(option: str | None) -> tuple[str | None, str | None]:
    """What ``--model`` names for right/wrong items, and for those with more categories."""
    names = {MODELS[name] is MODELS["2pl"]: name for name in map(model_name, as_list(option))}
    return names.get(True), names.get(False)


def with_options(items: ItemTable, scaling: float | None, model: str | None) -> ItemTable:
    """The table in the logistic metric. It remembers its D, so that none is applied twice."""
    for name in filter(None, models := given_models(model)):
        if not all(models) or any((i.n_categories == 2) == (name == models[0]) for i in items):
            _check_model(items, name)
    if scaling is None:
        return items
    if not 0.1 <= scaling <= 10:
        raise InputError(f"--scaling is the constant D, usually 1.7 or 1.702, not {scaling:g}.")
    own = provenance_of(items).known_scaling
    if own == scaling:
        return items
    if own is not None:
        raise InputError(
            f"--scaling {scaling:g} conflicts with the item table, whose metric is known "
            f"(D = {own:g}). Leave the option out."
        )
    rescaled = tuple(
        replace(
            item,
            slopes=tuple(scaling * slope for slope in item.slopes),
            intercepts=tuple(scaling * intercept for intercept in item.intercepts),
        )
        for item in items
    )
    return Model.of(replace(items, items=rescaled)).with_provenance(scaling=float(scaling))


def _check_model(items: ItemTable, model: str) -> None:
    """A model for several categories speaks of those items, and a right/wrong one of the others."""
    if MODELS[model] is MODELS["2pl"]:
        richer = {"4pl": (), "3pl": ("4pl",)}.get(model, ("3pl", "4pl"))
        binary = [item for item in items if item.n_categories == 2]
        clashing = [item for item in binary if item.model in richer] if binary else list(items)
    else:
        clashing = [i for i in items if i.n_categories > 2 and i.family is not MODELS[model]]
    if clashing:
        raise InputError(
            f"--model {model} conflicts with the item table, where {clashing[0].name!r} is a "
            f"{clashing[0].model} item. Leave the option out, or calibrate again."
        )
