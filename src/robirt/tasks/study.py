"""Studies: which method and tuning constant suit a test, by simulation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.data import Responses
from robirt.engine.blocks import share_out
from robirt.errors import InputError
from robirt.fitting.fit import with_attention
from robirt.forks import require_polars_threads
from robirt.io import Dataset
from robirt.keywords import accepts, pick
from robirt.limits import MAX_THETA
from robirt.methods import Method, Mixture
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.options import ScoreOptions, WorkerOptions
from robirt.progress import track
from robirt.scoring.estimate import Bounds
from robirt.scoring.scorers import block_scorer
from robirt.simulation.behaviour import Behaviour
from robirt.simulation.catalogue import Behaviours, as_behaviours
from robirt.simulation.checks import check_size, checked_count, checked_seed
from robirt.simulation.form import Form, with_categories
from robirt.simulation.results import ATTENTIVE
from robirt.studies import measures
from robirt.studies.design import Condition, Design, check_distinct, draw_design, usual_conditions
from robirt.studies.methods import labelled_methods, usual_methods
from robirt.studies.results import Study
from robirt.tasks.score import score_responses
from robirt.tasks.screen import ScreenJob
from robirt.tasks.settings import checked_alpha, checked_bounds, checked_level, workers
from robirt.tasks.simulate import as_item_table

if TYPE_CHECKING:
    import polars as pl

_USUAL_THETA = tuple(np.arange(-2.0, 2.1, 0.5).tolist())


@accepts(ScoreOptions, WorkerOptions)
def study(
    items: Any,
    methods: str | Method | Iterable[str | Method] | None = None,
    behaviours: str | Behaviour | Iterable[Behaviours] | None = None,
    *,
    theta: Any = None,
    replications: int = 1000,
    sample_size: int = 2000,
    screen: bool = False,
    prior: Sequence[float] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    **options: Any,
) -> Study:
    """Compare scoring methods on simulated respondents, with the items taken as known.

    Every method and condition meets the same respondents, so their differences are more precise
    than the Monte Carlo errors of each suggest.

    Parameters
    ----------
    items
        An `ItemTable`, or the path of an item table or saved model.
    methods
        Names, values such as ``Huber(1.5)``, or text such as ``"huber:1.5"``. By default, all that
        apply, with two tuning constants for each weight.
    behaviours
        One entry per condition: a behaviour as for `simulate`, or several that the same people
        show, as a list or joined by ``+``. By default, a few that suit the items. The condition
        ``attentive`` is always included.
    theta
        The true values to try, by default -2 to 2 in steps of 0.5. The population is always tried.
    replications
        The number of respondents for each condition, scale and true value.
    sample_size
        The size of a separate sample, with the behaviour at its prevalence, from which the mixture
        and the screen learn.
    screen
        Also run `screen`, for `Study.detection`.
    prior
        As for `score`. The true traits follow the table's population, whatever the ``prior``.
    alpha
        The level of the tests behind the false-positive rates and power.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(30, categories=5)
    >>> result = robirt.study(items, ["ml", "huber:1.5"], ["back-random:0.4:0.3"], theta=[-2, 2])
    >>> result.ranking()["method"].to_list()
    ['huber:1.5', 'ml']
    """
    table = with_categories(as_item_table(items))
    scoring = pick(ScoreOptions, options)
    checked_alpha(alpha)
    table.with_prior(prior)  # a bad prior is refused before any work
    setting = _Setting(
        table,
        _checked_grid(_USUAL_THETA if theta is None else theta),
        checked_count(replications, "--replications", 2),
        checked_count(sample_size, "--sample-size", 1),
        checked_bounds(scoring.bounds),
        None if prior is None else tuple(prior),
        checked_level(scoring.level),
        alpha,
        checked_seed(seed),
    )
    n_cells = len(table.traits) * (len(setting.grid) + 1)
    check_size(max(n_cells * setting.replications, setting.sample_size), len(table))
    compared = labelled_methods(usual_methods(table) if methods is None else methods)
    conditions = _conditions(usual_conditions(table) if behaviours is None else behaviours, table)
    runs = [_Run(setting, c, *method) for c, method in product(conditions, compared.items())]
    screens = [_Run(setting, condition) for condition in conditions if screen]
    with workers(options):
        steps = share_out(_Run.table, runs + screens)
        tables = list(track(steps, "Running the study", len(runs + screens)))
    import polars as pl

    detection = pl.concat(tables[len(runs) :]) if screen else None
    return Study(pl.concat(tables[: len(runs)]), replications, detection)


def _checked_grid(theta: Any) -> tuple[float, ...]:
    try:
        grid = np.array(theta, dtype=float).ravel()
    except (TypeError, ValueError):
        grid = np.array([np.nan])
    if not (np.abs(grid) <= MAX_THETA).all():
        raise InputError(f"--theta lists numbers within ±{MAX_THETA:g}, such as -2,0,2.")
    return tuple(np.unique(grid).tolist())


def _conditions(given: str | Behaviour | Iterable[Behaviours], items: ItemTable) -> list[Condition]:
    entries = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    listed = (as_behaviours(entry) for entry in entries if entry != ATTENTIVE)
    conditions = [Condition(), *(Condition(shown) for shown in listed if shown)]
    check_distinct(conditions)
    for condition in conditions:
        for behaviour in condition.behaviours:
            behaviour.reach(Form(items))  # refuses what does not fit, before any work
    return conditions


@dataclass(frozen=True)
class _Setting:
    """What all runs share. It is small: a worker draws the respondents again from the seed."""

    items: ItemTable
    grid: tuple[float, ...]
    replications: int
    sample_size: int
    bounds: Bounds
    prior: tuple[float, ...] | None
    level: float
    alpha: float
    seed: int


@lru_cache(maxsize=2)
def _respondents(setting: _Setting, condition: Condition) -> tuple[Design, Responses, Responses]:
    """The design, and its answers with and without the condition's behaviours."""
    rng = np.random.default_rng([setting.seed, 0])
    design = draw_design(setting.items, np.array(setting.grid), setting.replications, rng)
    sample = condition.everyone(setting.items, design.theta, [setting.seed, 1])
    return design, sample.responses, sample.undisturbed.responses


@dataclass(frozen=True)
class _Run:
    """One condition under one method, or without a method under the screen."""

    setting: _Setting
    condition: Condition
    label: str = ""
    method: Method | None = None

    def table(self) -> "pl.DataFrame":
        return self._scored(self.method) if self.method else self._screened()

    def _sample(self) -> Responses:
        setting = self.setting
        return self.condition.population(setting.items, setting.sample_size, [setting.seed, 2])

    def _scored(self, method: Method) -> "pl.DataFrame":
        setting, condition = self.setting, self.condition
        design, *answers = _respondents(setting, condition)
        model = setting.items
        if isinstance(method, Mixture):
            model = with_attention(Model.of(model), self._sample())
        model = model.with_prior(setting.prior)
        scorer = block_scorer(model, method, setting.bounds)
        shown, honest = (score_responses(scorer, each, setting.level) for each in answers)
        flags = (measures.flags(scores, setting.alpha) for scores in (shown, honest))
        found = measures.accuracy(design, condition, shown, honest)
        found |= measures.rates(design, condition, *flags)
        return self._frame({"method": self.label}, design, found)

    def _screened(self) -> "pl.DataFrame":
        import polars as pl

        setting = self.setting
        design, *answers = _respondents(setting, self.condition)
        options = {"alpha": setting.alpha, "bounds": setting.bounds, "seed": setting.seed}
        job = ScreenJob.of(None, setting.items, options)
        sample = Dataset(self._sample(), setting.items, declared=True, keyed=True)
        screener = job.screener(job.model(sample), sample, lambda: [sample])
        shown, honest = (measures.verdicts(job.result(screener, each)) for each in answers)
        rates = {n: measures.rates(design, self.condition, shown[n], honest[n]) for n in shown}
        return pl.concat(self._frame({"statistic": n}, design, found) for n, found in rates.items())

    def _frame(
        self, key: dict[str, str], design: Design, found: measures.Measures
    ) -> "pl.DataFrame":
        import polars as pl

        condition = self.condition
        described = {
            "behaviour": condition.label,
            "prevalence": condition.prevalence,
            "severity": condition.severity,
            "scale": [self.setting.items.traits[t] for t in design.trait],
            "theta": design.value,
            "n": self.setting.replications,
        }
        require_polars_threads()
        return pl.DataFrame(key | described | found).fill_nan(None)
