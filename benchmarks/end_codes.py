"""How often robirt doubts a true end category, and how often it misses a "don't know" code.

Run ``python benchmarks/end_codes.py``. The real sets are read from ``../shared/real``, or from the
folder that ROBIRT_SHARED names. The code is put next to the top or the bottom of a scale, in place
of a share of the answers. Respondents differ in how readily they give it.
"""

import itertools
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from robirt.data import Responses
from robirt.fitting.checks.category_analysis import unordered_end_code
from robirt.fitting.checks.content_free import Sample
from robirt.model.items import Keying

REAL = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).parents[2] / "shared")) / "real"
SHARES = (0.0, 0.02, 0.05, 0.15)


def real_sets():
    """Each as answers from 0 with NaN for blanks, the items' scales, and their reversal."""
    for folder in sorted(path for path in REAL.iterdir() if (path / "scales.csv").exists()):
        book = pl.read_csv(folder / "scales.csv")
        table = pl.read_csv(folder / "responses.csv", infer_schema_length=None)
        answers = table[book["item"].to_list()].to_numpy().astype(float)
        scales = book["scale"].to_numpy()
        for scale in set(scales):
            answers[:, scales == scale] -= np.nanmin(answers[:, scales == scale])
        yield folder.name, answers, scales, book["reverse"].to_numpy() == 1


def short_forms():
    """Three and five items of each real scale, from 150 respondents and from all."""
    rng = np.random.default_rng(1)
    for _, answers, scales, reverse in real_sets():
        for scale, length, n in itertools.product(np.unique(scales), (3, 5), (150, None)):
            own = np.flatnonzero(scales == scale)
            if len(own) >= length and np.isnan(answers[:, own]).mean() < 0.5:
                own = np.sort(rng.choice(own, length, replace=False))
                rows = rng.permutation(len(answers))[:n]
                name = f"{length} items, {n or 'all'} respondents"
                yield name, answers[rows][:, own], scales[own], reverse[own]


def simulated_sets():
    """Graded answers, with or without a floor, an extreme style and random respondents."""
    designs = itertools.product((200, 1000), (5, 12), (2, 3, 5, 7), (0, -1), (0, 0.6), (0, 0.15))
    for seed, (n, length, n_codes, shift, style, careless) in enumerate(designs):
        rng = np.random.default_rng(seed)
        felt = rng.normal(size=(n, 1)) + shift + rng.normal(0, 0.5, length)
        felt += rng.logistic(size=(n, length)) / rng.uniform(1.2, 2.2, length)
        felt *= np.exp(style * rng.normal(size=(n, 1)))
        answers = np.digitize(felt, np.linspace(-2.4, 2.4, n_codes + 1)[1:-1]).astype(float)
        reverse = np.arange(length) % 3 == 2 if seed % 3 else np.zeros(length, bool)
        answers[:, reverse] = n_codes - 1 - answers[:, reverse]
        answers[: int(careless * n)] = rng.integers(0, n_codes, (int(careless * n), length))
        yield f"{n:,} x {length}", answers, np.zeros(length), reverse


def with_code(answers, scales, share, side, rng):
    """The answers, and the added code of each scale."""
    answers, codes = answers.copy(), {}
    spread = rng.choice([0.3, 2.0])  # a few give it often, or many now and then
    readiness = rng.beta(spread, spread * (1 - share) / share, size=(len(answers), 1))
    given = (rng.random(answers.shape) < readiness) & ~np.isnan(answers)
    for scale in np.unique(scales):
        own = answers[:, scales == scale] + (side < 0)
        codes[scale] = int(np.nanmax(own)) + 1 if side > 0 else 0
        answers[:, scales == scale] = np.where(given[:, scales == scale], codes[scale], own)
    return answers, codes


def sample_of(answers, scales, reverse, keyed):
    tops = {scale: int(np.nanmax(answers[:, scales == scale])) for scale in np.unique(scales)}
    keyings = tuple(
        Keying(tuple(range(tops[scale] + 1)), keyed and bool(back))
        for scale, back in zip(scales, reverse, strict=True)
    )
    names = tuple(f"item{j}" for j in range(len(scales)))
    ticked = np.ascontiguousarray(np.nan_to_num(answers, nan=-1), np.int8)
    return Sample(Responses(names, keyings, ticked), keyed)


def trials(sets, keyed):
    """For each scale and variant: the set, the share, the added code or None, and its views."""
    rng = np.random.default_rng(0)
    for name, answers, scales, reverse in sets:
        for share, side in itertools.product(SHARES, (1, -1)):
            if share or side > 0:
                data, codes = (
                    with_code(answers, scales, share, side, rng) if share else (answers, {})
                )
                sample = sample_of(data, scales, reverse, keyed)
                for scale in np.unique(scales):
                    views = sample.views(np.flatnonzero(scales == scale).tolist())
                    yield name, share, codes.get(scale), views


def report(title, sets, keyed):
    """Scales that are doubted without an added code, and scales on which it is found."""
    hits = defaultdict(lambda: defaultdict(list))
    for name, share, code, views in trials(sets, keyed):
        found = unordered_end_code(views)
        for row in (name, "all"):
            hits[row][share].append(bool(found) and code in (None, found[0]))
    print(
        f"\n| {title} | Doubted without a code | " + " | ".join(f"{s:.0%}" for s in SHARES[1:]), "|"
    )
    print("|---" * (1 + len(SHARES)) + "|")
    for row in sorted(hits, key=lambda row: row == "all"):
        print(f"| {row} |", *(f"{sum(own)} of {len(own)} |" for own in hits[row].values()))


if __name__ == "__main__":
    for keyed, said in ((True, "reversal given"), (False, "no codebook")):
        report(f"Real, {said}", real_sets(), keyed)
        report(f"Short forms, {said}", short_forms(), keyed)
        report(f"Simulated, {said}", simulated_sets(), keyed)
