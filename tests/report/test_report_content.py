"""What a report says, against the other tasks, plain arithmetic and simulated truth."""

import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.reporting import item_review
from robirt.reporting.item_review import ItemReview
from robirt.reporting.observed import observed_items
from robirt.reporting.page.render import MOST_BYTES
from robirt.reporting.paragraph import _MODELS, _TESTS
from robirt.reporting.references import REFERENCES

from shared_data import reference

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


@pytest.fixture(scope="module")
def short():
    items = robirt.random_items(10, 4, seed=1)
    return robirt.simulate(items, 250, behaviours="back-random:0.15:0.6", seed=2)


def findings(report, kind):
    review, names = ItemReview(report.overview.analysis), report.scores.items.names
    return {names[j] for j, found in review.findings.items() if kind in (f.kind for f in found)}


@pytest.mark.parametrize(
    ("given", "scoring", "shared"),
    [
        (False, {}, {}),
        (False, {"method": "huber", "tuning": 1.5}, {"robust": True}),
        (False, {}, {"robust": False}),
        (True, {}, {"prior": (0.5, 2), "bounds": (-4, 4)}),
        (True, {"method": "eap", "level": 0.9}, {}),
    ],
)
def test_scores_and_flags_are_those_of_score_and_screen(short, given, scoring, shared):
    data = short.to_polars(), short.items if given else None
    report = robirt.report(*data, alpha=0.1, **scoring, **shared)
    assert_frame_equal(
        report.scores.to_polars(), robirt.score(*data, **scoring, **shared).to_polars()
    )
    assert_frame_equal(
        report.screening.to_polars(), robirt.screen(*data, alpha=0.1, **shared).to_polars()
    )


def test_suspect_means_the_flag_throughout(result, payload):
    flag, data = result.screening.flag, payload(result)
    assert {p["row"] - 1 for p in data["people"]["rows"] if p["suspect"]} == {*np.flatnonzero(flag)}
    assert data["dots"]["suspect"] == flag.tolist()
    grounds = [{r[0] for r in p.get("reasons", []) if r[0] >= 0} for p in data["people"]["rows"]]
    assert [bool(own) for own in grounds] == [p["suspect"] for p in data["people"]["rows"]]
    for k, (_, n) in enumerate(result.overview.by_ground):
        assert sum(k in own for own in grounds) == n
    assert f"{flag.sum()} of 400 respondents" in result.html
    assert f"flagged {flag.sum()} respondents" in result.methods
    assert str(result).startswith(f"{flag.sum()} of 400")
    chance = result.screening.screener.honest_rate
    assert data["chance"] == chance < 0.05
    stated = re.search(r"That is more than the ([\d.]+)% that chance", result.html)
    assert float(stated[1]) == pytest.approx(100 * chance, abs=0.05)


def test_an_honest_sample_is_not_called_doubtful(survey):
    report = robirt.report(survey.undisturbed.to_polars(), survey.items)
    assert "0 of 400 respondents" in report.html
    assert "That is more than" not in report.html
    assert "all-clear" not in report.html
    named = robirt.report(survey.undisturbed.to_polars(), survey.items, statistics="lz")
    assert "Chance alone could give as many: up to about 5%" in named.html
    assert not ItemReview(report.overview.analysis).findings


def test_grounds_and_item_findings_follow_the_truth(survey, result, payload):
    listed = payload(result)["people"]
    suspects = [person for person in listed["rows"] if person["suspect"]]
    for behaviour, name in [
        ("straight-line", "Straight-lining"),
        ("missed-reversals", "Missed reversals"),
    ]:
        own = [p for p in suspects if survey.behaviour[p["row"] - 1] == behaviour]
        assert np.mean([listed["grounds"][p["reasons"][0][0]] == name for p in own]) > 0.8
    assert findings(result, "reversal") == {i.name for i in survey.items if i.keying.reverse}


def test_lapses_by_position_follow_the_truth(survey, result):
    position, share = ItemReview(result.overview.analysis).lapses_by_position(200)
    assert position.tolist() == list(range(1, 25))
    truth = survey.disturbed.mean(axis=0)
    assert np.corrcoef(share, truth)[0, 1] > 0.98
    assert 0.8 < share.sum() / truth.sum() <= 1  # the mixture's shares lean to attentiveness


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ((), ""),
        (("checks",), "1 attention check"),
        (("pages",), "page breaks"),
        (("pages", "shuffled"), "the order within shuffled pages"),
        (("total",), "pace (from the total time)"),
        (("checks", "times"), "1 attention check, pace (from the time per item) and rapid guesses"),
    ],
)
def test_further_evidence_is_named_when_it_was_used(given, named):
    items = robirt.random_items(12, 4, seed=1)
    survey = robirt.simulate(items, 200, behaviours="back-random:0.15:0.5", times=True, seed=2)
    data = survey.to_polars().with_columns(check=1 + survey.aberrant, total=survey.times.sum(1))
    pages = pl.DataFrame({"item": items.names, "scale": "s", "page": ["a"] * 6 + ["b"] * 6})
    options = {
        "checks": {"instructed": "check=1"},
        "pages": {"scales": pages},
        "shuffled": {"shuffled_pages": True},
        "total": {"duration": "total"},
        "times": {"times": survey.times_to_polars()},
    }
    chosen = {name: value for kind in given for name, value in options[kind].items()}
    report = robirt.report(data, columns=items.names, **chosen)
    assert ("Besides the answers" in report.html) == bool(named)
    assert (f"the mixture model weighed {named}." in report.methods) == bool(named)
    assert (f"the mixture model weighs {named}." in report.html) == bool(named)


def test_the_methods_say_when_a_saved_model_fixed_the_cut_offs(short, tmp_path):
    data, path = short.to_polars(), tmp_path / "model.json"
    first = robirt.report(data, short.items)
    robirt.save_model(first.screening, path)
    fixed, named = (robirt.report(data, path, statistics=s) for s in ("default", "default,lz"))
    said = ["saved model fixed all cut-offs" in r.methods for r in (first, fixed, named)]
    assert said == [False, True, False]


def test_the_table_of_scales(survey, result):
    row = result.to_polars().row(0, named=True)
    own = [j for j, item in enumerate(survey.items) if item.scale == "calm"]
    points = survey.to_numpy()[:, own] * [-1 if survey.items[j].keying.reverse else 1 for j in own]
    for name, rows in [
        ("alpha_all", slice(None)),
        ("alpha_without_suspects", ~result.screening.flag),
    ]:
        covariance = pd.DataFrame(points[rows]).cov().to_numpy()
        assert row[name] == pytest.approx(12 / 11 * (1 - covariance.trace() / covariance.sum()))
    true_reliability = np.corrcoef(result.robust.theta[:, 0], survey.theta[:, 0])[0, 1] ** 2
    assert row["reliability_robust"] == pytest.approx(true_reliability, abs=0.04)
    assert row["change_suspects"] > 5 * row["change_others"]


def test_a_respondents_record_holds_their_answers(survey, result, payload):
    person = payload(result)["people"]["rows"][0]
    ticked, expected, weight = (
        np.frombuffer(base64.b64decode(person["answers"][name]), np.uint8)
        for name in ("ticked", "expected", "weight")
    )
    row = person["row"] - 1
    given = ~np.isnan(survey.to_numpy()[row])
    assert (ticked + 1).tolist() == survey.to_numpy()[row, given].tolist()
    assert weight / 255 == pytest.approx(result.robust.weights[row, given], abs=0.003)
    scored = result.robust.take(np.array([row])).answers()["expected"].to_numpy()
    reverse = np.array([item.keying.reverse for item in survey.items])[given]
    assert 4 * (expected / 255) == pytest.approx(np.where(reverse, 4 - scored, scored), abs=0.01)
    assert person["robust"][1][0] == pytest.approx(result.robust.theta[row, 1], abs=0.006)


def test_given_items_are_checked_too():
    items = robirt.random_items(16, 2, options=4, seed=5)
    exam = robirt.simulate(items, 1500, seed=6)
    first, second, *others = exam.items
    wrong_key = replace(first, keying=replace(first.keying, key=first.keying.key % 4 + 1))
    too_hard = replace(second, intercepts=(second.intercepts[0] - 2,))
    report = robirt.report(
        exam.to_polars(), replace(items, items=(wrong_key, too_hard, *others)), statistics="lz"
    )
    assert findings(report, "key") == {"q1"}
    assert f"choose {first.keying.key} rather than the key" in report.html
    assert "q2" in findings(report, "misfit")


@pytest.mark.parametrize("correlated", [False, True])
def test_a_forgotten_reversal_is_named_and_lowers_alpha(survey, correlated):
    answers = survey.undisturbed.to_polars().drop_nulls()
    forgotten = next(i for i in survey.items if i.keying.reverse and i.scale == "calm")
    book = [(i.name, i.scale, int(i.keying.reverse and i != forgotten)) for i in survey.items]
    book = pl.DataFrame(book, ["item", "scale", "reverse"], orient="row")
    report = robirt.report(answers, scales=book, correlated=correlated, conclusions=False)
    assert findings(report, "against") == {forgotten.name}
    assert "No item runs against" not in report.html
    calm = book.filter(scale="calm")
    covariance = np.cov((answers[calm["item"]].to_numpy() * (1 - 2 * calm["reverse"].to_numpy())).T)
    keyed = 12 / 11 * (1 - covariance.trace() / covariance.sum())
    assert report.to_polars()["alpha_all"][0] == pytest.approx(keyed)


@pytest.mark.parametrize("method", ["ml", "wle", "map"])
def test_shrinkage_is_not_shown_as_robustness(short, method, payload):
    answers = short.undisturbed.to_polars()
    report = robirt.report(answers, short.items, method=method)
    assert report.scores.method.name == method
    assert report.to_polars()["change_others"][0] < 0.01
    assert report.overview.n_moved <= report.overview.n_suspect
    person = payload(report)["people"]["rows"][-1]
    assert person["asked"][0][0] == pytest.approx(report.scores.theta[person["row"] - 1], abs=0.006)


def test_fixed_rules_and_the_unjudged_stand_outside_the_error_rate(short):
    ticks = short.undisturbed.to_numpy()
    ticks[-7:, 2:] = np.nan
    seconds = np.random.default_rng(1).lognormal(5.8, 0.5, 250)
    data = pl.DataFrame(ticks, short.items.names, nan_to_null=True).with_columns(took=seconds)
    report = robirt.report(data, short.items, duration="took", min_duration=240)
    raised = report.screening.raised()
    ruled = raised.pop("min_duration")
    alone = (ruled & ~np.any(list(raised.values()), axis=0)).sum()
    assert alone > 50
    assert f"Your fixed rule alone flags {alone}," in report.html
    assert "That is more than" not in report.html
    for fact in (
        "outside that rate, we flagged everyone who had a recorded total time below 240.",
        f"{alone} of them by a fixed rule alone",
        f"could not be tested for {report.screening.counts()['not judged']} respondents",
    ):
        assert fact in report.methods
    assert report.screening.counts()["not judged"] >= 7


def test_the_methods_say_how_far_the_null_was_widened():
    report = robirt.report(
        reference("bfi2_as_answered"), scales=reference("bfi2_scales"), conclusions=False
    )
    stated = float(re.search(r"widened from 1 to ([\d.]+\d)", report.methods)[1])
    lz = report.screening.lz_star_cf[report.screening.p_aberrant <= 0.5]
    assert stated == pytest.approx(np.nanquantile(lz, 0.75) / 0.6745, rel=0.03)


def test_observed_answers_meet_the_expected_only_where_the_item_fits():
    items = robirt.random_items(6, 4, seed=2)
    responses = robirt.score(
        robirt.simulate(items, 6000, seed=3).to_polars(), items, "eap"
    ).responses

    def residuals(table):
        means = [seen.means for seen in observed_items(table, responses).values()]
        return np.array([(observed - expected) / se for observed, expected, se in means])

    assert 0.7 < residuals(items).std() < 1.25
    flat = replace(items[0], slopes=(items[0].slope / 2,))
    wrong = residuals(replace(items, items=(flat, *items.items[1:])))[0]
    assert wrong[0] < -5 < 5 < wrong[-1]


def test_an_undeclared_reversal_is_noticed_with_given_items(short):
    answers = short.undisturbed.to_polars().with_columns(q4=5 - pl.col("q4"))
    assert findings(robirt.report(answers, short.items, statistics="lz"), "against") == {"q4"}


@pytest.mark.parametrize("robust", [None, False])
def test_fit_without_s_x2_agrees_with_the_calibration(short, monkeypatch, robust):
    monkeypatch.setattr(item_review, "_LONGEST_FOR_S_X2", 5)
    report = robirt.report(short.to_polars(), model="pcm", method="ml", robust=robust)
    fit = ItemReview(report.overview.analysis).fit
    expected = robirt.calibrate(short.to_polars(), model="pcm", robust=robust).item_fit
    assert fit["infit"] == pytest.approx(expected["infit"].to_numpy())
    assert np.isnan(fit["s_x2_p"]).all()


def test_the_doubtful_key_of_sat12():
    with pytest.warns(robirt.RobirtWarning, match="Q32"):
        report = robirt.report(
            reference("sat12_options"), key=reference("sat12_key"), statistics="lz"
        )
    assert findings(report, "key") == {"Q32"}
    assert "Warnings from the model" in report.html


def test_other_columns_and_paths_stay_out(short, tmp_path):
    source, table = tmp_path / "private-study.csv", tmp_path / "private-items.csv"
    short.to_polars().with_columns(email=pl.format("someone{}@example.org", "id")).write_csv(source)
    robirt.write_items(short.items, table)
    robirt.report(source, table, tmp_path / "out.html", statistics="lz")
    text = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert not re.search(f"someone|email|private-|{re.escape(tmp_path.name)}", text)
    assert re.findall(r"https?://[^\"' ]*", text) == ["http://www.w3.org/2000/svg"]


def test_a_large_sample_keeps_the_most_suspect_and_says_what_is_left_out(payload):
    items = robirt.random_items(20, 5, scales=4, seed=1)
    answers = robirt.simulate(items, 20_000, behaviours="scattered:0.1:0.8", seed=2).to_polars()
    answers = answers.with_columns(id=pl.format("{}" + "é<" * 50, "id"))
    report = robirt.report(answers, items, method="huber", statistics="lz")
    assert 4_500_000 < len(report.html.encode()) <= MOST_BYTES < 5_000_000
    listed = np.isin(np.arange(20_000), [p["row"] - 1 for p in payload(report)["people"]["rows"]])
    p = report.screening.flag_p
    assert listed[report.screening.flag].all()
    assert p[listed].max() <= np.nanmin(p[~listed])
    assert f"leaves out {(~listed).sum():,}, of whom 0 are suspect" in report.html


def test_the_methods_paragraph_gives_the_settings_and_its_sources(short):
    report = robirt.report(
        short.to_polars(), short.items, method="bisquare", tuning=5, alpha=0.01, seed=7
    )
    text, *references = report.methods.replace("\n\n", "\n").splitlines()
    for fact in (
        "250 respondents",
        "10 items",
        robirt.__version__,
        "constant 5",
        "of at most 1%",
        "more likely inattentive than not",
    ):
        assert fact in text
    assert not re.search("seed|Simulated|which were widened", text)
    fit = report.screening.screener.statistics["person_fit"]
    assert ("lz* was widened" in text) == fit.is_widened
    named = robirt.report(short.to_polars(), short.items, statistics="lz", seed=7).methods
    assert "seed 7" in named
    assert not re.search("widened|more likely inattentive", named)
    assert {*references} == {source for key, source in REFERENCES.items() if key in text}
    assert (report.classical.method.name, report.robust.method.name) == ("ml", "bisquare")


def test_every_citation_has_its_reference():
    for _, *keys in [*_MODELS.values(), *_TESTS.values()]:
        assert {*keys} <= REFERENCES.keys()
    for key, source in REFERENCES.items():
        assert source.startswith(re.split(r",| &| et al", key)[0])
        assert f"({key[-4:]})" in source


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "page.csv"}, "extension"),
        ({"output": "nowhere/page.html"}, "does not exist"),
        ({"colour": "red"}, "no option 'colour'"),
        ({"tuning": 2}, "does not apply"),
        ({"level": 95}, "--level"),
        ({"alpha": 5}, "--alpha"),
        ({"prior": (0, -1)}, "--prior"),
    ],
)
def test_bad_options(short, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(robirt.InputError, match=message):
        robirt.report(short.to_polars(), short.items, **options)
    assert not list(tmp_path.iterdir())
