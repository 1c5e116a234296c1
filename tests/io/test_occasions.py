"""Repeated rows, ids of several columns, and repeated measures."""

import numpy as np
import pytest

from robirt import InputError, RobirtWarning, score, screen
from robirt.io import read_table
from robirt.options import DataOptions

CODED = [[0, 1, 4], [1, 1, 3], [2, -1, 3], [4, 3, 0]]
STACKED = "id,wave,q1,q2,q3\na,pre,1,2,5\na,post,2,2,4\nb,pre,3,,4\nb,post,5,4,1\n"
LONG = "id,item,resp,wave\n" + "".join(
    f"{id_},q{j},{answer},{wave}\n"
    for id_, wave, *answers in (line.split(",") for line in STACKED.split()[1:])
    for j, answer in enumerate(answers, 1)
    if answer
)


def wide(pattern):
    names = [pattern.format(k=k, tag=tag) for tag in ("pre", "post") for k in (1, 2, 3)]
    return f"id,{','.join(names)}\na,1,2,5,2,2,4\nb,3,,4,5,4,1\n"


@pytest.mark.parametrize(
    ("content", "occasion"),
    [
        (STACKED, "wave"),
        (LONG, "wave"),
        *((wide(p), "pre,post") for p in ("q{k}_{tag}", "{tag}_q{k}", "q{k}{tag}", "{tag}Q{k}")),
    ],
)
def test_occasions_in_any_layout_are_rows_with_the_same_id(read, save, likert, content, occasion):
    responses = read(content, likert, occasion=occasion).responses
    assert responses.ticked.tolist() == CODED
    assert responses.ids.to_list() == ["a", "a", "b", "b"]
    assert responses.extra.to_series().to_list() == ["pre", "post"] * 2
    typed = read_table(save(content), DataOptions(occasion=occasion))
    assert typed[:, :2].rows() == [(id_, wave) for id_ in "ab" for wave in ("pre", "post")]


def test_an_occasion_that_no_column_has_is_refused(read):
    with pytest.raises(InputError, match=r"occasion\(s\) later"):
        read(wide("q{k}_{tag}"), occasion="pre,post,later")


@pytest.mark.parametrize("content", [STACKED, LONG])
def test_an_id_of_several_columns_also_matches_times(read, save, likert, content):
    times = save(
        "wave,id,q1,q2,q3\npost,b,4,4,4\npre,b,3,3,3\npost,a,2,2,2\npre,a,1,1,1\n", "t.csv"
    )
    responses = read(content, likert, id="id,wave", times=times).responses
    assert responses.ids.to_list() == ["a/pre", "a/post", "b/pre", "b/post"]
    assert responses.ticked.tolist() == CODED
    np.testing.assert_array_equal(responses.times[:, 0], [1, 2, 3, 4])
    by_occasion = read(content, likert, occasion="wave", times=times).responses
    np.testing.assert_array_equal(by_occasion.times[:, 0], [1, 2, 3, 4])


def test_a_part_of_the_id_is_no_item(read):
    content = "k1,k2,q1,q2,q3\n1,1,1,2,5\n1,2,2,2,4\n2,1,3,,4\n2,2,5,4,1\n"
    assert read(content, id="k1,k2", columns="2..5").responses.names == ("q1", "q2", "q3")


def test_the_column_that_separates_repeats_is_named(read, likert):
    with pytest.raises(InputError, match=r"5 row\(s\) repeat.*--occasion wave.*--id id,wave"):
        read(LONG, likert)
    with pytest.warns(RobirtWarning, match="--occasion wave"):
        read(STACKED, likert)


def test_the_same_answer_on_another_occasion_is_no_copy(read, likert):
    with pytest.raises(InputError, match="'day' tells them apart"):
        read("id,item,resp,day\na,q1,5,1\na,q2,1,1\na,q1,5,2\n", likert)


def test_copies_of_a_row_count_once(read, likert):
    with pytest.warns(RobirtWarning, match=r"11 row\(s\) repeat an id and item, all identical"):
        responses = read(LONG + LONG.partition("\n")[2], likert, occasion="wave").responses
    assert responses.ticked.tolist() == CODED


def test_an_id_typed_in_two_ways_is_pointed_out(read, likert):
    with pytest.warns(RobirtWarning, match="differ only in spelling, such as 'ann' and 'Ann'"):
        read("id,item,resp\nann,q1,5\nAnn,q2,1\nann,q3,1\n", likert)


@pytest.mark.parametrize("task", [score, screen])
def test_results_show_the_occasion(save, likert, task):
    table = task(save(STACKED), likert, occasion="wave").to_polars()
    assert table.select("id", "wave").rows() == [(i, w) for i in "ab" for w in ("pre", "post")]
