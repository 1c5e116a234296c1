"""What the user declares about the columns that are not items: checks, times and the duration."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from robirt.data.codes import as_code, as_list, comparable, folded
from robirt.errors import InputError
from robirt.model.items import Code
from robirt.options import DataOptions


class Check(NamedTuple):
    """The acceptable ``answers``. Among them, ``""`` stands for leaving it blank."""

    answers: tuple[Code, ...]
    has_place: bool = True  # False for a question about the whole, such as "use my data"

    @classmethod
    def accepting(cls, answers: Iterable[Any], has_place: bool = True) -> "Check":
        codes = [as_code(answer) for answer in answers]
        return cls(tuple("" if comparable(c) == "blank" else c for c in codes), has_place)


@dataclass(frozen=True)
class Roles:
    checks: Mapping[str, Check] = field(default_factory=dict)
    duration: str | None = None
    times: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    id: str | None = None
    order: tuple[str, ...] = ()  # columns that record the order of display

    @property
    def names(self) -> list[str]:
        return [
            *self.checks,
            *filter(None, [self.duration]),
            *self.times,
            *self.order,
            *self.ignored,
        ]

    def with_options(self, options: DataOptions) -> Self:
        """Add ``--instructed`` and ``--duration``. They may not contradict the codebook."""
        checks, spelled = dict(self.checks), {folded(name): name for name in self.checks}
        for name, check in _instructed(options.instructed).items():
            stated = checks.setdefault(spelled.setdefault(folded(name), name), check)
            if set(map(comparable, stated.answers)) != set(map(comparable, check.answers)):
                raise InputError(
                    f"The check {name!r} is given twice, with different answers, in --instructed "
                    "or --scales. Give it once, with its acceptable answers as in 1|2."
                )
        duration = self.duration if options.duration is None else str(options.duration)
        if self.duration and folded(duration) != folded(self.duration):
            raise InputError(
                f"--duration is {duration!r}, but --scales gives that role to {self.duration!r}. "
                "Leave the option out."
            )
        return replace(self, checks=checks, duration=duration)


def _instructed(option: Any) -> dict[str, Check]:
    if isinstance(option, Mapping):
        pairs = [(str(name), answers) for name, answers in option.items()]
    else:
        parts = [str(entry).partition("=") for entry in as_list(option)]
        pairs = [(name.strip(), answers) for name, equals, answers in parts if equals]
        if len(dict(pairs)) < len(parts) or "" in dict(pairs):
            raise InputError(
                "--instructed takes each column once with its acceptable answers, such as "
                f"check1=Agree,bogus=1|2, not {option!r}."
            )
    return {
        name: Check.accepting(
            given.split("|") if isinstance(given, str) else as_list(given) or [""]
        )
        for name, given in pairs
    }
