"""What the paper scripts share: their arguments, the published values, and their output."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import robirt

HERE = Path(__file__).parent


def parser(description, replications):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--replications", type=int, default=replications)
    arguments.add_argument("--output", type=Path, default=HERE / "output", help="a folder")
    return arguments


def make_items(model, slopes, thresholds, c=0.0, d=1.0):
    rows = enumerate(zip(slopes, thresholds, strict=True), 1)
    return robirt.ItemTable(
        [robirt.Item.from_thresholds(f"q{j}", model, a, b, c, d) for j, (a, b) in rows]
    )


def published(name, keys):
    """A paper's tables with one row per cell: ``keys``, ``theta``, and ``paper`` as printed."""
    path = HERE / "published" / f"{name}.csv"
    table = pl.read_csv(path, comment_prefix="#", infer_schema=False).cast(keys)
    cells = table.unpivot(index=list(keys), variable_name="theta", value_name="paper")
    return cells.cast({"theta": float})


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))


class Output:
    """Writes tables and figures into a folder, and prints the short tables."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, name, table):
        table.write_csv(self.folder / f"{name}.csv", float_precision=4)

    def show(self, name, title, table):
        self.save(name, table)
        layout = pl.Config(
            tbl_formatting="ASCII_MARKDOWN",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
            tbl_rows=-1,
            tbl_cols=-1,
            tbl_width_chars=200,
            fmt_str_lengths=60,
            float_precision=3,
        )
        with layout:
            print(f"\n{title} ({name}.csv)\n{table}")

    def figure(self, name, figure):
        figure.savefig(self.folder / f"{name}.png", dpi=150)
