"""Behaviours by name, as written on the command line."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from robirt.errors import InputError, listing
from robirt.simulation import careless, exam
from robirt.simulation.behaviour import Behaviour

BEHAVIOURS: dict[str, type[Behaviour]] = {
    kind.name: kind
    for module in (careless, exam)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Behaviour) and "name" in vars(kind)
}

Behaviours = str | Behaviour | Iterable[str | Behaviour]


def as_behaviours(given: Behaviours) -> tuple[Behaviour, ...]:
    """Behaviours from values or text. In text, ``+`` joins several.

    One is written ``NAME[:PREVALENCE[:SEVERITY]][:SETTING=VALUE]...``.

    >>> [b.severity for b in as_behaviours("back-random:0.1:0.2..0.6 + slips:severity=0.02")]
    [(0.2, 0.6), 0.02]
    """
    if isinstance(given, Behaviour):
        return (given,)
    if isinstance(given, str):
        return tuple(_parse(text) for text in given.split("+") if text.strip())
    if not isinstance(given, Iterable):
        raise InputError(
            f"{given!r} is not a behaviour. Give a name such as 'back-random', or a value such as "
            "robirt.BackRandom(prevalence=0.2, severity=0.3)."
        )
    return tuple(behaviour for part in given for behaviour in as_behaviours(part))


def _parse(text: str) -> Behaviour:
    name = text.split(":")[0].strip()
    if (kind := BEHAVIOURS.get(name.lower().replace("_", "-"))) is None:
        known = listing(BEHAVIOURS, len(BEHAVIOURS))
        raise InputError(f"Unknown behaviour {name!r}. Use one of {known}.")
    return kind(**parse_settings(text, kind, ("prevalence", "severity")))


def parse_settings(text: str, kind: Any, positional: Sequence[str]) -> dict[str, Any]:
    """The fields of the dataclass ``kind`` in ``NAME[:VALUE]...[:SETTING=VALUE]...``."""
    name, *parts = (part.strip() for part in text.split(":"))
    allowed = [setting.name for setting in fields(kind)]
    unnamed = iter(positional)
    settings: dict[str, Any] = {}
    for part in parts:
        setting, value = part.split("=", 1) if "=" in part else (next(unnamed, ""), part)
        setting = setting.replace("-", "_")
        if setting not in allowed or setting in settings:
            form = ":".join([name, *map(str.upper, positional)])
            others = listing(other for other in allowed if other not in positional)
            raise InputError(
                f"In {text.strip()!r}, {part!r} does not fit. Write {form}"
                + (f", then any of {others} as :SETTING=VALUE." if others else ".")
            )
        if value:
            settings[setting] = tuple(value.split(",")) if setting == "items" else _value(value)
    return settings


def _value(text: str) -> Any:
    """A number or a range; other text is left for its owner to judge."""
    try:
        if ".." in text:
            return tuple(map(float, text.split("..")))
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
