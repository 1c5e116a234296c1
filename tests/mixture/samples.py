"""Samples that the mixture's tests share, and the three ways in which a user scores one."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import robirt

WAYS = ("given", "calibrated", "scorer")


def frame_of(ticks, items):
    ticks = np.asarray(ticks, float)
    return pl.DataFrame(ticks, list(items.names), orient="row", nan_to_null=True).cast(pl.Int64)


def declared(items):
    """The options that state the items' scales and keying, and none of their parameters."""
    if items[0].keying.key is not None:
        return {"key": pl.DataFrame({"item": items.names, "key": [i.keying.key for i in items]})}
    rows = [(item.name, item.scale or "theta", int(item.keying.reverse)) for item in items]
    return {"scales": pl.DataFrame(rows, ["item", "scale", "reverse"], orient="row")}


def scored(ticks, items, way):
    """The default scores, and EAP on the same items."""
    frame = frame_of(ticks, items)
    if way == "scorer":
        scores = robirt.Scorer(items)(frame)
    elif way == "given":
        scores = robirt.score(frame, items)
    else:
        scores = robirt.score(frame, **declared(items))
    return scores, robirt.score(frame, scores.items, "eap")


def symptom_items(n_items, n_scales=1, categories=4, seed=0):
    """One-directional scales, one after the other, on which most people answer 0."""
    rng, items = np.random.default_rng(seed), []
    keying = robirt.Keying(tuple(range(categories)))
    for j in range(n_items):
        a, b = rng.uniform(1.5, 3), rng.uniform(-0.2, 0.6) + np.linspace(0, 1.8, categories - 1)
        scale = f"s{j * n_scales // n_items}"
        items.append(
            robirt.Item.from_thresholds(f"q{j + 1}", "grm", a, b, scale=scale, keying=keying)
        )
    return robirt.ItemTable(items)


def exam_ticks(right, items, rng):
    """The ticks of candidates who are ``right`` or wrong, with four options if there is a key."""
    if items[0].keying.key is None:
        return right * 1
    key = np.array([item.keying.key for item in items])
    return np.where(right, key, (key - 1 + rng.integers(1, 4, right.shape)) % 4 + 1)


def bot_ticks(kind, n, n_items, rng):
    """On five options."""
    shape, column = (n, n_items), np.arange(n_items)
    kinds = {
        "fives": np.full(shape, 5),
        "midpoint": np.full(shape, 3),
        "random": rng.integers(1, 6, shape),
        "agreeing": rng.integers(4, 6, shape),
        "zigzag": np.broadcast_to(column % 2 * 2 + 2, shape),
        "diagonal": np.broadcast_to(column % 5 + 1, shape),
    }
    if kind == "many":
        return np.stack(list(kinds.values()))[np.arange(n) % 5, np.arange(n)]
    return kinds[kind]


def with_bots(items, kind, share, n=400, seed=1):
    """A sample's ticks, and which rows are bots."""
    ticks, bots = robirt.simulate(items, n, seed=seed).to_numpy(), np.arange(n) < share * n
    ticks[bots] = bot_ticks(kind, bots.sum(), len(items), np.random.default_rng(seed))
    return ticks, bots


@dataclass
class Survey:
    """A survey in pages, in which some respondents tick at random from their ``onset`` on."""

    items: robirt.ItemTable
    ticks: np.ndarray
    onset: np.ndarray  # the first bad position, from 1; infinite for the attentive
    rng: np.random.Generator
    page_size: int = 6

    @classmethod
    def of(cls, items, n, onsets, share=0.2, seed=0, missing=0.0):
        rng, ticks = np.random.default_rng(seed), robirt.simulate(items, n, seed=seed).to_numpy()
        onset = np.where(rng.random(n) < share, rng.choice(onsets, n), np.inf)
        survey = cls(items, ticks, onset, rng)
        options = np.array([item.keying.categories for item in items])
        random = options[np.arange(len(items)), rng.integers(options.shape[1], size=ticks.shape)]
        ticks = np.where(survey.bad, random, ticks)
        survey.ticks = np.where(rng.random(ticks.shape) < missing, np.nan, ticks)
        return survey

    @property
    def careless(self):
        return np.isfinite(self.onset)

    @property
    def bad(self):
        return np.arange(1, len(self.items) + 1) >= self.onset[:, None]

    @property
    def pages(self):
        return {name: f"page{j // self.page_size + 1}" for j, name in enumerate(self.items.names)}

    @property
    def codebook(self):
        return declared(self.items)["scales"].with_columns(
            page=pl.Series(list(self.pages.values()))
        )

    def failures(self, after, attentive=0.03, careless=0.6):
        """(respondents, checks), for checks that come ``after`` so many items."""
        rates = np.where(np.array(after) >= self.onset[:, None], careless, attentive)
        return (self.rng.random(rates.shape) < rates).astype(float)

    def frame(self, after=(), failed=None):
        """The answers, with the checks in their places. A check is passed with a 1."""
        frame = frame_of(self.ticks, self.items)
        for k in reversed(range(len(after))):
            column = pl.Series(f"check{k}", 1 + failed[:, k], nan_to_null=True).cast(pl.Int64)
            frame = frame.insert_column(after[k], column)
        return frame

    def seconds(self, pace=0.5):
        """By item. Bad answers take ``pace`` times as long as others."""
        n, n_items = self.ticks.shape
        logs = self.rng.normal(1.8, 0.3, (n, 1)) + self.rng.normal(0, 0.4, (n, n_items))
        return np.exp(logs) * np.where(self.bad, pace, 1)

    def by_page(self, seconds):
        sums = seconds.reshape(len(seconds), -1, self.page_size).sum(axis=2)
        return pl.DataFrame(sums, list(dict.fromkeys(self.pages.values())), orient="row")


def instructed(n_checks):
    return {f"check{k}": 1 for k in range(n_checks)}


def missed(reason):
    """Marks a target that the mixture does not reach. The test fails once it does."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)
