"""Checks, times and pages as evidence, in simulations whose truth is known."""

import functools

import numpy as np
import polars as pl
import pytest
from mixture.samples import Survey, declared, instructed, missed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import robirt
from robirt.io.responses import batches
from robirt.io.tables import sources

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

ITEMS = robirt.random_items(24, 5, scales=3, reversed=0.35, seed=1)
AFTER = [3, 9, 15, 21]
ANYWHERE, WITH_PAGES = range(1, 20), [7, 13, 19]
KINDS = ("item", "page", "total")


def aberrant(scores):
    return scores.p_aberrant > 0.5


def with_checks(survey, after, failed, items=ITEMS):
    return robirt.score(survey.frame(after, failed), items, instructed=instructed(len(after)))


def timed(survey, seconds, kind, frame=None):
    """The responses and options that give these times by item, by page or in total."""
    frame = survey.frame() if frame is None else frame
    if kind == "total":
        return {"responses": frame.with_columns(took=seconds.sum(axis=1)), "duration": "took"}
    if kind == "page":
        return {"responses": frame, "times": survey.by_page(seconds), "scales": survey.codebook}
    return {"responses": frame, "times": pl.DataFrame(seconds, list(ITEMS.names), orient="row")}


def with_times(survey, seconds, kind, items=ITEMS, unit="s"):
    return robirt.score(items=items, time_unit=unit, **timed(survey, seconds, kind))


def without_times(survey, kind, items=ITEMS):
    return robirt.score(survey.frame(), items, scales=survey.codebook if kind == "page" else None)


def onset_errors(survey, *results):
    """Of those whom all the results give a late lapse."""
    late = np.all([scores.behaviour == "late_lapse" for scores in results], axis=0)
    return [np.abs(scores.onset - survey.onset)[late & survey.careless] for scores in results]


def assert_same(found, expected, atol=1e-6):
    for name in ("aberrance", "theta", "se", "onset"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=atol, err_msg=name)
    assert_array_equal(found.behaviour, expected.behaviour)


def assert_nearly_same(found, expected):
    assert np.mean(aberrant(found) != aberrant(expected)) < 0.02
    assert np.nanmean(np.abs(found.p_aberrant - expected.p_aberrant)) < 0.02
    assert np.sqrt(np.nanmean((found.theta - expected.theta) ** 2)) < 0.05


class TestChecks:
    BIASED = missed("the prior spreads onsets to before an early check, whose rate comes out low")

    @staticmethod
    @functools.cache
    def learned(attentive, careless):
        survey = Survey.of(ITEMS, 2500, [1, 1, 7, 13], seed=1)
        scores = with_checks(survey, AFTER, survey.failures(AFTER, attentive, careless))
        return scores.items.attention.indicators.checks

    @pytest.mark.parametrize(("attentive", "careless"), [(0.03, 0.6), (0.01, 0.85), (0.1, 0.4)])
    def test_the_learned_rates_are_near_the_true_ones(self, attentive, careless):
        checks = self.learned(attentive, careless)
        assert [check.name for check in checks] == list(instructed(4))
        assert_allclose([check.attentive for check in checks], attentive, atol=0.02)
        assert_allclose([check.careless for check in checks[1:3]], careless, atol=0.08)

    @pytest.mark.parametrize(
        ("attentive", "careless"),
        [pytest.param(0.03, 0.6, marks=BIASED), pytest.param(0.01, 0.85, marks=BIASED), (0.1, 0.4)],
    )
    def test_the_rate_by_habit_is_learned_at_both_ends(self, attentive, careless):
        checks = self.learned(attentive, careless)
        assert_allclose([check.careless for check in checks], careless, atol=0.08)

    def test_they_find_more_of_the_careless_and_few_of_the_attentive(self):
        survey = Survey.of(ITEMS, 1000, ANYWHERE, seed=2)
        both = aberrant(with_checks(survey, AFTER, survey.failures(AFTER)))
        alone = aberrant(robirt.score(survey.frame(), ITEMS))
        assert both[survey.careless].mean() > alone[survey.careless].mean() + 0.05
        assert both[~survey.careless].mean() < 0.02

    @pytest.mark.parametrize("learned", [True, False], ids=["learned", "priors"])
    def test_one_failure_does_not_convict_and_several_do(self, learned):
        survey = Survey.of(ITEMS, 600, ANYWHERE, seed=3)
        failed, honest = survey.failures(AFTER), np.flatnonzero(~survey.careless)
        model = with_checks(survey, AFTER, failed).items if learned else ITEMS
        scorer = robirt.Scorer(model, instructed=instructed(4))
        once, thrice = np.eye(4)[np.arange(600) % 4], 1 - np.eye(4)[np.arange(600) % 4]
        assert aberrant(scorer(survey.frame(AFTER, once)))[honest].mean() < 0.05
        scores = scorer(survey.frame(AFTER, thrice))
        assert aberrant(scores)[honest].all()
        named = scores.behaviour == "failed_checks"
        assert named[honest].mean() > 0.8
        distance = scores.theta - robirt.score(survey.frame(), ITEMS, "eap").theta
        assert np.nanmedian(np.abs(distance[named])) < 0.02

    def test_the_careless_whose_answers_look_sound_are_not_taken_for_a_hard_check(self):
        survey = Survey.of(ITEMS, 3000, [1], seed=11)
        failed, unseen = survey.failures(AFTER[:2]), ~survey.careless & (np.arange(3000) < 1000)
        failed[unseen] = survey.rng.random((unseen.sum(), 2)) < 0.6
        scores = with_checks(survey, AFTER[:2], failed)
        learned = scores.items.attention.indicators.checks
        assert_allclose([check.attentive for check in learned], 0.03, atol=0.025)
        assert aberrant(scores)[unseen & failed.all(axis=1)].all()

    def test_a_failure_outranks_a_pass_however_sound_the_answers(self):
        survey = Survey.of(ITEMS, 600, ANYWHERE, seed=12)
        failed = survey.failures([9])
        scores, alone = with_checks(survey, [9], failed), robirt.score(survey.frame(), ITEMS)
        sound = alone.aberrance < -10
        failers, passers = (scores.aberrance[sound & (failed[:, 0] == k)] for k in (1, 0))
        assert failers.min() > passers.max()

    def test_their_places_sharpen_the_onset(self):
        survey, after = Survey.of(ITEMS, 1500, range(5, 18), 0.3, seed=4), [5, 8, 11, 14, 17]
        placed = with_checks(survey, after, survey.failures(after, 0.02, 0.9))
        sharp, blunt = onset_errors(survey, placed, robirt.score(survey.frame(), ITEMS))
        assert sharp.mean() < 0.7 * blunt.mean()

    def test_a_self_report_counts_wherever_its_column_stands(self):
        survey = Survey.of(ITEMS, 1000, ANYWHERE, seed=5)
        admitted = survey.failures([24], 0.01, 0.5)
        codebook = pl.DataFrame({"item": ["check0"], "role": ["self_report"], "key": [1]})
        codebook = pl.concat([declared(ITEMS)["scales"], codebook], how="diagonal")
        last, first = (
            robirt.score(survey.frame([after], admitted), ITEMS, scales=codebook)
            for after in (24, 0)
        )
        assert_same(first, last)
        alone = robirt.score(survey.frame(), ITEMS)
        gain = last.aberrance - alone.aberrance
        assert np.median(gain[admitted[:, 0] == 1]) > 2
        assert np.median(gain[survey.careless & (admitted[:, 0] == 0)]) < 0
        honest = ~survey.careless & (admitted[:, 0] == 0)
        assert aberrant(last)[honest].sum() <= aberrant(alone)[honest].sum()

    @pytest.mark.parametrize("n", [200, 1000])
    @pytest.mark.parametrize("after", [[9], AFTER], ids=["alone", "among others"])
    def test_one_that_most_attentive_people_fail_is_learned_as_hard(self, after, n):
        survey = Survey.of(ITEMS, n, ANYWHERE, seed=6)
        failed = survey.failures(after)
        failed[:, :1] = survey.failures(after[:1], 0.7, 0.8)
        scores = with_checks(survey, after, failed)
        assert aberrant(scores)[~survey.careless].mean() < 0.03
        assert scores.items.attention.indicators.checks[0].attentive > 0.5


class TestPages:
    def test_breaks_sharpen_onsets_when_lapses_begin_with_pages(self):
        survey = Survey.of(ITEMS, 1000, WITH_PAGES, 0.3, seed=7)
        paged, plain = without_times(survey, "page"), without_times(survey, "item")
        sharp, blunt = onset_errors(survey, paged, plain)
        assert paged.items.attention.indicators.weights.page_break > 1.5
        assert np.mean(sharp == 0) > np.mean(blunt == 0) + 0.15
        assert sharp.mean() < 0.8 * blunt.mean()

    def test_they_do_no_harm_when_lapses_begin_anywhere(self):
        survey = Survey.of(ITEMS, 1000, ANYWHERE, 0.3, seed=7)
        paged, plain = without_times(survey, "page"), without_times(survey, "item")
        assert_nearly_same(paged, plain)
        with_pages, without = onset_errors(survey, paged, plain)
        assert with_pages.mean() < 1.1 * without.mean()


@pytest.mark.parametrize("kind", KINDS)
class TestTimes:
    SURVEY = Survey.of(ITEMS, 800, [1, *WITH_PAGES], seed=8)
    SECONDS = SURVEY.seconds(pace=0.45)
    USELESS = SURVEY.seconds(pace=1)

    def test_haste_finds_more_of_the_careless(self, kind):
        careless = self.SURVEY.careless
        both, alone = with_times(self.SURVEY, self.SECONDS, kind), without_times(self.SURVEY, kind)
        assert both.p_aberrant[careless].mean() > alone.p_aberrant[careless].mean() + 0.02
        assert aberrant(both)[~careless].mean() < 0.05

    @pytest.mark.parametrize("how", ["useless", "shuffled", "constant"])
    def test_times_that_tell_nothing_change_next_to_nothing(self, kind, how):
        seconds = {
            "useless": self.USELESS,
            "shuffled": np.random.default_rng(8).permutation(self.SECONDS),
            "constant": np.full(self.SECONDS.shape, 5.0),
        }[how]
        assert_nearly_same(with_times(self.SURVEY, seconds, kind), without_times(self.SURVEY, kind))

    @pytest.mark.parametrize("hasty", [False, True], ids=["careless at leisure", "in haste"])
    def test_a_fast_but_attentive_subgroup_is_not_aberrant(self, kind, hasty):
        fast = ~self.SURVEY.careless & (np.arange(800) < 200)
        seconds = (self.SECONDS if hasty else self.USELESS) * np.where(fast, 0.35, 1)[:, None]
        assert aberrant(with_times(self.SURVEY, seconds, kind))[fast].mean() < 0.05

    def test_the_unit_changes_nothing(self, kind):
        scores = with_times(self.SURVEY, self.SECONDS, kind)
        for unit, factor in {"ms": 1000, "min": 1 / 60, None: 1000}.items():
            other = with_times(self.SURVEY, self.SECONDS * factor, kind, unit=unit)
            assert_same(other, scores, atol=1e-3)

    def test_times_of_another_kind_than_the_models_are_set_aside(self, kind):
        other = KINDS[KINDS.index(kind) - 1]
        model = with_times(self.SURVEY, self.SECONDS, other).items
        with pytest.warns(robirt.RobirtWarning, match=f"are by {kind}, .* were by {other}"):
            scores = with_times(self.SURVEY, self.SECONDS, kind, model)
        assert_same(scores, without_times(self.SURVEY, kind, model))


@pytest.mark.parametrize(
    ("kind", "at"), [("item", 2), ("item", 20), ("page", 2), ("page", 20), ("total", 2)]
)
def test_a_break_changes_next_to_nothing(kind, at):
    """It may hide the haste of the one who takes it, and should touch nobody else."""
    rested, seconds = np.arange(800) % 10 == 0, TestTimes.SECONDS.copy()
    seconds[rested, at] += 1800
    scores, plain = (
        with_times(TestTimes.SURVEY, own, kind) for own in (seconds, TestTimes.SECONDS)
    )
    assert aberrant(scores)[rested & ~TestTimes.SURVEY.careless].mean() < 0.05
    others = np.flatnonzero(~rested)
    assert_nearly_same(scores.take(others), plain.take(others))


@pytest.mark.parametrize("kind", KINDS)
class TestAllEvidenceTogether:
    """The first three rows lack times, checks and answers, and the fourth lacks all three."""

    SURVEY = Survey.of(ITEMS, 300, [1, 10, *WITH_PAGES], seed=9, missing=0.1)
    SECONDS, FAILED = SURVEY.seconds(pace=0.3), SURVEY.failures(AFTER)
    SECONDS[[0, 3]] = FAILED[[1, 3]] = SURVEY.ticks[[2, 3]] = np.nan
    FRAME = SURVEY.frame(AFTER, FAILED).with_row_index("id")

    def given(self, kind, rows=slice(None)):
        given = timed(self.SURVEY, self.SECONDS[rows], kind, self.FRAME[rows])
        if "times" in given:
            given["times"] = given["times"].with_columns(self.FRAME[rows]["id"])
        return given | {"instructed": instructed(4), "time_unit": "s"}

    def test_a_row_is_judged_by_what_it_has(self, kind):
        given = self.given(kind)
        scores = robirt.score(items=ITEMS, **given)
        untimed = {k: v for k, v in given.items() if k not in ("times", "duration", "time_unit")}
        assert_same(scores.take([0]), robirt.score(items=scores.items, **untimed).take([0]))
        unchecked = with_times(self.SURVEY, self.SECONDS, kind, scores.items)
        assert_same(scores.take([1]), unchecked.take([1]))
        assert np.isnan(scores.theta[2:4]).all()
        assert_array_equal(np.flatnonzero(~np.isfinite(scores.aberrance)), [2, 3])

    def test_the_order_of_the_rows_changes_nothing(self, kind):
        order = np.random.default_rng(9).permutation(300)
        scores = robirt.score(items=ITEMS, **self.given(kind))
        assert_same(robirt.score(items=ITEMS, **self.given(kind, order)), scores.take(order))

    def test_a_saved_model_scores_one_row_as_in_the_batch(self, kind, tmp_path):
        scores = robirt.score(items=ITEMS, **self.given(kind))
        robirt.save_model(scores.items, tmp_path / "model.json")
        for row in [0, 1, 4, 5, *np.flatnonzero(aberrant(scores))[:6].tolist()]:
            given = self.given(kind, slice(row, row + 1))
            assert_same(robirt.score(items=tmp_path / "model.json", **given), scores.take([row]))

    def test_batches_agree_with_the_whole(self, kind, tmp_path, monkeypatch):
        given = self.given(kind)
        scores = robirt.score(items=ITEMS, **given)
        for name in given.keys() & {"responses", "times"}:
            given[name].write_parquet(tmp_path / f"{name}.parquet")
            given[name] = tmp_path / f"{name}.parquet"
        monkeypatch.setattr(batches, "HELD_BYTES", 1000)
        monkeypatch.setattr(sources, "CHUNK_CELLS", 2000)
        streamed = list(robirt.score_batches(items=ITEMS, **given))
        assert len(streamed) > 1
        for batch in streamed:
            assert_same(batch, scores.take(np.array(batch.ids, int)))

    def test_the_gradient_is_that_of_the_cost(self, kind, monkeypatch):
        problems, minimize = [], optimize.minimize

        def recording(cost, start, args=(), **options):
            if cost.__module__ == "robirt.fitting.indicators":
                problems.append((cost, start, args))
            return minimize(cost, start, args, **options)

        monkeypatch.setattr(optimize, "minimize", recording)
        robirt.score(items=ITEMS, **self.given(kind))
        cost, start, args = problems[-1]
        point = start + np.random.default_rng(9).normal(0, 0.5, len(start))
        steps = 1e-4 * np.eye(len(point))
        slopes = [(cost(point + h, *args)[0] - cost(point - h, *args)[0]) / 2e-4 for h in steps]
        assert_allclose(cost(point, *args)[1], slopes, rtol=1e-4, atol=1e-4)


def test_sparse_data_are_judged_as_wide_data_are():
    survey = Survey.of(ITEMS, 400, ANYWHERE, seed=10, missing=0.6)
    seconds = np.where(np.isnan(survey.ticks), np.nan, survey.seconds(pace=0.3))
    frame = survey.frame(AFTER, survey.failures(AFTER)).with_row_index("id")
    given = timed(survey, seconds, "item", frame)
    wide = robirt.score(items=ITEMS, instructed=instructed(4), **given)
    times = given["times"].with_row_index("id").unpivot(index="id", value_name="rt")
    long = (
        frame.unpivot(index="id", value_name="resp")
        .with_columns(position=pl.int_range(1, pl.len() + 1).over("id"))
        .join(times, on=["id", "variable"], how="left")
        .rename({"variable": "item"})
        .drop_nulls("resp")
        .sort("id", "position")
    )
    scores = robirt.score(long, ITEMS, instructed=instructed(4))
    for name in ("aberrance", "theta", "se"):
        assert_allclose(getattr(scores, name), getattr(wide, name), atol=1e-3)


def test_a_sampling_weight_of_two_is_a_respondent_twice():
    survey = Survey.of(ITEMS, 1200, [1, 13], seed=13)
    frame = survey.frame(AFTER, survey.failures(AFTER))
    weighted = frame.with_columns(w=1.0 + survey.careless)
    repeated = pl.concat([frame, frame.filter(survey.careless)])
    found, expected, unweighted = (
        robirt.score(data, ITEMS, instructed=instructed(4), **more).items.attention
        for data, more in [(weighted, {"weights": "w"}), (repeated, {}), (frame, {})]
    )
    assert_allclose(found.shares, expected.shares, atol=0.005)
    assert found.inattentive_share > unweighted.inattentive_share + 0.08
