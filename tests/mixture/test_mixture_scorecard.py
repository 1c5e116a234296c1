"""The default's targets on real people, as the shared scorecard measures them."""

import functools
import runpy
import warnings
from pathlib import Path

import pytest
from mixture.samples import missed

import robirt

from shared_data import reference, reference_table, shared

pytestmark = pytest.mark.filterwarnings(
    "ignore::robirt.RobirtWarning", "ignore:DataFrame is highly"
)


@pytest.fixture(scope="module")
def table():
    """Running the script by its path leaves no bytecode beside it."""
    with warnings.catch_warnings():
        return functools.cache(runpy.run_path(str(shared("real/scorecard.py")))["table"])


@pytest.fixture(scope="module")
def indicators():
    shared("real/scorecard.py")
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "indicators.py"))


@pytest.fixture(scope="module")
def with_checks(indicators):
    return indicators["checks"](counts=(1, 2), seeds=1)


def test_careless_people_are_found(table):
    found = table("detection")[["auc", "recall", "flags_attentive", "flags_careless"]]
    assert found.notna().all(axis=None)
    mean = found.mean()
    assert mean.auc >= 0.84
    assert mean.recall > table("detection").yardstick_recall.mean()
    assert mean.flags_attentive <= 0.07
    assert mean.flags_careless >= 0.42


@missed("the mean recall is 0.496")
def test_half_of_the_careless_outrank_nearly_all_the_attentive(table):
    assert table("detection").recall.mean() >= 0.5


def test_ordinary_people_come_to_no_harm(table):
    harm = table("harm")
    assert (harm.largest_move_of_attentive <= 0.1).all()
    assert (harm.flagged_top_tenth[["phq9", "promis_anxiety"]] <= 0.12).all()
    assert ((harm.half_eap - harm.half_mixture).drop("promis_anxiety") <= 0.01).all()


def test_scores_are_as_valid_as_eap(table):
    validity = table("validity")
    assert (validity.mixture >= validity.eap - 0.005).all()


def test_scores_after_a_real_lapse_predict_the_answers_before_it(table):
    lapse = table("lapse").loc["kansas"]
    assert lapse.attentive_mixture >= lapse.attentive_eap - 0.005
    assert lapse.careless_mixture >= 0.3


def test_times_help_where_people_speed_up_and_harm_nowhere(table):
    found = table("detection")
    timed = found.auc_with_seconds.fillna(found.auc_with_page_seconds).drop("interoception")
    assert timed["kansas"] >= 0.74
    assert (timed >= found.auc[timed.index] - 0.01).all()


def test_times_blur_neither_the_marked_answers_nor_the_onset(indicators):
    found = indicators["lapses"]()
    assert found.auc["seconds"] >= found.auc["none"] - 0.01
    assert found.mean_absolute["seconds"] <= found.mean_absolute["none"]


@pytest.mark.parametrize(
    "data",
    [
        "kansas",
        "kansas, after onset",
        "symptoms",
        "mturk",
        "interoception",
    ],
)
def test_answers_and_checks_together_beat_either_alone(with_checks, data):
    found = with_checks.loc[data]
    assert (found.auc_both > found[["auc_answers", "auc_checks"]].max(axis=1)).all()


@missed("the log-loss is 0.590 with times, and 0.586 without")
def test_times_improve_the_prediction_of_engaged_answers(indicators):
    loss = indicators["held_out"](seeds=1).loss_all
    assert loss["with times"] < min(loss["without"], loss["eap"])


@pytest.mark.parametrize("name", ["hci", "fims"])
def test_real_candidates_options_flag_no_more_than_their_marks(name):
    options, key = (shared(f"real/{name}/{file}.csv") for file in ("options", "key"))
    assert robirt.screen(options, key=key, missing=[0]).flag.mean() < 0.01


def test_the_vendors_suspects_are_flagged_and_few_others():
    flag = robirt.screen(reference("credential"), times=reference("credential_seconds")).flag
    vendor = reference_table("credential_flagged")["flagged"].to_numpy() == 1
    assert flag[vendor].sum() >= 26
    assert flag[~vendor].mean() <= 0.05
