"""The sample that a fit learns from does not depend on the order of the rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from robirt.data import Records, Responses
from robirt.io import load_batches
from robirt.io.responses import batches
from robirt.io.tables import sources
from robirt.model.items import Keying
from robirt.options import DataOptions

NAMES, KEYINGS = tuple("abcd"), (Keying((0, 1, 2)),) * 4
RNG = np.random.default_rng(0)
TICKS = RNG.integers(-1, 3, (3000, 4), np.int8)  # so few patterns that most rows have twins
TIMES = np.where(RNG.random(TICKS.shape) < 0.1, np.nan, RNG.integers(1, 4, TICKS.shape))
POSITIONS = RNG.permuted(np.tile(np.arange(1, 5), (3000, 1)), axis=1)
AS_GIVEN, SHUFFLED = np.arange(3000), RNG.permutation(3000)


def dense(rows, timed=True):
    return Responses(NAMES, KEYINGS, TICKS[rows], times=TIMES[rows] if timed else None)


def sparse(rows, timed=True, ordered=True):
    person, item = np.repeat(AS_GIVEN, 4), POSITIONS[rows].argsort(axis=1).ravel()
    given = TICKS[rows][person, item] >= 0
    person, item = person[given], item[given]
    times = TIMES[rows][person, item] if timed else None
    records = Records(3000, person, item, TICKS[rows][person, item], times, own_order=True)
    return Responses.from_records(NAMES, KEYINGS, records, ordered=ordered)


def assert_same(first, second):
    for part in ("ticked", "starts", "columns", "times"):
        assert_array_equal(getattr(first, part), getattr(second, part))


@pytest.mark.parametrize("most", [1, 700, 3000, 10**9])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("form", [dense, sparse, lambda *both: sparse(*both, ordered=False)])
def test_row_order_changes_nothing(form, timed, most):
    first, second = (form(rows, timed).representative(most) for rows in (AS_GIVEN, SHUFFLED))
    assert len(first) == min(most, 3000)
    assert_same(first, second)
    assert_same(first.sample(100), second.sample(100))
    assert_same(first.representative(100), second.representative(100))
    assert_same(first.representative(most), first)


def test_rows_keep_their_ids_and_larger_samples_include_smaller_ones():
    small, large = (dense(AS_GIVEN).representative(most) for most in (200, 900))
    assert_array_equal(large.ticked, TICKS[large.id_column().to_numpy() - 1])
    assert set(small.id_column()) < set(large.id_column())


@pytest.mark.parametrize("timed", [False, True])
def test_identical_rows_keep_their_share(timed):
    ticks = TICKS.copy()
    ticks[SHUFFLED[:900]] = 2
    drawn = replace(dense(AS_GIVEN, timed), ticked=ticks).representative(500)
    assert abs((drawn.ticked == 2).all(axis=1).sum() - (ticks == 2).all(axis=1).sum() / 6) <= 3


def test_an_unknown_order_of_the_items_changes_nothing():
    given = replace(dense(AS_GIVEN), ordered=False)
    turned = replace(
        given, names=NAMES[::-1], ticked=TICKS[:, ::-1].copy(), times=TIMES[:, ::-1].copy()
    )
    first, second = given.representative(500), turned.representative(500)
    assert_array_equal(first.ticked, second.ticked[:, ::-1])
    assert_array_equal(first.times, second.times[:, ::-1])
    listed = sparse(AS_GIVEN, timed=False, ordered=False).representative(500)
    assert_array_equal(listed.ticked_matrix(), dense(AS_GIVEN, False).representative(500).ticked)


@pytest.mark.parametrize("beside", [(), ("times",), ("times", "positions")])
def test_a_streamed_file_gives_the_sample_of_a_held_one(tmp_path, monkeypatch, beside):
    def opened(rows, name):
        tables = {"r": np.where(TICKS < 0, np.nan, TICKS), "times": TIMES, "positions": POSITIONS}
        paths = {part: tmp_path / f"{name}-{part}.parquet" for part in tables}
        for part, values in tables.items():
            frame = pl.DataFrame(values[rows], NAMES, orient="row", nan_to_null=True)
            frame.write_parquet(paths[part], row_group_size=500)
        options = DataOptions(columns=list(NAMES), **{part: paths[part] for part in beside})
        return load_batches(paths["r"], None, options)

    held = opened(AS_GIVEN, "held")
    monkeypatch.setattr(batches, "HELD_BYTES", 1000)
    monkeypatch.setattr(batches, "_POOL_CELLS", 2000)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 2000)
    streamed = opened(SHUFFLED, "streamed")
    assert held.held is not None and streamed.held is None and streamed.n_batches > 2
    for most in (300, 40, 1200, 5000):
        drawn = streamed.representative(most).responses
        assert_same(drawn, held.representative(most).responses)
        assert_array_equal(drawn.ticked_matrix(), TICKS[SHUFFLED][drawn.id_column().to_numpy() - 1])
