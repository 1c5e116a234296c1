"""Blanks, several right options and pretest items, against data that are scored beforehand."""

import warnings

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError, RobirtWarning

ITEMS = robirt.random_items(32, categories=2, options=4, seed=1)
NAMES, KEY = list(ITEMS.names), {item.name: item.keying.key for item in ITEMS}
PLAIN = robirt.ItemTable([robirt.Item(i.name, i.model, i.slopes, i.intercepts) for i in ITEMS])
SAT = robirt.simulate(ITEMS, 400, times=True, seed=2, behaviours="rapid-guessing:0.1:0.4")
FULL = SAT.to_polars()
_rng = np.random.default_rng(3)
BLANK = (_rng.random((400, 32)) < 0.05) | (np.arange(32) >= _rng.choice([14, 25, 32, 32], (400, 1)))
BLANK[0], BLANK[1] = np.arange(32) >= 8, True
TRAILING = np.array([[row[j:].all() for j in range(32)] for row in BLANK])
EXAM = FULL.with_columns(
    FULL[n].clone().scatter(np.flatnonzero(BLANK[:, j]), None) for j, n in enumerate(NAMES)
)
RIGHT = np.column_stack([FULL[name] == key for name, key in KEY.items()]).astype(float)


def scored(omitted, not_reached):
    points = np.where(BLANK, np.where(TRAILING, not_reached, omitted), RIGHT)
    points[1] = np.nan
    return points


@pytest.mark.filterwarnings("error:.*blank", "ignore:The responses contradict")
@pytest.mark.parametrize(
    ("rules", "values"),
    [
        ({"omitted": "wrong"}, (0, 0)),
        ({"omitted": "ignore"}, (np.nan, np.nan)),
        ({"omitted": "wrong", "not_reached": "ignore"}, (0, np.nan)),
        ({"omitted": "ignore", "not_reached": "Wrong"}, (np.nan, 0)),
    ],
)
def test_rules_score_as_data_that_were_scored_by_them(rules, values):
    expected = robirt.score(scored(*values), PLAIN, "wle").theta
    long = EXAM.unpivot(index="id", variable_name="item", value_name="resp")
    for found in (
        robirt.score(EXAM, ITEMS, "wle", **rules),
        robirt.score(long, ITEMS, "wle", **rules),
        robirt.Scorer(PLAIN, "wle", **rules)(scored(np.nan, np.nan)),
    ):
        np.testing.assert_allclose(found.theta, expected, atol=1e-9)
        assert found.status[1] == "no_answers"


def test_a_calibration_and_an_item_analysis_follow_the_rule():
    options = {"key": KEY, "omitted": "wrong", "robust": False}
    found, expected = (
        robirt.calibrate(EXAM, **options),
        robirt.calibrate(scored(0, 0), robust=False),
    )
    assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-3)
    analysis = robirt.item_analysis(EXAM, **options)
    np.testing.assert_allclose(analysis.to_polars()["difficulty"], np.nanmean(scored(0, 0), axis=0))
    last = dict(analysis.options().filter(item="q32")["option", "n"].rows())
    chosen = {str(option): n for option, n in EXAM["q32"].drop_nulls().value_counts().rows()}
    assert last == chosen | {"(blank)": BLANK[:, -1].sum() - 1}


def test_blanks_are_never_left_out_in_silence(tmp_path, monkeypatch):
    omitted, not_reached = (BLANK & ~TRAILING).sum(), TRAILING.sum() - 32
    message = rf"{omitted:,} omitted, {not_reached:,} not reached.* id 1 \(24\).*--omitted wrong"
    with pytest.warns(RobirtWarning, match=message):
        robirt.score(EXAM, key=KEY, method="eap")
    with pytest.warns(RobirtWarning, match="24 not reached"):
        robirt.Scorer(ITEMS, "eap")(EXAM.head(1))
    with pytest.warns(RobirtWarning, match=rf"\({omitted:,} omitted\)"):
        robirt.score(EXAM, ITEMS, "eap", not_reached="wrong")
    EXAM.write_csv(tmp_path / "r.csv")
    monkeypatch.setattr("robirt.io.responses.batches.HELD_BYTES", 0)
    with pytest.warns(RobirtWarning, match="among the first"):
        next(robirt.score_batches(tmp_path / "r.csv", ITEMS, "eap"))
    with pytest.raises(InputError, match="--omitted is wrong or ignore"):
        robirt.score(EXAM, ITEMS, omitted="zero")


def test_each_candidates_own_order_says_what_was_not_reached_or_not_shown():
    positions = np.tile(np.arange(32.0, 0, -1), (400, 1))
    positions[::2, :4] = np.nan
    blank = BLANK[:, ::-1] | np.isnan(positions)
    data = np.where(blank, np.nan, RIGHT)
    trailing = np.array([[row[: j + 1].all() for j in range(32)] for row in blank])
    expected = np.where(trailing & ~np.isnan(positions), 0, data)
    expected[1] = np.nan
    options = {"positions": pl.DataFrame(positions, NAMES), "omitted": "ignore"}
    found = robirt.score(pl.DataFrame(data, NAMES), PLAIN, not_reached="wrong", **options)
    attentive = found.p_aberrant < 0.001
    np.testing.assert_allclose(
        found.theta[attentive], robirt.score(expected, PLAIN, "eap").theta[attentive], atol=1e-4
    )
    assert attentive.mean() > 0.5 and np.nanmin(found.weights[0]) > 0.9


def test_forms_that_differ_draw_a_warning():
    data = RIGHT.copy()
    data[::2, :12] = data[1::2, 20:] = np.nan
    with pytest.warns(RobirtWarning, match="different forms"):
        robirt.score(data, PLAIN, "eap", omitted="wrong")


def test_a_blank_that_is_wrong_is_no_careless_tick():
    times = SAT.times_to_polars()
    wrong, ignored = ({"omitted": rule, "times": times} for rule in ("wrong", "ignore"))
    scores, without = robirt.score(EXAM, ITEMS, **wrong), robirt.score(EXAM, ITEMS, **ignored)
    np.testing.assert_allclose(scores.p_aberrant, without.p_aberrant, atol=1e-6)
    np.testing.assert_array_equal(scores.onset, without.onset)
    assert scores.theta[0] == pytest.approx(robirt.score(scored(0, 0), PLAIN, "eap").theta[0])
    np.testing.assert_array_equal(np.delete(scores.weights, 1, 0)[np.delete(BLANK, 1, 0)], 1)
    # A lapse is forgiven, and the blanks beside it are not.
    lapsed = (scores.p_aberrant > 0.9) & (BLANK.sum(axis=1) > 3) & ~np.isnan(scores.theta)
    assert lapsed.sum() > 5 and (scores.theta < without.theta - 0.05)[lapsed].all()

    for task in (robirt.screen, robirt.similarity):
        assert (
            task(EXAM, ITEMS, **wrong).to_polars().equals(task(EXAM, ITEMS, **ignored).to_polars())
        )
    assert robirt.report(EXAM, ITEMS, **wrong).html


def test_groups_are_compared_by_the_rule():
    skips = np.arange(400) % 2 == 1
    honest = robirt.simulate(ITEMS, 400, seed=5).to_polars().with_columns(skips=skips)
    data = honest.with_columns(pl.when(~pl.col("skips")).then(pl.col(NAMES[::3])))
    for rule, expected in [("ignore", 0), ("wrong", -1)]:
        table = robirt.estimate(data, ITEMS, by="skips", omitted=rule).to_polars()
        row = table.filter(quantity="difference").row(0, named=True)
        assert row["estimate"] == pytest.approx(row["classical"], abs=0.05)
        assert row["estimate"] == pytest.approx(expected, abs=0.35)


@pytest.mark.parametrize("name", ["model.json", "items.csv"])
def test_several_options_may_be_right(tmp_path, name):
    options = ITEMS["q1"].keying.categories
    both = [KEY["q1"], next(option for option in options if option != KEY["q1"])]
    written = KEY | {"q1": f"{both[1]} | {both[0]}"}
    points = np.column_stack([FULL["q1"].is_in(both), RIGHT[:, 1:]])
    expected = robirt.score(points, method="eap").theta
    book = {"item": NAMES, "categories": ["|".join(map(str, options))] * 32}
    book["key"] = list(map(str, written.values()))
    for given in ({"key": KEY | {"q1": both}}, {"key": written}, {"scales": book}):
        scores = robirt.score(FULL, method="eap", **given)
        np.testing.assert_allclose(scores.theta, expected, atol=1e-4)
    robirt.save_model(scores, tmp_path / name)
    for key in (None, written):
        again = robirt.score(FULL, tmp_path / name, "eap", key=key)
        np.testing.assert_allclose(again.theta, scores.theta, atol=1e-9)
    with pytest.raises(InputError, match="--key conflicts"):
        robirt.score(FULL, tmp_path / name, key=KEY)
    with pytest.raises(InputError, match="'Z', which is not among"):
        robirt.score(FULL, key=KEY | {"q1": f"{both[0]}|Z"})
    drawn = robirt.simulate(scores.items, 4000).to_polars()["q1"]
    assert drawn.is_in(both).mean() == pytest.approx(points[:, 0].mean(), abs=0.03)


def test_pretest_items_count_in_no_score_and_are_analysed():
    expected = robirt.score(RIGHT[:, :28], method="eap").theta
    book = {"item": NAMES, "key": list(KEY.values()), "role": ["item"] * 28 + ["pretest"] * 4}
    rotated = FULL.with_columns(pl.when(pl.col("id") % 2 == 0).then(pl.col(NAMES[28:])))
    for given in ({"key": KEY, "pretest": "q29..q32"}, {"scales": book}):
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*blank")
            scores = robirt.score(rotated, method="eap", **given)
        np.testing.assert_allclose(scores.theta, expected, atol=1e-4)
        table = robirt.item_analysis(FULL, robust=False, **given).to_polars()
        assert table["pretest"].to_list() == [False] * 28 + [True] * 4
        expected_r = np.corrcoef(RIGHT[:, 30], RIGHT[:, :28].sum(axis=1))[0, 1]
        assert table["item_rest"][30] == pytest.approx(expected_r)
    assert len(robirt.score(RIGHT, PLAIN, "eap", pretest="q29..q32").items) == 28
    placed = robirt.calibrate(rotated, scores.items, scales=book, omitted="wrong", robust=False)
    assert placed.items["q32"].thresholds == pytest.approx(ITEMS["q32"].thresholds, abs=0.6)
