"""The application of ``robust_grm.py``: missed reversals planted in BFI-2 neuroticism."""

from dataclasses import replace

import numpy as np
import polars as pl
from common import make_items, rms
from matplotlib.figure import Figure

import robirt

CATEGORIES = [1, 2, 3, 4, 5]
MISSED = [0, 1, 4, 5]  # the items that Table 7 marks with R
REVERSED = [0, 1, 4, 5, 8, 9]
N_ABERRANT = 160
# Table 7: the answers, and the ML, Huber and bisquare estimates.
TABLE_7 = {
    212: ("551255211421", (-0.18, -2.37, -2.88)),
    343: ("244422552255", (1.05, 1.63, 2.87)),
    650: ("144521554555", (None, 2.85, 3.00)),
}


def neuroticism(path):
    return pl.read_csv(path).select(r"^N\d+R?$").to_numpy()


def calibrated(answers):
    return robirt.calibrate(answers, model="grm", robust=False, categories=CATEGORIES).items


def theta(answers, items, method):
    """Clipped as in the paper. A blank counts as the population's mean."""
    scores = robirt.score(answers, items, method, categories=CATEGORIES)
    return np.clip(np.nan_to_num(scores.theta), -3, 3)


def with_slip(items):
    """Negated intercepts taken for thresholds, and D applied to slopes that were logistic."""
    slopes = [1.7 * item.slope for item in items]
    return make_items("grm", slopes, [-np.array(item.intercepts) for item in items])


def table_7(items):
    answers = np.array([list(map(int, digits)) for digits, _ in TABLE_7.values()])
    return pl.concat(
        pl.DataFrame(
            {
                "id": list(TABLE_7),
                "method": method,
                "paper": [printed[m] for _, printed in TABLE_7.values()],
                "with_the_slip": theta(answers, with_slip(items), method),
                "right_items": theta(answers, items, method),
            }
        )
        for m, method in enumerate(("ml", "huber", "bisquare"))
    )


def planted(answers, seed=0):
    """The answers with the four reversals missed by 160 random respondents, and who they are."""
    aberrant = np.random.default_rng(seed).permutation(len(answers)) < N_ABERRANT
    disturbed = answers.copy()
    disturbed[np.ix_(aberrant, MISSED)] = 6 - answers[np.ix_(aberrant, MISSED)]
    return disturbed, aberrant


def as_ticked(answers, items):
    """The answers before their recoding, and items that declare the reversals."""
    ticked = answers.copy()
    ticked[:, REVERSED] = 6 - answers[:, REVERSED]
    keyed = (
        replace(item, keying=replace(item.keying, reverse=j in REVERSED))
        for j, item in enumerate(items)
    )
    return ticked, robirt.ItemTable(tuple(keyed))


def distances(answers, items, methods=("ml", "huber", "bisquare", "eap", "mixture")):
    """RMS distance from the undisturbed score: ML, or EAP for the methods that have a prior."""
    disturbed, aberrant = planted(answers)
    gaps = {}
    for method in methods:
        reference = theta(answers, items, "eap" if method in ("eap", "mixture") else "ml")
        gaps[method] = theta(disturbed, items, method) - reference
    ticked, keyed = as_ticked(disturbed, items)
    reference = theta(answers, items, "eap")
    gaps["mixture, reversals declared"] = theta(ticked, keyed, "mixture") - reference
    return pl.DataFrame(
        {"method": method, "aberrant": rms(gap[aberrant]), "others": rms(gap[~aberrant])}
        for method, gap in gaps.items()
    )


def figure_2(answers, items):
    disturbed, aberrant = planted(answers)
    figure = Figure(figsize=(8, 8), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    tables = {"with the slip": with_slip(items), "right items": items}
    for row, (title, table) in zip(panels, tables.items(), strict=True):
        ml = theta(disturbed, table, "ml")
        for axes, method in zip(row, ("bisquare", "huber"), strict=True):
            robust = theta(disturbed, table, method)
            axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
            axes.scatter(ml[~aberrant], robust[~aberrant], 8, "silver", label="undisturbed")
            axes.scatter(ml[aberrant], robust[aberrant], 8, "black", label="missed reversals")
            axes.set(title=f"{method}, {title}", xlabel="ML", ylabel=method)
    panels[0, 0].legend(frameon=False)
    return figure


def report(path, output):
    answers = neuroticism(path)
    items = calibrated(answers)
    output.show("grm_table_7", "Table 7", table_7(items))
    output.show("grm_bfi2", "RMS distance from the undisturbed score", distances(answers, items))
    output.figure("grm_figure_2", figure_2(answers, items))
