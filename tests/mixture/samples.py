"""Samples that the mixture's tests share, and the three ways in which a user scores one."""

import numpy as np
import polars as pl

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
