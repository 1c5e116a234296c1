"""Time every public feature beside its fastest installed peer.

Run ``python benchmarks/speed.py [PART ...]`` on an idle machine. The parts are listed in ``PARTS``.
"""

import sys
import warnings
from functools import partial

import numpy as np

import robirt

import analyses_growth
import commands
import peers
import raw_answers
import screening_speed
from cases import Case, duration, peer_seconds, seconds, show

MILLION = 1_000_000


def scoring(method):
    return lambda case: partial(robirt.score, case.data, case.items, method)


def screening(statistics):
    return lambda case: partial(robirt.screen, case.data, case.items, statistics=statistics)


def simulating(case):
    return partial(robirt.simulate, case.items, case.n)


def calibrating(case, errors=False, robust=False):
    def call():
        fit = robirt.calibrate(case.data, robust=robust, one_scale=True)
        return fit.standard_errors if errors else fit

    return call


# Each feature, and the peers that have it. No peer has robust scores, so they face mirt's ML.
FEATURES = {
    "ml": (scoring("ml"), {"mirt": peers.mirt_scores("ML")}),
    "map": (scoring("map"), {"mirt": peers.mirt_scores("MAP")}),
    "wle": (scoring("wle"), {"mirt": peers.mirt_scores("WLE")}),
    "eap": (scoring("eap"), {"mirt": peers.mirt_scores("EAP"), "girth": peers.girth_eap}),
    "huber": (scoring("huber"), {"mirt ML": peers.mirt_scores("ML")}),
    "bisquare": (scoring("bisquare"), {"mirt ML": peers.mirt_scores("ML")}),
    "mixture": (scoring("mixture"), {"mirt ML": peers.mirt_scores("ML")}),
    "simulate": (simulating, {"mirt": peers.mirt_simulation}),
}
SCREENS = {
    "abias": (screening("abias"), {"mirt ML": peers.mirt_scores("ML")}),
    "change point": (screening("change_point"), {"mirt ML": peers.mirt_scores("ML")}),
}


def best_peer(rivals, case, budget):
    times = {}
    for name, prepare in rivals.items():
        if name != "girth" or case.design == "right/wrong":
            times[name] = peer_seconds(prepare, case, budget)
    return min(times.items(), key=lambda pair: pair[1], default=(None, None))


def beside(ours, peer, theirs):
    ratio = theirs and f"{theirs / ours:.3g}"
    return {"robirt": duration(ours), "peer": peer, "its time": duration(theirs), "ratio": ratio}


def headline():
    """A million respondents and 30 five-category items, with accuracy beside speed."""
    case, rows = Case("Likert", MILLION, 30), []
    truth = case.survey.theta.ravel()
    for name, (ours, rivals) in (FEATURES | SCREENS).items():
        row = {"feature": name} | beside(seconds(ours(case), 2), *best_peer(rivals, case, 3))
        if name in robirt.methods.METHODS:
            scores = ours(case)()
            row["RMSE"] = f"{np.sqrt(np.mean((scores.theta - truth) ** 2)):.3f}"
            row["not ok"] = f"{np.mean(scores.columns['status'] > 0):.2%}"
            if "mirt" in rivals:
                theirs = rivals["mirt"](case, 2000)().theta.ravel()
                row["median gap to mirt"] = f"{np.median(np.abs(theirs - scores.theta[:2000])):.0e}"
        rows.append(row)
    show(rows)
    one = {
        m: partial(robirt.Scorer(case.items, m), case.data[0]) for m in ("huber", "eap", "mixture")
    }
    show(
        {"one respondent, prepared Scorer": m, "time": duration(seconds(call))}
        for m, call in one.items()
    )


def grid():
    """Each cell is how many times faster robirt is than the best peer, with warm tables."""
    cases = [Case("Likert", n, length) for length in (5, 30, 500) for n in (1, 1000)]
    cases += [Case("Likert", MILLION, 5), Case("Likert", 60_000, 500)]
    cases += [
        Case(d, n, 30) for d in ("right/wrong", "mixed", "5 traits") for n in (1, 1000, MILLION)
    ]
    cases += [Case("sparse", 100_000, 500)]
    rows = []
    while cases:
        case = cases.pop(0)
        row = {"design": case.design, "respondents": f"{case.n:,}", "items": case.length}
        for name, (ours, rivals) in FEATURES.items():
            if case.design == "5 traits" and name != "map":
                if name not in ("ml", "huber", "mixture") or (
                    case.n == MILLION and name == "mixture"
                ):
                    continue
                rivals = FEATURES["map"][1]  # mirt's quickest for several traits
            if (case.design, name) != ("sparse", "simulate"):
                ratio = best_peer(rivals, case, 0.4)[1] / seconds(ours(case), 0.1)
                row[name] = f"{float(f'{ratio:.3g}'):,g}"
        rows.append(row)
    show(rows)


def calibration():
    """Plain marginal ML on clean data; mirt's items get their log-likelihood from robirt."""
    rows = []
    for design, n, length in [
        ("Likert", 1000, 5),
        ("Likert", 1000, 30),
        ("Likert", 10_000, 30),
        ("Likert", 100_000, 30),
        ("mixed", 10_000, 30),
        ("right/wrong", 1636, 170),
        ("right/wrong", 10_000, 500),
    ]:
        case = Case(design, n, length, clean=True)
        row = {"design": design, "respondents": f"{n:,}", "items": length}
        theirs = peers.mirt_calibration(False)(case, n)
        row |= beside(seconds(calibrating(case)), "mirt", seconds(theirs, 1, False))
        rival = robirt.calibrate(case.data, peers.fitted_items(theirs(), case.items), robust=False)
        lead = calibrating(case)().log_likelihood - rival.log_likelihood
        row["log-likelihood lead"] = f"{lead:.2f}"
        if length < 500:
            with_errors = seconds(peers.mirt_calibration(True)(case, n), 1, False)
            row["ratio with errors"] = f"{with_errors / seconds(calibrating(case, True)):.3g}"
        if design != "mixed" and n * length < 400_000:
            row["girth"] = duration(seconds(peers.girth_calibration(case, n), 1, False))
            row["R mirt"] = duration(
                peers.r_mirt_seconds(case.categories(n), "0", "mirt(x, verbose=FALSE)")
            )
        rows.append(row)
    show(rows)


def correlated():
    """Five correlated scales of twelve items, the shape of BFI-2."""
    case = Case("5 traits", 838, 60, clean=True)
    scales = {item.name: item.scale for item in case.items}
    frame, data = case.survey.to_polars(), case.categories(838)
    ours = seconds(partial(robirt.calibrate, frame, scales=scales, correlated=True, robust=False))
    factors = [f"F{t + 1} = {', '.join(str(j + 1) for j in range(t, 60, 5))}" for t in range(5)]
    syntax = "\n".join([*factors, "COV = F1*F2*F3*F4*F5"])
    fit = "fit <- mirt(x, spec, method='MHRM', verbose=FALSE)"
    in_r = peers.r_mirt_seconds(data, f"spec <- mirt.model('{syntax}')", fit)
    rows = [{"task": "calibration"} | beside(ours, "R mirt MHRM", in_r)]
    large = Case("5 traits", 200_000, 60)
    rivals = {"mirt MAP": peer_seconds(peers.mirt_scores("MAP"), large, 3)}
    unfitted = f"fit <- mirt(x, mirt.model('{syntax}'), TOL=NaN, verbose=FALSE)"
    if in_r := peers.r_mirt_seconds(
        data, unfitted, "fscores(fit, method='MAP', full.scores.SE=TRUE)"
    ):
        rivals["R mirt MAP"] = in_r * large.n / len(data)
    best = min(rivals.items(), key=lambda pair: pair[1])
    for method in ("map", "huber", "bisquare", "eap", "mixture"):
        rows.append({"task": f"200,000 {method}"} | beside(seconds(scoring(method)(large)), *best))
    show(rows)


def growth():
    """What ten times the input costs."""
    tasks = {name: FEATURES[name][0] for name in ("huber", "eap", "mixture", "simulate")}
    tasks |= {"screen": screening(None), "calibrate": calibrating}
    sizes = Case("Likert", 30_000, 30), Case("Likert", 300_000, 30), Case("Likert", 30_000, 300)
    rows = []
    for name, task in tasks.items():
        times = [seconds(task(case), 0.2) for case in sizes]
        peaks = [commands.peak_allocation(task(case)) for case in sizes]
        row = {"feature": name}
        for k, what in enumerate(("respondents", "items"), 1):
            row[f"10 x {what}: time, memory"] = (
                f"{times[k] / times[0]:.1f}, {peaks[k] / peaks[0]:.1f}"
            )
        rows.append(row)
    show(rows)


PARTS = [
    headline,
    grid,
    raw_answers.raw_answers,
    calibration,
    correlated,
    growth,
    analyses_growth.analyses,
    *screening_speed.PARTS,
    commands.commands,
    commands.large,
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"\n## {part.__name__}\n\n{part.__doc__}\n", flush=True)
            part()
