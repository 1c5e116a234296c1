"""From the parameters of the regression to the figures that are reported, by the delta method."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.predictors import Predictors, group_moments
from robirt.analysis.estimates.regression import Block, Layout
from robirt.analysis.estimates.solver import Influence, Regression
from robirt.analysis.estimates.survey import Totals
from robirt.arrays import Floats
from robirt.engine.blocks import share_out


class Figure(NamedTuple):
    quantity: str
    scale: str | None
    term: str


class Metric(NamedTuple):
    """What is reported as each trait: ``origin + unit * theta``."""

    origin: Floats
    unit: Floats


class Moments:
    """The traits' distribution that a regression implies for these respondents.

    With inattention in the model, ``coefficients`` and ``means`` have a last row for it: the linear
    regression of each respondent's chance of having been inattentive.
    """

    def __init__(self, regression: Regression, found: Predictors) -> None:
        self.layout: Layout = regression.layout
        n_scales, n_groups = self.layout.n_scales, self.layout.n_groups
        weights = np.concatenate([block.weights for block in regression.blocks])
        self.totals, self.z_means, self.z_covariances = group_moments(found, weights)
        self.shares = shares = self.totals / self.totals.sum()
        z_mean = shares @ self.z_means
        second = (
            np.tensordot(shares, self.z_covariances, 1) + self.z_means.T * shares @ self.z_means
        )
        self.z_mean, self.z_variance = z_mean, np.diag(second) - z_mean**2 + 1e-300

        self.coefficients = regression.values[self.layout.coefficients]
        if self.layout.robust:
            across = shares[:, None] * self.z_means
            products = np.block([[np.diag(shares), across], [across.T, second]])
            self.least_squares = np.linalg.pinv(products, hermitian=True) / self.totals.sum()
            self.coefficients[-1] = self.least_squares @ regression.inattentive
            # What doubt about the states takes from the information is also how their chances move.
            self.doubt = regression.doubt[self.layout.coefficients[-1]]
        self.means = (
            self.coefficients[:, :n_groups] + self.coefficients[:, n_groups:] @ self.z_means.T
        )
        self.slopes = self.coefficients[:n_scales, n_groups:]
        self.residual = np.exp(2 * regression.values[self.layout.log_sds])
        self.with_z = np.einsum("tk,gkl->tgl", self.slopes, self.z_covariances)
        self.variances = self.residual + np.einsum("tgk,tk->tg", self.with_z, self.slopes)

        self.mean = self.means[:n_scales] @ shares
        self.gaps = self.means[:n_scales] - self.mean[:, None]
        self.variance = (self.variances + self.gaps**2) @ shares
        self.pooled = self.variances @ shares
        self.covariance_with_z = shares @ self.with_z + self.gaps * shares @ self.z_means

    def explained(self) -> Floats:
        """The covariance matrix of the traits' predicted values."""
        within = self.shares @ self.with_z @ self.slopes.T
        return within + self.gaps * self.shares @ self.gaps.T


class _Changes(NamedTuple):
    """Small changes of the `Moments`, with a first axis for whoever causes them."""

    coefficients: Floats
    means: Floats
    variances: Floats
    variance: Floats
    covariance_with_z: Floats
    z_variance: Floats


class Figures:
    """``values`` has a number for each of ``names``. SDs are logs, and correlations Fisher's z."""

    def __init__(
        self,
        moments: Moments,
        found: Predictors,
        scales: tuple[str, ...],
        metric: Metric,
        correlations: bool,
    ) -> None:
        self._moments, self._metric, self._units = moments, metric, found.units
        self._correlations = correlations
        m, groups, terms, n_scales = moments, found.groups, found.terms, len(scales)
        self._differences = (m.means[:n_scales, 1:] - m.means[:n_scales, :1]) / np.sqrt(m.pooled)[
            :, None
        ]
        self._r = m.covariance_with_z / np.sqrt(np.outer(m.variance, m.z_variance))
        adjusted = [f"{found.by}={group}" for group in groups[1:] if terms]
        by_scale = [
            *(("mean", group) for group in groups),
            *(("sd", group) for group in groups),
            *(("difference", group) for group in groups[1:]),
            *(("slope", term) for term in (*adjusted, *terms)),
            *(("correlation", term) for term in terms if correlations),
        ]
        self.names = [Figure(what, scale, term) for scale in scales for what, term in by_scale]
        if m.layout.robust:
            self.names += [Figure("inattentive", None, term) for term in (*groups, *terms)]
        self.values = self._arranged(
            m.coefficients,
            m.means,
            metric.origin[:, None],
            np.log(metric.unit[:, None] * np.sqrt(m.variances)),
            self._differences,
            np.arctanh(self._r),
        )

    def _arranged(
        self,
        coefficients: Floats,
        means: Floats,
        origin: Floats | float,
        log_sds: Floats,
        differences: Floats,
        fisher: Floats,
    ) -> Floats:
        """In the order of ``names``, on the last axis."""
        layout, unit = self._moments.layout, self._metric.unit[:, None]
        n_scales, n_groups = layout.n_scales, layout.n_groups
        slopes = coefficients[..., n_groups:] / self._units
        parts = [origin + unit * means[..., :n_scales, :], log_sds, differences]
        if layout.n_terms:
            adjusted = coefficients[..., :n_scales, 1:n_groups] - coefficients[..., :n_scales, :1]
            parts += [unit * adjusted, unit * slopes[..., :n_scales, :]]
        by_scale = np.concatenate(parts + [fisher] * self._correlations, axis=-1)
        flat = by_scale.reshape(*means.shape[:-2], -1)
        if layout.robust:
            return np.concatenate([flat, means[..., -1, :], slopes[..., -1, :]], axis=-1)
        return flat

    def influences(self, regression: Regression) -> tuple[Iterator[Totals], Floats]:
        """The respondents' on each figure; and the variance that the priors leave it."""
        influence = regression.influence()
        moves = np.sqrt(regression.prior_precision)[:, None] * influence.covariance
        of_priors = self._linearized(self._through_parameters(moves, None))
        totals = share_out(partial(self._totals, influence), regression.blocks)
        variances, m = (of_priors**2).sum(axis=0), self._moments
        if m.layout.robust:  # where nobody seems inattentive, one respondent may yet have been
            one_more = 1 / np.append(m.totals, m.totals.sum() * self._units).clip(1e-100)
            variances[-len(one_more) :] += one_more**2
        return totals, variances

    def _totals(self, influence: Influence, block: Block) -> Totals:
        m, group = self._moments, block.group
        posterior, moves = influence(block)
        own, x, columns = None, block.x, m.layout.columns(group)
        if m.layout.robust:
            residuals = posterior.p_inattentive - x @ m.coefficients[-1, columns]
            own = (x * residuals[:, None]) @ m.least_squares[columns]
        changes = self._through_parameters(moves, own)
        if m.layout.n_terms:
            self._add_covariates(changes, group, x[:, 1:])
        return block.totals(self._linearized(changes))

    def _through_parameters(self, moves: Floats, of_inattention: Floats | None) -> _Changes:
        m = self._moments
        n_scales, n_groups = m.layout.n_scales, m.layout.n_groups
        coefficients = moves[:, m.layout.coefficients]
        if m.layout.robust:
            coefficients[:, -1] = moves @ (m.least_squares @ m.doubt).T
            coefficients[:, -1] += 0.0 if of_inattention is None else of_inattention
        slopes = coefficients[:, :, n_groups:]
        means = coefficients[:, :, :n_groups] + _times(slopes, m.z_means.T)
        explained = np.einsum("itk,tgk->itg", slopes[:, :n_scales], m.with_z)
        variances = 2 * (m.residual * moves[:, m.layout.log_sds] + explained)
        variance = _times(variances + 2 * m.gaps * means[:, :n_scales], m.shares)
        with_z: Floats = np.zeros((len(moves), n_scales, 0))
        if self._correlations:
            within = np.tensordot(m.shares, m.z_covariances, 1)
            with_z = _times(slopes[:, :n_scales], within)
            with_z += _times(means[:, :n_scales] * m.shares, m.z_means - m.z_mean)
        z_variance = np.zeros((len(moves), m.layout.n_terms))
        return _Changes(coefficients, means, variances, variance, with_z, z_variance)

    def _add_covariates(self, changes: _Changes, group: int, z: Floats) -> None:
        """The respondents are a sample of the covariates' values, too."""
        m, n_scales = self._moments, self._moments.layout.n_scales
        deviations = (z - m.z_means[group]) @ m.coefficients[:, m.layout.n_groups :].T
        changes.means[:, :, group] += deviations / m.totals[group]
        deviations, total = deviations[:, :n_scales], m.totals.sum()
        squares = deviations**2 + m.residual[:, group] - m.variances[:, group]
        changes.variances[:, :, group] += squares / m.totals[group]
        if self._correlations:
            gaps, z = deviations + m.gaps[:, group], z - m.z_mean
            changes.variance[:] += (gaps**2 + m.residual[:, group] - m.variance) / total
            products = gaps[:, :, None] * z[:, None, :]
            changes.covariance_with_z[:] += (products - m.covariance_with_z) / total
            changes.z_variance[:] += (z**2 - m.z_variance) / total

    def _linearized(self, changes: _Changes) -> Floats:
        m, means = self._moments, changes.means[:, : self._moments.layout.n_scales]
        log_pooled = _times(changes.variances, m.shares) / (2 * m.pooled)
        differences = (means[:, :, 1:] - means[:, :, :1]) / np.sqrt(m.pooled)[:, None]
        differences -= self._differences * log_pooled[:, :, None]
        fisher = changes.covariance_with_z
        if self._correlations:
            logs = (changes.variance / m.variance)[:, :, None]
            logs = logs + (changes.z_variance / m.z_variance)[:, None, :]
            r = fisher / np.sqrt(np.outer(m.variance, m.z_variance)) - self._r * logs / 2
            fisher = r / (1 - self._r**2)
        log_sds = changes.variances / (2 * m.variances)
        return self._arranged(
            changes.coefficients, changes.means, 0.0, log_sds, differences, fisher
        )


def _times(array: Floats, matrix: Floats) -> Floats:
    """``array @ matrix`` as one product, rather than one for each respondent."""
    return np.tensordot(array, matrix, 1)
