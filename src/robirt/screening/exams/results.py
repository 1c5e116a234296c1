"""The outcomes of the tests of times, preknowledge and pairs, as tables."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Floats
from robirt.data.times import Times
from robirt.forks import require_polars_threads
from robirt.model.times import TimeModel
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

CAUTION = "A flag is statistical evidence that calls for review. It does not show misconduct."
_SHOWN_PAIRS = 10


@dataclass(frozen=True, eq=False, repr=False)
class _Findings(Tabular):
    """Every column of the table is also an array: ``result.flag`` or ``result["flag"]``."""

    table: "pl.DataFrame"
    pandas_index: Any = field(default=None, kw_only=True)

    @property
    def _input_index(self) -> Any:
        return self.pandas_index

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.table.columns:
            raise KeyError(f"No column {name!r}. Use one of {self.table.columns}.")
        return self.table.get_column(name).to_numpy()

    def __getattr__(self, name: str) -> NDArray[Any]:
        if "table" not in vars(self) or name not in self.table.columns:
            raise AttributeError(f"This result has no {name!r}.")
        return self[name]

    def to_polars(self) -> "pl.DataFrame":
        return self.table.clone()


def frame(columns: dict[str, Any]) -> "pl.DataFrame":
    """A table in which NaN is blank."""
    import polars as pl

    return pl.DataFrame([pl.Series(name, v, nan_to_null=True) for name, v in columns.items()])


@dataclass(frozen=True, eq=False, repr=False)
class ResponseTimes(_Findings):
    """One row per respondent, with the time ``model`` and each item's threshold in seconds."""

    model: TimeModel
    thresholds: Floats
    _times: Times
    _rapid: Bools

    def items(self) -> "pl.DataFrame":
        """The time model, each threshold, and ``fidelity``: the share of times not below it."""
        counts = self._times.item_sums()
        fidelity = 1 - self._times.item_sums(self._rapid) / np.where(counts > 0, counts, np.nan)
        own = {"threshold": self.thresholds, "fidelity": fidelity, "n_timed": counts.astype(int)}
        by_item = frame({"item": self._times.names, **own})
        return (
            self.model.to_polars()
            .join(by_item, "item", "right", maintain_order="right")
            .select("item", "alpha", "beta", "median_seconds", *own)
        )

    def flags(self, *, long: bool = False) -> "pl.DataFrame":
        """1 for a time below its threshold, 0 for another and blank for none, a column per item.

        With ``long``, a row per time: ``id, item, seconds, rapid``.
        """
        import polars as pl

        times, ids = self._times, self.table.get_column("id")
        row, rapid = np.repeat(np.arange(len(times)), times.counts), self._rapid.astype(np.int8)
        if long:
            item = pl.Series(times.names).gather(times.item)
            columns = {"item": item, "seconds": times.seconds, "rapid": rapid}
            return pl.DataFrame({"id": ids.gather(row), **columns})
        matrix = np.full((len(times.names), len(times)), np.nan, np.float32)
        matrix[times.item, row] = rapid
        return (
            frame(dict(zip(times.names, matrix, strict=True))).cast(pl.Int8).insert_column(0, ids)
        )

    def summary(self) -> Summary:
        rows = {
            "with a rapid answer": self["n_rapid"] > 0,
            "effort below 0.9": self["effort"] < 0.9,
            "speed_p below 0.01": self["speed_p"] < 0.01,
            "time_fit_p below 0.01": self["time_fit_p"] < 0.01,
        }
        return Summary(
            f"Response times of {len(self):,} respondents on {len(self.thresholds):,} items",
            ("respondents", "number", "share"),
            [(n, f"{v.sum():,}", f"{v.sum() / max(len(self), 1):.1%}") for n, v in rows.items()],
        )


@dataclass(frozen=True, eq=False, repr=False)
class PreknowledgeEvidence(_Findings):
    """One row per respondent, or with several scales one per respondent and scale."""

    compromised: tuple[str, ...]
    alpha: float
    n_respondents: int
    n_flagged: int

    def summary(self) -> Summary:
        title = (
            f"{self.n_flagged:,} of {self.n_respondents:,} respondents do unusually well on the "
            f"{len(self.compromised):,} compromised items, at alpha {self.alpha:g}"
        )
        return Summary(title, (), (), [CAUTION])


@dataclass(frozen=True, eq=False, repr=False)
class Pairs(_Findings):
    """One row per pair that was kept, out of ``n_pairs`` that were compared."""

    n_pairs: int
    alpha: float

    def summary(self) -> Summary:
        require_polars_threads()
        flagged = self.table.filter("flag").sort("p")
        columns = (*self.table.columns[:2], "matches", "expected", "adjusted_p")
        return Summary(
            f"{flagged.height:,} of {self.n_pairs:,} pairs match unusually well, at alpha "
            f"{self.alpha:g} for all pairs together",
            columns,
            [
                (str(first), str(second), str(matches), f"{expected:.1f}", f"{p:.2g}")
                for first, second, matches, expected, p in flagged[:_SHOWN_PAIRS, columns].rows()
            ],
            [CAUTION],
        )
