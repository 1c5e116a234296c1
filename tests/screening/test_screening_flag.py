"""The one flag: its level, its power, and its reasons."""

import numpy as np
import pytest

import robirt

from shared_data import reference, reference_table

ITEMS = robirt.random_items(30, 5, reversed=0.3, seed=1)
SIMULATED = "lz,abias,longstring"


@pytest.mark.parametrize(
    ("n_items", "categories", "missing"), [(10, 2, 0.0), (10, 7, 0.3), (30, 4, 0.1)]
)
def test_honest_respondents_are_flagged_at_the_level(n_items, categories, missing):
    items = robirt.random_items(n_items, categories, seed=2)
    survey = robirt.simulate(items, 4000, missing=missing, seed=3)
    default, named = (
        robirt.screen(survey.to_polars(), items, statistics=s) for s in ("default", SIMULATED)
    )
    assert 0.025 < named.flag.mean() < 0.06
    assert default.flag.mean() < default.screener.honest_rate <= 0.05


def test_the_default_flag_is_the_mixtures_verdict_or_misfit_and_needs_no_seed():
    survey = robirt.simulate(ITEMS, 600, behaviours="back-random:0.15:0.5", seed=3).to_polars()
    one, other = (robirt.screen(survey, ITEMS, seed=seed) for seed in (0, 1))
    assert list(one.raised()) == ["aberrance", "person_fit"]
    assert (one.flag_p == other.flag_p).all()
    by_mixture = (one.p_aberrant > 0.5) & (one.aberrance_p <= 0.05 * 2 / 3)
    assert (one.flag == (by_mixture | (one.person_fit_p <= 0.05 / 3))).all()
    assert (one.p_aberrant == robirt.score(survey, ITEMS).p_aberrant).all()


@pytest.mark.parametrize("prevalence", [0.1, 0.3, 0.5])
def test_most_who_answer_half_at_random_are_flagged_however_many_they_are(prevalence):
    survey = robirt.simulate(ITEMS, 1500, behaviours=f"scattered:{prevalence}:0.5", seed=2)
    flag = robirt.screen(survey.to_polars(), ITEMS).flag
    assert flag[survey.aberrant].mean() > 0.6
    assert flag[~survey.aberrant].mean() < 0.03


@pytest.mark.parametrize("n_items", [15, 60])
def test_person_fit_allows_for_honest_differences_in_consistency(n_items):
    items = robirt.random_items(n_items, 5, reversed=0.3, seed=1)
    survey = robirt.simulate(items, 2000, consistency_sd=0.3, seed=2).to_polars()
    wide, exact = (robirt.screen(survey, items, exact_model=e) for e in (False, True))
    assert (wide.person_fit_p <= 0.05).mean() < 0.06 < (exact.person_fit_p <= 0.05).mean()
    misfitting = exact.person_fit_p < 0.5
    assert (wide.person_fit_p >= exact.person_fit_p)[misfitting].all()


def test_person_fit_gains_its_power_gradually_with_the_sample():
    answers = robirt.simulate(ITEMS, 200, seed=2).to_numpy()
    answers[0] = np.random.default_rng(0).integers(1, 6, 30)
    p = {n: robirt.screen(answers[:n], ITEMS).person_fit_p[0] for n in (1, 29, 30, 31, 200)}
    assert p[1] > 0.05
    assert p[200] < p[30] < p[1]
    assert [p[29], p[31]] == pytest.approx([p[30], p[30]], rel=0.5)


@pytest.mark.parametrize("alpha", [0.002, 0.2])
def test_other_levels(alpha):
    survey = robirt.simulate(ITEMS, 20_000, seed=3).to_polars()
    result = robirt.screen(survey, ITEMS, alpha=alpha, statistics=SIMULATED)
    assert 0.5 * alpha < result.flag.mean() < 1.3 * alpha
    assert (result.flag == (result.flag_p <= alpha)).all()


def test_every_simulated_p_value_holds_its_level():
    items = robirt.random_items(32, 5, scales=4, reversed=0.4, correlation=0.3, seed=1)
    survey = robirt.simulate(items, 3000, missing=0.03, seed=2)
    result = robirt.screen(survey.to_polars(), items, statistics="all", pair_correlation=0.4)
    for name in result.screener.null.conditional.keys() - {"lz_star"}:
        assert 0.025 < (result[f"{name}_p"] <= 0.05).mean() < 0.07, name


def test_truthful_answers_at_the_floor_are_not_flagged():
    items = robirt.random_items(20, 4, seed=2)
    theta = np.where(np.arange(3000) % 3, np.random.default_rng(0).normal(-2, 1, 3000), -30)
    survey = robirt.simulate(items, theta=theta, seed=3)
    result = robirt.screen(survey.to_polars(), items)
    above_floor = (survey.to_numpy() > 1).sum(axis=1)
    assert result.flag[above_floor > 0].mean() < 0.06
    assert result.flag[above_floor == 1].mean() < 0.06
    assert not result.flag[above_floor == 0].any()
    assert all("not judged" in reason for reason in result.reason[above_floor == 0])


@pytest.fixture(scope="module")
def mixed():
    severities = {
        "scattered": 0.3,
        "back-random": 0.3,
        "missed-reversals": 1,
        "straight-line": 0.5,
        "guessing": 0.3,
    }
    behaviours = [f"{name}:0.05:{severity}" for name, severity in severities.items()]
    survey = robirt.simulate(ITEMS, 2500, behaviours=behaviours, exclusive=True, seed=4)
    return survey, robirt.screen(survey.to_polars(), ITEMS, statistics="all")


def test_the_flag_is_more_powerful_than_any_statistic(mixed):
    survey, result = mixed
    honest = ~survey.shows.any(1)
    rate, power = result.flag[honest].mean(), result.flag[~honest].mean()
    assert 0 < rate < result.screener.honest_rate
    for name in set(result.names) - {"aberrance_p", "flag_p"}:
        if name.endswith("_p"):
            p = np.nan_to_num(result[name], nan=1.0)
            assert power > (p[~honest] < np.quantile(p[honest], rate)).mean() + 0.03, name


def test_the_reason_says_where_a_late_lapse_began():
    """Whoever the mixture flags is given their own onset, which is item 22 in truth."""
    survey = robirt.simulate(ITEMS, 1500, behaviours="back-random:0.1:0.3", seed=4)
    result = robirt.screen(survey.to_polars(), ITEMS)
    named = survey.aberrant & result.raised()["aberrance"] & (result.behaviour == "late_lapse")
    for reason, onset in zip(result.reason[named], result.onset[named], strict=True):
        assert reason.startswith(f"answers ignore the content from item {onset:.0f}")
    print(
        "MEASURED", named.sum() / survey.aberrant.sum(), (abs(result.onset[named] - 22) <= 2).mean()
    )
    assert named.sum() > 0.4 * survey.aberrant.sum()
    assert (abs(result.onset[named] - 22) <= 2).mean() > 0.8


def test_a_mid_scale_straight_liner_fits_best_and_is_flagged():
    steps = [-2.0, -0.7, 0.7, 2.0]
    items = robirt.ItemTable(
        [robirt.Item.from_thresholds(f"q{j}", "grm", 1.5, steps) for j in range(15)]
    )
    answers = robirt.simulate(items, 500, seed=3).to_numpy()
    answers[0] = 3
    result = robirt.screen(answers, items)
    assert np.nanargmax(result.lz) == 0
    assert "15 identical answers in a row" in result.reason[0]


@pytest.mark.parametrize(
    ("data", "items"), [("bfi2", "bfi2_n_grm"), ("bfi2", "bfi2_5f"), ("sat12", "sat12_2pl")]
)
def test_real_data_get_a_sensible_share_of_flags(data, items):
    given = reference(data), reference(f"{items}_items")
    assert 0 < robirt.screen(*given).flag.mean() < 0.05
    assert 0.02 < robirt.screen(*given, statistics=SIMULATED).flag.mean() < 0.11


def test_real_data_without_items():
    """Rows 267 to 602 hold a cluster of late lapses."""
    answers, scales = reference("bfi2_as_answered"), reference("bfi2_scales")
    result, cluster = robirt.screen(answers, scales=scales), slice(266, 602)
    assert np.delete(result.flag, cluster).mean() < 0.03
    assert result.flag[cluster].mean() > 0.2
    assert 0.03 < robirt.screen(answers, scales=scales, statistics=SIMULATED).flag.mean() < 0.11


def test_careless_respondents_stay_out_of_the_calibration():
    survey = robirt.simulate(ITEMS, 1000, behaviours="scattered:0.15:1", seed=6)
    reverse = [item.name for item in ITEMS if item.keying.reverse]
    purified, plain = (
        robirt.screen(survey.to_polars(), reverse=reverse, robust=robust, statistics="lz")
        for robust in (None, False)
    )
    errors = [np.abs(r.items.loadings - ITEMS.loadings).mean() for r in (purified, plain)]
    assert errors[0] < 0.6 * errors[1]
    assert purified.flag[survey.aberrant].mean() > 0.95
    assert purified.flag[~survey.aberrant].mean() < 0.06


def test_widened_cut_offs_still_catch_the_careless():
    answers = reference_table("bfi2").drop("id").to_numpy()
    careless = np.random.default_rng(0).integers(1, 6, (80, 60))
    names = reference_table("bfi2").columns[1:]
    items = robirt.read_items(reference("bfi2_5f_items")).select(names)
    wide, exact = (
        robirt.screen(np.vstack([careless, answers]), items, statistics="lz", exact_model=exact)
        for exact in (False, True)
    )
    assert wide.flag[:80].mean() > 0.95
    assert wide.flag[80:].mean() < 0.1 < exact.flag[80:].mean()


def test_aberrance_alone_does_not_widen_the_cut_offs():
    behaviours = "scattered:0.25:0.3 + straight-line:0.15:1"
    survey = robirt.simulate(ITEMS, 2000, behaviours=behaviours, exclusive=True, seed=5)
    result = robirt.screen(survey.to_polars(), ITEMS, statistics=SIMULATED)
    assert not result.screener.null.widened
    assert 0.025 < result.flag[~survey.aberrant].mean() < 0.06
    assert robirt.screen(survey.to_polars(), ITEMS).flag[~survey.aberrant].mean() < 0.02
