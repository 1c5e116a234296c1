"""Preknowledge of named items, answer similarity and copying."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.arrays import Ints
from robirt.data import Responses
from robirt.data.running import apply
from robirt.errors import InputError, warn
from robirt.fitting.fit import fit
from robirt.fitting.reversal import as_drafted
from robirt.io import load
from robirt.io.tables.table import as_text
from robirt.keywords import accepts, pick
from robirt.methods import ML, Method, resolve_method
from robirt.model.items import ItemTable
from robirt.options import CalibrationOptions, DataOptions, FitOptions, ThreadOptions
from robirt.scoring.estimate import DEFAULT_BOUNDS, Bounds
from robirt.scoring.scorers import block_scorer
from robirt.screening.exams.choices import chosen_options
from robirt.screening.exams.pairs import PairSearch, joined
from robirt.screening.exams.preknowledge import Contrast, PreknowledgeTest
from robirt.screening.exams.results import Pairs, PreknowledgeEvidence, frame
from robirt.screening.nulls.empirical import normal_tail
from robirt.tasks.score import score_responses
from robirt.tasks.settings import checked_alpha, checked_bounds, workers

if TYPE_CHECKING:
    import polars as pl

MOST_LISTED_PAIRS = 5_000_000


@accepts(CalibrationOptions, DataOptions, ThreadOptions)
def preknowledge(
    responses: Any,
    items: Any = None,
    *,
    compromised: Any,
    method: str | Method = "wle",
    alpha: float = 0.05,
    exact_model: bool = False,
    bounds: Bounds = DEFAULT_BOUNDS,
    **options: Any,
) -> PreknowledgeEvidence:
    """Test who does better on some named items than on the rest, and score the rest alone.

    Parameters
    ----------
    responses, items, bounds
        As for `score`.
    compromised
        The items that may have been known beforehand: names, or ranges such as ``"q1..q20"``.
    method
        How to score the secure items, as for `score`. The mixture can leave a score blank.
    alpha
        The share of respondents without preknowledge that may be flagged.
    exact_model
        Take the statistic to be standard normal. By default its null is widened to the sample.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(60, seed=1)
    >>> leak = robirt.Preknowledge(0.05, items=items.names[:20])
    >>> exam = robirt.simulate(items, 500, behaviours=leak)
    >>> found = robirt.preknowledge(exam.to_polars(), items, compromised=items.names[:20])
    >>> bool(found.flag[exam.aberrant].mean() > 0.8)
    True
    """
    alpha, bounds, method = checked_alpha(alpha), checked_bounds(bounds), resolve_method(method)
    with workers(options):
        answers, table = _prepared(responses, items, options)
        test = PreknowledgeTest.of(table, compromised, bounds)
        found = Contrast(**apply(lambda block: test(block.as_ticked())._asdict(), answers))
        secure = table.select(name for name in table.names if name not in test.compromised)
        if set(secure.traits) != set(table.traits):
            raise InputError(
                "--compromised leaves a scale with no secure item. Leave that scale out."
            )
        scores = score_responses(block_scorer(secure, method, bounds), answers)
    p = (test if exact_model else test.among(found.pooled)).p(found.pooled)
    n, n_scales = found.signed_lr.shape
    order = [secure.traits.index(trait) for trait in table.traits]
    row = np.repeat(np.arange(n), n_scales)
    columns = {
        "id": answers.id_column().gather(row),
        **({"scale": list(table.traits) * n} if n_scales > 1 else {}),
        "flag": p[row] <= alpha,
        **{name: values.ravel() for name, values in found._asdict().items()},
        "signed_lr_p": normal_tail(found.signed_lr.ravel()),
        "p": p[row],
        "secure_score": scores.theta.reshape(n, n_scales)[:, order].ravel(),
        "secure_se": scores.se.reshape(n, n_scales)[:, order].ravel(),
    }
    names = tuple(name for name in table.names if name in test.compromised)
    return PreknowledgeEvidence(
        frame(columns), names, alpha, n, int((p <= alpha).sum()), pandas_index=answers.index
    )


@accepts(CalibrationOptions, DataOptions, ThreadOptions)
def similarity(
    responses: Any,
    items: Any = None,
    *,
    copying: bool = False,
    group: Any = None,
    alpha: float = 0.05,
    all_pairs: bool = False,
    exact_model: bool = False,
    bounds: Bounds = DEFAULT_BOUNDS,
    **options: Any,
) -> Pairs:
    """Find the pairs whose answers match too well, by omega and the generalized binomial test.

    With a ``key``, the chosen options are compared; without, the scores.

    Parameters
    ----------
    responses, items, bounds
        As for `score`.
    copying
        Test each ordered pair of a source and a copier, taking the source's answers as given.
    group
        Compare only within groups, such as rooms: the name of a column, or a label for each row.
    alpha
        The chance of flagging any pair at all among independent respondents.
    all_pairs
        Keep every pair. By default only the notable ones are kept, those with ``adjusted_p``
        below 1, most similar first.
    exact_model
        Take the items to describe everyone exactly. By default each respondent's null is widened
        to how they match all the others.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(80, options=4, seed=1)
    >>> exam = robirt.simulate(items, 300, behaviours="copying:0.01:0.9")
    >>> int(robirt.similarity(exam.to_polars(), items).flag.sum())
    3
    """
    alpha, bounds = checked_alpha(alpha), checked_bounds(bounds)
    with workers(options):
        extra = [group] if isinstance(group, str) else []
        answers, table = _prepared(responses, items, options, extra)
        answers = answers.as_ticked()
        labels, numbers = (None, None) if group is None else _groups(group, answers)
        theta = score_responses(block_scorer(table, ML(), bounds), answers).theta
        choices = chosen_options(answers, table, theta.reshape(len(answers), len(table.traits)))
        search = PairSearch.of(choices, copying, numbers, exact_model)
        n_pairs = search.n_pairs
        if not n_pairs:
            raise InputError("There is no pair to compare: it takes two respondents of one group.")
        if all_pairs and n_pairs > MOST_LISTED_PAIRS:
            raise InputError(
                f"--all-pairs would list {n_pairs:,} pairs; the limit is {MOST_LISTED_PAIRS:,}. "
                "Leave it out, or compare within a --group."
            )
        pairs = joined(list(search.below(1.0 if all_pairs else (1 - 1e-9) / n_pairs)))
    pairs = pairs.take(np.lexsort((pairs.second, pairs.first, *([] if all_pairs else [pairs.p]))))
    ids, adjusted = answers.id_column(), np.minimum(pairs.p * n_pairs, 1.0)
    columns = {
        "source" if copying else "id1": ids.gather(pairs.first),
        "copier" if copying else "id2": ids.gather(pairs.second),
        **({} if labels is None else {"group": labels.gather(pairs.first)}),
        "flag": adjusted <= alpha,
        "n_common": pairs.n_common.astype(np.int32),
        "matches": pairs.matches.astype(np.int32),
        "expected": pairs.expected,
        "omega": pairs.omega,
        "omega_p": normal_tail(pairs.omega),
        "gbt_p": pairs.gbt_p,
        "p": pairs.p,
        "adjusted_p": adjusted,
    }
    return Pairs(frame(columns), n_pairs, alpha)


def _prepared(
    source: Any, items: Any, options: Mapping[str, Any], extra: Any = ()
) -> tuple[Responses, ItemTable]:
    """The responses, and their items as given or calibrated. Times serve the calibration only."""
    fitting, data = pick(FitOptions, options), pick(DataOptions, options)
    dataset = as_drafted(load(source, items, data, extra), data)
    table = fit(dataset, data, replace(fitting, robust=fitting.is_robust()), attention=False).model
    return replace(dataset.responses, times=None), table


def _groups(group: Any, responses: Responses) -> tuple["pl.Series", Ints]:
    """Each row's label, and its group's number; -1 where the label is blank."""
    import polars as pl

    if isinstance(group, str):
        assert responses.extra is not None
        labels = responses.extra[group]
    elif np.shape(group) == (len(responses),):
        labels = pl.Series(np.asarray(group).tolist(), strict=False)
    else:
        raise InputError(f"--group takes a column, or a label for each of {len(responses):,} rows.")
    text = as_text(labels)
    blank = text.is_in(["", "NA", "NaN"]).to_numpy()
    if blank.any():
        warn(f"{blank.sum():,} respondent(s) have no group, and are compared with nobody.")
    return labels, np.where(blank, -1, text.rank("dense").to_numpy().astype(np.int64))
