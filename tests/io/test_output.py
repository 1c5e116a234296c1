"""Tables are written in the format of the extension, whole or not at all."""

import errno
import zipfile

import polars as pl
import pytest

from robirt import InputError, RobirtWarning
from robirt.io import check_output, write_table

TABLE = pl.DataFrame({"id": ["007", "é,\n", "x"], "theta": [0.1, None, -2.5], "flag": [True] * 3})
READERS = {
    "csv": lambda path: pl.read_csv(path, schema=TABLE.schema),
    "tsv": lambda path: pl.read_csv(path, schema=TABLE.schema, separator="\t"),
    "parquet": pl.read_parquet,
    "json": pl.read_json,
    "xlsx": pl.read_excel,
}


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("suffix", READERS)
def test_each_format_reads_back(tmp_path, suffix, batch):
    path = tmp_path / f"scores.{suffix}"
    write_table(TABLE.iter_slices(batch), path)
    assert READERS[suffix](path).equals(TABLE)
    assert list(tmp_path.iterdir()) == [path]


def test_standard_output_gets_one_header(capsys):
    write_table(TABLE.iter_slices(1), None)
    assert capsys.readouterr().out == TABLE.write_csv()


def test_text_stays_text_in_a_workbook(tmp_path):
    table = pl.DataFrame({"id": ["=1+1", "{=A1}", "http://a.b"], "n": [2**60, 1, 2]})
    write_table(table, tmp_path / "a.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet and str(2**60) in sheet
    assert "<f" not in sheet and "hyperlink" not in sheet
    with pytest.warns(RobirtWarning, match="formula"):
        write_table(table, tmp_path / "a.csv")
    assert "\n=1+1," in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_the_earlier_file(save, tmp_path, suffix, failure, raised):
    def failing():
        yield from TABLE.iter_slices(1)
        assert path.read_text() == "earlier"
        raise failure

    path = save("earlier", f"scores.{suffix}")
    with pytest.raises(raised):
        write_table(failing(), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(save):
    path = save("earlier")
    path.chmod(0o600)
    write_table(TABLE, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_unusable_outputs_are_refused_early(save, tmp_path):
    source = save("id\n")
    (tmp_path / "link.csv").symlink_to(source)
    for path, inputs, message in [
        (tmp_path / "link.csv", [None, source], "also an input"),
        (tmp_path / "new.csv", [tmp_path], "inside the input folder"),
        (tmp_path / "new.doc", [], "extension"),
        (tmp_path / "no" / "new.csv", [], "does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(path, inputs)
    with pytest.raises(InputError, match="extension"):
        write_table(TABLE, tmp_path / "table.html")
