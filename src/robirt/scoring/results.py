"""Scores, and the tables made from them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine.blocks import Columns
from robirt.errors import InputError, listing
from robirt.keywords import accepts
from robirt.methods import Method, Weighted
from robirt.model.items import Curves, ItemTable
from robirt.options import (
    TableOptions,
)
from robirt.scoring import weighted
from robirt.scoring.blocks import BlockScorer, at_answers
from robirt.scoring.cut import CutScorer, Decisions, in_words
from robirt.scoring.estimate import Status
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

STATUSES = tuple(status.name.lower() for status in Status)
LONG_TABLE = TableOptions()


def t_score(theta: Floats) -> Floats:
    return 50 + 10 * theta


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Tabular):
    """One score per respondent and trait, in input order.

    ``theta``, ``se``, ``lower``, ``upper``, ``status`` and ``n_answered`` are arrays of shape
    (respondents,), or (respondents, traits) when there are several ``traits``. A score
    that the answers do not support is NaN, and its ``status`` says why.
    """

    columns: Columns
    responses: Responses
    scorer: BlockScorer
    level: float = 0.95
    layout: TableOptions = LONG_TABLE

    def __len__(self) -> int:
        return len(self.responses)

    @property
    def items(self) -> ItemTable:
        """The items, with all that was learned: scoring from them again gives the same numbers."""
        return self.scorer.items

    @property
    def method(self) -> Method:
        return self.scorer.method

    @property
    def traits(self) -> tuple[str, ...]:
        return self.items.traits

    @property
    def ids(self) -> "pl.Series":
        return self.responses.id_column()

    @property
    def _input_index(self) -> Any:
        return self.responses.index

    def _per_trait(self, name: str) -> NDArray[Any]:
        return self.columns[name][:, 0] if len(self.traits) == 1 else self.columns[name]

    def _per_respondent(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            raise AttributeError(f"{name} comes from the method mixture, not {self.method.name}.")
        values = self.columns[name]
        return np.array(self.scorer.labels[name])[values] if name in self.scorer.labels else values

    @property
    def theta(self) -> Floats:
        return self._per_trait("theta")

    @property
    def se(self) -> Floats:
        return self._per_trait("se")

    @property
    def _half_width(self) -> Floats:
        return NormalDist().inv_cdf((1 + self.level) / 2) * self.se

    @property
    def lower(self) -> Floats:
        return self.theta - self._half_width

    @property
    def upper(self) -> Floats:
        return self.theta + self._half_width

    @property
    def status(self) -> NDArray[np.str_]:
        return np.array(STATUSES)[self._per_trait("status")]

    @property
    def n_answered(self) -> Ints:
        return self._per_trait("n_answered")

    @property
    def plausible(self) -> Floats:
        """The plausible values: a first axis of draws, before those of ``theta``."""
        if not (names := [name for name in self.columns if name.startswith("pv")]):
            raise AttributeError("There are no plausible values. Give score the keyword plausible.")
        return np.array([self._per_trait(name) for name in names])

    @property
    def p_aberrant(self) -> Floats:
        """The posterior probability that the respondent was not attentive throughout."""
        return self._per_respondent("p_aberrant")

    @property
    def aberrance(self) -> Floats:
        """The log-odds of ``p_aberrant``, which still ranks those for whom that rounds to 1."""
        return self._per_respondent("aberrance")

    @property
    def behaviour(self) -> NDArray[np.str_]:
        return self._per_respondent("behaviour")

    @property
    def onset(self) -> Floats:
        """Where the likeliest behaviour began (an early lapse: ended), from 1; NaN if nowhere."""
        return self._per_respondent("onset")

    @property
    def cut(self) -> float | None:
        return self.scorer.cut if isinstance(self.scorer, CutScorer) else None

    @property
    def p_above(self) -> Floats:
        """The posterior probability that the trait lies above the ``cut``."""
        if self.cut is None:
            raise AttributeError("p_above needs a cut score. Give score the keyword cut.")
        return self._per_trait("p_above")

    def tally(self) -> Decisions:
        """The sums behind `decisions`, which add up over batches."""
        if self.cut is None:
            raise InputError("Decisions need a cut score. Give score the keyword cut.")
        return Decisions.of(self.traits, self.cut, self.columns, self.responses.weights)

    def decisions(self) -> "pl.DataFrame":
        """A row per scale: the share ``above`` the cut, with ``accuracy`` and ``consistency``."""
        return self.tally().to_polars()

    @accepts(TableOptions)
    def to_polars(self, **layout: Any) -> "pl.DataFrame":
        """A row per respondent and scale or, with ``wide``, per respondent.

        ``t_scores`` adds ``t_score = 50 + 10 theta`` with its standard error and interval. By
        default, both are as they were given to `score`.
        """
        import polars as pl

        chosen = replace(self.layout, **layout)

        def series(name: str, values: NDArray[Any]) -> pl.Series:
            if labels := {"status": STATUSES, **self.scorer.labels}.get(name):
                return pl.Series(name, labels).gather(values)
            column = pl.Series(name, values, nan_to_null=True)
            kind = {"onset": pl.Int32, "above": pl.Boolean}.get(name)
            return column.cast(kind) if kind else column

        names = ("theta", "se", "lower", "upper", "status", "n_answered")
        by_trait = {n: self.columns[n] if n in self.columns else getattr(self, n) for n in names}
        if self.cut is not None:
            by_trait["above"] = np.where(np.isnan(self.theta), np.nan, self.theta >= self.cut)
            by_trait["p_above"] = self.p_above
        t_columns = {}
        if chosen.t_scores:
            t_columns = {"t_score": t_score(self.theta), "t_se": 10 * self.se}
            t_columns |= {"t_lower": t_score(self.lower), "t_upper": t_score(self.upper)}
        n_traits = len(self.traits)
        by_trait = {n: v.reshape(len(self), n_traits) for n, v in (by_trait | t_columns).items()}
        by_trait |= {n: v for n, v in self.columns.items() if v.ndim == 2 and n not in by_trait}
        personal = [series(n, v) for n, v in self.columns.items() if n not in by_trait]
        if personal:  # a blank row has no behaviour
            blank = np.flatnonzero(np.isnan(self.p_aberrant))
            personal = [column.scatter(blank, None) for column in personal]
        personal += [] if self.responses.extra is None else self.responses.extra.get_columns()
        ids = self.ids
        if chosen.wide:
            middle = [
                series(name, values[:, t]).alias(trait if name == "theta" else f"{trait}_{name}")
                for t, trait in enumerate(self.traits)
                for name, values in by_trait.items()
            ]
        else:
            middle = [series(name, values.ravel()) for name, values in by_trait.items()]
            if n_traits > 1:
                rows, trait = np.divmod(np.arange(len(self) * n_traits), n_traits)
                middle.insert(0, pl.Series("scale", self.traits).gather(trait))
                ids, personal = ids.gather(rows), [column.gather(rows) for column in personal]
        headers = [column.name for column in (ids, *middle, *personal)]
        if clashes := sorted({name for name in headers if headers.count(name) > 1}):
            raise InputError(
                f"The result would have two columns named {listing(clashes)}. Rename the carried "
                "column or the scale."
            )
        return pl.DataFrame([ids, *middle, *personal])

    def _answer_blocks(self) -> Iterator[tuple[Responses, Floats]]:
        for rows in self.responses.blocks(1 << 15):
            yield self.responses.take(rows), self.columns["theta"][rows]

    def _residuals(self, block: Responses, theta: Floats) -> Floats:
        def residual(at: Curves) -> Floats:
            method = self.method
            return weighted.residual(method, at) if isinstance(method, Weighted) else at.residual

        return at_answers(self.items, block, theta, residual)

    def _as_matrix(self, per_answer: Callable[[Responses, Floats], Floats]) -> Floats:
        parts = []
        for block, theta in self._answer_blocks():
            answers = block.answers(block.cell_lookup(self.items))
            part = np.full((len(block), len(self.items)), np.nan)
            item = self.items.item_of_cell[answers.cells]
            part[answers.row_of_answer, item] = per_answer(block, theta)
            parts.append(part)
        return np.concatenate(parts)

    @property
    def residuals(self) -> Floats:
        """Each answer's residual at the score: (respondents, items), NaN without either."""
        return self._as_matrix(self._residuals)

    @property
    def weights(self) -> Floats:
        """Each answer's weight, like ``residuals``. In the mixture: its chance of being good."""
        return self._as_matrix(self.scorer.weights)

    def answers(self) -> "pl.DataFrame":
        """A row per answer, in presented order: ``id, item, category, expected, residual, weight``.

        ``category`` and ``expected`` count from 0, after reversal or keying. The mixture adds
        ``p_bad``, which is one minus the weight. A blank score has no ``expected`` or ``residual``.
        """
        import polars as pl

        items, names, parts = self.items, pl.Series(self.items.names), []
        for block, theta in self._answer_blocks():
            answers = block.answers(block.cell_lookup(items))
            part = {
                "id": block.id_column().gather(answers.row_of_answer),
                "item": names.gather(items.item_of_cell[answers.cells]),
                "category": items.category_of_cell[answers.cells],
                "expected": at_answers(items, block, theta, lambda at: at.mean),
                "residual": self._residuals(block, theta),
                "weight": self.scorer.weights(block, theta),
            }
            parts.append(pl.DataFrame(part, nan_to_null=True))
        table = pl.concat(parts)
        mixture = "p_aberrant" in self.columns
        return table.with_columns(p_bad=1 - pl.col("weight")) if mixture else table

    def take(self, rows: slice | Ints) -> "Scores":
        """The scores of some respondents."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, responses=self.responses.take(rows))

    def counts(self) -> dict[str, int]:
        """How many scores have each status, and how many respondents are likely aberrant."""
        found = np.bincount(self.columns["status"].ravel(), minlength=len(STATUSES))
        counts = dict(zip(STATUSES, found.tolist(), strict=True))
        if "p_aberrant" in self.columns:
            counts["likely aberrant"] = int((self.p_aberrant > 0.5).sum())
        return {name: count for name, count in counts.items() if count}

    def summary(self) -> Summary:
        rows = []
        for t, trait in enumerate(self.traits):
            theta, se = self.columns["theta"][:, t], self.columns["se"][:, t]
            if (scored := ~np.isnan(theta)).any():
                spread = theta[scored].mean(), theta[scored].std(), np.median(se[scored])
                rows.append((trait, f"{scored.sum():,}", *(f"{value:.2f}" for value in spread)))
            else:
                rows.append((trait, "0", "", "", ""))
        return Summary(
            f"{self.method.name} scores of {len(self):,} respondents on {len(self.items)} items",
            ("scale", "scored", "mean", "SD", "median SE"),
            rows,
            [counts_in_words(self.counts())]
            + ([] if self.cut is None else in_words(self.decisions())),
        )


def counts_in_words(counts: Mapping[str, int]) -> str:
    """Word `Scores.counts`, in which statuses count scores and aberrance counts respondents."""
    statuses = ", ".join(f"{counts[name]:,} {name}" for name in STATUSES if name in counts)
    text = f"Scores: {statuses or 'none'}."
    if "uninformative" in counts:
        text += " An uninformative score is blank: too few of its answers can be trusted."
    if aberrant := counts.get("likely aberrant"):
        text += f"\n{aberrant:,} respondent(s) were probably inattentive (p_aberrant above 0.5)."
    return text
