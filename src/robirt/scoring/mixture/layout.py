"""What the mixture's kernel reads and writes.

There are four kinds of hypothesis, and the kernel knows no more about them than this:

- attentive: every answer follows ``p``, at one trait or at one that is now and then drawn anew;
- scattered: each answer is, at a fixed rate, a draw from the random style;
- a variant: every answer follows another table of curves;
- a stretch: the last, the first or all of the answers follow a blind style, and the rest ``p``.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.limits import MAX_CATEGORIES

N_RATES = 3
N_STYLES = 3  # random; repeating the last answer; repeating the one before it
N_STRETCHES = 2 * N_STYLES  # late in each style, then early in each
MOMENTS, DETAILS, COUNTS = range(3)  # how much to work out


class Tables(NamedTuple):
    """Curves at the nodes, and the hypotheses' shares. With no ``rates``, all are attentive."""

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
    p_bad: Floats  # (answers,), from DETAILS on
    counts: Floats  # (1 + variants, cells, nodes), with COUNTS: good answers, then each variant's
    stretch_counts: Floats
    context_counts: Floats


class Work(NamedTuple):
    """Scratch space for one row. Its answers are sorted by scale into *slots*."""

    edges: Ints  # scale s has the slots from edges[s] to edges[s + 1]
    place: Ints  # each slot's place in presented order
    cell: Ints
    ends: Ints  # (traits,)
    recent: Ints  # (formats, 2): the context steps of the last two answers
    contexts: Ints  # (places,), in the random style
    blind: Floats  # (styles + 1, places): each style's probability, then that of a pattern's start
    prior: Floats  # (scales, nodes)
    mixed: Floats  # (scales, nodes): the posterior
    states: Floats  # (scales, scattered and variants, nodes): their posteriors
    filters: Floats  # (2, slots, nodes): the posterior after each answer, forwards and backwards
    mass: Floats  # (2, slots): each filter's sum
    surprise: Floats  # (2, places): 1 / the answer's probability given the earlier, or later, ones
    ratios: Floats  # (stretches, lengths): likelihood relative to attentiveness
    length_prior: Floats  # (stretches, lengths)
    length_seen: Floats
    alive: Floats  # (2, places): the chance that an answer is before a late or after an early lapse
    logs: Floats  # (hypotheses,): the log of the factor that each weight is still missing


def scratch(tables: Tables, n_scales: int, n_traits: int, longest: int) -> Work:
    n_states, n_nodes = len(tables.rates) + len(tables.variants), len(tables.nodes)
    return Work(
        edges=np.zeros(n_scales + 2, np.int64),
        place=np.zeros(longest, np.uint32),
        cell=np.zeros(longest, np.uint32),
        ends=np.zeros(n_traits, np.int64),
        recent=np.zeros((MAX_CATEGORIES + 1, 2), np.int64),
        contexts=np.zeros(longest, np.uint32),
        blind=np.zeros((N_STYLES + 1, longest)),
        prior=aligned_zeros((n_scales, n_nodes)),
        mixed=aligned_zeros((n_scales, n_nodes)),
        states=aligned_zeros((n_scales, n_states, n_nodes)),
        filters=aligned_zeros((2, longest, n_nodes)),
        mass=np.zeros((2, longest)),
        surprise=np.zeros((2, longest)),
        ratios=np.zeros((N_STRETCHES, longest + 1)),
        length_prior=np.zeros((N_STRETCHES, longest + 1)),
        length_seen=np.zeros((N_STRETCHES, longest + 1)),
        alive=np.ones((2, longest)),
        logs=np.zeros(len(tables.aberrant)),
    )
