"""One set of answers, as survey platforms, course systems and test programs write it."""

import csv
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import robirt
from robirt import InputError, RobirtWarning

RNG = np.random.default_rng(5)
RATINGS, OPTIONS = RNG.integers(0, 5, (30, 6)), RNG.integers(0, 4, (30, 6))
KEY = np.array([1, 0, 3, 2, 2, 1])
RIGHT = (OPTIONS == KEY).astype(int)
LETTERS = np.array([*"ABCD"])
IDS, NAMES = [f"p{k}" for k in range(30)], [f"q{k}" for k in range(1, 7)]
LABELS = np.array(["Very bad", "Bad", "Middling", "Good", "Very good"])
TEXTS = [f"How was dish {k}?" for k in range(6)]


def text(*rows, separator=","):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows(rows)
    return content.getvalue()


def with_ids(answers, ids=IDS):
    return [[id_, *row] for id_, row in zip(ids, answers, strict=True)]


def check(dataset, categories, ids=IDS):
    np.testing.assert_array_equal(dataset.responses.category_matrix(), categories)
    assert dataset.responses.id_column().to_list() == list(ids or range(1, len(categories) + 1))


@pytest.mark.parametrize("second", ["ResponseID", "Kennung"])
def test_a_second_header_row_is_found_beside_any_amount_of_free_text(read, second):
    ideas = [f"idea_{k}_TEXT" for k in range(40)]
    rows = [[*row, *(f"w{i}x{k}" for k in range(40))] for i, row in enumerate(with_ids(RATINGS))]
    content = text(["V1", *NAMES, *ideas], [second, *TEXTS, *(f"List {n}" for n in ideas)], *rows)
    check(read(content, columns="q1..q6"), RATINGS, IDS if second == "ResponseID" else None)


def test_surveymonkey_without_its_own_columns(read):
    single = text(TEXTS, ["Response"] * 6, *LABELS[RATINGS])
    mixed = text(["Rate", "", "", "", "", "Tea?"], [*TEXTS[:5], "Response"], *LABELS[RATINGS])
    for content in (single, mixed):
        check(read(content, categories=list(LABELS), columns="1..6"), RATINGS, None)
    assert read(mixed, categories=list(LABELS), columns="1..6").responses.names == (
        *TEXTS[:5],
        "Tea?",
    )


def test_surveymonkey_with_checkboxes_whose_labels_are_also_answers(read):
    top = ["Respondent ID", "Collector ID", "Pets", "", "", *TEXTS]
    rows = [[id_, 7, "Cat", "Dog", "Fish", *row] for id_, *row in with_ids(RATINGS)]
    content = text(top, ["", "", "Cat", "Dog", "Fish", *TEXTS], *rows)
    check(read(content, columns="6..11"), RATINGS)


def test_a_frame_read_from_an_export_loses_its_header_rows(read):
    marks = [json.dumps({"ImportId": name}) for name in ["id", *NAMES]]
    content = text(["ResponseId", *NAMES], ["Response ID", *TEXTS], marks, *with_ids(RATINGS))
    check(read(pd.read_csv(io.StringIO(content))), RATINGS)
    check(read(pl.read_csv(io.StringIO(content))), RATINGS)


@pytest.mark.parametrize("header", ["2..4", "2,3,4", [2, 3, 4], range(2, 5)])
def test_the_header_rows_can_be_named(read, header):
    above = [[*"abcdefg"], ["id", *NAMES], ["n", 1, 1, 1, 1, 1, 1], ["m", 4, 4, 4, 4, 4, 4]]
    check(read(text(*above, *with_ids(RATINGS)), header=header), RATINGS)


@pytest.mark.parametrize("header", ["x", "3..1", 900])
def test_a_header_that_cannot_be_is_refused(read, header):
    with pytest.raises(InputError, match="--header"):
        read(text(["id", *NAMES], *with_ids(RATINGS)), header=header)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_files_without_a_header(read, separator):
    check(read(text(*RIGHT, separator=separator)), RIGHT, None)
    numbers = [str(k) for k in range(101, 131)]
    for ids in (IDS, numbers):
        check(read(text(*with_ids(RATINGS, ids), separator=separator)), RATINGS, ids)
    key = dict(zip(NAMES, LETTERS[KEY], strict=True))
    check(read(text(*with_ids(LETTERS[OPTIONS]), separator=separator), key=key), RIGHT)


def test_without_a_header_a_first_respondent_who_skipped_much_is_kept(read):
    content = text([1, "", "", "", "", ""], *RIGHT)
    check(read(content), [[1, -1, -1, -1, -1, -1], *RIGHT], None)


def test_a_first_row_that_could_be_numbered_items_is_asked_about(read):
    content = text([0, 1, 2, 3, 4], *RATINGS[:, :5])
    with pytest.warns(RobirtWarning, match="--header none"):
        assert len(read(content).responses) == 30
    assert len(read(content, header="none").responses) == 31


def strings(answers):
    return ["".join(map(str, row)) for row in answers]


@pytest.mark.parametrize("layout", ["{:<8}{}", "{} {}", "{:>5}  {}  ", "{},{}"])
def test_strings_of_answers(read, layout):
    content = "\n".join(map(layout.format, IDS, strings(RATINGS)))
    check(read("id,responses\n" * ("," in layout) + content), RATINGS)
    content = "\n".join(map(layout.format, IDS, strings(LETTERS[OPTIONS]))).lower()
    key = dict(zip(NAMES, LETTERS[KEY], strict=True))
    check(read("id,responses\n" * ("," in layout) + content, key=key), RIGHT)


def test_blanks_in_a_string_keep_the_places_of_the_other_answers(read):
    answers, lines = RIGHT.copy(), strings(RIGHT)
    answers[0, 0] = answers[1, 3] = answers[2, 5] = -1
    lines[:3] = [line.replace("-1", " ").rstrip() for line in strings(answers[:3])]
    names = [f"Ann Lee{k}" for k in range(30)]
    check(read("\n".join(map("{:<12}{}".format, names, lines))), answers, names)


@pytest.mark.parametrize(("layout", "span"), [("{:03}{}", "4..9"), ("{:03} M{}", "6..11")])
def test_an_id_written_against_the_answers_needs_their_place(read, layout, span):
    content = "\n".join(map(layout.format, range(30), strings(RIGHT)))
    with pytest.raises(InputError, match=r"fixed-width.*--answer-span"):
        read(content)
    responses = read(content, answer_span=span).responses
    assert responses.ticked.tolist() == RIGHT.tolist() and responses.ids[7].startswith("007")


def test_a_string_of_another_length_is_refused(read):
    content = text(["id", "responses"], *zip(IDS, strings(RIGHT), strict=True), ["x", "1101"])
    with pytest.raises(InputError, match=r"row 32.*4 answers, but others have 6"):
        read(content)


def trials(label):
    """jsPsych: a row per trial, and two pages whose questions are both called Q0 to Q2."""
    yield ["subject", "trial_index", "rt", "response", *(["task"] if label else [])]
    for k, (id_, *row) in enumerate(with_ids(RATINGS.tolist())):
        yield [id_, 0, 900 + k, "f", *(["welcome"] if label else [])]
        for place, page in enumerate([1, 0] if label and k % 2 else [0, 1]):
            answers = json.dumps({f"Q{j}": row[3 * page + j] for j in range(3)})
            yield [id_, place + 1, 50 * k + page, answers, *(["ab"[page]] if label else [])]


def test_pages_of_json_become_one_row_per_respondent(read):
    dataset = read(text(*trials(label=True)), columns="response")
    check(dataset, RATINGS)
    assert dataset.responses.names[2:4] == ("a_Q2", "b_Q0")
    with pytest.warns(RobirtWarning, match="told apart by 'trial_index'"):
        check(read(text(*trials(label=False)), columns="response"), RATINGS)


def test_a_folder_of_json_trials_has_a_respondent_in_each_file(read, save, tmp_path):
    for id_, *row in with_ids(RATINGS.tolist()):
        answers = json.dumps(dict(zip(NAMES, row, strict=True)))
        save(text(["trial_index", "response"], [0, "null"], [1, answers]), f"{id_}.csv")
    check(read(tmp_path), RATINGS)


def test_damaged_json_is_refused_with_its_row(read):
    with pytest.raises(InputError, match=r"row 3, column 'response'.*damaged"):
        read(text(["id", "response"], [1, '{"a": 1}'], [2, '{"a": ']))


def canvas(worth):
    questions = [cell for k in range(6) for cell in (f"9{k}: What is {k}?", worth[k])]
    rows = [
        ["Ann", id_, 1, *(c for k in range(6) for c in (options[k], right[k] * worth[k])), 3, 3.0]
        for id_, options, right in zip(IDS, LETTERS[OPTIONS], RIGHT, strict=True)
    ]
    return text(["name", "id", "attempt", *questions, "n correct", "score"], *rows)


@pytest.mark.parametrize("worth", [[1.0] * 6, [1.0, 2.0, 0.5, 1.0, 5.0, 2.0]])
def test_canvas_gives_its_points_or_with_a_key_its_answers(read, worth):
    for columns in (None, "5,7,9,11,13,15"):
        check(read(canvas(worth), columns=columns), RIGHT)
    key = {f"9{k}: What is {k}?": "A" for k in range(6)}
    check(read(canvas(worth), key=key), OPTIONS == 0)


@pytest.mark.parametrize("worth", [1, 2.5])
@pytest.mark.parametrize("label", ["Overall average", "Moyenne globale"])
def test_moodle_closes_with_averages(read, label, worth):
    top = ["Surname", "First name", "State", *(f"Q. {k} /{worth:.2f}" for k in range(1, 7))]
    rows = [
        [id_, "Max", "Finished", *(f"{x * worth:.2f}" for x in r)] for id_, *r in with_ids(RIGHT)
    ]
    averages = [label, "", "", *(f"{mean * worth:.2f}" for mean in RIGHT.mean(axis=0))]
    check(read(text(top, *rows, averages)), RIGHT, None)


def test_sums_without_a_label_and_in_a_frame(read):
    check(read(text(["id", *NAMES], *with_ids(RATINGS), ["", *RATINGS.sum(axis=0)])), RATINGS)
    frame = pd.DataFrame(RATINGS, IDS, NAMES)
    frame.loc["Total"] = frame.sum()
    check(read(frame), RATINGS)


@pytest.mark.parametrize("name", ["Max", "Key", "Mean", "Sum", "N"])
@pytest.mark.parametrize("place", [0, -1])
def test_people_with_the_name_of_a_summary_are_respondents(read, name, place):
    rows = [[f"S{id_}", f"F{id_}", *row] for id_, *row in with_ids(RATINGS)]
    rows[place][0] = name
    check(read(text(["surname", "first", *NAMES], *rows)), RATINGS, None)


@pytest.mark.parametrize("place", [0, 30])
@pytest.mark.parametrize("label", ["KEY", "Answer key"])
@pytest.mark.parametrize("options", [LETTERS, np.arange(1, 5)], ids=["letters", "numbers"])
def test_a_row_with_the_key_is_the_key(read, place, label, options):
    rows = [
        [*row, total] for row, total in zip(with_ids(options[OPTIONS]), RIGHT.sum(1), strict=True)
    ]
    rows.insert(place, [label, *options[KEY], 6])
    content = text(["id", *NAMES, "total"], *rows)
    check(read(content), RIGHT)
    with pytest.warns(RobirtWarning, match=r"differs from the key that was given.*q1"):
        check(read(content, key=dict.fromkeys(NAMES, options[0])), OPTIONS == 0)


def test_the_keys_of_two_forms_are_refused(read):
    keys = ["Key A", *"ABCDAB"], ["Key B", *"BBCDAB"]
    with pytest.raises(InputError, match="2 different rows for the answer key"):
        read(text(["id", *NAMES], *keys, *with_ids(LETTERS[OPTIONS])))


def test_numbers_count_the_columns_of_the_file_after_branches_are_merged(read):
    rows = [
        [id_, *([*row[:3], "", "", ""] if k % 2 else ["", "", "", *row[:3]]), *row[3:]]
        for k, (id_, *row) in enumerate(with_ids(RATINGS))
    ]
    content = text(["id", *NAMES[:3], *NAMES], *rows)
    check(read(content), RATINGS)
    check(read(content, columns="8..10"), RATINGS[:, 3:])


def test_columns_of_one_name_that_differ_can_be_chosen_by_number(read):
    content = text(["id", *["points"] * 6], *with_ids(RIGHT))
    check(read(content, columns="2..7"), RIGHT)


def test_a_transposed_exam(read, tmp_path):
    rows = [
        [name, right, *row] for name, right, row in zip(NAMES, KEY + 1, OPTIONS.T + 1, strict=True)
    ]
    rows.insert(0, ["Question", "Correct Response", *IDS])
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
    for source in (text(*rows), tmp_path / "a.xlsx"):
        with pytest.warns(RobirtWarning, match="looks transposed"):
            check(read(source), RIGHT)
    check(read(text(*rows), transposed=True), RIGHT)
    check(read(RIGHT.T, transposed=True), RIGHT, None)
    with pytest.raises(InputError, match="Give --transposed"):
        read(text(*rows), columns="3..32")
    assert len(read(text(*rows), columns="3..32", id="Question").responses) == 6


@pytest.mark.parametrize(
    "statuses", [(0, 1, 2, 8), ("IP Address", "Survey Preview", "Survey Test", "Spam")]
)
@pytest.mark.parametrize("method", ["mixture", "eap"])
def test_previews_keep_their_rows_and_do_not_shape_the_model(statuses, method):
    real = robirt.simulate(robirt.random_items(8, categories=4, seed=1), 250, seed=2).to_polars()
    real = real.with_columns(pl.col("id").cast(str), Status=pl.lit(statuses[0]), Finished=1)
    fake = real.head(45).with_columns(
        *(pl.Series(name, RNG.permutation(real[name])[:45]) for name in real.columns[1:9]),
        id="x" + pl.col("id"),
        Status=pl.Series(statuses[1:] * 15, dtype=real["Status"].dtype),
    )
    export = pl.concat([fake, real]).rename({"id": "ResponseId"})
    with pytest.warns(RobirtWarning, match="45 of 295 rows are previews, tests or spam"):
        scores = robirt.score(export, method=method).to_polars()
    assert scores["response_type"].to_list() == ["preview", "test", "spam"] * 15 + [None] * 250
    np.testing.assert_allclose(
        scores["theta"][45:], robirt.score(real, method=method).theta, atol=1e-6
    )
    assert set(robirt.item_analysis(export, robust=False).to_polars()["n"]) == {250}


def test_another_study_may_have_a_status(read):
    rows = [[*row, k % 3] for k, row in enumerate(with_ids(RATINGS))]
    assert read(text(["id", *NAMES, "Status"], *rows)).responses.weights is None


def test_a_key_below_many_rows_is_used_or_pointed_out(read, monkeypatch):
    many = np.tile(OPTIONS, (10, 1))
    rows = with_ids(LETTERS[many], ids := [f"p{k}" for k in range(300)])
    content = text(["id", *NAMES], *rows, ["KEY", *LETTERS[KEY]])
    check(read(content), many == KEY, ids)
    monkeypatch.setattr("robirt.io.tables.text._SMALL_BYTES", 100)
    with pytest.raises(InputError, match="row 302 looks like the answer key"):
        read(content)
