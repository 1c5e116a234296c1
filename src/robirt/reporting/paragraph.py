"""A methods paragraph for this run, with its references."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

import robirt
from robirt.errors import counted
from robirt.fitting.caveats import learning_group
from robirt.methods import EAP, MAP, WLE, FourPLRobust, Huber, Method, Mixture, Weighted
from robirt.reporting import words
from robirt.reporting.conclusions import CLAIMS
from robirt.reporting.overview import Overview
from robirt.reporting.references import REFERENCES
from robirt.scoring.estimate import Status
from robirt.scoring.mixture.ticks import Formats
from robirt.screening.blind_spots import PersonFit
from robirt.screening.statistic import Null

_MODELS = {
    "rasch": ("the Rasch model", "Rasch, 1960"),
    "1pl": ("the one-parameter logistic model", "Birnbaum, 1968"),
    "2pl": ("the two-parameter logistic model", "Birnbaum, 1968"),
    "3pl": ("the three-parameter logistic model", "Birnbaum, 1968"),
    "4pl": ("the four-parameter logistic model", "Barton & Lord, 1981"),
    "grm": ("the graded response model", "Samejima, 1969"),
    "pcm": ("the partial credit model", "Masters, 1982"),
    "gpcm": ("the generalized partial credit model", "Muraki, 1992"),
}
_TESTS: dict[str, tuple[str, ...]] = {
    "lz_star": ("the person-fit statistic lz*", "Snijders, 2001", "Sinharay, 2016"),
    "person_fit": ("the person-fit statistic lz*", "Snijders, 2001", "Sinharay, 2016"),
    "long_run": ("the longest run of identical answers", "Meade & Craig, 2012"),
    "aberrance": ("the odds of inattention under a mixture model",),
    "abias": ("|ABIAS|", "Jia et al., 2019"),
    "abias_rule": ("|ABIAS|", "Jia et al., 2019"),
    "longstring": ("the longest run of identical answers", "Meade & Craig, 2012"),
    "speed": ("speed in the lognormal response-time model", "van der Linden, 2006"),
    "time_fit": ("person fit of the response times", "van der Linden, 2006"),
    "rapid_guesses": ("the number of rapid guesses",),
    "preknowledge": ("the signed likelihood-ratio test of preknowledge", "Sinharay, 2017"),
    "similarity": ("answer similarity", "van der Linden & Sotaridona, 2006"),
    "duration": ("the total time",),
    "duplicate": ("duplicated answer patterns",),
}


@dataclass
class Paragraph:
    overview: Overview
    _cited: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        parts = self._items(), self._scores(), self._screen(), self._outcome(), self._conclusions()
        self.text = " ".join(sentence for part in parts for sentence in part)
        self.references = sorted((REFERENCES[key] for key in self._cited), key=str.lower)

    def __str__(self) -> str:
        return "\n\n".join([self.text, "\n".join(self.references)])

    def _people(self, n: int) -> str:
        return counted(n, self.overview.analysis.terms.person)

    def _citing(self, phrase: str, *keys: str) -> str:
        self._cited.update(keys)
        return f"{phrase} ({'; '.join(sorted(keys, key=str.lower))})" if keys else phrase

    def _items(self) -> list[str]:
        analysis = self.overview.analysis
        items, fit, n_traits = analysis.items, analysis.calibration, len(analysis.items.traits)
        scales = f" on {n_traits} {'' if items.is_separable else 'correlated '}scales"
        if items.has_cross_loadings:
            scales = f" that measure {n_traits} traits, with cross-loadings,"
        counts = Counter(item.model for item in items)
        models = [
            self._citing(*_MODELS[model]) + f" for {counted(n, 'item')}" * (len(counts) > 1)
            for model, n in counts.items()
        ]
        sentences = [
            f"The answers of {self._people(self.overview.n)} to "
            f"{counted(len(items), 'item')}{scales * (n_traits > 1)} were analysed with "
            f"robirt {robirt.__version__}, under {words.joined(models)}."
        ]
        if (missing := 1 - analysis.answered_share.mean()) > 0:
            share = f"{missing:.1%}" if missing >= 0.0005 else "less than 0.1%"
            sentences.append(f"Missing answers ({share}) were left out of the likelihood.")
        if (filled := analysis.responses.filled) is not None and filled.any():
            sentences.append(f"We scored {counted(int(filled.sum()), 'blank answer')} as wrong.")
        if fit is None:
            return [*sentences, "Item parameters were fixed at given values."]
        how = self._citing("marginal maximum likelihood", "Bock & Aitkin, 1981")
        sentences.append(
            f"Item parameters were estimated from {self._people(fit.n_respondents)} by {how}"
            + ", with each weighted by their probability of having been attentive" * fit.robust
            + "."
        )
        if analysis.responses.weights is not None:
            sentences.append("The fit used sampling weights; the counts below are unweighted.")
        if fit.priors:
            sentences.append("Some item parameters had prior distributions.")
        if fit.set_aside:
            sentences.append(f"We set aside {counted(len(fit.set_aside), 'constant item')}.")
        return sentences

    def _method(self, method: Method) -> str:
        match method:
            case Mixture():
                analysis = self.overview.analysis
                kinds = ["attentive answering", "lapses", "straight-lining"]
                if Formats(analysis.items, analysis.responses).has_reversals:
                    kinds.append("missed reversals")
                return (
                    "expected a posteriori estimates that discount answers by their probability of "
                    f"being inattentive, under a mixture model of {words.joined(kinds)}"
                )
            case Weighted():
                weights = "Huber" if isinstance(method, Huber) else "bisquare"
                residual = f", {method.residual} residuals" if method.residual else ""
                phrase = (
                    f"robust estimates with {weights} weights, tuning constant {method.tuning:g}"
                )
                return self._citing(
                    phrase + residual, "Filonczuk & Cheng, 2025", "Schuster & Yuan, 2011"
                )
            case FourPLRobust():
                phrase = (
                    f"4PLM-Robust estimates with p* = {method.p_star:g}, p** = "
                    f"{method.p_star_star:g} and {method.options} options"
                )
                return self._citing(phrase, "Jian et al., 2021")
            case EAP():
                return self._citing(
                    "ordinary expected a posteriori estimates", "Bock & Mislevy, 1982"
                )
            case WLE():
                return self._citing("weighted likelihood estimates", "Warm, 1989")
        return (
            "maximum "
            + ("a posteriori" if isinstance(method, MAP) else "likelihood")
            + " estimates"
        )

    def _scores(self) -> list[str]:
        analysis = self.overview.analysis
        items, (low, high) = analysis.items, analysis.scores.scorer.bounds
        sentences = [f"Scores were {self._method(analysis.method)}."]
        sentences.append(f"They were confined to [{low:g}, {high:g}].")
        if isinstance(analysis.method, Mixture | EAP | MAP):
            means, sds = items.trait_mean, items.trait_sd
            sentences.append(f"The prior was normal with mean {_span(means)} and SD {_span(sds)}.")
        if at_bound := int((analysis.scores.columns["status"] == Status.AT_BOUND).sum()):
            sentences.append(f"Of the scores, {at_bound:,} lay at a bound.")
        if self.overview.n_blank(analysis.scores):
            sentences.append(
                f"We left {self.overview.blanks(analysis.scores)} blank, because too few of the "
                "answers could be trusted."
            )
        if no_root := int((analysis.scores.columns["status"] == Status.NO_ROOT).sum()):
            sentences.append(
                f"For {no_root:,}, the equation had no root and a milder estimate was used."
            )
        return sentences

    def _fixed_rules(self) -> dict[str, str]:
        """The rules in use that flag whatever alpha is, by criterion."""
        screener = self.overview.analysis.screening.screener
        least, shortest = screener.options.min_failed or 1, screener.options.min_duration or 0
        rules = {
            "instructed": f"failed at least {counted(least, 'attention check')}",
            "min_duration": f"had a recorded total time below {shortest:g}",
        }
        return {c.name: rules[c.name] for c in screener.criteria if c.name in rules}

    def _screen(self) -> list[str]:
        overview, screener = self.overview, self.overview.analysis.screening.screener
        rules = self._fixed_rules()
        tested = [c for c in screener.criteria if c.name not in rules]
        named = (_TESTS.get(c.name, (c.name.replace("_", " "),)) for c in tested)
        tests = words.joined([self._citing(*test) for test in dict.fromkeys(named)])
        options, people = screener.options, f"{overview.analysis.terms.person.title()}s"
        if not tested:
            sentences = []
        elif overview.alpha is None:
            sentences = [f"{people} were screened by {tests}, with the rule {options.abias_rule}."]
        else:
            sentences = [
                f"{people} were screened by {tests}, at a nominal overall false-positive rate "
                f"of at most {100 * overview.alpha:g}%.",
                *self._cut_offs(),
            ]
        outside = ", outside that rate" * bool(tested and overview.alpha)
        if who := " or ".join(rules.values()):
            sentences.append(f"By a fixed rule{outside}, we flagged everyone who {who}.")
        if screener.omits_similarity:
            sentences.append(f"{people}' answers were not compared with one another.")
        if evidence := words.joined(overview.analysis.further_evidence):
            sentences.append(f"Besides the answers, the mixture model weighed {evidence}.")
        found = f"The screen flagged {self._people(overview.n_suspect)}"
        alone = f", {overview.n_by_rule_alone:,} of them by a fixed rule alone"
        sentences.append(
            f"{found} ({overview.n_suspect / overview.n:.1%}){alone * bool(rules and tested)}."
        )
        if grounds := [f'"{g[0].lower()}{g[1:]}" (n = {n:,})' for g, n in overview.by_ground[:3]]:
            main = "commonest grounds, which overlap, were" if len(grounds) > 1 else "ground was"
            sentences.append(f"The {main} {words.joined(grounds)}.")
        if n_unjudged := overview.analysis.screening.counts()["not judged"]:
            sentences.append(
                f"The fit of the answers could not be tested for {self._people(n_unjudged)}, "
                "whose answers were too few or all at one end of the scale."
            )
        caveats = overview.analysis.screening.caveats
        if caveats.majority:
            sentences.append(
                "With so many who seemed inattentive, the others could not be taken as attentive."
            )
        if caveats.ends:
            sentences.append(
                "No scale had items scored in both directions, so answers at one end throughout "
                "were taken as true."
            )
        return sentences

    def _cut_offs(self) -> list[str]:
        screener, sentences = self.overview.analysis.screening.screener, []
        if "aberrance" in screener.shares:
            sentences.append(
                "The mixture flagged only those who were more likely inattentive than not."
            )
        fit = screener.statistics.get("person_fit")
        if "person_fit" in screener.shares and isinstance(fit, PersonFit) and fit.is_widened:
            assert fit.null is not None
            n_answers = self.overview.analysis.answered_share.sum()
            widened = (
                "For differences in consistency, the SD of the null distribution of lz* was "
                f"widened from 1 to {np.sqrt(1 + fit.null.excess * n_answers):.2f} at the mean "
                "number of answers"
            )
            sentences.append(f"{self._citing(widened, 'Efron, 2004')}.")
        if screener.shares.keys() & {"speed", "duration"}:
            group = learning_group(self.overview.analysis.screening.items)
            sentences.append(f"Speed was judged against the median and spread of {group}.")
        if screener.is_fixed:
            sentences.append(
                "A saved model fixed all cut-offs, so no flag depended on the other respondents."
            )
        if any(criterion.null is Null.SIMULATED for criterion in screener.criteria):
            nulls = f"Simulated null distributions (seed {screener.options.seed}) gave cut-offs"
            if screener.null.widened:
                nulls += self._citing(", which were widened for the sample's misfit", "Efron, 2004")
            sentences.append(f"{nulls}.")
        return sentences

    def _outcome(self) -> list[str]:
        overview, analysis = self.overview, self.overview.analysis
        sentences = ["Nobody was excluded for being flagged."] if overview.n_suspect else []
        correlations = np.array([row.correlation for row in overview.scales])
        if np.isfinite(correlations).any():
            n_blank, span = overview.n_blank(analysis.robust), _span(correlations, 3)
            classical, robust = (
                self._method(s.method) for s in (analysis.classical, analysis.robust)
            )
            if analysis.scores is analysis.robust:
                which = "Where neither was blank, the" if n_blank else "The"
                sentences.append(f"{which} scores correlated {span} with {classical}.")
            else:
                blanks = f", which left {overview.blanks(analysis.robust)} blank" * bool(n_blank)
                sentences.append(
                    f"As a check, {classical} correlated {span} with {robust}{blanks}."
                )
        return sentences

    def _conclusions(self) -> list[str]:
        conclusions, sentences = self.overview.analysis.conclusions, []
        if conclusions and conclusions.estimates:
            kinds = {
                c.quantity: CLAIMS[c.quantity].lower()
                for c in conclusions.comparisons
                if c.quantity in CLAIMS
            }
            sentences.append(
                f"We estimated {words.joined([*kinds.values()] or ['means'])} for the traits "
                "themselves by latent regression, with and without carelessness in the model."
            )
        if conclusions and (dif := conclusions.dif):
            sentences.append(
                f"Likelihood-ratio tests found differential functioning by {dif.by} in "
                f"{len(dif.flagged):,} of {counted(dif.to_polars()['p'].count(), 'item')}, at a "
                f"false discovery rate of {100 * dif.alpha:g}%."
            )
        return sentences


def _span(values: np.ndarray, digits: int = 2) -> str:
    low, high = (f"{value:z.{digits}f}" for value in (np.nanmin(values), np.nanmax(values)))
    return low if low == high else f"{low} to {high}"
