"""The saved model: every field of a `Model` as versioned JSON, exact to the last bit."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from robirt import __version__
from robirt.arrays import Floats
from robirt.data.codes import as_categories
from robirt.errors import InputError
from robirt.io.tables.sources import readable
from robirt.model import priors
from robirt.model.attention import Attention, Habit, Hypothesis, Style, TraitByStyle
from robirt.model.indicators import Check, Indicators, Weights
from robirt.model.items import Code, Item, ItemTable, Keying
from robirt.model.model import Model
from robirt.model.norms import EmpiricalNull, Norms, PreknowledgeNorms, TimeNorms
from robirt.model.provenance import Provenance, Settings
from robirt.model.times import TimeModel

FORMAT, VERSION = "robirt model", 2


def model_text(items: ItemTable) -> str:
    model = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"robirt {__version__}",
        "items": list(map(_item_entry, items)),
        "dimensions": items.dimensions,
        "mean": items.mean,
        "covariance": items.covariance,
        "learned": _learned(Model.of(items)),
    }
    return json.dumps(model, indent=1, ensure_ascii=False, default=_plain) + "\n"


def _item_entry(item: Item) -> dict[str, Any]:
    entry = asdict(item)
    entry["keying"] = {name: value for name, value in entry["keying"].items() if value != ()}
    return entry


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Settings) else value.tolist()


def _learned(model: Model) -> dict[str, Any]:
    """What the model adds to its item table. A part that it lacks is left out."""
    provenance = model.provenance
    stated: dict[str, Any] = {}
    if provenance.lists_reversal:
        stated["reverse"] = True
    if provenance.lacks_variance:
        stated["variance"] = False
    if provenance.scaling is not None:
        stated["scaling"] = provenance.scaling
    parts = {
        "stated": stated or None,
        "times": model.times and _times_entry(model.times),
        "attention": model.attention and _attention_entry(model.attention),
        "norms": model.norms and asdict(model.norms),
        "set_aside": dict(provenance.set_aside) or None,
        "omitted": provenance.omitted,
        "not_reached": provenance.not_reached,
        "settings": provenance.settings,
    }
    return {name: part for name, part in parts.items() if part is not None}


def _attention_entry(attention: Attention) -> dict[str, Any]:
    shares = {hypothesis.name.lower(): attention.shares[hypothesis] for hypothesis in Hypothesis}
    return asdict(attention) | {"shares": shares, "missed": dict(attention.missed)}


def _times_entry(times: TimeModel) -> dict[str, Any]:
    parameters = zip(times.names, times.alpha.tolist(), times.beta.tolist(), strict=True)
    return {
        "items": {name: {"alpha": alpha, "beta": beta} for name, alpha, beta in parameters},
        "speed_sd": times.speed_sd,
        "rapid_mean": times.rapid_mean,
        "rapid_sd": times.rapid_sd,
    }


def read_model(path: Path) -> Model:
    with readable(path):
        content = path.read_bytes()
    try:
        model = json.loads(content)
        if not isinstance(model, dict) or model.get("format") != FORMAT:
            raise InputError("it is not a saved model. Write one with robirt calibrate.")
        if model["version"] > VERSION:
            raise InputError(
                f"it has format version {model['version']}, and this robirt reads up to {VERSION}. "
                "Upgrade robirt."
            )
        if _count(model["version"]) < 1:
            raise ValueError
        dimensions, mean, covariance = model["dimensions"], model["mean"], model["covariance"]
        learned = model["learned"]
        name, read = ("mixture", _migrated) if model["version"] == 1 else ("attention", _attention)
        attention, times = learned.get(name), learned.get("times")
        return Model(
            tuple(map(_item, model["items"])),
            tuple(map(_text, dimensions)) if dimensions else None,
            _floats(mean) if mean else None,
            tuple(map(_floats, covariance)) if covariance else None,
            None if attention is None else read(attention),
            None if times is None else _time_model(times),
            _provenance(learned),
            _norms(learned["norms"]) if "norms" in learned else None,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path} is cut off or damaged. Restore it, or save the model again."
        ) from None


def _item(fields: dict[str, Any]) -> Item:
    keying, scale = fields["keying"], fields["scale"]
    categories, key = keying["categories"], keying["key"]
    if categories is not None:
        categories = as_categories(list(categories), f"item {fields['name']!r}")
    if not isinstance(keying["reverse"], bool) or key not in (None, *(categories or [key])):
        raise ValueError
    if not isinstance(key, int | float | str | None):
        raise TypeError
    spellings = tuple((_code(other), _code(meant)) for other, meant in keying.get("spellings", ()))
    if any(meant not in (categories or ()) for _, meant in spellings):
        raise ValueError
    missing = tuple(map(_code, keying.get("missing", ())))
    also_right = tuple(map(_code, keying.get("also_right", ())))
    if also_right and (key is None or not set(also_right) <= set(categories or also_right)):
        raise ValueError
    return Item(
        _text(fields["name"]),
        _text(fields["model"]),
        _floats(fields["slopes"]),
        _floats(fields["intercepts"]),
        float(fields["lower"]),
        float(fields["upper"]),
        None if scale is None else _text(scale),
        Keying(categories, keying["reverse"], key, spellings, missing, also_right),
    )


def _attention(entry: dict[str, Any]) -> Attention:
    with_lapse, without = _floats(entry["rapid"])
    traits = (
        (_text(t["name"]), _floats(t["means"]), _floats(t["sds"]), float(t["wording"]))
        for t in entry["traits"]
    )
    return Attention(
        shares=_floats([entry["shares"][hypothesis.name.lower()] for hypothesis in Hypothesis]),
        styles=tuple(Style(**_class_fields(Style, style)) for style in entry["styles"]),
        habits=tuple(Habit(**_class_fields(Habit, habit)) for habit in entry["habits"]),
        late_onsets=_floats(entry["late_onsets"]),
        early_ends=_floats(entry["early_ends"]),
        carry_over=_floats(entry["carry_over"]),
        level_change=float(entry["level_change"]),
        chance=float(entry["chance"]),
        rapid=(with_lapse, without),
        false_alarms=float(entry["false_alarms"]),
        undecided=float(entry["undecided"]),
        indicators=_indicators(entry["indicators"]),
        missed=tuple((name, float(rate)) for name, rate in entry["missed"].items()),
        distractors=tuple((_text(i), _text(o), float(pull)) for i, o, pull in entry["distractors"]),
        traits=tuple(TraitByStyle(*trait) for trait in traits),
        length=None if entry["length"] is None else _count(entry["length"]),
        ordered=_boolean(entry["ordered"]),
        order=None if entry["order"] is None else _texts(entry["order"]),
    )


def _class_fields(kind: type[Style | Habit], entry: dict[str, Any]) -> dict[str, Any]:
    """Every field of a style or habit, each of the type that its default has."""
    defaults = asdict(kind(share=1.0))
    if entry.keys() != defaults.keys():
        raise ValueError

    def typed(value: Any, default: Any) -> bool | str | float | None:
        if isinstance(default, str):
            return _text(value)
        if isinstance(default, bool):
            return _boolean(value)
        return None if value is None and default is None else float(value)

    return {name: typed(entry[name], default) for name, default in defaults.items()}


def _indicators(entry: dict[str, Any]) -> Indicators:
    checks = (
        (_text(c["name"]), float(c["attentive"]), float(c["careless"])) for c in entry["checks"]
    )
    return Indicators(
        float(entry["skimming"]),
        float(entry["rushing"]),
        tuple(Check(*check) for check in checks),
        Weights(**entry["weights"]),
        entry["timed_by"] and _text(entry["timed_by"]),
    )


# The successors of format 1's variants. Its response styles and guessing count as attentive.
_SUCCESSORS = {
    **dict.fromkeys(("reversals", "all_reversals"), Hypothesis.MISSED_REVERSALS),
    **dict.fromkeys(("flips", "known", "slips"), Hypothesis.SOME_SCATTERED),
}


def _migrated(mixture: dict[str, Any]) -> Attention:
    """Format 1's behaviours as their nearest hypotheses. What it did not have is the priors'."""
    old, shares = mixture["shares"], np.zeros(len(Hypothesis))
    late, early = np.reshape(_floats(old["stretches"]), (2, 3, -1)).sum(axis=1)  # by their length
    shares[Hypothesis.ATTENTIVE] = old["attentive"]
    shares[Hypothesis.THROUGHOUT] = sum(old["throughout"])
    shares[[Hypothesis.LATE, Hypothesis.EARLY]] = late.sum(), early.sum()
    shares[Hypothesis.SOME_SCATTERED] = sum(old["scattered"])
    for variant, share in old["variants"].items():
        shares[_SUCCESSORS.get(variant, Hypothesis.ATTENTIVE)] += share
    (with_lapse, _), (without, _) = map(_floats, mixture["hurried"])
    missed = mixture["rates"].get("reversals", {})
    return replace(
        priors.ATTENTION,
        shares=_proportions(shares),
        late_onsets=_proportions(late[::-1]),
        early_ends=_proportions(early),
        level_change=float(mixture["shifting"][0]),
        rapid=(with_lapse, without),
        missed=tuple((name, float(rate)) for name, rate in missed.items()),
        length=mixture.get("answers") and int(mixture["answers"]),
        ordered=bool(mixture["ordered"]),
        order=_texts(mixture["order"]) if mixture.get("order") else None,
    )


def _proportions(shares: Floats) -> tuple[float, ...]:
    """Equal ones where all are zero, as stretches were in a model without an order."""
    shares = shares if shares.any() else np.ones(len(shares))
    return tuple((shares / shares.sum()).tolist())


def _time_model(entry: dict[str, Any]) -> TimeModel:
    alpha, beta = np.array([(item["alpha"], item["beta"]) for item in entry["items"].values()]).T
    shared = (float(entry[name]) for name in ("speed_sd", "rapid_mean", "rapid_sd"))
    return TimeModel(tuple(entry["items"]), alpha, beta, *shared)


def _norms(entry: dict[str, Any]) -> Norms:
    fit, times, duration, leak = (
        entry[name] for name in ("person_fit", "times", "duration", "preknowledge")
    )
    return Norms(
        None if fit is None else _null(fit),
        None if times is None else _time_norms(times),
        None if duration is None else _null(duration),
        None if leak is None else _preknowledge_norms(leak),
    )


def _time_norms(entry: dict[str, Any]) -> TimeNorms:
    nulls = _null(entry["speed"]), _null(entry["time_fit"])
    return TimeNorms(_text(entry["timed_by"]), *nulls, float(entry["strays_per_answer"]))


def _preknowledge_norms(entry: dict[str, Any]) -> PreknowledgeNorms:
    return PreknowledgeNorms(_texts(entry["compromised"]), _null(entry["null"]))


def _null(entry: dict[str, Any]) -> EmpiricalNull:
    return EmpiricalNull(float(entry["centre"]), float(entry["excess"]), _count(entry["n"]))


def _provenance(learned: dict[str, Any]) -> Provenance:
    stated, set_aside = learned.get("stated", {}), learned.get("set_aside", {})
    omitted, not_reached = (learned.get(name) for name in ("omitted", "not_reached"))
    if not {omitted, not_reached} <= {"wrong", "ignore", None} or (omitted and not not_reached):
        raise ValueError
    return Provenance(
        omitted=omitted,
        not_reached=not_reached,
        settings=Settings(learned["settings"]) if "settings" in learned else None,
        scaling=float(stated["scaling"]) if "scaling" in stated else None,
        lists_reversal=bool(stated.get("reverse")),
        lacks_variance=not stated.get("variance", True),
        set_aside=tuple((name, int(column)) for name, column in set_aside.items()),
    )


def _floats(values: list[Any]) -> tuple[float, ...]:
    return tuple(map(float, values))


def _count(value: Any) -> int:
    if type(value) is not int:
        raise TypeError
    return value


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise TypeError
    return tuple(map(_text, values))


def _code(value: Any) -> Code:
    if not isinstance(value, int | float | str):
        raise TypeError
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
