"""Differential item functioning between groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from robirt.analysis.dif.comparison import Comparison
from robirt.analysis.dif.results import DIF
from robirt.arrays import Ints
from robirt.data import MISSING, Responses
from robirt.data.codes import as_code, as_list, comparable, folded
from robirt.errors import InputError, listing, log, warn
from robirt.fitting import fit
from robirt.fitting.em import Solution
from robirt.fitting.reversal import as_drafted
from robirt.io import Covariates, Dataset, Groups, load_with_covariates
from robirt.keywords import accepts, pick
from robirt.limits import FEWEST_RESPONDENTS
from robirt.options import DataOptions, ThreadOptions
from robirt.tasks.settings import checked_alpha, workers

_ROWS_PER_GROUP = 50_000  # a larger group is represented by a sample
_MOST_VALUES, _MOST_GROUPS = 12_000, 100  # categories of one scale's items, over all the groups


@accepts(DataOptions, ThreadOptions)
def dif(
    responses: Any,
    items: Any = None,
    *,
    by: str,
    reference: Any = None,
    anchors: Any = None,
    alpha: float = 0.05,
    robust: bool = True,
    **options: Any,
) -> DIF:
    """Find the items that work differently in some group, at the same level of the trait.

    Parameters
    ----------
    responses
        As for `score`.
    items
        An item table, which gives only the items' models, scales and keying.
    by
        The column of groups, in the responses or in ``people``.
    reference
        The group that the others are compared with. By default, the first in sorted order.
    anchors
        Items known to be free of bias, which are not tested. By default they are searched for.
        With ``"all"``, each item is tested against all the others.
    alpha
        The false discovery rate: the share of the flags that may be false.
    robust
        Whether to allow for careless respondents, of whom each group may have its own share.

    Examples
    --------
    >>> import polars as pl, robirt
    >>> answers = robirt.simulate(robirt.random_items(12, categories=5, seed=1), 1000).to_polars()
    >>> data = answers.with_columns(old=pl.col("id") > 500)
    >>> data = data.with_columns(q3=(pl.col("q3") + pl.col("old")).clip(1, 5))
    >>> robirt.dif(data, by="old", robust=False).flagged
    ['q3']
    """
    alpha, data = checked_alpha(alpha), pick(DataOptions, options)
    with workers(options):
        dataset, covariates = load_with_covariates(responses, items, data, {"--by": by})
        dataset = as_drafted(dataset, data)
        if len(names := covariates.names["--by"]) != 1:
            raise InputError("--by names one column. To cross two, join them in a column first.")
        return dif_from(
            dataset, data, covariates, names[0], reference, anchors, alpha, robust is not False
        )


def dif_from(
    dataset: Dataset,
    data: DataOptions,
    covariates: Covariates,
    by: str,
    reference: Any = None,
    anchors: Any = None,
    alpha: float = 0.05,
    robust: bool = True,
    pooled: Solution | None = None,
) -> DIF:
    """``pooled`` is a calibration of all respondents, which serves if all are in some group."""
    everyone = dataset.responses
    rows = _rows_by_group(everyone, covariates.groups(by), by, reference)
    against_all = isinstance(anchors, str) and folded(anchors) == "all"
    named = frozenset() if against_all else _named_anchors(anchors, everyone)
    dataset, data = _without_parameters(dataset, data)
    _check_size(dataset, len(rows))
    grouped = replace(dataset, responses=everyone.take(np.concatenate(list(rows.values()))))
    if pooled is None or len(grouped.responses) < len(everyone):
        pooled = fit.calibrate(grouped, data, robust, correlated=False).solution
    groups = [_sample(everyone.take(own), label) for label, own in rows.items()]
    comparison = Comparison(pooled, groups, named, alpha)
    result = DIF.of(comparison, by, rows, everyone, against_all)
    if not result.curves:
        raise InputError(
            f"No item can be tested. That takes {FEWEST_RESPONDENTS} answers to it in each of two "
            "groups, and three such items in its scale, one of which is not among --anchors."
        )
    for caveat in result.caveats:
        warn(caveat)
    return result


def _rows_by_group(
    responses: Responses, groups: Groups, by: str, reference: Any
) -> dict[str, Ints]:
    """The groups that are large enough to compare, with the reference first."""
    labels, codes = groups
    counts = (responses.count_by_row(responses.ticked != MISSING) > 0) & (codes >= 0)
    sizes = np.bincount(codes[counts & (responses.relative_weights > 0)], minlength=len(labels))
    described = [f"{label} ({size:,})" for label, size in zip(labels, sizes, strict=True)]
    kept = np.flatnonzero(sizes >= FEWEST_RESPONDENTS).tolist()
    if len(kept) < 2:
        raise InputError(
            f"--by needs two groups in which at least {FEWEST_RESPONDENTS} respondents answered, "
            f"but {by!r} has {listing(described) or 'none'}. Join small groups, or cut a number "
            "such as age into bands."
        )
    if len(kept) > _MOST_GROUPS:
        raise InputError(
            f"{by!r} has {len(kept):,} groups; the limit is {_MOST_GROUPS}. Join some."
        )
    if n_missing := int((codes < 0).sum()):
        warn(f"{n_missing:,} respondent(s) have no {by!r}, and are left out.")
    if small := [described[k] for k in np.flatnonzero(sizes < FEWEST_RESPONDENTS)]:
        warn(
            f"These groups of {by!r} have fewer than {FEWEST_RESPONDENTS} respondents who "
            f"answered, and are left out: {listing(small)}. To keep them, join them with others."
        )
    if reference is not None:
        wanted = comparable(as_code(str(reference)))
        first = [k for k in kept if comparable(as_code(labels[k])) == wanted]
        if not first:
            raise InputError(
                f"--reference must be one of the groups {listing(labels[k] for k in kept)}, "
                f"not {reference!r}."
            )
        kept = list(dict.fromkeys(first + kept))
    return {labels[k]: np.flatnonzero(codes == k) for k in kept}


def _named_anchors(anchors: Any, responses: Responses) -> frozenset[str]:
    known = {folded(name): name for name in responses.names}
    given = [str(name) for name in as_list(anchors)]
    if unknown := [name for name in given if folded(name) not in known]:
        raise InputError(
            f"--anchors names {listing(unknown)}, but the items are {listing(responses.names, 20)}."
        )
    return frozenset(name if name in responses.names else known[folded(name)] for name in given)


def _without_parameters(dataset: Dataset, data: DataOptions) -> tuple[Dataset, DataOptions]:
    """Given items become declarations, so that a calibration estimates them afresh."""
    if (items := dataset.items) is None:
        return dataset, data
    if items.has_cross_loadings:
        raise InputError("Items with cross-loadings cannot be tested for DIF. Give --scales.")
    scales = {name: scale for scale, own in items.scales.items() for name in own.names}
    models = {item.name: item.model for item in items}
    declared = Dataset(dataset.responses, None, scales, declared=True, keyed=True)
    return declared, replace(data, model=models)


def _check_size(dataset: Dataset, n_groups: int) -> None:
    responses, scales = dataset.responses, dataset.scales or {}
    scale = np.unique([scales.get(name, "") for name in responses.names], return_inverse=True)[1]
    size = np.bincount(scale, [keying.n_categories for keying in responses.keyings]).max()
    if size * n_groups > _MOST_VALUES:
        raise InputError(
            f"{n_groups} groups on a scale of {size:,.0f} item parameters are more than the limit "
            f"of {_MOST_VALUES:,} in all. Compare fewer groups, or fewer items, at a time."
        )


def _sample(group: Responses, label: str) -> Responses:
    most = _ROWS_PER_GROUP * group.sparsity
    if len(group) > most:
        log.info(f"Group {label} is represented by {most:,} of its {len(group):,} respondents.")
    return group.representative(most)
