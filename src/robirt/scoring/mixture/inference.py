"""Running the kernel on a block: once for separate scales, in sweeps for correlated traits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, aligned_zeros
from robirt.data import Answers
from robirt.engine.quadrature import node_spacing
from robirt.model.items import ItemTable
from robirt.scoring.mixture import kernel
from robirt.scoring.mixture.layout import (
    COUNTS,
    DETAILS,
    MOMENTS,
    N_STYLES,
    Evidence,
    Posterior,
    Tables,
    scratch,
)
from robirt.scoring.multidimensional.projections import Projections
from robirt.scoring.multidimensional.propagation import Propagation

_NO_EVIDENCE = Evidence(np.zeros(0), np.zeros(0))


def mixture_nodes(
    items: ItemTable, n_answers: int | None = None, coarseness: float = 1.4
) -> Floats:
    """Nodes that cover every projection's population, for up to ``n_answers`` answers."""
    projections = Projections.of(items)
    mean, variance = projections.marginals(items.trait_mean, items.trait_covariance)
    reach = np.clip(5.5 * np.sqrt(variance), 5.5, 14.0)
    narrowest = math.sqrt(np.linalg.eigvalsh(items.trait_covariance)[0])
    scales = [items] if items.has_cross_loadings else items.scales.values()
    spacing = coarseness * min(node_spacing(scale, narrowest, n_answers) for scale in scales)
    low, high = (mean - reach).min(), (mean + reach).max()
    return np.linspace(low, high, min(16 * math.ceil((high - low) / spacing / 16), 2048))


class Inference(NamedTuple):
    posterior: Posterior
    mean: Floats  # (rows, traits)
    variance: Floats
    log_likelihood: Floats
    covariance: Floats | None  # (rows, traits, traits), when the traits are not separable


@dataclass(frozen=True)
class Engine:
    """Tables and a population: all that a block needs."""

    tables: Tables
    projections: Projections
    mean: Floats
    covariance: Floats
    separable: bool
    crossed: bool  # the projections are not the traits

    def __call__(
        self, answers: Answers, evidence: Evidence | None = None, depth: int = MOMENTS
    ) -> Inference:
        evidence = evidence or _NO_EVIDENCE
        if self.separable:
            variances = np.diag(self.covariance)[None].copy()
            found = self._run(answers, evidence, self.mean[None].copy(), variances, depth)
            return Inference(found, found.mean, found.variance, found.log_likelihood, None)

        # A fixed number of sweeps keeps each row's result its own.
        sites = Propagation(self.projections, self.mean, self.covariance, answers.n_rows)
        sweeps, step = (12, 0.7) if self.crossed else (3 if len(self.tables.rates) else 4, 1.0)
        for sweep in range(sweeps):
            last = sweep == sweeps - 1
            cavities = sites.cavity_mean, sites.cavity_variance
            found = self._run(answers, evidence, *cavities, depth if last else MOMENTS)
            log_likelihood = found.log_likelihood + sites.log_correction if last else None
            sites.absorb(found.mean, found.variance, step)
        assert log_likelihood is not None
        if self.crossed:
            variance = np.diagonal(sites.covariance, axis1=1, axis2=2)
            return Inference(found, sites.mean, variance, log_likelihood, sites.covariance)
        return Inference(found, found.mean, found.variance, log_likelihood, sites.covariance)

    def _run(
        self, answers: Answers, evidence: Evidence, means: Floats, variances: Floats, depth: int
    ) -> Posterior:
        tables, n = self.tables, answers.n_rows
        n_answers = len(answers.cells) if depth >= DETAILS else 0
        n_hypotheses = 1 + len(tables.rates) + len(tables.variants) + 3 * N_STYLES
        out = Posterior(
            mean=np.empty((n, means.shape[1])),
            variance=np.empty((n, means.shape[1])),
            log_likelihood=np.empty(n),
            aberrance=np.full(n, np.nan),
            shifting=np.zeros(n),
            weights=np.zeros((n, n_hypotheses)),
            length=np.zeros((n, 2 * N_STYLES), np.int32),
            p_bad=np.zeros(n_answers),
            counts=aligned_zeros(
                (1 + len(tables.variants) if depth == COUNTS else 0, *tables.p.shape)
            ),
            stretch_counts=np.zeros((2 * N_STYLES, tables.stretch_shares.shape[1])),
            context_counts=np.zeros(tables.styles.shape[1]),
        )
        counts = answers.counts
        work = scratch(tables, means.shape[1], len(self.mean), int(counts.max(initial=1)))
        order = counts.argsort(kind="stable")
        kernel.posterior(tables, *answers, evidence, means, variances, depth, order, work, out)
        return out
