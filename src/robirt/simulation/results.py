"""A simulated sample, with the truth behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING, Responses
from robirt.errors import InputError
from robirt.forks import require_polars_threads
from robirt.model.items import Code, ItemTable
from robirt.simulation.behaviour import Behaviour
from robirt.simulation.timing import Timing
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

ATTENTIVE = "attentive"


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular):
    """Simulated answers. `to_polars` and `to_numpy` give them as ticked, `truth` what lay behind.

    Attributes
    ----------
    items
        The item table, with the categories that were used.
    responses
        The coded answers, with any times.
    theta
        The true traits: (respondents,), or (respondents, traits) when there are several.
    behaviours, shows
        The behaviours asked for, and who was given each: (respondents, behaviours).
    disturbed
        The answers that a behaviour gave, even where it happened to give the honest one:
        (respondents, items), or for a sparse design one value per row of `to_polars`.
    source
        With `Copying`, the row from 0 that each respondent copied from, or -1.
    timing, speed
        With times, their model, item by item, and each respondent's true speed.
    consistency, extremity
        With ``consistency_sd`` or ``extremity_sd``, each respondent's own. Neither is aberrant.
    """

    items: ItemTable
    responses: Responses
    theta: Floats
    behaviours: tuple[Behaviour, ...]
    shows: Bools
    disturbed: Bools
    source: Ints | None
    timing: Timing | None
    speed: Floats | None
    consistency: Floats | None
    extremity: Floats | None
    _honest: Responses

    @classmethod
    def from_arrays(
        cls,
        items: ItemTable,
        behaviours: tuple[Behaviour, ...],
        shows: Bools,
        drawn: Mapping[str, NDArray[Any]],
        timing: Timing | None,
        *,
        ordered: bool,
    ) -> Self:
        """Wrap the arrays of all blocks, each with a row per respondent."""
        ticked, theta, starts = drawn["ticked"], drawn["theta"], None
        drawn = {"disturbed": np.zeros(ticked.shape, bool), **drawn}
        by_answer = {name: a for name, a in drawn.items() if a.ndim == 2 and name != "theta"}
        if "columns" in drawn:
            given = ticked != MISSING
            starts = np.append(0, given.sum(axis=1).cumsum())
            complete = starts[-1] == ticked.size
            by_answer = {name: a.ravel() if complete else a[given] for name, a in by_answer.items()}
        responses = honest = Responses(
            items.names,
            tuple(item.keying for item in items),
            by_answer["ticked"],
            starts,
            by_answer.get("columns"),
            by_answer.get("times"),
            ordered=ordered or starts is not None,
        )
        if behaviours:
            times = by_answer.get("undisturbed_times")
            honest = replace(responses, ticked=by_answer["undisturbed"], times=times)
        return cls(
            items,
            responses,
            theta[:, 0] if theta.shape[1] == 1 else theta,
            behaviours,
            shows,
            by_answer["disturbed"],
            drawn.get("source"),
            timing,
            drawn.get("speed"),
            drawn.get("consistency"),
            drawn.get("extremity"),
            honest,
        )

    def __len__(self) -> int:
        return len(self.responses)

    @property
    def n_disturbed(self) -> Ints:
        return self.responses.count_by_row(self.disturbed)

    @property
    def aberrant(self) -> Bools:
        """Who has at least one disturbed answer."""
        return self.n_disturbed > 0

    @property
    def behaviour(self) -> NDArray[np.object_]:
        """Each respondent's behaviours by name, joined by ``+``, or ``"attentive"``."""
        names, code = [ATTENTIVE], np.zeros(len(self), int)
        for behaviour, who in zip(self.behaviours, self.shows.T, strict=True):
            earlier, place = np.unique(code[who], return_inverse=True)
            code[who] = len(names) + place
            names += [f"{names[e]}+{behaviour.name}" if e else behaviour.name for e in earlier]
        return np.array(names, object)[code]

    @property
    def times(self) -> Floats | None:
        """Seconds, shaped like ``disturbed``."""
        return self.responses.times

    @property
    def undisturbed(self) -> Self:
        """The same respondents, had all been attentive."""
        return replace(
            self,
            responses=self._honest,
            behaviours=(),
            shows=self.shows[:, :0],
            disturbed=np.zeros(self.disturbed.shape, bool),
            source=None,
        )

    @property
    def without_disturbed(self) -> Self:
        """The same respondents with their disturbed answers missing: what an oracle would score."""
        new = self._honest.without(self.disturbed)
        none = np.zeros(new.ticked.shape, bool)
        return replace(self.undisturbed, responses=new, disturbed=none, _honest=new)

    def to_numpy(self) -> Floats:
        """The codes as ticked, (respondents, items), with NaN for no answer."""
        codes = np.full((len(self.items), 256), np.nan)
        for row, categories in zip(codes, self._categories(), strict=True):
            if any(isinstance(code, str) for code in categories):
                raise InputError("The answers are labels, which need a frame: use to_polars().")
            row[: len(categories)] = categories
        return codes[np.arange(len(codes)), self.responses.ticked_matrix()]

    def to_polars(self) -> "pl.DataFrame":
        """``id`` and a column per item; for a sparse design ``id,item,response`` and any ``rt``."""
        import polars as pl

        responses, categories = self.responses, self._categories()
        if responses.is_fixed_form:
            by_item = zip(categories, responses.ticked.T, strict=True)
            return self._wide([_decode(codes, ticked) for codes, ticked in by_item])
        first = np.cumsum([0, *map(len, categories)], dtype=np.int32)
        places = first[responses.columns] + responses.ticked
        frame = self._long(_decode([c for codes in categories for c in codes], places), "response")
        return frame if self.times is None else frame.with_columns(pl.Series("rt", self.times))

    def times_to_polars(self) -> "pl.DataFrame":
        """The response times in seconds, laid out like the answers."""
        if self.times is None:
            raise InputError("No response times were simulated. Ask for them with times=True.")
        require_polars_threads()
        return self._layout(self.times, "rt").fill_nan(None)

    def disturbed_to_polars(self) -> "pl.DataFrame":
        """``disturbed``, laid out like the answers."""
        return self._layout(self.disturbed, "disturbed")

    def truth(self) -> "pl.DataFrame":
        """``id``, ``theta`` (``theta_NAME`` for each of several), ``behaviour``, ``n_disturbed``.

        ``consistency``, ``extremity``, ``speed`` and ``source``, the id copied from, follow where
        they were simulated.
        """
        import polars as pl

        names = (
            [f"theta_{name}" for name in self.items.traits] if self.theta.ndim > 1 else ["theta"]
        )
        columns = [
            self.responses.id_column(),
            *map(pl.Series, names, self.theta.reshape(len(self), -1).T),
            pl.Series("behaviour", self.behaviour, pl.String),
            pl.Series("n_disturbed", self.n_disturbed),
        ]
        for name in ("consistency", "extremity", "speed"):
            if (values := getattr(self, name)) is not None:
                columns.append(pl.Series(name, values))
        if self.source is not None:
            columns.append(pl.Series("source", self.source + 1).replace(0, None))
        return pl.DataFrame(columns)

    def summary(self) -> Summary:
        n_disturbed = self.n_disturbed
        groups = [(ATTENTIVE, ~self.shows.any(axis=1))]
        groups += [(b.label(), who) for b, who in zip(self.behaviours, self.shows.T, strict=True)]
        return Summary(
            f"{len(self):,} simulated respondents, {len(self.items):,} items",
            ["behaviour", "respondents", "disturbed answers each"],
            [
                [name, f"{who.sum():,}", f"{n_disturbed[who].mean():.1f}"]
                for name, who in groups
                if who.any()
            ],
        )

    def _categories(self) -> list[tuple[Code, ...]]:
        return [keying.categories or () for keying in self.responses.keyings]

    def _layout(self, values: NDArray[Any], name: str) -> "pl.DataFrame":
        import polars as pl

        if self.responses.is_fixed_form:
            return self._wide([pl.Series(column) for column in values.T])
        return self._long(pl.Series(values), name)

    def _wide(self, columns: list["pl.Series"]) -> "pl.DataFrame":
        import polars as pl

        named = [column.alias(name) for name, column in zip(self.items.names, columns, strict=True)]
        ids = [] if "id" in self.items.position else [self.responses.id_column()]
        return pl.DataFrame([*ids, *named])

    def _long(self, values: "pl.Series", name: str) -> "pl.DataFrame":
        import polars as pl

        starts, columns = self.responses.starts, self.responses.columns
        assert starts is not None and columns is not None
        ids = np.repeat(self.responses.id_column().to_numpy(), np.diff(starts))
        items = pl.Series(self.items.names, dtype=pl.Enum(self.items.names)).gather(columns)
        return pl.DataFrame({"id": ids, "item": items, name: values})


def _decode(codes: tuple[Code, ...] | list[Code], places: Ints) -> "pl.Series":
    """The code at each of ``places``, or null at ``MISSING``."""
    import polars as pl

    if any(isinstance(code, str) for code in codes):
        values = pl.Series([*map(str, codes), None])
    elif all(isinstance(code, int) for code in codes):
        values = pl.Series([*codes, None]).shrink_dtype()
        values = values.cast(pl.Int16) if values.dtype == pl.Int8 else values
    else:
        values = pl.Series([*map(float, codes), None])
    return values.gather(
        np.where(places == MISSING, np.uint32(len(codes)), places.astype(np.uint32))
    )
