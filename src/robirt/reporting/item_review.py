"""Which items need a look? Their fit, keys, missed reversals and discounted answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data.matrix import sampled_rows
from robirt.fitting import item_fit
from robirt.fitting.attention import judge_attention
from robirt.fitting.checks.category_analysis import better_keys
from robirt.fitting.checks.components import MOST_ITEMS, Components
from robirt.fitting.em import Specification, solve
from robirt.fitting.notes import WEAK_SLOPE
from robirt.fitting.results import Calibration
from robirt.model.attention import Hypothesis
from robirt.model.model import Model
from robirt.reporting import words
from robirt.reporting.analysis import Analysis
from robirt.reporting.answers import ScoredAnswers
from robirt.reporting.observed import FEWEST_ANSWERS

_FIT_ANSWERS, _TRACED_ANSWERS = 1_000_000, 500_000
_LONGEST_FOR_S_X2 = 400
_OFTEN_MISSED = 0.05  # of the respondents
_GOOD_INFIT, _INFIT_ERRORS = 0.3, 3.0  # the distance from 1 that counts, and in standard errors
_MISFIT_LEVEL = 0.05  # over all the items


class Finding(NamedTuple):
    kind: str
    text: str


KINDS = {
    "key": "Likely key errors",
    "against": "Items that run against their scale",
    "reversal": "Reversals that are often missed",
    "weak": "Items that say little about the trait",
    "misfit": "Items that the model describes less well",
}


@dataclass(frozen=True, eq=False)
class ItemReview:
    """Arrays have one value per item, with NaN for what is unknown."""

    analysis: Analysis

    @cached_property
    def n_answers(self) -> Floats:
        return np.round(self.analysis.answered_share * len(self.analysis.responses))

    def _rows_for(self, n_answers: int) -> int:
        return max(1, int(n_answers / max(self.analysis.answered_share.sum(), 1)))

    @cached_property
    def fit(self) -> dict[str, Floats]:
        """``infit``, ``outfit`` and ``s_x2_p``, with careless answers discounted."""
        analysis, items = self.analysis, self.analysis.items
        found = {name: np.full(len(items), np.nan) for name in ("infit", "outfit", "s_x2_p")}
        if not (enough := self.n_answers >= FEWEST_ANSWERS).any():
            return found
        fit = analysis.calibration or self._given_items_as_fit()
        # S-X2 rests on the summed score of one trait, and is slow on a very long scale.
        if items.has_cross_loadings or np.bincount(items.trait_of_item).max() > _LONGEST_FOR_S_X2:
            solution = fit.solution
            nodes = solution.units[items.trait_of_item, None] * solution.nodes
            squares = item_fit.mean_squares(solution.items, nodes, solution.counts)
            found["infit"], found["outfit"] = squares
        else:
            found = {name: fit.item_fit[name].to_numpy() for name in found}
        return {name: np.where(enough, values, np.nan) for name, values in found.items()}

    def _given_items_as_fit(self) -> Calibration:
        """One E-step, with nothing free, gives the expected counts that the fit statistics need."""
        items = Model.of(self.analysis.mixture.items)
        sample = self.analysis.responses.sample(self._rows_for(_FIT_ANSWERS))
        spec = Specification(frozenset(items.names), most_cycles=1)
        weights = judge_attention(sample, items).p_attentive
        return Calibration(solve(sample, items, spec, "Checking the items", weights), sample)

    @cached_property
    def _scored(self) -> ScoredAnswers:
        mixture = self.analysis.mixture
        return ScoredAnswers.of(
            mixture.take(sampled_rows(len(mixture), self._rows_for(_TRACED_ANSWERS), 0))
        )

    @cached_property
    def discounted(self) -> Floats:
        """The share of each item's answers that the mixture takes for inattentive."""
        return _means(self._scored.item, 1 - self._scored.weight, len(self.analysis.items))

    def lapses_by_position(self, most_points: int) -> tuple[Floats, Floats]:
        """Positions in the questionnaire, pooled if many, and the same share at each."""
        scored = self._scored
        if not (self.analysis.responses.ordered and len(scored.position)):
            return np.zeros(0), np.zeros(0)
        part = (scored.position - 1) // -(-scored.position.max() // most_points)
        seen = np.bincount(part) >= min(FEWEST_ANSWERS, np.bincount(part).max() / 2)
        position = _means(part, scored.position.astype(float), len(seen))
        return position[seen], _means(part, 1 - scored.weight, len(seen))[seen]

    @cached_property
    def missed_reversals(self) -> Floats:
        """The share of respondents who, by the learned mixture, answer each item mirrored."""
        items = Model.of(self.analysis.mixture.items)
        if items.attention is None:
            return np.full(len(items), np.nan)
        rates = dict(items.attention.missed)
        share = items.attention.shares[Hypothesis.MISSED_REVERSALS]
        return share * np.array([rates.get(name, np.nan) for name in items.names])

    @cached_property
    def findings(self) -> dict[int, list[Finding]]:
        """What is amiss with each item that has something, with the gravest items first."""
        items, found = self.analysis.items, [*self._keying_findings()]
        explained = {j for j, _ in found}
        for j, item in enumerate(items):
            if self.missed_reversals[j] >= _OFTEN_MISSED:
                text = f"about {self.missed_reversals[j]:.0%} of respondents miss its reversal"
                found.append((j, Finding("reversal", text)))
            if j in explained:
                continue
            if item.slope < -WEAK_SLOPE and not items.has_cross_loadings:
                doubt = (
                    "is its key wrong"
                    if self.analysis.is_exam
                    else "is its reversal declared rightly"
                )
                text = f"it runs against the other items (slope {item.slope:.2f}): {doubt}?"
                found.append((j, Finding("against", text)))
            elif abs(item.slope) <= WEAK_SLOPE:
                found.append((j, Finding("weak", f"it says little (slope {item.slope:.2f})")))
            elif text := self._misfit(j):
                found.append((j, Finding("misfit", text)))
        by_item: dict[int, list[Finding]] = {}
        for j, finding in sorted(found, key=lambda pair: list(KINDS).index(pair[1].kind)):
            by_item.setdefault(j, []).append(finding)
        return by_item

    def _misfit(self, j: int) -> str:
        infit, p = self.fit["infit"][j], self.fit["s_x2_p"][j]
        noise = _INFIT_ERRORS * np.sqrt(2 / max(self.n_answers[j], 1))
        if abs(infit - 1) > max(_GOOD_INFIT, noise):
            how = "less" if infit > 1 else "more"
            return f"its answers are {how} predictable than modelled (infit {infit:.2f})"
        if p < _MISFIT_LEVEL / len(self.analysis.items):
            return "its answers depart from its curves (S-X²)"
        return ""

    def _keying_findings(self) -> list[tuple[int, Finding]]:
        """What the items' correlations say about their keys, whatever their parameters are."""
        items, responses = self.analysis.items, self.analysis.responses
        column = {name: j for j, name in enumerate(responses.names)}
        found = []
        for trait in range(len(items.traits)):
            own = np.flatnonzero(
                (items.trait_of_item == trait) & (self.n_answers >= FEWEST_ANSWERS)
            )
            if not 2 < len(own) <= MOST_ITEMS:
                continue
            components = Components(responses, [column[items.names[j]] for j in own])
            if components.unrelated or not components.overlapping:
                continue
            better = better_keys(components)
            agreement = components.loadings * np.sign(items.loadings[own, trait])
            opposed = components.salient & (agreement * agreement.sum() < 0)
            for j, is_opposed in zip(own.tolist(), opposed, strict=True):
                item = items[j]
                if item.name in better:
                    option, key = (
                        words.shortened(better[item.name]),
                        words.shortened(item.keying.written_key),
                    )
                    who = self.analysis.terms.person
                    text = f"abler {who}s choose {option} rather than the key, {key}"
                    found.append((j, Finding("key", text)))
                elif is_opposed:
                    text = "its answers run against its slope: check its key or reversal"
                    found.append((j, Finding("against", text)))
        return found


def _means(group: np.ndarray, values: Floats, n_groups: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values, n_groups) / np.bincount(group, minlength=n_groups)
