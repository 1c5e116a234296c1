"""The screen as a user meets it: inputs, checks, blanks, batches, files and the command."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.cli import main

ITEMS = robirt.random_items(20, 5, reversed=0.3, seed=1)
SURVEY = robirt.simulate(ITEMS, 300, behaviours="back-random:0.1:0.5", missing=0.02, seed=2)
DATA = SURVEY.to_polars()
UNLEARNED = "lz,abias,longstring,cusum,change_point,guttman,ht,mahalanobis,duplicate"


def test_the_table():
    result = robirt.screen(DATA, ITEMS, carry=())
    table = result.to_polars()
    assert table.columns[:4] == ["id", "flag", "reason", "lz"]
    assert {"lz_star", "abias_p", "longstring", "p_aberrant", "flag_p"} <= set(table.columns)
    assert table["flag"].null_count() == table["reason"].null_count() == 0
    assert ((table["reason"] != "") == table["flag"]).all()
    assert f"{result.flag.sum()} of 300" in repr(result)


def test_a_random_second_half_is_found_more_often_than_by_lz_star_at_the_same_cost():
    survey = robirt.simulate(ITEMS, 3000, behaviours="back-random:0.1:0.5", missing=0.02, seed=2)
    result, careless = robirt.screen(survey.to_polars(), ITEMS), survey.aberrant
    cut_off = np.nanquantile(result.lz_star[~careless], result.flag[~careless].mean())
    assert result.flag[~careless].mean() < 0.02
    assert result.flag[careless].mean() > max(0.5, (result.lz_star[careless] < cut_off).mean())


def test_showing_all_statistics_leaves_the_flag_alone():
    default, everything = (robirt.screen(DATA, ITEMS, statistics=s) for s in ("default", "all"))
    np.testing.assert_array_equal(default.flag_p, everything.flag_p)
    assert all("no even_odd: it needs 3 scales" in reason for reason in everything.reason)


def test_results_depend_on_the_seed_but_not_on_threads():
    one, two, other = (
        robirt.screen(DATA, ITEMS, statistics="abias", threads=threads, seed=seed)
        for threads, seed in ((1, 0), (2, 0), (2, 1))
    )
    assert_frame_equal(one.to_polars(), two.to_polars(), check_exact=True)
    assert (one.abias == other.abias).all()
    assert (one.abias_p != other.abias_p).any()


def test_rows_that_cannot_be_judged_say_so():
    answers = SURVEY.to_numpy()[:60]
    answers[0], answers[1, 2:] = np.nan, np.nan
    answers[2] = [1 if item.keying.reverse else 5 for item in ITEMS]
    result = robirt.screen(answers, ITEMS, statistics="all")
    assert not result.flag[:3].any()
    for reason, words in zip(
        result.reason, ["no answers", "fewer than 3", "one end"], strict=False
    ):
        assert words in reason
    assert np.isnan([result.lz[[0, 2]], result.abias[[0, 2]], result.u3[[0, 2]]]).all()
    assert np.isnan(result.abias_p[:3]).all()
    assert result.behaviour[0] is None


@pytest.mark.parametrize("answers", [[np.nan] * 20, [3.0] * 20, [1.0] + [np.nan] * 19])
def test_one_respondent(answers):
    result = robirt.screen(np.array([answers]), ITEMS, statistics="all")
    assert result.to_polars()["flag"].to_list() == [answers[-1] == 3]


def test_an_unknown_order_blanks_the_order_based_statistics():
    result = robirt.screen(DATA, ITEMS, statistics="cusum,change_point,lz", randomized=True)
    assert np.isnan([result.cusum, result.change_point_p]).all()
    assert "no cusum, change_point: the order of the items is unknown" in result.reason[0]


def test_long_data_give_the_values_of_wide_data():
    long = DATA.unpivot(index="id", variable_name="item", value_name="response").drop_nulls()
    wide, sparse = (robirt.screen(data, ITEMS, statistics=UNLEARNED) for data in (DATA, long))
    order = np.argsort(sparse.ids.to_numpy())
    for name in ("lz_star", "abias", "longstring", "cusum", "change_point_lr", "ht", "mahalanobis"):
        np.testing.assert_allclose(sparse[name][order], wide[name], atol=1e-8, err_msg=name)


def test_a_sparse_design_holds_the_level():
    items = robirt.random_items(200, 3, seed=1)
    survey = robirt.simulate(items, 3000, answered=15, seed=2)
    assert 0.03 < robirt.screen(survey.to_polars(), items, statistics="lz,abias").flag.mean() < 0.06


def test_batches_give_the_same_table(tmp_path, monkeypatch):
    path = tmp_path / "parts"
    path.mkdir()
    data = pl.concat([DATA, DATA.head(5).with_columns(pl.col("id") + 300)])
    for part, rows in enumerate(data.iter_slices(110)):
        rows.write_parquet(path / f"{part}.parquet")
    whole = robirt.screen(path, ITEMS, statistics=f"default,{UNLEARNED}")
    monkeypatch.setattr("robirt.io.responses.batches.HELD_BYTES", 0)
    batches = list(robirt.screen_batches(path, ITEMS, statistics=f"default,{UNLEARNED}"))
    assert len(batches) > 1
    assert_frame_equal(pl.concat(batch.to_polars() for batch in batches), whole.to_polars())
    assert_frame_equal(pl.concat(batch.cleaned() for batch in batches), whole.cleaned())


def test_the_prepared_screen_pickles():
    result = robirt.screen(DATA, ITEMS, statistics="all")
    again = pickle.loads(pickle.dumps(result.screener))(result.responses.take(slice(100, 150)))
    for name in result.names:
        np.testing.assert_allclose(again[name], result.columns[name][100:150], err_msg=name)


def test_instructed_items():
    data = DATA.head(5).with_columns(
        first=pl.Series([2, 2, 4, None, -99]),
        second=pl.Series(["Agree", " agree", "No", "No", "Agree"]),
    )
    result = robirt.screen(
        data, ITEMS, statistics="instructed", instructed="first=2,second=Agree", missing=-99
    )
    np.testing.assert_array_equal(result.instructed, [0, 0, 2, 1, np.nan])
    assert result.flag.tolist() == [False, False, True, True, False]
    assert result.reason[2] == "failed 2 of 2 attention checks (first, second)"
    assert "skipped" in result.reason[4]


def test_checks_flag_only_by_a_fixed_rule():
    n_failed = np.arange(300) % 3
    data = DATA.with_columns(first=2 + (n_failed > 0), second=2 + (n_failed > 1))
    shown = robirt.screen(data, ITEMS, instructed="first=2,second=2")
    np.testing.assert_array_equal(shown.instructed, n_failed)
    assert "instructed" not in shown.raised()
    ruled = robirt.screen(data, ITEMS, instructed="first=2,second=2", min_failed=2, alpha=0.001)
    np.testing.assert_array_equal(ruled.raised()["instructed"], n_failed == 2)
    assert ruled.flag[n_failed == 2].all()


def test_the_grain_of_the_times_decides_the_statistics():
    seconds = np.random.default_rng(0).lognormal(4, 0.4, (300, 2))
    book = {"item": ITEMS.names, "page": [1 + (j >= 10) for j in range(len(ITEMS))]}
    paged = robirt.screen(DATA, ITEMS, statistics="all", scales=book, times=seconds)
    assert "speed" in paged.names and not {"rapid_guesses", "l_t"} & set(paged.names)
    assert paged.raised()["speed"].mean() < 0.05
    total = robirt.screen(DATA.with_columns(took=seconds.sum(axis=1)), ITEMS, duration="took")
    assert "duration" in total.names and "speed" not in total.names
    with pytest.raises(robirt.InputError, match="needs --times per item"):
        robirt.screen(DATA, ITEMS, statistics="time_fit", scales=book, times=seconds)


def test_duration():
    seconds = np.random.default_rng(0).lognormal(5, 0.4, 300)
    seconds[:3] = 15, np.nan, 5000
    data = DATA.with_columns(seconds=seconds)
    result = robirt.screen(data, ITEMS, statistics="duration", duration="seconds")
    n = (~np.isnan(SURVEY.to_numpy())).sum(axis=1)
    usual = n[0] * np.nanmedian(seconds / n)
    assert result.reason[:3].tolist() == [
        f"much faster than the others: a total time of 15, against a usual {usual:.0f}",
        "no duration_p: the duration is missing",
        "",
    ]
    assert result.flag.mean() < 0.08
    fixed = robirt.screen(data, ITEMS, statistics="duration", duration="seconds", min_duration=120)
    assert (fixed.raised()["min_duration"] == (seconds < 120)).all()
    with pytest.raises(robirt.InputError, match="'quick'"):
        robirt.screen(DATA.with_columns(seconds=pl.lit("quick")), ITEMS, duration="seconds")


def test_a_copied_row_is_flagged_but_a_common_pattern_is_not():
    answers = SURVEY.to_numpy()
    result = robirt.screen(np.vstack([answers, answers[[7, 7]]]), ITEMS, statistics="duplicate")
    assert np.flatnonzero(result.flag).tolist() == [300, 301]
    assert result.reason[301] == "same answers as row 8"
    assert result.duplicate[[6, 7, 301]].tolist() == [0, 2, 2]
    short = robirt.random_items(8, 2, seed=1)
    common = robirt.screen(robirt.simulate(short, 2000).to_polars(), short, statistics="duplicate")
    assert (common.duplicate > 0).mean() > 0.9
    assert common.flag.mean() < 0.002


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"statistics": "lzz"}, "Unknown statistic 'lzz'"),
        ({"statistics": "duration"}, "needs --duration"),
        ({"alpha": 5}, "--alpha"),
        ({"seed": -1}, "--seed"),
        ({"instructed": "check"}, "--instructed"),
        ({"instructed": "absent=1"}, "absent"),
        ({"abias_rule": "50"}, "rule '50'"),
        ({"min_failed": 1}, "needs --instructed"),
        ({"min_failed": 0}, "whole number from 1"),
        ({"min_duration": 30}, "--duration"),
        ({"pair_correlation": 2}, "--pair-correlation"),
        ({"method": "ml"}, "no option 'method'"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(robirt.InputError, match=words):
        robirt.screen(DATA, ITEMS, **settings)


def test_the_command_writes_flags_and_the_data(tmp_path):
    data = DATA.with_columns(
        id=pl.format("0{}", "id"), flag=pl.lit("mine"), check=3 + pl.col("id") // 300
    )
    data.write_csv(tmp_path / "data.csv")
    robirt.write_items(ITEMS, tmp_path / "items.csv")
    files = {
        n: str(tmp_path / f"{n}.csv") for n in ("items", "output", "annotated", "cleaned", "shifts")
    }
    options = [word for name, path in files.items() for word in (f"--{name}", path)]
    options += ["--instructed", "check=3", "--min-failed", "1"]
    assert main(["screen", str(tmp_path / "data.csv"), *options]) == 0

    def read(name):
        return pl.read_csv(tmp_path / f"{name}.csv", infer_schema=False)

    flagged = read("output")["flag"] == "true"
    assert flagged.to_list() == [*robirt.screen(data, ITEMS, instructed="check=3").flag[:-1], True]
    assert_frame_equal(read("cleaned"), read("data").filter(~flagged))
    assert_frame_equal(read("annotated").drop("screen_flag", "screen_reason"), read("data"))
    assert (read("annotated")["screen_flag"] == read("output")["flag"]).all()
    assert len(read("shifts")) == np.isfinite(SURVEY.to_numpy()).sum()


def test_in_an_unknown_order_only_a_run_over_all_answers_counts():
    items = robirt.random_items(20, 5, seed=1)
    answers = robirt.simulate(items, 300, seed=2).to_numpy()
    answers[0, :14], answers[1] = 2, 3
    assert robirt.screen(answers, items).raised()["long_run"][:2].all()
    data, names = (
        pl.DataFrame(answers, list(items.names)),
        np.random.default_rng(0).permutation(items.names),
    )
    one, other = (
        robirt.screen(data.select(columns), items, randomized=True)
        for columns in (items.names, list(names))
    )
    assert one.raised()["long_run"][:2].tolist() == [False, True]
    np.testing.assert_array_equal(one.longstring[:2], [np.nan, 20])
    for name in ("longstring", "avgstring", "long_run_p", "flag"):
        np.testing.assert_allclose(one[name], other[name], err_msg=name)
    named = robirt.screen(answers, statistics="longstring", randomized=True)
    assert named.flag[:2].tolist() == [False, True]
    assert named.reason[0] == "no longstring: the order of the items is unknown"
