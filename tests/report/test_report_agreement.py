"""On real people, the list, the reason and the picture agree."""

import re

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


def test_weights_cross_out_no_answer_of_the_unsuspected(survey, visit):
    report = robirt.report(survey.to_polars().head(30), survey.items, method="huber")
    flag, opened = report.screening.flag, visit(report).evaluate(OPEN_ALL)
    others = [person for person in opened if not flag[person["row"]]]
    assert len(others) > 10
    assert all(p["crossed"] == 0 and "less than half weight" in p["text"] for p in others)
