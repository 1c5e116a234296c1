"""The short cut for regular arrays gives what the whole draft gives, or declines."""

import numpy as np
import pytest

from robirt.io.responses.arrays import read_matrix
from robirt.io.responses.regular_arrays import read_regular
from robirt.io.responses.request import Request
from robirt.options import DataOptions


def test_it_agrees_with_the_draft():
    rng, n_read = np.random.default_rng(0), 0
    for _ in range(300):
        low, n_codes, n_rows = rng.integers(-1, 3), rng.integers(1, 9), rng.choice([1, 12, 40, 300])
        shares = rng.dirichlet(np.full(n_codes, 2.0))
        matrix = low + rng.choice(n_codes, (n_rows, rng.integers(1, 9)), p=shares).astype(float)
        matrix[rng.random(matrix.shape) < rng.choice([0, 0.2])] = np.nan
        if (quick := read_regular(matrix)) is not None:
            whole = read_matrix(matrix, Request.of(None, DataOptions()))
            assert quick.responses.names == whole.responses.names
            assert quick.responses.keyings == whole.responses.keyings
            assert (quick.scales, quick.declared, quick.keyed) == (whole.scales, False, False)
            np.testing.assert_array_equal(quick.responses.ticked, whole.responses.ticked)
            n_read += 1
    assert n_read > 40


@pytest.mark.parametrize("gap", [3, np.nan])
@pytest.mark.parametrize("n_rows", [200, 80_000])
@pytest.mark.parametrize("odd", [0, -1, -99, 6, 99, 250, 2.5, np.inf])
def test_one_odd_value_is_left_to_the_draft(odd, n_rows, gap):
    matrix = np.random.default_rng(0).integers(1, 6, (n_rows, 8)).astype(float)
    matrix[-1, 0] = gap
    np.testing.assert_array_equal(read_regular(matrix).responses.ticked + 1, np.nan_to_num(matrix))
    matrix[-1, -1] = odd
    if (odd, n_rows) != (0, 200):  # among the first rows, 0 begins the run
        assert read_regular(matrix) is None
