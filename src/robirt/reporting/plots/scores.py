"""Matplotlib plots. Each draws on the given axes, or on new ones, and returns them.

Series differ in shape or line as well as in colour. Names from the data are never read as maths.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from robirt.data.matrix import sampled_rows
from robirt.errors import InputError, counted
from robirt.fitting.results import Calibration
from robirt.keywords import accepts
from robirt.methods import Bisquare, Huber, Weighted
from robirt.model.items import ItemTable
from robirt.reporting import curves, words
from robirt.reporting.answers import DISCOUNTED, ScoredAnswers, lapse, shared_level_names
from robirt.reporting.observed import observed_items
from robirt.reporting.plots.drawing import (
    BLUE,
    GREY,
    MARKERS,
    ORANGE,
    legend,
    line_styles,
    new_axes,
    place_of,
)
from robirt.scoring.blocks import ClassicalScorer
from robirt.scoring.results import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from robirt.screening.results import Screening
    from robirt.studies.results import Study

_MOST_DOTS, _MOST_RESIDUALS, _POINTS = 20_000, 500_000, 241
_MEASURES = {"bias": "Bias", "rmse": "RMSE", "coverage": "Coverage"}


@accepts()
def plot_scores(
    classical: Scores,
    robust: Scores,
    screening: "Screening | None" = None,
    *,
    scale: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Classical against robust scores on one ``scale``, by default the first.

    With a ``screening``, the flagged respondents are crosses. Of more than 20,000 respondents a
    seeded sample is drawn. Blank scores are left out, and counted in a corner.
    """
    others = [robust.ids] if screening is None else [robust.ids, screening.ids]
    if not all(map(classical.ids.equals, others)):
        raise InputError("The scores and the screening must be of the same respondents, in order.")
    scale = classical.traits[0] if scale is None else scale
    rows = sampled_rows(len(classical), _MOST_DOTS, 0)
    x, y = (
        s.columns["theta"][rows, place_of(scale, s.traits, "scale")] for s in (classical, robust)
    )
    flag = np.zeros(len(rows), bool) if screening is None else screening.flag[rows]
    ax = new_axes(ax)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
    dots = ax.scatter(x[~flag], y[~flag], s=10, color=BLUE, alpha=0.45, linewidths=0)
    if screening is not None:
        crosses = ax.scatter(x[flag], y[flag], s=20, color=ORANGE, marker="x", linewidths=1)
        legend(ax, [dots, crosses], ["not suspect", "suspect"])
    if n_blank := int((np.isnan(x) != np.isnan(y)).sum()):
        note = f"{counted(n_blank, 'blank score')} not drawn"
        ax.text(0.99, 0.02, note, ha="right", color=GREY, size="small", transform=ax.transAxes)
    ax.set_xlabel(f"Classical score ({words.method_name(classical.method)})")
    ax.set_ylabel(f"Robust score ({words.method_name(robust.method)})")
    if len(classical.traits) > 1:
        ax.set_title(words.shortened(scale), parse_math=False)
    return ax


@accepts()
def plot_weights(
    scores: Scores, methods: Sequence[Weighted] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Weight functions over the histogram of the residuals, for choosing a tuning constant.

    ``methods`` are values such as ``Huber(1.5)``; by default the scores' own, or else the default
    Huber and bisquare. The legend gives the mean weight that each would leave these answers.
    """
    if methods is None:
        methods = [scores.method] if isinstance(scores.method, Weighted) else [Huber(), Bisquare()]
    if not (methods and all(isinstance(method, Weighted) for method in methods)):
        raise InputError("methods takes a list of weights, such as [Huber(1.5), Bisquare(4)].")
    n_rows = max(1, int(_MOST_RESIDUALS * len(scores) / max(scores.responses.size, 1)))
    sample = scores.take(sampled_rows(len(scores), n_rows, 0))
    # The residual is the one that the weights would use: for right/wrong items, the distance.
    weigher = ClassicalScorer(scores.items, methods[0], scores.scorer.bounds)
    answers = replace(sample, scorer=weigher).answers()  # type: ignore[arg-type]
    residuals = answers["residual"].drop_nulls().to_numpy()
    if not len(residuals):
        raise InputError("These respondents have no scores, so there are no residuals to plot.")
    reach = min(max(5.0, *(1.15 * method.tuning for method in methods)), 12.0)
    counts, edges = np.histogram(residuals.clip(-reach, reach), 61, (-reach, reach))
    ax, grid = new_axes(ax), np.linspace(-reach, reach, _POINTS)
    handles: list[Any] = [ax.stairs(counts / counts.max(), edges, fill=True, color="#d1d5db")]
    labels = ["answers (tallest bar = 1)"]
    for method, style in zip(methods, line_styles(), strict=False):
        handles += ax.plot(grid, method.weight(grid), **style)
        labels.append(f"{words.method_name(method)}: mean {method.weight(residuals).mean():.2f}")
    ax.set(
        xlabel="Residual", ylabel="Weight", xlim=(-reach, reach), ylim=(0, 1.1 + 0.05 * len(labels))
    )
    ax.set_yticks(np.linspace(0, 1, 6))
    legend(ax, handles, labels, ncols=2, loc="upper center")
    return ax


@accepts()
def plot_respondent(scores: Scores, id: object, *, ax: "Axes | None" = None) -> "Axes":
    """One respondent's answers in presented order, against what their score leads one to expect.

    Answers with less than half weight are crosses, and a lapse that the mixture found is shaded.
    Where the score is blank, no answer is expected.
    """
    rows = np.flatnonzero((scores.ids.cast(str) == str(id)).fill_null(False).to_numpy())
    if len(rows) != 1:
        raise InputError(f"{len(rows)} respondents have the id {id!r}. Give the id of exactly one.")
    person = scores.take(rows)
    scored, ax = ScoredAnswers.of(person), new_axes(ax)
    x, bad = scored.position, scored.weight < DISCOUNTED
    ax.vlines(x, scored.expected, scored.level, color="#d1d5db", linewidth=1, zorder=1)
    series: dict[str, Any] = {
        "expected": ax.scatter(x, scored.expected, s=45, color=GREY, marker="_"),
        "answer": ax.scatter(x[~bad], scored.level[~bad], s=22, color=BLUE),
    }
    if len(x) and np.isnan(scored.expected).all():
        del series["expected"]
    if bad.any():
        series["discounted"] = ax.scatter(x[bad], scored.level[bad], s=30, color=ORANGE, marker="x")
    if "onset" in person.columns and (
        span := lapse(person.behaviour[0], person.onset[0], int(x.max(initial=0)))
    ):
        series["lapse"] = ax.axvspan(
            span[0] - 0.5, span[1] + 0.5, ymax=0.85, color="#fdebdc", zorder=0
        )
    names = shared_level_names([scores.items[j] for j in np.unique(scored.item).tolist()])
    ax.set_yticks(np.linspace(0, 1, len(names)), names, parse_math=False)
    ax.locator_params(axis="x", integer=True)
    ax.set(ylabel="Answer as ticked", ylim=(-0.08, 1.28))
    ax.set_xlabel("Position in the questionnaire" if scores.responses.ordered else "Column")
    ax.set_title(f"Respondent {words.shortened(id)}", parse_math=False)
    legend(ax, list(series.values()), list(series), ncols=4, loc="upper center", columnspacing=1)
    return ax


@accepts()
def plot_item(items: ItemTable | Calibration, item: str, *, ax: "Axes | None" = None) -> "Axes":
    """The chance of each answer to the named item, along the trait that it measures.

    With a calibration, dots show the answers that were observed at each level.
    """
    given, items = items, _table(items)
    j = place_of(item, items.names, "item")
    theta, ax = curves.theta_grid(items, _POINTS), new_axes(ax)
    p = items.select([item]).tabulate(lambda at: at.p, theta)
    lines = [ax.plot(theta, row, **style)[0] for row, style in zip(p, line_styles(), strict=False)]
    if isinstance(given, Calibration) and (seen := observed_items(items, given.responses).get(j)):
        for line, shares in zip(lines, seen.categories, strict=True):
            ax.scatter(seen.level, shares, s=16, color=line.get_color(), zorder=3)
    ax.set(xlabel="Trait", ylabel="Probability", ylim=(0, 1.02))
    ax.set_title(words.shortened(item), parse_math=False)
    legend(ax, lines, curves.category_names(items[j]))
    return ax


@accepts()
def plot_information(
    items: ItemTable | Calibration, *, scale: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The test information of every scale, or of the one named."""
    items = _table(items)
    chosen = range(len(items.traits)) if scale is None else [place_of(scale, items.traits, "scale")]
    theta, ax = curves.theta_grid(items, _POINTS), new_axes(ax)
    information, names = curves.information(items, theta), words.scale_names(items)
    styles = zip(chosen, line_styles(), strict=False)
    lines = [ax.plot(theta, information[t], **style)[0] for t, style in styles]
    ax.set(xlabel="Trait", ylabel="Test information", ylim=(0, None))
    if len(names) > 1:
        legend(ax, lines, [names[t] for t in chosen])
    return ax


@accepts()
def plot_study(
    study: "Study",
    measure: str = "rmse",
    *,
    behaviour: str | None = None,
    scale: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """A study's ``"bias"``, ``"rmse"`` or ``"coverage"`` by method, with 95% Monte Carlo intervals.

    It shows each condition in the population or, given a ``behaviour``, that condition along the
    study's values of theta. ``scale`` is by default the first.
    """
    import polars as pl

    place_of(measure, list(_MEASURES), "measure")
    table = study.to_polars()
    scales = table["scale"].unique(maintain_order=True).to_list()
    table = table.filter(
        pl.col("scale") == scales[0 if scale is None else place_of(scale, scales, "scale")]
    )
    condition = pl.format("{}\n{}", "behaviour", pl.col("severity").round(2).fill_null(0))
    table = table.with_columns(
        condition=pl.when(pl.col("severity") > 0).then(condition).otherwise("behaviour")
    )
    if behaviour is None:
        table = table.filter(pl.col("theta").is_null())
        table = table.with_columns(x=pl.int_range(pl.len()).over("method"), series="method")
    else:
        place_of(behaviour, table["behaviour"].unique(maintain_order=True).to_list(), "behaviour")
        table = table.filter(pl.col("behaviour") == behaviour, pl.col("theta").is_not_null())
        if table.is_empty():
            raise InputError("The study has no values of theta. Run it with theta=[-2, 0, 2].")
        several = table["condition"].n_unique() > 1
        series = pl.format("{}, severity {}", "method", "severity") if several else pl.col("method")
        table = table.with_columns(x="theta", series=series)

    ax, parts, handles = new_axes(ax), table.partition_by("series", maintain_order=True), []
    styles = zip(parts, line_styles(), cycle(MARKERS), strict=False)
    for k, (part, style, marker) in enumerate(styles):
        part = part.sort("x")
        x, y, error = (part[name].to_numpy() for name in ("x", measure, f"{measure}_mcse"))
        if behaviour is None:
            x, style = x + 0.7 * ((k + 0.5) / len(parts) - 0.5), style | {"linestyle": "none"}
        handles.append(ax.errorbar(x, y, 1.96 * error, marker=marker, markersize=5, **style))
    if behaviour is None:
        ax.set_xticks(
            range(len(parts[0])),
            parts[0]["condition"].str.replace_all("([:+])", "$1\n").to_list(),
            parse_math=False,
        )
        ax.set_xlabel("Behaviour and severity")
    else:
        ax.set_xlabel("True trait")
        ax.set_title(behaviour, parse_math=False)
    if measure == "bias":
        ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_ylabel(_MEASURES[measure])
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.08 * (high - low) * -(-len(parts) // 3))  # room for the legend
    legend(ax, handles, [part["series"][0] for part in parts], ncols=3, loc="upper center")
    return ax


def _table(items: ItemTable | Calibration) -> ItemTable:
    table = items.items if isinstance(items, Calibration) else items
    if not isinstance(table, ItemTable):
        raise InputError(
            f"Give a calibration or an item table, not a {type(items).__name__}. A result has its "
            "table in .items, and read_items reads one from a file."
        )
    return table
