"""The mixture's parameters: their defaults, how a sample updates them, and how they are saved."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robirt.arrays import Floats, aligned_zeros
from robirt.errors import InputError
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.scoring.mixture.layout import N_RATES, N_STYLES, Posterior, Tables
from robirt.scoring.mixture.variants import ATTENTIVE, Cells, variants_for

_HURRIED = np.array([[0.5, 0.5], [0.01, 0.99]])
_RATES = np.array([0.1, 0.25, 0.5])  # of scattered lapses
_REPEAT = 0.985  # a straight-liner's chance of repeating the previous answer
_ECHO = 0.08  # the same for a content-blind answer, beyond chance, before any are seen
_BINS = 10  # of a stretch's length, as a share of the answers

# Shares of respondents before any are seen, and the names that results use.
_SHIFTING = 0.02
_SCATTERED = (0.015, 0.015, 0.008)
_THROUGHOUT = {"content_blind": 0.012, "straight_lining": 0.006, "alternating": 0.001}
_STRETCHES = (
    ("late_lapse", 0.025),
    ("straight_lining", 0.008),
    ("alternating", 0.001),
    ("early_lapse", 0.01),
    ("early_straight_lining", 0.001),
    ("early_alternating", 0.0),
)
# What the defaults weigh against a sample, in answers.
_PRIOR_STYLE = 20.0
_PRIOR_RATE = {"one rate": 40.0, "a rate per item": 3.0}
_ATTENTIVE_BONUS = 2.0

BEHAVIOURS = (
    ATTENTIVE,
    "scattered_lapses",
    "late_lapse",
    "early_lapse",
    "content_blind",
    "straight_lining",
    "early_straight_lining",
    "alternating",
    "early_alternating",
    "missed_reversals",
    "flipped_answers",
    "guessing",
    "slips",
    "unexpected_successes",
)

Simplexes = dict[str, Floats]  # probabilities that sum to 1 along each array's last axis


@dataclass(frozen=True)
class Sums:
    """What a block of respondents contributes to an update. Blocks add up."""

    shares: Floats
    shifting: Floats
    contexts: Floats
    counts: Floats
    hurried: Floats  # respondents, as in `Haste.counts`

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @classmethod
    def of(cls, posterior: Posterior, answered: np.ndarray, hurried: Floats) -> "Sums":
        throughout = posterior.weights[answered, : -2 * N_STYLES].sum(axis=0)
        shares = np.concatenate([throughout, posterior.stretch_counts.ravel()])
        shifted = posterior.weights[:, 0] @ posterior.shifting
        shifting = np.array([shifted, shares[0] - shifted])
        return cls(shares, shifting, posterior.context_counts, posterior.counts, hurried)


class Behaviours:
    """The hypotheses for one item table. ``parameters`` are its saved ones, or the defaults:

    - ``shares``: of respondents, as in ``Tables.shares`` and then ``Tables.stretch_shares``;
    - ``shifting``: of the attentive, as in ``Tables.shifting``, and its complement;
    - ``style_K``: (K + 1, K), a blind answer on K categories after no answer, then after each;
    - ``rates_KEY``: (1 or items, 2), a variant's rate and its complement;
    - ``hurried``: the shares of the hasty, as `Haste` describes them.
    """

    def __init__(self, items: ItemTable, ordered: bool, n_respondents: int = 1) -> None:
        saved = saved_mixture(items)
        self.items, self.ordered, self.cells = items, ordered, Cells(items)
        self.variants = variants_for(items, _item_sets(saved))
        self.formats = sorted(set(items.n_categories.tolist()))
        names = [
            ATTENTIVE,
            *["scattered_lapses"] * N_RATES,
            *(variant.behaviour for variant in self.variants),
            *_THROUGHOUT,
            *(name for name, _ in _STRETCHES),
        ]
        self.behaviour_of = np.array([BEHAVIOURS.index(name) for name in names])
        self.defaults = self._defaults()
        # Pseudo-counts. Behaviours that resemble attentiveness would soak up sampling noise, so
        # in a large sample the defaults fade and attentiveness gains a bonus of the noise's size.
        strength = {"shares": float(np.clip(3000 / n_respondents, 6, 30)), "hurried": 10.0}
        strength["shifting"] = strength["shares"]
        strength |= {f"style_{k}": _PRIOR_STYLE * k for k in self.formats}
        strength |= {f"rates_{v.key}": _PRIOR_RATE[v.learns] for v in self.variants if v.learns}
        self._pseudo = {key: strength[key] * default for key, default in self.defaults.items()}
        self._pseudo["shares"][0] += _ATTENTIVE_BONUS * n_respondents**0.5
        self.parameters = self._from_json(saved)

    def _defaults(self) -> Simplexes:
        by_length = np.linspace(1.5, 0.5, _BINS) / _BINS
        stretches = np.outer([share for _, share in _STRETCHES], by_length) * self.ordered
        shares = [*_SCATTERED, *(v.share for v in self.variants), *_THROUGHOUT.values()]
        shares += stretches.ravel().tolist()
        defaults = {"shares": np.array([1 - sum(shares), *shares]), "hurried": _HURRIED}
        defaults["shifting"] = np.array([_SHIFTING, 1 - _SHIFTING])
        for k in self.formats:
            style = np.tile([0.6, 0.4] if k == 2 else np.full(k, 1 / k), (k + 1, 1))
            if self.ordered and k > 2:
                style[1:] = (1 - _ECHO) * style[1:] + _ECHO * np.eye(k)
            defaults[f"style_{k}"] = style
        for v in self.variants:
            if v.learns:
                n_rates = 1 if v.learns == "one rate" else len(self.items)
                defaults[f"rates_{v.key}"] = np.tile([v.rate, 1 - v.rate], (n_rates, 1))
        return defaults

    @property
    def n_parameters(self) -> int:
        styles = sum((k if self.ordered else 1) * (k - 1) for k in self.formats)
        learners = [variant for variant in self.variants if variant.learns]
        rates = sum(1 if v.learns == "one rate" else int(v.applies.sum()) for v in learners)
        return int(np.count_nonzero(self.defaults["shares"])) - (not self.ordered) + styles + rates

    def rates(self, parameters: Simplexes) -> list[Floats]:
        """Each variant's rate on each item."""
        return [
            v.applies * (parameters[f"rates_{v.key}"][:, 0] if v.learns else v.rate)
            for v in self.variants
        ]

    def shares(self, parameters: Simplexes) -> dict[str, float]:
        """The share of respondents with each behaviour."""
        split = len(self.behaviour_of) - len(_STRETCHES)
        shares = parameters["shares"]
        pooled = np.concatenate([shares[:split], shares[split:].reshape(-1, _BINS).sum(axis=1)])
        totals = np.bincount(self.behaviour_of, pooled)
        return {BEHAVIOURS[b]: float(total) for b, total in enumerate(totals) if total}

    def tables(
        self, parameters: Simplexes | None, nodes: Floats, log_p: Floats, scale_of_item: np.ndarray
    ) -> Tables:
        """What the kernel reads. Without ``parameters``, everyone is attentive."""
        cells, items = self.cells, self.items
        p = aligned_zeros(log_p.shape)
        np.exp(np.maximum(log_p, np.log(1e-15)), out=p)
        variants = self.variants if parameters else []
        known = parameters or self.defaults
        curves, good = aligned_zeros((2, len(variants), *p.shape))
        for v, (variant, rates) in enumerate(zip(variants, self.rates(known), strict=False)):
            curves[v], good[v] = variant.curves(rates, p, cells)

        mirrored = cells.n_categories - 1 - cells.category
        tick = np.where(cells.reversed, mirrored, cells.category)
        level = items.level_of_cell
        sizes = np.array([(k + 1) * k for k in self.formats])
        origin = (np.cumsum(sizes) - sizes)[np.searchsorted(self.formats, cells.n_categories)]
        random = np.concatenate([known[f"style_{k}"].ravel() for k in self.formats])
        straight = np.concatenate([_straight_style(k).ravel() for k in self.formats])
        split = -len(_STRETCHES) * _BINS
        return Tables(
            nodes,
            p,
            curves,
            good,
            _RATES if parameters else np.zeros(0),
            known["shares"][:split].copy(),
            float(known["shifting"][0]) * self.ordered,
            (self.behaviour_of > 0).astype(float),
            known["shares"][split:].reshape(-1, _BINS).copy(),
            scale_of_item[cells.item].astype(np.uint32),
            items.trait_of_item[cells.item].astype(np.uint32),
            1 * (level > 0) + 2 * (level < cells.n_categories - 1),
            cells.n_categories,
            origin + tick,
            (tick + 1) * cells.n_categories,
            np.array([random, straight]),
        )

    def update(self, sums: Sums, tables: Tables) -> Simplexes:
        """The M-step."""
        seen = {"shares": sums.shares, "shifting": sums.shifting, "hurried": sums.hurried}
        ends = np.cumsum([(k + 1) * k for k in self.formats])
        for k, counts in zip(self.formats, np.split(sums.contexts, ends[:-1]), strict=True):
            after = counts.reshape(k + 1, k)
            seen[f"style_{k}"] = after if self.ordered else after.mean(axis=0)
        for variant, counts, good in zip(self.variants, sums.counts[1:], tables.good, strict=True):
            if variant.learns:
                parts = np.stack([counts * (1 - good), counts * good], axis=1).sum(axis=2)
                by_item = self.cells.by_item(parts) * variant.applies[:, None]
                pooled = variant.learns == "one rate"
                seen[f"rates_{variant.key}"] = by_item.sum(axis=0) if pooled else by_item
        return normalized({key: seen[key] + pseudo for key, pseudo in self._pseudo.items()})

    def item_counts(self, parameters: Simplexes, sums: Sums, p: Floats) -> Floats:
        """The (cells, nodes) counts from which the items' M-step starts."""
        variants = zip(self.variants, self.rates(parameters), sums.counts[1:], strict=True)
        return sums.counts[0] + sum(v.item_counts(r, p, self.cells, c) for v, r, c in variants)

    def log_prior(self, parameters: Simplexes) -> float:
        return sum(
            float((pseudo * np.log(parameters[key] + 1e-300)).sum())
            for key, pseudo in self._pseudo.items()
        )

    def to_json(self, parameters: Simplexes) -> dict[str, Any]:
        """Plain values, with rates by item name, so that a subset of the items can use them."""
        keys = [variant.key for variant in self.variants]
        shares = parameters["shares"].tolist()
        first, last = 1 + N_RATES, 1 + N_RATES + len(keys)
        return {
            "shares": {
                "attentive": shares[0],
                "scattered": shares[1:first],
                "variants": dict(zip(keys, shares[first:last], strict=True)),
                "throughout": shares[last : last + N_STYLES],
                "stretches": shares[last + N_STYLES :],
            },
            "styles": {str(k): parameters[f"style_{k}"].tolist() for k in self.formats},
            "rates": {
                v.key: float(rates.max())
                if v.learns == "one rate"
                else {self.items.names[j]: float(rates[j]) for j in np.flatnonzero(v.applies)}
                for v, rates in zip(self.variants, self.rates(parameters), strict=True)
                if v.learns
            },
            "shifting": parameters["shifting"].tolist(),
            "hurried": parameters["hurried"].tolist(),
            "ordered": self.ordered,
        }

    def _from_json(self, saved: Mapping[str, Any] | None) -> Simplexes:
        """Saved parameters, with defaults for whatever these items need beyond them."""
        if saved is None:
            return self.defaults
        try:
            parameters = self._read(saved)
            usable = all(
                values.shape == self.defaults[key].shape and ((values >= 0) & (values <= 1)).all()
                for key, values in parameters.items()
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            usable = False
        if not usable:
            raise InputError("The mixture in the saved model is damaged. Calibrate again.")
        return normalized(parameters)

    def _read(self, saved: Mapping[str, Any]) -> Simplexes:
        parameters, shares = dict(self.defaults), saved["shares"]
        stretches = np.array(shares["stretches"]) * self.ordered
        variants = [shares["variants"].get(v.key, v.share) for v in self.variants]
        listed = [shares["attentive"], *shares["scattered"], *variants, *shares["throughout"]]
        parameters["shares"] = np.concatenate([listed, stretches])
        parameters |= {key: np.array(saved[key], float) for key in ("shifting", "hurried")}
        for k in self.formats:
            style = np.array(saved["styles"].get(str(k), self.defaults[f"style_{k}"]))
            parameters[f"style_{k}"] = style if self.ordered else np.tile(style.mean(0), (k + 1, 1))
        for v in self.variants:
            if v.learns and (found := saved["rates"].get(v.key)) is not None:
                names, pooled = self.items.names, v.learns == "one rate"
                rates = np.array([found] if pooled else [found.get(n, v.rate) for n in names])
                parameters[f"rates_{v.key}"] = np.stack([rates, 1 - rates], axis=1)
        return parameters


def saved_mixture(items: ItemTable) -> dict[str, Any] | None:
    attention = Model.of(items).attention
    return None if attention is None else attention.to_dict()


def _item_sets(saved: Any) -> Mapping[str, Collection[str]]:
    rates = saved.get("rates") if isinstance(saved, dict) else None
    by_key = rates.items() if isinstance(rates, dict) else ()
    return {key: by_item for key, by_item in by_key if isinstance(by_item, dict)}


def normalized(arrays: Simplexes) -> Simplexes:
    return {key: values / values.sum(axis=-1, keepdims=True) for key, values in arrays.items()}


def _straight_style(k: int) -> Floats:
    return np.vstack([np.full(k, 1 / k), np.where(np.eye(k), _REPEAT, (1 - _REPEAT) / (k - 1))])
