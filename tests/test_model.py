"""A model is a value: equal, hashed, copied and saved with everything that was fitted."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import robirt
from robirt.model.provenance import Provenance
from robirt.scoring.estimators import ml_estimator

SAVED = Path(__file__).parent / "io" / "model_version_2_learned.json"


@pytest.fixture
def model():
    return robirt.read_items(SAVED)


@pytest.mark.parametrize(
    "part", [{"attention": None}, {"times": None}, {"norms": None}, {"provenance": Provenance()}]
)
def test_every_part_counts_in_equality(model, part):
    again = robirt.read_items(SAVED)
    assert (again, hash(again)) == (model, hash(model))
    assert len({model, again, replace(model, **part), model.table}) == 3


def test_a_model_that_adds_nothing_is_its_table(model):
    assert len({robirt.Model.of(model.table), model.table}) == 1
    assert model.table == robirt.Model.of(model.table)
    assert model.table != model


def test_copies_keep_what_was_fitted(model):
    assert pickle.loads(pickle.dumps(model)) == model
    short = model.select(model.names[:4])
    assert (short.attention, short.times) == (model.attention, model.times)


def test_curve_tables_depend_on_the_items_alone():
    items = robirt.random_items(5, seed=1)
    assert ml_estimator(robirt.Model.of(items).with_provenance(scaling=1.7)) is ml_estimator(items)


def test_items_take_lists_and_numpy_values():
    def table(b, categories):
        keying = robirt.Keying(categories)
        return robirt.ItemTable([robirt.Item.from_thresholds("q1", "2pl", 2, b, keying=keying)])

    same = {table(1.0, (1, 2)), table(np.int64(1), [1, 2]), table(np.float32(1), np.arange(1, 3))}
    assert len(same) == 1


def test_select_names_what_the_table_lacks():
    items = robirt.random_items(3)
    assert items.select("q2").names == ("q2",)
    with pytest.raises(robirt.InputError, match="has no q9"):
        items.select(["q1", "q9"])
