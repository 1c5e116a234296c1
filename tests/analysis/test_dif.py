"""DIF against known truth, in every design, and on bad input."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control, norm

import robirt
from robirt import InputError, RobirtWarning
from robirt.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

SURVEY = robirt.random_items(12, 4, reversed=0.4, seed=1)


def harder(items, shifts):
    def moved(item):
        shift = item.slope * shifts.get(item.name, 0)
        return replace(item, intercepts=tuple(d - shift for d in item.intercepts))

    return replace(items, items=tuple(map(moved, items)))


def two_groups(items, shifts, n=600, seed=0, **focal):
    """Group b lies 0.5 SD below a, and finds some items harder by ``shifts``."""
    a = robirt.simulate(items, n, seed=2 * seed)
    b = robirt.simulate(harder(items, shifts).with_prior((-0.5, 1)), n, seed=2 * seed + 1, **focal)
    parts = a.to_polars().with_columns(g=pl.lit("a")), b.to_polars().with_columns(g=pl.lit("b"))
    return pl.concat(parts).with_columns(id=pl.int_range(pl.len()))


def plain(data, items=SURVEY, **options):
    return robirt.dif(data, items, by="g", robust=False, **options)


SHIFTS = {"q2": 0.6, "q7": -0.6}
DATA = two_groups(SURVEY, SHIFTS)


@pytest.fixture(scope="module")
def found():
    return plain(DATA)


def test_biased_items_are_flagged_and_the_rest_are_anchors(found):
    table = found.to_polars()
    assert found.flagged == ["q2", "q7"]
    assert set(found.anchors) == set(SURVEY.names) - set(SHIFTS)
    assert_allclose(table["adjusted_p"], false_discovery_control(table["p"]))
    assert "2 of 12 items differ" in str(found)


def test_effects_are_those_of_the_true_items():
    shifts = {"q2": 0.6, "q7": 0.4}
    found, theta = plain(two_groups(SURVEY, shifts, n=20_000)), np.linspace(-6, 5, 200)
    density = norm.pdf(theta, -0.5) / norm.pdf(theta, -0.5).sum()
    means = [
        items.tabulate(lambda at: at.mean + 0 * at.p, theta)[items.first_cell]
        for items in (SURVEY, harder(SURVEY, shifts))
    ]
    difference, table = means[1] - means[0], found.to_polars()
    assert_allclose(table["points"], difference @ density, atol=0.03)
    sd = np.sqrt(two_groups(SURVEY, shifts, 5000).group_by("g").agg(pl.var("q2"))["q2"].mean())
    effect = -np.sqrt(difference[1] ** 2 @ density) / sd
    assert table["effect"][1] == pytest.approx(effect, abs=0.03)
    group = found.groups.row(1, named=True)
    assert group["total_points"] == pytest.approx(difference.sum(axis=0) @ density, abs=0.05)
    assert (group["mean"], group["sd"]) == pytest.approx((-0.5, 1), abs=0.03)
    assert group["mean_ignoring_dif"] < -0.55


def test_weighted_tests_keep_their_level_and_errors_their_size():
    rng, p, totals = np.random.default_rng(0), [], []
    for seed in range(30):
        data = two_groups(SURVEY, {"q1": 0.6}, seed=seed)
        data = data.with_columns(w=rng.choice([1, 1, 1, 10], len(data)))  # a design effect of 2.4
        found = plain(data, weights="w", anchors=SURVEY.names[6:])
        p += found.to_polars()["p"][1:6].to_list()
        totals.append(found.groups["total_points", "total_se"].row(1))
    assert np.mean(p) == pytest.approx(0.5, abs=0.07)
    assert np.mean(np.array(p) < 0.05) < 0.1
    points, errors = np.transpose(totals)
    assert errors.mean() == pytest.approx(points.std(ddof=1), rel=0.25)


def test_many_items_biased_one_way_do_not_become_the_anchors():
    items = robirt.random_items(20, 5, seed=1)
    steepest = [item.name for item in sorted(items, key=lambda item: -item.slope)[:8]]
    found = plain(two_groups(items, dict.fromkeys(steepest, 0.5), n=1000), items)
    assert set(steepest) <= set(found.flagged) and len(found.flagged) <= 9
    assert found.groups["mean"][1] == pytest.approx(-0.5, abs=0.12)


@pytest.mark.parametrize(
    ("items", "behaviour"),
    [
        (robirt.random_items(20, 5, reversed=0.4, seed=1), "back-random:0.3:0.5"),
        (robirt.random_items(20, 5, reversed=0.4, seed=1), "scattered:0.3:0.3"),
        (robirt.random_items(20, 5, seed=1), "habit:0.25"),
        (robirt.random_items(30, 2, seed=1), "scattered:0.2:1"),
        (robirt.random_items(30, 2, seed=1), "back-random:0.25:0.4"),
    ],
    ids=["lapses", "mild", "nothing reversed", "exam", "end of exam"],
)
def test_a_more_careless_group_shows_only_its_true_dif(items, behaviour):
    data = two_groups(items, {"q3": 0.8}, n=1000, behaviours=behaviour)
    assert len(plain(data, items).flagged) >= 4
    assert robirt.dif(data, items, by="g").flagged == ["q3"]


def test_dif_does_not_make_a_group_look_careless():
    items = robirt.random_items(20, 5, reversed=0.4, seed=1)
    mistranslated = [item.name for item in items if item.keying.reverse][:3]
    data = two_groups(items, {}, n=400).with_columns(
        pl.when(g="b").then(6 - pl.col(name)).otherwise(name).alias(name) for name in mistranslated
    )
    assert np.mean(robirt.score(data.drop("g"), items).p_aberrant[400:] > 0.5) > 0.3
    found = robirt.dif(data.sample(fraction=1, shuffle=True, seed=1), items, by="g")
    assert found.flagged == mistranslated
    assert found.groups["inattentive"].max() < 0.02 and found.groups["counted"].min() > 0.95
    scores = found.scores()
    assert scores["id"].equals(data.sample(fraction=1, shuffle=True, seed=1)["id"])
    assert (scores.filter(group="b")["p_aberrant"] > 0.5).mean() < 0.02


def test_a_group_that_hardly_counts_is_named():
    data = two_groups(SURVEY, {}, n=200, behaviours="straight-line:0.8:1")
    with pytest.warns(RobirtWarning, match="Most of the respondents in g b seem careless"):
        robirt.dif(data, SURVEY, by="g")


def test_three_groups_and_several_scales():
    items = robirt.random_items(18, 4, scales=2, correlation=0.5, seed=1)
    third = robirt.simulate(items, 600, seed=9).to_polars().with_columns(g=pl.lit("c"))
    data = pl.concat([two_groups(items, {"q1": 0.7, "q2": -0.7}), third]).drop("id")
    found = plain(data, items, reference="C")
    assert found.labels == ("c", "a", "b")
    table = found.to_polars().filter("flag")
    assert table["item", "group", "df"].rows() == [("q1", "b", 8), ("q2", "b", 8)]
    assert table["scale"].n_unique() == 2 and table["effect"][0] < 0 < table["effect"][1]
    assert_allclose(found.groups["mean"], [0, 0, -0.5] * 2, atol=0.15)
    assert found.scores().height == 2 * 1800


def test_booklets_and_an_item_that_one_group_never_saw():
    data = two_groups(SURVEY, SHIFTS, n=1500).with_columns(
        pl.when(pl.col("id") % 3 != k % 3).then(name) for k, name in enumerate(SURVEY.names)
    )
    data = data.with_columns(pl.when(pl.col("g") == "a").then("q5"))
    with pytest.warns(RobirtWarning, match="Not tested: q5"):
        wide = plain(data)
    assert wide.flagged == ["q2", "q7"] and wide.to_polars()["p"].null_count() == 1
    long = data.unpivot(index=["id", "g"], variable_name="item", value_name="resp").drop_nulls()
    assert_frame_equal(plain(long).to_polars(), wide.to_polars(), abs_tol=0.01)


@pytest.mark.parametrize("model", ["3pl", "gpcm", "pcm", "1pl"])
def test_other_models(model):
    items = robirt.random_items(15, model=model, seed=1)
    assert plain(two_groups(items, {"q4": 1.0}, n=1500), items).flagged == ["q4"]


@pytest.mark.parametrize("code", [1, 2, 4])
def test_a_category_that_one_group_avoids_is_dif(code):
    avoided = (pl.col("g") == "b") & (pl.col("q4") == code)
    instead = 3 if code == 4 else code + 1
    data = DATA.with_columns(q4=pl.when(avoided).then(instead).otherwise("q4"))
    assert plain(data).flagged == ["q2", "q4", "q7"]


def test_a_category_too_rare_for_a_small_group_is_not():
    items = harder(SURVEY, dict.fromkeys(SURVEY.names, 1.5))
    data = two_groups(items, {}).head(640)
    assert min(data.filter(g="b").drop("g").select(pl.all().n_unique()).row(0)) < 4
    assert plain(data, items).flagged == []


def test_the_order_of_rows_and_the_threads_change_nothing(found):
    assert_frame_equal(
        plain(DATA.reverse(), threads=1).to_polars(), found.to_polars(), abs_tol=1e-3
    )


def test_a_group_of_one_and_missing_groups_are_left_out_aloud(found):
    others = DATA.head(4).with_columns(id=pl.col("id") + 5000, g=pl.Series(["c", None, "", "NA"]))
    with pytest.warns(RobirtWarning) as caught:
        again = plain(pl.concat([others, DATA]))
    assert "3 respondent(s) have no 'g'" in str(caught[0].message)
    assert "left out: c (1)" in str(caught[1].message)
    assert_frame_equal(again.to_polars(), found.to_polars())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA.head(601), {}, r"needs two groups .* a \(600\), b \(1\)"),
        (DATA.with_columns(g=pl.col("id")), {}, "cut a number such as age into bands"),
        (DATA.with_columns(g=None), {}, "'g' has none"),
        (DATA.drop("g"), {}, "no column 'g'"),
        (DATA, {"by": "q1"}, "is an item"),
        (DATA, {"by": "g,id"}, "--by names one column"),
        (DATA, {"reference": "z"}, "one of the groups a, b"),
        (DATA, {"anchors": "q1,q99"}, "--anchors names q99"),
        (DATA, {"anchors": SURVEY.names}, "No item can be tested"),
        (DATA, {"columns": "q1,q2"}, "No item can be tested"),
        (DATA, {"alpha": 5}, "--alpha"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(InputError, match=message):
        robirt.dif(data, SURVEY, **{"by": "g", "robust": False, **options})


def test_plots(found):
    ax = robirt.plot_dif(found, ax=Figure().add_subplot())
    assert_allclose(ax.collections[0].get_offsets()[:, 0], found.to_polars()["effect"])
    assert (ax.collections[0].get_facecolors()[:, 3] > 0).tolist() == [
        name in SHIFTS for name in SURVEY.names
    ]
    a, b = robirt.plot_dif(found, "q2", ax=Figure().add_subplot()).lines
    assert (a.get_ydata() - b.get_ydata()).mean() > 0.1
    with pytest.raises(InputError, match="no tested item 'q99'"):
        robirt.plot_dif(found, "q99")


def test_the_command(found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.drop("g").write_csv("r.csv")
    DATA["id", "g"].reverse().write_csv("people.csv")
    robirt.write_items(SURVEY, "items.csv")
    command = "dif r.csv --people people.csv --by g --items items.csv --no-robust -o dif.csv"
    assert main(f"{command} --groups g.csv --scores s.csv --plot p.svg".split()) == 0
    assert_frame_equal(pl.read_csv("dif.csv"), found.to_polars())
    assert (pl.read_csv("g.csv").height, pl.read_csv("s.csv").height) == (2, 1200)
    assert "<svg" in (tmp_path / "p.svg").read_text("utf-8")
    assert main(f"{command} --groups people.csv".split()) == 2


def test_a_group_that_shares_no_anchor_has_no_mean():
    third = robirt.simulate(SURVEY, 300, seed=9).to_polars().with_columns(g=pl.lit("c"))
    first, last = SURVEY.names[:8], SURVEY.names[8:]
    found = plain(pl.concat([DATA.drop("id", *last), third.drop("id", *first)], how="diagonal"))
    assert found.groups["mean"].is_null().to_list() == [False, False, True]
    assert "group c shares no anchor with a" in str(found)


def test_a_scale_that_one_group_lacks_is_compared_among_the_others():
    items = robirt.random_items(12, 4, scales=2, seed=1)
    lacking = [item.name for item in items if item.scale == items[0].scale]
    third = robirt.simulate(items, 200, seed=9).to_polars().drop("id", *lacking)
    data = two_groups(items, {lacking[0]: 1.0}, n=400).drop("id")
    data = pl.concat([data, third.with_columns(g=pl.lit("c"))], how="diagonal")
    found = robirt.dif(data, items, by="g")
    assert found.flagged == lacking[:1]
    assert found.groups.height == 5
