"""Pages, and times per item, per page or in total, in any unit."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import InputError, RobirtWarning

WIDE = "id,a1,a2,c,b1,b2,b3\nx,1,2,2,3,2,1\ny,3,,1,1,2,3\n"
ITEMS = ["a1", "a2", "b1", "b2", "b3"]
BOOK = {"item": ITEMS, "scale": [*"AABBB"], "page": ["one"] * 2 + ["two"] * 3}
BY_PAGE = [[5, 5, 10, 10, 10], [2, 2, 1, 1, 1]]


def export(*header):
    """Two respondents. In ``T1:name``, T1 stands for the first page's times."""
    cells = {"T1": (10, 4), "T2": (30, 3), "T0": (7, 7), "a2": (2, None), "b3": (2, 2)}
    columns = [heading.partition(":") for heading in header]
    return pl.DataFrame({name or key: cells.get(key, (1, 3)) for key, _, name in columns})


@pytest.mark.parametrize(
    "times",
    [
        "id,two,one\ny,3,4\nx,30,10\n",
        "id,One_time,page two\nx,0:10,0:00:30.0\ny,4,3\n",
        "id,A,B\nx,10,30\ny,4,3\n",
        "id,one_ms,two_ms\nx,10000,30000\ny,4000,3000\n",
        "id,page,seconds\nx,one,10\nx,two,30\ny,two,3\ny,one,4\n",
        [[10, 30], [4, 3]],
    ],
)
def test_a_page_time_is_divided_over_its_items(read, save, times):
    times = save(times, "times.csv") if isinstance(times, str) else times
    responses = read(WIDE, scales=BOOK, times=times).responses
    assert (responses.timed_by, responses.pages) == ("page", tuple(BOOK["page"]))
    assert_allclose(responses.times, BY_PAGE)


def test_items_that_are_left_out_keep_their_share_of_a_page(read):
    responses = read(WIDE, scales=BOOK, columns="a1,a2,b1,b2", times=[[10, 30], [4, 3]]).responses
    assert_allclose(responses.times, np.array(BY_PAGE)[:, :4])


@pytest.mark.parametrize("scales", [None, BOOK])
@pytest.mark.parametrize(
    "header",
    [
        "T0:Q1_Page Submit,a1,a2,T1:Q3_Page Submit,Q3_Click Count,b1,b2,b3,T2:Q5_Page Submit",
        "a1,a2,b1,b2,b3,T1:t_a_Page Submit,T2:t_b_Page.Submit,T0:t_end_Page Submit",
        "T1:a_time_Page Submit,a1,a2,T2:b_time_Page Submit,b1,b2,b3",
    ],
)
def test_qualtrics_timers_follow_their_items_or_carry_their_name(read, header, scales):
    frame = export(*header.split(","))
    responses = read(frame, columns=ITEMS, scales=scales, times=frame).responses
    assert (responses.names, responses.timed_by) == (tuple(ITEMS), "page")
    assert len(set(responses.pages)) == 2
    assert_allclose(responses.times, BY_PAGE)


@pytest.mark.parametrize(
    "header",
    [
        "a1,a2,b1,b2,b3,T1:Q3_Page Submit,T2:Q5_Page Submit",
        "T1:Q3_Page Submit,a1,a2,T2:Q5_Page Submit,b1,b2,b3",
    ],
)
def test_timers_in_doubt_need_the_codebook(read, header):
    frame = export(*header.split(","))
    with pytest.raises(InputError, match=r"unclear which items.*role time and its page"):
        read(frame, scales=BOOK, times=frame)
    timers = {"item": ["Q3_Page Submit", "Q5_Page Submit"], "page": ["one", "two"], "role": "time"}
    book = pl.concat([pl.DataFrame(BOOK), pl.DataFrame(timers)], how="diagonal")
    assert_allclose(read(frame, scales=book).responses.times, BY_PAGE)
    assert read(frame, scales=book, times="none").responses.times is None


def test_times_per_item_among_the_answers(read, save):
    content = "id,q1,q2,q3,q1_rt,q2_rt,q3_rt\nx,1,2,3,4,5,6\ny,3,2,1,6,4,5\n"
    path, copy = save(content), save(content, "copy.csv")
    for options in (
        {"times": str(path)},
        {"times": "q1_rt..q3_rt"},
        {"times": ["q3_rt", "q1_rt", "q2_rt"]},
        {"times": copy, "columns": "q1..q3"},
    ):
        responses = read(path, **options).responses
        assert (responses.names, responses.timed_by) == (("q1", "q2", "q3"), "item")
        assert responses.times.tolist() == [[4, 5, 6], [6, 4, 5]]


def test_answers_are_never_read_as_seconds(read, save, likert):
    content = "q1,q2,q3\n" + "1,2,3\n5,4,2\n" * 10
    path = save(content)
    for times in (path, save(content, "copy.csv"), "q1..q3"):
        with pytest.raises(InputError, match=r"never read as seconds|cannot also be times"):
            read(path, likert, times=times)
    with pytest.raises(InputError, match="never read as seconds"):
        read("a1,a2,a3,b1,b2,b3\n" + "1,2,3,3,2,1\n3,1,2,2,1,3\n" * 10, times="b1..b3")
    with pytest.raises(InputError, match="cannot also be times"):
        read("id,item,resp\na,q1,1\n", likert, times="resp")


def test_a_duration_serves_when_there_are_no_finer_times(read):
    content = "id,q1,q2,q3,took\nx,1,2,3,1:00\ny,3,,1,00:00:09.5\nz,1,1,1,\n"
    responses = read(content, duration="took").responses
    assert responses.timed_by == "total"
    assert_allclose(responses.times, [[20] * 3, [4.75, np.nan, 4.75], [np.nan] * 3])
    finer = read(content, duration="took", times=np.ones((3, 3))).responses
    assert finer.timed_by == "item"
    assert_allclose(finer.durations, [60, 9.5, np.nan])


def test_marks_that_group_thousands(read):
    content = "q1,q2,q3,took\n1,2,3,310\n3,2,1,1 234\n2,2,2,455\n"
    assert read(content, duration="took", time_unit="s").responses.durations[1] == 1234
    with pytest.raises(InputError, match=r"row 3, column 'took'.*decimals or thousands"):
        read(content.replace(" ", "."), duration="took")


def test_durations_keep_their_unit_and_times_do_not(read):
    frame = pd.DataFrame({"q1": [1, 2], "q2": [3, 1], "took": [1.5, 2]})
    responses = read(frame, duration="took", time_unit="min").responses
    assert_allclose(responses.durations, [1.5, 2])
    assert_allclose(responses.times, [[45, 45], [60, 60]])
    frame["took"] = pd.to_timedelta(frame["took"], unit="min")
    assert_allclose(read(frame, duration="took").responses.times, responses.times)


def test_long_data_take_page_times_and_durations(read):
    long = pl.read_csv(WIDE.encode()).unpivot(ITEMS, index="id", variable_name="item")
    long = long.with_columns(took=pl.col("id").replace_strict({"x": 50, "y": 8}))
    times = read(long, scales=BOOK, times=[[10, 30], [4, 3]]).responses.times
    assert_allclose(times, [BY_PAGE[0], [2, np.nan, 1, 1, 1]])
    assert_allclose(read(long, duration="took").responses.times, [[10] * 5, [2, np.nan, 2, 2, 2]])


@pytest.fixture(scope="module")
def exam():
    items = robirt.random_items(20, seed=1)
    simulated = robirt.simulate(items, 200, behaviours="rapid-guessing:0.1:0.5", times=True, seed=2)
    return items, simulated.to_numpy(), np.round(simulated.times * 1000)


def test_milliseconds_are_known_by_their_size(read, exam, caplog):
    items, answers, milliseconds = exam
    with caplog.at_level(logging.INFO, "robirt"):
        times = read(answers, items, times=milliseconds).responses.times
    assert "as milliseconds" in caplog.text
    np.testing.assert_array_equal(times, milliseconds / 1000)
    assert (
        robirt.response_times(milliseconds)
        .to_polars()
        .equals(robirt.response_times(times).to_polars())
    )


def test_a_doubtful_unit_is_asked_for(read, exam):
    items, answers, milliseconds = exam
    doubtful = milliseconds * 600 / np.median(milliseconds)
    with pytest.raises(InputError, match="--time-unit s or --time-unit ms"):
        read(answers, items, times=doubtful)
    with pytest.raises(InputError, match="--time-unit s or --time-unit ms"):
        robirt.response_times(doubtful)
    assert_allclose(
        read(answers, items, times=doubtful, time_unit="ms").responses.times, doubtful / 1000
    )
    with pytest.raises(InputError, match="s, ms or min"):
        read(answers, items, times=doubtful, time_unit="hours")


def test_positions_per_page(read, save):
    positions = save("id,one,two\nx,2,1\ny,1,2\n", "positions.csv")
    book = pl.concat(
        [
            pl.DataFrame(BOOK),
            pl.DataFrame({"item": "c", "page": "two", "role": "check", "key": "2"}),
        ],
        how="diagonal",
    )
    responses = read(WIDE, scales=book, positions=positions, times=[[10, 30], [4, 3]]).responses
    assert responses.ordered and responses.columns.tolist() == [2, 3, 4, 0, 1, 0, 2, 3, 4]
    assert responses.times.tolist() == [10, 10, 10, 5, 5, 2, 1, 1, 1]
    assert responses.checks.places.ravel().tolist() == [0, 1]
    common = read(WIDE, scales=book, positions="two,one", times=[[10, 30], [4, 3]]).responses
    assert common.names == ("b1", "b2", "b3", "a1", "a2") and common.pages[0] == "two"
    assert common.times[0].tolist() == [10, 10, 10, 5, 5]


def test_shuffled_pages(read):
    responses = read(WIDE, scales=BOOK, shuffled_pages=True, instructed="c=2").responses
    assert responses.ordered_within_pages and not responses.ordered
    assert (responses.checks.places == -1).all()
    for options, message in [
        ({"columns": ITEMS}, "needs to know the pages"),
        ({"scales": BOOK, "randomized": True}, "Give one of them"),
        ({"scales": BOOK, "positions": [[1, 2], [2, 1]]}, "--positions records it"),
    ]:
        with pytest.raises(InputError, match=message):
            read(WIDE, shuffled_pages=True, **options)


def test_a_page_without_times_is_named(read):
    with pytest.warns(RobirtWarning, match="no time for the page.*b1, b2, b3"):
        times = read(WIDE, scales=BOOK, times={"one": [10, 4]}).responses.times
    assert np.isnan(times[:, 2:]).all()
