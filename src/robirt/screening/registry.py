"""The statistics by name, in the order of their columns, and which of them a screen uses."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any, NamedTuple

from robirt.errors import InputError, listing
from robirt.screening.statistic import Entry, Statistic, Survey


def _always(_: Survey) -> bool:
    return True


STATISTICS: dict[str, Entry] = {
    "lz_star": Entry("screening.likelihood:Lz", ("lz", "lz*", "lzstar"), _always),
    "longstring": Entry("screening.ticked:Longstring", ("avgstring",), _always),
}
_ALWAYS_SHOWN = "lz_star"
_GROUPS = ("default", "all")


class Choice(NamedTuple):
    shown: list[str]
    flagging: list[str]


def statistic_names(given: Any) -> list[str]:
    """The registry's names, and ``default`` or ``all``, for a sequence or comma-separated text."""
    if given is None:
        return ["default"]
    words = given.split(",") if isinstance(given, str) else given
    if not isinstance(words, Iterable):
        raise InputError(f"--statistics takes names such as abias,cusum, not {given!r}.")
    known = {alias: name for name, entry in STATISTICS.items() for alias in (name, *entry.aliases)}
    known |= {group: group for group in _GROUPS}
    spelled = [str(word).strip().lower().replace("-", "_") for word in words]
    if unknown := [repr(word) for word in spelled if word and word not in known]:
        choices = listing([*_GROUPS, *STATISTICS], len(known))
        raise InputError(f"Unknown statistic {listing(unknown)}. Use any of {choices}.")
    return [known[word] for word in spelled if word] or ["default"]


def choose(survey: Survey) -> Choice:
    """Named statistics flag. ``all`` shows the others too, but flags as ``default`` does."""
    names = statistic_names(survey.options.statistics)
    shown, flagging = [], []
    with_defaults = any(group in names for group in _GROUPS)
    for name, entry in STATISTICS.items():
        possible = entry.needs is None or entry.needs[1](survey)
        if name in names and entry.needs and not possible:
            raise InputError(f"The statistic {name} needs {entry.needs[0]}.")
        if name in names or (with_defaults and possible and entry.default(survey)):
            flagging.append(name)
        if name in flagging or name == _ALWAYS_SHOWN or (possible and "all" in names):
            shown.append(name)
    return Choice(shown, flagging)


def prepare(name: str, survey: Survey) -> Statistic:
    module, kind = STATISTICS[name].where.split(":")
    return getattr(import_module(f"robirt.{module}"), kind)(survey)
