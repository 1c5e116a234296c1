"""The fast statistics against slow, plain twins, with gaps, several scales and every model."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar

import robirt

TABLES = {
    "2pl": {"n_items": 9, "categories": 2},
    "3pl": {"n_items": 12, "model": "3pl"},
    "gpcm": {"n_items": 7, "categories": 4, "model": "gpcm"},
    "two scales": {"n_items": 10, "categories": [2, 5], "scales": 2},
}


def chances(item, theta):
    """The category probabilities, written out from the textbook."""
    z = np.dot(item.slopes, theta) + np.array(item.intercepts)
    if item.model == "gpcm":
        odds = np.exp(np.append(0, z.cumsum()))
        return odds / odds.sum()
    return -np.diff([1, *item.lower + (item.upper - item.lower) / (1 + np.exp(-z)), 0])


def peak(answers, bound):
    """The ML estimate and the log-likelihood there, for (item, category) pairs of one scale."""

    def loss(theta):
        return -sum(np.log(chances(item, [theta])[k]) for item, k in answers)

    grid = np.linspace(-bound, bound, 25)
    best = min(grid, key=loss)
    near = max(best - grid[1] + grid[0], -bound), min(best + grid[1] - grid[0], bound)
    found = minimize_scalar(loss, bounds=near, method="bounded", options={"xatol": 1e-8})
    return found.x, -found.fun


def height(answers, bound):
    scales = {item.scale for item, _ in answers}
    return sum(peak([a for a in answers if a[0].scale == s], bound)[1] for s in scales)


def sample(statistics, n, missing=0.15, **table):
    """The screen of a sample, its categories, and each row's (item, category) pairs."""
    items = robirt.random_items(**table, seed=3)
    survey = robirt.simulate(items, n, behaviours="scattered:0.3:0.5", missing=missing, seed=4)
    categories = survey.responses.category_matrix()
    rows = [[(i, k) for i, k in zip(items, row, strict=True) if k >= 0] for row in categories]
    return robirt.screen(survey.to_polars(), items, statistics=statistics), categories, rows


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_abias_equals_refitting_with_each_answer_twice(table):
    result, categories, rows = sample("abias", 8, **table)
    assert np.isfinite(result.abias).sum() >= 5
    for i in np.flatnonzero(np.isfinite(result.abias)):
        moves = []
        for answer in rows[i]:
            scale = [a for a in rows[i] if a[0].scale == answer[0].scale]
            moves.append(peak([*scale, answer], 6)[0] - peak(scale, 6)[0])
        np.testing.assert_allclose(result.shifts[i, categories[i] >= 0], moves, atol=3e-5)
        assert result.abias[i] == pytest.approx(np.abs(moves).mean(), abs=1e-5)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_splits_equal_refitting_each_part(table):
    result, categories, rows = sample("change_point,back_random", 5, **table)
    for i, row in enumerate(rows):
        before = np.array([height(row[:k], 4) for k in range(len(row) + 1)])
        after = np.array([height(row[k:], 4) for k in range(1, len(row))])
        blind = [sum(-np.log(item.n_categories) for item, _ in row[k:]) for k in range(len(row))]
        change, random = (
            2 * (before[1:-1] + after - before[-1]),
            2 * (before[:-1] + blind - before[-1]),
        )
        positions = list(np.flatnonzero(categories[i] >= 0) + 1)
        assert result.change_point_lr[i] == pytest.approx(change.max(), abs=1e-4)
        assert change[positions.index(result.change_point[i])] > change.max() - 1e-4
        assert result.back_random[i] == pytest.approx(random.max(), abs=1e-4)
        assert result.back_random_onset[i] == positions[random.argmax()]


def joint_estimate(row, start):
    def loss(theta):
        return -sum(np.log(chances(item, theta)[k]) for item, k in row)

    return minimize(loss, start, method="BFGS", jac="3-point", options={"gtol": 1e-7}).x


@pytest.mark.parametrize("cross_loadings", [0.0, 0.5])
def test_fit_with_two_traits(cross_loadings):
    table = {"n_items": 12, "categories": 4, "scales": 2, "cross_loadings": cross_loadings}
    result, _, rows = sample("abias", 6, **table)
    items, inside = result.items, np.flatnonzero((np.abs(result.theta) < 4).all(axis=1))
    assert len(inside) >= 3
    for i in inside[:3]:
        row = [
            (replace(item, slopes=tuple(items.loadings[items.position[item.name]])), k)
            for item, k in rows[i]
        ]
        theta = joint_estimate(row, np.zeros(2))
        total, covariance = 0.0, np.zeros((3, 3))
        for item, k in row:
            p = chances(item, theta)
            scores = [
                np.log(chances(item, theta + h) / chances(item, theta - h)) / 2e-5
                for h in 1e-5 * np.eye(2)
            ]
            terms = np.array([np.log(p) - p @ np.log(p), *scores])
            total, covariance = total + terms[0, k], covariance + (terms * p) @ terms.T
        moves = [joint_estimate([*row, answer], theta) - theta for answer in row]
        assert result.lz[i] == pytest.approx(total / covariance[0, 0] ** 0.5, abs=1e-3)
        assert result.lz_star[i] == pytest.approx(
            total * np.linalg.inv(covariance)[0, 0] ** 0.5, abs=1e-3
        )
        assert result.abias[i] == pytest.approx(np.linalg.norm(moves, axis=1).mean(), abs=1e-3)


def test_cusum():
    result, _, rows = sample("cusum", 20, n_items=12, categories=5)
    for i in np.flatnonzero(np.abs(result.theta) < 6):
        up, down, extremes = 0.0, 0.0, []
        for item, k in rows[i]:
            step = (k - chances(item, [result.theta[i]]) @ np.arange(5)) / len(rows[i])
            up, down = max(up + step, 0), min(down + step, 0)
            extremes += [up, down]
        found = result.cusum_upper[i], result.cusum_lower[i], result.cusum[i]
        assert found == pytest.approx(
            (max(extremes), min(extremes), np.abs(extremes).max()), abs=1e-6
        )


def test_guttman_errors_and_u3_against_every_pattern():
    result, categories, _ = sample("guttman,u3", 150, 0.25, n_items=5, categories=[3, 2, 4])
    sizes = result.items.n_categories
    rate = {
        (j, k): (column[column >= 0] >= k).mean()
        for j, column in enumerate(categories.T)
        for k in range(1, sizes[j])
    }

    def measures(pattern):
        steps = sorted((s for s in rate if s[0] in pattern), key=lambda step: -rate[step])
        passed = np.array([pattern[j] >= k for j, k in steps], bool)
        logits = np.array([np.log(rate[step] / (1 - rate[step])) for step in steps])
        return np.cumsum(~passed)[passed].sum(), logits[passed].sum()

    checked = np.flatnonzero(np.isfinite(result.u3))[:30]
    assert len(checked) == 30
    for i in checked:
        own = {j: k for j, k in enumerate(categories[i]) if k >= 0}
        patterns = product(*(range(sizes[j]) for j in own))
        alike = [dict(zip(own, p, strict=True)) for p in patterns if sum(p) == sum(own.values())]
        (errors, u), (all_errors, all_u) = measures(own), np.array(list(map(measures, alike))).T
        assert result.guttman[i] == errors
        assert result.guttman_normed[i] == pytest.approx(errors / all_errors.max())
        assert result.u3[i] == pytest.approx((all_u.max() - u) / np.ptp(all_u))


def test_careless_indices_with_gaps():
    table = {"n_items": 8, "categories": 5, "reversed": 0.5}
    result, categories, _ = sample("mahalanobis,irv,longstring,psychant", 400, 0.3, **table)
    scored = np.where(categories < 0, np.nan, categories)
    ticked = np.where([item.keying.reverse for item in result.items], 4 - scored, scored)

    def pairwise(x, measure):
        both = ~np.isnan(x[:, :, None] + x[:, None, :])
        cells = product(range(8), repeat=2)
        return np.reshape([measure(x[both[:, a, b]][:, [a, b]].T)[0, 1] for a, b in cells], (8, 8))

    covariance, centred = pairwise(scored, np.cov), scored - np.nanmean(scored, axis=0)
    for i in np.flatnonzero((categories >= 0).sum(axis=1) > 1)[:80]:
        seen = categories[i] >= 0
        distance = centred[i, seen] @ np.linalg.solve(covariance[seen][:, seen], centred[i, seen])
        ends = np.flatnonzero(np.diff(ticked[i, seen], prepend=-1, append=-1))
        assert result.mahalanobis[i] == pytest.approx(distance)
        assert result.irv[i] == pytest.approx(ticked[i, seen].std(ddof=1))
        assert result.longstring[i] == np.diff(ends).max()


def profile_correlations(ticked, items):
    """The person-total correlation and the predictability, by one regression for each item."""
    parts = []
    for item, own in zip(items, ticked.T, strict=True):
        n_options = len(item.keying.categories)
        rating = own[:, None] / (n_options - 1)
        values = rating if item.keying.key is None else own[:, None] == np.arange(n_options)
        parts.append(np.where(own[:, None] < 0, np.nan, values))
    x, owner = np.hstack(parts), np.repeat(range(len(parts)), [p.shape[1] for p in parts])
    mean = np.nanmean(x, axis=0)
    deviation, predicted = np.nan_to_num(x - mean), np.empty_like(x)
    covariance = np.cov(deviation.T)
    covariance = 0.9 * covariance + 0.1 * np.diag(np.diag(covariance))
    for j in range(len(parts)):
        own, others = owner == j, owner != j
        slopes = np.linalg.solve(covariance[others][:, others], covariance[others][:, own])
        predicted[:, own] = mean[own] + deviation[:, others] @ slopes

    def correlation(i, expected):
        seen = ~np.isnan(x[i])
        if (ticked[i] >= 0).sum() < 3:
            return np.nan
        return np.corrcoef(x[i, seen], expected[seen])[0, 1] if np.ptp(x[i, seen]) else 0.0

    return np.transpose(
        [[correlation(i, mean), correlation(i, p)] for i, p in enumerate(predicted)]
    )


@pytest.mark.parametrize("design", [{}, {"missing": 0.4}, {"answered": 6}], ids=str)
@pytest.mark.parametrize(
    "table",
    [{"categories": [3, 5], "reversed": 0.4}, {"categories": [2, 5], "options": 4}],
    ids=str,
)
def test_profile_correlations_equal_one_regression_for_each_item(table, design):
    items = robirt.random_items(10, scales=2, seed=3, **table)
    survey = robirt.simulate(items, 300, behaviours="habit+straight-line:0.1:1", seed=4, **design)
    result = robirt.screen(survey.to_polars(), items, statistics="person_total,yardstick")
    expected = profile_correlations(survey.responses.ticked_matrix(), survey.items)
    np.testing.assert_allclose([result.person_total, result.predictability], expected, atol=1e-9)


def test_antonyms_are_found_among_the_answers_as_ticked():
    items = robirt.random_items(12, 5, reversed=0.5, seed=3)
    survey = robirt.simulate(items, 500, seed=4)
    result = robirt.screen(survey.to_polars(), items, statistics="psychant", pair_correlation=0.4)
    ticked = survey.to_numpy()
    later, earlier = np.nonzero(np.tril(np.corrcoef(ticked.T) < -0.4))
    varied = [row for row in ticked if row[later].std() > 0 and row[earlier].std() > 0]
    expected = [np.corrcoef(row[later], row[earlier])[0, 1] for row in varied]
    assert len(later) > 3
    np.testing.assert_allclose(result.psychant[np.isfinite(result.psychant)], expected, atol=1e-9)
