"""The |ABIAS| paper's processes and its bias formula."""

import numpy as np
import pytest

import robirt

ITEMS = robirt.random_items(40, 2, seed=1)
SIGNS = robirt.sign_process(ITEMS)


def test_the_table_takes_the_smaller_end_of_each_interval():
    points, intervals = SIGNS.to_polars(points=True), SIGNS.to_polars()
    assert points["theta"].to_list() == np.arange(-3, 3.1, 0.5).tolist()
    assert intervals["p95"].to_list() == np.minimum(points["p95"][1:], points["p95"][:-1]).to_list()
    ordered = points.select("min", "p68", "p95", "p99", "max").to_numpy()
    assert (np.diff(ordered) >= 0).all()


def test_the_table_describes_honest_respondents():
    survey = robirt.simulate(ITEMS, 4000, theta=0.5, seed=2)
    values = robirt.screen(survey.to_polars(), ITEMS, statistics="abias").abias
    row = SIGNS.to_polars(points=True).row(7, named=True)
    assert (row["mean"], row["p68"]) == pytest.approx(
        (values.mean(), np.quantile(values, 0.68)), rel=0.03
    )


def test_rules():
    p68 = SIGNS.to_polars()["p68"].to_numpy()
    theta = [-5.0, -0.7, 1.2]
    assert SIGNS.cutoff(theta, "68") == pytest.approx(p68[[0, 4, 8]])
    assert SIGNS.cutoff(theta, "mean-68") == pytest.approx([p68.mean()] * 3)
    assert SIGNS.cutoff(theta, "recommended-68") == pytest.approx([p68[0], p68[4], p68.mean()])
    with pytest.raises(robirt.InputError, match="mean-95"):
        SIGNS.cutoff(theta, "90")


def test_the_68_rule_flags_at_least_a_third_of_the_honest():
    survey = robirt.simulate(ITEMS, 1500, seed=3).to_polars()
    result = robirt.screen(survey, ITEMS, statistics="abias", abias_rule="68")
    assert (result.flag == SIGNS.compare(result.theta, result.abias, "68")).all()
    assert 0.3 < result.flag.mean() < 0.6
    assert "rule 68" in result.reason[result.flag][0]


def test_the_p_value_holds_along_theta():
    survey = robirt.simulate(ITEMS, 9000, seed=4)
    result = robirt.screen(survey.to_polars(), ITEMS, statistics="abias")
    for part in np.array_split(np.argsort(result.theta), 5):
        assert 0.03 < (result.abias_p[part] <= 0.05).mean() < 0.07


def test_the_largest_shift_finds_a_slip():
    answers = np.array([[item.thresholds[0] < 1 for item in ITEMS]], float)
    easy = np.argmax([item.slope * (item.thresholds[0] < -1) for item in ITEMS])
    answers[0, easy] = 0
    result = robirt.screen(answers, ITEMS, statistics="abias")
    assert np.abs(result.shifts).argmax() == easy
    assert result.answers().sort("shift")["item"][0] == ITEMS.names[easy]


def test_the_papers_formula_is_equation_28():
    a, b = np.array([(item.slope, *item.thresholds) for item in ITEMS]).T
    p = 1 / (1 + np.exp(-a * (-1.0 - b)))
    star = np.where(p < 0.1, 0.25, p)
    information, g = a**2 @ (p * (1 - p)), a @ (star - p)
    h = (a**3 @ (p * (1 - p) * (1 - 2 * p))) * (a**2 @ (star + p**2 - 2 * star * p))
    expected = g / information - h / (2 * information**3)
    assert robirt.ml_bias(ITEMS, -1.0, star, formula="paper") == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The responses contradict")
@pytest.mark.parametrize(("categories", "lapses"), [(2, 0.0), (2, 0.1), (5, 0.0), (5, 0.1)])
def test_the_bias_formula_matches_simulation(categories, lapses):
    items = robirt.random_items(40, categories, seed=1)
    behaviours = robirt.Flipped(1.0, lapses) if lapses else ()
    survey = robirt.simulate(items, 40_000, theta=1.2, behaviours=behaviours, seed=5)
    scored = survey.responses.category_matrix()
    shares = (scored[..., None] == np.arange(categories)).mean(axis=0)
    simulated = robirt.score(survey.to_polars(), items, "ml").theta.mean() - 1.2
    formula = robirt.ml_bias(items, 1.2, shares if lapses else None)
    assert formula == pytest.approx(simulated, abs=0.005, rel=0.1)  # it is second-order


@pytest.mark.parametrize("probabilities", [[0.5] * 39, [1.5] * 40, "high"])
def test_bad_probabilities(probabilities):
    with pytest.raises(robirt.InputError, match="probabilities"):
        robirt.ml_bias(ITEMS, 0.0, probabilities)
