"""Can I trust these data? How many are suspect, why, and what that does to the scores."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from robirt.analysis.items import ItemAnalysis
from robirt.arrays import Bools, Floats
from robirt.data.matrix import sampled_rows
from robirt.data.times import places
from robirt.errors import counted
from robirt.methods import EAP, MAP, Mixture
from robirt.reporting import words
from robirt.reporting.analysis import Analysis
from robirt.scoring.estimate import Status
from robirt.scoring.mixture.verdict import BEHAVIOURS
from robirt.scoring.results import Scores
from robirt.screening.statistic import Null

LARGE_CHANGE = 0.5  # in SDs of the population
_FEWEST = 10  # respondents behind a reliability or a correlation
_ALPHA_ANSWERS, _MOST_FOR_ALPHA = 3_000_000, 1_000  # the second counts a scale's items
_BEYOND_CHANCE = 0.01
_ROW_BINS, _FEWEST_IN_BIN = 20, 25


class ScaleRow(NamedTuple):
    """NaN stands for too few respondents to tell."""

    scale: str
    n_items: int
    alpha_all: float
    alpha_without_suspects: float
    omega_all: float
    omega_without_suspects: float
    reliability_classical: float
    reliability_robust: float
    correlation: float
    change_suspects: float
    change_others: float


@dataclass(frozen=True, eq=False)
class Overview:
    analysis: Analysis

    @cached_property
    def flag(self) -> Bools:
        return self.analysis.screening.flag

    @property
    def n(self) -> int:
        return len(self.flag)

    @property
    def n_suspect(self) -> int:
        return int(self.flag.sum())

    @property
    def alpha(self) -> float | None:
        """The level of the flag; None under a rule of |ABIAS|."""
        options = self.analysis.screening.screener.options
        return None if options.abias_rule else options.alpha

    @property
    def honest_rate(self) -> float | None:
        """The share of honest respondents that may be flagged, which can be far below alpha."""
        return None if self.alpha is None else self.analysis.screening.screener.honest_rate

    @staticmethod
    def n_blank(scores: Scores) -> int:
        """How many of the scores were left blank although there were answers."""
        return int((scores.columns["status"] == Status.UNINFORMATIVE).sum())

    def blanks(self, scores: Scores) -> str:
        """Their number in words and, where someone has several, of how many people."""
        blank = scores.columns["status"] == Status.UNINFORMATIVE
        n_scores, n_people = int(blank.sum()), int(blank.any(axis=1).sum())
        whose = f" of {counted(n_people, self.analysis.terms.person)}"
        return counted(n_scores, "score") + whose * (n_people < n_scores)

    @cached_property
    def by_rule(self) -> tuple[Bools, Bools]:
        """Whom a fixed rule flags, and whom nothing else does. No error rate covers those."""
        screening = self.analysis.screening
        ruled, tested = np.zeros((2, self.n), bool)
        for criterion, who in zip(
            screening.screener.criteria, screening.raised().values(), strict=True
        ):
            (ruled if criterion.null is Null.RULE else tested)[who] = True
        return ruled, ruled & ~tested

    @property
    def n_by_rule_alone(self) -> int:
        return int(self.by_rule[1].sum())

    @property
    def beyond_chance(self) -> bool:
        """Whether the tests flag more than an honest sample would plausibly give."""
        n_tested = self.n_suspect - self.n_by_rule_alone
        if (honest_rate := self.honest_rate) is None or not n_tested:
            return False
        return bool(bdtrc(n_tested - 1, self.n, honest_rate) < _BEYOND_CHANCE)

    @cached_property
    def by_ground(self) -> list[tuple[str, int]]:
        """How many have each ground, with the commonest first. A suspect can have several."""
        screening = self.analysis.screening
        raised = screening.raised()
        found: dict[str, Bools] = {}
        grounds = [(name, who) for name, who in raised.items() if name != "aberrance"]
        if "aberrance" in raised:
            behaviour = np.where(
                raised["aberrance"], screening.columns["behaviour"].astype(int), -1
            )
            grounds += [(name, behaviour == code) for code, name in enumerate(BEHAVIOURS)]
        for ground, who in grounds:
            name = words.ground_name(ground, self.analysis.is_exam)
            found[name] = found[name] | who if name in found else who
        counts = ((name, int(who.sum())) for name, who in found.items() if who.any())
        return sorted(counts, key=lambda pair: -pair[1])

    @property
    def by_row(self) -> list[tuple[int, int, float]]:
        """The first and last row of each part of the data, and its share of suspects."""
        n_bins = min(_ROW_BINS, self.n // _FEWEST_IN_BIN)
        if n_bins < 4 or not self.n_suspect:
            return []
        edges = np.linspace(0, self.n, n_bins + 1).astype(int).tolist()
        spans = pairwise(edges)
        return [(start + 1, stop, float(self.flag[start:stop].mean())) for start, stop in spans]

    @cached_property
    def _change_in_sds(self) -> Floats:
        sd = self.analysis.mixture.items.trait_sd
        return np.abs(self.analysis.change) / sd

    @property
    def any_change(self) -> bool:
        """Whether any score changes by as much as its last printed digit."""
        return bool((np.abs(self.analysis.change) >= 0.005).any())

    @property
    def n_moved(self) -> int:
        """How many respondents have a score that changes by more than ``LARGE_CHANGE``."""
        return int((self._change_in_sds > LARGE_CHANGE).any(axis=1).sum())

    def mean_change(self, suspects: bool, trait: int | slice = slice(None)) -> float:
        changes = self._change_in_sds[self.flag == suspects, trait]
        known = changes[~np.isnan(changes)]
        return float(known.mean()) if known.size else np.nan

    @cached_property
    def item_analysis(self) -> ItemAnalysis:
        """Of the answers as keyed. Its classical figures are of everyone, and its others leave
        out the suspects."""
        items, responses = self.analysis.items, self.analysis.responses
        rows = sampled_rows(self.n, _ALPHA_ANSWERS // len(responses.names), 0)
        columns = places(items.names, responses.names)
        members = {name: columns[items.trait_of_item == t] for t, name in enumerate(items.traits)}
        members = {name: own for name, own in members.items() if 0 < len(own) <= _MOST_FOR_ALPHA}
        return ItemAnalysis(responses.take(rows), members, frozenset(), 1.0 - self.flag[rows])

    @cached_property
    def scales(self) -> list[ScaleRow]:
        analysis, items = self.analysis, self.analysis.items
        alphas = np.full((len(items.traits), 4), np.nan)
        if (classical := self.item_analysis).members and self.n >= _FEWEST:
            table = classical.reliability()["classical_alpha", "alpha", "classical_omega", "omega"]
            alphas[places([*classical.members], items.traits)] = table.to_numpy()
        if self.n - self.n_suspect < _FEWEST:
            alphas[:, 1::2] = np.nan
        rows = []
        for t, name in enumerate(words.scale_names(items)):
            both = analysis.classical, analysis.robust
            figures = [*alphas[t].tolist(), *(empirical_reliability(s, t) for s in both)]
            figures.append(_correlation(*(s.columns["theta"][:, t] for s in both)))
            figures += [self.mean_change(True, t), self.mean_change(False, t)]
            rows.append(ScaleRow(name, int((items.trait_of_item == t).sum()), *figures))
        return rows


def empirical_reliability(scores: Scores, trait: int) -> float:
    """True over total variance. Shrunken scores vary less than the trait, and the others more."""
    usable = scores.columns["status"][:, trait] == Status.OK
    theta, se = (scores.columns[name][usable, trait] for name in ("theta", "se"))
    if len(theta) < _FEWEST or not (spread := theta.var()):
        return np.nan
    error = np.mean(np.minimum(se, 1e6) ** 2)
    if isinstance(scores.method, Mixture | EAP | MAP):
        return float(spread / (spread + error))
    return float(max(1 - error / spread, 0.0))


def _correlation(x: Floats, y: Floats) -> float:
    both = np.isfinite(x + y)
    if both.sum() < _FEWEST or not (np.ptp(x[both]) and np.ptp(y[both])):
        return np.nan
    return float(np.corrcoef(x[both], y[both])[0, 1])
