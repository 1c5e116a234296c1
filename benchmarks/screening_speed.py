"""The screen and each of its indices, beside insufficient-effort, careless-py and mirt.

Run ``python benchmarks/speed.py indices default_screen``.
"""

import time
from functools import partial
from unittest import mock

import careless
import ier
import numpy as np

import robirt
from robirt.screening.aberrance import Aberrance
from robirt.tasks.screen import ScreenJob

import peers
from cases import Case, duration, seconds, show

SIZES = [(1000, 30), (10_000, 30), (1000, 300), (100_000, 30), (1_000_000, 30), (100_000, 300)]
N_SCALES = 5
PAIR_CORRELATION = 0.4  # simulated items seldom reach the usual cut-offs


def on_array(function, **options):
    return lambda case, n: partial(function, case.data[:n], **options)


def on_scales(function, **options):
    """The peers want each scale's columns side by side."""

    def prepare(case, n):
        data = np.ascontiguousarray(case.data[:n, np.argsort(case.items.trait_of_item)])
        return partial(function, data, [case.length // N_SCALES] * N_SCALES, **options)

    return prepare


def of_both(name, other=None, **options):
    return {
        "insufficient-effort": on_array(getattr(ier, other or name), **options),
        "careless-py": on_array(getattr(careless, name), **options),
    }


# For each of robirt's statistics: the design, and the peers' functions for the same index.
INDICES = {
    "longstring": ("Likert", {"insufficient-effort": on_array(ier.longstring_scores)}),
    "irv": ("Likert", of_both("irv")),
    "mahalanobis": ("Likert", of_both("mahad")),
    "psychsyn": ("Likert", of_both("psychsyn", critval=PAIR_CORRELATION)),
    "person_total": ("Likert", {"insufficient-effort": on_array(ier.person_total)}),
    "even_odd": ("5 traits", {"insufficient-effort": on_scales(ier.evenodd, method="halves")}),
    "guttman": ("Likert", of_both("guttman", "gpoly")),
    "u3": ("Likert", {"insufficient-effort": on_array(ier.u3poly)}),
    "ht": ("right/wrong", {"insufficient-effort": on_array(ier.ht)}),
    "lz,infit": ("Likert", {"mirt": peers.mirt_person_fit}),
}


def screening(case, statistics):
    """As for the peers, only person fit is given the items, and only even-odd the scales."""
    options = {"statistics": statistics}
    if statistics == "lz,infit":
        options["items"] = case.items
    elif statistics == "psychsyn":
        options["pair_correlation"] = PAIR_CORRELATION
    elif statistics == "even_odd":
        options["scales"] = {item.name: item.scale for item in case.items}
    return partial(robirt.screen, case.data, **options)


def indices(sizes=SIZES, names=INDICES):
    """The time for an index's values, which is what the peers give, and with the flag as well."""
    rows = []
    for n, length in sizes:
        cases = {design: Case(design, n, length) for design, _ in INDICES.values()}
        for name in names:
            design, rivals = INDICES[name]
            call = screening(cases[design], name)
            peer = min(rivals, key=lambda k: seconds(rivals[k](cases[design], 1000), 0.02))
            ours, theirs = seconds(call, 0.2), seconds(rivals[peer](cases[design], n), 0.2)
            row = {"index": name, "respondents": f"{n:,}", "items": length}
            row |= {"robirt": duration(ours), "peer": peer, "its time": duration(theirs)}
            row["ratio"] = f"{theirs / ours:.3g}"
            row["robirt with the flag"] = duration(seconds(lambda call=call: call().flag, 0.1))
            rows.append(row)
    show(rows)


def mixture_share(call):
    """The share of a one-thread call that goes into fitting the model and the mixture's verdict."""
    spent = []

    def timed(owner, name):
        method = getattr(owner, name)

        def run(*arguments):
            start = time.process_time()
            result = method(*arguments)
            spent.append(time.process_time() - start)
            return result

        return mock.patch.object(owner, name, run)

    with timed(ScreenJob, "model"), timed(Aberrance, "__init__"), timed(Aberrance, "__call__"):
        start = time.process_time()
        call(threads=1)
        return sum(spent) / (time.process_time() - start)


def default_screen(sizes=SIZES[:5]):
    """The default screen with given items, beside the default screen of insufficient-effort."""
    rows = []
    for n, length in sizes:
        case = Case("Likert", n, length)
        call = partial(robirt.screen, case.data, case.items)
        ours, theirs = seconds(call, 0.5), seconds(partial(ier.screen, case.data), 0.5)
        rest = ours * (1 - mixture_share(call))
        row = {"respondents": f"{n:,}", "items": length, "robirt": duration(ours)}
        row |= {"insufficient-effort": duration(theirs), "ratio": f"{theirs / ours:.3g}"}
        row |= {"without the mixture": duration(rest), "its ratio": f"{theirs / rest:.3g}"}
        rows.append(row)
    show(rows)


PARTS = [indices, default_screen]
