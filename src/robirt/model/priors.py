"""Every prior of the mixture, with its reason. All else about it is learned from the sample.

Shares and rates have Dirichlet or beta priors: a mean, and a weight in observations.
"""

from robirt.model.attention import PATTERNS, Attention, Habit, Hypothesis, Style
from robirt.model.indicators import Indicators

# Unscreened surveys typically lose about a tenth of their respondents to carelessness, and
# attention runs out more often than it arrives.
SHARES = {
    Hypothesis.ATTENTIVE: 0.9,
    Hypothesis.THROUGHOUT: 0.03,
    Hypothesis.LATE: 0.03,
    Hypothesis.EARLY: 0.01,
    Hypothesis.SOME_SCATTERED: 0.015,
    Hypothesis.MOST_SCATTERED: 0.005,
    Hypothesis.MISSED_REVERSALS: 0.01,
}

# A coarse grid over the ways in which honest people differ. A sample decides how common each is.
STYLES = (
    Style(0.16),
    Style(0.04, consistency=1.6, guesses=True),
    Style(0.04, consistency=0.6),
    Style(0.06, extremity=-1.5, guesses=True),
    Style(0.06, extremity=1.5),
    Style(0.02, extremity=3.2, guesses=True),
    Style(0.06, favouritism=0.25, extremity=-1.5),
    Style(0.06, favouritism=0.25, guesses=True),
    Style(0.04, favouritism=0.25, extremity=2.0),
    Style(0.02, favouritism=0.5, extremity=-1.5),
    Style(0.02, favouritism=0.5),
    Style(0.02, favouritism=0.5, extremity=2.0),
    # People who are low, or high, on every scale. They make floors and general factors.
    Style(0.05, level=-1.3),
    Style(0.05, level=1.3),
    # The benefit of the doubt. However rare a true extreme is, its rarity is no evidence against
    # the one who reports it, so these keep far more weight than any habit that looks the same.
    Style(0.15, level=-4.0, guesses=True, reserved=0.15),
    Style(0.15, level=4.0, reserved=0.15),
)
EXTREME_SD = 2.0  # of the traits in those last two styles, in SDs: any degree of extremity
# Where no item is reversed, being extreme on every scale alike looks most like a habit. That is
# then an honest explanation of its own, which weighs as much as all the others together.
GENERAL_EXTREME = 1.0

# Careless people mostly favour a few neighbouring options. Some spread their ticks evenly, some
# repeat one option, often an end or the middle, and a few draw a pattern.
HABITS = (
    *(Habit(0.1, centre, width=0.5) for centre in (-1.0, -0.5, 0.0, 0.5, 1.0)),
    Habit(0.15, concentration=1.0),
    Habit(0.15, concentration=30.0),
    Habit(0.08, concentration=0.02, straight=True),
    *(Habit(0.02, centre, 0.15, 0.1, straight=True) for centre in (-1.0, 0.0, 1.0)),
    Habit(0.03, concentration=1.0, repetition=0.9, straight=True),
    *(Habit(0.01, concentration=30.0, pattern=name, repetition=0.95) for name in PATTERNS[1:]),
)
HABIT_FLOOR = 0.01  # beside the bell's height of 1: no habit rules an option out

# A person's favourite options are those of their other ratings, by Laplace's rule.
FAVOURITE_TICKS = 1.0

# Most scales' poles are opposites, so few people's reversed items have a level of their own. On
# a scale of moods, where one can be neither tense nor calm, a sample raises that to over a half.
WORDING = 0.02
MISSED_REVERSAL = 0.8  # whoever misses reversals misses most of them
MOST_CHANCE = 0.5  # an item has at least two options

# A rapid guesser rushes any share of the answers, and now and then lingers over a guess.
RAPID_ANSWERS = (0.1, 0.25, 0.5, 1.0)
UNHURRIED_GUESSES = 0.05
RUSHING = 0.05  # a run of rapid answers is seldom attentive, unless the sample's answers say so

# Attentive people fail a check now and then, and a habit often happens to pass it.
CHECK_FAILURE = (0.03, 0.6)
HARD_CHECKS = 0.1  # the share of checks that mislead the attentive too, at any rate
SKIMMING = 0.03  # like a habit throughout; so one failed check alone does not convict
UNPLACED_REACH = 0.5  # the chance that a partial lapse covers a check whose place is unknown

# Log times, in SDs: Huber's constant for single times, and the range of a person's mean.
PACE_CLIP, MOST_SLOWNESS = 1.0, 3.0
BREAK = 4.0  # SDs beyond the usual time: an interruption, which says nothing of item or person
# In real samples, the answers show about two in five of those who are known to have been careless.
UNSEEN_LAPSES = 1.5

ATTENTION = Attention(
    shares=tuple(SHARES.get(hypothesis, 0.0) for hypothesis in Hypothesis),
    styles=STYLES,
    habits=HABITS,
    late_onsets=(0.1,) * 10,  # a lapse can begin, or end, anywhere
    early_ends=(0.1,) * 10,
    carry_over=(0.05, 0.05, 0.05, 0.05),  # small, but a sample can raise it
    level_change=0.02,  # likewise
    chance=0.25,  # four options are the commonest
    rapid=(0.5, 0.01),  # a lapse is as likely quick as not; attentive people rarely rush
    false_alarms=0.02,
    indicators=Indicators(SKIMMING, RUSHING),
)

# What the priors weigh. A sample of a few hundred outweighs them, and one of ten does not.
LAPSES = 30.0  # where lapses begin and end
RESPONDENTS = 30.0  # the hypotheses' shares, ``level_change``, ``wording``, false alarms, checks
CLASS_MEMBERS = 10.0  # the shares of styles, habits and rapid guessers; a trait's mean and SD
STYLE_MEMBERS = 5.0  # the mean of a trait within one style
LOG_ODDS_SD = 1.0  # of the weights of pace and pages, around 0, and of the logs of those odds
ANSWERS = 10.0  # ``carry_over``, ``chance``, and each item's missed reversals and distractors

# No item model is exactly true, and in a large sample its slight misfit would pass for widespread
# mild inattention. So attentiveness gets this many pseudo-respondents for each real one.
MISFIT_ALLOWANCE = 0.15

# Occam's window (Madigan and Raftery, 1994), at its usual width: a partial lapse that is twenty
# times less likely than attentiveness is dropped. A lapse on one or two answers can never be ruled
# out, so it would otherwise move every score a little and blur the ranking of the attentive.
# Where no item is reversed, a worse symptom or a weak start can mimic a lapse. One then moves the
# score only if it is twenty times *likelier* than attentiveness.
OCCAM_WINDOW = 20.0

# A score is left blank when under a third of its answers are good, and its squared error is over
# 70% of the population's variance: a reliability of 0.3, about what one fair item gives.
FEWEST_GOOD, UNINFORMATIVE_VARIANCE = 1 / 3, 0.7
