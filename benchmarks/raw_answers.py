"""The default from raw answers, on each real sample, beside mirt's plain calibration and EAP."""

from functools import partial

import mirt
import numpy as np
import pandas as pd

import robirt

from cases import duration, seconds, show
from indicators import REAL, options, read


def coded_scales(name):
    """Each scale's answers as mirt takes them: keyed, from 0, with -1 for none."""
    answers, scales = read(name, "responses"), pd.read_csv(REAL / name / "scales.csv")
    keyed = answers[scales.item] * (1 - 2 * scales.reverse.to_numpy())
    codes = (keyed.rank(method="dense") - 1).fillna(-1).astype(np.int64)
    return [codes[own.item].to_numpy() for _, own in scales.groupby("scale")]


def by_mirt(scales):
    for data in scales:
        fit = mirt.fit_mirt(
            data, "2PL" if data.max() == 1 else "GRM", compute_standard_errors=False
        )
        mirt.fscores(fit, data, method="EAP")


def raw_answers():
    """From a frame to default scores, beside mirt's plain calibration and EAP of each scale."""
    rows = []
    for name in sorted(
        folder.name for folder in REAL.iterdir() if (folder / "scales.csv").exists()
    ):
        answers, fresh = read(name, "responses"), iter(range(100))

        def ours(answers=answers, given=options(name), fresh=fresh):  # noqa: B008
            # Another row is left out each time, so that no table of an earlier call serves.
            return robirt.score(answers.drop(answers.index[next(fresh)]), **given)

        mine, theirs = seconds(ours), seconds(partial(by_mirt, coded_scales(name)))
        rows.append(
            {"sample": name, "size": "{:,} x {}".format(*answers.shape), "robirt": duration(mine)}
            | {"mirt": duration(theirs), "ratio": f"{theirs / mine:.2g}"}
        )
    show(rows)
