"""One data set in every layout, given only what a reader has to be told."""

import csv

import numpy as np
import polars as pl
import pytest

from robirt import InputError, score
from robirt.io import load, read_items
from robirt.options import DataOptions

from shared_data import reference, shared

AGREE = "Strongly disagree,Disagree,Neither agree nor disagree,Agree,Strongly agree"
RESPONSES = {
    "clean.csv": {},
    "qualtrics_numeric.csv": {},
    "qualtrics_minus99.csv": {"missing": "-99"},
    "qualtrics_labels.csv": {},
    "qualtrics_utf16.tsv": {},
    "qualtrics_choice_ids.csv": {"columns": "Q1_1..Q1_6", "categories": "9,2,4,5,8"},
    "qualtrics_legacy.csv": {},
    "surveymonkey_matrix.csv": {"columns": "10..15", "categories": AGREE},
    "surveymonkey_single.csv": {"columns": "10-15"},
    "google_forms.csv": {"columns": "2,3,4,5,6,7", "categories": AGREE},
    "redcap_raw.csv": {"missing": "UNK"},
    "redcap_labels.csv": {"columns": "2..7", "categories": AGREE},
    "limesurvey.csv": {"columns": "6..11", "categories": "A1,A2,A3,A4,A5"},
    "irw_long.csv": {},
    "irw_long_shuffled.csv": {},
    "spss.sav": {},
    "stata.dta": {},
    "excel_title_row.xlsx": {},
    "semicolon.csv": {},
    "label_none.csv": {},
}
ITEMS = {
    "clean.csv": {},
    "mirt_slope_intercept.csv": {},
    "mirt_semicolon.csv": {},
    "mirt_console.txt": {},
    "mirt_irtpars.csv": {"model": "grm"},
    "flexmirt-prm.txt": {},
    "irtq.csv": {},
    "irtq_d1702.csv": {"scaling": 1.702},
    "catr.csv": {},
    "promis.csv": {"model": "grm"},
    "promis_no_id.csv": {"model": "grm"},
    "prosetta.csv": {},
    "ltm.csv": {},
    "ltm_irtparam_false.csv": {},
}
NAMES = tuple(f"q{k}" for k in range(1, 7))


def sample(name):
    return shared(f"formats/samples/{name}")


def clean(name):
    with sample(name).open() as file:
        return list(csv.reader(file))[1:]


def clean_answers():
    return {r[0]: [int(cell or 0) - 1 for cell in r[1:]] for r in clean("responses_clean.csv")}


def answers_by_id(responses, order):
    ids = [str(id_)[-3:] for id_ in responses.id_column()]
    ids = ids if responses.ids is not None else [str(100 + int(id_)) for id_ in ids]
    return dict(zip(ids, responses.category_matrix()[:, order].tolist(), strict=True))


@pytest.mark.parametrize(("name", "told"), RESPONSES.items())
def test_response_layouts_hold_the_clean_answers(name, told):
    data = load(sample(f"responses_{name}"), sample("items_clean.csv"), DataOptions(**told))
    order = [data.responses.names.index(name) for name in NAMES]
    assert answers_by_id(data.responses, order) == clean_answers()


@pytest.mark.parametrize(("name", "told"), RESPONSES.items())
def test_item_columns_are_found_without_an_item_table(name, told):
    options = DataOptions(**{**told, "columns": None})
    responses = load(sample(f"responses_{name}"), None, options).responses
    assert len(responses.names) == 6
    order = np.argsort(responses.names) if set(responses.names) == set(NAMES) else slice(None)
    assert answers_by_id(responses, order) == clean_answers()


@pytest.mark.parametrize(("name", "told"), ITEMS.items())
def test_item_layouts_hold_the_clean_parameters(name, told):
    items = load(sample("responses_clean.csv"), sample(f"items_{name}"), DataOptions(**told)).items
    assert items.names == NAMES
    assert {item.model for item in items} == {"grm"}
    expected = [list(map(float, row[2:])) for row in clean("items_clean.csv")]
    np.testing.assert_allclose([(i.slope, *i.thresholds) for i in items], expected, atol=1e-8)


@pytest.mark.parametrize(
    ("responses", "items"),
    [*((r, "clean.csv") for r in RESPONSES), *(("clean.csv", i) for i in ITEMS)],
)
def test_every_sample_gives_the_scores_of_r_mirt(responses, items):
    paths = sample(f"responses_{responses}"), sample(f"items_{items}")
    scores = score(*paths, method="eap", **RESPONSES[responses], **ITEMS[items]).to_polars()
    expected = pl.read_csv(sample("expected_scores.csv"))
    np.testing.assert_allclose(scores.sort("id")["theta"], expected["eap"], atol=1e-4)


@pytest.mark.parametrize("name", ["tam_item_irt", "tam_item", "mirt_gpcm"])
def test_partial_credit_tables_are_never_graded(name):
    path = sample(f"not_equivalent_{name}.csv")
    items = read_items(path)
    assert {item.model for item in items} == {"gpcm"}
    expected = [list(map(float, row[2:])) for row in clean("items_clean.csv")]
    np.testing.assert_allclose([(i.slope, *i.thresholds) for i in items], expected, atol=1e-8)
    with pytest.raises(InputError, match="--model grm conflicts"):
        read_items(path, model="grm")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("items_irtpro-prm.txt", "IRTPRO"),
        ("items_firestar.csv", "no header.*item,model,a,b1"),
        ("items_mirt_irtpars.csv", "--model grm or --model gpcm"),
        ("redcap_dictionary.csv", "no known layout"),
    ],
)
def test_unconfirmed_item_tables_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_items(sample(name))


@pytest.mark.parametrize("items", [None, "items_clean.csv"])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("qualtrics_minus99", r"row \d+, column 'q\d': -99 .*--missing"),
        ("redcap_raw", r"row \d+, column 'q\d': 'UNK' .*--missing"),
        ("qualtrics_choice_ids", "--categories|--columns"),
    ],
)
def test_what_must_be_told_is_never_guessed(name, message, items):
    with pytest.raises(InputError, match=message):
        load(sample(f"responses_{name}.csv"), items and sample(items), DataOptions())


@pytest.mark.parametrize("name", ["spss.sav", "stata.dta", "excel_title_row.xlsx"])
@pytest.mark.parametrize("share", [0.5, 0.8, 0.97])
def test_a_binary_file_that_is_cut_off_is_refused(save, name, share):
    content = sample(f"responses_{name}").read_bytes()
    with pytest.raises(InputError, match="cut off"):
        load(save(content[: int(share * len(content))], name), None, DataOptions())


def test_mixed_formats_are_found_without_their_table():
    items = read_items(reference("mixed_items"))
    responses = load(reference("mixed"), None, DataOptions()).responses
    assert [k.categories for k in responses.keyings] == [(*range(i.n_categories),) for i in items]


@pytest.mark.parametrize(
    ("raw", "option", "file", "scored", "lowest"),
    [
        ("bfi2_as_answered", "scales", "bfi2_scales", "bfi2", 1),
        ("sat12_options", "key", "sat12_key", "sat12", 0),
    ],
)
def test_reversal_and_keys_give_the_published_scores(raw, option, file, scored, lowest):
    data = load(reference(raw), None, DataOptions(**{option: reference(file)}))
    expected = pl.read_csv(reference(scored)).drop("id").fill_null(lowest - 1).to_numpy() - lowest
    np.testing.assert_array_equal(data.responses.category_matrix(), expected)
    assert data.keyed


def test_a_covariance_file_names_the_dimensions():
    items = read_items(reference("bfi2_5f_items"), covariance=reference("bfi2_5f_cov"))
    assert items.dimensions == ("E", "A", "C", "N", "O")
    assert items.trait_covariance[0, 3] == -0.33211345
    assert items["A1"].slopes == (0, 1.35939498, 0, 0, 0)
    assert read_items(reference("bfi2_5f_items")).dimensions == ("F1", "F2", "F3", "F4", "F5")


def test_times_of_the_credential_exam_keep_their_zeros():
    options = DataOptions(times=reference("credential_seconds"))
    times = load(reference("credential"), None, options).responses.times
    expected = pl.read_csv(reference("credential_seconds"), infer_schema_length=None).drop("id")
    np.testing.assert_array_equal(times, expected.to_numpy())
    assert (times == 0).any(axis=1).sum() == 12
