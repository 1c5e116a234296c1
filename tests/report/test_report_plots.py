import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import robirt


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def study():
    items = robirt.random_items(10, 4, seed=1)
    return robirt.study(
        items, ["ml", "huber"], ["back-random:0.2:0.3"], theta=[-1, 1], replications=50
    )


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_scores(result, ax):
    flag = result.screening.flag
    assert (
        robirt.plot_scores(result.classical, result.robust, result.screening, scale="drive", ax=ax)
        is ax
    )
    both = np.stack([result.classical.theta[:, 1], result.robust.theta[:, 1]], axis=1)
    dots, crosses = ax.collections
    np.testing.assert_array_equal(dots.get_offsets(), both[~flag])
    np.testing.assert_array_equal(crosses.get_offsets(), both[flag])
    assert len(dots.get_paths()[0]) != len(crosses.get_paths()[0])


def test_weights(result, ax):
    robirt.plot_weights(result.classical, [robirt.Huber(1.5), robirt.Bisquare(4)], ax=ax)
    mean = np.nanmean(np.minimum(1, 1.5 / np.abs(result.classical.residuals)))
    assert legend(ax)[1] == f"Huber 1.5: mean {mean:.2f}"
    x, y = ax.lines[1].get_data()
    assert y == pytest.approx(np.clip(1 - (x / 4) ** 2, 0, None) ** 2)


def test_weights_of_right_wrong_items_meet_the_distance(ax):
    items = robirt.random_items(15, 2, seed=1)
    scores = robirt.score(robirt.simulate(items, 100, seed=2).to_polars(), items, "huber")
    robirt.plot_weights(scores, ax=ax)
    assert legend(ax)[1] == f"Huber 1: mean {scores.weights.mean():.2f}"


def test_respondent(survey, result, ax):
    scores = result.robust
    row = np.flatnonzero(scores.behaviour == "late_lapse")[0]
    robirt.plot_respondent(scores, row + 1, ax=ax)
    bad = np.flatnonzero(scores.weights[row] < 0.5)
    position, level = ax.collections[-1].get_offsets().T
    assert position.tolist() == (bad + 1).tolist()
    assert (1 + 4 * level).tolist() == survey.to_numpy()[row, bad].tolist()
    assert ax.patches[0].get_x() == scores.onset[row] - 0.5


def test_item_curves_name_the_answers_as_ticked(survey, ax):
    item = next(item for item in survey.items if item.keying.reverse)
    robirt.plot_item(survey.items, item.name, ax=ax)
    x, top = ax.lines[-1].get_data()
    assert top == pytest.approx(1 / (1 + np.exp(-item.slope * (x - item.thresholds[-1]))))
    assert legend(ax) == ["5", "4", "3", "2", "1"]
    assert (
        len(
            {
                line._unscaled_dash_pattern[1] and tuple(line._unscaled_dash_pattern[1])
                for line in ax.lines
            }
        )
        == 5
    )


@pytest.mark.parametrize("cross_loadings", [0, 0.5])
def test_information(ax, cross_loadings):
    items = robirt.random_items(8, 2, scales=["a", "b"], cross_loadings=cross_loadings, seed=1)
    robirt.plot_information(items, scale="b", ax=ax)
    x, y = ax.lines[0].get_data()
    slopes, intercepts = items.loadings[:, 1:], np.array([item.intercepts for item in items])
    p = 1 / (1 + np.exp(-slopes * x - intercepts))
    assert y == pytest.approx((slopes**2 * p * (1 - p)).sum(axis=0))


@pytest.mark.parametrize("measure", ["bias", "rmse", "coverage"])
def test_study(study, measure):
    huber = study.to_polars().filter(pl.col("method").str.starts_with("huber"))
    overall, along = Figure().subplots(2)
    robirt.plot_study(study, measure, ax=overall)
    robirt.plot_study(study, measure, behaviour="back-random", ax=along)
    population = huber.filter(pl.col("theta").is_null())
    assert list(overall.containers[1][0].get_ydata()) == population[measure].to_list()
    assert [label.get_text() for label in overall.get_xticklabels()] == [
        "attentive",
        "back-random\n0.3",
    ]
    levels = huber.filter(pl.col("theta").is_not_null(), behaviour="back-random")
    assert list(along.containers[1][0].get_ydata()) == levels[measure].to_list()


def test_names_are_never_read_as_maths():
    name, keying = r"$\broken{$", robirt.Keying((r"$\low{$", "_mid", "$high$"))
    items = robirt.random_items(6, 3, seed=1)
    renamed = (
        replace(i, name=name + i.name, scale=name + "ab"[j % 2], keying=keying)
        for j, i in enumerate(items)
    )
    items = robirt.ItemTable(tuple(renamed))
    answers = robirt.simulate(items, 2, seed=1).to_polars().with_columns(id=pl.Series([name, "b"]))
    scores, figure = robirt.score(answers, items, "eap"), Figure()
    axes = figure.subplots(4)
    robirt.plot_scores(scores, scores, ax=axes[0])
    robirt.plot_respondent(scores, name, ax=axes[1])
    robirt.plot_item(items, name + "q1", ax=axes[2])
    robirt.plot_information(items, ax=axes[3])
    figure.savefig(io.BytesIO(), format="png")
    assert legend(axes[2]) == list(keying.categories)


def test_unknown_names(result, study, ax):
    scores = result.scores
    for message, plot in {
        "no scale 'x'": lambda: robirt.plot_scores(scores, scores, scale="x", ax=ax),
        "same respondents": lambda: robirt.plot_scores(scores, scores.take(slice(5)), ax=ax),
        "0 respondents have": lambda: robirt.plot_respondent(scores, "nobody", ax=ax),
        "no item 'x'": lambda: robirt.plot_item(scores.items, "x", ax=ax),
        "list of weights": lambda: robirt.plot_weights(scores, ["huber"], ax=ax),
        "no measure": lambda: robirt.plot_study(study, "power", ax=ax),
        "no behaviour": lambda: robirt.plot_study(study, behaviour="echo", ax=ax),
    }.items():
        with pytest.raises(robirt.InputError, match=message):
            plot()


def test_matplotlib_loads_only_to_draw():
    code = (
        "import os, sys, robirt; os.environ['MPLBACKEND'] = 'agg'; robirt.report, robirt.plot_item;"
        "assert 'matplotlib' not in sys.modules;"
        "print(robirt.plot_item(robirt.random_items(3), 'q2').get_title())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "q2"


def test_plots_take_a_calibration():
    items = robirt.random_items(8, 3, seed=1)
    fit = robirt.calibrate(robirt.simulate(items, 2000, seed=2).to_polars(), robust=False)
    ours, plain, information = Figure().subplots(3)
    robirt.plot_item(fit, "q1", ax=ours)
    robirt.plot_item(fit.items, "q1", ax=plain)
    assert (len(ours.collections), len(plain.collections)) == (3, 0)
    for line, dots in zip(plain.lines, ours.collections, strict=True):
        level, share = dots.get_offsets().T
        assert np.abs(np.interp(level, *line.get_data()) - share).max() < 0.12
    theta, curve = robirt.plot_information(fit, ax=information).lines[0].get_data()
    assert curve == pytest.approx(fit.information(theta))
    with pytest.raises(robirt.InputError, match="calibration or an item table"):
        robirt.plot_information("items.csv", ax=information)
