"""Rows given as dicts."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import robirt

ITEMS = robirt.random_items(6, 5, reversed=0.3, seed=1)
FRAME = robirt.simulate(ITEMS, 20, missing=0.2, seed=2).to_polars()
SCORER = robirt.Scorer(ITEMS)


def test_a_list_of_dicts_scores_as_the_frame_does():
    expected = SCORER(FRAME).to_polars()
    assert_frame_equal(SCORER(FRAME.to_dicts()).to_polars(), expected)
    assert_frame_equal(
        robirt.score(FRAME.to_dicts(), ITEMS, "eap").to_polars(),
        robirt.score(FRAME, ITEMS, "eap").to_polars(),
    )


def test_the_order_of_keys_and_absent_keys_change_nothing():
    rows = [{k: v for k, v in reversed(row.items()) if v is not None} for row in FRAME.to_dicts()]
    np.testing.assert_array_equal(SCORER(rows).theta, SCORER(FRAME).theta)
    for row, theta in zip(rows, SCORER(FRAME).theta, strict=True):
        assert SCORER(row).theta == pytest.approx([theta], nan_ok=True)
        assert SCORER([row]).theta == pytest.approx([theta], nan_ok=True)


def test_bad_rows_are_named():
    rows = FRAME.to_dicts()
    with pytest.raises(robirt.InputError, match=r"Row 21 .* is a list"):
        SCORER([*rows, [1, 2, 3]])
    with pytest.raises(robirt.InputError, match=r"row 2, column 'q3'"):
        SCORER([rows[0], rows[1] | {"q3": 9}])
