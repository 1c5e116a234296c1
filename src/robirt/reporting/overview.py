"""Can I trust these data? How many are suspect, why, and what that does to the scores."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from robirt.arrays import Bools, Floats, Ints
from robirt.data.matrix import sampled_rows
from robirt.methods import EAP, MAP, Mixture
from robirt.reporting import words
from robirt.reporting.analysis import Analysis
from robirt.scoring.estimate import Status
from robirt.scoring.mixture.verdict import ATTENTIVE, BEHAVIOURS
from robirt.scoring.results import Scores

LARGE_CHANGE = 0.5  # in SDs of the population
_FEWEST = 10  # respondents behind a reliability or a correlation
_ALPHA_ANSWERS = 3_000_000
_BEYOND_CHANCE = 0.01
_ROW_BINS, _FEWEST_IN_BIN = 20, 25


class LikeliestBehaviours(NamedTuple):
    names: list[str]
    code: Ints  # each respondent's, in ``names``
    onset: Floats


class ScaleRow(NamedTuple):
    """NaN stands for too few respondents to tell."""

    scale: str
    n_items: int
    alpha_all: float
    alpha_without_suspects: float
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

    @property
    def beyond_chance(self) -> bool:
        """Whether more are suspect than an honest sample would plausibly give."""
        if (honest_rate := self.honest_rate) is None or not self.n_suspect:
            return False
        return bool(bdtrc(self.n_suspect - 1, self.n, honest_rate) < _BEYOND_CHANCE)

    @cached_property
    def behaviours(self) -> LikeliestBehaviours:
        columns = self.analysis.mixture.columns
        return LikeliestBehaviours(list(BEHAVIOURS), columns["behaviour"], columns["onset"])

    @cached_property
    def grounds(self) -> tuple[list[str], Ints]:
        """The names of the main grounds for suspicion, and each respondent's; -1 for none.

        A behaviour that the mixture names comes first, then the screen's tests in their order.
        """
        screening, (behaviours, behaviour, _) = self.analysis.screening, self.behaviours
        criteria = screening.screener.criteria
        names = [*map(words.behaviour_name, behaviours), *map(words.criterion_name, criteria)]
        raised, ground = screening.raised(), np.full(self.n, -1)
        for place, criterion in reversed(list(enumerate(criteria, len(behaviours)))):
            ground[raised[criterion.name]] = place
        named = raised.get("aberrance", False) & (np.array(behaviours) != ATTENTIVE)[behaviour]
        return names, np.where(named, behaviour, ground)

    @cached_property
    def by_ground(self) -> list[tuple[str, int]]:
        """Each suspect counted once, with the commonest ground first."""
        names, ground = self.grounds
        counts = np.bincount(ground[self.flag], minlength=len(names))
        return [(names[g], int(counts[g])) for g in np.argsort(-counts, kind="stable") if counts[g]]

    @property
    def by_test(self) -> list[tuple[str, int]]:
        screening = self.analysis.screening
        tests = zip(screening.screener.criteria, screening.raised().values(), strict=True)
        return [(words.criterion_name(criterion), int(who.sum())) for criterion, who in tests]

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
    def n_moved(self) -> int:
        """How many respondents have a score that changes by more than ``LARGE_CHANGE``."""
        return int((self._change_in_sds > LARGE_CHANGE).any(axis=1).sum())

    def mean_change(self, suspects: bool, trait: int | slice = slice(None)) -> float:
        changes = self._change_in_sds[self.flag == suspects, trait]
        known = changes[~np.isnan(changes)]
        return float(known.mean()) if known.size else np.nan

    @cached_property
    def scales(self) -> list[ScaleRow]:
        analysis, items = self.analysis, self.analysis.items
        alphas = self._alphas()
        return [
            ScaleRow(
                name,
                int(np.count_nonzero(items.loadings[:, t])),
                *alphas[t],
                empirical_reliability(analysis.classical, t),
                empirical_reliability(analysis.robust, t),
                _correlation(
                    *(s.columns["theta"][:, t] for s in (analysis.classical, analysis.robust))
                ),
                self.mean_change(True, t),
                self.mean_change(False, t),
            )
            for t, name in enumerate(words.scale_names(items))
        ]

    def _alphas(self) -> list[tuple[float, float]]:
        """Cronbach's alpha of each trait's items, with and without the suspects."""
        items, responses = self.analysis.items, self.analysis.responses
        rows = sampled_rows(self.n, _ALPHA_ANSWERS // len(responses.names), 0)
        column = {name: j for j, name in enumerate(responses.names)}
        categories = responses.take(rows).category_matrix()[:, [column[n] for n in items.names]]
        found = []
        for loadings in items.loadings.T:
            own = categories[:, loadings != 0]
            complete = (own >= 0).all(axis=1)
            points, kept = (
                own[complete] * np.sign(loadings[loadings != 0]),
                ~self.flag[rows][complete],
            )
            found.append((cronbach_alpha(points), cronbach_alpha(points[kept])))
        return found


def cronbach_alpha(points: Floats) -> float:
    n, k = points.shape
    if n < _FEWEST or k < 2 or not (total := points.sum(axis=1).var()):
        return np.nan
    return float(k / (k - 1) * (1 - points.var(axis=0).sum() / total))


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
