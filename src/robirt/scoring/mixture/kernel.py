"""The joint posterior of a respondent's traits and behaviour.

Given the behaviour, scales are independent, so its likelihood is a product of one-dimensional sums
over nodes. One pass from each end of the questionnaire gives every position of a lapse at once.
Likelihoods are products, rescaled now and then, so there is no logarithm per answer.
"""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import bare_kernel, helper
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.scoring.mixture.layout import (
    DETAILS,
    N_RATES,
    N_STRETCHES,
    N_STYLES,
    Evidence,
    Posterior,
    Tables,
    Work,
)

_TINY = 1e-280  # added to running products, to keep them clear of slow subnormal numbers
_SMALL, _LOG_SMALL = 1e-100, math.log(1e-100)
_RUN = 8  # so many probabilities can be multiplied between rescalings
_NEGLIGIBLE = 1e-9
_SHIFTS = 2.0  # how often, on average, a shifting trait is drawn anew within a scale
_BENEFIT_OF_DOUBT = 25.0  # log-odds for attentiveness when every answer is at its trait's one end


@helper
def _set_prior(out: Floats, nodes: Floats, mean: float, variance: float) -> None:
    """Normal weights, built outwards from the middle by ratios, which spares an ``exp`` a node."""
    step = nodes[1] - nodes[0]
    middle = min(max(int((mean - nodes[0]) / step + 0.5), 0), len(nodes) - 1)
    shrink = math.exp(-step * step / variance)
    out[middle] = mass = 1.0
    for direction in (1, -1):
        ratio = math.exp(-step * (direction * (nodes[middle] - mean) + step / 2) / variance)
        value = 1.0
        for g in range(middle + direction, len(nodes) if direction > 0 else -1, direction):
            value = value * ratio + _TINY
            ratio = max(ratio * shrink, 1e-20)
            out[g] = value
            mass += value
    _scale(out, 0, len(nodes), 1 / mass)


@helper
def _scale(values: Floats, at: int, n: int, factor: float) -> None:
    for g in range(at, at + n, WIDTH):
        store(values, g, load(values, g) * factor + _TINY)


@helper
def _sort(tables: Tables, cells: Ints, work: Work) -> None:
    edges = work.edges
    edges[:] = 0
    for cell in cells:
        edges[tables.scale_of_cell[cell] + 2] += 1
    for s in range(2, len(edges)):
        edges[s] += edges[s - 1]
    for t in range(len(cells)):
        s = tables.scale_of_cell[cells[t]] + 1
        work.place[edges[s]], work.cell[edges[s]] = t, cells[t]
        edges[s] += 1


@helper
def _filter(tables: Tables, work: Work, side: int) -> float:
    """Take in each scale's answers, forwards (0) or backwards (1). Returns the log-likelihood."""
    n_nodes, log_likelihood = len(tables.nodes), 0.0
    for s in range(len(work.prior)):
        first, last = work.edges[s], work.edges[s + 1]
        source, origin, before = work.prior[s:], 0, 1.0
        for k in range(last - first):
            slot = last - 1 - k if side else first + k
            row, at = work.cell[slot] * n_nodes, (side * work.mass.shape[1] + slot) * n_nodes
            sums = filled(0.0)
            for g in range(0, n_nodes, WIDTH):
                earlier = load(work.filters, origin + g) if k else load(source, g)
                value = earlier * load(tables.p, row + g) + _TINY
                store(work.filters, at + g, value)
                sums += value
            mass = total(sums)
            work.surprise[side, work.place[slot]] = before / mass
            if mass < _SMALL:
                _scale(work.filters, at, n_nodes, 1 / _SMALL)
                mass, log_likelihood = mass / _SMALL, log_likelihood + _LOG_SMALL
            work.mass[side, slot], before, origin = mass, mass, at
        if side == 0:
            log_likelihood += math.log(before)
    return log_likelihood


@helper
def _shifting(tables: Tables, work: Work) -> float:
    """The log-likelihood when the trait shifts. It explains, but does not enter, the score."""
    n_nodes, likelihood, log_part = len(tables.nodes), 1.0, 0.0
    for s in range(len(work.prior)):
        first, last = work.edges[s], work.edges[s + 1]
        chance, kept, anew = min(_SHIFTS / max(last - first, 1), 0.15), 0.0, 1.0
        for slot in range(first, last):
            row, sums = work.cell[slot] * n_nodes, filled(0.0)
            for g in range(0, n_nodes, WIDTH):
                state = load(work.mixed, g) * kept + load(work.prior, s * n_nodes + g) * anew
                state *= load(tables.p, row + g)
                store(work.mixed, g, state)
                sums += state
            mass = total(sums)
            kept, anew = 1 - chance, chance * mass
            if mass < _SMALL:
                kept, anew, log_part = kept / _SMALL, anew / _SMALL, log_part + _LOG_SMALL
        likelihood *= anew / chance if last > first else 1.0
        if likelihood < _SMALL:
            likelihood, log_part = 1.0, log_part + math.log(likelihood)
    return log_part + math.log(likelihood)


@helper
def _products(tables: Tables, work: Work, h: int) -> float:
    """The posteriors under a scattered or variant hypothesis. Returns its log-likelihood."""
    n_scales, n_states, n_nodes = work.states.shape
    likelihood, log_part = 1.0, 0.0
    rate = tables.rates[h] if h < N_RATES else 0.0
    table = (h - N_RATES) * tables.p.size
    for s in range(n_scales):
        at, last = (s * n_states + h) * n_nodes, work.edges[s + 1]
        first, factor, fresh = work.edges[s], 1.0, True
        while fresh or first < last:
            stop, sums = min(first + _RUN, last), filled(0.0)
            for g in range(0, n_nodes, WIDTH):
                state = load(work.prior, s * n_nodes + g) if fresh else load(work.states, at + g)
                product = filled(factor)
                if h < N_RATES:
                    for slot in range(np.uint32(first), np.uint32(stop)):
                        lapse = rate * work.blind[0, work.place[slot]]
                        product *= (
                            load(tables.p, work.cell[slot] * n_nodes + g) * (1 - rate) + lapse
                        )
                else:
                    for slot in range(np.uint32(first), np.uint32(stop)):
                        product *= load(tables.variants, table + work.cell[slot] * n_nodes + g)
                state = state * product + 1e-180
                store(work.states, at + g, state)
                sums += state
            mass = total(sums)
            first, factor, fresh, likelihood = stop, 1 / mass, False, likelihood * mass
            if not _SMALL < likelihood < 1 / _SMALL:
                likelihood, log_part = 1.0, log_part + math.log(likelihood)
        _scale(work.states, at, n_nodes, factor)
    return log_part + math.log(likelihood)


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
def _blind_terms(tables: Tables, cells: Ints, factors: Floats, work: Work) -> None:
    formats, recent = tables.format_of_cell, work.recent
    for cell in cells:
        recent[formats[cell], 0] = recent[formats[cell], 1] = 0
    for t in range(len(cells)):
        alone, factor = tables.context_of_cell[cells[t]], factors[t] if len(factors) else 1.0
        own = formats[cells[t]]
        context = alone + recent[own, 0] * (t > 0 and formats[cells[t - 1]] == own)
        work.contexts[t], work.blind[0, t] = context, tables.styles[0, context] * factor
        for style in range(1, N_STYLES):  # a pattern carries on past items of other formats
            work.blind[style, t] = tables.styles[1, alone + recent[own, style - 1]] * factor
        work.blind[N_STYLES, t] = tables.styles[1, alone] * factor
        recent[own, 1], recent[own, 0] = recent[own, 0], tables.context_step[cells[t]]


@helper
def _stretch_ratios(work: Work, kind: int, n: int) -> float:
    """Set the ratio for each length from 1 to n. Returns the log of their common factor."""
    side, style = kind // N_STYLES, kind % N_STYLES
    blind, start, surprise = work.blind[style], work.blind[N_STYLES], work.surprise[side]
    ratios, running, log_factor = work.ratios[kind], 1.0, 0.0
    for m in range(1, n + 1):
        t = m - 1 if side else n - m
        running = running * (blind[t] * surprise[t]) + _TINY
        ratios[m] = running
        if side == 0:  # the start of a pattern repeats nothing
            for u in range(t, min(t + style, n)):
                ratios[m] *= start[u] / blind[u]
        if running > 1 / _SMALL:
            running, log_factor = running * _SMALL, log_factor - _LOG_SMALL
            for shorter in range(1, m + 1):
                ratios[shorter] = ratios[shorter] * _SMALL + _TINY
    return log_factor


@helper
def _between_bins_and_lengths(shares: Floats, work: Work, n: int, counts: Floats) -> None:
    """Spread the shares over the lengths 1 to n - 1, and pass what those lengths saw to ``counts``.

    Lengths divide the range from 0 to 1 evenly, as the bins do.
    """
    bins = shares.shape[1]
    work.length_prior[:] = 0.0
    for m in range(1, n):
        low, high = (m - 1) * bins / (n - 1), m * bins / (n - 1)
        for b in range(int(low), min(int(high) + 1, bins)):
            overlap = max(min(high, b + 1.0) - max(low, float(b)), 0.0)
            for kind in range(N_STRETCHES):
                work.length_prior[kind, m] += shares[kind, b] * overlap
                counts[kind, b] += shares[kind, b] * overlap * work.length_seen[kind, m]
    work.length_seen[:] = 0.0


@helper
def _weigh(
    tables: Tables, cells: Ints, work: Work, attentive: float, blind: float, out: Posterior, i: int
) -> float:
    """Set row i's weights and ``work.alive``. Returns log(all hypotheses / attentive)."""
    n, weights, logs = len(cells), out.weights[i], work.logs
    whole = 1 + work.states.shape[1]
    stretches = whole + N_STYLES
    doubt = _BENEFIT_OF_DOUBT if _at_one_end(tables, cells, work.ends) else 0.0
    weights[0], logs[0] = tables.shares[0], doubt
    if tables.shifting:
        lead = _shifting(tables, work) - attentive
        steady = (1 - tables.shifting) * math.exp(-max(lead, 0.0))
        shifted = tables.shifting * math.exp(min(lead, 0.0))
        weights[0], logs[0] = weights[0] * (steady + shifted), doubt + max(lead, 0.0)
        out.shifting[i] = shifted / (steady + shifted)
    for h in range(1, whole):
        weights[h], logs[h] = tables.shares[h], _products(tables, work, h - 1) - attentive
    for kind in range(N_STRETCHES):
        mass, best, longest = 0.0, 0.0, 0
        logs[stretches + kind] = 0.0
        if kind < N_STYLES or tables.stretch_shares[kind, 0] > 0:
            logs[stretches + kind] = _stretch_ratios(work, kind, n)
            for m in range(1, n):
                part = work.ratios[kind, m] * work.length_prior[kind, m]
                mass, longest, best = mass + part, m if part > best else longest, max(part, best)
        weights[stretches + kind], out.length[i, kind] = mass, longest
        if kind < N_STYLES:
            weights[whole + kind] = tables.shares[whole + kind] * work.ratios[kind, n]
            logs[whole + kind] = logs[stretches + kind]

    peak, honest, aberrant = doubt, 1e-300, 1e-300
    for h in range(len(weights)):
        logs[h] += blind if 1 <= h <= N_RATES or h >= whole else 0.0
        peak = max(peak, logs[h] if weights[h] > 0 else peak)
    for h in range(len(weights)):
        logs[h] = math.exp(logs[h] - peak) if weights[h] > 0 else 0.0
        weights[h] *= logs[h]
        aberrant += weights[h] * tables.aberrant[h]
        honest += weights[h] * (1 - tables.aberrant[h])
    out.aberrance[i], everything = math.log(aberrant) - math.log(honest), honest + aberrant
    for h in range(len(weights)):
        weights[h] *= 1 / everything

    # From here on, a ratio is that length's posterior probability.
    for side in range(2):
        alive = 0.0 if side else weights[0]
        for m in range(1, n + 1):
            work.alive[side, m - 1 if side else n - m] = alive
            for kind in range(side * N_STYLES, (side + 1) * N_STYLES if m < n else 0):
                seen = work.ratios[kind, m] * (logs[stretches + kind] / everything)
                work.length_seen[kind, m] += seen
                work.ratios[kind, m] = seen * work.length_prior[kind, m]
                alive += work.ratios[kind, m]
    return peak - doubt + math.log(everything)


@helper
def _mix(tables: Tables, work: Work, weights: Floats, n: int, n_sides: int, counts: Floats) -> None:
    """Set ``work.mixed``, and add to ``counts`` the answers that are good outside a stretch."""
    n_scales, n_states, n_nodes = work.states.shape
    for s in range(n_scales):
        first, last = work.edges[s], work.edges[s + 1]
        rest = 1.0
        for side in range(n_sides):  # ``mass`` becomes each filter's weight
            reached = 0.0
            for k in range(last - first):
                slot = first + k if side else last - 1 - k
                alive = work.alive[side, work.place[slot]]
                work.mass[side, slot], reached = (alive - reached) / work.mass[side, slot], alive
            rest -= reached
        for h in range(n_states if n else 0):
            rest -= weights[1 + h]
        for g in range(0, n_nodes, WIDTH):
            mixed = load(work.prior, s * n_nodes + g) * max(rest, 0.0)
            for side in range(n_sides):
                good, origin = filled(0.0), side * work.mass.shape[1] * n_nodes + g
                for k in range(last - first):
                    slot = np.uint32(first + k if side else last - 1 - k)
                    good += load(work.filters, origin + slot * n_nodes) * work.mass[side, slot]
                    if len(counts):
                        at = work.cell[slot] * n_nodes + g
                        store(counts, at, load(counts, at) + good)
                mixed += good
            for h in range(n_states if n else 0):
                mixed += load(work.states, (s * n_states + h) * n_nodes + g) * weights[1 + h]
            store(work.mixed, s * n_nodes + g, mixed)


@helper
def _scattered_part(
    tables: Tables, work: Work, weights: Floats, cell: int, blind: float, counts: Floats
) -> float:
    """The chance that an answer is a scattered lapse. Its good part goes to ``counts``."""
    n_states, n_nodes = work.states.shape[1:]
    at, rates, sums = tables.scale_of_cell[cell] * n_states * n_nodes, tables.rates, filled(0.0)
    for g in range(0, n_nodes, WIDTH):
        p = load(tables.p, cell * n_nodes + g)
        above, below = filled(0.0), filled(1.0)  # a sum of fractions, with one division
        for h in range(N_RATES):
            either = p + blind * rates[h] / (1 - rates[h])
            above = (
                above * either + load(work.states, at + h * n_nodes + g) * weights[1 + h] * below
            )
            below *= either
        good = p * above / below
        sums += good
        if len(counts):
            store(counts, cell * n_nodes + g, load(counts, cell * n_nodes + g) + good)
    return weights[1] + weights[2] + weights[3] - total(sums)


@helper
def _variant_part(tables: Tables, work: Work, weights: Floats, cell: int, counts: Floats) -> float:
    """Add an answer to each variant's ``counts``; without those, return its chance of being bad."""
    n_states, n_nodes = work.states.shape[1:]
    bad = 0.0
    for h in range(N_RATES, n_states):
        if weights[1 + h] > _NEGLIGIBLE:
            at, sums = (tables.scale_of_cell[cell] * n_states + h) * n_nodes, filled(0.0)
            row = (h - N_RATES) * tables.p.size + cell * n_nodes
            for g in range(0, n_nodes, WIDTH):
                state = load(work.states, at + g) * weights[1 + h]
                if len(counts):
                    own = tables.p.size + row + g
                    store(counts, own, load(counts, own) + state)
                else:
                    sums += state * load(tables.good, row + g)
            bad += 0.0 if len(counts) else (weights[1 + h] - total(sums)) * tables.aberrant[1 + h]
    return bad


@helper
def _each_answer(
    tables: Tables, cells: Ints, work: Work, weights: Floats, out: Posterior, first: int
) -> None:
    n, whole = len(cells), 1 + work.states.shape[1]
    random = weights[whole] + weights[whole + 2 * N_STYLES]
    stretched = 1.0
    for h in range(1, whole):
        stretched -= weights[h]
    for t in range(n):
        if t:  # a late lapse may begin here, and an early one have ended
            random += work.ratios[0, n - t] - work.ratios[N_STYLES, t]
        lapse = _scattered_part(tables, work, weights, cells[t], work.blind[0, t], out.counts)
        other = _variant_part(tables, work, weights, cells[t], out.counts)
        out.p_bad[first + t] = stretched - work.alive[0, t] - work.alive[1, t] + lapse + other
        out.context_counts[work.contexts[t]] += random + lapse


@bare_kernel
def posterior(
    tables: Tables, starts: Ints, all_cells: Ints, evidence: Evidence, means: Floats,
    variances: Floats, depth: int, order: Ints, work: Work, out: Posterior,
) -> None:  # fmt: skip
    """Fill ``out``. The priors are (rows, scales), or (1, scales) for all rows alike.

    ``order`` lists the rows with equal numbers of answers together.
    """
    lapses, lengths = len(tables.rates) > 0, -1
    for i in order:
        first, n = starts[i], starts[i + 1] - starts[i]
        cells, weights = all_cells[first : first + n], out.weights[i]
        for s in range(len(work.prior) if lengths < 0 or len(means) > 1 else 0):
            own = i if len(means) > 1 else 0
            _set_prior(work.prior[s], tables.nodes, means[own, s], variances[own, s])
        if n != lengths:
            for size in (lengths, n):
                _between_bins_and_lengths(tables.stretch_shares, work, size, out.stretch_counts)
            lengths = n
        _sort(tables, cells, work)
        n_sides, attentive = 2 if lapses and n else 1, 0.0
        for side in range(n_sides):
            attentive += _filter(tables, work, side) * (side == 0)
        weights[0], out.log_likelihood[i] = 1.0, attentive
        if n_sides == 2:
            _blind_terms(tables, cells, evidence.factors[first : first + n], work)
            blind = evidence.log_priors[i] if len(evidence.log_priors) else 0.0
            out.log_likelihood[i] += _weigh(tables, cells, work, attentive, blind, out, i)
        _mix(tables, work, weights, n, n_sides, out.counts)
        for s in range(len(work.prior)):
            firsts, seconds = filled(0.0), filled(0.0)
            for g in range(0, len(tables.nodes), WIDTH):
                part = load(work.mixed, s * len(tables.nodes) + g) * load(tables.nodes, g)
                firsts += part
                seconds += part * load(tables.nodes, g)
            out.mean[i, s] = total(firsts)
            out.variance[i, s] = max(total(seconds) - total(firsts) ** 2, 1e-12)
        if n_sides == 2 and depth >= DETAILS:
            _each_answer(tables, cells, work, weights, out, first)
    _between_bins_and_lengths(tables.stretch_shares, work, lengths, out.stretch_counts)
