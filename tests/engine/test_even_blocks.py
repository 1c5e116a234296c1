import numpy as np
import pytest

from robirt.engine.blocks import ANSWERS_PER_BLOCK, even_blocks


@pytest.mark.parametrize(
    ("n_rows", "row_size", "expected"),
    [(0, 9, 1), (100, 9, 1), (5001, 9, 2), (1733, 60, 4), (3, 50_000, 2), (50_000, 30, 16)],
)
def test_even_blocks_hold_each_row_once(n_rows, row_size, expected):
    rows = [np.arange(n_rows)[own] for own in even_blocks(n_rows, n_rows * row_size, 20_000)]
    assert len(rows) == expected and np.ptp([len(own) for own in rows]) <= 1
    np.testing.assert_array_equal(np.concatenate(rows), np.arange(n_rows))


def test_even_blocks_stay_small():
    blocks = even_blocks(10**6, 30 * 10**6, 20_000)
    assert max(own.stop - own.start for own in blocks) * 30 <= ANSWERS_PER_BLOCK
