"""The methods that a study compares, as written on the command line."""

from collections.abc import Iterable
from dataclasses import fields

from robirt.errors import InputError
from robirt.methods import Method, resolve_method
from robirt.model.items import ItemTable
from robirt.simulation.catalogue import parse_settings

_POSITIONAL = ("tuning", "p_star", "p_star_star")


def usual_methods(items: ItemTable) -> list[str]:
    right_wrong = (items.n_categories == 2).all() and items.is_separable
    weights = ["huber:1", "huber:2", "bisquare:4", "bisquare:8"]
    return ["ml", "wle", "eap", *weights, *["4pl-robust"] * bool(right_wrong), "mixture"]


def labelled_methods(given: str | Method | Iterable[str | Method]) -> dict[str, Method]:
    """Each method once, under the text that would ask for it.

    >>> list(labelled_methods("ml, huber, bisquare:8:se=model, 4pl-robust:0.05"))
    ['ml', 'huber:1', 'bisquare:8:se=model', '4pl-robust:0.05:0.02']
    """
    entries = [given] if isinstance(given, str | Method) else list(given)
    methods = [
        method
        for entry in entries
        for method in ([entry] if isinstance(entry, Method) else map(_parse, str(entry).split(",")))
    ]
    if not methods:
        raise InputError("A study needs at least one method.")
    return {_label(method): method for method in methods}


def _parse(text: str) -> Method:
    method = resolve_method(text.split(":")[0])
    settings = parse_settings(text, method, [name for name in _POSITIONAL if hasattr(method, name)])
    for name in settings.keys() & {*_POSITIONAL, "options"}:
        if not isinstance(settings[name], int | float):
            raise InputError(f"In {text.strip()!r}, {name} must be a number.")
    return resolve_method(method, **settings)


def _label(method: Method) -> str:
    parts = [method.name]
    for setting in fields(method):
        value = getattr(method, setting.name)
        if setting.name in _POSITIONAL:
            parts.append(f"{value:.12g}")
        elif value != setting.default:
            parts.append(f"{setting.name}={value}")
    return ":".join(parts)
