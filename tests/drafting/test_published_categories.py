"""Labels and codes as people publish them, over answers with a known truth."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

import robirt
from robirt import InputError

from surveys import AGREE, RIGHT, UNRATED, block, by_draft, frame, ratings, read

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


LABELS = {
    "assent": ["no", "perhaps", "yes"],
    "days": ["None", "1-2 days", "3-4 days", "5 or more days"],
    "extent": ["Not at all", "To some extent", "To a great extent", "To a very great extent"],
    "added later": [
        "Strongly disagree (1)",
        "Disagree (2)",
        "Neutral (5)",
        "Agree (3)",
        "Strongly agree (4)",
    ],
    "misnumbered": ["Never (1)", "Rarely (2)", "Sometimes (8)", "Often (4)"],
}
WORDINGS = [
    "Never or very rarely true|Rarely true|Sometimes true|Often true|Very often or always true",
    "Never/Rarely|Sometimes|Often|Very often/Always",
    "Rarely (under 1 day)|Sometimes (1-2 days)|Often (3-4 days)|Always (5-7 days)",
    "a) Never|b) Rarely|c) Sometimes|d) Often",
    "StronglyDisagree|Disagree|Neutral|Agree|StronglyAgree",
    "I strongly disagree|I disagree|I neither agree nor disagree|I agree|I strongly agree",
    "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    "Does not describe me|Describes me slightly well|Describes me very well",
    "Never|Monthly or less|2-4 times a month|2-3 times a week|4 or more times a week",
    "Never|Once|Twice|Three or more times",
    "SD|D|N|A|SA",
    "-3|-2|-1|1|2|3",
    "Nein|Ja",
    "FAUX|VRAI",
]
LABELS |= {wording: wording.split("|") for wording in WORDINGS}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_are_ordered_by_their_wording(labels):
    answers = ratings(0, 6, len(labels))
    np.testing.assert_array_equal(read(frame(block("q{}", answers, labels))).ticked, answers)


def test_amounts_in_different_units_stay_open():
    labels = ["3-4 times a year", "1-2 times a month", "5-6 times a week"]
    with pytest.raises(InputError, match="order is unknown"):
        read(frame(block("q{}", ratings(0, 6, 3), labels)))


def test_a_top_code_that_some_rare_symptoms_never_got_keeps_its_place():
    answers = ratings(3, 21, 4, n=64, trait=np.random.default_rng(3).normal(-0.9, 0.8, 64))
    answers[:, ::3] = np.where(np.arange(64)[:, None] < 2, 3, answers[:, ::3].clip(max=2))
    answers[:, 1::3], answers[:, 2::3] = answers[:, 1::3].clip(max=2), answers[:, 2::3].clip(max=2)
    assert {keying.categories for keying in read(frame(block("bai{}", answers))).keyings} == {
        (1, 2, 3, 4)
    }


def test_a_frequent_code_apart_from_the_others_is_not_called_missing():
    chosen = np.where(RIGHT, 10, np.random.default_rng(0).integers(1, 8, RIGHT.shape))
    with pytest.raises(InputError, match="--key") as caught:
        read(frame(block("Q{}", chosen - 1)))
    assert "--missing" not in str(caught.value)


def test_labels_that_differ_only_in_their_gloss_are_not_joined():
    labels = ["Never", "Often (or 3 days)", "Often (or 5 days)"]
    with pytest.raises(InputError, match="order is unknown"):
        read(frame(block("q{}", ratings(0, 6, 3), labels)))


def test_a_label_beside_a_whole_scale_is_drafted_as_no_answer():
    table = frame(block("q{}", UNRATED, [*AGREE, "Never been there"]))
    with pytest.raises(InputError, match="'Never been there' is not one of the labels"):
        read(table)
    np.testing.assert_array_equal(by_draft(table).ticked, UNRATED)


@pytest.mark.parametrize(
    "labels",
    [{**dict(enumerate(AGREE, 1)), 6: "Never been there"}, {1: "nie", 5: "oft", 8: "k.A."}],
)
def test_a_labelled_code_beside_the_scale_is_no_category(tmp_path, labels):
    table = frame(block("q{}", UNRATED, [1, 2, 3, 4, 5, max(labels)]))
    labelled = dict.fromkeys(table.columns, labels)
    pyreadstat.write_sav(table, path := tmp_path / "r.sav", variable_value_labels=labelled)
    responses = by_draft(path)
    np.testing.assert_array_equal(responses.ticked, UNRATED)
    assert responses.keyings[0].categories == (1, 2, 3, 4, 5)


@pytest.mark.parametrize("top", [5, 7])
def test_two_codes_for_no_answer_right_after_the_scale(top):
    answers, rng = ratings(0, 8, top) + 1, np.random.default_rng(top)
    unanswered = rng.random(answers.shape) < 0.08
    answers[unanswered] = rng.integers(top + 1, top + 3, unanswered.sum())
    draft = robirt.inspect(pl.DataFrame(answers, [f"q{j}" for j in range(8)], orient="row"))
    assert set(draft.to_polars()["categories"]) == {"|".join(map(str, range(1, top + 1)))}
