"""Checks: how they are declared, marked and placed."""

import numpy as np
import polars as pl
import pytest

from robirt import InputError, RobirtWarning
from robirt.io import load_batches
from robirt.io.responses import batches
from robirt.io.tables import text
from robirt.options import DataOptions

WIDE = "id,q1,q2,q9,q3,use\na,1,2,2,5,yes\nb,,4,4,4,no\nc,3,,,3,Yes\n"
CODEBOOK = """item,scale,role,key
q1,S,,
q2,S,item,
q9,S,Bogus,1|2
q3,S,,
use,,self_report,yes
absent,,ignore,
"""
FAILED = [[0, 0], [1, 1], [-1, 0]]


@pytest.mark.parametrize(
    "instructed", ["q9=1|2,use=yes", ["Q9 = 2.0", "use=YES"], {"q9": [1, 2], "use": "yes"}]
)
@pytest.mark.parametrize(
    "items", [{}, {"columns": "q1..q3"}, {"scales": {"S": ["q1", "q2", "q9", "q3"]}}]
)
def test_checks_are_marked_and_never_items(read, instructed, items):
    responses = read(WIDE, instructed=instructed, **items).responses
    assert responses.names == ("q1", "q2", "q3")
    assert responses.checks.names == ("q9", "use")
    assert responses.checks.failed.tolist() == FAILED
    assert responses.checks.places.tolist() == [[2, 3], [1, 2], [1, 2]]


def test_a_check_leaves_an_item_table_that_has_it(read, likert):
    data = read("id,q1,q2,q3\na,1,2,5\n", likert, instructed="q2=2")
    assert data.items.names == data.responses.names == ("q1", "q3")


def test_the_codebook_gives_roles_and_a_self_report_has_no_place(read, save):
    data = read(WIDE, scales=save(CODEBOOK, "scales.csv"))
    assert data.scales == {"q1": "S", "q2": "S", "q3": "S"}
    assert data.responses.checks.failed.tolist() == FAILED
    assert data.responses.checks.places.tolist() == [[2, -1], [1, -1], [1, -1]]


def test_an_array_has_a_column_for_each_row_of_the_codebook(read):
    book = {"item": ["q1", "c", "q2"], "role": ["", "check", ""], "key": ["", "2", ""]}
    responses = read(np.array([[1, 2, 3], [2, 1, 2]]), scales=book).responses
    assert responses.ticked.tolist() == [[0, 2], [1, 1]]
    assert responses.checks.failed.tolist() == [[0], [1]]


def test_missing_codes_question_texts_and_checks_to_leave_blank(read):
    content = (
        "id,q1,q2,Q7,Q8\nid,Calm,Sad,Tick Agree,Skip this\n"
        + ",".join(['"{""ImportId"":""x""}"'] * 5)
        + "\na,1,2, agree.,\nb,2,1,-99,3\nc,3,3,Never,-99\n"
    )
    checks = read(content, instructed="tick agree=Agree,Q8=", missing=-99).responses.checks
    assert checks.failed.tolist() == [[0, 0], [-1, 1], [1, 0]]


def test_value_labels_can_name_the_answer(read, tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pl.DataFrame({"q1": [1, 2, 3], "q2": [3, 2, 1], "c": [1, 2, 9]})
    labels = {"c": {1: "Agree", 2: "Disagree", 9: "Refused"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    checks = read(tmp_path / "a.sav", instructed="c=agree", missing="Refused").responses.checks
    assert checks.failed.ravel().tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("options", "places"),
    [
        ({"randomized": True}, [-1, -1, -1]),
        ({"positions": "q3,q9,q1,q2"}, [1, 1, 1]),
        ({"positions": "q3,q1,q2"}, [-1, -1, -1]),
        ({"positions": [[2, 3, 1, 4], [1, 2, 4, 3], [1, 2, np.nan, 3]]}, [0, 2, -1]),
    ],
)
def test_places_follow_the_positions(read, options, places):
    checks = read(WIDE, instructed="q9=2", **options).responses.checks
    assert checks.places.ravel().tolist() == places


def test_long_data_have_checks_as_rows_or_as_a_column(read):
    content = (
        "id,item,resp,position,use\n"
        "a,q1,1,3,yes\na,c,2,2,yes\na,q2,2,1,yes\na,q3,3,4,yes\n"
        "b,q1,3,1,no\nb,c,5,4,\nb,q2,,2,\nb,q3,1,3,\nc,q1,2,1,\n"
    )
    responses = read(content, instructed="c=2,use=yes").responses
    assert responses.names == ("q1", "q2", "q3")
    assert responses.checks.failed.tolist() == [[0, 0], [1, 1], [-1, -1]]
    assert responses.checks.places.tolist() == [[1, -1], [2, -1], [-1, -1]]
    unordered = read(content.replace("position", "other"), instructed="c=2").responses
    assert unordered.checks.places.ravel().tolist() == [1, 1, 1]
    with pytest.raises(InputError, match=r"row 11.*more than one value for 'c'"):
        read(content + "a,c,1,5,yes\n", instructed="c=2")


def test_an_expected_answer_that_nobody_gave(read):
    rows = ["1,2,Agree\n", "2,3,Never\n"]
    with pytest.raises(InputError, match=r"column 'c': nobody gave .* 4\..*holds labels"):
        read("q1,q2,c\n" + "".join(rows * 10), instructed="c=4")
    with pytest.warns(RobirtWarning, match="nobody gave the expected answer 'Nevr'"):
        read("q1,q2,c\n" + "".join(rows * 10), instructed="c=Agree|Nevr")
    with pytest.warns(RobirtWarning, match="nobody gave"):  # a few people may all fail
        read("q1,q2,c\n" + "".join(rows), instructed="c=Always")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Bogus", "trap", "row 4, column 'role': 'trap' is no role"),
        ("1|2", "", "row 4, column 'key': the check has no key"),
        ("1|2", '"1,2"', r"row 4, column 'key'.*Separate codes by \|"),
        ("q9", "q8", "no column 'q8' for a check"),
        ("q1,S", "q1,", "row 2, column 'scale': the scale is blank"),
    ],
)
def test_faults_of_the_codebook_are_located(read, save, old, new, message):
    with pytest.raises(InputError, match=message):
        read(WIDE, scales=save(CODEBOOK.replace(old, new), "scales.csv"))


def test_the_option_may_not_contradict_the_codebook(read, save):
    with pytest.raises(InputError, match="given twice"):
        read(WIDE, scales=save(CODEBOOK, "scales.csv"), instructed="q9=5")


def test_batches_give_what_the_whole_file_gives(read, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.integers(1, 4, 600) for name in ("q1", "c", "q2", "q3")})
    frame.with_columns(took=rng.integers(9_000, 9_003, 600)).write_csv(path := tmp_path / "a.csv")
    options = {"instructed": "c=2", "duration": "took"}
    whole = read(path, **options).responses.representative(100)
    monkeypatch.setattr(batches, "HELD_BYTES", 0)
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 1000)
    streamed = load_batches(path, None, DataOptions(**options))
    part = streamed.representative(100).responses
    assert streamed.n_batches > 1
    np.testing.assert_array_equal(part.checks.failed, whole.checks.failed)
    np.testing.assert_array_equal(part.checks.places, whole.checks.places)
    np.testing.assert_array_equal(part.times, whole.times)
