"""The outcome of a screen, and the reasons in words."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Responses
from robirt.engine.blocks import Columns, map_blocks, row_blocks
from robirt.errors import InputError, listing, quietly
from robirt.fitting.caveats import Caveats
from robirt.forks import require_polars_threads
from robirt.model.items import ItemTable
from robirt.screening.patterns import FEWEST_ANSWERS, Patterns, PatternStatus
from robirt.screening.person_fit.abias import shifts
from robirt.screening.reasons.case import Case, is_exam
from robirt.screening.reasons.explain import Reason, explain, without_repeats
from robirt.screening.screener import Screener
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

_NOT_JUDGED = {
    PatternStatus.AT_ONE_END: "pattern not judged: all answers are at one end of the scale",
    PatternStatus.TOO_FEW: f"pattern not judged: fewer than {FEWEST_ANSWERS} answers",
    PatternStatus.NO_ANSWERS: "not judged: no answers",
}


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Tabular):
    """One row per respondent, in input order.

    Every column of the table is also an array: ``result.lz_star`` or ``result["lz_star"]``.
    Where the flag rests on named statistics alone, it is worked out when first used.
    """

    measured: Columns  # with the flag, or still without it
    responses: Responses
    screener: Screener
    original: Callable[[], "pl.DataFrame"]  # reads the data as typed

    @cached_property
    def columns(self) -> Columns:
        if "flag_p" in self.measured:
            return self.measured
        return self.screener.judge(self.responses, self.measured)

    def __len__(self) -> int:
        return len(self.responses)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in ("flag", "reason"):
            return getattr(self, name)
        if not self._has(name):
            raise KeyError(f"No column {name!r}. Ask for it in statistics, or use {self.names}.")
        if name in self._labels:
            return self.column(name).to_numpy()
        return (self.measured if name in self.measured else self.columns)[name]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if not self._has(name):
            raise AttributeError(f"This screening has no {name!r}. Ask for it in statistics.")
        return self[name]

    def _has(self, name: str) -> bool:
        if name.startswith("_") or "measured" not in vars(self):
            return False
        return name in self.measured or (name.endswith("_p") and name in self.columns)

    @property
    def names(self) -> list[str]:
        """The columns that follow ``id``, ``flag`` and ``reason``."""
        return [name for name in self.columns if not name.startswith("_")]

    @property
    def items(self) -> ItemTable:
        self._require_model()
        return self.screener.model.items

    def _require_model(self) -> None:
        if not self.screener.model.is_fitted:
            raise InputError(
                "These statistics need no item model, so none was fitted. For the items, theta or "
                "the shifts, screen again with items or with robust=True."
            )

    @property
    def ids(self) -> "pl.Series":
        return self.responses.id_column()

    @property
    def _input_index(self) -> Any:
        return self.responses.index

    @property
    def theta(self) -> Floats:
        """The ML estimates that the statistics use: (respondents,) or (respondents, traits)."""
        self._require_model()
        theta = self.measured["_theta"]
        return theta[:, 0] if theta.shape[1] == 1 else theta

    @property
    def flag(self) -> Bools:
        return self.columns["_raised"] > 0

    @property
    def reason(self) -> NDArray[Any]:
        """Why each respondent is flagged, and what could not be judged; empty if neither."""
        return self._reasons.to_numpy()

    def raised(self) -> dict[str, Bools]:
        """For each criterion of the flag, the respondents for whom it alone would suffice."""
        bits = self.columns["_raised"]
        return {c.name: (bits >> bit) & 1 > 0 for bit, c in enumerate(self.screener.criteria)}

    @cached_property
    def _labels(self) -> dict[str, Any]:
        return {
            n: words for s in self.screener.statistics.values() for n, words in s.labels.items()
        }

    def column(self, name: str) -> "pl.Series":
        import polars as pl

        values = self.columns[name]
        if name in self._labels:
            return pl.Series(name, self._labels[name]).gather(values)
        series = pl.Series(name, values, nan_to_null=True)
        whole = any(name in s.whole_numbers for s in self.screener.statistics.values())
        return series.cast(pl.Int64) if whole else series

    def explained(self) -> Iterator[Reason]:
        """The reasons of the flagged, with the answers that they name. A row's come in order."""
        owners = {c.name: s for s in self.screener.statistics.values() for c in s.criteria}
        rows, exam = np.flatnonzero(self.flag), is_exam(self.responses)
        bare = replace(self.responses, ids=None, extra=None, index=None)

        def of_block(block: slice) -> list[Reason]:
            found, raised = [], {name: who[rows[block]] for name, who in everyone.items()}
            for criterion in self.screener.criteria:
                if not len(own := rows[block][who := raised[criterion.name]]):
                    continue
                patterns = Patterns(bare.take(own), self.screener.model)
                columns = {name: values[own] for name, values in self.columns.items()}
                case = Case(patterns, columns, owners[criterion.name], exam)
                reasons = explain(case, criterion, {n: r[who] for n, r in raised.items()})
                found += [reason._replace(rows=own[reason.rows]) for reason in reasons]
            return without_repeats(found)

        everyone = self.raised()
        for reasons in map_blocks(of_block, row_blocks(len(rows), self.responses.row_size)):
            yield from reasons

    @cached_property
    def _reasons(self) -> "pl.Series":
        reasons = self.doubts()
        if not len(rows := np.flatnonzero(self.flag)):
            return reasons
        require_polars_threads()
        parts: dict[int, list[str]] = {row: [] for row in rows.tolist()}
        for reason in self.explained():
            for row, text in zip(reason.rows.tolist(), reason.account.texts, strict=True):
                parts[row].append(text)
        texts = zip(parts.values(), reasons.gather(rows), strict=True)
        return reasons.scatter(rows, ["; ".join(filter(None, [*own, rest])) for own, rest in texts])

    def doubts(self) -> "pl.Series":
        """What could not be judged, and why."""
        import polars as pl

        blanks = [
            pair for s in self.screener.statistics.values() for pair in s.blank_because.items()
        ]
        status = self.columns["_status"]
        doubtful = status > 0
        for name, _ in blanks:
            doubtful |= np.isnan(self.columns[name])
        rows = np.flatnonzero(doubtful)
        code = np.zeros(len(rows), np.int64)
        for bit, (name, _) in enumerate(blanks):
            code[np.isnan(self.columns[name][rows])] += 4 << bit
        codes, which = np.unique(np.where(status[rows], status[rows], code), return_inverse=True)
        texts = [""]
        for found in codes.tolist():
            names = defaultdict(list)
            for bit, (name, why) in enumerate(blanks):
                if found & 4 << bit:
                    names[why].append(name)
            words = (f"no {', '.join(blank)}: {why}" for why, blank in names.items())
            texts.append(_NOT_JUDGED.get(found) or "; ".join(words))
        text_of_row = np.zeros(len(self), np.uint32)
        text_of_row[rows] = which + 1
        return pl.Series("reason", texts).gather(text_of_row)

    def to_polars(self) -> "pl.DataFrame":
        """``id, flag, reason``, the statistics with their p-values, and ``flag_p``."""
        import polars as pl

        own = [
            self.ids,
            pl.Series("flag", self.flag),
            self._reasons,
            *map(self.column, self.names),
        ]
        extra = pl.DataFrame() if self.responses.extra is None else self.responses.extra
        if clashes := [column.name for column in own if column.name in extra.columns]:
            raise InputError(
                f"The result would have two columns named {listing(clashes)}. Rename the carried "
                "column."
            )
        return pl.DataFrame(own + extra.get_columns())

    def annotated(self) -> "pl.DataFrame":
        """The data as typed, with ``flag`` and ``reason`` added; prefixed if those are taken."""
        import polars as pl

        data, prefix = self._as_typed(), ""
        while {f"{prefix}flag", f"{prefix}reason"} & set(data.columns):
            prefix += "screen_"
        flag = pl.Series(f"{prefix}flag", self.flag)
        return data.with_columns(flag, self._reasons.alias(f"{prefix}reason"))

    def cleaned(self) -> "pl.DataFrame":
        """The data as typed, without the flagged rows."""
        return self._as_typed().filter(~self.flag)

    def _as_typed(self) -> "pl.DataFrame":
        require_polars_threads()
        with quietly():  # the first reading has said all there is to say of the file
            return self.original()[self.columns["_row"]]

    def _shifts_by_block(self) -> Iterator[tuple[Patterns, Floats]]:
        self._require_model()
        for rows in self.responses.blocks():
            patterns = Patterns(self.responses.take(rows), self.screener.model)
            defined = patterns.estimated[patterns.answers.row_of_answer]
            yield patterns, np.where(defined, shifts(patterns), np.nan)

    @property
    def shifts(self) -> Floats:
        """How far each answer moves the ML estimate when it counts twice: (respondents, items).

        A row's mean absolute value is its |ABIAS|, and its largest point to the aberrant answers.
        """
        parts = []
        for patterns, values in self._shifts_by_block():
            parts.append(np.full((len(patterns), len(self.items)), np.nan))
            item = self.items.item_of_cell[patterns.answers.cells]
            parts[-1][patterns.answers.row_of_answer, item] = values
        return np.concatenate(parts)

    def answers(self) -> "pl.DataFrame":
        """A row per answer, in presented order: ``id, item, category, shift``."""
        import polars as pl

        items, names = self.items, pl.Series(self.items.names)
        return pl.concat(
            pl.DataFrame(
                {
                    "id": patterns.responses.id_column().gather(patterns.answers.row_of_answer),
                    "item": names.gather(items.item_of_cell[patterns.answers.cells]),
                    "category": items.category_of_cell[patterns.answers.cells],
                    "shift": pl.Series(values, nan_to_null=True),
                }
            )
            for patterns, values in self._shifts_by_block()
        )

    def take(self, rows: slice | Ints) -> "Screening":
        """The results of some respondents."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, measured=columns, responses=self.responses.take(rows))

    def counts(self) -> dict[str, int]:
        """How many respondents there are, are flagged, and have a pattern that is not judged."""
        unjudged = self.columns["_status"] > 0
        if not self.screener.options.abias_rule:  # a rule gives no p-value to those who pass
            unjudged |= np.isnan(self.columns["flag_p"])
        return {
            "respondents": len(self),
            "flagged": int(self.flag.sum()),
            "not judged": int(unjudged.sum()),
        }

    @property
    def caveats(self) -> Caveats:
        """Why the respondents without a flag may not all be attentive."""
        return self.screener.caveats(self.responses, int(self.flag.sum()), len(self))

    def summary(self) -> Summary:
        counts, options = self.counts(), self.screener.options
        rule = (
            f"the rule {options.abias_rule}" if options.abias_rule else f"alpha {options.alpha:g}"
        )
        unjudged = [f"not judged: {counts['not judged']:,}"] if counts["not judged"] else []
        return Summary(
            f"{counts['flagged']:,} of {len(self):,} respondents flagged at {rule}",
            ("criterion", "flagged", "share"),
            [
                (name, f"{raised.sum():,}", f"{raised.sum() / max(len(self), 1):.1%}")
                for name, raised in self.raised().items()
            ],
            unjudged + self.caveats.sentences,
        )
