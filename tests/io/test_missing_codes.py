"""A code may mean no answer on one scale and be an answer on another."""

from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

from robirt import InputError, Item, ItemTable, RobirtWarning

SCALES = {"phq": ["p1", "p2", "p3"], "swls": ["s1", "s2", "s3"]}


def survey(code=7, top=7, share=0.15):
    """The code is 1% of the answers to phq, from 0 to 3. ``top`` is that share of those to swls."""
    rng = np.random.default_rng(0)
    phq = rng.choice([0, 1, 2, 3, code], (3, 1000), p=[0.39, 0.3, 0.2, 0.1, 0.01])
    swls = np.where(rng.random((3, 1000)) < share, top, rng.integers(1, top, (3, 1000)))
    return pl.DataFrame(dict(zip(SCALES["phq"] + SCALES["swls"], [*phq, *swls], strict=True)))


def assert_only_refusals_are_blank(responses, frame, code):
    refused = (frame.to_numpy() == code) & (np.arange(6) < 3)
    np.testing.assert_array_equal(responses.ticked < 0, refused)


@pytest.mark.parametrize(("code", "top"), [(7, 7), (9, 10)])
def test_a_common_code_stays_where_it_is_plainly_a_category(read, code, top):
    frame = survey(code, top)
    with pytest.warns(RobirtWarning, match="kept as an answer on swls"):
        data = read(frame, scales=SCALES, missing=[-99, code])
    assert_only_refusals_are_blank(data.responses, frame, code)


@pytest.mark.parametrize("stated", [False, True])
def test_an_item_table_says_which_scale_has_the_category(read, stated):
    items = ItemTable(
        [Item.from_thresholds(n, "grm", 1, range(3), scale="phq") for n in SCALES["phq"]]
        + [Item.from_thresholds(n, "grm", 1, range(6), scale="swls") for n in SCALES["swls"]]
    )
    frame = survey(share=0.01).with_columns(pl.col(SCALES["phq"]).replace(0, 4))
    if stated:
        items = read(frame, items, scales=codebook()).items
    with nullcontext() if stated else pytest.warns(RobirtWarning, match="have 7 categories"):
        assert_only_refusals_are_blank(read(frame, items, missing=7).responses, frame, 7)


def codebook():
    names = SCALES["phq"] + SCALES["swls"]
    return {
        "item": names,
        "scale": ["phq"] * 3 + ["swls"] * 3,
        "missing": ["7|Refused"] * 3 + [""] * 3,
    }


def test_the_codebook_gives_each_item_its_own_codes(read):
    frame = survey(share=0.01)
    assert_only_refusals_are_blank(read(frame, scales=codebook()).responses, frame, 7)


def test_a_code_in_doubt_is_asked_about(read):
    with pytest.raises(InputError, match=r"may be an answer on swls.*'missing' column"):
        read(survey(share=0.03), scales=SCALES, missing=7)


def test_a_code_as_rare_as_elsewhere_is_missing_with_a_warning(read):
    frame = survey(8, 8, share=0.01)
    with pytest.warns(RobirtWarning, match="Read 8 as no answer on swls"):
        responses = read(frame, scales=SCALES, missing=8).responses
    np.testing.assert_array_equal(responses.ticked < 0, frame.to_numpy() == 8)
