"""The statistics against the values of R packages."""

from functools import cache

import numpy as np
import pytest

import robirt

from shared_data import reference, reference_table

FIT_CASES = {
    "bfi2_n_grm": "bfi2",
    "bfi2_n_gpcm": "bfi2",
    "sat12_2pl": "sat12",
    "sat12_3pl": "sat12",
    "mixed": "mixed",
}
FIT_COLUMNS = {
    "lz": "zh",
    "lz_p": "lz_p",
    "lz_star": "lzstar",
    "lz_star_p": "lzstar_p",
    "lz_star_cf": "lzstar_cf",
    "lz_star_cf_p": "lzstar_cf_p",
    "infit": "infit",
    "outfit": "outfit",
}


@cache
def screened(case):
    statistics = "infit,eci2z,eci4z,guttman,u3,ht,caution,change_point"
    return robirt.screen(
        reference(FIT_CASES[case]), reference(f"{case}_items"), statistics=statistics
    )


def assert_matches(found, table, column, tolerance, rows=slice(None)):
    expected = table[column].cast(float).to_numpy()
    np.testing.assert_allclose(found[rows], expected[rows], atol=tolerance, rtol=0, err_msg=column)


def complete_rows_of_sat12():
    return ~np.isnan(reference_table("sat12").drop("id").to_numpy().astype(float)).any(axis=1)


@pytest.mark.parametrize("case", FIT_CASES)
def test_person_fit(case):
    table = reference_table(f"{case}_fit")
    for ours, theirs in FIT_COLUMNS.items():
        if theirs in table.columns:
            assert_matches(screened(case)[ours], table, theirs, 1e-3)


@pytest.mark.parametrize("case", ["sat12_2pl", "sat12_3pl"])
@pytest.mark.parametrize("column", ["eci2z", "eci2z_star", "eci4z", "eci4z_star"])
def test_extended_caution_indices(case, column):
    table = reference_table(f"{case}_fit")
    assert_matches(screened(case)[column], table, column, 1e-3, complete_rows_of_sat12())


def test_group_based_statistics_of_right_wrong_items():
    table, rows = reference_table("sat12_nonparametric"), complete_rows_of_sat12()
    names = {"guttman": "g", "guttman_normed": "gnormed", "u3": "u3", "zu3": "zu3", "ht": "ht"}
    for ours, theirs in (names | {"caution": "sato_c", "caution_modified": "modified_c"}).items():
        assert_matches(screened("sat12_2pl")[ours], table, theirs, 1e-7, rows)


def test_group_based_statistics_of_graded_items():
    table = reference_table("bfi2_n_nonparametric")
    for ours, theirs in {"guttman": "g", "guttman_normed": "gnormed", "u3": "u3"}.items():
        assert_matches(screened("bfi2_n_grm")[ours], table, theirs, 1e-7)


def test_change_point():
    table, result = reference_table("bfi2_n_grm_changepoint"), screened("bfi2_n_grm")
    assert_matches(result.change_point_lr, table, "lr_max", 1e-4)
    assert_matches(result.change_point, table, "change_point", 0)


@pytest.mark.parametrize("as_answered", [False, True])
@pytest.mark.parametrize("with_items", [False, True])
def test_careless_indices(as_answered, with_items):
    names = reference_table("bfi2").columns[1:]
    result = robirt.screen(
        reference("bfi2_as_answered" if as_answered else "bfi2"),
        reference("bfi2_5f_items") if with_items else None,
        scales=None if with_items else {name: name[0] for name in names},
        statistics="longstring,irv,mahalanobis,even_odd,psychsyn",
        reverse=[i for i in names if as_answered and i.endswith("R")],
    )
    table = reference_table("bfi2_careless")
    for name in ("longstring", "avgstring", "irv"):
        assert_matches(result[name], table, name + "_unreversed" * as_answered, 1e-7)
    for ours, theirs in {"mahalanobis": "mahad_d2", "even_odd": "evenodd"}.items():
        assert_matches(result[ours], table, theirs, 1e-7)
    assert_matches(result.psychsyn, table, "psychsyn", 1e-7)


def test_an_inventory_needs_neither_scales_nor_keying():
    result = robirt.screen(reference("bfi2_as_answered"), statistics="longstring,irv,mahalanobis")
    table = reference_table("bfi2_careless")
    assert_matches(result.longstring, table, "longstring_unreversed", 0)
    assert_matches(result.irv, table, "irv_unreversed", 1e-7)
    assert_matches(result.mahalanobis, table, "mahad_d2", 1e-7)


def test_s_x2_pools_as_mirt_does():
    """The values are those of mirt 1.46.1's itemfit, with omitted answers as wrong."""
    answers = reference_table("sat12").drop("id").fill_null(0)
    fit = robirt.calibrate(answers, robust=False).item_fit
    assert fit["s_x2_df"][:12].to_list() == [18, 15, 17, 20, 18, 16, 17, 17, 18, 18, 3, 21]
    in_mirt = [10.96, 13.21, 14.71, 30.8, 15.19, 16.75, 11.42, 24.51, 15.95, 14.8, 0.32, 19.75]
    np.testing.assert_allclose(fit["s_x2"][:12], in_mirt, atol=0.02)
