"""The result of a calibration. What is costly is worked out when it is first asked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine.quadrature import normal_log_weights
from robirt.errors import listing
from robirt.fitting import item_fit, parameters, uncertainty
from robirt.fitting.attention import Learned, judge_attention, n_parameters
from robirt.fitting.em import PSEUDO_ANSWER, Solution
from robirt.fitting.invariance.drift import Drift
from robirt.forks import require_polars_threads
from robirt.model.model import Model
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Tabular):
    """Calibrated ``items``, with their fit. ``set_aside`` names the constant items left out."""

    solution: Solution
    responses: Responses
    set_aside: tuple[str, ...] = ()
    anchor_tests: tuple[Drift, ...] = ()

    @property
    def items(self) -> Model:
        return self.solution.items

    @property
    def robust(self) -> bool:
        return self.items.attention is not None

    @property
    def n_respondents(self) -> int:
        return self.solution.n_respondents

    @property
    def n_parameters(self) -> int:
        attention = self.items.attention
        return self.solution.n_parameters + (n_parameters(attention) if attention else 0)

    @property
    def log_likelihood(self) -> float:
        """The marginal log-likelihood, without priors; in a robust fit, that of the mixture."""
        return self._judged.log_likelihood if self.robust else self.solution.log_likelihood

    @cached_property
    def _judged(self) -> Learned:
        return judge_attention(self.responses, self.items)

    @property
    def log_prior(self) -> float:
        """The log density of the 3PL and 4PL priors and of any restraints, at the estimates."""
        return self.solution.log_prior

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + math.log(self.n_respondents) * self.n_parameters

    @property
    def priors(self) -> list[str]:
        """A sentence for each prior that was used."""
        items, spec, used = self.items, self.solution.spec, []
        models = {item.model for item in items if item.name not in spec.fixed}
        if models & {"3pl", "4pl"}:
            upper = f", logit d ~ N{parameters.UPPER_LOGIT_PRIOR}" * ("4pl" in models)
            used.append(
                f"3PL and 4PL items, by mean and SD: log a ~ N{parameters.LOG_SLOPE_PRIOR}, "
                f"logit c ~ N{parameters.LOWER_LOGIT_PRIOR}{upper}."
            )
        if spec.unchosen:
            names = dict.fromkeys(items.names[j] for j in items.item_of_cell[list(spec.unchosen)])
            used.append(
                f"Nobody{' attentive' * self.robust} chose some category of {listing(names, 20)}. "
                f"It keeps its place, with a prior of {PSEUDO_ANSWER} of an answer."
            )
        if spec.restrained:
            used.append(
                f"The estimates of {listing(sorted(spec.restrained), 20)} ran off to infinity, "
                f"so they have normal priors with SD {parameters.RESTRAINT_SLOPE_SD:g} (slope) and "
                f"{parameters.RESTRAINT_INTERCEPT_SD:g} (intercepts). Does one repeat another item?"
            )
        return used

    def information(self, theta: Floats) -> Floats:
        """The test information at ``theta``: (points,), or (points, scales) with several."""
        by_scale = [scale.information(theta).sum(axis=0) for scale in self.items.scales.values()]
        return by_scale[0] if len(by_scale) == 1 else np.stack(by_scale, axis=1)

    def _expected_counts(self, trait: int) -> tuple[Floats, Floats]:
        own = self.items.trait_of_item[self.items.item_of_cell] == trait
        return self.solution.nodes * self.solution.units[trait], self.solution.counts[own]

    @cached_property
    def reliability(self) -> dict[str, float]:
        """Each scale's marginal reliability: the population's mean of ``I / (I + 1 / variance)``.

        Items count in ``I`` by the share of respondents who answered them.
        """
        found = {}
        for trait, (name, scale) in enumerate(self.items.scales.items()):
            nodes, counts = self._expected_counts(trait)
            shares = np.bincount(scale.item_of_cell, counts.sum(axis=1)) / self.n_respondents
            information, variance = shares @ scale.information(nodes), scale.trait_covariance[0, 0]
            weights = np.exp(normal_log_weights(nodes, scale.trait_mean[0], math.sqrt(variance)))
            found[name] = float(weights @ (information / (information + 1 / variance)))
        return found

    def _attentive(self, responses: Responses) -> Floats:
        """Each respondent's weight in errors and fit: their chance of having been attentive."""
        if not self.robust:
            return np.ones(len(responses))
        return judge_attention(responses, self.items).p_attentive

    @cached_property
    def standard_errors(self) -> "pl.DataFrame":
        """``item``, then ``se_a``, ``se_b`` and so on; blank for what was not estimated."""
        import polars as pl

        sample = self.responses.sample(uncertainty.ROWS * self.responses.sparsity)
        weights = self._attentive(sample) * len(self.responses) / len(sample)
        errors: dict[str, dict[str, float]] = {}
        for scale in self.items.scales.values():
            errors |= uncertainty.standard_errors(scale, self.solution.spec, sample, weights)
        rows = [
            {"item": name} | {f"se_{key}": value for key, value in errors[name].items()}
            for name in self.items.names
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    @cached_property
    def item_fit(self) -> "pl.DataFrame":
        """``item, infit, outfit, s_x2, s_x2_df, s_x2_p``. A small p-value means misfit."""
        import polars as pl
        from scipy.special import chdtrc

        spec, parts = self.solution.spec, []
        weights = self._attentive(self.responses) * self.responses.relative_weights
        weights /= self.responses.design_effect
        for trait, scale in enumerate(self.items.scales.values()):
            infit, outfit = item_fit.mean_squares(scale, *self._expected_counts(trait))
            statistic, cells = item_fit.s_x2(scale, self.responses, weights)
            estimated = [
                (i.n_categories - (i.name in spec.tied) + (i.lower > 0) + (i.upper < 1))
                * (i.name not in spec.fixed)
                for i in scale
            ]
            df = np.where(cells > estimated, cells - estimated, np.nan)
            columns = {"item": scale.names, "infit": infit, "outfit": outfit}
            columns |= {"s_x2": statistic + 0 * df, "s_x2_df": df, "s_x2_p": chdtrc(df, statistic)}
            parts.append(pl.DataFrame(columns, nan_to_null=True))
        require_polars_threads()
        table = pl.concat(parts).with_columns(pl.col("s_x2_df").cast(pl.Int64))
        return table.sort(pl.col("item").replace_strict(self.items.position))

    @property
    def diagnostics(self) -> "pl.DataFrame":
        """``standard_errors`` beside ``item_fit``, and the ``drift`` of any anchors."""
        table = self.standard_errors.hstack(self.item_fit.drop("item"))
        if not self.anchor_tests:
            return table
        drift = self.drift.drop("freed").rename({"p": "displacement_p"})
        return table.join(drift, "item", "left", maintain_order="left")

    @property
    def drift(self) -> "pl.DataFrame":
        """``item, displacement, p, drifted, freed``, for each anchor that was tested."""
        import polars as pl

        return pl.DataFrame(list(self.anchor_tests), Drift.__annotations__, orient="row")

    def to_polars(self) -> "pl.DataFrame":
        """The item table, with standard errors and fit."""
        from robirt.io import item_frame

        return item_frame(self.items).hstack(self.diagnostics.drop("item"))

    def summary(self) -> Summary:
        rows: list[tuple[str, ...]] = [
            (name, str(len(scale)), f"{self.reliability[name]:.3f}")
            for name, scale in self.items.scales.items()
        ]
        notes = [
            f"Log-likelihood {self.log_likelihood:.3f} with {self.n_parameters} parameters; "
            f"AIC {self.aic:.1f}; BIC {self.bic:.1f}."
        ]
        if self.responses.weights is not None:
            effective = self.n_respondents / self.responses.design_effect
            notes.append(
                "The log-likelihood is weighted, so AIC and BIC are only a guide. The weights make "
                f"the sample worth about {effective:,.0f} people."
            )
        if self.solution.spec.fixed:
            moments = zip(self.items.trait_mean, self.items.trait_sd, strict=True)
            notes.append(
                f"On the scale of the {len(self.solution.spec.fixed)} anchors that were held, the "
                f"population has {listing(f'mean {m:.2f} and SD {s:.2f}' for m, s in moments)}."
            )
        if self.solution.spec.correlated:
            rows = [
                (*row, *(f"{r:.3f}" for r in rs))
                for row, rs in zip(rows, self.items.trait_correlations, strict=True)
            ]
        header = (
            "scale",
            "items",
            "marginal reliability",
            *(f"r with {t}" for t in self.items.traits),
        )
        kind = "Robust" if self.robust else "Plain"
        title = (
            f"{kind} calibration of {len(self.items)} items on {self.n_respondents:,} respondents"
        )
        return Summary(title, header[: len(rows[0])], rows, notes)
