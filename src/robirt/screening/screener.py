"""Run the statistics on blocks of rows: first their values, and then the flag."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from robirt.data import Responses
from robirt.engine.blocks import Columns, gather_blocks, thread_count, using_workers
from robirt.errors import listing, warn
from robirt.fitting.caveats import Caveats
from robirt.screening import registry
from robirt.screening.aberrance import Aberrance
from robirt.screening.exams.statistics import Similarity
from robirt.screening.flag import FlagRule
from robirt.screening.nulls.p_values import matched_on
from robirt.screening.nulls.simulated import SimulatedNull
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic


class Screener:
    """The prepared statistics and their flag. It pickles, and judges each row by itself.

    Simulating the null costs more than most statistics do, so that waits until a flag is needed.
    """

    def __init__(self, context: ScreeningContext) -> None:
        self.model, self.options = context.model, context.options
        shown, flagging, self.omits_similarity = registry.choose(context)
        self.statistics = {name: registry.prepare(name, context) for name in shown}
        self.criteria = _criteria(self.statistics[name] for name in flagging)
        if self.options.abias_rule:
            self.criteria = [c for c in self.criteria if c.null is Null.RULE]
        elif not self.criteria:
            self.criteria = _criteria([self.statistics[shown[0]]])
        self._context, self._threads = context, thread_count()
        is_saved = context.is_saved
        normed_here = [
            name
            for name in flagging
            if is_saved and self.statistics[name].with_norms(context.norms) != context.norms
        ]
        # Whether each flag depends on that respondent and the model alone.
        self.is_fixed = (
            is_saved
            and not normed_here
            and all(c.null is not Null.SIMULATED for c in self.criteria)
            and not {"similarity", "duplicate"} & set(flagging)
        )
        if normed_here and not self.options.abias_rule:
            warn(
                f"The saved model has no norms for {listing(normed_here)} that suit these "
                "data, so they were learned from these respondents. For flags that depend on "
                "nobody else, screen a whole sample with the same options and --save-model."
            )

    @cached_property
    def rule(self) -> FlagRule:
        reserved = Similarity.criteria[0].weight * self.omits_similarity
        with using_workers(self._threads):
            return FlagRule(self._context, self.statistics.values(), self.criteria, reserved)

    def ready(self) -> Self:
        """With its rule made, as it must be before threads share it."""
        _ = self.rule
        return self

    def __getstate__(self) -> dict[str, Any]:
        """With the rule in place of the data that it is made from."""
        return vars(self) | {"rule": self.rule, "_context": None}

    @property
    def null(self) -> SimulatedNull:
        return self.rule.null

    @property
    def shares(self) -> dict[str, float]:
        return self.rule.shares

    @property
    def honest_rate(self) -> float:
        """At most this share of honest respondents is flagged, fixed rules aside."""
        alpha, mixture = self.options.alpha, self.statistics.get("mixture")
        if not isinstance(mixture, Aberrance) or "aberrance" not in self.shares:
            return alpha
        unspent = alpha * self.shares["aberrance"] - mixture.scorer.attention.false_alarms
        return alpha - max(unspent, 0.0)

    def caveats(self, layout: Responses, n_flagged: int, n: int) -> Caveats:
        caveats = Caveats.of(self.model.items, layout, n_flagged, n)
        if caveats.ends and not self.model.is_fitted:  # no slopes show how the items are worded
            return caveats._replace(
                ends="No scale has items declared both ways, so those who tick one end throughout "
                "are not judged. If some items are reversed, name them with --reverse."
            )
        return caveats

    def measure(self, responses: Responses) -> Columns:
        """The statistics of a block, without the simulated p-values and the flag."""
        patterns = Patterns(responses.as_ticked(), self.model)
        measured: Columns = {}
        for statistic in self.statistics.values():
            measured |= statistic(patterns)
        if self.model.is_fitted:
            measured |= matched_on(patterns) | {"_theta": patterns.theta}
        return measured

    def judge(self, responses: Responses, measured: Columns) -> Columns:
        """The table's columns from the ``measured`` ones, and ``_status`` and ``_raised``."""
        rule = self.rule

        def judge_block(rows: slice) -> Columns:
            block = {name: values[rows] for name, values in measured.items()}
            if not self.model.is_fitted:
                block |= matched_on(Patterns(responses.take(rows).as_ticked(), self.model))
            return rule(block) | {"_status": block["_status"]}

        with using_workers(self._threads):
            judged = gather_blocks(judge_block, responses.blocks())
        columns: Columns = {}
        for name, values in measured.items():  # a p-value takes the place of its evidence
            if name[0] != "_" or name in ("_theta", "_row"):
                columns[name] = values
            elif (p := f"{name[1:]}_p") in judged:
                columns.setdefault(p, judged[p])
        return columns | {name: judged[name] for name in ("flag_p", "_raised", "_status")}

    def __call__(self, responses: Responses) -> Columns:
        return self.judge(responses, self.measure(responses))


def _criteria(statistics: Iterable[Statistic]) -> list[Criterion]:
    return [criterion for statistic in statistics for criterion in statistic.criteria]
