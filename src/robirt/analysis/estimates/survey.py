"""Variances under a sampling design, from each respondent's influence on the figures.

To first order, a figure's error is the weighted sum of these influences (Binder, 1983). Its
variance is then that of a total: between respondents, between the clusters of each stratum, or
between replicates.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.predictors import Predictors
from robirt.arrays import Floats, Ints
from robirt.errors import InputError, listing, log, warn
from robirt.io import Covariates


class Totals(NamedTuple):
    """A block's weighted influences, summed in some bins: (bins, figures)."""

    bins: Ints
    sums: Floats
    powers: Floats  # (2, figures): their sums of squares and of fourth powers


class Membership(NamedTuple):
    """Where some respondents stand in the design."""

    bins: Ints  # their cluster or, without clusters, their stratum
    inflation: Floats  # n / (n - 1) of their stratum
    replicates: Floats | None  # (rows, replicates): the scaled relative changes of their weight

    def take(self, rows: Ints) -> "Membership":
        replicates = None if self.replicates is None else self.replicates[rows]
        return Membership(self.bins[rows], self.inflation[rows], replicates)

    def totals(self, influence: Floats) -> Totals:
        squares = influence**2
        powers = np.array([self.inflation @ squares, np.einsum("if,if->f", squares, squares)])
        if self.replicates is not None:
            return Totals(
                np.arange(self.replicates.shape[1]), self.replicates.T @ influence, powers
            )
        order = np.argsort(self.bins, kind="stable")
        bins, starts = np.unique(self.bins[order], return_index=True)
        return Totals(bins, np.add.reduceat(influence[order], starts), powers)


@dataclass(frozen=True)
class Design:
    """Respondents who are left out of an analysis stay in its design, with no influence."""

    members: Membership
    sizes: Ints  # of each stratum, in clusters or else in respondents
    stratum_of_cluster: Ints | None

    def variances(self, parts: Iterable[Totals]) -> tuple[Floats, Floats]:
        """Each figure's variance, and its degrees of freedom."""
        replicates, strata = self.members.replicates, self.stratum_of_cluster
        n_bins = len(self.sizes if strata is None else strata)
        sums: Floats = np.zeros(0)
        powers: Floats = np.zeros(())
        for part in parts:
            if not sums.size:
                n_bins = n_bins if replicates is None else len(part.bins)
                sums = np.zeros((n_bins, part.sums.shape[1]))
            sums[part.bins] += part.sums
            powers = powers + part.powers
        ones = np.ones(sums.shape[1])
        if replicates is not None:
            return (sums**2).sum(axis=0), (n_bins - 1) * ones
        # A stratum with a single unit is compared with the mean of all, which is zero.
        centring = (self.sizes > 1) / np.maximum(self.sizes - 1, 1)
        if strata is None:
            # Satterthwaite's degrees of freedom: about the number of those who bear on a figure.
            df = np.clip(3 * powers[0] ** 2 / (powers[1] + 1e-300), 1, self.sizes.sum() - 1)
            return np.maximum(powers[0] - centring @ sums**2, 0), df
        by_stratum = np.zeros((len(self.sizes), sums.shape[1]))
        np.add.at(by_stratum, strata, sums)
        variances = _inflation(self.sizes)[strata] @ sums**2 - centring @ by_stratum**2
        return np.maximum(variances, 0), max(n_bins - len(self.sizes), 1) * ones

    def check_groups(self, found: Predictors) -> None:
        """Variation between clusters cannot be seen in one."""
        if self.stratum_of_cluster is None:
            return
        clusters = np.split(self.members.bins[found.rows], found.starts[1:-1])
        if lone := [g for g, own in zip(found.groups, clusters, strict=True) if np.ptp(own) == 0]:
            who = f"The group(s) {listing(lone)} of {found.by!r} lie" if found.by else "All lie"
            raise InputError(
                f"{who} in a single cluster, which gives no standard error. Leave --clusters out "
                "to speak of these very clusters."
            )


def survey_design(covariates: Covariates, weights: Floats | None, scale: float | None) -> Design:
    """Clusters are nested in strata, so their codes may begin again in each."""
    names, n_rows = covariates.names, len(covariates.ids)
    if names["--replicates"] and (names["--strata"] or names["--clusters"]):
        raise InputError("--replicates stand for the strata and clusters. Give one or the other.")
    if scale is not None and not names["--replicates"]:
        raise InputError("--replicate-scale needs --replicates.")
    strata = _codes(covariates, "--strata") if names["--strata"] else np.zeros(n_rows, int)
    replicates = _replicates(covariates, weights, scale) if names["--replicates"] else None
    bins, stratum_of_cluster = strata, None
    if names["--clusters"]:
        nested = strata.astype(np.int64) * n_rows + _codes(covariates, "--clusters")
        clusters, bins = np.unique(nested, return_inverse=True)
        stratum_of_cluster = clusters // n_rows
    sizes = np.bincount(strata if stratum_of_cluster is None else stratum_of_cluster)
    if names["--strata"] and (n_lone := int((sizes == 1).sum())):
        warn(
            f"{n_lone:,} of the {len(sizes):,} strata have a single "
            f"{'cluster' if names['--clusters'] else 'respondent'}. Each is compared with the mean "
            "of all, which makes the standard errors somewhat large."
        )
    members = Membership(bins, _inflation(sizes)[strata], replicates)
    return Design(members, sizes, stratum_of_cluster)


def _inflation(sizes: Ints) -> Floats:
    return sizes / np.maximum(sizes - 1, 1)


def _codes(covariates: Covariates, option: str) -> Ints:
    name, *others = covariates.names[option]
    if others:
        raise InputError(f"{option} takes one column.")
    codes = covariates._replace(missing=frozenset()).groups(name).codes
    for row in np.flatnonzero(codes < 0)[:1].tolist():
        raise InputError(
            f"The column {name!r} is blank for the id {covariates.ids[row]!r}. {option} needs a "
            "value for every respondent."
        )
    return codes


def _replicates(covariates: Covariates, weights: Floats | None, scale: float | None) -> Floats:
    """Every scheme moves a weight so that its squared relative changes sum to 1 / scale.

    That is 1 for the paired jackknife, R / (R - 1) for the plain one, R for half samples and the
    bootstrap, and R (1 - k)^2 for Fay's. So the weights themselves tell the scale.
    """
    names = covariates.names["--replicates"]
    if weights is None or len(names) < 2:
        raise InputError("--replicates takes two or more columns, and needs --weights beside it.")
    changes = np.zeros((len(weights), len(names)), np.float32)
    for column, name in zip(changes.T, names, strict=True):
        values = covariates._replace(missing=frozenset()).numbers(name)
        values = np.full(len(weights), np.nan) if values is None else values
        for row in np.flatnonzero(~(values >= 0))[:1].tolist():
            raise InputError(
                f"The replicate weight {name!r} of the id {covariates.ids[row]!r} is not a number "
                "from 0 up. Give every respondent one."
            )
        column[:] = np.divide(values, weights, out=np.ones(len(weights)), where=weights > 0) - 1
    if not 0.5 < 1 + changes[weights > 0].mean() < 2:
        raise InputError(
            "The replicate weights are not of the size of --weights. Give whole weights, not "
            "factors."
        )
    if scale is None:
        spread = np.einsum("ir,ir->i", changes, changes)
        if not (spread > 0).any():
            raise InputError("The replicate weights all equal --weights. Check the columns.")
        scale = 1 / float(np.median(spread[spread > 0]))
        log.info(
            f"The squared deviations of the {len(names)} replicates count {scale:.4g} each, as "
            "their spread implies. --replicate-scale sets another factor."
        )
    if not 0 < scale < np.inf:
        raise InputError(f"--replicate-scale takes a positive number, not {scale}.")
    changes *= np.sqrt(scale)
    return changes
