"""On real people, the list, the reason and the picture agree."""

import re

import numpy as np
import polars as pl
import pytest

import robirt

from shared_data import reference, shared

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

# Each suspect, and each other respondent with answers that count less, as their dialog has them.
# Drawing takes time, so it is done for the first with each ground, and for those others.
OPEN_ALL = """() => {
  const drawn = new Set();
  return people.filter((p) => p.suspect || countDiscounted(p)).map((person) => {
    const answers = answersOf(person), kind = person.grounds[0] ?? person.row;
    const found = {
      row: person.row - 1,
      reasons: reasonsOf(person).map(({ text }) => text),
      named: answers.filter((answer) => answer.namedBy.includes(0)).length,
    };
    if (drawn.size === drawn.add(kind).size) return found;
    go({ respondent: person.key }, { replace: true });
    const all = (selector) => [...byId("detail").querySelectorAll(selector)];
    return {
      ...found,
      text: byId("detail").textContent,
      marked: all("#answer-chart .named").map((g) => +g.dataset.answers),
      crossed: all("#answer-chart g.answer path").length,
    };
  });
}"""


def real(name, **files):
    named = {"scales": "scales", **files}
    options = {option: shared(f"real/{name}/{file}.csv") for option, file in named.items()}
    return shared(f"real/{name}/responses.csv"), options


SETS = {
    "credential": lambda: (reference("credential"), {"times": reference("credential_seconds")}),
    "bfi2": lambda: (reference("bfi2_as_answered"), {"scales": reference("bfi2_scales")}),
    "kansas": lambda: real("kansas", positions="positions", times="seconds"),
    "symptoms": lambda: real("symptoms", positions="positions", times="page_seconds"),
    "matrices": lambda: real("matrices", positions="positions", times="seconds"),
    "lordif_anxiety": lambda: real("lordif_anxiety"),
}


@pytest.mark.parametrize("name", SETS)
def test_every_suspect_opens_to_marks_and_numbers(name, visit):
    responses, options = SETS[name]()
    report = robirt.report(responses, conclusions=False, **options)
    flag, reason = report.screening.flag, report.screening.reason
    opened = visit(report).evaluate(OPEN_ALL)
    assert sum(flag[person["row"]] for person in opened) == flag.sum() > 10
    for person in opened:
        if not flag[person["row"]]:
            assert person["crossed"] == 0
            assert "less than half weight" in person["text"]
            continue
        first = person["reasons"][0]
        assert reason[person["row"]].startswith("; ".join(person["reasons"]))
        assert re.search(r"\d", first)
        assert person["named"] > 0
        if not re.search("sped up|easier items|they average", first):  # these give no count
            assert str(person["named"]) in re.findall(r"\d+", first)
        if "text" in person:
            assert first[1:] in person["text"]
            assert person["marked"][0] == person["named"]
    assert sum(not flag[person["row"]] for person in opened) <= 0.005 * len(flag)


def test_two_grounds_with_one_reason_are_both_listed(visit):
    items = robirt.random_items(20, 5, reversed=0.4, seed=1)
    survey = robirt.simulate(items, 300, behaviours="scattered:0.1:1", seed=2)
    fails = survey.aberrant | (np.arange(300) % 20 == 0)
    data = survey.to_polars().with_columns(**{f"c{k}": pl.Series(1 + fails) for k in range(3)})
    report = robirt.report(data, items, instructed="c0=1,c1=1,c2=1", min_failed=2)
    grounds = dict(report.overview.by_ground)
    assert grounds["Failed attention checks"] > 5
    listed = visit(report).locator("#people select option").all_inner_texts()
    assert {f"{name} ({n})" for name, n in grounds.items()} <= set(listed)


def test_a_total_time_is_not_shown_as_times_of_answers(survey, visit):
    data = survey.to_polars().with_columns(took=np.random.default_rng(1).lognormal(6, 0.3, 400))
    page = visit(robirt.report(data, survey.items, duration="took"), address="#respondent=1")
    assert "Every answer" in page.text_content("#detail")
    assert "Seconds" not in page.text_content("#detail")


def test_the_expected_answers_are_those_of_the_reasons_whatever_the_method(survey, result, payload):
    huber = robirt.report(survey.to_polars(), survey.items, method="huber", conclusions=False)
    first, second = (
        [person["answers"]["expected"] for person in rows if "standIn" not in person]
        for rows in (payload(report)["people"]["rows"] for report in (result, huber))
    )
    assert first == second
    assert len(first) > 350


def test_pairs_are_cleared_only_if_they_were_judged(survey, tmp_path):
    exam = robirt.simulate(items := robirt.random_items(30, 2, seed=1), 100, missing=0.05, seed=1)
    report = robirt.report(exam.to_polars(), items, omitted="wrong")
    assert 'id="matches"' in report.html
    assert f"scored {np.isnan(exam.to_numpy()).sum()} blank answers as wrong" in report.methods
    assert "missed reversals" not in report.methods
    robirt.save_model(report.screening, rule := tmp_path / "rule.json")
    alone = robirt.report(exam.to_polars(), rule)
    assert 'id="no-pairs"' in alone.html
    assert "not compared with one another" in alone.methods
    shown = robirt.report(survey.to_polars().head(40), survey.items, statistics="all")
    assert 'id="matches"' not in shown.html + alone.html


def test_weights_cross_out_no_answer_of_the_unsuspected(survey, visit):
    report = robirt.report(survey.to_polars().head(30), survey.items, method="huber")
    flag, opened = report.screening.flag, visit(report).evaluate(OPEN_ALL)
    others = [person for person in opened if not flag[person["row"]]]
    assert len(others) > 10
    assert all(p["crossed"] == 0 and "less than half weight" in p["text"] for p in others)
