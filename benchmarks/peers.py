"""The other programs, given the same items and answers as robirt.

Each function takes a case and a number of rows, and returns the call to time.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import girth
import mirt
import numpy as np

import robirt


def _component(items):
    slopes = np.array([item.slope for item in items])
    thresholds = np.array([item.thresholds for item in items])
    if items[0].n_categories == 2:
        model = mirt.TwoParameterLogistic(len(items))
        model.set_parameters(discrimination=slopes, difficulty=thresholds[:, 0])
    else:
        n_traits = len(items.traits)
        model = mirt.GradedResponseModel(len(items), items[0].n_categories, n_factors=n_traits)
        slopes = items.loadings if n_traits > 1 else slopes
        model.set_parameters(discrimination=slopes, thresholds=thresholds)
    model._is_fitted = True
    return model


def mirt_model(items):
    if len(items.groups) == 1:
        return _component(items)
    parts = [
        (_component(items.select(items.names[j] for j in g.index)), g.index) for g in items.groups
    ]
    model = mirt.MixedItemModel(parts)
    model._is_fitted = True
    return model


def mirt_scores(method):
    def prepare(case, n):
        model, data = mirt_model(case.items), case.categories(n)
        prior = {"prior_cov": case.items.trait_covariance} if method in ("MAP", "EAP") else {}
        return lambda: mirt.fscores(model, data, method=method, n_jobs=-1, **prior)

    return prepare


def mirt_person_fit(case, n):
    fit, data = (
        mirt.FitResult(mirt_model(case.items), 0.0, 0, True, {}, 0.0, 0.0),
        case.categories(n),
    )
    return lambda: mirt.personfit(fit, data)


def mirt_calibration(errors):
    def prepare(case, n):
        data = case.categories(n)
        models = ["2PL" if item.n_categories == 2 else "GRM" for item in case.items]
        model = models[0] if len(set(models)) == 1 else models
        return lambda: mirt.fit_mirt(data, model=model, compute_standard_errors=errors)

    return prepare


def fitted_items(fit, like):
    """The items that mirt estimated, with the names, models and keying of ``like``."""
    items = []
    for j, item in enumerate(like):
        found = fit.model.get_item_parameters(j)
        slope, places = (
            float(found["discrimination"]),
            found.get("thresholds", found.get("difficulty")),
        )
        places = np.atleast_1d(places).tolist()
        items.append(
            robirt.Item.from_thresholds(item.name, item.model, slope, places, keying=item.keying)
        )
    return robirt.ItemTable(items)


def mirt_simulation(case, n):
    model = mirt_model(case.items)
    return lambda: mirt.simdata(model, n_persons=n, seed=0)


def girth_eap(case, n):
    slopes, difficulties = np.array([(item.slope, *item.thresholds) for item in case.items]).T
    data = case.categories(n).T.copy()
    return lambda: girth.ability_eap(data, difficulties, slopes)


def girth_calibration(case, n):
    data = case.categories(n).T.copy()
    return lambda: (girth.twopl_mml if case.design == "right/wrong" else girth.grm_mml)(data)


def r_mirt_seconds(categories, setup, call):
    """The time of one call in R, with the answers in ``x``; None when R's mirt is absent."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.csv")
        np.savetxt(path, categories, fmt="%d", delimiter=",")
        program = (
            f"suppressMessages(library(mirt)); x <- read.csv('{path}', header=FALSE); {setup};"
            f"cat('\\n', system.time({call})[['elapsed']])"
        )
        done = subprocess.run(["Rscript", "-e", program], capture_output=True, text=True)
    return float(done.stdout.split()[-1]) if done.returncode == 0 else None
