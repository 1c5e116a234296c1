"""Plots of differential item functioning."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.analysis.dif.results import DIF
from robirt.keywords import accepts
from robirt.reporting import words
from robirt.reporting.plots.drawing import (
    COLOURS,
    GREY,
    MARKERS,
    legend,
    line_styles,
    new_axes,
    place_of,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_CURVES = 40, 6
_REACH = 2.5  # of the curves, in each group's SDs


@accepts()
def plot_dif(result: DIF, item: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Each item's effect in each group or, for the named ``item``, the groups' expected scores.

    Flagged items have filled marks. Of more than 40 items, those with the lowest p are shown.
    """
    if item is None:
        return _effects(result, new_axes(ax))
    place_of(item, list(result.curves), "tested item")
    return _curves(result, item, new_axes(ax))


def dif_figure(result: DIF) -> "Figure":
    """The effects, beside the curves of the flagged items with the largest."""
    from matplotlib.figure import Figure

    flagged = result.to_polars().filter("flag")
    worst = flagged["item"].gather(flagged["effect"].abs().arg_sort(descending=True))[:_MOST_CURVES]
    n_columns, n_rows = min(len(worst), 2), -(-len(worst) // 2)
    height = max(1.8 + 0.2 * min(len(result.curves), _MOST_ROWS), 2.8 * n_rows)
    figure = Figure(figsize=(5.5 + 3.6 * n_columns, height), layout="constrained")
    grid = figure.add_gridspec(max(n_rows, 1), 1 + n_columns, width_ratios=[1.2] + [1] * n_columns)
    plot_dif(result, ax=figure.add_subplot(grid[:, 0]))
    for k, item in enumerate(worst):
        plot_dif(result, item, ax=figure.add_subplot(grid[k // 2, 1 + k % 2]))
    return figure


def _effects(result: DIF, ax: "Axes") -> "Axes":
    table = result.to_polars().drop_nulls("p")
    shown = table.filter(table["p"].rank("ordinal") <= _MOST_ROWS).with_row_index("row")
    effects = result.effects.join(shown["item", "row", "flag"], "item")
    handles: dict[str, Any] = {}
    for label, colour, marker in zip(result.labels, cycle(COLOURS), cycle(MARKERS)):
        if len(own := effects.filter(group=label)):
            faces = [colour if flag else "none" for flag in own["flag"]]
            ax.scatter(own["effect"], own["row"], 30, faces, marker=marker, edgecolors=colour)
            handles[label] = ax.plot([], [], color=colour, marker=marker, linestyle="none")[0]
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.grid(axis="y", color="#e5e7eb")
    ax.set_axisbelow(True)
    names = [words.shortened(name) for name in shown["item"]]
    ax.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
    reach = 1.1 * max(0.5, float(np.abs(effects["effect"].to_numpy()).max()))
    ax.set(xlim=(-reach, reach), ylim=(len(names) - 0.5, -0.5))
    ax.set_xlabel("Effect in SDs of the item (filled if flagged)")
    by, reference = map(words.shortened, (result.by, result.labels[0]))
    some = f"\n{len(shown)} of {len(table)} items" * (len(shown) < len(table))
    ax.set_title(f"DIF by {by}, against {reference}{some}", parse_math=False)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(handles) // 20)}
    legend(ax, list(handles.values()), list(handles), **beside)
    return ax


def _curves(result: DIF, item: str, ax: "Axes") -> "Axes":
    theta, scores = result.curves[item]
    groups = result.groups.filter(scale=result.to_polars().filter(item=item)["scale"][0])
    mean, sd = groups["mean"].to_numpy(), groups["sd"].to_numpy()
    within = (np.nanmin(mean - _REACH * sd) <= theta) & (theta <= np.nanmax(mean + _REACH * sd))
    lines = {
        label: ax.plot(theta[within], own[within], **style)[0]
        for label, own, style in zip(result.labels, scores, line_styles(), strict=False)
        if not np.isnan(own).all()
    }
    ax.set(xlabel="Trait, in SDs of the reference", ylabel="Expected score", ylim=(0, None))
    ax.set_title(words.shortened(item), parse_math=False)
    legend(ax, list(lines.values()), list(lines), ncols=-(-len(lines) // 8))
    return ax
