"""Twelve sliders beside the same answers on five points: CPU time, and what banding loses."""

import time
import warnings

import numpy as np

import robirt


def scored(answers):
    start = time.process_time()
    theta = robirt.score(answers, threads=1).theta
    return time.process_time() - start, theta


if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    print("| Respondents | Five points, s | Sliders, s | r of the score | r of the sum |")
    print("|---" * 5 + "|")
    for n in (200, 2_000, 20_000):
        rng = np.random.default_rng(n)
        trait = rng.normal(size=n)
        sliders = (50 + 15 * trait[:, None] + 12 * rng.normal(size=(n, 12))).clip(0, 100).round()
        five = min(scored(sliders * 5 // 101)[0] for _ in range(3))
        seconds, theta = min((scored(sliders) for _ in range(3)), key=lambda run: run[0])
        r = [np.corrcoef(score, trait)[0, 1] for score in (theta, sliders.sum(axis=1))]
        print(f"| {n:,} | {five:.3f} | {seconds:.3f} | {r[0]:.3f} | {r[1]:.3f} |")
