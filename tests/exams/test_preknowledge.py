import numpy as np
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import InputError, RobirtWarning

from shared_data import reference, reference_table

ITEMS = robirt.random_items(60, categories=2, seed=1)
LEAKED = ITEMS.names[:20]


def leak(prevalence, items=ITEMS):
    known = robirt.Preknowledge(prevalence, items=LEAKED)
    return robirt.simulate(items, 3000, behaviours=known, seed=2)


def test_the_statistic_matches_the_reference():
    names = [f"Q{k:02}" for k in range(3, 31, 3)]
    found = robirt.preknowledge(
        reference("sat12"), reference("sat12_2pl_items"), compromised=names, bounds=(-4, 4)
    )
    for column in reference_table("sat12_preknowledge").drop("id"):
        assert_allclose(found[column.name], column, atol=1e-5 if "theta" in column.name else 1e-4)


def test_it_finds_preknowledge_and_scores_the_secure_items():
    exam = leak(0.1)
    found = robirt.preknowledge(exam.to_polars(), ITEMS, compromised=f"{LEAKED[0]}..{LEAKED[-1]}")
    assert found.flag[exam.aberrant].mean() > 0.8
    assert found.flag[~exam.aberrant].mean() < 0.055
    secure = robirt.score(exam.to_numpy()[:, 20:], ITEMS.select(ITEMS.names[20:]), "wle")
    assert_allclose(found.secure_score, secure.theta)
    assert_allclose(found.secure_se, secure.se)


def test_the_level_holds_when_the_named_items_measure_something_else_too():
    rng = np.random.default_rng(1)
    theta = rng.normal(size=(3000, 1)) + 0.6 * rng.normal(size=(3000, 1)) * (np.arange(60) < 20)
    a, b = np.array([(item.slope, item.thresholds[0]) for item in ITEMS]).T
    answers = 1 * (rng.logistic(size=theta.shape) < a * (theta - b))
    found = robirt.preknowledge(answers, ITEMS, compromised=LEAKED)
    assert np.mean(found.signed_lr_p < 0.05) > 0.09
    assert found.flag.mean() < 0.06


def test_a_leak_to_nearly_everyone_is_pointed_out():
    exam = leak(0.8)
    with pytest.warns(RobirtWarning, match="--exact-model"):
        robirt.preknowledge(exam.to_polars(), ITEMS, compromised=LEAKED)
    exact = robirt.preknowledge(exam.to_polars(), ITEMS, compromised=LEAKED, exact_model=True)
    assert exact.flag[exam.aberrant].mean() > 0.85


def test_each_scale_is_compared_with_itself():
    items = robirt.random_items(60, categories=2, scales=2, seed=1)
    exam = leak(0.05, items)
    table = robirt.preknowledge(exam.to_polars(), items, compromised=LEAKED).to_polars()
    for name, scale in items.scales.items():
        if own := [item for item in LEAKED if item in scale.names]:
            alone = robirt.preknowledge(exam.to_polars(), scale, compromised=own)
            assert_allclose(table.filter(scale=name)["signed_lr"], alone.signed_lr, atol=1e-4)


def test_nothing_to_compare_is_blank_and_not_flagged():
    answers = leak(0.0).to_numpy()[:3]
    answers[0, :20] = answers[1, 20:] = np.nan
    found = robirt.preknowledge(answers, ITEMS, compromised=LEAKED)
    assert np.isnan(found.p).tolist() == [True, True, False]
    assert not found.flag[:2].any()


@pytest.mark.parametrize(
    ("names", "message"), [("nope", "not an item"), (ITEMS.names, "leave others"), ([], "some")]
)
def test_unusable_sets_are_refused(names, message):
    with pytest.raises(InputError, match=message):
        robirt.preknowledge(np.eye(60), ITEMS, compromised=names)
