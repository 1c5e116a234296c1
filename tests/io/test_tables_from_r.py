"""Item tables as R mirt and TAM write them give those programs' scores, or are refused."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError, read_items

FOLDER = Path(__file__).with_name("from_r")
ANSWERS = pl.read_csv(FOLDER / "answers.csv")
EAP = pl.read_csv(FOLDER / "eap.csv")
# The tables that cannot say whether their items are graded.
MODELS = {"mirt_pcm_irt": "pcm", "mirt_gpcmirt": "gpcm"}
# The first mixes graded and partial-credit rows with nothing to tell them apart, and TAM leaves
# the guessing out of the second.
INCOMPLETE = {"mirt_mixed_irt", "tam_3pl_irt"}
TABLES = sorted({p.stem for p in FOLDER.glob("[mt]*_*.csv")} - INCOMPLETE)


@pytest.mark.parametrize("name", TABLES)
def test_scores_are_the_programs_own(name):
    scores = robirt.score(ANSWERS, FOLDER / f"{name}.csv", "eap", model=MODELS.get(name))
    expected = EAP[name.removesuffix("_irt")]
    np.testing.assert_allclose(scores.theta[: len(expected)], expected, atol=2e-3)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("other_*.csv")), ids=lambda path: path.stem)
def test_other_models_are_refused(path):
    with pytest.raises(InputError, match=r"'logS'|'t1'|nominal|no known layout|no header"):
        read_items(path)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("thr4", 1.5), ("logS", 0), ("slip", 0.1), ("link", "probit"), ("type", "GPCM"), ("d1", 1)],
)
def test_a_column_that_may_change_the_model_is_named(column, cell):
    with pytest.raises(InputError, match=f"'{column}' may belong"):
        read_items({"item": ["x"], "model": "grm", "a": 1, "b1": 0, "b2": 1, column: cell})


def test_columns_that_describe_the_items_are_passed_over():
    table = {"item": ["x"], "a": 1.2, "b": 0.5}
    others = ["se_a", "b.SE", "SE(b)", "Infit MNSQ", "s_x2_p", "N", "item_order", "note_year"]
    described = table | dict.fromkeys(others, 3) | {"author": "Ann", "empty": None}
    assert read_items(described) == read_items(table)


def test_a_rating_scale_that_could_be_either_model_is_asked_about():
    table = {"item": ["x", "y"], "a1": [1, 1], "b1": [1, 1], "b2": [-1, -1], "c": [0, 0.5]}
    with pytest.raises(InputError, match="--model rsm or --model grsm"):
        read_items(table)
    assert read_items(table, model="grsm")["y"].intercepts == (1.5, -0.5)
    assert read_items(table, model="rsm")["y"].intercepts == (-0.5, 1.5)


def test_few_respondents_cannot_tell_a_variance():
    table, few = FOLDER / "mirt_rasch.csv", ANSWERS.head(5)
    for attempt in (lambda: robirt.score(few, table), lambda: robirt.Scorer(table, "eap")):
        with pytest.raises(InputError, match=r"no variance.*--prior"):
            attempt()
    assert np.isfinite(robirt.score(few, table, "wle").theta).all()
    printed = robirt.score(few, FOLDER / "mirt_rasch_printed.txt", "eap")
    given = robirt.score(few, table, "eap", prior=(0, printed.items.trait_sd[0]))
    for scores in (printed, given):
        np.testing.assert_allclose(scores.theta, EAP["mirt_rasch"][:5], atol=2e-3)


def test_a_written_table_keeps_its_variance_known_or_unknown(tmp_path):
    robirt.write_items(robirt.random_items(6, model="rasch"), tmp_path / "known.csv")
    robirt.Scorer(tmp_path / "known.csv")
    for name in ("unknown.csv", "unknown.json"):
        robirt.write_items(read_items(FOLDER / "tam_pcm.csv"), tmp_path / name)
        with pytest.raises(InputError, match="no variance"):
            robirt.Scorer(tmp_path / name)


def test_careless_respondents_do_not_shrink_the_variance():
    table = read_items(FOLDER / "tam_pcm.csv")
    longer = robirt.ItemTable(
        [
            robirt.Item(f"{i.name}_{k}", "pcm", i.slopes, i.intercepts)
            for k in range(4)
            for i in table
        ]
    )
    answers = robirt.simulate(longer.with_prior((0.5, 1.6)), 800, seed=1).to_polars().drop("id")
    codes = answers.to_numpy(writable=True)
    codes[:200] = np.random.default_rng(1).integers(codes.min(), codes.max() + 1, codes[:200].shape)
    steps = {f"b{k + 1}": [item.thresholds[k] for item in longer] for k in range(3)}
    bare = {"item": longer.names, "model": ["pcm"] * len(longer), **steps}
    robust, plain = (robirt.score(codes, bare, method).items for method in ("mixture", "eap"))
    assert robust.trait_sd[0] == pytest.approx(1.6, abs=0.15)
    assert plain.trait_sd[0] < 1.4
