"""A slow, plain twin of the mixture (docs/mixture.md). It shares no code with the package.

It reads the values of a fitted model, and judges one respondent at a time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax
from scipy.stats import norm

import plain

HYPOTHESES = ("attentive", "throughout", "late", "early", "some", "most", "missed")
RATES = {"some": 1 / 3, "most": 2 / 3}
PARTIAL = ("late", "early", "some", "most", "missed")
UNCORRECTED = ("failed_checks", "sped_up")
KINDS = (("late",), ("early",), ("some", "most"), ("missed",), ("sped_up",))  # in Occam's window
# The chance that a hypothesis covers a check, unless the check's place settles it.
REACH = dict.fromkeys([*PARTIAL, "sped_up"], 0.5) | RATES | {"throughout": 1}
NAMES = {
    "throughout": ("content_blind", "straight_lining"),
    "late": ("late_lapse", "straight_lining"),
    "early": ("early_lapse", "early_straight_lining"),
    "some": ("scattered_lapses", "scattered_lapses"),
    "missed": ("missed_reversals", "missed_reversals"),
    "failed_checks": ("failed_checks", "failed_checks"),
    "sped_up": ("sped_up", "sped_up"),
}


@dataclass(frozen=True)
class Answer:
    name: str
    position: int  # as shown, from 1
    trait: int
    kind: str  # rating, keyed or unkeyed
    n_options: int
    option: int  # as ticked, from 0
    category: int  # as keyed
    falling: bool  # a higher tick means less of the trait

    @property
    def format(self):
        return self.kind, self.n_options


@dataclass(frozen=True)
class Outcome:
    """Of an attention check."""

    name: str
    failed: bool
    after: int | None  # how many positions of items come before it, if it has a place


@dataclass(frozen=True)
class Result:
    aberrance: float
    p_aberrant: float
    behaviour: str
    onset: float
    theta: np.ndarray
    se: np.ndarray
    blank: np.ndarray
    p_bad: dict
    near_window: bool  # a kind of lapse lies at the edge of Occam's window


class Twin:
    def __init__(self, model, ordered=True, pages=None):
        """``pages`` has each item's page. Without an order, whole pages were shuffled."""
        self.model, self.attention, self.ordered = model, model.attention, ordered
        self.pages, self.indicators = pages, model.attention.indicators
        self.traits = list(model.traits)
        self.yes_no = any(
            i.n_categories == 2 and i.keying.key is None and i.keying.reverse for i in model
        )
        rising = {i.scale for i in model if self.kind(i) == "rating" and not falls(i)}
        self.reversible = {
            i.name for i in model if self.kind(i) == "rating" and falls(i) and i.scale in rising
        }
        shares = dict(zip(HYPOTHESES, self.attention.shares, strict=False))
        if not ordered:
            shares["late"] = shares["early"] = 0.0
        if not self.reversible:
            shares["missed"] = 0.0
        self.shares = {name: share / sum(shares.values()) for name, share in shares.items()}

        # The traits end one SD beyond the two extreme styles.
        means, sds = (
            np.array([getattr(trait, name) for trait in self.attention.traits])
            for name in ("means", "sds")
        )
        extreme = [style.reserved > 0 for style in self.attention.styles]
        self.nodes = np.linspace(
            (means - sds)[:, extreme].min(), (means + sds)[:, extreme].max(), 121
        )
        log_density = norm.logpdf(self.nodes, means[..., None], sds[..., None])
        self.log_population = log_density - logsumexp(log_density, axis=2, keepdims=True)
        wider = sds / [[1 - trait.wording] for trait in self.attention.traits]
        self.log_own_level = log_softmax(
            norm.logpdf(self.nodes, means[..., None], wider[..., None]), 2
        )
        far_out = np.exp(self.log_population[:, extreme]).sum(axis=(0, 1))
        self.log_far_out = np.log(far_out / far_out.sum())
        self.styled = {item.name: self.styled_curves(item) for item in model}

        self.grid = np.linspace(-8, 8, 321)
        self.curves = {item.name: plain.probabilities(item, self.grid) for item in model}

    def kind(self, item):
        if item.keying.key is not None:
            return "keyed"
        return "unkeyed" if item.n_categories == 2 and not self.yes_no else "rating"

    def styled_curves(self, item):
        """S: (categories, styles, nodes)."""
        p = plain.probabilities(item, self.nodes)
        u = np.linspace(-1, 1, len(p))[:, None]
        s = np.stack(
            [p**s.consistency * np.exp(s.extremity * abs(u)) for s in self.attention.styles], 1
        )
        return s / s.sum(axis=0)

    def read(self, shown):
        """``shown`` has an item's name and its tick, or None, for each position."""
        answers = []
        for position, (name, tick) in enumerate(shown, 1):
            if tick is None:
                continue
            item = self.model[name]
            options = item.keying.categories
            category = option = options.index(tick)
            if item.keying.key is not None:
                category = int(tick == item.keying.key)
            elif item.keying.reverse:
                category = len(options) - 1 - option
            trait = self.traits.index(item.scale) if item.scale else 0
            kind, size = self.kind(item), len(options)
            answers.append(Answer(name, position, trait, kind, size, option, category, falls(item)))
        return answers

    def random_tick(self, answer):
        if answer.kind == "unkeyed":
            return self.attention.chance if answer.category else 1 - self.attention.chance
        return 1 / answer.n_options

    def mirror_rate(self, answer):
        return dict(self.attention.missed)[answer.name] if answer.name in self.reversible else 0.0

    def honest_chance(self, answers, j, mirrored=0.0):
        """(styles, nodes)."""
        answer, styles = answers[j], self.attention.styles
        s = self.styled[answer.name]
        if answer.kind != "rating":
            c = self.attention.chance if answer.kind == "unkeyed" else 1 / answer.n_options
            lower = self.model[answer.name].lower
            c = max(c - lower, 0) / (1 - lower) * np.array([[style.guesses] for style in styles])
            if answer.category:
                return (1 - c) * s[1] + c
            ticked = answer.name, str(self.model[answer.name].keying.categories[answer.option])
            pull = {(i, o): pull for i, o, pull in self.attention.distractors}.get(ticked, 1)
            return (1 - c) * s[0] * pull / (answer.n_options - 1)

        s = (1 - mirrored) * s[answer.category] + mirrored * s[::-1][answer.category]
        others = [a.option for i, a in enumerate(answers) if i != j and a.format == answer.format]
        f = np.array([[style.favouritism] for style in styles])
        r = (1 - f) * s + f * (others.count(answer.option) + 1) / (len(others) + answer.n_options)

        run = []
        for earlier in reversed(answers[:j] if self.ordered or self.pages else []):
            if not self.ordered and self.pages[earlier.name] != self.pages[answer.name]:
                break
            if (earlier.trait, earlier.format) != (answer.trait, answer.format):
                break
            if run and earlier.category != run[0]:
                break
            run.append(earlier.category)
        if not run:
            return r
        q = self.attention.carry_over[min(len(run), 4) - 1]
        return (1 - q) * r + q * (answer.category == run[0])

    def log_a(self, answers, chances):
        """The log of the mean, over styles and traits, of the product of the ``chances``."""
        joint = self.log_population.copy()
        for answer, chance in zip(answers, chances, strict=True):
            joint[answer.trait] += np.log(chance)
        by_style = np.logaddexp.reduce(joint, axis=2).sum(axis=0)
        return np.logaddexp.reduce(by_style + np.log([s.share for s in self.attention.styles]))

    def log_worded(self, answers, chances):
        """Like ``log_a``, where the reversed items of each scale may have a level of their own."""
        by_pole = np.zeros((2, *self.log_population.shape))
        for answer, chance in zip(answers, chances, strict=True):
            by_pole[int(answer.name in self.reversible), answer.trait] += np.log(chance)
        together = logsumexp(self.log_population + by_pole.sum(axis=0), axis=2)
        apart = logsumexp(
            np.stack([self.log_population, self.log_own_level]) + by_pole, axis=3
        ).sum(axis=0)
        w = np.array([[trait.wording] for trait in self.attention.traits])
        by_style = np.logaddexp(np.log(1 - w) + together, np.log(w) + apart).sum(axis=0)
        return logsumexp(by_style, b=[style.share for style in self.attention.styles])

    def log_extreme(self, chances):
        """Like ``log_a``, with one extreme trait behind all scales."""
        by_style = logsumexp(self.log_far_out + np.log(chances).sum(axis=0), axis=1)
        return logsumexp(by_style, b=[style.share for style in self.attention.styles])

    def habit_logs(self, answers):
        """(answers + 1, habits): the log of each class's share and likelihood, tick by tick."""
        logs = [np.log([habit.share for habit in self.attention.habits])]
        for j in range(len(answers)):
            chances = [self.habit_chance(h, answers[:j], answers[j]) for h in self.attention.habits]
            logs.append(logs[-1] + np.log(chances))
        return np.array(logs)

    def habit_chance(self, habit, earlier, answer):
        if answer.kind == "unkeyed":
            return self.random_tick(answer)
        u = np.linspace(-1, 1, answer.n_options)
        bell = np.exp(-0.5 * ((u - habit.centre) / (habit.width or np.inf)) ** 2) + 0.01
        alpha = habit.concentration * answer.n_options * bell / bell.sum()
        ticks = [a.option for a in earlier if a.format == answer.format]
        chance = (ticks.count(answer.option) + alpha[answer.option]) / (len(ticks) + alpha.sum())
        needed = 1 if habit.pattern == "repeat" else 2
        recent = [a.option for a in earlier[-needed:] if a.format == answer.format]
        if not self.ordered or len(recent) < needed:
            return chance
        continues = answer.option == continuation(habit.pattern, recent, answer.n_options)
        return (1 - habit.repetition) * chance + habit.repetition * continues

    def log_stretch(self, answers, by_habit):
        """H of a late or early lapse."""
        if has_contrast(answers):
            return np.logaddexp.reduce(by_habit)
        return np.log([self.random_tick(answer) for answer in answers]).sum()

    def log_times(self, answers, seconds):
        """By the answer's index: its log time in SDs from the usual, near the person's median."""
        times = self.model.times
        usual = dict(zip(times.names, times.beta, strict=True))
        sd = np.hypot(times.speed_sd, 1 / np.median(times.alpha))
        z = {
            j: (np.log(seconds[a.name]) - usual[a.name]) / sd
            for j, a in enumerate(answers)
            if seconds.get(a.name)
        }
        z = {j: value for j, value in z.items() if value < 4}  # the others are breaks
        median = np.median(list(z.values())) if z else 0.0
        return {j: np.clip(value, median - 1, median + 1) for j, value in z.items()}

    def log_checks(self, name, checks, lapse=()):
        """The checks' likelihood over that if attentive. ``lapse`` has a stretch's answers."""
        rates, total = {check.name: check for check in self.indicators.checks}, 0.0
        for check in checks:
            attentive, careless = rates[check.name].attentive, rates[check.name].careless
            if not check.failed:
                attentive, careless = 1 - attentive, 1 - careless
            reach = REACH[name]
            if lapse and self.ordered and check.after is not None:
                first = lapse[0].position if name == "late" else -np.inf
                last = lapse[-1].position if name == "early" else np.inf
                reach = first <= check.after < last
            total += np.log((reach * careless + (1 - reach) * attentive) / attentive)
        return total

    def log_indicators(self, answers, cuts, onsets, checks, seconds, log_habitual):
        """The log factors on a late and an early lapse at each cut, and on the other hypotheses.

        For those that no answer shows, they are the log-odds themselves.
        """
        w, z = self.indicators.weights, self.log_times(answers, seconds) if seconds else {}
        slowness = np.clip(np.mean(list(z.values())), -3, 3) if z else 0.0
        skimming = np.log(self.indicators.skimming) + log_habitual / len(answers)
        skimming += self.log_checks("throughout", checks) if self.indicators.checks else -np.inf

        def checked(name, lapse=()):
            return np.logaddexp(self.log_checks(name, checks, lapse), skimming)

        late, early, gain = np.zeros(len(cuts)), np.zeros(len(cuts)), 0.0
        for i, m in enumerate(cuts):
            both = w.timed * bool(z) + w.slowness * slowness
            if self.pages:
                new_page = self.pages[answers[m - 1].name] != self.pages[answers[m].name]
                both += w.paged + w.page_break * new_page
            quicker = w.speeding * speeding(z, m)
            late[i] = both + quicker + checked("late", answers[m:])
            early[i] = both - quicker + checked("early", answers[:m])
            gain += onsets[i] * max(np.exp(quicker) - 1, 0)
        pace = w.timed_other * bool(z) + w.slowness_other * slowness
        others = dict.fromkeys(["throughout", "some", "most", "missed"], pace)
        if gain:
            prior = self.shares["late"] / self.shares["attentive"] * np.exp(w.timed)
            others["sped_up"] = np.log(1.5 * prior * gain)
        return (
            late,
            early,
            {h: v + checked(h) for h, v in others.items()} | {UNCORRECTED[0]: skimming},
        )

    def __call__(self, shown, checks=(), seconds=None):
        """``checks`` has the `Outcome` of those answered, and ``seconds`` each item's time."""
        answers = self.read(shown)
        n, attention, shares = len(answers), self.attention, self.shares
        honest = [self.honest_chance(answers, j) for j in range(n)]
        forwards, backwards = self.habit_logs(answers), self.habit_logs(answers[::-1])
        log_h = logsumexp(forwards, axis=1)
        random = np.array([self.random_tick(answer) for answer in answers])
        revealed = np.exp(np.diff(log_h)) if self.ordered and has_contrast(answers) else random
        stray = {"some": random, "most": revealed}

        logs = {"attentive": self.log_a(answers, honest), "throughout": log_h[n]}
        for name, r in RATES.items():
            mixed = [(1 - r) * p + r * h for p, h in zip(honest, stray[name], strict=True)]
            logs[name] = self.log_a(answers, mixed)
        missed = [self.honest_chance(answers, j, self.mirror_rate(answers[j])) for j in range(n)]
        logs["missed"] = self.log_a(answers, missed)

        # A cut at m has m answers before it. Its prior refers to the longest test.
        cuts = list(range(1, n)) if self.ordered else []
        n_gaps = max(max(n, attention.length) - 1, 1)
        onsets = cut_priors(attention.late_onsets, n_gaps)[: len(cuts)]
        ends = cut_priors(attention.early_ends, n_gaps)[: len(cuts)]
        late, early, changed = np.zeros((3, len(cuts)))
        for i, m in enumerate(cuts):
            before, after = self.log_a(answers[:m], honest[:m]), self.log_a(answers[m:], honest[m:])
            late[i] += np.log(onsets[i]) + before + self.log_stretch(answers[m:], backwards[n - m])
            early[i] += np.log(ends[i]) + self.log_stretch(answers[:m], forwards[m]) + after
            changed[i] = np.log(attention.level_change / n_gaps) + before + after
        steady = np.log(1 - attention.level_change * len(cuts) / n_gaps)
        steady += self.log_worded(answers, honest)
        logs["attentive"] = np.logaddexp.reduce([steady, *changed])
        if not self.reversible:
            logs["attentive"] = np.logaddexp(logs["attentive"], self.log_extreme(honest))

        # Whoever stopped before their lapse began gave only attentive answers.
        attentive = shares["attentive"] + shares["late"] * (1 - onsets.sum())
        base = np.log(attentive) + logs["attentive"]
        habitual = np.log(shares["attentive"]) + logs["throughout"] - base
        *factors, others = self.log_indicators(answers, cuts, onsets, checks, seconds, habitual)
        late, early = late + factors[0], early + factors[1]
        logs["late"], logs["early"] = np.logaddexp.reduce(late), np.logaddexp.reduce(early)
        odds = {h: np.log(shares[h]) + logs[h] - base for h in HYPOTHESES[1:] if shares[h]}
        for h in others.keys() & {*odds, *UNCORRECTED}:
            odds[h] = odds.get(h, 0.0) + others[h]
        near_window = False
        for kind in KINDS:
            together = np.logaddexp.reduce([odds.get(h, -np.inf) for h in kind])
            near_window |= abs(together - np.log(1 / 20)) < 0.1
            if together < np.log(1 / 20):
                odds = {h: value for h, value in odds.items() if h not in kind}
        aberrance = logsumexp(list(odds.values()))

        behaviour, onset = "attentive", np.nan
        if aberrance > 0:
            kinds = [("throughout",), *KINDS, ("failed_checks",)]
            name = max(kinds, key=lambda kind: logsumexp([odds.get(h, -np.inf) for h in kind]))[0]
            habits = softmax(forwards[n])
            if name == "late":
                onset = answers[cuts[late.argmax()]].position
                habits = softmax(late) @ softmax(backwards[n - np.array(cuts)], axis=1)
            if name == "early":
                onset = answers[cuts[early.argmax()] - 1].position
                habits = softmax(early) @ softmax(forwards[cuts], axis=1)
            straight = habits @ [habit.straight for habit in attention.habits]
            behaviour = NAMES[name][int(straight > 0.5)]

        partial = {h: odds[h] for h in PARTIAL if h in odds}
        if partial and not self.reversible:
            together = logsumexp(list(partial.values()))
            near_window |= abs(together - np.log(20)) < 0.1
            partial = partial if together >= np.log(20) else {}
        partial["attentive"] = logsumexp([0.0, *(odds.get(h, -np.inf) for h in UNCORRECTED)])

        # Each part is a weight, and for each answer the chances that it is good and bad.
        weights = dict(zip(partial, softmax(list(partial.values())), strict=True))
        good = [(self.ordinary_chance(answer), 0.0) for answer in answers]
        parts = [(weights["attentive"], good)]
        for i, m in enumerate(cuts):
            if "late" in weights:
                parts.append((weights["late"] * softmax(late)[i], good[:m] + [(0, 1)] * (n - m)))
            if "early" in weights:
                parts.append((weights["early"] * softmax(early)[i], [(0, 1)] * m + good[m:]))
        for name in weights.keys() & RATES.keys():
            r = RATES[name]
            own = zip(answers, good, stray[name], strict=True)
            chances = [((1 - r) * p, r * h * (a.kind == "rating")) for a, (p, _), h in own]
            parts.append((weights[name], chances))
        if "missed" in weights:
            chances = []
            for answer, (p, _) in zip(answers, good, strict=True):
                rate = self.mirror_rate(answer)
                mirror = self.curves[answer.name][::-1][answer.category]
                chances.append(((1 - rate) * p, rate * mirror))
            parts.append((weights["missed"], chances))
        theta, variance, p_bad = self.blend(answers, parts)

        # Without a contrast, a steady tick may be the truth. Only random ticks then mean nothing.
        blind = np.exp(odds["throughout"] - np.logaddexp(0, aberrance))
        if not has_contrast(answers):
            blind *= min(np.exp(np.log(random).sum() - log_h[n]), 1)
        p_bad = 1 - (1 - p_bad) * (1 - blind)
        population = np.diag(self.model.trait_covariance)
        variance = (1 - blind) * variance + blind * population
        se = np.sqrt(variance + blind * (theta - self.model.trait_mean) ** 2)
        trait = np.array([answer.trait for answer in answers])
        answered = np.isin(range(len(theta)), trait)
        mostly_bad = [t in trait and p_bad[trait == t].mean() > 2 / 3 for t in range(len(theta))]
        blank = mostly_bad & (se**2 > 0.7 * population)
        blank |= answered & (aberrance > np.log(20)) & (se**2 > population)
        theta[~answered] = np.nan
        by_item = {answer.name: p for answer, p in zip(answers, p_bad, strict=True)}
        return Result(
            aberrance, expit(aberrance), behaviour, onset, theta, se, blank, by_item, near_window
        )

    def ordinary_chance(self, answer):
        p = self.curves[answer.name][answer.category]
        return p / (answer.n_options - 1) if answer.kind == "keyed" and not answer.category else p

    def blend(self, answers, parts):
        """The traits' means and variances, and each answer's chance of being bad."""
        sd = np.sqrt(np.diag(self.model.trait_covariance))
        prior = -0.5 * ((self.grid - self.model.trait_mean[:, None]) / sd[:, None]) ** 2
        blended, p_bad = np.zeros_like(prior), np.zeros(len(answers))
        for weight, chances in parts:
            logs = prior.copy()
            for answer, (good, bad) in zip(answers, chances, strict=True):
                logs[answer.trait] += np.log(good + bad)
            posterior = softmax(logs, axis=1)
            blended += weight * posterior
            for j, (answer, (good, bad)) in enumerate(zip(answers, chances, strict=True)):
                p_bad[j] += weight * np.sum(posterior[answer.trait] * bad / (good + bad))
        mean = blended @ self.grid
        return mean, blended @ self.grid**2 - mean**2, p_bad


def falls(item):
    return item.keying.reverse != (item.slope < 0)


def continuation(pattern, recent, n_options):
    """The option that would continue a pattern after the ``recent`` ticks."""
    if pattern in ("repeat", "alternate"):
        return recent[0]
    step = recent[1] - recent[0]
    if pattern == "cycle":
        return (recent[1] + step) % n_options
    return recent[1] + step if recent[1] + step in range(n_options) else recent[1] - step


def speeding(z, m):
    """How much quicker the answers from m on are, weighted by how evenly the times divide."""
    before, after = [v for j, v in z.items() if j < m], [v for j, v in z.items() if j >= m]
    if not (before and after):
        return 0.0
    share = len(before) / len(z)
    return (np.mean(before) - np.mean(after)) * 2 * np.sqrt(share * (1 - share))


def has_contrast(answers):
    """False for ratings of one trait, all in one direction."""
    contents = {(answer.trait, answer.falling) for answer in answers}
    return len(contents) > 1 or any(answer.kind != "rating" for answer in answers)


def cut_priors(by_tenth, n_gaps):
    """The prior of each gap between answers: the shares of the tenths that it overlaps."""
    tenths = list(pairwise(np.linspace(0, 1, len(by_tenth) + 1)))
    priors = np.zeros(n_gaps)
    for gap, (low, high) in enumerate(pairwise(np.linspace(0, 1, n_gaps + 1))):
        for share, (start, stop) in zip(by_tenth, tenths, strict=True):
            priors[gap] += share * max(min(high, stop) - max(low, start), 0) / (stop - start)
    return priors / priors.sum()
