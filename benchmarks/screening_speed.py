"""The screen's rates beside PyPI's mirt, on 30 five-category items.

python benchmarks/screening_speed.py [--respondents 1000000]
"""

import argparse
import time
from functools import partial

import mirt
import numpy as np

import robirt

PEER_ROWS = 50_000


def timed(work, repeats):
    """The least elapsed and processor seconds."""
    runs = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        runs.append([time.perf_counter(), time.process_time()] - start)
    return np.min(runs, axis=0)


def peer_rates(items, answers):
    model = mirt.GradedResponseModel(len(items), 5)
    model.set_parameters(
        discrimination=np.array([item.slope for item in items]),
        thresholds=np.array([item.thresholds for item in items]),
    )
    model._is_fitted = True
    fit = mirt.FitResult(model, 0.0, 0, True, {}, 0.0, 0.0)
    codes = answers[:PEER_ROWS].astype(int) - 1
    return {
        "person fit": len(codes) / timed(partial(mirt.personfit, fit, codes), 3),
        "ML": len(codes) / timed(partial(mirt.fscores, model, codes, "ML"), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--respondents", type=int, default=1_000_000)
    n = parser.parse_args().respondents
    items = robirt.random_items(30, categories=5, seed=1)
    answers = robirt.simulate(items, n, behaviours="back-random:0.1:0.3", seed=2).to_numpy()
    peer = peer_rates(items, answers)
    for name, (rate, _) in peer.items():
        print(f"mirt {name}: {rate:,.0f} a second")
    jobs = {"lz,infit": "person fit", "abias": "ML", "change_point": "ML", "default": "ML"}
    for statistics, rival in jobs.items():
        robirt.screen(answers[:100], items, statistics=statistics)
        work = partial(robirt.screen, answers, items, statistics=statistics)
        seconds = timed(work, 3 if rival == "person fit" else 1)
        elapsed, processor = n / seconds / peer[rival]
        print(
            f"{statistics}: {seconds[0]:.2f} s ({seconds[1]:.2f} s of processor time), "
            f"{elapsed:.1f} ({processor:.1f}) times mirt's {rival}"
        )


if __name__ == "__main__":
    main()
