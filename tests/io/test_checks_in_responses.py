"""Checks stay with their respondents, whatever is done to the rows."""

import numpy as np
import pytest

from robirt.data import Checks, Records, Responses
from robirt.data.running import once_per_pattern
from robirt.model.items import Keying

NAMES, KEYINGS = ("a", "b", "c"), (Keying((0, 1)),) * 3


def sample(n_rows):
    rng = np.random.default_rng(0)
    failed = rng.integers(-1, 2, (n_rows, 2), dtype=np.int8)
    checks = Checks(("x", "y"), failed, rng.integers(-1, 4, (n_rows, 2), dtype=np.int32))
    ticked = rng.integers(0, 2, (n_rows, 3), dtype=np.int8)
    return Responses(NAMES, KEYINGS, ticked, checks=checks, pages=("1", "1", "2"))


def test_the_representative_sample_does_not_depend_on_the_order_of_the_rows():
    responses = sample(500)
    shuffled = responses.take(np.random.default_rng(1).permutation(500))
    one, other = responses.representative(100), shuffled.representative(100)
    assert np.array_equal(one.checks.failed, other.checks.failed)
    assert np.array_equal(one.checks.places, other.checks.places)
    assert np.array_equal(one.checks.failed, responses.checks.failed[one.ids.to_numpy() - 1])


def test_rows_with_the_same_answers_keep_their_own_checks():
    responses = sample(3000)
    columns = once_per_pattern(lambda block: {"failed": block.checks.failed}, responses)
    assert np.array_equal(columns["failed"], responses.checks.failed)


@pytest.mark.parametrize("sparse", [False, True])
def test_places_count_only_the_answers_that_remain(sparse):
    person, item = np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 1, 2])
    places = np.array([[2, -1, 3], [1, 0, 2]], np.int32)
    checks = Checks(("x", "y", "z"), np.zeros((2, 3), np.int8), places)
    records = Records(2, person, item, np.array([1, 0, 1, 0, 1], np.int8), None, sparse)
    responses = Responses.from_records(NAMES, KEYINGS, records, checks=checks)
    kept = responses.without(responses.ticked != 1)
    assert kept.checks.places.tolist() == [[1, -1, 2], [0, 0, 1]]
