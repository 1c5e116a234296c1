"""Anchors that have drifted are named and set free, and new items take the anchors' model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import RobirtWarning
from robirt.cli import main

pytestmark = pytest.mark.filterwarnings("error::robirt.RobirtWarning")


def harder(items, shifts):
    def moved(item):
        shift = item.slope * shifts.get(item.name, 0)
        return replace(item, intercepts=tuple(d - shift for d in item.intercepts))

    return replace(items, items=tuple(map(moved, items)))


def new_form(model, shifts, n=1000, n_anchors=12, seed=2):
    """The anchors as given, and the answers of a population whose mean is 0.6."""
    items = robirt.random_items(24, model=model, seed=1)
    answers = robirt.simulate(harder(items, shifts).with_prior((0.6, 1)), n, seed=seed).to_polars()
    return items.select(items.names[:n_anchors]), answers


EASIER = {"q1": -1.2, "q2": -1.0, "q3": -1.2}


@pytest.mark.parametrize(
    ("model", "robust"),
    [("rasch", False), ("rasch", True), ("1pl", False), ("2pl", False), ("gpcm", False)],
)
def test_drifted_anchors_are_named_and_set_free(model, robust):
    anchors, answers = new_form(model, EASIER)
    with pytest.warns(RobirtWarning, match=r"3 of 12 anchors .* set free.*q1 \(-1.*q2.*q3"):
        fit = robirt.calibrate(answers, anchors, robust=robust)
    assert fit.drift.filter("freed")["item"].to_list() == list(EASIER)
    truth = [EASIER.get(name, 0) for name in anchors.names]
    assert_allclose(fit.drift["displacement"], truth, atol=0.3)
    assert fit.items.trait_mean[0] == pytest.approx(0.6, abs=0.1)
    assert {item.model for item in fit.items} == {model}
    assert [fit.items[n].intercepts for n in anchors.names[3:]] == [
        item.intercepts for item in anchors.items[3:]
    ]
    if model in ("rasch", "1pl"):
        assert {item.slope for item in fit.items} == {anchors[0].slope}


def test_anchors_can_be_kept(tmp_path):
    anchors, answers = new_form("rasch", EASIER)
    answers.write_csv(data := tmp_path / "r.csv")
    robirt.write_items(anchors, table := tmp_path / "anchors.csv")
    command = ["calibrate", str(data), "--items", str(table), "--no-robust", "--keep-anchors"]
    assert main([*command, "-o", str(tmp_path / "items.csv")]) == 0
    kept = robirt.read_items(tmp_path / "items.csv")
    assert kept["q1"].thresholds == pytest.approx(anchors["q1"].thresholds)
    assert kept.trait_mean[0] > 0.8


def test_items_with_nothing_to_link_are_named_but_held():
    items, answers = new_form("2pl", EASIER, n_anchors=24)
    with pytest.warns(RobirtWarning, match="held as given: q1"):
        fit = robirt.calibrate(answers, items, robust=False)
    assert fit.items.items == items.items


def test_of_two_anchors_that_disagree_neither_is_blamed():
    anchors, answers = new_form("rasch", {"q1": -1.2}, n_anchors=2)
    with pytest.warns(RobirtWarning, match="held as given: q1.*q2"):
        robirt.calibrate(answers, anchors, robust=False)


@pytest.mark.parametrize("model", ["rasch", "grm"])
def test_the_anchors_own_errors_are_no_drift_in_a_large_sample(model):
    items = robirt.random_items(24, model=model, seed=1)
    earlier = robirt.simulate(items, 1000, seed=3).to_polars()
    anchors = robirt.calibrate(earlier, model=model, robust=False).items.select(items.names[:12])
    fit = robirt.calibrate(new_form(model, {}, n=20_000)[1], anchors, robust=False)
    assert len(fit.drift) == 12 and not fit.drift["drifted"].any()


def test_new_items_take_the_model_of_their_kind_unless_one_is_named():
    items = robirt.random_items(16, [2, 4], model=["rasch", "pcm"], seed=1)
    items = replace(items, items=tuple(replace(item, slopes=(1.7,)) for item in items))
    answers, anchors = robirt.simulate(items, 600).to_polars(), items.select(items.names[:6])
    fit = robirt.calibrate(answers, anchors, robust=False)
    assert [(i.model, i.slope) for i in fit.items] == [(i.model, 1.7) for i in items]
    named = robirt.calibrate(answers, anchors, model="2pl,grm", robust=False).items.items[6:]
    assert {item.model for item in named} == {"2pl", "grm"}
    assert np.ptp([item.slope for item in named]) > 0
