"""Arrays and frames, the choice of columns, and the settling of categories."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from robirt import InputError, Item, ItemTable, RobirtWarning
from robirt.io import Encoder
from robirt.model.model import Model
from robirt.model.provenance import Settings
from robirt.options import DataOptions

FORMS = {
    "float": lambda x: x,
    "float32": lambda x: x.astype("f4"),
    "big-endian": lambda x: x.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "masked": lambda x: np.ma.array(np.nan_to_num(x, nan=77).astype(int), mask=np.isnan(x)),
    "int8": lambda x: np.nan_to_num(x, nan=-99).astype("i1"),
    "polars": lambda x: pl.DataFrame(x, ["q1", "q2", "q3"], orient="row"),
    "polars nulls": lambda x: FORMS["polars"](x).fill_nan(None).cast(pl.Int64),
    "polars text": lambda x: FORMS["polars nulls"](x).cast(pl.String),
    "pandas": lambda x: pd.DataFrame(x, columns=["q1", "q2", "q3"]),
    "pandas nullable": lambda x: FORMS["pandas"](x).astype("Int64"),
    "pandas unnamed": pd.DataFrame,
}


def survey(n=200, columns=("q1", "q2", "q3", "q4"), low=1, high=5):
    rng = np.random.default_rng(0)
    return pl.DataFrame({name: rng.integers(low, high + 1, n) for name in columns})


def categories(data):
    responses = data.responses
    return {n: k.categories for n, k in zip(responses.names, responses.keyings, strict=True)}


@pytest.mark.parametrize("n", [50, 180_000])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_in_memory_gives_the_same_codes(read, likert, form, n):
    truth = np.random.default_rng(1).integers(-1, 5, (n, 3))
    values = np.where(truth < 0, np.nan, truth + 1.0)
    ticked = read(form(values), likert, missing=-99).responses.ticked
    np.testing.assert_array_equal(ticked, truth)
    assert ticked.dtype == np.int8 and ticked.flags.c_contiguous
    values[n - 2, 1] = 6
    with pytest.raises(InputError, match=rf"row {n - 1}, column '(q2|1)': 6 "):
        read(form(values), likert, missing=-99)


@pytest.mark.parametrize("codes", [(9, 2, 4, 5, 8), (-2, -1, 0, 1, 2), (0, 250, 500, 750, 1000.5)])
def test_any_declared_codes_keep_their_order(read, likert, codes):
    truth = np.random.default_rng(2).integers(0, 5, (40, 3))
    values = np.array(codes)[truth]
    np.testing.assert_array_equal(read(values, likert, categories=codes).responses.ticked, truth)
    encoder = Encoder(likert, DataOptions(categories=codes))
    assert encoder(values[0]).responses.ticked.tolist() == [truth[0].tolist()]


@pytest.mark.parametrize("bad", [0, 2.5, np.inf, 257, -255, 1e300])
def test_a_prepared_encoder_checks_each_row(likert, bad):
    encoder = Encoder(likert, DataOptions(categories="1..5", reverse="q2"))
    data = encoder(np.array([1, 2, np.nan]))
    assert data.responses.category_matrix().tolist() == [[0, 3, -1]]
    assert data.items is encoder.items
    with pytest.raises(InputError, match="row 1, column 'q3'"):
        encoder(np.array([1, 2, bad]))
    with pytest.raises(InputError, match="2 columns, but there are 3 items"):
        encoder(np.array([1, 2]))


def test_arrays_need_no_polars_and_files_no_pandas(save):
    script = """
import sys, numpy, robirt, robirt.io, robirt.options
items = robirt.ItemTable([robirt.Item.from_thresholds(n, "2pl", 1, 0) for n in "ab"])
robirt.io.load(numpy.eye(2), items, robirt.options.DataOptions())
assert "polars" not in sys.modules
robirt.io.load(sys.argv[1], items, robirt.options.DataOptions())
assert not {"pandas", "rich", "scipy.stats"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, save("a,b\n0,1\n")]
    assert subprocess.run(command, check=False).returncode == 0


def test_a_pandas_index_is_the_id_and_ordered_categories_are_used(read):
    kind = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"q1": ["high", "low", None], "q2": ["mid"] * 3}, index=list("xyz"))
    responses = read(frame.astype(kind), columns="q1,q2").responses
    assert responses.ids.to_list() == ["x", "y", "z"]
    assert responses.ticked.tolist() == [[2, 1], [0, 1], [-1, 1]]


def test_coding_is_inferred_only_when_one_fits(read, likert):
    assert read([0, 2, 4], likert).responses.ticked.tolist() == [[0, 2, 4]]
    assert read([1, 2, 5], likert).responses.ticked.tolist() == [[0, 1, 4]]
    with pytest.raises(InputError, match="both the codes 0 to 4 and 1 to 5"):
        read([1, 2, 4], likert)
    with pytest.raises(InputError, match="outside this item's codes"):
        read([0, 2, 5], likert)
    with pytest.raises(InputError, match="lists 4 categories"):
        read([1, 2, 4], likert, categories="1,2,3,4")


def test_a_right_wrong_item_does_not_decide_the_coding_of_a_scale(read, likert):
    items = ItemTable([*likert, Item.from_thresholds("x", "2pl", 1, 0)])
    assert read([1, 2, 5, 0], items).responses.ticked.tolist() == [[0, 1, 4, 0]]
    assert read([1, 2, 4, 0], items, categories="1..5").responses.ticked.tolist() == [[0, 1, 3, 0]]
    with pytest.raises(InputError, match="fit both"):
        read([1, 2, 4, 0], items)


def test_labels_may_hold_commas_and_differ_in_case(read):
    content = 'q1,q2\n"Yes, often",none\nNONE,"yes,  often"\nDon\u2019t,N/A\n'
    data = read(content, categories='None,Don\'t,"Yes, often"')
    assert data.responses.ticked.tolist() == [[2, 0], [0, 2], [1, -1]]


def test_truth_values_are_right_and_wrong(read):
    data = read("q1,q2,q3\nTRUE,yes,1\nFALSE,No,0\n", columns="q1..q3")
    assert data.responses.ticked.tolist() == [[1, 1, 1], [0, 0, 0]]


def test_an_unchosen_category_and_a_constant_item_keep_their_places(read):
    frame = survey().with_columns(pl.col("q1").clip(1, 4), pl.col("q2").clip(3, 5), q3=pl.lit(2))
    assert set(categories(read(frame)).values()) == {(1, 2, 3, 4, 5)}


def test_each_scale_and_a_right_wrong_item_have_their_own_categories(read):
    frame = survey().hstack(survey(columns=["r1", "r2"], high=7)).hstack(survey(200, "x", 0, 1))
    data = read(frame, scales={"A": ["q1", "q2", "x"], "B": ["R1", "R2"]})
    five, seven = (*range(1, 6),), (*range(1, 8),)
    assert categories(data) == {"q1": five, "q2": five, "R1": seven, "R2": seven, "x": (0, 1)}
    assert data.scales == {"q1": "A", "q2": "A", "x": "A", "R1": "B", "R2": "B"}
    assert data.declared and not data.keyed


@pytest.mark.parametrize("code", [-99, -1, 9, 99])
def test_an_undeclared_missing_code_stops_calibration(read, code):
    frame = survey(low=0, high=4).with_columns(pl.col("q2").replace({0: code, 1: code, 2: code}))
    with pytest.raises(InputError, match=f"column 'q2': {code} lies apart.*--missing"):
        read(frame)
    assert categories(read(frame, missing=code))["q2"] == (0, 1, 2, 3, 4)


def test_one_stray_code_does_not_lengthen_an_item(read):
    frame = survey()
    frame[7, "q2"] = 6
    with pytest.raises(InputError, match="row 8, column 'q2': 6 is rare"):
        read(frame)


def test_background_columns_are_left_and_named(read, caplog):
    frame = survey().hstack(survey(200, ["Alter"], 18, 70)).hstack(survey(200, ["sex", "mw"], 1, 2))
    with caplog.at_level("INFO", "robirt"):
        data = read(frame.with_row_index("id"))
    assert data.responses.names == ("q1", "q2", "q3", "q4")
    assert "Left out: Alter, sex, mw." in caplog.text
    assert not data.declared


@pytest.mark.parametrize(("name", "high"), [("happy", 5), ("q5", 2)])
def test_a_column_that_may_be_an_item_needs_a_decision(read, name, high):
    with pytest.raises(InputError, match=f"unclear whether {name} .*--columns"):
        read(survey().hstack(survey(200, [name], 1, high)))


def test_odd_answers_within_a_block_are_not_passed_over(read):
    for odd in (pl.col("q2") + 0.5, pl.format("town {}", "q2")):
        with pytest.raises(InputError, match="unclear whether q2 "):
            read(survey().with_columns(q2=odd))


def test_columns_select_pair_or_rename(read, likert):
    content = 'id,"I dig, daily",I sow,I weed\n1,1,2,5\n'
    paired = read(content, likert, columns="I weed,I dig, daily,I sow", reverse="I weed").responses
    assert (paired.names, paired.category_matrix().tolist()) == (("q2", "q3", "q1"), [[0, 1, 0]])
    names = {"I dig, daily": "q3", "i sow": "q1", "I weed": "q2"}
    assert read(content, likert, rename=names).responses.names == ("q3", "q1", "q2")
    assert read("q3,q1\n1,5\n", likert, columns="q1,q3").items.names == ("q1", "q3")
    with pytest.warns(RobirtWarning, match="no column for q2"):
        read("q3,q1\n1,5\n", likert)
    with pytest.raises(InputError, match="cannot be paired"):
        read(content, likert, columns="2,3")
    with pytest.raises(InputError, match="--reverse names q9"):
        read([1, 2, 5], likert, reverse="q9")


def test_fixed_items_keep_their_keying_beside_new_ones(read, likert):
    fixed = read([1, 2, 5], likert, reverse="q1").items
    data = read(survey(), fixed, partial=True, model="gpcm")
    assert data.items == fixed
    assert [k.reverse for k in data.responses.keyings] == [True, False, False, False]


def test_options_are_scored_by_their_key(read, save):
    key = save("Item;Answer\nq1;b\nq2;D\nq3;A\n", "key.csv")
    content = "q1,q2,q3\nB,C,a\nA,D,\nE,d,B\n"
    data = read(content, key=key)
    assert data.responses.category_matrix().tolist() == [[1, 0, 1], [0, 1, -1], [0, 1, 0]]
    assert categories(data)["q3"] == tuple("ABCDE")
    with pytest.raises(InputError, match="row 4, column 'q1': 'X'"):
        read(content.replace("E", "X"), key=key)
    with pytest.raises(InputError, match="unclear whether q3"):
        read(content + content[9:], key={"q1": "B", "q2": "D"})
    with pytest.raises(InputError, match="0 is not one of the categories"):
        read("q1,q2\n0,1\n1,1\n", key={"q1": 1, "q2": 3})


@pytest.mark.parametrize(
    "options",
    [
        {"reverse": "q2"},
        {"reverse": "none"},
        {"categories": "5,4,3,2,1"},
        {"scales": {"q1": "A", "q2": "A", "q3": "B"}},
        {"key": {"q1": 3}},
        {"scaling": 1.7},
        {"model": "gpcm"},
    ],
)
def test_options_that_contradict_a_calibrated_model_are_refused(read, likert, options):
    told = {"reverse": "q1", "categories": "1..5", "scales": dict.fromkeys(likert.names, "A")}
    model = Model.of(read([1, 2, 5], likert, **told).items).with_provenance(settings=Settings())
    assert read([1, 2, 3], model, model="grm", **told).items == model
    with pytest.raises(InputError, match="conflicts with the item table"):
        read([1, 2, 3], model, **options)


def test_a_scales_file_is_read_liberally(read, save):
    lines = "Text,ITEM,Subscale,Reversed\nx,q1,A,yes\ny,q2,a,\nz,q3,B,TRUE\nw,q4,B,0\n"
    data = read(survey(), scales=save(lines, "scales.csv"))
    assert [k.reverse for k in data.responses.keyings] == [True, False, True, False]
    assert list(data.scales.values()) == list("AABB")
    with pytest.raises(InputError, match="row 2, column 'Reversed'"):
        read(survey(), scales=save(lines.replace("yes", "-1"), "scales.csv"))
    with pytest.raises(InputError, match="may mark reversed items"):
        read(survey(), scales=save(lines.replace("Reversed", "keyed"), "scales.csv"))
