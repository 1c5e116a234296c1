"""A run equals the run with its draft, and a codebook or saved model needs no option repeated."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt import InputError, RobirtWarning
from robirt.io.responses import batches

from surveys import N, block, drafted, draw, frame, ratings

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

ANSWERS = ratings(0, 8)
TURNED = np.where(np.isin(np.arange(8), [1, 4]), 4 - ANSWERS, ANSWERS)
IDS = {"id": [f"p{k}" for k in range(N)]}
SURVEY = frame(IDS, block("q{}", TURNED), {"group": draw(1, "a", "b")})
RUNS = {
    "score": lambda **o: robirt.score(SURVEY, sums=True, **o),
    "screen": lambda **o: robirt.screen(SURVEY, **o),
    "calibrate": lambda **o: robirt.calibrate(SURVEY, robust=False, **o),
    "estimate": lambda **o: robirt.estimate(SURVEY, by="group", robust=False, **o),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_the_drafts_reversals_are_accepted(run):
    with pytest.warns(RobirtWarning, match="run against their scale: q2, q5. They were reversed"):
        bare = run().to_polars()
    assert_frame_equal(bare, run(scales=robirt.inspect(SURVEY)).to_polars(), check_exact=True)


def test_reversals_reach_a_file_that_is_read_in_batches(tmp_path, monkeypatch):
    SURVEY.write_csv(path := tmp_path / "r.csv")
    monkeypatch.setattr(batches, "HELD_BYTES", 1)
    parts = robirt.score_batches(path, method="eap", sums=True)
    sums = pl.concat(part.to_polars() for part in parts)["sum"]
    np.testing.assert_allclose(sums, (ANSWERS + 1).sum(axis=1))


def test_reverse_none_keeps_negative_slopes():
    items = robirt.calibrate(SURVEY, robust=False, reverse="none").items
    assert [item.name for item in items if item.slope < 0] == ["q2", "q5"]


@pytest.mark.parametrize("seed", range(4))
def test_with_half_each_way_the_first_item_is_drafted_as_forward(seed):
    answers = ratings(seed, 10)
    answers[:, 1::2] = 4 - answers[:, 1::2]
    table = frame(block("q{}", answers))
    assert list(drafted(table, "reverse").values()) == [0, 1] * 5
    with pytest.raises(InputError, match="q2, q4, q6, q8, q10 run against"):
        robirt.score(table)


def test_reversals_are_drafted_for_labels_whose_order_is_open():
    table = frame(block("q{}", TURNED, ["nie", "selten", "manchmal", "oft", "immer"]))
    assert [name for name, mark in drafted(table, "reverse").items() if mark] == ["q2", "q5"]


WIDE = frame(IDS, block("q{}", ANSWERS))
LONG = WIDE.unpivot(index="id").rename({"id": "who", "variable": "asked", "value": "said"})
VISITS = WIDE.with_columns(id=pl.int_range(N) // 2, stage=pl.int_range(N) % 2)
LAYOUTS = {
    "header": ("," * 8 + "\na,b,c,d,e,f,g,h,i\n" + WIDE.write_csv(), {"header": 3}),
    "no header": (WIDE.write_csv(include_header=False), {"header": "none"}),
    "long": (LONG.write_csv(), {"long": ["who", "asked", "said"]}),
    "occasion": (VISITS.write_csv(), {"occasion": "stage"}),
    "ids": (VISITS.write_csv(), {"id": "id,stage"}),
    "occasions in names": (
        frame(IDS, block("q{}_a", ANSWERS), block("q{}_b", ratings(1, 8))).write_csv(),
        {"occasion": "a,b"},
    ),
    "transposed": (
        WIDE.drop("id").transpose(include_header=True, column_names=IDS["id"]).write_csv(),
        {"transposed": True},
    ),
    "span": (
        "".join(f"{k:04}7{''.join(map(str, row))}9\n" for k, row in enumerate(ANSWERS)),
        {"answer_span": "6..13"},
    ),
}


@pytest.mark.parametrize(("text", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_codebook_keeps_the_layout(tmp_path, text, options):
    (path := tmp_path / "r.csv").write_text(text)
    robirt.inspect(path, **options).to_polars().write_csv(book := tmp_path / "codebook.csv")
    expected = robirt.score(path, method="eap", **options).to_polars()
    found = robirt.score(path, method="eap", scales=book).to_polars()
    assert_frame_equal(found, expected, abs_tol=0.005)
    assert_frame_equal(
        *(robirt.inspect(path, **given).to_polars().filter(role="layout")
          for given in (options, {"scales": book}))
    )  # fmt: skip
    if "occasion" in options:
        assert len(robirt.change(path, scales=book, robust=False).to_polars()) == len(found) // 2


def test_an_option_overrules_the_codebooks_layout(tmp_path):
    WIDE.write_csv(path := tmp_path / "r.csv")
    book = {"item": ["q1", "q2", "q3", "(header)"], "role": [*["item"] * 3, "layout"]}
    book["key"] = ["", "", "", "5"]
    assert len(robirt.score(path, method="eap", scales=book, header=1).theta) == N
    book["key"][-1] = "1.0"
    assert len(robirt.score(path, method="eap", scales=book).theta) == N
    book["item"][-1] = "(heading)"
    with pytest.raises(InputError, match="a layout row has one of header"):
        robirt.score(path, scales=book)


@pytest.mark.parametrize("saved_by", ["calibrate", "score"])
def test_a_saved_model_keeps_the_rules_for_blanks(tmp_path, saved_by):
    answers = ratings(0, 12, 2).astype(float)
    answers[:40, 3] = answers[20:60, 9:] = np.nan
    rules, path = {"omitted": "wrong", "not_reached": "ignore"}, tmp_path / "m.json"
    items = robirt.calibrate(answers, robust=False).items
    if saved_by == "calibrate":
        made = robirt.calibrate(answers, robust=False, **rules)
    else:
        made = robirt.score(answers, items.table, "eap", **rules)
    robirt.save_model(made, path)

    def theta(given, model=path, **options):
        return robirt.score(given, model, "eap", **options).theta

    wrong = answers.copy()
    wrong[:40, 3] = 0
    by_hand = theta(wrong, made.items.table)
    np.testing.assert_allclose(theta(answers), by_hand)
    np.testing.assert_allclose(robirt.Scorer(path, "eap")(answers).theta, by_hand)
    np.testing.assert_allclose(theta(answers, omitted="ignore"), theta(answers, made.items.table))
    np.testing.assert_allclose(theta(answers, not_reached="wrong"), theta(np.nan_to_num(answers)))
