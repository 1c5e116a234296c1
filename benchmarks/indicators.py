"""What checks, times and pages add on real people.

Run ``python benchmarks/indicators.py [times|lapses|checks|held_out]``; it needs pandas and the
shared folder ``real``. Recall is that of the careless, at 5% of the attentive.
"""

import functools
import os
import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import mannwhitneyu

import robirt

REAL = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).parents[2] / "shared")) / "real"
# The sample, its options, its file of times, and its column of total durations.
TIMED = {
    "kansas": ("kansas", {}, "seconds", None),
    "symptoms": ("symptoms", {}, "page_seconds", "survey_seconds"),
    "mturk": ("mturk", {}, "page_seconds", "total_seconds"),
    "mturk, shuffled": ("mturk", {"shuffled_pages": True}, "page_seconds", "total_seconds"),
    "interoception": ("interoception", {}, None, "total_seconds"),
}
# The sample, and whether its careless fail checks only after their onset.
CHECKED = {
    "kansas": ("kansas", False),
    "kansas, after onset": ("kansas", True),
    "symptoms": ("symptoms", False),
    "mturk": ("mturk", False),
    "interoception": ("interoception", False),
}
ATTENTIVE_FAIL, UNLABELLED_FAIL, CARELESS_FAIL = 0.03, 0.15, 0.6
RAPID_SECONDS, HELD_OUT = 3.0, 4


@functools.cache
def read(name, file):
    return pd.read_csv(REAL / name / f"{file}.csv", index_col="id")


@functools.cache
def scorecard():
    with warnings.catch_warnings():
        return runpy.run_path(str(REAL / "scorecard.py"))


def options(name):
    return scorecard()["options"](REAL / name)


@functools.cache
def scored(name, times=None, duration=None, **more):
    answers = read(name, "responses")
    if times:
        more["times"] = str(REAL / name / f"{times}.csv")
    if duration:
        answers = answers.assign(took=read(name, "people")[duration])
        more |= {"duration": "took", "time_unit": "s"}
    return robirt.score(answers, **options(name), **more)


def ranking(evidence, bad):
    """The AUC and the recall. Ties count as if broken at random, which is fair to a count."""
    evidence = np.nan_to_num(evidence, nan=np.nanmedian(evidence))
    bad, good = evidence[bad == 1], evidence[bad == 0]
    cut = np.quantile(good, 0.95, method="inverted_cdf")
    of_ties = (0.05 - np.mean(good > cut)) / np.mean(good == cut)
    return {
        "auc": mannwhitneyu(bad, good).statistic / len(bad) / len(good),
        "recall": np.mean(bad > cut) + of_ties * np.mean(bad == cut),
    }


def times():
    """How ``aberrance`` ranks the labelled, and how many of each kind are called aberrant."""
    rows = {}
    for label, (name, more, file, total) in TIMED.items():
        careless = read(name, "people").careless.to_numpy(float)
        given = {"none": {}, file: {"times": file}, total: {"duration": total}}
        for kind in filter(None, given):
            scores = scored(name, **given[kind], **more)
            called = scores.p_aberrant > 0.5
            rows[label, kind] = ranking(scores.aberrance, careless) | {
                "called_attentive": called[careless == 0].mean(),
                "called_careless": called[careless == 1].mean(),
            }
    return pd.DataFrame(rows).T


def lapses():
    """On kansas: how ``p_bad`` ranks the marked answers, and the onset's error in items.

    The error is over the careless who are given a late onset. ``of_both`` is the median absolute
    error of those who get one both with and without times.
    """
    people, marked = read("kansas", "people"), read("kansas", "careless_cells")
    careless = (people.careless == 1).to_numpy()
    truth = (read("kansas", "responses").notna() & (marked == 0)).sum(axis=1).to_numpy() + 1
    rows, errors = {}, {}
    for kind, given in {"none": {}, "seconds": {"times": "seconds"}}.items():
        scores = scored("kansas", **given)
        answers = pd.DataFrame(scores.answers().to_dict(as_series=False)).astype({"id": int})
        bad = marked.stack().loc[list(zip(answers.id, answers.item, strict=True))].to_numpy()
        p_bad, own = answers.p_bad.to_numpy(), (people.careless[answers.id] == 1).to_numpy()
        late = careless & np.isin(scores.behaviour, ["late_lapse", "straight_lining"])
        errors[kind] = pd.Series(scores.onset - truth)[late].dropna()
        rows[kind] = ranking(p_bad, bad) | {
            "auc_within_careless": ranking(p_bad[own], bad[own])["auc"],
            "given_onset": len(errors[kind]) / careless.sum(),
            "median_error": errors[kind].median(),
            "median_absolute": errors[kind].abs().median(),
            "mean_absolute": errors[kind].abs().mean(),
            "within_5": (errors[kind].abs() <= 5).mean(),
        }
    return pd.DataFrame(rows).T.assign(of_both=pd.DataFrame(errors).dropna().abs().median())


def with_checks(name, n_checks, after_onset, rng):
    """A sample's answers with checks among them, its options, and who failed which."""
    answers, people, given = read(name, "responses"), read(name, "people"), options(name)
    if "positions" in given:
        shown = read(name, "positions").rank(axis=1)
    else:
        shown = answers.notna() * 0 + np.arange(1, answers.shape[1] + 1)
    names = [f"check{k}" for k in range(n_checks)]
    places = rng.choice(answers.shape[1] - 1, n_checks, replace=False) + 1.5
    rates = people.careless.map({0: ATTENTIVE_FAIL, 1: CARELESS_FAIL}).fillna(UNLABELLED_FAIL)
    rates = rates.to_numpy()[:, None]
    if after_onset:
        onset = shown.where(read(name, "careless_cells") == 1).min(axis=1).to_numpy()
        rates = np.where(places > onset[:, None], CARELESS_FAIL, ATTENTIVE_FAIL)
    failed = pd.DataFrame(rng.random((len(answers), n_checks)) < rates, answers.index, names)
    shown = shown.assign(**dict(zip(names, places, strict=True))).rank(axis=1)
    answers = answers.join(1 + failed)
    if "positions" in given:
        given["positions"] = shown.astype("Int64")
    else:
        answers = answers[shown.iloc[0].sort_values().index]
    return answers, given | {"instructed": dict.fromkeys(names, 1)}, failed


def checks(counts=(1, 2, 4), seeds=5):
    """Answers alone, the number of failed checks alone, and both; with the learned failure rates.

    The checks are simulated, and the items are those calibrated without them.
    """
    rows = []
    for label, (name, after_onset) in CHECKED.items():
        careless, items = read(name, "people").careless.to_numpy(float), scored(name).items.table
        alone = robirt.score(read(name, "responses"), items, **options(name)).aberrance
        for n_checks in counts:
            for seed in range(seeds):
                rng = np.random.default_rng([n_checks, seed])
                answers, given, failed = with_checks(name, n_checks, after_onset, rng)
                both = robirt.score(answers, items, **given)
                count = failed.sum(axis=1).to_numpy(float)
                evidence = {"answers": alone, "checks": count, "both": both.aberrance}
                ranked = {source: ranking(own, careless) for source, own in evidence.items()}
                learned = pd.DataFrame(both.items.attention.indicators.checks)
                rows.append(
                    {"data": label, "n": n_checks}
                    | {f"{m}_{s}": ranked[s][m] for m in ("auc", "recall") for s in evidence}
                    | {f"fail_{who}": learned[who].mean() for who in ("attentive", "careless")}
                )
    return pd.DataFrame(rows).groupby(["data", "n"], sort=False).mean()


def chances_of_right(scores, names):
    """(respondents, items), over a normal posterior. A blank score counts as the population."""
    model, (nodes, weights) = scores.items, np.polynomial.hermite_e.hermegauss(11)
    blank = np.isnan(scores.theta)
    theta = np.where(blank, model.trait_mean[0], scores.theta)
    se = np.where(blank, np.sqrt(model.trait_covariance[0, 0]), scores.se)
    slope, difficulty = np.array([(model[n].slope, *model[n].thresholds) for n in names]).T
    at = theta[:, None] + se[:, None] * nodes
    return np.einsum(
        "rnj,n->rj", expit(slope * (at[..., None] - difficulty)), weights / weights.sum()
    )


def held_out(seeds=5):
    """On matrices: the log-loss and R squared of engaged answers, predicted from the others.

    Each method calibrates its own items, except those that borrow the timed mixture's.
    """
    answers, seconds = read("matrices", "responses"), read("matrices", "seconds")
    guessers = (read("matrices", "people").rapid_guesser == 1).to_numpy()[:, None]
    engaged, right = (answers.notna() & (seconds >= RAPID_SECONDS)), answers.to_numpy(float)
    rows, given = [], options("matrices")
    for seed in range(seeds):
        draws = (engaged * np.random.default_rng(seed).random(answers.shape)).where(engaged)
        hidden = draws.rank(axis=1) <= HELD_OUT
        rest = answers.mask(hidden)
        timed = robirt.score(rest, times=seconds.mask(hidden), **given)
        items = timed.items.table
        methods = {
            "with times": timed,
            "without": robirt.score(rest, **given),
            "eap": robirt.score(rest, method="eap", **given),
            "without, same items": robirt.score(rest, items, **given),
            "eap, same items": robirt.score(rest, items, "eap", **given),
            "eap of engaged, same items": robirt.score(rest.where(engaged), items, "eap", **given),
        }
        by_item = rest.where(engaged).mean().to_numpy()
        for method, scores in methods.items():
            p, row = chances_of_right(scores, answers.columns), {"method": method}
            loss = -np.log(np.where(right == 1, p, 1 - p))
            for group, who in {"all": True, "guessers": guessers, "others": ~guessers}.items():
                cells = hidden.to_numpy() & who
                squares = [((right - guess) ** 2)[cells].sum() for guess in (p, by_item)]
                row[f"loss_{group}"] = loss[cells].mean()
                row[f"r2_{group}"] = 1 - squares[0] / squares[1]
            rows.append(row)
    return pd.DataFrame(rows).groupby("method", sort=False).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    parts = {part.__name__: part for part in (times, lapses, checks, held_out)}
    for name in sys.argv[1:] or parts:
        print(f"\n{parts[name].__doc__}\n{parts[name]().round(4).to_string()}", flush=True)
