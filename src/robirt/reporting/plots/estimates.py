"""The forest plot of estimates, with and without allowance for carelessness."""

from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.analysis.estimates.results import Estimates
from robirt.data.codes import as_list
from robirt.keywords import accepts
from robirt.reporting import words
from robirt.reporting.plots.drawing import BLUE, GREY, ORANGE, legend, new_axes, place_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 60
_AXES = {
    "difference": "Difference, in pooled SDs",
    "slope": "Slope, in units of the trait",
    "correlation": "Correlation",
    "mean": "Mean",
    "sd": "SD",
    "inattentive": "Share inattentive",
}
_CONCLUSIONS = ("difference", "slope", "correlation")


@accepts()
def plot_estimates(
    estimates: Estimates,
    quantity: str | None = None,
    *,
    scale: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The figures of one ``quantity`` with their intervals, beside the classical ones.

    By default it shows the differences, or else the slopes, the correlations or the means.
    ``scale`` names some scales. Of more than 60 figures, the first are shown.
    """
    names = estimates.main.names
    quantity = quantity or _headlines(estimates)[0]
    place_of(quantity, list(dict.fromkeys(name.quantity for name in names)), "quantity")
    traits = estimates.items.traits
    scales = [None, *(traits[place_of(s, traits, "scale")] for s in as_list(scale) or traits)]
    found = [k for k, n in enumerate(names) if n.quantity == quantity and n.scale in scales]
    rows, ax = found[:_MOST_ROWS], new_axes(ax)

    series = {"robust" if estimates.robust else "classical": (estimates.main, BLUE, "o", BLUE)}
    if estimates.n_unusable:
        series["usable only"] = estimates.usable, GREY, "D", "white"
    if estimates.robust and quantity != "inattentive":
        series["classical"] = estimates.classical, ORANGE, "s", "white"
    handles = []
    for k, (analysis, colour, marker, face) in enumerate(series.values()):
        y = np.arange(len(rows)) + 0.22 * (k - (len(series) - 1) / 2)
        ax.hlines(y, analysis.lower[rows], analysis.upper[rows], color=colour, linewidth=1.3)
        marks: dict[str, Any] = {"marker": marker, "markerfacecolor": face, "markersize": 5}
        handles += ax.plot(analysis.estimate[rows], y, color=colour, linestyle="none", **marks)
    if quantity in _CONCLUSIONS:
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    parts = ([names[k].scale if len(traits) > 1 else None, names[k].term] for k in rows)
    labels = [": ".join(map(words.shortened, filter(None, own))) for own in parts]
    ax.set_yticks(range(len(rows)), labels, parse_math=False, fontsize="small")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    some = f"; the first {len(rows)} of {len(found)}" * (len(rows) < len(found))
    ax.set_xlabel(f"{_AXES[quantity]} ({estimates.level:.0%} intervals{some})")
    legend(ax, handles, list(series), ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def forest_figure(estimates: Estimates) -> "Figure":
    """A panel for each kind of conclusion."""
    from matplotlib.figure import Figure

    quantities, names = _headlines(estimates), estimates.main.names
    counts = (sum(name.quantity == quantity for name in names) for quantity in quantities)
    heights = [0.5 + 0.38 * min(count, _MOST_ROWS) for count in counts]
    figure = Figure(figsize=(7, sum(heights) + 0.8 * len(heights)), layout="constrained")
    axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for quantity, ax in zip(quantities, axes, strict=True):
        plot_estimates(estimates, quantity, ax=ax)
    return figure


def _headlines(estimates: Estimates) -> list[str]:
    present = {name.quantity for name in estimates.main.names}
    return [quantity for quantity in _CONCLUSIONS if quantity in present] or ["mean"]
