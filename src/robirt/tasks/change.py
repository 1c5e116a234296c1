"""Change between two occasions."""

from typing import Any

from robirt.analysis.change.results import Change
from robirt.errors import InputError
from robirt.fitting.fit import fit
from robirt.fitting.reversal import as_drafted
from robirt.io import load_occasions
from robirt.keywords import accepts, pick
from robirt.methods import EAP, Mixture
from robirt.options import CarryOptions, DataOptions, FitOptions, ScoreOptions, ThreadOptions
from robirt.scoring.scorers import block_scorer
from robirt.tasks.score import score_responses
from robirt.tasks.settings import carried, checked_alpha, workers


@accepts(FitOptions, CarryOptions, DataOptions, ThreadOptions)
def change(
    before: Any,
    after: Any = None,
    items: Any = None,
    *,
    between: Any = None,
    alpha: float = 0.05,
    t_scores: bool = False,
    **options: Any,
) -> Change:
    """Find each respondent's change between two occasions, and whether it is reliable.

    An occasion that may have been answered carelessly widens the error, and draws the change to 0.

    Parameters
    ----------
    before, after
        The responses of the two occasions, as for `score`, matched by id. Without ``after``, one
        source holds both: see ``occasion``.
    items
        An item table or saved model. Without it the items are calibrated on both occasions.
    between
        The two occasions to compare, the earlier first. By default, everyone's first and last.
    alpha
        The largest share of reliable changes that is allowed among those who did not change.
    t_scores
        Add the change and the scores in the T metric, 50 + 10 theta.

    Examples
    --------
    >>> import numpy as np, robirt
    >>> items, theta = robirt.random_items(20, categories=5, seed=1), np.linspace(0, 2, 200)
    >>> before = robirt.simulate(items, theta=theta, seed=1).to_polars()
    >>> after = robirt.simulate(items, theta=theta - 1, seed=2).to_polars()
    >>> round(robirt.change(before, after, items).overall()["change"][0], 1)
    -1.0
    """
    alpha, data, fitting = (
        checked_alpha(alpha),
        pick(DataOptions, options),
        pick(FitOptions, options),
    )
    robust = fitting.is_robust()
    with workers(options):
        dataset, pairs = load_occasions(before, after, items, data, carried(options), between)
        dataset = as_drafted(dataset, data)
        model = fit(dataset, data, fitting, attention=robust).model
        if model.has_cross_loadings:
            raise InputError(
                "Change needs each item on one scale, and these items load on several. Give "
                "--scales, or an item table without cross-loadings."
            )
        scorer = block_scorer(model, Mixture() if robust else EAP(), ScoreOptions().bounds)
        scores = score_responses(scorer, dataset.responses)
        return Change.of(scores, pairs, robust, alpha, t_scores)
