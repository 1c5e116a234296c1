"""The fitted model: items, their population, attention, times, norms and provenance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from robirt.model.attention import Attention
from robirt.model.items import ItemTable, table_cache
from robirt.model.norms import Norms
from robirt.model.provenance import Provenance
from robirt.model.times import TimeModel

_UNKNOWN = Provenance()


@dataclass(frozen=True, eq=False, repr=False)
class Model(ItemTable):
    """An item table with all else that was fitted. It serves wherever an `ItemTable` does.

    Two models are equal when every field is. One that adds nothing equals its ``table``.

    Attributes
    ----------
    attention
        The mixture of attentive and careless responding; None if none was fitted.
    times
        The model of response times; None if none was fitted.
    provenance
        How the model was made, and what its source stated.
    norms
        What the screen's tests compare a respondent with; None until the model is saved.
    """

    attention: Attention | None = None
    times: TimeModel | None = None
    provenance: Provenance = _UNKNOWN
    norms: Norms | None = None

    @staticmethod
    def of(items: ItemTable) -> "Model":
        """``items`` itself if it is a model, or else a model with nothing added."""
        return items if isinstance(items, Model) else _bare_model(items)

    @cached_property
    def table(self) -> ItemTable:
        return ItemTable(self.items, self.dimensions, self.mean, self.covariance)

    @cached_property
    def scales(self) -> dict[str, ItemTable]:
        return self.table.scales

    def with_provenance(self, **changes: Any) -> Self:
        return replace(self, provenance=replace(self.provenance, **changes))

    @property
    def _additions(self) -> tuple[Attention | None, TimeModel | None, Provenance, Norms | None]:
        return self.attention, self.times, self.provenance, self.norms

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ItemTable):
            return NotImplemented
        return self.table == other.table and self._additions == Model.of(other)._additions

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        if self._additions == (None, None, _UNKNOWN, None):
            return hash(self.table)
        return hash((self.table, *self._additions))

    def __repr__(self) -> str:
        parts = [name for name in ("attention", "times", "norms") if getattr(self, name)]
        named = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
        fitted = f", with {named}" if parts else ""
        return f"<Model: {self._description}{fitted}>"


@table_cache(maxsize=8)
def _bare_model(table: ItemTable) -> Model:
    """Kept, because checking and indexing the items again takes longer than scoring a few rows."""
    return Model(table.items, table.dimensions, table.mean, table.covariance)


def lacks_population(items: ItemTable) -> bool:
    """Whether the population has yet to be given or estimated."""
    return provenance_of(items).lacks_variance and items.covariance is None


def provenance_of(items: ItemTable) -> Provenance:
    return items.provenance if isinstance(items, Model) else _UNKNOWN
