"""The five promises of docs/mixture.md, as a sceptical user would try them."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from mixture.samples import (
    WAYS,
    declared,
    exam_ticks,
    frame_of,
    scored,
    symptom_items,
    with_bots,
)
from numpy.testing import assert_allclose, assert_array_equal

import robirt

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

INVENTORY = robirt.random_items(20, 5, scales=2, correlation=0.5, reversed=0.4, seed=1)
LAPSES = ["habit:0.1:0.3..1", "scattered:0.05:0.6"]
SCALES = {
    "short": robirt.random_items(10, 5, reversed=0.4, seed=2),
    "balanced": robirt.random_items(20, 5, scales=2, reversed=0.5, seed=2),
    "few reversed": robirt.random_items(20, 5, scales=2, reversed=0.1, seed=2),
    "most reversed": robirt.random_items(20, 5, scales=2, reversed=0.8, seed=2),
    "long": robirt.random_items(48, 5, scales=4, reversed=0.33, seed=2),
}


def aberrant(scores):
    return scores.p_aberrant > 0.5


class TestTheAttentiveGetTheOrdinaryScore:
    @pytest.mark.parametrize("way", WAYS)
    @pytest.mark.parametrize(
        "items",
        [INVENTORY, robirt.random_items(12, 4, seed=1), robirt.random_items(40, 2, seed=1)],
        ids=["inventory", "one direction", "exam"],
    )
    def test_honest_differences_are_no_lapse_and_move_no_score(self, items, way):
        differences = {"consistency_sd": 0.3, "extremity_sd": 1.0, "skewness": -1}
        ticks = robirt.simulate(items, 500, seed=3, **differences).to_numpy()
        scores, eap = scored(ticks, items, way)
        assert aberrant(scores).mean() < 0.02
        sure = scores.p_aberrant < 0.02
        assert sure.mean() > 0.6
        assert_allclose(scores.theta[sure], eap.theta[sure], atol=1e-9)
        widening = 0.02 * (1 + eap.theta[sure] ** 2)
        assert (np.abs(scores.se[sure] ** 2 - eap.se[sure] ** 2) <= widening).all()

    @pytest.mark.parametrize("n", [1, 5, 400])
    def test_a_score_moves_no_further_than_its_doubt_allows(self, n):
        ticks = robirt.simulate(INVENTORY, n, behaviours=LAPSES, seed=n).to_numpy()
        scores, eap = scored(ticks, INVENTORY, "given")
        move = np.nan_to_num(np.abs(scores.theta - eap.theta)).max(axis=1)
        assert (move <= 3 * scores.p_aberrant + 1e-9).all()

    @pytest.mark.parametrize("prior", [None, (1.0, 0.8)])
    def test_given_items_keep_their_population_whoever_else_is_in_the_file(self, prior):
        items = symptom_items(9, seed=4)
        own = robirt.simulate(items, 60, seed=4).to_numpy()
        eap = robirt.score(own, items, "eap", prior=prior).theta
        for level in (-2.0, 2.5):
            others = robirt.simulate(items, theta=np.full(500, level), seed=5).to_numpy()
            scores = robirt.score(np.vstack([own, others]), items, prior=prior)
            sure = scores.p_aberrant[:60] < 0.02
            assert sure.mean() > 0.7
            assert_allclose(scores.theta[:60][sure], eap[sure], atol=1e-9)

    @pytest.mark.parametrize("way", WAYS)
    @pytest.mark.parametrize("categories", [2, 5])
    @pytest.mark.parametrize("biased", [range(0, 30, 4), range(22, 30)], ids=["spread", "last"])
    def test_a_subgroup_that_finds_some_items_harder_is_attentive(self, biased, categories, way):
        items = robirt.random_items(30, categories, reversed=0.33 * (categories > 2), seed=1)
        harder = [
            replace(item, intercepts=tuple(d - item.slope * (j in biased) for d in item.intercepts))
            for j, item in enumerate(items)
        ]
        groups = [(robirt.ItemTable(harder), 120), (items, 480)]
        ticks = np.vstack([robirt.simulate(own, n, seed=n).to_numpy() for own, n in groups])
        assert aberrant(scored(ticks, items, way)[0])[:120].mean() < 0.03


class TestTrueExtremesAreBelieved:
    @staticmethod
    def clinic(n_items, n_scales, straight_liners):
        """One patient at the ceiling, one at the floor, 40 very ill, and 600 others."""
        items, rng = symptom_items(n_items, n_scales, seed=1), np.random.default_rng(0)
        theta = rng.multivariate_normal(np.zeros(n_scales), 0.6 + 0.4 * np.eye(n_scales), 600)
        behaviours = [f"straight-line:{straight_liners}:1"] if straight_liners else []
        others = robirt.simulate(items, theta=theta, behaviours=behaviours, seed=1).to_numpy()
        ill = robirt.simulate(items, theta=np.full((40, n_scales), 2.8), seed=2).to_numpy()
        return items, np.vstack([np.full(n_items, 3), np.zeros(n_items), ill, others])

    @pytest.mark.parametrize(("n_items", "n_scales"), [(9, 1), (30, 5)])
    @pytest.mark.parametrize(
        ("way", "straight_liners"),
        [*((way, 0) for way in WAYS), ("given", 0.1), ("calibrated", 0.1), ("given", 0.3)],
    )
    def test_the_very_ill_and_the_well_keep_their_scores(
        self, n_items, n_scales, way, straight_liners
    ):
        items, ticks = self.clinic(n_items, n_scales, straight_liners)
        scores, eap = scored(ticks, items, way)
        assert not aberrant(scores)[:2].any()
        assert_allclose(scores.theta[:2], eap.theta[:2], atol=0.05)
        assert np.mean(np.abs(scores.theta - eap.theta)[2:42] < 0.3) >= 0.9

    @pytest.mark.parametrize("learned", [True, False], ids=["saved model", "table"])
    @pytest.mark.parametrize("n_scales", [1, 3, 5])
    def test_being_ill_on_every_scale_is_no_habit(self, n_scales, learned):
        items, ticks = self.clinic(6 * n_scales, n_scales, 0)
        scorer = robirt.Scorer(robirt.score(ticks[42:], items).items if learned else items)
        ill = robirt.simulate(items, theta=np.full((300, n_scales), 2.0), seed=3)
        assert aberrant(scorer(ill.to_numpy())).mean() <= 0.12

    @pytest.mark.parametrize("way", WAYS)
    def test_a_few_absent_symptoms_do_not_make_a_patient_well(self, way):
        items, ticks = self.clinic(9, 1, 0)
        ticks[:3] = [[3, 3, 3, 3, 0, 3, 0, 3, 3], [0, 0, *[3] * 7], [*[3] * 7, 0, 0]]
        scores, eap = scored(ticks, items, way)
        assert (scores.theta[:3] > eap.theta[:3] - 0.3).all()

    @pytest.mark.parametrize("learned", [True, False], ids=["saved model", "table"])
    @pytest.mark.parametrize(("n_items", "seed"), [(9, 1), (9, 2), (20, 1)])
    def test_a_worse_symptom_does_not_lower_the_score(self, n_items, seed, learned):
        items = symptom_items(n_items, seed=seed)
        sample = robirt.simulate(items, 600, seed=1).to_numpy()
        scorer = robirt.Scorer(robirt.score(sample, items).items if learned else items)
        steady = [[0] * n + [k] * (n_items - n) for n in range(4) for k in (1, 2, 3)]
        base = np.vstack([sample[:200], steady, np.fliplr(steady)])
        worse = np.minimum(base[:, None] + np.eye(n_items), 3).reshape(-1, n_items)
        rise = scorer(worse).theta - scorer(base).theta.repeat(n_items)
        assert np.nanmin(rise) > -0.1

    @pytest.mark.parametrize(("model", "options"), [("2pl", 4), ("3pl", 4), ("2pl", None)])
    @pytest.mark.parametrize(
        ("way", "lapses"), [*((way, False) for way in WAYS), ("given", True), ("calibrated", True)]
    )
    def test_candidates_from_all_wrong_to_all_right(self, model, options, way, lapses):
        items = robirt.random_items(40, model=model, options=options, seed=3)
        rng = np.random.default_rng(0)
        behaviours = ["back-random:0.2:0.4", "scattered:0.1:1"] if lapses else []
        right = rng.random((22, 40)) < np.array([1, 0, *[0.25] * 20])[:, None]
        weak = robirt.simulate(items, theta=np.full(20, -2.0), seed=2).to_numpy()
        others = robirt.simulate(items, 500, behaviours=behaviours, seed=1).to_numpy()
        ticks = np.vstack([exam_ticks(right, items, rng), weak, others])
        scores, eap = scored(ticks, items, way)
        assert scores.p_aberrant[0] < 0.02
        assert scores.theta[0] == pytest.approx(eap.theta[0])
        assert not aberrant(scores)[1]
        assert scores.theta[1] < eap.theta[1] + 0.2
        assert aberrant(scores)[22:42].mean() <= 0.05
        lifted = (eap.theta < -1) & (scores.theta > -0.5)
        assert not lifted[:42].any()

    @pytest.mark.parametrize("way", WAYS)
    def test_a_run_of_right_answers_is_no_straight_line_even_on_one_letter(self, way):
        drawn = robirt.random_items(30, 2, options=4, seed=4)
        last = [replace(item, keying=replace(item.keying, key=1)) for item in drawn.items[18:]]
        items = robirt.ItemTable([*drawn.items[:18], *last])
        ticks = robirt.simulate(items, 500, behaviours="straight-line:0.1:0.4", seed=4).to_numpy()
        ticks[0] = [item.keying.key for item in items]
        scores, eap = scored(ticks, items, way)
        assert scores.behaviour[0] == "attentive"
        assert scores.theta[0] == pytest.approx(eap.theta[0], abs=0.1)

    @pytest.mark.parametrize("way", WAYS)
    def test_one_letter_throughout_is_judged_on_the_ticks(self, way):
        items = robirt.random_items(30, 2, options=4, seed=5)
        ticks = robirt.simulate(items, 400, seed=5).to_numpy()
        ticks[:4] = np.arange(1, 5)[:, None]
        scores, _ = scored(ticks, items, way)
        assert set(scores.behaviour[:4]) == {"straight_lining"}
        assert set(scores.status[:4]) == {"uninformative"}


class TestDeclaredKeyingAnchorsTheFit:
    @pytest.mark.parametrize("way", ["given", "calibrated"])
    @pytest.mark.parametrize(
        ("scale", "kind", "share"),
        [
            ("short", "fives", 0.05),
            ("short", "fives", 0.5),
            ("short", "midpoint", 0.4),
            ("short", "many", 0.3),
            ("balanced", "fives", 0.5),
            ("balanced", "agreeing", 0.5),
            ("balanced", "random", 0.5),
            ("balanced", "zigzag", 0.3),
            ("balanced", "diagonal", 0.3),
            ("few reversed", "fives", 0.45),
            ("few reversed", "agreeing", 0.3),
            ("most reversed", "many", 0.5),
            ("long", "random", 0.05),
            ("long", "midpoint", 0.5),
        ],
    )
    def test_up_to_half_can_be_bots(self, scale, kind, share, way):
        ticks, bots = with_bots(SCALES[scale], kind, share)
        found = aberrant(scored(ticks, SCALES[scale], way)[0])
        assert found[bots].mean() > 0.8
        assert found[~bots].mean() < 0.05

    @pytest.mark.parametrize("given", [True, False], ids=["given", "calibrated"])
    @pytest.mark.parametrize(
        ("kind", "share"),
        [("fives", 0.6), ("midpoint", 0.6), ("random", 0.75), ("many", 0.9)],
    )
    def test_a_majority_of_bots_draws_a_warning_or_a_refusal(self, kind, share, given):
        items = SCALES["balanced"]
        frame = frame_of(with_bots(items, kind, share)[0], items)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", robirt.RobirtWarning)
            try:
                robirt.score(frame, **({"items": items} if given else declared(items)))
            except robirt.InputError:
                return
        assert [str(one.message) for one in caught if "inattentive" in str(one.message)]


class TestOneVerdict:
    SURVEY = robirt.simulate(INVENTORY, 250, behaviours=LAPSES, times=True, seed=1)
    SOURCES = pytest.mark.parametrize(
        "source", [{"items": INVENTORY}, declared(INVENTORY)], ids=["given", "calibrated"]
    )

    @SOURCES
    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"prior": (0.5, 1.2)},
            {"robust": False},
            {"correlated": True},
            {"times": SURVEY.times_to_polars()},
        ],
        ids=lambda options: next(iter(options), "default"),
    )
    def test_score_screen_and_report_agree(self, source, options):
        scores, screening, report = (
            task(self.SURVEY.to_polars(), **source, **options)
            for task in (robirt.score, robirt.screen, robirt.report)
        )
        for other in (screening, report.scores, report.screening):
            assert_array_equal(other.p_aberrant, scores.p_aberrant)
            assert_array_equal(other.behaviour, scores.behaviour)

    @SOURCES
    @pytest.mark.parametrize("n", [300, 6200])
    def test_the_order_of_the_rows_changes_nothing(self, source, n):
        frame = robirt.simulate(INVENTORY, n, behaviours=LAPSES, missing=0.02, seed=2).to_polars()
        order = np.random.default_rng(2).permutation(n)
        scores, shuffled = (robirt.score(rows, **source) for rows in (frame, frame[order]))
        for name in ("aberrance", "theta", "se"):
            assert_allclose(getattr(shuffled, name), getattr(scores, name)[order], atol=1e-9)

    @SOURCES
    def test_the_flags_depend_on_neither_rows_nor_seed(self, source):
        frame = self.SURVEY.to_polars()
        flag = robirt.screen(frame, **source).flag
        assert_array_equal(robirt.screen(frame.reverse(), **source).flag[::-1], flag)
        assert np.sum(robirt.screen(frame, seed=5, **source).flag != flag) <= 0.03 * flag.sum()

    @SOURCES
    def test_a_random_order_makes_the_columns_irrelevant(self, source):
        frame = self.SURVEY.to_polars()
        scores, shuffled = (
            robirt.score(frame.select(columns), randomized=True, **source)
            for columns in (frame.columns, sorted(frame.columns))
        )
        assert_allclose(shuffled.aberrance, scores.aberrance, atol=1e-3)
        assert_allclose(shuffled.theta, scores.theta, atol=1e-3)
        assert np.isnan(scores.onset).all()

    @pytest.mark.parametrize("seed", range(3))
    def test_the_twentieth_respondent_is_one_more_like_any_other(self, seed):
        frame = robirt.simulate(INVENTORY, 20, behaviours="habit:0.2:0.3..1", seed=seed).to_polars()
        fewer, more = (robirt.score(frame[:n], INVENTORY) for n in (19, 20))
        assert_allclose(fewer.p_aberrant, more.p_aberrant[:19], atol=0.1)
        assert np.nanmax(np.abs(fewer.theta - more.theta[:19])) < 0.1

    def test_columns_sorted_by_scale_are_pointed_out(self):
        names = sorted(INVENTORY.names, key=lambda name: INVENTORY[name].scale)
        with pytest.warns(robirt.RobirtWarning, match="sorted by scale"):
            robirt.score(self.SURVEY.to_polars().select(names), INVENTORY)

    def test_an_onset_counts_skipped_items_in_a_shared_order_but_not_in_ones_own(self):
        items = robirt.random_items(30, 5, reversed=0.4, seed=3)
        ticks = robirt.simulate(items, 50, seed=3).to_numpy()
        ticks[0, 2:6], ticks[0, 18:] = np.nan, 5
        positions = np.tile(np.arange(1, 31), (50, 1))
        positions[1, :2] = 2, 1
        frame, own = (
            frame_of(values, items).with_columns(id=pl.int_range(50))
            for values in (ticks, positions)
        )
        onset = robirt.score(frame, items).onset[0]
        assert abs(onset - 19) <= 1
        assert robirt.score(frame, items, positions=own).onset[0] == onset - 4


class TestAnUnsupportedScoreIsBlank:
    @pytest.mark.parametrize("way", WAYS)
    @pytest.mark.parametrize("scale", SCALES)
    def test_one_option_throughout_gets_no_score(self, scale, way):
        items = SCALES[scale]
        ticks = robirt.simulate(items, 300, seed=6).to_numpy()
        ticks[:5] = np.arange(1, 6)[:, None]
        scores, _ = scored(ticks, items, way)
        caught = np.flatnonzero(scores.p_aberrant[:5] > 0.95)
        assert set(scores.status[caught].ravel()) <= {"uninformative"}

    @pytest.mark.parametrize("randomized", [False, True])
    def test_nor_does_it_where_others_miss_reversals(self, randomized):
        items = robirt.random_items(18, 5, scales=3, reversed=0.35, seed=1)
        behaviours = ["straight-line:0.03:1", "missed-reversals:0.1"]
        survey = robirt.simulate(items, 600, behaviours=behaviours, exclusive=True, seed=7)
        ticks = survey.to_numpy()
        scores = robirt.score(ticks, items, randomized=randomized)
        caught = (np.ptp(ticks, axis=1) == 0) & (scores.p_aberrant > 0.95)
        assert set(scores.status[caught].ravel()) == {"uninformative"}

    @pytest.mark.parametrize("way", WAYS)
    def test_a_blank_has_its_status_and_no_number(self, way):
        ticks = robirt.simulate(INVENTORY, 400, behaviours="habit:0.15", seed=8).to_numpy()
        scores, _ = scored(ticks, INVENTORY, way)
        blank = scores.status == "uninformative"
        assert blank.mean() > 0.08
        for name in ("theta", "se", "lower", "upper"):
            assert_array_equal(np.isnan(getattr(scores, name)), blank)
        assert aberrant(scores)[blank.any(axis=1)].all()
        table = scores.to_polars(t_scores=True).filter(status="uninformative")
        assert table["theta"].is_null().all()

    def test_only_the_scale_that_a_lapse_covers_is_blank(self):
        names = sorted(INVENTORY.names, key=lambda name: INVENTORY[name].scale)
        items = robirt.ItemTable([INVENTORY[name] for name in names])
        survey = robirt.simulate(items, 400, behaviours="straight-line:0.1:0.5", seed=9)
        scores, _ = scored(survey.to_numpy(), items, "given")
        blank = (scores.status == "uninformative")[survey.aberrant].mean(axis=0)
        assert blank[0] < 0.1 < 0.75 < blank[1]
