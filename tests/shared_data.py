"""Reference data and sample files, which live beside the checkout in ``../shared``."""

import os
from pathlib import Path

import polars as pl
import pytest

SHARED = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def shared(relative):
    """The path of a shared file. Without it the test is skipped, except in CI, where it fails."""
    path = SHARED / relative
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {relative} in ../shared, or in the folder that ROBIRT_SHARED names")
    return path


def reference(name):
    return shared(f"reference/{name}.csv")


def reference_table(name):
    return pl.read_csv(reference(name), infer_schema_length=None)
