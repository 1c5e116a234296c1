"""Plain marginal ML against other programs, and what real data must and must not trigger."""

import logging

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import InputError, RobirtWarning

from shared_data import reference, reference_table

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def values(items):
    return [(item.slope, *item.thresholds, item.lower) for item in items]


@pytest.mark.parametrize("name", ["bfi2_n_grm", "bfi2_n_gpcm", "sat12_2pl", "sat12_3pl"])
def test_parameters_and_log_likelihood(name):
    expected, model = robirt.read_items(reference(f"{name}_items")), name.split("_")[-1]
    data = reference(name.split("_")[0])
    fit = robirt.calibrate(data, model=model, robust=False, columns=list(expected.names))
    row = reference_table("loglik").filter(calibration=name).row(0, named=True)
    assert_allclose(values(fit.items), values(expected), atol=2e-3 if model == "3pl" else 1e-3)
    tolerance = 1e-2 if model == "3pl" else 1e-3
    assert fit.log_likelihood == pytest.approx(row["loglik"], abs=tolerance)
    assert fit.log_prior == pytest.approx(row["logprior"], abs=tolerance)
    assert fit.n_parameters == row["n_parameters"]
    assert fit.bic == pytest.approx(
        -2 * row["loglik"] + np.log(row["n_persons"]) * fit.n_parameters, abs=0.05
    )
    assert bool(fit.priors) == (model == "3pl")


def test_a_whole_inventory_from_raw_answers(caplog):
    caplog.set_level(logging.INFO, "robirt")
    scores = robirt.score(
        reference("bfi2_as_answered"), method="eap", scales=reference("bfi2_scales")
    )
    table = scores.to_polars()
    assert table.height == 5 * 838
    assert_allclose(
        table.filter(scale="N")["theta"], reference_table("bfi2_n_grm_scores")["eap"], atol=1e-3
    )
    assert caplog.text.count("Direction of") == 5


def test_several_traits_stop_unless_overridden():
    with pytest.raises(InputError, match=r"several traits.*--scales.*--one-scale"):
        robirt.calibrate(reference_table("bfi2").drop("id").to_numpy(), robust=False)
    assert set(robirt.calibrate(reference("bfi2"), robust=False).items.traits) == set("EACNO")
    assert len(robirt.calibrate(reference("bfi2"), robust=False, one_scale=True).items) == 60


@pytest.mark.parametrize("scale", "EACNO")
def test_each_real_scale_runs_but_not_with_a_dont_know_code(scale):
    data = reference_table("bfi2").select(pl.col(f"^{scale}.*$")).to_numpy()
    assert robirt.calibrate(data, robust=False).reliability["theta"] > 0.7
    dont_know = np.random.default_rng(0).random(data.shape) < 0.04
    with pytest.raises(InputError, match="--missing 6"):
        robirt.calibrate(np.where(dont_know, 6, data), robust=False)


def test_half_the_items_each_way_asks_for_the_direction():
    with pytest.raises(InputError, match="direction of the trait is unknown"):
        robirt.calibrate(reference_table("bfi2_as_answered").select(pl.col("^N.*$")), robust=False)


def test_the_suspect_key_is_named():
    with pytest.warns(RobirtWarning, match="key of Q32 may be wrong.*choose option 3") as caught:
        fit = robirt.calibrate(reference("sat12_options"), key=reference("sat12_key"), robust=False)
    assert sum("key of" in str(warning.message) for warning in caught) == 1
    assert fit.log_likelihood == pytest.approx(-9455.848645, abs=1e-3)


def test_the_credential_exam_and_mixed_formats_run():
    slopes = [item.slope for item in robirt.calibrate(reference("credential"), robust=False).items]
    assert min(slopes) == pytest.approx(-0.06, abs=0.005)
    truth = robirt.read_items(reference("mixed_items"))
    fit = robirt.calibrate(reference("mixed"), model={i.name: i.model for i in truth}, robust=False)
    assert [item.model for item in fit.items] == [item.model for item in truth]
    assert fit.log_likelihood > -5098.014625  # at the generating values
