"""Scores from the mixture, and EAP scores of correlated traits, which are its attentive case."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns
from robirt.methods import Method, Mixture
from robirt.model.items import ItemTable
from robirt.scoring.blocks import answers_per_trait
from robirt.scoring.estimate import Bounds, Estimate, Status
from robirt.scoring.mixture.behaviours import BEHAVIOURS, Behaviours, saved_mixture
from robirt.scoring.mixture.evidence import haste
from robirt.scoring.mixture.inference import Engine, Inference, mixture_nodes
from robirt.scoring.mixture.layout import DETAILS, MOMENTS, N_STYLES
from robirt.scoring.multidimensional.projections import Projections
from robirt.scoring.posterior import confine

_UNINFORMATIVE = 0.7  # of the population's variance, still left in an aberrant one's posterior


class PosteriorScorer:
    """The posterior mean over traits and, for the method `Mixture`, behaviours."""

    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        self.items, self.method, self.bounds = items, method, bounds
        self.labels: Mapping[str, Sequence[str]] = {"behaviour": BEHAVIOURS}
        self._robust = isinstance(method, Mixture)
        saved = saved_mixture(items)
        # A model learned without an order of presentation assumes none when it scores.
        self._ordered = not saved or bool(saved.get("ordered"))
        self.behaviours = Behaviours(items, self._ordered)
        self.parameters = self.behaviours.parameters
        self._engines: dict[bool, Engine] = {}
        self._engine(self._ordered)
        self._prior_variance = np.diag(items.trait_covariance)
        self._named = np.eye(len(BEHAVIOURS))[self.behaviours.behaviour_of]

    def __reduce__(self) -> tuple[Any, ...]:  # the tables are rebuilt, not sent
        return type(self), (self.items, self.method, self.bounds)

    def _engine(self, ordered: bool) -> Engine:
        if ordered not in self._engines:
            items, saved = self.items, saved_mixture(self.items)
            behaviours = self.behaviours if ordered == self._ordered else Behaviours(items, ordered)
            parameters = behaviours.parameters if self._robust else None
            nodes = mixture_nodes(items, (saved or {}).get("answers"), 1.4 if parameters else 1.0)
            projections = Projections.of(items)
            log_p = items.tabulate(lambda at: at.log_p, nodes)
            self._engines[ordered] = Engine(
                behaviours.tables(parameters, nodes, log_p, projections.of_item),
                projections,
                items.trait_mean,
                items.trait_covariance,
                items.is_separable,
                items.has_cross_loadings,
            )
        return self._engines[ordered]

    def _infer(self, block: Responses, depth: int) -> tuple[Answers, Inference]:
        answers = block.answers(block.cell_lookup(self.items))
        times = haste(self.items, block) if self._robust else None
        evidence = times.evidence(self.parameters["hurried"]) if times else None
        return answers, self._engine(self._ordered and block.ordered)(answers, evidence, depth)

    def __call__(self, block: Responses) -> Columns:
        answers, found = self._infer(block, MOMENTS)
        counts = answers_per_trait(self.items, answers)
        status = np.zeros(counts.shape, np.uint8)
        behaviours = self._describe(block, answers, found) if self._robust else {}
        if behaviours and behaviours["behaviour"].any():
            vague = found.variance > _UNINFORMATIVE * self._prior_variance
            blind = found.posterior.weights[:, -3 * N_STYLES : -2 * N_STYLES].sum(axis=1) > 0.5
            aberrant = behaviours["behaviour"] > 0
            status[(vague & aberrant[:, None]) | blind[:, None]] = Status.UNINFORMATIVE
        estimate = Estimate(found.mean, np.sqrt(found.variance), status)
        scores = confine(estimate, counts > 0, self.bounds)._asdict()
        return {**scores, "n_answered": counts, **behaviours}

    def _describe(self, block: Responses, answers: Answers, found: Inference) -> Columns:
        posterior = found.posterior
        p_aberrant = 1 / (1 + np.exp(np.minimum(-posterior.aberrance, 700)))
        behaviour = np.zeros(len(block), np.uint8)
        onset = np.full(len(block), np.nan, np.float32)
        if len(suspects := (p_aberrant > 0.5).nonzero()[0]):
            weights = posterior.weights[suspects]
            behaviour[suspects] = 1 + (weights @ self._named)[:, 1:].argmax(axis=1)
            theirs = self.behaviours.behaviour_of == behaviour[suspects, None]
            kind = (weights * theirs).argmax(axis=1) - (weights.shape[1] - 2 * N_STYLES)
            rows, kind = suspects[kind >= 0], kind[kind >= 0]
            length = posterior.length[rows, kind]
            index = np.where(kind < N_STYLES, answers.counts[rows] - length, length - 1)
            onset[rows] = block.position(block.cell_lookup(self.items), answers, rows, index)
        return {
            "p_aberrant": p_aberrant,
            "behaviour": behaviour,
            "onset": onset,
            "aberrance": posterior.aberrance,
        }

    def weights(self, block: Responses, theta: Floats) -> Floats:
        return 1 - np.clip(self._infer(block, DETAILS)[1].posterior.p_bad, 0, 1)
