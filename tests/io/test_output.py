"""Tables are written in the format of the extension, whole or not at all."""

import csv
import errno
import io
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest

import robirt
from robirt import InputError
from robirt.io import check_output, write_table
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.sources import open_table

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


RUNS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-cmd|'/c calc'!A0", '=HYPERLINK("x","y")', "\uff1d1"]
STAYS = ["-99", "+1.5e3", "-1,5", "-", "a=b", "'quoted'", "'-5", "O'Neil"]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("irregular", ["", "\n"])
def test_formulas_are_guarded_in_text_and_read_back(tmp_path, separator, irregular):
    cells = [*RUNS, *STAYS, "'=1", "''=1"]
    table = pl.DataFrame({"id": cells, "=b": "x", "kind": pl.Series(cells, dtype=pl.Categorical)})
    path = tmp_path / ("a.csv" if separator == "," else "a.tsv")
    write_table(table, path)
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["id", "'=b", "kind"]
    expected = [*(f"'{cell}" for cell in RUNS), *STAYS, "''=1", "'''=1"]
    assert [row[0] for row in rows] == [row[2] for row in rows] == expected

    text = path.read_text("utf-8").replace("\n", "\n" + irregular, 3)
    path.write_text(text, "utf-8")
    read = open_table(path, HeaderHints({"id", "kind"}, plain=True), "").whole().frame
    assert read.equals(table.cast(pl.String))


def test_formulas_are_guarded_on_standard_output(capsys):
    write_table(pl.DataFrame({"id": [" =1", "\t=1", None], "theta": -1.0}), None)
    assert capsys.readouterr().out == "id,theta\n' =1,-1.0\n'\t=1,-1.0\n,-1.0\n"


def test_a_short_write_is_finished_or_is_an_error(tmp_path, monkeypatch):
    class Slow(io.FileIO):
        room = 1000

        def write(self, data):
            if self.tell() >= self.room:
                raise OSError(errno.ENOSPC, "No space")
            return super().write(data[:5])

    with io.TextIOWrapper(raw := Slow(tmp_path / "out", "w"), write_through=True) as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        write_table(TABLE, None)
        assert (tmp_path / "out").read_text("utf-8") == TABLE.write_csv()
        raw.room = raw.tell() + 7
        with pytest.raises(InputError, match="incomplete: No space"):
            write_table(TABLE, None)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_costs_no_other_output(tmp_path, unbuffered):
    items = robirt.random_items(5, categories=3, seed=1)
    robirt.write_items(items, tmp_path / "items.csv")
    robirt.simulate(items, 50, seed=1).to_polars().write_csv(tmp_path / "r.csv")
    command = "score r.csv --items items.csv --method eap --save-model m.csv --answers a.csv"
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "robirt", *command.split()],
        stdout=writer,
        stderr=writer,
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        check=False,
    )
    os.close(writer)
    assert done.returncode == 0
    assert robirt.read_items(tmp_path / "m.csv").names == items.names
    assert pl.read_csv(tmp_path / "a.csv").height == 250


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
