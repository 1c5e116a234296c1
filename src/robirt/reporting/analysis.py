"""All that was computed for a report, from one model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.errors import counted
from robirt.fitting.results import Calibration
from robirt.methods import EAP, ML, FourPLRobust, Method, Mixture, Weighted
from robirt.model import priors
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.reporting import words
from robirt.reporting.conclusions import Conclusions
from robirt.scoring.results import Scores
from robirt.screening.reasons.case import is_exam
from robirt.screening.results import Screening

_TIMES = {"item": "the time per item", "page": "the time per page", "total": "the total time"}


def compared_methods(method: Method) -> tuple[Method, Method]:
    """A classical and a robust method that differ in robustness alone.

    A robust method meets the one that it becomes when it discounts nothing. For a classical one
    these are the mixture and EAP, since any other pair would also differ in shrinkage.
    """
    if isinstance(method, Weighted | FourPLRobust):
        return ML(), method
    return EAP(), method if isinstance(method, Mixture) else Mixture()


@dataclass(frozen=True, eq=False)
class Analysis:
    scores: Scores  # by the method asked for
    classical: Scores
    robust: Scores
    screening: Screening
    mixture: Scores  # it describes behaviours, whichever method scores
    calibration: Calibration | None  # None when the items were given
    cautions: tuple[str, ...]  # the warnings of the model's fit
    conclusions: Conclusions | None = None

    @property
    def method(self) -> Method:
        return self.scores.method

    @cached_property
    def is_exam(self) -> bool:
        return is_exam(self.responses)

    @property
    def terms(self) -> words.Terms:
        return words.EXAM if self.is_exam else words.SURVEY

    @property
    def items(self) -> ItemTable:
        return self.scores.items

    @property
    def responses(self) -> Responses:
        return self.scores.responses

    @property
    def further_evidence(self) -> list[str]:
        """In words, what the mixture weighed besides the answers. Unused data are not named."""
        responses, model, found = self.responses, Model.of(self.mixture.items), []
        indicators = (model.attention or priors.ATTENTION).indicators
        if responses.checks is not None:
            found.append(counted(len(responses.checks.names), "attention check"))
        if responses.times is not None and model.times is not None:
            if indicators.timed_by == responses.timed_by:
                found.append(f"pace (from {_TIMES[responses.timed_by]})")
            if responses.timed_by == "item" and indicators.timed_by in (None, "item"):
                found.append("rapid guesses")
        if responses.pages is not None and responses.ordered_within_pages:
            found.append("the order within shuffled pages")
        elif responses.pages is not None and responses.ordered and indicators.weights.page_break:
            found.append("page breaks")
        return found

    @cached_property
    def change(self) -> Floats:
        """Robust minus classical scores: (respondents, traits)."""
        return self.robust.columns["theta"] - self.classical.columns["theta"]

    @cached_property
    def answered_share(self) -> Floats:
        """The share of respondents who answered each item."""
        items, responses = self.items, self.responses
        lookup, counts = responses.cell_lookup(items), np.zeros(len(items))
        for rows in responses.blocks():
            item = items.item_of_cell[responses.answers(lookup, rows).cells]
            counts += np.bincount(item, minlength=len(items))
        return counts / len(responses)
