"""The default's targets on real people, as the shared scorecard measures them."""

import runpy
import warnings

import pytest

from shared_data import shared

pytestmark = pytest.mark.filterwarnings(
    "ignore::robirt.RobirtWarning", "ignore:DataFrame is highly"
)


@pytest.fixture(scope="module")
def table():
    """Running the script by its path leaves no bytecode beside it."""
    with warnings.catch_warnings():
        return runpy.run_path(str(shared("real/scorecard.py")))["table"]


def test_careless_people_are_found(table):
    found = table("detection")[["auc", "recall", "flags_attentive", "flags_careless"]]
    assert found.notna().all(axis=None)
    mean = found.mean()
    assert mean.auc >= 0.84
    assert mean.recall >= 0.5
    assert mean.flags_attentive <= 0.07
    assert mean.flags_careless >= 0.42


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
