"""Item tables and saved models, read and written."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from robirt import InputError, Item, read_items, write_items
from robirt.model.items import Keying
from robirt.model.model import Model
from robirt.model.provenance import Provenance, Settings

VERSION_1 = Path(__file__).with_name("model_version_1.json")


def numbers(item):
    return [*item.slopes, *item.intercepts, item.lower, item.upper]


@pytest.mark.parametrize(
    ("content", "model", "expected"),
    [
        ("item,a,b\nx,2,0.5", "2pl", [2, -1, 0, 1]),
        ("item,a,b,c,d\nx,2,0.5,0.2,0.9", "4pl", [2, -1, 0.2, 0.9]),
        ("item,model,b\nx,Rasch,0.5", "rasch", [1, -0.5, 0, 1]),
        ('"",a,b,g,u\nx,2,0.5,0.2,1', "3pl", [2, -1, 0.2, 1]),
        ('"",a1,d,g,u\nx,2,0.9,0.2,1', "3pl", [2, 0.9, 0.2, 1]),
        ('"",a1,d,g,u,d1,d2\nx,2,NA,NA,NA,1,-1', "grm", [2, 1, -1, 0, 1]),
        ('"",Gussng,Dffclt,Dscrmn\nx,0.2,0.5,2', "3pl", [2, -1, 0.2, 1]),
        ('"",Catgr.1,Catgr.2,Dscrmn\nx,1,-1,2', "gpcm", [2, -2, 2, 0, 1]),
        ("id,cats,model,par.1,par.2,par.3\nx,2,DRM,2,0.5,0.2", "3pl", [2, -1, 0.2, 1]),
        ("id,model,a,cb1,cb2,cb3,NCAT\nx,GR,2,-1,0,0,3", "grm", [2, 2, 0, 0, 1]),
        ("alphaj,bj,c1,c2\n2,0.5,1,-1", "grm", [2, 1, -3, 0, 1]),
        ("lambdaj,delta1,delta2\n0.5,1,-1", "gpcm", [1, -1.5, 0.5, 0, 1]),
        ("item,model,a1,a2,d1,d2\nx,gpcm,1,2,1,3", "gpcm", [1, 2, 1, 2, 0, 1]),
        ("1\tx\t1\t1\t1\t2\t0\t0.9\t2", "3pl", [2, 0.9, 0.5, 1]),
        ("1\tx\t1\t1\t3\t3\t0\t1\t0\t2\t0\t0.5\t1", "gpcm", [2, 1.5, -0.5, 0, 1]),
        ("Bank 3\n\nItem;Model;A;B1;B2\nx;Graded;2,0;\u22120,5;1", "grm", [2, 1, -2, 0, 1]),
    ],
)
def test_layouts_give_hand_worked_parameters(save, content, model, expected):
    (item,) = read_items(save(content))
    assert item.model == model
    assert numbers(item) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,model,a,b1,b2\nx,grm,1,1,0", "row 2.*disordered"),
        ("item,model,a,b1,b2,b3\nx,grm,1,0,,2", "row 2.*lacks a parameter"),
        ("item,model,a,b1,b3\nx,grm,1,0,2", "no column b2"),
        ("item,model,a,b,b1,b2\nx,gpcm,1,0.5,0,2", "both a location and thresholds"),
        ("item,a,b\nx,inf,0", "row 2, column 'a'.*finite"),
        ("item,a,b\nx,1,0\nx,1,1", "row 3.*also in row 2"),
        ("item,a,b,c,d\nx,1,0,0.2,-0.5", "c < d"),
        ("item,b\nx,0", "no slopes"),
        ("item,model,a,b\nx,nominal,1,0", "row 2, column 'model'"),
        ("item,a1,ak0,ak1,ak2,d0,d1,d2\nx,1,0,0.4,2,0,1,1", "nominal"),
        ("item,model,a,cb1,cb2,NCAT\nx,GR,1,0,1,5", "2 thresholds"),
        ("1\tx\t1\t1\t2\t5\t1\t0\t2", "not a complete flexMIRT line"),
        ("item,a,b", "0 rows"),
        ("item,a,b\nx,1,0\ny,2,1\nMean,1.5,0.5", "row 4.*summary row"),
    ],
)
def test_doubtful_tables_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_items(save(content))


def test_a_population_in_the_file_is_kept(save):
    flexmirt = "1\tx\t1\t1\t2\t2\t0.5\t2\n0\tG\t1\t1\t0\t0.25\t1.5\n"
    printed = "$items\n  a1 d\nx  2 0.5\n  g u\nx 0 1\n\n$means\n  F1\n0.25\n\n$cov\n  F1\nF1 1.5\n"
    for content in (flexmirt, printed):
        items = read_items(save(content))
        assert (numbers(items["x"]), items.mean) == ([2, 0.5, 0, 1], (0.25,))
        assert items.covariance == ((1.5,),)


def test_a_mixed_table_takes_a_model_for_each_kind(save):
    items = read_items(save("item,a,b1,b2\nx,1,0,\ny,1,1,0"), model="rasch,gpcm")
    assert [item.model for item in items] == ["rasch", "gpcm"]
    with pytest.raises(InputError, match="--model grm conflicts"):
        read_items(items, model="rasch,grm")


def test_a_scaling_constant_is_applied_once(save):
    items = read_items(save("item,a,b\nx,1,0.5"), scaling=1.7)
    assert numbers(read_items(items, scaling=1.7)["x"]) == [1.7, -0.85, 0, 1]


def test_a_covariance_is_matched_by_name(save):
    table = save("item,a,b,scale\nx,1,0,A\ny,1,0,B")
    items = read_items(table, covariance=save(",B,A\nA,0.5,1\nB,2,\n", "cov.csv"))
    assert items.covariance == ((1, 0.5), (0.5, 2))
    with pytest.raises(InputError, match="names the traits"):
        read_items(table, covariance=save("C,D\n1,0\n0,1\n", "cov.csv"))
    with pytest.raises(InputError, match="is 3 x 3"):
        read_items(table, covariance=np.eye(3))


def test_format_version_1_is_read():
    items = read_items(VERSION_1)
    labels = Keying(("None", "Some", "All"), reverse=True)
    assert items["calm"] == Item.from_thresholds("calm", "grm", 2, [-1, 0.5], 0, 1, "mood", labels)
    assert items["sum"].keying.scored() == [0, 0, 1, 0]
    assert items.covariance == ((1, 0.3), (0.3, 2))
    assert items.provenance == Provenance(Settings({"robust": True}))


def test_newer_or_damaged_models_are_refused(save):
    model = json.loads(VERSION_1.read_text())
    for content, message in [
        (json.dumps(model | {"version": 3}), "version 3.*Upgrade"),
        (json.dumps(model | {"items": [{"name": "x"}]}), "damaged"),
        (VERSION_1.read_text()[:200], "cut off"),
        ("[]", "not a saved model"),
    ]:
        with pytest.raises(InputError, match=message):
            read_items(save(content, "model.json"))


@st.composite
def item_tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    dimensions = draw(st.sampled_from([None, ("general", "a|b")]))
    scaled = not dimensions and draw(st.booleans())
    items = []
    for j in range(draw(st.integers(1, 5))):
        model = draw(st.sampled_from(["rasch", "2pl", "3pl", "4pl", "grm", "pcm", "gpcm"]))
        size = draw(st.integers(2, 4)) if model in ("grm", "pcm", "gpcm") else 2
        codes = draw(st.sampled_from([(9, 2, 4.5, -1), ("None", 'a, "b"', "c|d", "NA")]))
        key = draw(st.sampled_from([None, *codes])) if size == 2 else None
        keying = Keying(codes[: size if key is None else 4], draw(st.booleans()), key)
        slopes = rng.normal(size=2 if dimensions else 1) * draw(st.sampled_from([1, 1, 1, 0]))
        intercepts = np.sort(rng.normal(size=size - 1))[::-1]
        asymptotes = {"3pl": (0.2, 1.0), "4pl": (0.1, 0.9)}.get(model, (0.0, 1.0))
        parameters = tuple(slopes.tolist()), tuple(intercepts.tolist()), *asymptotes
        items.append(Item(f"00{j}", model, *parameters, "AB"[j % 2] if scaled else None, keying))
    table = Model(items, dimensions, provenance=Provenance(Settings({"x": rng.normal()})))
    n, r = len(table.traits), draw(st.sampled_from([None, 0.0, 0.3]))
    return table if r is None else table.with_population(rng.normal(size=n), np.eye(n) * 2 + r)


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(item_tables(), st.sampled_from(["csv", "tsv", "parquet", "xlsx"]))
def test_written_items_read_back(tmp_path, items, suffix):
    write_items(items, tmp_path / "model.json")
    saved = read_items(tmp_path / "model.json")
    assert saved == items

    extra = pl.DataFrame({"item": items.names[::-1], "se_a": 0.1})
    write_items(items, tmp_path / f"items.{suffix}", extra)
    exported = read_items(tmp_path / f"items.{suffix}")
    assert exported.traits == items.traits
    np.testing.assert_allclose(exported.trait_mean, items.trait_mean, atol=1e-7)
    np.testing.assert_allclose(exported.trait_covariance, items.trait_covariance, atol=1e-7)
    for found, item in zip(exported, items, strict=True):
        assert numbers(found) == pytest.approx(numbers(item), rel=1e-6, abs=1e-7)
        assert replace(found, slopes=item.slopes, intercepts=item.intercepts) == item
    with pytest.raises(InputError, match="--scaling"):
        read_items(exported, scaling=1.7)
