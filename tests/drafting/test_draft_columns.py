"""The draft finds the items, scales and order of exports, and reads back to the same scores."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import robirt
from robirt import InputError, RobirtWarning
from robirt.cli import main
from robirt.io import load
from robirt.options import DataOptions

from shared_data import shared
from surveys import AGREE, OFTEN, N, block, drafted, draw, frame, qualtrics, ratings

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

ANSWERS = ratings(0, 6)
TICKS = np.random.default_rng(1).integers(2, size=(N, 4))
RANKS = np.random.default_rng(2).permuted(np.tile(np.arange(4), (N, 1)), axis=1)
OTHERS = {
    "REDCap checkboxes": block("race___{}", TICKS, [0, 1]),
    "REDCap labels": block("Race (choice={})", TICKS, ["Unchecked", "Checked"]),
    "ticks or blanks": block("Q7_{}", TICKS, [None, 1]),
    "ranking": block("Q8_{}", RANKS),
    "demographics": {"age": draw(1, *range(18, 70)), "Education": draw(2, 1, 2, 3, 4, 5)},
    "questions": {
        "What is your highest level of education?": draw(1, 1, 2, 3, 4, 5),
        "3. Marital status": draw(2, 1, 2, 3, 4, 5),
        "4. Do you own a phone?": draw(3, "Yes", "No"),
        "5. Any comments?": [f"remark {k}" for k in range(N)],
    },
    "scores": {"mood_total": ANSWERS.sum(1).tolist(), "mood_mean": ANSWERS.mean(1).tolist()},
    "SoSci": {"LASTPAGE": draw(1, 3, 4, 5), **block("TIME00{}", ratings(3, 4, 9))},
    "LimeSurvey": {"lastpage": draw(1, 1, 5), **block("groupTime{}", ratings(3, 3, 9))},
}


@pytest.mark.parametrize("others", OTHERS.values(), ids=OTHERS)
def test_other_columns_are_left_out_without_a_question(others):
    responses = load(frame(block("mood_{}", ANSWERS), others), None, DataOptions()).responses
    np.testing.assert_array_equal(responses.ticked, ANSWERS)


def test_numbered_questions_are_known_by_their_text(tmp_path):
    answers = np.column_stack([ANSWERS, ratings(1, 2)])
    texts = {"Q7": "What is your gender? - Selected Choice", "Q8": "Highest education"}
    path = qualtrics(tmp_path / "r.csv", frame(block("Q{}", answers)), texts)
    np.testing.assert_array_equal(load(path, None, DataOptions()).responses.ticked, ANSWERS)


def test_numbered_questions_with_ranges_of_their_own_are_asked_about():
    table = frame(block("Q1_{}", ANSWERS), {f"Q{k}": draw(k, *range(1, k + 1)) for k in (2, 3, 7)})
    with pytest.raises(InputError, match="unclear whether Q2, Q3, Q7"):
        robirt.score(table)
    assert list(drafted(table, "role")) == table.columns[:6]


@pytest.mark.parametrize(
    ("first", "second", "scales"),
    [
        ("phq{}", "gad{}", ["phq", "gad"]),
        ("phq9_q{}", "gad7_q{}", ["phq9", "gad7"]),
        ("PHQ[SQ00{}]", "GAD[SQ00{}]", ["PHQ", "GAD"]),
    ],
)
def test_two_instruments_are_two_scales(first, second, scales):
    table = frame(block(first, ANSWERS), block(second, ratings(1, 4)))
    assert list(robirt.score(table, method="eap").items.traits) == scales
    assert len(robirt.score(table, method="eap", one_scale=True).items.traits) == 1


@pytest.mark.parametrize("correlation", [0.6, 1.0])
def test_blocks_without_names_are_one_scale_only_if_they_measure_one_trait(correlation):
    x, y = np.random.default_rng(9).normal(size=(2, N))
    other = correlation * x + (1 - correlation**2) ** 0.5 * y
    table = frame(
        block("Q1_{}", ratings(0, 6, trait=x)), block("Q2_{}", ratings(1, 6, trait=other))
    )
    draft = robirt.inspect(table)
    assert set(draft.to_polars()["scale"]) == ({None} if correlation == 1 else {"Q1", "Q2"})
    assert len(draft.doubts) == (correlation < 1)


def test_interleaved_scales_and_their_reversals_are_drafted():
    answers = np.stack([ratings(k, 6, n=600) for k in range(3)], axis=2).reshape(600, 18)
    answers[:, [4, 8]] = 4 - answers[:, [4, 8]]
    book = robirt.inspect(frame(block("i{}", answers))).to_polars()
    assert book["scale"].to_list() == book["scale"].unique(maintain_order=True).to_list() * 6
    assert book.filter(reverse=1)["item"].to_list() == ["i5", "i9"]


@pytest.mark.parametrize(
    "patterns",
    [("pre{}", "post{}"), ("phq{}_t1", "phq{}_t2"), ("W1_q{}", "W2_q{}"), ("q{}", "q{}_post")],
)
def test_occasions_are_neither_pooled_nor_standardized_in_silence(patterns):
    table = frame(block(patterns[0], ANSWERS), block(patterns[1], ratings(1, 6)))
    with pytest.raises(InputError, match="same items on several occasions"):
        robirt.score(table)
    with pytest.warns(RobirtWarning, match="hides any change"):
        load(table, None, DataOptions(scales=robirt.inspect(table)))


def shown_order(path, **options):
    responses = load(path, None, DataOptions(**options)).responses
    return responses.columns.reshape(N, -1)


@pytest.mark.parametrize("form", ["numbers", "texts", "split"])
def test_the_display_order_of_a_grid_is_the_order(tmp_path, form):
    texts = {f"Q1_{k}": f"How much? - row {k}" for k in range(1, 5)}
    order = block("Q1_DO_{}", RANKS.argsort(axis=1))
    if form != "split":
        prefix = "row " * (form == "texts")
        order = {"Q1_DO": ["|".join(f"{prefix}{k + 1}" for k in row) for row in RANKS]}
    table = frame(block("Q1_{}", ANSWERS[:, :4]), order, block("Q2_{}", ANSWERS[:, 3:]))
    path = qualtrics(tmp_path / "r.csv", table, texts)
    expected = np.hstack([RANKS, np.tile([4, 5, 6], (N, 1))])
    np.testing.assert_array_equal(shown_order(path), expected)
    np.testing.assert_array_equal(shown_order(path, scales=robirt.inspect(path)), expected)


def test_blocks_move_with_the_order_within_them(tmp_path):
    first = np.array(draw(0, True, False))
    order = {
        "mood_DO": ["3|1|2"] * N,
        "FL_4_DO": np.where(first, "Mood|Life", "Life|Mood").tolist(),
    }
    table = frame(block("mood_{}", ANSWERS[:, :3]), block("life_{}", ANSWERS[:, 3:]), order)
    expected = np.where(first[:, None], [2, 0, 1, 3, 4, 5], [3, 4, 5, 2, 0, 1])
    np.testing.assert_array_equal(shown_order(qualtrics(tmp_path / "r.csv", table)), expected)


@pytest.fixture
def export(tmp_path):
    mood, seconds = ratings(1, 5, 4), np.random.default_rng(3).lognormal(3, 0.3, (2, N)).round(2)
    life = np.column_stack([ANSWERS[:, :5], 4 - ANSWERS[:, 5]])
    mood[::25, 2] = -1
    table = frame(
        block("life_{}", life, AGREE),
        {"life_7": draw(0, *["Agree"] * 9, "Neutral"), "Q5_Page Submit": seconds[0].tolist()},
        block("mood_{}", mood, [*OFTEN, "-99"]),
        {"Q9_Page Submit": seconds[1].tolist(), "Q9_Click Count": draw(0, 5, 6, 7)},
        {"Q10": draw(1, "Male", "Female")},
    )
    texts = {"life_7": "Life - Please select Agree for this item", "life_1": "=My life is good"}
    return qualtrics(tmp_path / "export.csv", table, texts)


@pytest.mark.parametrize("name", ["codebook.csv", "codebook.xlsx"])
def test_two_commands_score_an_export_as_all_the_options_would(export, tmp_path, capsys, name):
    book, scores = tmp_path / name, tmp_path / "scores.csv"
    assert main(["inspect", str(export), "-o", str(book)]) == 0
    said = capsys.readouterr().err
    assert "2 doubt(s)" in said and "-99" in said and "life_7" in said and "row 3" in said
    assert main(["score", str(export), "--scales", str(book), "-o", str(scores)]) == 0
    told = {
        "item": [f"life_{k}" for k in range(1, 7)] + [f"mood_{k}" for k in range(1, 6)],
        "scale": ["life"] * 6 + ["mood"] * 5,
        "categories": ["|".join(AGREE)] * 6 + ["|".join(OFTEN)] * 5,
    }
    options = {"reverse": "life_6", "missing": -99, "instructed": "life_7=Agree", "times": export}
    expected = robirt.score(export, scales=told, **options).to_polars()
    np.testing.assert_allclose(pl.read_csv(scores)["theta"], expected["theta"], atol=1e-9)


def test_the_draft_of_a_draft_is_itself_without_doubts(export):
    first = robirt.inspect(export)
    second = robirt.inspect(export, scales=first.to_pandas())
    assert not second.doubts
    assert second.to_polars().drop("note").equals(first.to_polars().drop("note"))


def test_a_run_without_a_codebook_accepts_the_draft_and_its_model_repeats_it(export, tmp_path):
    options = {"missing": -99, "instructed": "life_7=Agree", "reverse": "life_6"}
    draft, plain = robirt.inspect(export, **options), robirt.score(export, **options)
    assert not draft.doubts
    assert robirt.score(export, scales=draft).to_polars().equals(plain.to_polars())
    robirt.save_model(plain, tmp_path / "model.json")
    again = robirt.score(export, tmp_path / "model.json", instructed="life_7=Agree")
    assert again.to_polars().equals(plain.to_polars())


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_fill_the_draft(tmp_path, write):
    truth, codes = ANSWERS.copy(), [9, 2, 4, 5, 8, 6]
    truth[::15, 0] = -1
    table = pd.DataFrame(block("v{}", truth, codes) | {"v7": draw(0, 1, 2, 3, 4)})
    labels = dict(zip(codes, [*AGREE, "Don't know"], strict=True))
    path = tmp_path / f"r.{write.__name__[-3:]}"
    write(
        table,
        path,
        column_labels=[*(f"Statement {k}" for k in range(6)), "Level of education"],
        variable_value_labels=dict.fromkeys(table.columns[:6], labels),
    )
    draft = robirt.inspect(path)
    first = draft.to_polars().row(0, named=True)
    assert first["categories"].startswith("9=Strongly disagree|2=Disagree|") and not draft.doubts
    assert (first["missing"], first["text"]) == ("6", "Statement 0")
    for options in (DataOptions(), DataOptions(scales=draft)):
        np.testing.assert_array_equal(load(path, None, options).responses.ticked, truth)


def test_a_key_and_the_id_go_into_the_draft():
    options = np.where(ratings(0, 8, 2), "B", np.array(draw(0, "A", "C", "D"))[:, None])
    table = frame(
        {"seat": list(range(N))}, block("q{}", np.arange(N * 8).reshape(N, 8), options.ravel())
    )
    told = {
        "id": "seat",
        "key": dict.fromkeys(table.columns[1:], "B") | {"q8": "B|C"},
        "pretest": "q1",
    }
    again = robirt.score(table, method="eap", scales=robirt.inspect(table, **told))
    assert again.to_polars().equals(robirt.score(table, method="eap", **told).to_polars())


@pytest.mark.parametrize("name", ["interoception", "symptoms", "kansas", "mturk", "chess"])
def test_real_scales_raise_no_doubt(name):
    folder = shared(f"real/{name}")
    assert not robirt.inspect(folder / "responses.csv", scales=folder / "scales.csv").doubts


def test_options_in_the_draft_need_only_their_key():
    right = ratings(0, 6, 2)
    table = frame(block("q{}", right * 2 + (1 - right) * TICKS[:, :1], ["A", "B", "C"]))
    book = robirt.inspect(table).to_polars().with_columns(key=pl.lit("C"))
    responses = load(table, None, DataOptions(scales=book)).responses
    np.testing.assert_array_equal(responses.category_matrix(), right)


def test_a_file_without_items_still_gets_a_draft():
    draft = robirt.inspect(frame(OTHERS["demographics"]))
    assert draft.to_polars()["role"].to_list() == ["ignore", "ignore"]
    assert "looks like an item" in str(draft)


def test_reversed_copies_and_companion_columns_are_left_out():
    parts = [block("Q{}A", ANSWERS), block("Q{}E", np.arange(N * 6).reshape(N, 6) * 7)]
    names = [name for pair in zip(*parts, strict=True) for name in pair]
    table = frame(*parts)[names].with_columns(Q2A_r=6 - pl.col("Q2A"))
    np.testing.assert_array_equal(load(table, None, DataOptions()).responses.ticked, ANSWERS)


def test_questions_headed_by_their_wording_stand_beside_a_grid():
    table = frame(
        {"How many siblings do you have?": draw(0, 0, 1, 2, 3)},
        block("I feel calm on day {} of the week", ANSWERS),
        block("How often? [symptom {}]", ratings(1, 4, 4), OFTEN),
    )
    scales = drafted(table, "scale")
    assert list(scales) == table.columns[1:] and len(set(scales.values())) == 2


def test_long_data_get_their_scales_and_leave_out_background_rows():
    table = frame(block("phq{}", ANSWERS), block("gad{}", ratings(1, 4)), {"sex": draw(0, 1, 2)})
    long = table.with_row_index("id").unpivot(index="id", variable_name="item")
    assert list(drafted(long, "scale").values()) == ["phq"] * 6 + ["gad"] * 4


@pytest.mark.parametrize("pattern", ["attn{}", "time{}", "SC{}", "dem{}", "q{}_score"])
def test_a_scale_is_kept_whatever_its_name_suggests(pattern):
    table = frame(block("mood{}", ANSWERS), block(pattern, ratings(1, 5)))
    assert list(drafted(table, "role")) == table.columns


def test_a_row_of_a_grid_may_be_named_like_a_background_question():
    table = pl.DataFrame(
        ANSWERS, ["Family", "Work", "Income", "Health", "Home", "Fun"], orient="row"
    )
    assert list(drafted(table, "role")) == table.columns


def test_signs_under_key_are_not_taken_for_right_answers():
    book = {"item": ["q1", "q2", "q3"], "scale": ["A"] * 3, "key": [1, -1, 1]}
    with pytest.raises(InputError, match="'key' may mark reversed items"):
        load(frame(block("q{}", ANSWERS)), None, DataOptions(scales=book))
