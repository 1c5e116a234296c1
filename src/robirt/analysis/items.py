"""Classical item and option analysis, in which respondents weigh as their chance of attention."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.analysis.reliability import ItemMoments
from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Responses
from robirt.errors import listing
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

BLANK = "(blank)"
THIRDS = ("low", "middle", "high")
_CLEAR = 2.5  # standard errors of a correlation


@dataclass(frozen=True, eq=False, repr=False)
class ItemAnalysis(Tabular):
    """The result of `item_analysis`: a table of items, of ``reliability()`` and of ``options()``.

    ``p_attentive`` is each respondent's weight, or None if all count alike.
    """

    responses: Responses
    members: Mapping[str, Ints]  # each scale's places in ``responses.names``
    pretest: frozenset[str]
    p_attentive: Floats | None

    @cached_property
    def _plain_weights(self) -> Floats | None:
        return None if self.responses.weights is None else self.responses.relative_weights

    @cached_property
    def _weights(self) -> Floats | None:
        if self.p_attentive is None:
            return self._plain_weights
        return self.p_attentive * self.responses.relative_weights

    def _blocks(self) -> Iterator[tuple[slice, Responses]]:
        return ((rows, self.responses.take(rows)) for rows in self.responses.blocks(dense=True))

    def _moments(self, weights: Floats | None) -> dict[str, ItemMoments]:
        def blocks(columns: Ints) -> Iterator[tuple[Ints, Floats | None]]:
            for rows, block in self._blocks():
                points = block.category_matrix()
                own = points if len(columns) == points.shape[1] else points[:, columns]
                yield own, None if weights is None else weights[rows]

        return {name: ItemMoments.of(blocks(own), len(own)) for name, own in self.members.items()}

    @cached_property
    def _classical(self) -> dict[str, ItemMoments]:
        return self._moments(self._plain_weights)

    @cached_property
    def _robust(self) -> dict[str, ItemMoments]:
        return self._classical if self.p_attentive is None else self._moments(self._weights)

    def _counted(self, scale: str) -> Floats:
        """1 for each of the scale's items that is in its sum."""
        return np.array(
            [self.responses.names[j] not in self.pretest for j in self.members[scale]], float
        )

    @cached_property
    def _scales(self) -> list[dict[str, Any]]:
        rows = []
        for name in self.members:
            scored = np.flatnonzero(self._counted(name))
            own = self._robust[name].take(scored)
            plain = own if self.p_attentive is None else self._classical[name].take(scored)
            sd = np.sqrt(max(own.sum_variance, 0.0))
            row = {"scale": name, "n_items": len(scored), "alpha": own.alpha, "omega": own.omega}
            row |= {"sd": sd, "sem": sd * np.sqrt(np.clip(1 - own.alpha, 0, 1))}
            rows.append(row | {"classical_alpha": plain.alpha, "classical_omega": plain.omega})
        return rows

    def reliability(self) -> "pl.DataFrame":
        """A row per scale: ``alpha``, ``omega``, and the sum's ``sd`` and error of measurement."""
        return _frame({name: np.array([r[name] for r in self._scales]) for name in self._scales[0]})

    def to_polars(self) -> "pl.DataFrame":
        """A row per item, with its scale's ``alpha`` and ``omega``."""
        names, parts = np.array(self.responses.names), []
        tops = np.array([max(keying.n_categories - 1, 1) for keying in self.responses.keyings])
        n = sum((b.as_ticked().ticked_matrix() != MISSING).sum(axis=0) for _, b in self._blocks())
        for (scale, columns), whole in zip(self.members.items(), self._scales, strict=True):
            own, plain, counted = self._robust[scale], self._classical[scale], self._counted(scale)
            item_rest, alpha_without = own.rest(counted)
            part = {
                "item": names[columns],
                "scale": np.full(len(columns), scale),
                **({"pretest": counted == 0} if self.pretest else {}),
                "n": np.asarray(n)[columns],
                "difficulty": own.mean / tops[columns],
                "sd": np.sqrt(own.variance),
                "item_rest": item_rest,
                "alpha_without": alpha_without,
                "alpha": np.full(len(columns), whole["alpha"]),
                "omega": np.full(len(columns), whole["omega"]),
                "classical_difficulty": plain.mean / tops[columns],
                "classical_item_rest": item_rest if plain is own else plain.rest(counted)[0],
                "classical_alpha": np.full(len(columns), whole["classical_alpha"]),
            }
            parts.append(part)
        return _frame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def _deviations(self, scale: str, block: Responses) -> tuple[Floats, Floats]:
        """(rows, items): the counted answers' points less their item's mean, and 1 for each."""
        points = block.category_matrix()[:, self.members[scale]]
        counted = (points != MISSING) * self._counted(scale)
        return (points - np.nan_to_num(self._robust[scale].mean)) * counted, counted

    def _thirds(self, scale: str, weights: Floats) -> Ints:
        """Each respondent's third by their mean deviation. Ties stay together."""
        totals = [
            [part.sum(axis=1) for part in self._deviations(scale, b)] for _, b in self._blocks()
        ]
        total, n = np.concatenate(totals, axis=1)
        levels, level = np.unique(np.round(total / np.maximum(n, 1), 9), return_inverse=True)
        people = np.bincount(level, weights * (n > 0), len(levels))
        middle = (people.cumsum() - people / 2) / max(people.sum(), 1e-300)
        return np.minimum(middle * len(THIRDS), len(THIRDS) - 1).astype(int)[level]

    def _option_sums(self, scale: str, n_options: Ints) -> tuple[Floats, Floats, Floats]:
        """By (item, option): the count, the weight in each third, and rest scores' moments."""
        columns, width = self.members[scale], n_options.max() + 1
        weights = np.ones(len(self.responses)) if self._weights is None else self._weights
        third, size = self._thirds(scale, weights), len(columns) * (width + 1)
        counts, by_third, moments = (
            np.zeros(size),
            np.zeros(len(THIRDS) * size),
            np.zeros((3, size)),
        )
        for rows, block in self._blocks():
            deviation, counted = self._deviations(scale, block)
            n_others = counted.sum(axis=1, keepdims=True) - counted
            rest = (deviation.sum(axis=1, keepdims=True) - deviation) / np.maximum(n_others, 1)
            ticked = block.as_ticked().ticked_matrix()[:, columns]
            # A blank that counts as wrong is an option of its own, after the item's others.
            ticked = np.where(block.ticked_matrix()[:, columns] != ticked, n_options, ticked)
            cell = ticked + (1 + (width + 1) * np.arange(len(columns)))
            weight = np.broadcast_to(weights[rows, None], cell.shape)
            counts += np.bincount(cell.ravel(), minlength=size)
            by_third += np.bincount(
                (cell + size * third[rows, None]).ravel(), weight.ravel(), len(by_third)
            )
            term = weight * (n_others > 0)
            for moment in moments:
                moment += np.bincount(cell.ravel(), term.ravel(), size)
                term *= rest
        shape = -1, len(columns), width + 1  # each item's first place holds its blanks
        return (
            counts.reshape(shape)[0, :, 1:],
            by_third.reshape(shape)[..., 1:],
            moments.reshape(shape)[..., 1:],
        )

    @cached_property
    def _options(self) -> dict[str, Any]:
        parts = []
        for scale, columns in self.members.items():
            keyings = [self.responses.keyings[j] for j in columns]
            labels = [
                [str(code) for code in (*(keying.categories or ()), BLANK)] for keying in keyings
            ]
            points = [[*keying.scored(), 0] for keying in keyings]
            sizes = np.array([len(own) for own in labels])
            counts, by_third, (weight, first, second) = self._option_sums(scale, sizes - 1)
            with np.errstate(divide="ignore", invalid="ignore"):
                total = weight.sum(axis=1, keepdims=True)
                mean, square = (
                    moment.sum(axis=1, keepdims=True) / total for moment in (first, second)
                )
                chosen = weight / total
                spread = np.sqrt(chosen * (1 - chosen) * (square - mean**2))
                figures = {
                    "n": counts.astype(int),
                    "share": by_third.sum(axis=0) / by_third.sum(axis=(0, 2))[:, None],
                    "pull": np.where(
                        spread > 1e-7, (first / total - chosen * mean) / spread, np.nan
                    ),
                    **dict(
                        zip(THIRDS, by_third / by_third.sum(axis=2, keepdims=True), strict=True)
                    ),
                }
            exists = np.arange(sizes.max()) < sizes[:, None]
            shown = (np.arange(sizes.max()) < sizes[:, None] - 1)[exists] | (counts[exists] > 0)
            part = {
                "item": np.array(self.responses.names)[columns].repeat(sizes),
                "option": np.concatenate(labels),
                "points": np.concatenate(points).astype(int),
            }
            part |= {name: values[exists] for name, values in figures.items()}
            parts.append({name: values[shown] for name, values in part.items()})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def options(self) -> "pl.DataFrame":
        """A row per option: its ``share``, its ``pull``, and its share in each third by ability.

        ``pull`` is the correlation of choosing it with the score on the other items.
        """
        return _frame(self._options)

    def _attractive_distractors(self) -> list[str]:
        """The wrong options that abler respondents clearly prefer, and more than the key."""
        table, found = self._options, []
        keyed = zip(self.responses.names, self.responses.keyings, strict=True)
        for name in (name for name, keying in keyed if keying.key is not None):
            own = table["item"] == name
            pull, right = np.nan_to_num(table["pull"][own]), table["points"][own] == 1
            least = max(pull[right].max(initial=0), _CLEAR / np.sqrt(max(table["n"][own].sum(), 1)))
            found += [
                f"{option} on {name}"
                for option in table["option"][own][pull > least]
                if option != BLANK
            ]
        return found

    def summary(self) -> Summary:
        figures = ["alpha", "omega"] + ["classical_alpha"] * (self.p_attentive is not None)
        rows = [
            (
                row["scale"],
                str(row["n_items"]),
                *(f"{row[f]:.3f}".replace("nan", "") for f in figures),
            )
            for row in self._scales
        ]
        table, notes = self.to_polars(), []
        if self.p_attentive is not None:
            share = 1 - np.average(self.p_attentive, weights=self._plain_weights)
            notes.append(f"{share:.1%} seem inattentive, and count only in the classical figures.")
        if against := table["item"].to_numpy()[table["item_rest"].to_numpy() < 0].tolist():
            notes.append(f"Negative item-rest correlations: {listing(against, 20)}.")
        if distractors := self._attractive_distractors():
            notes.append(
                f"Check the key. Abler respondents prefer option {listing(distractors, 20)}."
            )
        return Summary(
            f"Item analysis of {table.height:,} items on {len(self.responses):,} respondents",
            ("scale", "items", *(figure.replace("_", " ") for figure in figures)),
            rows,
            notes,
        )


def _frame(columns: Mapping[str, Any]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(dict(columns), nan_to_null=True)
