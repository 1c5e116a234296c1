"""Labels, spellings, ranges and sliders give the categories that the answers were made from."""

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError
from robirt.drafting.categories.labels import ordered_labels
from robirt.io import load
from robirt.options import DataOptions

from surveys import AGREE, OFTEN, block, drafted, frame, ratings

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def ticks(source, items=None, **options):
    return load(source, items, DataOptions(**options)).responses.ticked


@pytest.mark.parametrize(
    "labels",
    [
        "Strongly Disagree|Disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree"
        "|Agree|Strongly Agree",
        "Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly",
        "Very inaccurate|Moderately inaccurate|Neither|Moderately accurate|Very accurate",
        "Very dissatisfied|Dissatisfied|Satisfied|Very satisfied",
        "Extremely unlikely|Somewhat unlikely|Somewhat likely|Extremely likely",
        "Definitely false|Mostly false|Mostly true|Definitely true",
        "Very unlike me|Unlike me|Like me|Very like me",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Almost never|Sometimes|Fairly often|Very often",
        "Never|Sometimes|About half the time|Most of the time|Always",
        "None of the time|A little of the time|Some of the time|Most of the time|All of the time",
        "Never true|Rarely true|Sometimes true|Often true|Always true",
        "Never|Less than monthly|Monthly|Weekly|Daily or almost daily",
        "Not at all|A little bit|Moderately|Quite a bit|Extremely",
        "Not at all|Somewhat|Moderately so|Very much so",
        "None at all|A little|A moderate amount|A lot|A great deal",
        "None|Mild|Moderate|Severe|Very severe",
        "Not at all important|Slightly important|Moderately important|Important|Very important",
        "Not true|Somewhat true|Certainly true",
        "Not at all like me|Not much like me|Somewhat like me|Mostly like me|Very much like me",
        "<b>Never</b>|Sometimes&nbsp;|Very<br>often",
        "Poor|Fair|Good|Very good|Excellent",
        "Never (1)|Seldom (2)|At times (3)|Often (4)",
        "1 - nie|2 - selten|3 - oft|4 - immer",
        "0 = gar nicht|1|2|3 = sehr",
        "-2 cold|-1|0|+1|+2 warm",
        "AO01|AO02|AO03|AO04",
        "Strongly disagree|2|3|Neutral|5|6|Strongly agree",
    ],
)
def test_labels_are_put_in_order_and_the_draft_says_the_same(labels):
    labels = labels.split("|")
    truth = ratings(0, 5, len(labels), n=150)
    table = frame(block("q{}", truth, labels))
    np.testing.assert_array_equal(ticks(table), truth)
    np.testing.assert_array_equal(ticks(table, scales=robirt.inspect(table)), truth)


@pytest.mark.parametrize(
    "labels",
    ["Red|Green|Blue", "Nie|Selten|Oft", "Agree|Mostly agree|Disagree", "1-2 times|3-5 times|More"],
)
def test_an_unknown_order_is_asked_about_and_blocks_the_draft(labels):
    table = frame(block("q{}", ratings(0, 4, 3), labels.split("|")))
    with pytest.raises(InputError, match="order is unknown"):
        ticks(table)
    with pytest.raises(InputError, match=r"row 1, column 'categories'.*still open"):
        ticks(table, scales=robirt.inspect(table))


def test_the_list_of_one_item_serves_its_scale():
    truth = ratings(0, 3, 3)
    book = {"item": ["q1", "q2", "q3"], "categories": ["Nie|Selten|Oft", "", ""]}
    table = frame(block("q{}", truth, ["Nie", "Selten", "Oft"]))
    np.testing.assert_array_equal(ticks(table, scales=book), truth)


def test_synonyms_are_one_category_unless_an_item_offers_both():
    assert ordered_labels([["Seldom", "Often"], ["Rarely"]]) == [["Seldom", "Rarely"], ["Often"]]
    assert ordered_labels([["Seldom", "Rarely", "Often"]]) is None


def test_an_end_that_nobody_chose_is_mirrored():
    table = frame(block("q{}", ratings(0, 4).clip(1), AGREE))
    assert set(drafted(table, "categories").values()) == {"|".join(AGREE)}


def test_no_answer_in_words_is_missing_and_not_sure_is_asked_about():
    truth = ratings(0, 4)
    truth[::9, 1] = -1
    np.testing.assert_array_equal(ticks(frame(block("q{}", truth, [*AGREE, "Don't know"]))), truth)
    np.testing.assert_array_equal(ticks(frame(block("q{}", truth, [*AGREE, "Not sure"]))), truth)
    with pytest.raises(InputError, match="'Not sure' may be the midpoint"):
        ticks(frame(block("q{}", truth, [*AGREE[:2], "Not sure", *AGREE[3:]])))


def test_spellings_and_missing_codes_stay_with_the_model(tmp_path):
    truth = ratings(0, 6, 3)
    truth[::20, 0] = -1
    table = frame(
        block("a{}", truth[:, :2], ["Nix", "Wenig", "Viel", "k.A."]),
        block("a1{}", truth[:, 2:], ["Nichts", "Wenig", "Viel"]),
    )
    with pytest.raises(InputError, match="'Nix' is not one of the categories"):
        ticks(table, categories="Nichts,Wenig,Viel", missing="k.A.")
    fit = robirt.calibrate(table, categories="Nichts=Nix,Wenig,Viel", missing="k.A.", robust=False)
    for name in ("model.json", "items.csv"):
        robirt.save_model(fit, tmp_path / name)
        np.testing.assert_array_equal(ticks(table, tmp_path / name), truth)


def test_a_codebook_spells_the_categories_of_a_model_anew():
    truth = ratings(0, 4)
    items = robirt.calibrate(frame(block("q{}", truth)), robust=False).items
    table = frame(block("q{}", truth, AGREE))
    np.testing.assert_array_equal(ticks(table, items, scales=robirt.inspect(table)), truth)
    with pytest.raises(InputError, match="conflicts with the item table"):
        ticks(table, items, scales={"item": items.names, "categories": ["5|4|3|2|1"] * 4})


def test_each_scale_has_its_own_labels():
    first, second = ratings(0, 4), ratings(1, 4, 4)
    table = frame(block("Q{}", first, AGREE), block("Q1{}", second, OFTEN))
    np.testing.assert_array_equal(ticks(table), np.hstack([first, second]))
    assert len(set(drafted(table, "scale").values())) == 2


@pytest.mark.parametrize("long", [False, True])
def test_na_can_be_a_category_beside_numbers(tmp_path, long):
    truth = ratings(0, 3, 3)
    table = frame(block("q{}", truth, ["NA", "1", "2"])).with_row_index("id")
    table = table.unpivot(index="id", variable_name="item") if long else table
    table.write_csv(tmp_path / "r.csv")
    data = load(tmp_path / "r.csv", None, DataOptions(categories="NA,1,2"))
    np.testing.assert_array_equal(data.responses.ticked_matrix(), truth)


def test_an_enum_brings_its_order():
    truth, labels = ratings(0, 3, 3), ["z", "a", "m"]
    np.testing.assert_array_equal(
        ticks(frame(block("q{}", truth, labels)).cast(pl.Enum(labels))), truth
    )


@pytest.mark.parametrize(("low", "n_codes"), [(0, 5), (1, 5), (1, 7)])
def test_one_run_of_names_may_mix_ranges(low, n_codes):
    short, long = ratings(0, 8, 4), ratings(1, 12, n_codes)
    answers = np.hstack([short, long + low])
    table = frame(block("q{}", answers - 1))
    np.testing.assert_array_equal(ticks(table), np.hstack([short, long]))
    assert [len(c.split("|")) for c in drafted(table, "categories").values()] == [4] * 8 + [
        n_codes
    ] * 12


def test_a_small_sample_may_skip_a_category_but_a_large_one_may_not():
    truth = np.array([[0, 2, 3], [2, 3, 4], [3, 4, 6], [4, 2, 3]])
    np.testing.assert_array_equal(ticks(frame(block("q{}", truth))), truth)
    answers = ratings(0, 4)
    answers[::30] = 6
    with pytest.raises(InputError, match="7 lies apart"):
        ticks(frame(block("q{}", answers)))


@pytest.mark.parametrize("codes", [[0, 25, 50, 75, 100], [1, 3, 5, 7, 9], [0, 0.5, 1, 1.5, 2]])
def test_codes_may_rise_in_even_steps(codes):
    np.testing.assert_array_equal(ticks(frame(block("q{}", ratings(0, 4), codes))), ratings(0, 4))


def test_codes_in_the_order_of_their_creation_are_not_called_missing():
    with pytest.raises(InputError, match="with gaps") as error:
        ticks(frame(block("q{}", ratings(0, 4), [9, 2, 4, 5, 8])))
    assert "--missing" not in str(error.value)


@pytest.mark.parametrize(
    ("low", "high", "decimals", "options"),
    [
        (0, 100, 0, {}),
        (0, 100, 2, {}),
        (0, 100, 2, {"categories": "0..100"}),
        (0, 1, 3, {"columns": "Warm..Keen"}),
        (-50, 50, 0, {}),
    ],
)
def test_sliders_recover_the_trait(tmp_path, low, high, decimals, options):
    rng = np.random.default_rng(0)
    trait = rng.normal(size=400)
    share = (0.5 + 0.15 * trait[:, None] + 0.12 * rng.normal(size=(400, 6))).clip(0, 1)
    values = (low + (high - low) * share).round(decimals)
    table = pl.DataFrame(values, ["Warm", "Kind", "Fair", "Open", "Calm", "Keen"], orient="row")
    scores = robirt.score(table, method="eap", **options)
    assert {item.n_categories for item in scores.items} == {11}
    assert np.corrcoef(scores.theta, trait)[0, 1] > np.corrcoef(values.sum(1), trait)[0, 1] - 0.01
    robirt.save_model(scores, tmp_path / "items.csv")
    again = robirt.score(table, tmp_path / "items.csv", method="eap")
    np.testing.assert_allclose(again.theta, scores.theta, atol=1e-9)


@pytest.mark.parametrize(("length", "n_codes"), [(20, 2), (5, 5), (4, 4)])
def test_dont_know_beside_the_top_is_asked_about_and_drafted_as_missing(length, n_codes):
    answers = ratings(0, length, n_codes, n=600)
    answers[np.random.default_rng(1).random(answers.shape) < 0.06] = n_codes
    table = frame(block("q{}", answers - 1))
    with pytest.raises(InputError, match=f"--missing {n_codes}"):
        robirt.score(table)
    expected = np.where(answers == n_codes, -1, answers)
    np.testing.assert_array_equal(ticks(table, scales=robirt.inspect(table)), expected)


def test_all_faults_come_in_one_message_each_with_its_remedy():
    mood, life = ratings(0, 4, 4), ratings(1, 4, 7) + 1
    mood[5:9, 0], life[3, 2] = 7, -99
    table = frame(
        block("mood{}", mood - 1), block("life{}", life - 1), block("q{}", ratings(2, 3), AGREE)
    )
    table[7, "q2"] = "Strongly agre"
    with pytest.raises(InputError) as error:
        ticks(table)
    _, seven, *others, advice = str(error.value).splitlines()
    assert "row 6, column 'mood1': 7" in seven and "--missing" not in seven
    assert "-99" in others[0] and "--missing" in others[0]
    assert "'Strongly agree=Strongly agre'" in others[1] and "robirt inspect" in advice


def test_a_row_of_totals_without_a_label_is_not_called_missing():
    answers = ratings(0, 5) + 1
    with pytest.raises(InputError, match=r"row 151 holds .* row of totals") as error:
        ticks(np.insert(answers, 150, answers[:150].sum(axis=0), axis=0))
    assert "--missing" not in str(error.value)


def test_the_draft_suggests_an_order_for_unknown_labels():
    labels, answers = ["nie", "selten", "manchmal", "oft", "immer"], ratings(0, 6)
    answers[:, :2] = 4 - answers[:, :2]
    mark, *order = drafted(frame(block("q{}", answers, labels)), "categories")["q1"].split("|")
    assert mark == "?" and order in (labels, labels[::-1])
