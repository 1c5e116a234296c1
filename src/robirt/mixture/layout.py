"""What the mixture's kernel reads and writes.

There are four kinds of hypothesis, and the kernel knows no more about them than this:

- attentive: every answer follows ``p``, at one trait or at one that is now and then drawn anew;
- scattered: each answer is, at a fixed rate, a draw from the random style;
- a variant: every answer follows another table of curves;
- a stretch: the last, the first or all of the answers follow a blind style, and the rest ``p``.
"""

from typing import NamedTuple

from robirt.arrays import Floats, Ints

N_RATES = 3
N_STYLES = 3  # random; repeating the last answer; repeating the one before it
N_STRETCHES = 2 * N_STYLES  # late in each style, then early in each
MOMENTS, DETAILS, COUNTS = range(3)  # how much to work out


class Tables(NamedTuple):
    """Curves at the nodes, and the shares of the hypotheses. With no ``rates``, all are attentive."""

    nodes: Floats  # a multiple of 16
    p: Floats  # (cells, nodes), at least 1e-15
    variants: Floats  # (variants, cells, nodes)
    good: Floats  # like ``variants``: the chance that the answer came from ``p``
    rates: Floats
    shares: Floats  # attentive, each rate, each variant, then each style throughout
    shifting: float  # the share of the attentive whose trait is drawn anew, as between subtests
    aberrant: Floats  # 1 or 0 for each of ``Posterior.weights``: a variant can be an honest style
    stretch_shares: Floats  # (stretches, bins of length)
    scale_of_cell: Ints
    trait_of_cell: Ints
    end_of_cell: Ints  # bits: 1 unless the answer is the trait's lowest, 2 unless its highest
    format_of_cell: Ints  # answers can echo one another only within a format
    context_of_cell: Ints  # the answer's place in ``styles`` when it follows no other
    context_step: Ints  # added to the next answer's context
    styles: Floats  # (2, contexts): for the random style, and for those that repeat


class Evidence(NamedTuple):
    """Evidence of blind answers beside the answers themselves, such as times. Empty for none."""

    factors: Floats  # (answers,): on the chance of each answer when it is blind
    log_priors: Floats  # (rows,): added for every hypothesis that has blind answers


class Posterior(NamedTuple):
    mean: Floats  # (rows, scales)
    variance: Floats
    log_likelihood: Floats  # (rows,)
    aberrance: Floats  # log-odds against attentiveness
    shifting: Floats  # the chance of that, given attentiveness
    weights: Floats  # (rows, hypotheses): as in ``shares``, then late and early by style
    length: Ints  # (rows, stretches): the likeliest number of answers in each
    p_random: Floats  # (answers,), from DETAILS on: the chance of the random style
    p_bad: Floats
    counts: Floats  # (1 + variants, cells, nodes), with COUNTS: good answers, then each variant's
    stretch_counts: Floats
    context_counts: Floats
