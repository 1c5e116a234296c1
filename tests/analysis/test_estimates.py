"""`estimate` against a plain twin, R's mirt and TAM, and the truth of simulations."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import hadamard
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, norm

import robirt
from robirt.cli import main
from robirt.data import Responses
from robirt.simulation.differences import draw_styled_categories

import plain
from shared_data import shared

ITEMS = robirt.random_items(24, 5, scales=["calm", "drive"], reversed=0.4, seed=3)
CODEBOOK = {
    "scales": {item.name: item.scale for item in ITEMS},
    "reverse": [item.name for item in ITEMS if item.keying.reverse],
}
NODES = np.linspace(-7, 7, 71)


def figures(result, quantity, column="estimate"):
    return result.to_polars(usable_only=True).filter(quantity=quantity)[column].to_numpy()


def traits(n, seed):
    """Two traits whose sample has exactly the means 0, the SDs 1 and the correlation 0.5."""
    z = np.random.default_rng(seed).standard_normal((n, 2))
    white = np.linalg.qr(z - z.mean(axis=0))[0] * np.sqrt(n)
    return white @ np.linalg.cholesky([[1, 0.5], [0.5, 1]]).T


def arms(*answers):
    arm = np.repeat(["a", "b"], [len(own) for own in answers])
    return pl.DataFrame(np.vstack(answers), ITEMS.names).with_columns(arm=arm)


def likelihoods(items, answers):
    """(respondents, nodes), from the equations."""
    found = np.ones((len(answers), len(NODES)))
    for item, ticks in zip(items, answers.T, strict=True):
        answered = ~np.isnan(ticks)
        found[answered] *= plain.probabilities(item, NODES)[ticks[answered].astype(int) - 1]
    return found


def test_the_regression_is_that_of_a_general_optimizer():
    items, rng = robirt.random_items(6, 4, seed=1), np.random.default_rng(1)
    group, x, w = rng.integers(2, size=1500), rng.normal(50, 10, 1500), rng.uniform(1, 3, 1500)
    x += 5 * group
    theta = 0.6 * group + 0.03 * (x - 30) + rng.normal(0, 0.7 + 0.4 * group)
    answers = robirt.simulate(items, theta=theta, missing=0.05).to_numpy()
    table = likelihoods(items, answers)

    def deviance(v):
        prior = norm.pdf(NODES, (v[group] + v[2] * (x - 50))[:, None], v[3 + group][:, None])
        return -w @ np.log((table * prior).sum(axis=1)) / w.sum()

    v = minimize(deviance, [0.5, 1, 0.02, 1, 1], method="BFGS").x
    predicted, members = v[group] + v[2] * (x - 50), [w * (group == g) for g in (0, 1)]
    means = [np.average(predicted, weights=own) for own in members]
    variances = v[3:] ** 2 + [np.cov(predicted, aweights=own, ddof=0) for own in members]
    pooled = np.average(variances, weights=np.sum(members, axis=1))
    covariance = np.cov(predicted, x, aweights=w, ddof=0)
    total = covariance[0, 0] + np.average(v[3 + group] ** 2, weights=w)
    expected = [
        *means,
        *np.sqrt(variances),
        (means[1] - means[0]) / np.sqrt(pooled),
        v[1] - v[0],
        v[2],
        covariance[0, 1] / np.sqrt(total * covariance[1, 1]),
    ]
    options = {"by": "group", "on": "x", "weights": "w", "correlations": True, "robust": False}
    people = pl.DataFrame({"group": group, "x": x, "w": w})
    found = robirt.estimate(answers, items, people=people, **options).to_polars()
    assert found["term"].to_list() == ["0", "1", "0", "1", "1", "group=1", "x", "x"]
    np.testing.assert_allclose(found["estimate"], expected, rtol=3e-3)
    assert found["classical"].equals(found["estimate"])


def test_a_correlation_is_that_of_a_general_optimizer():
    items = robirt.random_items(8, 3, scales=2, correlation=0.6, seed=1)
    answers = robirt.simulate(items, 600, missing=0.05).to_numpy()
    first, second = (
        likelihoods(scale, answers[:, k::2]) for k, scale in enumerate(items.scales.values())
    )
    grid = np.stack(np.meshgrid(NODES, NODES, indexing="ij"), axis=-1)

    def deviance(v):
        covariance = np.outer(v[2:4], v[2:4]) * [[1, np.tanh(v[4])], [np.tanh(v[4]), 1]]
        prior = multivariate_normal(v[:2], covariance).pdf(grid)
        return -np.log((first @ prior * second).sum(axis=1)).mean()

    expected = np.tanh(minimize(deviance, [0, 0, 1, 1, 0.5]).x[4])
    found = robirt.estimate(answers, items, correlations=True, robust=False)
    assert figures(found, "correlation") == pytest.approx([expected], abs=2e-3)


# The difference and the ratio of the SDs. From multipleGroup of mirt 1.46 and tam.mml.2pl of TAM,
# with 61 nodes from -9 to 9, except for the TIMSS scales that TAM fits on its default nodes.
@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize(
    ("name", "options", "differences", "ratios"),
    [
        ("fims", {"by": "country"}, [1.0872], [1.4872]),
        ("phq9", {"by": "female", "weights": "weight"}, [0.3766], [0.8466]),
        ("phq9", {"by": "female", "weights": "weight", "model": "gpcm"}, [0.4282], [0.7947]),
        (
            "timss",
            {"by": "female", "weights": "weight", "model": "2pl,gpcm"},
            [-0.1498, -0.1056, -0.1027],
            [0.9253, 0.8843, 0.9714],
        ),
    ],
)
def test_the_plain_model_is_that_of_mirt_and_tam(name, options, differences, ratios):
    folder = shared(f"real/{name}")
    files = {"scales": folder / "scales.csv", "people": folder / "people.csv"}
    found = robirt.estimate(folder / "responses.csv", robust=False, **files, **options)
    sds = figures(found, "sd")
    assert figures(found, "difference") == pytest.approx(differences, abs=0.003)
    assert sds[1::2] / sds[::2] == pytest.approx(ratios, abs=0.003)


def test_groups_that_took_different_booklets_are_linked():
    items, arm = robirt.random_items(24, 2, seed=1), np.repeat([0, 1], 3000)
    answers = robirt.simulate(items, theta=traits(6000, 1)[:, 0] + arm - 0.5).to_numpy()
    answers[arm == 0, 14:] = answers[arm == 1, :10] = np.nan
    stratum, psu = np.divmod(np.arange(6000) % 16, 2)
    people = pl.DataFrame({"arm": arm, "stratum": stratum, "psu": psu})

    def difference(weights, column="estimate"):
        design = {"weights": "w", "strata": "stratum", "clusters": "psu", "robust": False}
        found = robirt.estimate(answers, by="arm", people=people.with_columns(w=weights), **design)
        return figures(found, "difference", column)[0]

    linked = difference(np.ones(6000))
    assert linked == pytest.approx(1, abs=0.08)
    # The error of the link counts: it is the spread of Fay's replicates, each calibrated anew.
    refitted = np.array([difference(1 + 0.3 * h[stratum] * (1 - 2 * psu)) for h in hadamard(8)])
    spread = np.sqrt(((refitted - linked) ** 2).mean()) / 0.3
    assert difference(np.ones(6000), "se") == pytest.approx(spread, rel=0.1)


@pytest.fixture(scope="module", params=[1.0, 0.5], ids=["throughout", "from halfway"])
def trial(request):
    """No effect, but 5% careless in one arm and 25% in the other."""
    surveys = (
        robirt.simulate(ITEMS, theta=1 + traits(1500, k), behaviours=habit, seed=k)
        for k, habit in enumerate(robirt.Habit(p, request.param) for p in (0.05, 0.25))
    )
    data = arms(*(survey.to_numpy() for survey in surveys))
    return data, robirt.estimate(data, by="arm", correlations=True, **CODEBOOK)


def test_carelessness_fakes_no_difference_and_no_correlation(trial):
    result = trial[1]
    assert figures(result, "difference", "classical").max() < -0.07
    assert figures(result, "difference") == pytest.approx([0, 0], abs=0.05)
    assert figures(result, "difference", "usable_only") == pytest.approx([0, 0], abs=0.05)
    assert figures(result, "correlation") == pytest.approx([0.5], abs=0.025)
    assert figures(result, "inattentive") == pytest.approx([0.05, 0.25], abs=0.01)


def test_the_classical_twin_is_the_plain_model_and_the_items_are_those_of_the_scores(trial):
    data, result = trial
    twin = robirt.estimate(data, by="arm", correlations=True, robust=False, **CODEBOOK).to_polars()
    table = result.to_polars()
    assert " ".join(table.columns) == "quantity scale term estimate se lower upper p classical"
    assert table["classical"].drop_nulls().equals(twin["estimate"])
    assert result.items == robirt.score(data, **CODEBOOK).items


def test_a_covariate_of_carelessness_is_none_of_the_trait():
    survey = robirt.simulate(ITEMS, theta=1.5 + traits(3000, 1), behaviours=robirt.Habit(0.2))
    haste = survey.aberrant + np.random.default_rng(1).normal(0, 0.5, 3000)
    data = survey.to_polars().with_columns(haste=haste)
    result = robirt.estimate(data, ITEMS, on="haste")
    assert figures(result, "slope", "classical").max() < -0.4
    assert (np.abs(figures(result, "slope")) < 2.5 * figures(result, "slope", "se")).all()
    truth = np.polyfit(haste, survey.aberrant, 1)[0]
    assert figures(result, "inattentive") == pytest.approx([0.2, truth], abs=0.01)
    assert result.n_unusable == pytest.approx(600, abs=15)
    assert "assumed to be like" in str(result)


def test_a_liking_for_the_ends_fakes_no_difference():
    def answers(extremity, seed):
        rng, shown = np.random.default_rng(seed), np.arange(len(ITEMS))[None]
        styles = np.ones(2000), rng.normal(extremity, 1, 2000)
        drawn = draw_styled_categories(ITEMS, 1 + traits(2000, seed), *styles, rng, shown)
        return Responses.from_categories(drawn, ITEMS).ticked + 1

    result = robirt.estimate(arms(answers(0, 1), answers(1, 2)), by="arm", **CODEBOOK)
    assert figures(result, "difference", "classical").min() > 0.15
    assert figures(result, "difference") == pytest.approx([0, 0], abs=0.05)


def test_on_clean_data_robustness_costs_nothing_and_the_order_of_the_rows_changes_nothing():
    data = arms(*(robirt.simulate(ITEMS, theta=k + traits(300, k)).to_numpy() for k in (0, 1)))
    result, turned = (
        robirt.estimate(rows, by="arm", correlations=True, threads=threads, **CODEBOOK)
        for rows, threads in ((data, 1), (data.reverse(), 2))
    )
    assert result.main.estimate[:-2] == pytest.approx(result.classical.estimate[:-2], abs=0.02)
    assert result.main.se[:-2] == pytest.approx(result.classical.se[:-2], rel=0.05)
    np.testing.assert_allclose(turned.main[1:], result.main[1:], rtol=1e-5)


def test_given_items_keep_their_metric_however_far_the_sample_lies():
    answers = robirt.simulate(ITEMS, theta=2.5 + 1.5 * traits(3000, 1)).to_numpy()
    result = robirt.estimate(answers, ITEMS)
    assert figures(result, "mean") == pytest.approx([2.5, 2.5], abs=0.05)
    assert figures(result, "sd") == pytest.approx([1.5, 1.5], abs=0.05)


def test_the_command_writes_the_table_and_the_plot(trial, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trial[0].gather_every(5).write_csv("trial.csv")
    robirt.write_items(ITEMS, "items.csv")
    line = "estimate trial.csv --items items.csv --by arm --usable-only -o out.csv --plot f.svg"
    assert main(line.split()) == 0
    expected = robirt.estimate("trial.csv", ITEMS, by="arm", usable_only=True).to_polars()
    np.testing.assert_allclose(pl.read_csv("out.csv")[:, 3:], expected[:, 3:], rtol=1e-3)
    assert "usable only" in capsys.readouterr().err
    assert (tmp_path / "f.svg").stat().st_size > 1000


def test_the_forest_plot_draws_each_figure_beside_its_twins(trial):
    from matplotlib.figure import Figure

    result = trial[1]
    ax = robirt.plot_estimates(result, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["calm: b", "drive: b"]
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    drawn = dict(zip(labels, (line.get_xdata() for line in ax.lines), strict=False))
    np.testing.assert_array_equal(drawn["robust"], figures(result, "difference"))
    np.testing.assert_array_equal(drawn["classical"], figures(result, "difference", "classical"))


def graded_ticks(theta, n_items, n_options, rng):
    slopes, places = np.linspace(1, 2.2, n_items), 1.5 * np.sin(np.arange(n_items))
    thresholds = places[:, None] + np.linspace(-1.5, 1.5, n_options + 1)[1:-1] * 5 / 3
    above = 1 / (1 + np.exp(-slopes[:, None] * (theta[:, None, None] - thresholds)))
    return (rng.random((len(theta), n_items, 1)) < above).sum(axis=2)


@pytest.mark.parametrize(("n_options", "habit"), [(5, "own shares"), (2, "coin")])
def test_habits_fake_no_difference_where_nothing_is_reversed(n_options, habit):
    rng, n, n_items = np.random.default_rng(1), 1000, 30
    answers = graded_ticks(np.tile(1.5 + traits(n, 1)[:, 0], 2), n_items, n_options, rng)
    careless = np.arange(2 * n) % n < np.repeat([50, 250], n)
    for row in np.flatnonzero(careless):
        weights = np.full(n_options, {"own shares": 1, "coin": 1e6}[habit])
        answers[row] = rng.choice(n_options, n_items, p=rng.dirichlet(weights))
    data = pl.DataFrame(answers, [f"q{j}" for j in range(n_items)])
    data = data.with_columns(arm=np.repeat(["a", "b"], n))
    options = {"by": "arm", "categories": list(range(n_options))}
    result = robirt.estimate(data, **options)
    attentive = figures(
        robirt.estimate(data.filter(~careless), robust=False, **options), "difference"
    )
    assert figures(result, "difference", "classical") < attentive - 0.15
    assert figures(result, "difference") == pytest.approx(attentive, abs=0.03)
    assert figures(result, "inattentive") == pytest.approx([0.05, 0.25], abs=0.06)


def test_a_missing_code_of_the_answers_may_be_one_of_two_groups():
    data = robirt.simulate(ITEMS, 300, seed=1).to_polars().with_columns(arm=pl.col("id") % 2)
    plain, coded = (
        robirt.estimate(data, ITEMS, by="arm", robust=False, **more).to_polars()
        for more in ({}, {"missing": [0]})
    )
    assert coded.equals(plain)


def test_groups_whose_forms_share_no_item_are_refused():
    answers = robirt.simulate(ITEMS, 600, seed=1).to_numpy().astype(float)
    calm = np.flatnonzero(ITEMS.trait_of_item == 0)
    answers[:300, calm[:6]] = answers[300:, calm[6:]] = np.nan
    data = arms(answers[:300], answers[300:]).with_columns(other=np.arange(600) % 2)
    for predictor in ({"by": "arm"}, {"on": "arm"}):
        with pytest.raises(robirt.InputError, match=r"scale calm.*forms that share no item"):
            robirt.estimate(data, robust=False, **CODEBOOK, **predictor)
    for result in (
        robirt.estimate(data, robust=False, by="other", **CODEBOOK),
        robirt.estimate(data, ITEMS, robust=False, by="arm"),
    ):
        assert np.abs(figures(result, "difference")).max() < 0.25
