"""Answers with a known truth, to be dressed as one export or another."""

import numpy as np
import polars as pl

import robirt
from robirt.io import load
from robirt.options import DataOptions

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
OFTEN = ["Not at all", "Several days", "More than half the days", "Nearly every day"]
N = 300


def ratings(seed, length, n_codes=5, n=N, trait=None):
    """Graded answers from 0, on a trait of their own unless one is given."""
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=n) if trait is None else trait
    felt = trait[:, None] + np.linspace(-0.4, 0.4, length) + rng.logistic(size=(n, length)) / 1.9
    return np.digitize(felt, np.linspace(-2.2, 2.2, n_codes + 1)[1:-1])


RATED, RIGHT = ratings(0, 6), ratings(1, 8, 2)
UNRATED = np.where(np.random.default_rng(4).random(RATED.shape) < 0.08, -1, RATED)


def block(pattern, answers, codes=None):
    """Columns named by the ``pattern`` and numbered from 1. The ``codes`` begin at 1 by default."""
    cells = answers + 1 if codes is None else np.array(codes)[answers]
    return {pattern.format(j + 1): column.tolist() for j, column in enumerate(cells.T)}


def draw(seed, *values, n=N):
    return [values[k] for k in np.random.default_rng(seed).integers(len(values), size=n)]


def frame(*parts):
    return pl.DataFrame({name: cells for part in parts for name, cells in part.items()})


def qualtrics(path, table, texts=None):
    """With the three header rows and the leading columns of an export."""
    own = {
        "StartDate": ["2025-03-03 09:00:00"] * len(table),
        "Progress": [100] * len(table),
        "Duration (in seconds)": list(range(200, 200 + len(table))),
        "ResponseId": [f"R_{k}" for k in range(len(table))],
    }
    table = pl.DataFrame(own).hstack(table).cast(pl.String)
    header = {n: [(texts or {}).get(n, n), f'{{"ImportId":"{n}"}}'] for n in table.columns}
    pl.concat([pl.DataFrame(header), table]).write_csv(path)
    return path


def drafted(source, column, role="item", **options):
    """One column of the draft, by name, for the rows with that role."""
    book = robirt.inspect(source, **options).to_polars().filter(role=role)
    return dict(zip(book["item"], book[column], strict=True))


def read(source, **options):
    return load(source, None, DataOptions(**options)).responses


def by_draft(source):
    """As the two commands read it: ``inspect``, and then a run with its draft."""
    return read(source, scales=robirt.inspect(source))
