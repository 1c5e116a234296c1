import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import InputError
from robirt.cli import main

from shared_data import reference, reference_table

ITEMS = robirt.random_items(60, categories=2, seed=1)


def screened(*behaviours, n=1500, **settings):
    exam = robirt.simulate(ITEMS, n, behaviours=behaviours, times=True, seed=2)
    return exam, robirt.screen(exam.to_polars(), ITEMS, times=exam.times, **settings)


def test_the_flag_keeps_its_level_with_every_kind_of_evidence():
    _, result = screened(n=3000, compromised=ITEMS.names[:20])
    assert {"speed", "rapid_guesses", "preknowledge", "similarity"} <= result.raised().keys()
    assert 0.02 < result.flag.mean() < 0.06


@pytest.mark.parametrize(
    ("behaviour", "statistic", "words"),
    [
        (robirt.RapidGuessing(0.2, 0.1), "rapid_guesses", "as quick as guesses"),
        (robirt.Preknowledge(0.03, 1.0, recall=0.0, pace=0.35), "speed", "unusually fast"),
        (robirt.RapidGuessing(0.05, 0.2), "time_fit", "uneven pace"),
        (robirt.Preknowledge(0.05, items=ITEMS.names[:20]), "preknowledge", "compromised items"),
        (robirt.Copying(0.02, 1.0), "similarity", "unusually like those of"),
    ],
)
def test_each_behaviour_is_flagged_with_its_reason(behaviour, statistic, words):
    named = {"compromised": behaviour.items or None, "statistics": statistic}
    exam, result = screened(behaviour, **named)
    assert np.mean([words in reason for reason in result.reason[exam.aberrant]]) > 0.75
    assert result.flag[~exam.aberrant].mean() < 0.07


def test_the_closest_match_is_named_in_every_block():
    exam, result = screened(robirt.Copying(0.01, 1.0), n=5000, statistics="similarity")
    copiers = np.flatnonzero(exam.aberrant & result.flag)
    assert copiers.max() > 4400
    assert result["similar_to"][copiers].tolist() == [str(s + 1) for s in exam.source[copiers]]


def test_large_exams_and_surveys_are_not_searched_for_pairs():
    for items, n in ((ITEMS.select(ITEMS.names[:20]), 10_001), (robirt.random_items(20, 5), 100)):
        result = robirt.screen(robirt.simulate(items, n).to_polars(), items)
        assert "similarity_p" not in result.names


def test_those_without_times_are_told_apart():
    exam = robirt.simulate(ITEMS, 100, times=True)
    how = {"items": ITEMS, "statistics": "speed,rapid_guesses"}
    for n_blank in (1, 100):
        times = exam.times * (np.arange(100) >= n_blank)[:, None]
        result = robirt.screen(exam.to_polars(), times=times, **how)
        assert ["too few times" in r for r in result.reason] == [i < n_blank for i in range(100)]
    with pytest.raises(InputError, match="needs --times"):
        robirt.screen(exam.to_polars(), **how)


def test_the_credential_exam(tmp_path):
    files = reference("credential"), "--times", reference("credential_seconds")
    assert main(["screen", *map(str, files), "-o", str(tmp_path / "flags.csv")]) == 0
    flag = pl.read_csv(tmp_path / "flags.csv")["flag"].to_numpy()
    vendor = reference_table("credential_flagged")["flagged"].to_numpy() == 1
    assert flag[vendor].sum() >= 26
    assert flag[~vendor].mean() <= 0.05


def test_the_times_command_reads_back_its_own_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["times", str(reference("rt"))]
    assert main([*command, "-o", "a.csv", "--save-items", "items.csv", "--flags", "f.csv"]) == 0
    assert main([*command, "-o", "b.csv", "--items", "items.csv"]) == 0
    assert_allclose(pl.read_csv("a.csv")["speed"], pl.read_csv("b.csv")["speed"], atol=1e-8)
    assert pl.read_csv("f.csv").equals(reference_table("rt_flags_nt10"))


def test_the_pair_and_preknowledge_commands(tmp_path, capsys):
    out = tmp_path / "out.csv"
    common = ["--items", str(reference("sat12_2pl_items")), "-o", str(out)]
    keyed = [str(reference("sat12_options")), "--key", str(reference("sat12_key")), *common]
    assert main(["similarity", *keyed, "--copying"]) == 0
    assert pl.read_csv(out).columns[:3] == ["source", "copier", "flag"]
    assert "of 359,400 pairs" in capsys.readouterr().err
    assert main(["preknowledge", *keyed, "--compromised", "Q01..Q10"]) == 0
    assert pl.read_csv(out).height == 600
    assert main(["preknowledge", *keyed, "--compromised", "Q99"]) == 2
