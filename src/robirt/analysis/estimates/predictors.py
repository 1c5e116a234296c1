"""Groups and covariates as the terms of a regression, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data.codes import as_list, folded
from robirt.engine.blocks import row_blocks
from robirt.errors import InputError, listing, log, warn
from robirt.io import Covariates
from robirt.limits import MAX_GROUPS, MAX_TERMS

EVERYONE = "all"
_FEW_MEMBERS = 20  # a sandwich from fewer is itself uncertain by a sixth or more
_COLLINEAR = 1e-6  # the share of a term's variance that the earlier ones leave


class _Term(NamedTuple):
    name: str
    values: Floats | Bools


@dataclass(frozen=True)
class Predictors:
    """Of the ``rows`` that take part, which are sorted by group."""

    rows: Ints
    weights: Floats  # averaging 1
    by: str | None
    groups: tuple[str, ...]
    starts: Ints  # where each group begins among ``rows``, and where the last ends
    terms: tuple[str, ...]
    z: Floats  # (rows, terms): standardized, in single precision
    units: Floats  # the SD of each term


def predictors(
    covariates: Covariates, categorical: Any, weights: Floats, counted: Bools
) -> Predictors:
    """For the ``counted`` respondents. Those with a blank group or covariate are left out."""
    by, on = _by(covariates, categorical), covariates.names["--on"]
    groups = covariates.groups(by) if by else None
    columns = {name: _column(covariates, name, categorical) for name in on}
    blank = {name: np.isnan(values) for name, (_, values) in columns.items()}
    if by and groups:
        blank[by] = groups.codes < 0
    kept = _complete(counted, blank)
    codes = groups.codes if groups else np.zeros(len(kept), int)
    rows = np.flatnonzero(kept)[np.argsort(codes[kept], kind="stable")]
    labels = groups.labels if groups else (EVERYONE,)
    sizes = np.bincount(codes[rows], minlength=len(labels))
    present = tuple(label for label, size in zip(labels, sizes, strict=True) if size)
    if by:
        _check_groups(by, present, sizes[sizes > 0])
        if len(present) < len(labels):
            absent = listing(label for label in labels if label not in present)
            warn(f"Nobody in the group(s) {absent} of {by!r} has answers, covariates and weight.")
    terms = [term for name in on for term in _terms(name, *columns.pop(name), rows)]
    found = _assembled(rows, weights[rows], by, present, sizes[sizes > 0], terms)
    _check_terms(found)
    return found


def conditioning(covariates: Covariates, categorical: Any, weights: Floats) -> Predictors:
    """For everyone: a blank is a group or a term of its own. Terms may be collinear."""
    by, n_rows = _by(covariates, categorical), len(weights)
    labels, codes = covariates.groups(by) if by else ((EVERYONE,), np.zeros(n_rows, int))
    if by:
        _check_groups(by, labels, np.bincount(codes[codes >= 0], minlength=len(labels)))
    rows, sizes = np.argsort(codes, kind="stable"), np.bincount(codes + 1)
    terms, blanks = list[_Term](), [by] if sizes[0] else []
    for name in covariates.names["--on"]:
        levels, values = _column(covariates, name, categorical)
        if (blank := np.isnan(values)).all():
            raise InputError(f"The column {name!r} is blank throughout. Leave it out.")
        terms += _terms(name, levels, np.where(blank, np.nanmin(values), values), rows)
        if blank.any():
            terms.append(_Term(f"{name} is blank", blank[rows]))
            blanks.append(name)
    if blanks:
        log.info(f"A blank in {listing(blanks)} counts as a category of its own.")
    present = tuple(label for label, size in zip(("", *labels), sizes, strict=True) if size)
    return _assembled(rows, weights[rows], by, present, sizes[sizes > 0], terms)


def everyone(weights: Floats) -> Predictors:
    return _assembled(
        np.arange(len(weights)), weights, None, (EVERYONE,), np.array([len(weights)]), []
    )


def _by(covariates: Covariates, categorical: Any) -> str | None:
    """The column of the groups, once the three options are known to agree."""
    by, on = covariates.names["--by"], covariates.names["--on"]
    if stray := [name for name in as_list(categorical) if folded(name) not in map(folded, by + on)]:
        raise InputError(
            f"--categorical names {listing(stray)}, which --on does not. Add it there."
        )
    if len(by) > 1:
        raise InputError("--by takes one column. Give the others to --on, or join them into one.")
    if by and folded(by[0]) in map(folded, on):
        raise InputError(f"{by[0]!r} is given to both --by and --on. Keep it in one.")
    return by[0] if by else None


def _column(
    covariates: Covariates, name: str, categorical: Any
) -> tuple[tuple[str, ...] | None, Floats]:
    """A column's levels, or None for numbers; and its values or places among them."""
    is_categorical = folded(name) in map(folded, as_list(categorical))
    if not is_categorical and (numbers := covariates.numbers(name)) is not None:
        return None, numbers
    labels, codes = covariates.groups(name)
    if len(labels) > MAX_TERMS:
        raise InputError(
            f"{name!r} has {len(labels):,} categories; the limit is {MAX_TERMS:,}. For schools and "
            "the like, give --clusters."
        )
    return labels, np.where(codes < 0, np.nan, codes)


def _complete(counted: Bools, blank: dict[str, Bools]) -> Bools:
    kept = counted & ~np.any([*blank.values(), ~counted], axis=0)
    counts = {name: int((mask & counted).sum()) for name, mask in blank.items()}
    where = listing(f"{name} ({count:,})" for name, count in counts.items() if count)
    if kept.sum() < 2:
        raise InputError(
            "Fewer than two respondents have answers"
            + (f" and no blank in {where}. Check those columns." if where else ".")
        )
    if where:
        warn(f"Left out {counted.sum() - kept.sum():,} respondent(s) with a blank in {where}.")
    return kept


def _terms(name: str, levels: tuple[str, ...] | None, values: Floats, rows: Ints) -> list[_Term]:
    """A column of numbers, or an indicator for each level but the first."""
    values = values[rows]
    if values.min() == values.max():
        raise InputError(
            f"{name!r} is the same for everyone, so it predicts nothing. Leave it out."
        )
    if levels is None:
        return [_Term(name, values)]
    return [_Term(f"{name}={levels[int(k)]}", values == k) for k in np.unique(values)[1:]]


def _assembled(
    rows: Ints,
    weights: Floats,
    by: str | None,
    groups: tuple[str, ...],
    sizes: Ints,
    terms: list[_Term],
) -> Predictors:
    if len(terms) > MAX_TERMS:
        raise InputError(f"--on gives {len(terms):,} terms; the limit is {MAX_TERMS:,}.")
    weights = weights / weights[weights > 0].mean()
    z, units = np.empty((len(rows), len(terms)), np.float32), np.empty(len(terms))
    for k, (_, values) in enumerate(terms):
        deviations = values - np.average(values, weights=weights)
        units[k] = np.sqrt(np.average(deviations**2, weights=weights)) or 1.0
        z[:, k] = deviations / units[k]
    names, starts = tuple(term.name for term in terms), np.append(0, sizes.cumsum())
    return Predictors(rows, weights, by, groups, starts, names, z, units)


def _check_groups(by: str, labels: Sequence[str], sizes: Ints) -> None:
    if len(labels) > MAX_GROUPS:
        raise InputError(
            f"{by!r} has {len(labels):,} groups; the limit is {MAX_GROUPS:,}. Give a measurement "
            "to --on, and schools and the like to --clusters."
        )
    if len(labels) < 2:
        raise InputError(
            f"{by!r} has only one group, or none. --by needs two or more. If a group's code is "
            "also one of --missing, give that code in the codebook's 'missing' column instead."
        )
    if lone := [repr(label) for label, size in zip(labels, sizes, strict=True) if size == 1]:
        raise InputError(
            f"The group(s) {listing(lone)} of {by!r} have one respondent only, which gives no SD. "
            "Join such a group to another, or make its cell blank. A measurement belongs in --on."
        )
    if few := [label for label, size in zip(labels, sizes, strict=True) if size < _FEW_MEMBERS]:
        warn(
            f"The group(s) {listing(few)} of {by!r} have under {_FEW_MEMBERS} respondents, so "
            "their standard errors are rough."
        )


def group_moments(found: Predictors, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each group's weight, and the means and the covariance matrix of its terms."""
    n_groups, n_terms = len(found.groups), len(found.terms)
    totals = np.add.reduceat(weights, found.starts[:-1]) + 1e-300
    means, products = np.zeros((n_groups, n_terms)), np.zeros((n_groups, n_terms, n_terms))
    for group, span in enumerate(map(slice, found.starts, found.starts[1:])):
        for rows in row_blocks(span.stop - span.start, n_terms):
            z, shares = found.z[span][rows].astype(float), weights[span][rows] / totals[group]
            means[group] += shares @ z
            products[group] += (z.T * shares) @ z
    return totals, means, products - means[:, :, None] * means[:, None, :]


def _check_terms(found: Predictors) -> None:
    """Each term must vary within the groups, beyond what the terms before it explain."""
    if len(found.rows) <= len(found.groups) + len(found.terms):
        raise InputError(
            f"{len(found.rows):,} respondents are too few for {len(found.terms):,} covariate(s)."
        )
    totals, _, covariances = group_moments(found, found.weights)
    within = np.tensordot(totals / totals.sum(), covariances, 1)
    for k, term in enumerate(found.terms):
        slopes = np.linalg.solve(within[:k, :k], within[:k, k])
        if within[k, k] - slopes @ within[:k, k] < _COLLINEAR:
            others = [repr(found.terms[j]) for j in np.flatnonzero(np.abs(slopes) > 1e-3)]
            raise InputError(
                f"The covariates are collinear: {term!r} follows from "
                f"{listing(others) or f'the groups of {found.by!r}'}. Leave one of them out."
            )
