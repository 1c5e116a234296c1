"""Long data, times, positions, folders and data read in batches."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from robirt import InputError, Item, ItemTable, RobirtWarning
from robirt.io import load, load_batches, read_table
from robirt.io.responses import batches
from robirt.io.tables import sources, text
from robirt.options import DataOptions

WIDE = "id,q1,q2,q3\na,1,2,5\nb,3,,4\n"
LONG = "id,item,resp,rt,position,site\nb,q3,4,0,1,y\na,q2,2,7.5,1,x\na,q1,1,,3,x\nb,q1,3,9,2,y\n"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 500)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 400)
    monkeypatch.setattr(batches, "HELD_BYTES", 100)


def test_long_data_keep_times_positions_and_other_columns(read, likert):
    responses = read(LONG + "a,Q3,5,2,2,x\n", likert, extra=["site"]).responses
    assert responses.ids.to_list() == ["b", "a"]
    assert responses.extra["site"].to_list() == ["y", "x"]
    assert responses.ticked_matrix().tolist() == [[2, -1, 3], [0, 1, 4]]
    assert responses.columns.tolist() == [2, 0, 1, 2, 0]
    np.testing.assert_array_equal(responses.times, [0, 9, 7.5, 2, np.nan])


def test_long_data_take_the_order_of_the_table_or_of_appearance(read, save, likert):
    content = LONG.replace("position", "other")
    assert read(content, likert, categories="1..5").responses.names == ("q1", "q2", "q3")
    assert read(content).responses.names == ("q3", "q2", "q1")
    assert read(content, times="none").responses.times is None
    assert not read(content, randomized=True).responses.ordered
    assert read_table(save(content), DataOptions()).row(1) == ("a", None, "2", "1")
    renamed = content.replace("id,item,resp", "who,what,said")
    assert read(renamed, long="who,what,said").responses.ids.to_list() == ["b", "a"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,q2,5,1,4,x", "row 6: id 'a' answers item 'q2' again, after row 3"),
        ("a,q3,-9,1,4,x", r"row 6, column 'resp' \(item 'q3'\): -9"),
        (",q3,5,1,4,x", "row 6, column 'id': the id is blank"),
        ("a,q3,5,-1,4,x", "row 6, column 'rt'"),
        ("a,q3,5,1,,x", "no position"),
        ("id,item,resp,rt,position,site", "row 6.*header is repeated"),
    ],
)
def test_bad_long_data_are_refused(read, likert, row, message):
    with pytest.raises(InputError, match=message):
        read(LONG + row, likert)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_sparse_design_stays_sparse(tmp_path, small_chunks, suffix):
    rng = np.random.default_rng(0)
    items = ItemTable([Item.from_thresholds(f"i{j}", "2pl", 1, 0) for j in range(500)])
    truth = np.full((200, 500), -1)
    for row in truth:
        row[rng.choice(500, 5, replace=False)] = rng.integers(0, 2, 5)
    person, item = rng.permutation(np.argwhere(truth >= 0)).T
    frame = pl.DataFrame(
        {"id": person, "item": [f"i{j}" for j in item], "resp": truth[person, item]}
    )
    getattr(frame, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    responses = load(tmp_path / f"a.{suffix}", items, DataOptions()).responses
    assert responses.ticked.shape == (1000,)
    np.testing.assert_array_equal(responses.ticked_matrix(), truth[responses.ids.cast(int)])


@pytest.mark.parametrize(
    "times",
    [
        "id,q1,q2,q3\na,1.5,0,3\nb,4,NA,1234.5\n",
        "q3;ID;q2;q1\n1.234,5;b;;4\n9;c;9;9\n3;a;0;1,5\n",
        "q1_rt,q2_rt,q3_rt\n1.5,0,3\n4,-99,1234.5\n",
        "id,item,rt\nb,q3,1234.5\nb,q1,4\na,q1,1.5\na,q2,0\na,q3,3\n",
        np.array([[1.5, 0, 3], [4, np.nan, 1234.5]]),
        pd.DataFrame([[1.5, 0, 3], [4, np.nan, 1234.5]], columns=["q1", "q2", "q3"]),
    ],
)
def test_times_are_aligned_by_id_and_name(read, save, likert, times):
    times = save(times, "times.csv") if isinstance(times, str) else times
    responses = read(WIDE, likert, times=times, missing=-99).responses
    np.testing.assert_array_equal(responses.times, [[1.5, 0, 3], [4, np.nan, 1234.5]])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("id,q1,q2,q3\na,1,-2,3\nb,1,2,3\n", "row 2, column 'q2': '-2"),
        ('id,q1,q2,q3\na,1,"1,234",3\nb,1,2,3\n', "decimals or thousands"),
        ("id,q1,q2,q3\nx,1,2,3\ny,1,2,3\n", "none of the respondents' ids"),
        ("id,q1,q2,q3\nb,1,2,3\na,1,2,3\nb,1,2,3\n", "repeats the id 'b'"),
        ("q1,q2,q3\n1,2,3\n", "number of rows"),
        ("q1,q2,q3\n1,2,3\n1,2,3\n1,2,3\n", "number of rows"),
        ("id,x,y\na,1,2\nb,1,2\n", "no column for the items"),
    ],
)
def test_times_that_do_not_fit_are_refused(read, save, likert, times, message):
    with pytest.raises(InputError, match=message):
        read(WIDE, likert, times=save(times, "times.csv"))


def test_respondents_without_times_are_counted(read, save, likert):
    with pytest.warns(RobirtWarning, match="no row for 1 respondent"):
        times = read(WIDE, likert, times=save("id,q1,q2,q3\nb,1,2,3\n", "t.csv")).responses.times
    assert np.isnan(times[0]).all() and times[1].tolist() == [1, 2, 3]


def test_positions_for_everybody_or_for_each(read, save, likert):
    times = [[1, 2, 3], [4, 5, 6]]
    for positions in ("q3,q1,q2", save("item,position\nq1,2\nq2,3\nq3,1\n", "order.csv")):
        responses = read(WIDE, likert, positions=positions, times=times).responses
        assert responses.names == ("q3", "q1", "q2")
        assert (responses.ticked[0].tolist(), responses.times[0].tolist()) == ([4, 0, 1], [3, 1, 2])
    each = save("id,q1,q2,q3\nb,2,,1\na,3,1,2\n", "each.csv")
    responses = read(WIDE, likert, positions=each, times=times).responses
    assert responses.starts.tolist() == [0, 3, 5]
    assert responses.ticked.tolist() == [1, 4, 0, 3, 2]
    assert responses.times.tolist() == [2, 3, 1, 6, 4]


def stored(frame, path):
    if not path.suffix:
        path.mkdir()
        for k, part in enumerate(frame.iter_slices(25)):
            part.write_parquet(path / f"part{k}.parquet")
    else:
        getattr(frame, f"write_{path.suffix[1:]}")(path)
    return path


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "folder"])
def test_batches_equal_the_whole(tmp_path, likert, small_chunks, name, with_ids):
    rng = np.random.default_rng(3)
    truth, seconds = rng.integers(0, 4, (300, 3)), rng.integers(0, 99, (300, 3)) / 2
    truth[-1, 0] = 4  # only the last row shows that the coding starts at 1
    ids = {"id": [f"p{i}" for i in range(300)]} if with_ids else {}
    frame, times = (
        pl.DataFrame(x, likert.names).hstack(pl.DataFrame(ids)) for x in (truth + 1, seconds)
    )
    if with_ids:
        times = pl.concat([times[:150], times[150:].reverse()])
    options = DataOptions(times=stored(times, tmp_path / "times.csv"))
    path = stored(frame, tmp_path / name)
    source, whole = load_batches(path, likert, options), load(path, likert, options).responses
    parts = [pickle.loads(pickle.dumps(batch)).responses for batch in source]
    assert len(parts) > 2 and source.n_rows == 300
    for responses in ([whole], parts):
        np.testing.assert_array_equal(np.concatenate([r.ticked for r in responses]), truth)
        np.testing.assert_array_equal(np.concatenate([r.times for r in responses]), seconds)
        found = pl.concat([r.id_column() for r in responses]).to_list()
        assert found == ids.get("id", list(range(1, 301)))
    drawn, expected = source.sample(40, seed=5).responses, whole.sample(40, seed=5)
    assert drawn.id_column().equals(expected.id_column())
    np.testing.assert_array_equal(drawn.ticked, expected.ticked)


@pytest.mark.parametrize(
    ("name", "place"),
    [("a.csv", "a.csv, row 282"), ("a.parquet", "row 281"), ("folder", "part11.parquet, row 6")],
)
def test_a_late_error_is_found_before_any_batch(tmp_path, likert, small_chunks, name, place):
    values = np.full((300, 3), 5)
    values[280, 1] = 9
    path = stored(pl.DataFrame(values, likert.names), tmp_path / name)
    with pytest.raises(InputError, match=f"{place}, column 'q2': 9"):
        load_batches(path, likert, DataOptions())


def test_a_folder_needs_one_layout(save, likert, tmp_path):
    save(WIDE, "1.csv")
    save(WIDE.replace("q3", "x"), "2.csv")
    with pytest.raises(InputError, match="differ in the columns q3, x"):
        load(tmp_path, likert, DataOptions())
