"""The main claims of ``docs/papers.md``, from small runs of the scripts in ``studies/``."""

import importlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shared_data import reference

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


@pytest.fixture(scope="module")
def script():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "studies")
        yield importlib.import_module


@pytest.fixture(scope="module")
def grm(script):
    return script("robust_grm").simulation(100, tests=[(3, 30), (7, 30)])


def by_method(script, results, measure, **keys):
    summary = script("robust_grm").overview(results.filter(**keys))
    return dict(summary.select("method", measure).rows())


@pytest.mark.parametrize("behaviour", ["back-random", "missed-reversals"])
def test_weights_cut_the_bias_of_ml_and_wle_does_not(script, grm, behaviour):
    bias = by_method(script, grm, "bias", behaviour=behaviour, severity=0.3)
    assert bias["bisquare"] < bias["huber"] < bias["ml"] / 2
    assert bias["wle"] == pytest.approx(bias["ml"], rel=0.05)


def test_weights_cost_accuracy_on_clean_data_and_milder_ones_less(script, grm):
    rmse = by_method(script, grm, "rmse", behaviour="attentive")
    assert rmse["ml"] < rmse["huber 2"] < rmse["huber"]
    assert rmse["ml"] < rmse["bisquare 8"] < rmse["bisquare"]


def test_position_weights_help_only_when_the_lapse_is_late(script, grm):
    late = by_method(script, grm, "rmse", behaviour="back-random", severity=0.3)
    anywhere = by_method(script, grm, "rmse", behaviour="missed-reversals", severity=0.3)
    assert late["position weights"] < 0.7 * late["ml"]
    assert anywhere["position weights"] > 1.5 * anywhere["bisquare"]


def test_the_printed_sandwich_undercovers_and_the_default_does_not(script, grm):
    coverage = by_method(script, grm, "coverage", behaviour="attentive")
    assert coverage["huber"] < 0.88
    assert coverage["huber, default se"] == pytest.approx(0.96, abs=0.015)


def test_non_convergence_belongs_to_plain_newton_steps(script, grm):
    robust_grm = script("robust_grm")
    printed = robust_grm.failures(grm, robust_grm.paper_tables(grm)).row(0, named=True)
    assert printed["newton"] > 0.3
    assert printed["robirt_most"] == 0


def test_table_7_needs_the_parameter_slip(script):
    bfi2 = script("robust_grm_bfi2")
    table = bfi2.table_7(bfi2.calibrated(bfi2.neuroticism(reference("bfi2")))).drop_nulls()
    assert (table["with_the_slip"] - table["paper"]).abs().max() < 0.011
    assert (table["right_items"] - table["paper"]).abs().min() > 0.15


def test_the_4plm_tables_reproduce_within_a_tenth(script):
    four_pl = script("four_pl_robust")
    cells = four_pl.bias_tables(500)
    assert len(cells) == 535
    assert (cells["difference"].abs() < 0.1 + 3 * cells["mcse"]).all()
    assert cells["difference"].abs().median() < 0.03
    bias = dict(four_pl.by_condition(cells).filter(guessing=0.15, slips=0)["method", "bias"].rows())
    assert bias["4pl-robust, true p"] < bias["bisquare"] < bias["huber"] < bias["2pl"]


def test_in_the_example_only_robust_methods_discount_a_far_surprise(script):
    example = script("four_pl_robust").ten_item_example()
    assert np.ptp(example["2pl"][1:6].to_numpy()) < 1e-6
    for method in ("bisquare", "huber", "4pl-robust"):
        assert abs(example[method][5] - example[method][0]) < example["2pl"][5] / 3


def test_abias_rules_flag_the_honest_and_do_not_beat_lz(script):
    _, cells = script("abias").simulation(40, 200)
    rates = cells.group_by("rule").agg(pl.col("false_positives", "power", "lz_power").mean())
    assert rates.filter(rule="68")["false_positives"].item() == pytest.approx(0.34, abs=0.05)
    assert (rates["power"] > rates["false_positives"] + 0.2).all()
    assert (rates["power"] < rates["lz_power"] + 0.01).all()


def test_the_bias_formula_holds_for_small_biases_only(script):
    table = (
        script("abias")
        .bias_formula(2000)
        .with_columns(gap=(pl.col("printed") - pl.col("simulated")).abs())
    )
    assert table.filter(pl.col("simulated").abs() < 0.5)["gap"].max() < 0.035
    assert table.filter(pl.col("simulated").abs() > 0.8)["gap"].min() > 0.1


def test_the_exams_finds_by_the_68_rule_are_those_of_chance(script):
    found = script("abias").credential_exam(reference("credential").parent, 500).row(0, named=True)
    assert found["ours, of 41"] == pytest.approx(found["paper"], abs=3)
    assert found["ours, of 41"] <= found["by chance"] + 2
