"""What a statistic provides, and what it may prepare itself from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robirt.data import MISSING, Responses
from robirt.engine.blocks import Columns
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.model.norms import Norms
from robirt.screening.options import ScreenOptions
from robirt.screening.patterns import MeasurementModel, Memoized, Patterns

_NORM_ROWS, _NORM_ANSWERS = 100_000, 6_000_000
_MOSTLY_COMPLETE = 0.9


class Null(Enum):
    """How a criterion knows what honest respondents look like."""

    SIMULATED = auto()  # column ``_NAME`` rises with suspicion; the screen adds ``NAME_p``
    OWN = auto()  # column ``NAME_p`` is the statistic's own p-value
    RULE = auto()  # column ``_NAME`` is true for those who are flagged, whatever alpha is


class Criterion(NamedTuple):
    """A ground for the flag.

    ``reason`` may name columns in braces. It leads any account in ``reasons/explain.py``, and is
    empty where that says it all. Criteria with their own p-values share alpha by ``weight``. The
    simulated ones are judged jointly, and together weigh 1.
    """

    name: str
    reason: str
    null: Null = Null.SIMULATED
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class ScreeningContext(Memoized):
    """The model and the data, while the statistics prepare.

    ``sample(n)`` and ``representative(n)`` give at most ``n`` respondents, as a `Source` does.
    ``batches()`` passes over all of them. ``layout`` is any of them, to show what was recorded.
    """

    model: MeasurementModel
    options: ScreenOptions
    layout: Responses
    sample: Callable[[int], Responses]
    representative: Callable[[int], Responses]
    batches: Callable[[], Iterator[Responses]]

    @property
    def items(self) -> ItemTable:
        return self.model.items

    @property
    def is_saved(self) -> bool:
        """Whether the model was saved, so that no flag should depend on the other respondents."""
        return Model.of(self.items).provenance.is_final

    @property
    def norms(self) -> Norms:
        """Those that the model holds. A statistic learns from the data only what is not here."""
        return Model.of(self.items).norms or Norms()

    @cached_property
    def pilot_sample(self) -> Responses:
        """A sample large enough to show the traits and the gaps of the data."""
        return self.representative(4_000)

    @cached_property
    def norm_group(self) -> Responses:
        """Whom group-based statistics compare with: the complete rows if nearly all are."""
        row_size = (
            len(self.layout.names) if self.layout.is_fixed_form else self.pilot_sample.row_size
        )
        group = self.sample(min(_NORM_ROWS, int(_NORM_ANSWERS / max(row_size, 1))))
        if group.is_fixed_form and group.ticked.min(initial=0) != MISSING:
            return group
        complete = np.flatnonzero(Patterns(group, self.model).answers.counts == len(self.items))
        return group.take(complete) if len(complete) >= _MOSTLY_COMPLETE * len(group) else group


class Statistic(ABC):
    """Prepares once from the context, and then judges blocks of rows independently of one another.

    An instance must pickle, so it keeps no context and looks its curve tables up when called.
    Columns whose names begin with an underscore stay out of the table.
    """

    criteria: Sequence[Criterion] = ()
    blank_because: Mapping[str, str] = {}  # why a column can be NaN
    labels: Mapping[str, Sequence[str | None]] = {}  # the words for coded columns
    whole_numbers: Sequence[str] = ()  # float columns that are shown as integers

    def __init__(self, context: ScreeningContext) -> None:  # noqa: B027
        """Learn whatever the statistic needs from the items and the data."""

    @abstractmethod
    def __call__(self, patterns: Patterns) -> Columns:
        """Columns with one value per row; NaN where undefined."""

    def with_norms(self, norms: Norms) -> Norms:
        """``norms``, with those that this statistic judges by."""
        return norms
