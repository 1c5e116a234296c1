"""Draw the README's picture from the simulated survey of ``robirt demo``."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import robirt
from robirt.tasks.demo import demo_survey

survey = demo_survey()
report = robirt.report(survey.to_polars(), survey.items)
classical, robust = report.classical, report.robust

# The straight-liner whose score changes most.
change = np.abs(robust.theta - classical.theta)[:, 0] * (survey.behaviour == "straight-line")
row = int(np.nanargmax(change))

figure = Figure(figsize=(10, 3.6), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=[1.75, 1])
robirt.plot_respondent(robust, row + 1, ax=left).set_title(
    f"A respondent who straight-lines from item {robust.onset[row]:.0f}"
)
robirt.plot_scores(classical, robust, report.screening, ax=right).set_title(
    f"{len(survey):,} simulated respondents"
)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110, pil_kwargs={"optimize": True})
