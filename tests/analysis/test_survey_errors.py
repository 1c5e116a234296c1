"""The standard errors of `estimate` against refitting, and what it makes of bad input."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import hadamard

import robirt

ITEMS = robirt.random_items(12, 4, scales=2, correlation=0.4, reversed=0.4, seed=3)
N, RNG = 960, np.random.default_rng(1)
SCHOOL = np.arange(N) // 60
PEOPLE = pl.DataFrame(
    {
        "stratum": SCHOOL // 2,
        "psu": SCHOOL % 2,
        "school": SCHOOL,
        "w": RNG.uniform(1, 3, N),
        "arm": RNG.choice(["a", "b"], N),
        "x": RNG.normal(SCHOOL % 3, 1),
    }
)
THETA = (
    RNG.multivariate_normal([0, 0], ITEMS.trait_covariance, N)
    + RNG.normal(0, 0.3, 16)[SCHOOL, None]
)
THETA += (0.4 * PEOPLE["x"] - (PEOPLE["arm"] == "a") / 2).to_numpy()[:, None]
DATA = robirt.simulate(ITEMS, theta=THETA, behaviours=robirt.Habit(0.15)).to_polars().hstack(PEOPLE)
ASKED = {"by": "arm", "on": "x", "correlations": True, "weights": "w"}


def plain_errors(data=DATA, **options):
    return robirt.estimate(data, ITEMS, robust=False, **ASKED | options).main.se


@pytest.mark.parametrize("model", ["plain", "calibrated", "robust"])
def test_errors_are_those_of_refitting_each_half_sample(model):
    """Fay's replicates, each fitted anew. Their spread is what the linearization stands for."""
    items = ITEMS if model == "plain" else None
    options = ASKED | {"robust": model == "robust"}
    if model == "robust":
        items = robirt.score(DATA, ITEMS).items
    elif model == "calibrated":
        options |= {"scales": {item.name: item.scale for item in ITEMS}}
        options |= {"reverse": [item.name for item in ITEMS if item.keying.reverse]}
    found = robirt.estimate(DATA, items, strata="stratum", clusters="psu", **options).main
    factors = 1 + 0.2 * hadamard(8)[:, SCHOOL // 2] * (1 - 2 * (SCHOOL % 2))
    refitted = np.array(
        [
            robirt.estimate(DATA.with_columns(w=DATA["w"] * own), items, **options).main.estimate
            for own in factors
        ]
    )
    spread = np.sqrt(((refitted - found.estimate) ** 2).mean(axis=0)) / 0.2
    # A calibration anew would move the origin and the unit too.
    metric_free = ("difference", "correlation")
    compared = [items is not None or name.quantity in metric_free for name in found.names]
    np.testing.assert_allclose(found.se[compared], spread[compared], rtol=0.12)


@pytest.mark.parametrize("scheme", ["paired jackknife", "half samples", "fay", "jackknife"])
def test_replicate_weights_tell_their_own_scale(scheme):
    sign, design = 1 - 2 * (SCHOOL % 2), {"strata": "stratum", "clusters": "psu"}
    if scheme == "jackknife":
        factors, design = (1 - np.eye(16))[:, SCHOOL] * 16 / 15, {"clusters": "school"}
    else:
        pattern = np.eye(8) if scheme == "paired jackknife" else hadamard(8)
        factors = 1 + (0.5 if scheme == "fay" else 1) * pattern[:, SCHOOL // 2] * sign
    data = DATA.with_columns(**{f"r{k}": DATA["w"] * own for k, own in enumerate(factors, 1)})
    replicates = f"r1..r{len(factors)}"
    errors = plain_errors(data, replicates=replicates)
    np.testing.assert_allclose(errors, plain_errors(**design), rtol=0.01)
    if scheme == "paired jackknife":
        doubled = plain_errors(data, replicates=replicates, replicate_scale=4)
        np.testing.assert_allclose(doubled, 2 * errors, rtol=0.01)


def test_respondents_are_clusters_of_one_and_copies_in_a_cluster_add_nothing():
    data = DATA.with_columns(person="id")
    alone = plain_errors(strata="stratum")
    np.testing.assert_allclose(plain_errors(data, strata="stratum", clusters="person"), alone)
    twice = pl.concat([data, data]).drop("id")
    np.testing.assert_allclose(
        plain_errors(twice, strata="stratum", clusters="person"), alone, 0.01
    )
    np.testing.assert_allclose(plain_errors(twice, strata="stratum"), alone / 2**0.5, 0.01)


def first_rows(n, column, value):
    changed = pl.when(pl.int_range(N) < n).then(pl.lit(value)).otherwise(column)
    return DATA.with_columns(changed.alias(column))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (first_rows(1, "arm", "c"), {}, "'c' of 'arm' have one respondent"),
        (first_rows(N, "arm", "a"), {}, "only one group"),
        (DATA, {"by": "x", "on": None}, "960 groups"),
        (DATA, {"by": "nothing"}, "no column 'nothing'"),
        (DATA, {"on": "q1"}, "'q1' is an item"),
        (DATA, {"on": "arm"}, "both --by and --on"),
        (DATA, {"on": "x,stratum,psu,school"}, "'school' follows from 'stratum', 'psu'"),
        (DATA.with_columns(x=pl.col("arm") == "a"), {}, "follows from the groups"),
        (first_rows(N, "x", 1.0), {}, "the same for everyone"),
        (first_rows(N, "x", None), {}, r"no blank in x \(960\)"),
        (first_rows(1, "x", "old"), {}, "'old' for the id 1"),
        (first_rows(1, "x", np.inf), {}, "'inf' for the id 1"),
        (first_rows(1, "w", -1.0), {}, "row 1, column 'w'"),
        (first_rows(1, "psu", None), {"clusters": "psu"}, "blank for the id 1"),
        (DATA, {"by": "school", "clusters": "school"}, "single cluster"),
        (DATA, {"replicates": "x,psu"}, "not a number from 0 up"),
        (DATA, {"replicates": "x,psu", "strata": "stratum"}, "one or the other"),
        (DATA, {"categorical": "psu"}, "which --on does not"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, message):
    with pytest.raises(robirt.InputError, match=message):
        plain_errors(data, **options)


def test_nobody_is_left_out_in_silence():
    with pytest.warns(robirt.RobirtWarning, match=r"Left out 7 respondent\(s\) .* x \(7\)"):
        found = robirt.estimate(first_rows(7, "x", None), ITEMS, robust=False, **ASKED)
    rest = robirt.estimate(DATA[7:], ITEMS, robust=False, **ASKED)
    assert found.n_respondents == N - 7
    np.testing.assert_allclose(found.main.estimate, rest.main.estimate, atol=1e-3)


def test_what_nobody_answered_is_blank():
    second = ITEMS.scales[ITEMS.traits[1]].names
    data = DATA.with_columns(pl.when(pl.col("arm") == "a").then(pl.col(second)))
    with pytest.warns(robirt.RobirtWarning, match="These are blank"):
        table = robirt.estimate(data, ITEMS, by="arm").to_polars()
    blank = table.filter(pl.col("estimate").is_null())["quantity", "scale", "term"].rows()
    assert blank == [(what, ITEMS.traits[1], "b") for what in ("mean", "sd", "difference")]


def test_a_covariate_made_of_the_answers_is_pointed_out():
    data = DATA.with_columns(x=robirt.score(DATA, ITEMS, "eap").theta[:, 0])
    with pytest.warns(robirt.RobirtWarning, match="hardly varies"):
        plain_errors(data)


def test_a_group_of_bots_is_pointed_out():
    bots = robirt.simulate(ITEMS, 200, behaviours=robirt.Habit(0.9)).to_polars()
    data = (
        pl.concat([DATA[bots.columns], bots]).drop("id").with_columns(arm=np.arange(N + 200) >= N)
    )
    with pytest.warns(robirt.RobirtWarning, match=r"Most of the group\(s\) true of 'arm'"):
        robirt.estimate(data, ITEMS, by="arm")
