"""A model of each format version, with everything that can be learned, still gives its scores."""

from pathlib import Path

import polars as pl
import pytest

import robirt

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", [1])
def test_a_saved_model_scores_as_it_did_when_it_was_written(version):
    table = pl.read_csv(HERE / f"model_version_{version}_scores.csv")
    times = table.select("id", pl.col("^seconds_.*$").name.replace("seconds_", ""))
    scores = robirt.score(table, HERE / f"model_version_{version}_learned.json", times=times)
    assert scores.theta[:, 0] == pytest.approx(table["calm"].to_numpy(), abs=1e-4)
    assert scores.p_aberrant == pytest.approx(table["p_aberrant"].to_numpy(), abs=1e-4)
