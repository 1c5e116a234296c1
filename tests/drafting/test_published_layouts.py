"""Layouts and columns as people publish them, over answers with a known truth."""

import json

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError
from robirt.io import load
from robirt.options import DataOptions

from surveys import (
    AGREE,
    RATED,
    RIGHT,
    UNRATED,
    N,
    block,
    by_draft,
    drafted,
    draw,
    frame,
    ratings,
    read,
)

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def interleaved(*parts):
    return pl.DataFrame(
        dict(pair for row in zip(*(p.items() for p in parts), strict=True) for pair in row)
    )


def options(pattern, text="{}"):
    """The chosen option, of which A is right."""
    wrong = np.random.default_rng(2).integers(1, 4, RIGHT.shape)
    return block(pattern, wrong * (1 - RIGHT), [text.format(letter) for letter in "ABCD"])


ASKED = "What is the number {} called?"
QUIZZES = {
    "Microsoft Forms": interleaved(
        options(ASKED, "Option {}"), block(f"Points - {ASKED}", RIGHT, [0, 2])
    ),
    "Google Forms": interleaved(
        options(ASKED, "Option {}"), block(ASKED + " [Score]", RIGHT, ["0.00 / 5", "5.00 / 5"])
    ).with_columns(pl.Series("Total score", [f"{5 * k}.00 / 40" for k in RIGHT.sum(axis=1)])),
    "ZipGrade": interleaved(
        options("Stu{}"), block("Points{}", RIGHT, [0, 1]), block("Mark{}", RIGHT, ["X", "C"])
    ),
    "scored copies": frame(options("q{}"), block("q{}_score", RIGHT, [0, 1])),
    "weighted": pl.DataFrame(RIGHT * np.array([1, 2, 2.5, 5] * 2), [f"q{k}" for k in range(8)]),
    "Y and N": frame(block("q{}", RIGHT, ["N", "Y"])),
}


@pytest.mark.parametrize("table", QUIZZES.values(), ids=QUIZZES)
def test_a_quiz_is_one_scale_of_its_points(table):
    dataset = load(table, None, DataOptions())
    np.testing.assert_array_equal(dataset.responses.category_matrix(), RIGHT)
    assert dataset.scales is None


def test_with_a_key_the_answers_count_and_not_their_points_too():
    responses = read(QUIZZES["ZipGrade"], key={f"Stu{k}": "A" for k in range(1, 9)})
    np.testing.assert_array_equal(responses.category_matrix(), RIGHT)


RANKS = np.random.default_rng(2).permuted(np.tile(np.arange(5), (N, 1)), axis=1)
TICKS = np.random.default_rng(1).integers(2, size=(N, 4))
OTHERS = {
    "a ranking with gaps": block(
        "rank_{}", np.where(np.eye(N, 5), 5, RANKS), [1, 2, 3, 4, 5, None]
    ),
    "ticks as yes and no": block(
        "Did you (choose all applicable) [thing {}]", TICKS, ["No", "Yes"]
    ),
    "sums": {
        "Odd item sum": RATED[:, ::2].sum(axis=1) + 3,
        "Even item sum": RATED[:, 1::2].sum(axis=1) + 3,
    },
    "a page that is quickly read": {
        **block("TIME00{}", ratings(3, 3, 40)),
        "TIME004": draw(1, 2, 3, 4, 5),
    },
}


@pytest.mark.parametrize("others", OTHERS.values(), ids=OTHERS)
def test_other_columns_beside_worded_items_are_left_out(others):
    table = frame(block("I found the part number {} easy to use", RATED), others)
    np.testing.assert_array_equal(read(table).ticked, RATED)


def test_surveymonkey_rows_may_recur_under_another_question(tmp_path):
    rows = ["Han Solo", "R2 D2", "Yoda", "C-3P0", "Leia", "Luke"]
    labels = [
        "Very unfavorably",
        "Somewhat unfavorably",
        "Neutral",
        "Somewhat favorably",
        "Very favorably",
    ]
    answers = np.where(np.eye(N, 6), -1, RATED)
    lines = [["RespondentID", "Whom have you seen?", *[""] * 5, "How do you view them?", *[""] * 5]]
    lines.append(["", *rows, *rows])
    for k, own in enumerate(answers):
        seen = [name * (k % (j + 2) == 0) for j, name in enumerate(rows)]
        lines.append([str(900 + k), *seen, *([*labels, "Unfamiliar (N/A)"][x] for x in own)])
    (path := tmp_path / "r.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    responses = read(path)
    np.testing.assert_array_equal(responses.ticked, answers)
    assert responses.names[0] == "How do you view them? [Han Solo]"


@pytest.mark.parametrize(
    "footer", ["% correct" + ",52%" * 8, "Item mean" + ",0.52" * 8, ",,,,,,,Control avg,0.81"]
)
def test_sums_below_the_data_are_no_respondents(tmp_path, footer):
    table = frame({"id": [f"p{k}" for k in range(N)]}, block("q{}", RIGHT, [0, 1]))
    (path := tmp_path / "r.csv").write_text(table.write_csv() + footer + "\n")
    np.testing.assert_array_equal(read(path).category_matrix(), RIGHT)


@pytest.mark.parametrize("name", ["subno", "students", "Subject No.", "Q00ID", "ppt"])
def test_a_first_column_of_numbered_people_is_the_id(name):
    numbers = np.random.default_rng(0).permutation(N) + 1
    assert read(frame({name: numbers}, block("q{}", RATED))).id_column().to_list() == [*numbers]
    groups = frame({name: numbers % 9}, block("q{}", RATED))
    assert read(groups, columns="q1..q6").id_column()[-1] == N


@pytest.mark.parametrize("later", ["phq{}_6m", "phq{}_12_weeks", "phq{}_2", "phq{}_v2"])
def test_follow_ups_are_not_pooled_with_the_baseline(later):
    with pytest.raises(InputError, match="several occasions"):
        read(frame(block("phq{}", RATED), block(later, RATED[::-1])))


def test_an_empty_column_follows_its_neighbours_when_their_scale_is_split():
    second = ratings(1, 6)
    named = block("phq{}", ratings(2, 6, 4)), block("Q1_{}", RATED), {"Q3": [None] * N}
    table = frame(*named, {f"Q{k + 4}": second[:, k] + 1 for k in range(6)})
    assert len(robirt.score(table, method="eap", scales=robirt.inspect(table)).items.traits) == 3


def test_short_background_questions_do_not_join_a_worded_scale():
    asked = ("Are you employed?", "Do you work in a large firm?", "Have you ever had a pet?")
    others = {text: draw(k, 0, 1) for k, text in enumerate(asked)}
    table = frame(
        others, block("Would you talk of the matter {}?", ratings(0, 6, 3), ["No", "Maybe", "Yes"])
    )
    assert list(drafted(table, "role")) == table.columns[3:]


def test_questions_with_labels_of_their_own_are_drafted():
    formats = (
        ["Low", "Moderate", "High"],
        ["Never", "Sometimes", "Often"],
        ["Poor", "Fair", "Good"],
    )
    answers = ratings(0, 3, 3)
    table = frame(
        *(block(f"How is the {own[0]} one?", answers[:, [j]], own) for j, own in enumerate(formats))
    )
    assert list(drafted(table, "categories").values()) == ["|".join(own) for own in formats]


def test_lists_of_answers_in_a_cell_get_their_remedy():
    with pytest.raises(InputError, match="raw hold lists of answers"):
        read(pl.DataFrame({"id": range(N), "raw": [",".join(map(str, row)) for row in RATED]}))


def written(tmp_path, content):
    (path := tmp_path / "r.csv").write_text(content, encoding="utf-8")
    return path


PEOPLE = {"id": [f"p{k}" for k in range(N)]}
EXAM = frame(PEOPLE, block("q{}", RIGHT, [0, 1])).write_csv()
MARGINS = [
    EXAM + "Mittelwert" + ",0.52" * 8 + "\nStreuung" + ",0.49" * 8,
    EXAM + "Maximum points" + ",1" * 8,
    EXAM + f"({N} rows)",
    EXAM + "Exported:,3 March\nBy:,admin",
    EXAM.replace("\n", "\nOut of" + ",1" * 8 + "\n", 1),
    *(
        frame(PEOPLE, options("q{}")).write_csv().replace("\n", f"\n{label}{',A' * 8}\n", 1)
        for label in ("Lösung", "MASTER KEY", "Correct option")
    ),
]


@pytest.mark.parametrize("content", MARGINS, ids=range(len(MARGINS)))
def test_statistics_full_marks_and_keys_are_no_respondents(tmp_path, content):
    np.testing.assert_array_equal(read(written(tmp_path, content)).category_matrix(), RIGHT)


@pytest.mark.parametrize(
    "table",
    [
        interleaved(options("Response {}"), block("Right answer {}", RIGHT * 0, ["A"])),
        interleaved(options("Answer {}", "Option {}"), block("Auto Score {}", RIGHT, [0, 2])),
    ],
    ids=["Moodle", "Blackboard"],
)
def test_reports_of_responses_are_marked(tmp_path, table):
    responses = read(written(tmp_path, table.write_csv()))
    np.testing.assert_array_equal(responses.category_matrix(), RIGHT)


STRINGS = ["".join(map(str, row)) for row in ratings(1, 12, 2)]


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "{answers} P{k:03}"),
        ("", "{k:04}{answers}"),
        ("", "{k}\t{answers}"),
        ("", "Lee, J{k:<5}{answers}"),
        ("id,form,resp\n", "{k},A,{answers}"),
        ("&INST\nNI=12 ; items, all scored\n&END\nEND NAMES\n", "P{k:03} {answers}"),
    ],
)
def test_strings_of_answers_in_other_places(tmp_path, start, line):
    lines = (line.format(k=k, answers=answers) + "\n" for k, answers in enumerate(STRINGS))
    responses = by_draft(written(tmp_path, start + "".join(lines)))
    np.testing.assert_array_equal(responses.ticked, ratings(1, 12, 2))
    assert str(N - 1) in responses.id_column()[-1]


def objects(answers, write=json.dumps):
    return [write({f"Q{j}": x for j, x in enumerate(row)}) for row in answers.tolist()]


def test_json_under_any_name_and_in_several_columns():
    table = frame(PEOPLE, {"mood": objects(RATED), "grit": objects(RATED[::-1], str)})
    responses = read(table)
    np.testing.assert_array_equal(responses.ticked, np.hstack([RATED, RATED[::-1]]))
    assert responses.names[5:7] == ("mood_Q5", "grit_Q0")


def test_json_beside_the_items_is_left_alone():
    table = frame(block("q{}", RATED), {"screen": objects(RATED[:, :3])})
    np.testing.assert_array_equal(read(table).ticked, RATED)


@pytest.mark.parametrize(
    ("corner", "item", "person"),
    [("Aufgabe", "A{}", "S{}"), ("", "phq{}", "Student {}"), ("Item", "{}", "{}")],
)
def test_transposed_tables(tmp_path, corner, item, person):
    names = {corner: [item.format(j + 1) for j in range(6)]}
    content = frame(names, block(person, RATED.T)).write_csv()
    np.testing.assert_array_equal(by_draft(written(tmp_path, content)).ticked, RATED)


def in_rows(answers, *headings, **others):
    person, item = np.indices(answers.shape).reshape(2, -1)
    columns = dict(zip(headings, (person + 1, item + 1, answers.ravel()), strict=True))
    return pl.DataFrame(columns | others)


@pytest.mark.parametrize(
    ("table", "truth", "remedy"),
    [
        (in_rows(RATED, "subject", "trial", "rating"), RATED, "--long 'subject,trial,rating'"),
        (in_rows(RATED, "Person", "Frage", "Antwort"), RATED, "--long 'Person,Frage,Antwort'"),
        (in_rows(RATED, "who", "item", "resp"), RATED, "--id"),
        (
            in_rows(
                np.where(RIGHT, 2, 3 + RIGHT[::-1]), "id", "item", "resp", correct=RIGHT.ravel()
            ),
            RIGHT,
            "--long 'id,item,correct'",
        ),
        (
            pl.concat(in_rows(RATED, "id", "item", "resp", wave=wave) for wave in (1, 2)),
            np.vstack([RATED, RATED]),
            "--occasion wave",
        ),
    ],
)
def test_a_layout_in_doubt_stops_a_run_and_goes_into_the_draft(table, truth, remedy):
    with pytest.raises(InputError, match=remedy):
        read(table)
    assert remedy in robirt.inspect(table).doubts[0]
    np.testing.assert_array_equal(by_draft(table).ticked, truth)


def test_free_text_and_measurements_among_long_data_are_left_out():
    others = {"remark": [f"text {k}" for k in range(N)], "born": draw(0, *range(1950, 2000))}
    table = frame(PEOPLE, block("q{}", RATED), others).cast(pl.String).unpivot(index="id")
    np.testing.assert_array_equal(read(table).ticked, RATED)


def test_previews_in_long_data_count_in_nothing():
    channel = np.repeat(np.where(np.arange(N) < 40, "preview", "anonymous"), 6)
    responses = read(in_rows(RATED, "id", "item", "resp", DistributionChannel=channel))
    np.testing.assert_array_equal(responses.weights, np.arange(N) >= 40)
    assert responses.extra["response_type"].to_list() == ["preview"] * 40 + [None] * (N - 40)


def test_two_columns_of_long_numbers_are_no_strings(tmp_path):
    table = frame(block("q{}", RATED[:, :2], [0.125, 0.25, 0.375, 0.5, 0.625]))
    responses = read(written(tmp_path, table.write_csv()))
    np.testing.assert_array_equal(responses.ticked, RATED[:, :2])


@pytest.mark.parametrize(
    "table",
    [
        frame(block("q{}", RATED), block("q{}_bin", RATED, [0, 0, 0, 1, 1])),
        frame(block("q{}", RATED), block("Zq{}", RATED, [-1.8, -0.9, 0, 0.9, 1.8])),
        frame(block("q{}", RATED), block("q{}_label", RATED, AGREE)),
        frame(block("q{}", RATED, ["nie", "kaum", "mal", "oft", "stets"]), block("q{}_n", RATED)),
    ],
)
def test_an_item_and_its_recoded_copy_count_once(table):
    np.testing.assert_array_equal(read(table).ticked, RATED)


def under(*header, cells):
    rows = [*header, *([f"p{k}", *own] for k, own in enumerate(cells))]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


TEXTS = [f"I like the thing {letter} a lot" for letter in "abcdef"]
NUMBERS = np.array([1, 2, 3, 4, 5, ""])[UNRATED]
TICKED = np.where(UNRATED[:, :, None] == np.arange(5), AGREE, "").reshape(N, -1)
TWO_ROWS = {
    "a grid": under(["respondent_id", "How far?", *[""] * 5], ["", *TEXTS], cells=NUMBERS),
    "one word": under(["Befragten-ID", *TEXTS], ["", *["Antwort"] * 6], cells=NUMBERS),
    "numbers": under(["id", *TEXTS], ["", *range(1, 7)], cells=NUMBERS),
    "a stem": under(["No", "Item number", *[""] * 5], ["", *range(1, 7)], cells=NUMBERS),
    "a column per option": under(
        ["Respondent ID", *(cell for text in TEXTS for cell in (text, "", "", "", ""))],
        ["", *AGREE * 6],
        cells=TICKED,
    ),
}


@pytest.mark.parametrize("content", TWO_ROWS.values(), ids=TWO_ROWS)
def test_a_second_header_row_over_answers_with_blanks(tmp_path, content):
    responses = read(written(tmp_path, content))
    np.testing.assert_array_equal(responses.ticked, UNRATED)


def test_branches_that_pandas_renamed_are_merged():
    is_first = np.arange(N)[:, None] % 2 == 0
    codes = [1, 2, 3, 4, 5, None]
    one, other = np.where(is_first, RATED, -1), np.where(is_first, -1, RATED)
    table = frame(block("q{}", one, codes), block("q{}.1", other, codes))
    np.testing.assert_array_equal(read(table).ticked, RATED)


@pytest.mark.parametrize("column", [{"direction": ["+", "-"]}, {"dimension": ["Verbal", "Math"]}])
def test_an_item_tables_words_for_keying_or_traits_are_not_passed_over(column):
    with pytest.raises(InputError, match="may belong to the items' model"):
        robirt.read_items({"item": ["a", "b"], "a": [1, 2], "b": [0, 1], **column})


def test_a_first_respondent_who_skips_one_item_and_counts_up_is_kept(tmp_path):
    answers = np.vstack([np.arange(-1, 5), RATED])
    content = frame(block("q{}", answers, [1, 2, 3, 4, 5, None])).write_csv()
    np.testing.assert_array_equal(read(written(tmp_path, content)).ticked, answers)


def test_a_key_above_the_header_is_no_header(tmp_path):
    path = written(tmp_path, "Key" + ",A" * 8 + "\n" + frame(PEOPLE, options("q{}")).write_csv())
    with pytest.raises(InputError, match=r"answers to q1, q2.*--key"):
        read(path)


def test_a_unit_of_two_items_is_not_lost_beside_partial_credit():
    marks = np.column_stack([RIGHT[:, :6], RIGHT[:, 6] + RIGHT[:, 7]])
    units = [f"R{unit}Q0{k}" for unit, size in ((40, 4), (77, 3)) for k in range(size)]
    last = pl.DataFrame(ratings(1, 2, 2), ["R236Q01", "R236Q02"], orient="row")
    draft = robirt.inspect(pl.DataFrame(marks, units, orient="row").hstack(last))
    assert draft.to_polars().filter(role="item").height == 9


def test_the_occasion_is_no_item_beside_worded_names():
    moods = pl.DataFrame(
        RATED + 1, ["sad", "tense", "upset", "weary", "afraid", "low"], orient="row"
    )
    data = moods.select(pl.Series("time", np.arange(N) % 5 + 1), pl.all())
    assert robirt.inspect(data).to_polars().filter(role="item")["item"].to_list() == moods.columns
