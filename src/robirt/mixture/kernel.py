"""The joint posterior of a respondent's traits and behaviour.

Given the behaviour, scales are independent, so its likelihood is a product of one-dimensional
sums over nodes. There are four kinds of hypothesis, and the kernel knows no more about them:

- attentive: every answer follows ``p``;
- scattered: each answer is, at a fixed rate, a draw from the first blind style;
- a variant: every answer follows another table of curves;
- a stretch: the last, the first or all of the answers follow a blind style, and the rest ``p``.
"""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel

N_RATES = 3
N_STYLES = 2  # random, straight
LATE, EARLY = 0, 1
MOMENTS, DETAILS, COUNTS = range(3)  # how much to work out

_TINY = 1e-280  # added to running products, to keep them clear of slow subnormal numbers
_NEGLIGIBLE = 1e-10
_BENEFIT_OF_DOUBT = 25.0  # log-odds for attentiveness when every answer is at its trait's one end


class Tables(NamedTuple):
    """Curves at the nodes, and the shares of the hypotheses. With no ``rates``, all are attentive."""

    nodes: Floats
    p: Floats  # (cells, nodes), at least 1e-15
    variants: Floats  # (variants, cells, nodes)
    good: Floats  # like ``variants``: the chance that the answer came from ``p``
    rates: Floats
    shares: Floats  # attentive, each rate, each variant, then each style throughout
    stretch_shares: Floats  # (late and early, styles, bins of length)
    scale_of_cell: Ints
    trait_of_cell: Ints
    end_of_cell: Ints  # bits: 1 unless the answer is the trait's lowest, 2 unless its highest
    format_of_cell: Ints  # answers can echo one another only within a format
    context_of_cell: Ints  # the answer's place in ``log_style`` when it follows no other
    context_step: Ints  # added to the next answer's context
    log_style: Floats  # (styles, contexts)


class Posterior(NamedTuple):
    mean: Floats  # (rows, scales)
    variance: Floats
    log_likelihood: Floats  # (rows,)
    aberrance: Floats  # log-odds against attentiveness
    weights: Floats  # (rows, hypotheses): as in ``shares``, then late and early by style
    length: Ints  # (rows, stretches): the likeliest number of answers in each
    p_random: Floats  # (answers,), from DETAILS on: the chance of the first blind style
    p_bad: Floats
    counts: Floats  # (1 + variants, cells, nodes), with COUNTS: good answers, then each variant's
    stretch_counts: Floats
    context_counts: Floats


@helper
def _set_prior(out: Floats, nodes: Floats, mean: float, variance: float) -> None:
    """Normal weights, built outwards from the middle by ratios, which spares an ``exp`` a node."""
    step = nodes[1] - nodes[0]
    middle = min(max(int((mean - nodes[0]) / step + 0.5), 0), len(nodes) - 1)
    shrink = math.exp(-step * step / variance)
    out[middle] = total = 1.0
    for direction in (1, -1):
        ratio = math.exp(-step * (direction * (nodes[middle] - mean) + step / 2) / variance)
        value = 1.0
        for g in range(middle + direction, len(nodes) if direction > 0 else -1, direction):
            value = value * ratio + _TINY
            ratio = max(ratio * shrink, 1e-20)
            out[g] = value
            total += value
    for g in range(len(nodes)):
        out[g] *= 1.0 / total


@helper
def _filter(
    tables: Tables, cells: Ints, side: int, prior: Floats, filters: Floats, predictive: Floats,
    running: Floats, latest: Ints,
) -> None:  # fmt: skip
    """Go through the answers from the end that a stretch on ``side`` leaves alone.

    After k answers, ``filters[k - 1] / predictive[k - 1]`` is the posterior of the last one's scale
    and ``running[k]`` their log-likelihood.
    """
    n = len(cells)
    latest[:] = -1
    running[0] = 0.0
    for k in range(n):
        cell = cells[k if side == LATE else n - 1 - k]
        scale = tables.scale_of_cell[cell]
        last = latest[scale]
        before, after, p = prior[scale] if last < 0 else filters[last], filters[k], tables.p[cell]
        factor, total = 1.0 if last < 0 else 1.0 / predictive[last], 0.0
        for g in range(len(p)):
            value = before[g] * p[g] * factor + _TINY
            after[g] = value
            total += value
        predictive[k], latest[scale] = total, k
        running[k + 1] = running[k] + math.log(total)


@helper
def _rescale(values: Floats) -> float:
    total = 0.0
    for g in range(len(values)):
        total += values[g]
    for g in range(len(values)):
        values[g] = values[g] * (1.0 / total) + _TINY
    return total


@helper
def _run_products(
    tables: Tables, cells: Ints, blind: Floats, prior: Floats, states: Floats, log_like: Floats,
    seen: Ints,
) -> None:  # fmt: skip
    """Each scattered or variant hypothesis: its posteriors in ``states``, and its log-likelihood."""
    n_scales, n_states, n_nodes = states.shape
    seen[:] = 0
    log_like[:] = 0.0
    for scale in range(n_scales):
        for h in range(n_states):
            for g in range(n_nodes):
                states[scale, h, g] = prior[scale, g]
    for t in range(len(cells)):
        scale = tables.scale_of_cell[cells[t]]
        p = tables.p[cells[t]]
        for h in range(N_RATES):
            state, keep, lapse = states[scale, h], 1 - tables.rates[h], tables.rates[h] * blind[t]
            for g in range(n_nodes):
                state[g] = state[g] * (keep * p[g] + lapse) + _TINY
        for h in range(N_RATES, n_states):
            state, variant = states[scale, h], tables.variants[h - N_RATES, cells[t]]
            for g in range(n_nodes):
                state[g] = state[g] * variant[g] + _TINY
        seen[scale] += 1
        if seen[scale] % 16 == 0:
            for h in range(n_states):
                log_like[h] += math.log(_rescale(states[scale, h]))
    for scale in range(n_scales):
        for h in range(n_states):
            if seen[scale] % 16:
                log_like[h] += math.log(_rescale(states[scale, h]))


@helper
def _weigh_stretches(
    shares: Floats, likelihood: Floats, n: int, peak: float, counts: Floats
) -> tuple[float, int]:
    """Turn the log-likelihood of each length from 1 to n - 1 into a weight, in place.

    The lengths divide the range 0 to 1 evenly, as do the bins of ``shares``; ``counts`` gets each
    bin's part of the weight. Returns the total and the likeliest length.
    """
    total, best, bins = 0.0, 1, len(shares)
    counts[:] = 0.0
    b, reached, per_length = 0, 0.0, bins / max(n - 1, 1)
    for m in range(1, n):
        value = math.exp(likelihood[m] - peak) if likelihood[m] > peak - 30 else 0.0
        weight, goal = 0.0, m * per_length
        while True:
            upto = min(goal, b + 1.0)
            part = value * shares[b] * (upto - reached)
            counts[b] += part
            weight, reached = weight + part, upto
            if goal <= b + 1.0 or b == bins - 1:
                break
            b += 1
        likelihood[m] = weight
        total += weight
        best = m if weight > likelihood[best] else best
    return total, best


@helper
def _collect(
    tables: Tables, cells: Ints, side: int, kept: Floats, prior: Floats, filters: Floats,
    predictive: Floats, used: Floats, mixed: Floats, counts: Floats,
) -> None:  # fmt: skip
    """Mix the filters into ``mixed``; ``kept[k]`` is the chance that just the first k answers count.

    When the pass reaches an answer, ``mixed`` covers the hypotheses under which it is good.
    """
    n, total = len(cells), 0.0
    used[:] = 0.0
    mixed[:] = 0.0
    for k in range(n - 1, -1, -1):
        cell = cells[k if side == LATE else n - 1 - k]
        scale = tables.scale_of_cell[cell]
        total += kept[k + 1]
        mine = mixed[scale]
        if total - used[scale] > _NEGLIGIBLE:
            weight, after = (total - used[scale]) / predictive[k], filters[k]
            for g in range(len(mine)):
                mine[g] += weight * after[g]
            used[scale] = total
        if len(counts) and total > _NEGLIGIBLE:
            row = counts[cell]
            for g in range(len(mine)):
                row[g] += mine[g]
    for scale in range(len(mixed)):
        weight = total + kept[0] - used[scale]
        for g in range(mixed.shape[1]):
            mixed[scale, g] += weight * prior[scale, g]


@helper
def _share_out(
    tables: Tables, cell: int, blind: float, states: Floats, weights: Floats, counts: Floats
) -> tuple[float, float]:
    """One answer's chance of being a scattered lapse, and of being a variant's bad answer."""
    p, random, other = tables.p[cell], 0.0, 0.0
    for h in range(len(states)):
        state, weight, good = states[h], weights[1 + h], 0.0
        if weight < _NEGLIGIBLE:
            continue
        if h < N_RATES:
            odds = tables.rates[h] * blind / (1 - tables.rates[h])
            if len(counts):
                row = counts[0, cell]
                for g in range(len(p)):
                    part = weight * state[g] * p[g] / (p[g] + odds)
                    row[g] += part
                    good += part
            else:
                for g in range(len(p)):
                    good += weight * state[g] * p[g] / (p[g] + odds)
            random += weight - good
        elif len(counts):
            row = counts[1 + h - N_RATES, cell]
            for g in range(len(p)):
                row[g] += weight * state[g]
        else:
            chance = tables.good[h - N_RATES, cell]
            for g in range(len(p)):
                good += weight * state[g] * chance[g]
            other += weight - good
    return random, other


@helper
def _at_one_end(tables: Tables, cells: Ints, ends: Ints) -> bool:
    """Whether, on each trait, every answer is the lowest or every answer is the highest."""
    ends[:] = 0
    for cell in cells:
        trait = tables.trait_of_cell[cell]
        ends[trait] |= tables.end_of_cell[cell]
        if ends[trait] == 3:
            return False
    return True


@helper
def _blind_terms(
    tables: Tables, cells: Ints, log_factor: Floats, contexts: Ints, sums: Floats, blind: Floats
) -> None:
    """Each answer's context and first-style probability, and running log-sums for each style."""
    sums[:, 0] = 0.0
    for t in range(len(cells)):
        context = tables.context_of_cell[cells[t]]
        if t and tables.format_of_cell[cells[t - 1]] == tables.format_of_cell[cells[t]]:
            context += tables.context_step[cells[t - 1]]
        extra = log_factor[t] if len(log_factor) else 0.0
        contexts[t], blind[t] = context, math.exp(tables.log_style[0, context] + extra)
        for style in range(N_STYLES):
            sums[style, t + 1] = sums[style, t] + tables.log_style[style, context] + extra


@kernel
def posterior(
    tables: Tables, starts: Ints, all_cells: Ints, log_factors: Floats, means: Floats,
    variances: Floats, depth: int, out: Posterior,
) -> None:  # fmt: skip
    """Fill ``out``. The priors are (rows, scales), or (1, scales) for all rows alike.

    ``log_factors``, unless empty, is each answer's own evidence of being blind, such as its time.
    """
    n_scales, n_nodes, longest = means.shape[1], len(tables.nodes), 1
    for i in range(len(starts) - 1):
        longest = max(longest, starts[i + 1] - starts[i])
    lapses = len(tables.rates) > 0
    n_states = len(tables.rates) + len(tables.variants)
    whole, stretches = 1 + n_states, 1 + n_states + N_STYLES
    prior, mixed = np.empty((n_scales, n_nodes)), np.zeros((2, n_scales, n_nodes))
    states, filters = np.empty((n_scales, n_states, n_nodes)), np.empty((2, longest, n_nodes))
    lines = np.zeros((9 + 2 * N_STYLES, max(longest + 1, n_scales)))
    blind, used, predictive, running, kept = lines[0], lines[1], lines[2:4], lines[4:6], lines[6:8]
    by_length, style_sums = lines[9:], np.empty((N_STYLES, longest + 1))
    bin_counts = np.empty((2 * N_STYLES, tables.stretch_shares.shape[2]))
    contexts = np.empty(longest, np.int64)
    marks = np.empty(max(n_scales, out.mean.shape[1], tables.trait_of_cell.max() + 1), np.int64)
    good_counts = out.counts[0] if depth == COUNTS else np.empty((0, 0))

    for i in range(len(starts) - 1):
        first, n = starts[i], starts[i + 1] - starts[i]
        cells, weights = all_cells[first : first + n], out.weights[i]
        if i == 0 or len(means) > 1:
            for scale in range(n_scales):
                _set_prior(prior[scale], tables.nodes, means[i, scale], variances[i, scale])
        _filter(tables, cells, LATE, prior, filters[LATE], predictive[LATE], running[LATE], marks)
        attentive, doubt = running[LATE, n], 0.0
        peak, total, aberrant = attentive, 1.0, 0.0
        weights[0] = 1.0
        kept[:, : n + 1] = 0.0

        if lapses and n:
            doubt = _BENEFIT_OF_DOUBT if _at_one_end(tables, cells, marks) else 0.0
            _filter(
                tables, cells, EARLY, prior, filters[EARLY], predictive[EARLY], running[EARLY], marks
            )
            _blind_terms(tables, cells, log_factors[first : first + n], contexts, style_sums, blind)
            _run_products(tables, cells, blind, prior, states, weights[1:whole], marks)
            peak = attentive + doubt
            for style in range(N_STYLES):
                weights[whole + style] = style_sums[style, n]
                late, early = by_length[style], by_length[N_STYLES + style]
                for m in range(1, n):
                    late[m] = running[LATE, n - m] + style_sums[style, n] - style_sums[style, n - m]
                    if style:  # a straight line's first answer repeats nothing
                        late[m] += tables.log_style[style, tables.context_of_cell[cells[n - m]]]
                        late[m] -= tables.log_style[style, contexts[n - m]]
                    early[m] = running[EARLY, n - m] + style_sums[style, m]
                    peak = max(peak, late[m], early[m])
            for h in range(1, stretches):
                peak = max(peak, weights[h])
            for h in range(1, stretches):
                weights[h] = tables.shares[h] * math.exp(weights[h] - peak)
            for kind in range(2 * N_STYLES):
                shares = tables.stretch_shares[kind // N_STYLES, kind % N_STYLES]
                weights[stretches + kind], out.length[i, kind] = _weigh_stretches(
                    shares, by_length[kind], n, peak, bin_counts[kind]
                )
            for h in range(1, len(weights)):
                aberrant += weights[h]
            log_attentive = math.log(tables.shares[0]) + attentive + doubt - peak
            out.aberrance[i] = math.log(aberrant + 1e-300) - log_attentive
            weights[0] = math.exp(log_attentive)
            total = weights[0] + aberrant
            for h in range(len(weights)):
                weights[h] /= total
            for kind in range(2 * N_STYLES):
                for m in range(1, n):
                    kept[kind // N_STYLES, n - m] += by_length[kind, m] / total
                for b in range(bin_counts.shape[1]):
                    out.stretch_counts[kind, b] += bin_counts[kind, b] / total
            kept[LATE, 0] = weights[whole] + weights[whole + 1]
        kept[LATE, n] = weights[0]
        out.log_likelihood[i] = peak - doubt + math.log(total)

        for side in range(2 if lapses else 1):
            _collect(
                tables, cells, side, kept[side], prior, filters[side], predictive[side], used,
                mixed[side], good_counts,
            )  # fmt: skip
        for scale in range(n_scales):
            mine = mixed[LATE, scale]
            for h in range(n_states if n else 0):
                for g in range(n_nodes):
                    mine[g] += weights[1 + h] * states[scale, h, g]
            mean, square = 0.0, 0.0
            for g in range(n_nodes):
                part = (mine[g] + mixed[EARLY, scale, g]) * tables.nodes[g]
                mean += part
                square += part * tables.nodes[g]
            out.mean[i, scale], out.variance[i, scale] = mean, max(square - mean * mean, 1e-12)

        if lapses and n and depth >= DETAILS:
            # An answer's chance of lying in a stretch changes by one length's weight at each step.
            random = weights[whole] + weights[stretches + N_STYLES]
            straight = weights[whole + 1] + weights[stretches + N_STYLES + 1]
            for t in range(n):
                if t:
                    random += (by_length[0, n - t] - by_length[N_STYLES, t]) / total
                    straight += (by_length[1, n - t] - by_length[N_STYLES + 1, t]) / total
                own = states[tables.scale_of_cell[cells[t]]]
                scattered, other = _share_out(tables, cells[t], blind[t], own, weights, out.counts)
                out.p_random[first + t] = random + scattered
                out.p_bad[first + t] = random + scattered + straight + other
                out.context_counts[contexts[t]] += random + scattered
