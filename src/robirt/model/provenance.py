"""Where a model came from, and so what about it an option may no longer change."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np


class Settings(Mapping[str, Hashable]):
    """Named values for the record. Lists are held as tuples, so that the whole is hashable."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self._values = {name: _frozen(value) for name, value in (values or {}).items()}

    def __getitem__(self, name: str) -> Hashable:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return f"Settings({self._values})"


def _frozen(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return Settings(value)
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class Provenance:
    """What is known of a model besides its parameters.

    Attributes
    ----------
    settings
        How a saved model was made, such as ``robust`` and ``respondents``; None until it is saved.
        They are a record for the reader, and no result depends on them.
    scaling
        The constant D that has been multiplied into the slopes and intercepts.
    lists_reversal
        The item table had a column that marks the reversed items, even if it marked none.
    lacks_variance
        The item table stated no population, and its model's is not standard normal: Rasch's, say.
    set_aside
        The constant items that a calibration left out, each with its column from 0.
    omitted, not_reached
        The rules for blanks under which the model was made, as those options; None for no rule.
    """

    settings: Settings | None = None
    scaling: float | None = None
    lists_reversal: bool = False
    lacks_variance: bool = False
    set_aside: tuple[tuple[str, int], ...] = ()
    omitted: str | None = None
    not_reached: str | None = None

    @property
    def is_final(self) -> bool:
        """Whether the model was saved: its metric, keying and scales are then settled."""
        return self.settings is not None

    @property
    def known_scaling(self) -> float | None:
        """The constant D of the source, or None if it is for the user to say."""
        if self.scaling is None and self.is_final:
            return 1.0
        return self.scaling

    @property
    def states_reversal(self) -> bool:
        """Whether an item that is not marked as reversed is known not to be."""
        return self.is_final or self.lists_reversal

    @property
    def set_aside_items(self) -> list[str]:
        return [name for name, _ in self.set_aside]

    @property
    def set_aside_columns(self) -> list[int]:
        return [column for _, column in self.set_aside]

    def finalized(self, settings: Mapping[str, Any]) -> Self:
        """As it is saved, with ``settings`` added to those on record."""
        return replace(self, settings=Settings({**(self.settings or {}), **settings}))
