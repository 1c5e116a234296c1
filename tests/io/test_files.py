"""Response files as people save them."""

import csv
import gzip
import io
import zipfile

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from robirt import InputError, RobirtWarning, limits
from robirt.io import read_table
from robirt.io.tables import text, workbook
from robirt.options import DataOptions

CLEAN = "id,q1,q2,q3\n007,1,2,5\n008,3,,4\n009,5,4,1\n"
CODED = [[0, 1, 4], [2, -1, 3], [4, 3, 0]]
quick = settings(
    max_examples=100,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "titles": "Survey, spring\nExported by,Ann\n\n" + CLEAN,
    "padded titles": "Survey,,,\n,,,\n" + CLEAN,
    "group names": ",Part A,,Part B\n" + CLEAN,
    "question texts": CLEAN.replace("q3\n", "q3\nRespondent,I dig,I sow,I weed\n"),
    "units": CLEAN.replace("q3\n", "q3\n,-,-,-\n"),
    "empty rows": CLEAN.replace("\n008", "\n\n,,,\n  \n008") + ",,,\n\n",
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",5", ', "5" '),
    "capitals": CLEAN.upper(),
    "decimals": CLEAN.replace(",5", ",5.0"),
    "decimal commas": CLEAN.replace(",", ";").replace(";5", ";5,0"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": CLEAN.replace("\n", ",\n").replace("q3,", "q3"),
    "summary": CLEAN + "Mean,3,3,3\n",
    "summaries": CLEAN + "\nTotal,9,6,10\nSD,1.6,1,1.7\nN,3,2,3\n",
    "subtotal": CLEAN.replace("009", "Subtotal,4,2,9\n009"),
    "points": CLEAN.replace("007", "Points Possible,5,5,5\n007"),
    "footnote": CLEAN + "\nExported on 3 May by the survey office\n",
    "padded footnote": CLEAN + "Source: HR,,,\n",
    "count of rows": CLEAN + "Total,3\n",
    "no header": CLEAN.replace("id,q1,q2,q3\n", ""),
    "transposed": "item,007,008,009\nq1,1,3,5\nq2,2,,4\nq3,5,4,1\n",
    "branches": "id,q1,q2,q3,q1,q2\n007,1,2,5,,\n008,NA,,4,3,\n009,5,,1,5,4\n",
    "json": 'id;response\n007;{"q1":1,"q2":2,"q3":5}\n008;{"q3":4,"q1":"3","q2":null}\n'
    '009;{"q1":5,"q2":4,"q3":1}\n',
    "row names": CLEAN.replace("id,", ""),
    "odd headings": "id,q1,q2,q3,*,^a$,\n007,1,2,5,\0,,\n008,3,,4,;,,\n009,5,4,1,,,x\n",
    "stray quote": 'id,q1,q2,q3,note\n007,1,2,5,5" tall\n008,3,,4,\n009,5,4,1,6" tall\n',
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "n/a", ".", "NaN", "None", '""')},
}


@pytest.mark.filterwarnings("ignore:.*looks transposed")
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_saved_equals_the_clean_one(read, likert, content):
    responses = read(content, likert).responses
    assert responses.ticked.tolist() == CODED
    assert responses.ids.to_list() == ["007", "008", "009"]


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("cp1252", "très bien"), ("cp932", "そう思う"), ("utf-8", "✅ ja")],
)
def test_labels_survive_their_encoding(read, likert, encoding, label):
    content = CLEAN.replace(",5", f",{label}").encode(encoding)
    assert read(content, likert, categories=f"1,2,3,4,{label}").responses.ticked.tolist() == CODED


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Søren", "Núñez"]),
        ("cp1252", ["Renée", "Françoise"]),
        ("cp1252", ["Çelik", "Hélène"]),
        ("cp1252", ["ÉÈ1", "Ñandú"]),
        ("cp932", ["山田太郎", "鈴木花子"]),
        ("cp949", ["김철수", "이영희"]),
    ],
)
@pytest.mark.parametrize("n_rows", [60, 3_000])
def test_two_names_among_numbers_keep_their_spelling(read, likert, encoding, names, n_rows):
    ids = [*(f"p{k}" for k in range(n_rows)), *names]
    content = "id,q1,q2,q3\n" + "".join(f"{id_},{k % 5 + 1},2,5\n" for k, id_ in enumerate(ids))
    assert read(content.encode(encoding), likert).responses.ids.to_list() == ids


def test_another_encoding_can_be_named(read, likert):
    content = CLEAN.replace("007", "Иванов").encode("cp1251")
    assert read(content, likert, encoding="cp1251").responses.ids[0] == "Иванов"


def test_a_compressed_file_is_read_unless_cut_off(read, save, likert):
    packed = gzip.compress(CLEAN.encode())
    assert read(save(packed, "a.csv.gz"), likert).responses.ticked.tolist() == CODED
    with pytest.raises(InputError, match="cut off"):
        read(save(packed[:-9], "a.csv.gz"), likert)


REFUSED = {
    "missing code": (
        CLEAN.replace(",,", ",-99,"),
        r"data.csv, row 3, column 'q2': -99 .*--missing",
    ),
    "nine": ("T\n\n" + CLEAN.replace(",,", ",9,"), r"row 5, column 'q2': 9 .*--missing"),
    "half point": (CLEAN.replace(",,", ",2.5,"), r"row 3, column 'q2': 2.5 "),
    "word": (CLEAN.replace(",,", ",agre,"), r"row 3, column 'q2': 'agre' "),
    "short row": (CLEAN.replace(",,", ","), r"row 3: 3 cell\(s\).*header has 4"),
    "long row": (CLEAN.replace(",,", ",1,2,"), r"row 3: 5 cell\(s\)"),
    "cut off": (CLEAN[:-5], "row 4: .*cut off"),
    "open quote": (CLEAN.replace(",4\n", ',"4\n'), "row 3: .*quotation mark"),
    "repeated name": ("id,q1,q2,q3,q2\n1,1,2,5,3\n", "repeats 'q2', in columns 3, 5"),
    "repeated header": (CLEAN + CLEAN, "row 5.*header is repeated"),
    "several ragged rows": (CLEAN + "010,1\n011,1,1,1\n012,1\n", "row 5: .*rows 7 differ too"),
    "empty": ("", "is empty"),
    "only a header": ("id,q1,q2,q3\n", "no responses"),
    "binary": (bytes(range(256)) * 4, "encoding"),
    "broken parquet": (b"PAR1" + b"x" * 40, "cut off or damaged"),
    "broken workbook": (b"PK\x03\x04" + b"x" * 40, "cut off, damaged"),
    "broken spss": (b"$FL2" + b"x" * 40, "cut off or damaged"),
    "long cell": (CLEAN + "x" * (limits.MAX_CELL_LENGTH + 1) + ",1,1,1\n", "row 5: .*longer"),
}


@pytest.mark.parametrize("with_items", [True, False])
@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_files_are_refused_with_their_place(read, likert, content, message, with_items):
    with pytest.raises(InputError, match=message):
        read(content, likert if with_items else None)


def test_an_absent_file_is_named(read, tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv cannot be read"):
        read(tmp_path / "nothing.csv")


def test_too_many_columns_or_answers_are_refused(read, likert):
    with pytest.raises(InputError, match="the limit is 100,000"):
        read(",".join(f"q{k}" for k in range(limits.MAX_COLUMNS + 1)) + "\n", likert)
    with pytest.raises(InputError, match="more than 120 different answers"):
        read("q1,q2,q3\n" + "".join(f"1,2,{k}.5\n" for k in range(200)), likert)


def test_too_many_items_are_refused_by_the_header_alone(read):
    header = ",".join(f"q{k}" for k in range(limits.MAX_ITEMS + 1))
    with pytest.raises(InputError, match="50,001 columns that may be items"):
        read(header + "\n" + "1\n" * 9)


def test_without_ids_an_empty_row_is_a_respondent(read, likert):
    responses = read("q1,q2,q3\n1,2,5\n,,\n3,3,3\n", likert).responses
    assert responses.ticked.tolist() == [[0, 1, 4], [-1, -1, -1], [2, 2, 2]]
    assert responses.id_column().to_list() == [1, 2, 3]


def test_a_blank_line_of_a_single_column_is_a_respondent(read, likert):
    assert read("q1\n1\n\n5\n", likert, columns="q1").responses.ticked.tolist() == [[0], [-1], [4]]


@pytest.mark.parametrize("title", ["# by Ann, Bo, Cy, Di, Ed, Flo", "Ann, Bo, Cy, Di"])
def test_a_title_with_commas_is_no_header(read, title):
    content = f"{title}\nq1,q2,q3,q4,q5,q6\n1,2,3,4,5,1\n2,2,3,4,5,1\n"
    assert read(content, columns="1..6").responses.ticked[:, 0].tolist() == [0, 1]


def test_a_first_respondent_is_never_taken_for_a_header(read, likert):
    content = "id,q1,q2,q3\nann,low,mid,top\n" + "".join(f"p{k},b,b,d\n" for k in range(9))
    assert len(read(content, likert, categories="low,b,mid,d,top").responses) == 10


def test_repeated_ids_are_kept_with_a_warning(read, likert):
    with pytest.warns(RobirtWarning, match="repeat an earlier id, such as '007'"):
        assert read(CLEAN.replace("009", "007"), likert).responses.ticked.tolist() == CODED


def test_other_columns_come_back_as_typed(read, save, likert):
    content = "id,zip,q1,q2,q3\n1,00120,1.0,2,5\n,,,,\n2,,3,,4\n"
    extra = read(content, likert, extra=["zip", "q1"]).responses.extra
    assert extra.rows() == [("00120", "1.0"), (None, "3")]
    assert read_table(save(content), DataOptions())["q1"].to_list() == ["1.0", "3"]


@quick
@given(
    notes=st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    chunk=st.integers(1, 80),
)
def test_any_written_table_reads_back_in_any_chunks(
    read, likert, monkeypatch, notes, separator, quoting, chunk
):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", chunk)
    rows = [[f"0{i}", i % 5 + 1, f"x{note}x", 5, 1] for i, note in enumerate(notes)]
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, quoting=quoting)
    writer.writerows([["id", "q1", "note", "q2", "q3"], *rows])
    responses = read(content.getvalue(), likert, extra=["note"]).responses
    assert responses.ids.to_list() == [row[0] for row in rows]
    assert responses.extra["note"].to_list() == [row[2] for row in rows]
    assert responses.ticked.tolist() == [[row[1] - 1, 4, 0] for row in rows]


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@quick
@given(st.lists(st.tuples(st.integers(0, 40), st.binary(max_size=2)), max_size=3), st.booleans())
def test_damage_gives_valid_codes_or_a_message(read, likert, edits, with_items):
    content = bytearray(CLEAN.encode())
    for place, replacement in edits:
        content[place : place + 1] = replacement
    try:
        responses = read(bytes(content), likert if with_items else None).responses
    except InputError as error:
        assert "data.csv" in str(error)
    else:
        assert (responses.ticked < [len(k.categories) for k in responses.keyings]).all()
        assert responses.ticked.min() >= -1


def workbook_with(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


SHEET = [["id", "q1", "q2", "q3"], ["007", 1, 2, 5], [8, "3", None, 4], [9, 5, 4, 1]]


def test_the_sheet_with_the_items_is_found(read, likert, tmp_path):
    path = workbook_with(tmp_path / "a.xlsx", Notes=[["text", "more"]] * 30, Data=[[], *SHEET])
    responses = read(path, likert).responses
    assert (responses.ticked.tolist(), responses.ids.to_list()) == (CODED, ["007", "8", "9"])
    with pytest.raises(InputError, match="sheet 'Data', row 3, column 'q1'"):
        read(path, likert, categories="2,3,4,5,6")


def test_similar_sheets_need_a_choice(read, likert, tmp_path):
    path = workbook_with(tmp_path / "a.xlsx", Before=SHEET, After=SHEET[:2])
    with pytest.raises(InputError, match="--sheet"):
        read(path, likert)
    assert len(read(path, likert, sheet="after").responses) == 1


def test_formula_errors_in_a_workbook_are_named(read, likert, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(SHEET):
            sheet.write_row(i, 0, row)
        sheet.write_formula("C3", "=1/0", None, "#DIV/0!")
    with pytest.warns(RobirtWarning, match="C3"):
        assert read(tmp_path / "a.xlsx", likert).responses.ticked.tolist() == CODED


@pytest.mark.parametrize("stored", ["", 0], ids=["nothing", "a placeholder"])
def test_formulas_that_were_never_calculated_are_no_answers(read, likert, tmp_path, stored):
    def saved(cell, value):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            book.add_worksheet("Notes")
            sheet = book.add_worksheet()
            for i, row in enumerate(SHEET):
                sheet.write_row(i, 2, [*row, 1 if i else "total"])
            sheet.write_formula(cell, "=1+1", None, value)
        return tmp_path / "a.xlsx"

    with pytest.warns(RobirtWarning, match="G2 hold formulas without a stored value"):
        assert read(saved("G2", stored), likert).responses.ticked.tolist() == CODED
    with pytest.warns(RobirtWarning), pytest.raises(InputError, match=r"E2 hold .* save it again"):
        read(saved("E2", stored), likert)
    assert read(saved("E2", 2), likert).responses.ticked.tolist() == CODED


def test_spss_takes_an_encoding_and_survives_an_impossible_date(read, likert, tmp_path):
    answers = {"q1": [1.0, 5.0], "q2": [2.0, 4.0], "q3": [5.0, 1.0]}
    frame = pl.DataFrame({"id": ["Josx", "Ann"], "born": [1e15, 1.3e10], **answers})
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(
        frame, path, column_labels={"id": "Nxm"}, variable_format={"born": "DATE11"}
    )
    assert read(path, likert).responses.ticked.tolist() == [CODED[0], CODED[2]]
    path.write_bytes(path.read_bytes().replace(b"Josx", b"J\xf6se").replace(b"Nxm", b"N\xf6m"))
    for encoding in (None, "nonsense"):
        with pytest.raises(InputError, match="Name its encoding with --encoding"):
            read(path, likert, encoding=encoding)
    for encoding in ("cp1252", "latin-1"):
        assert read(path, likert, encoding=encoding).responses.ids.to_list() == ["Jöse", "Ann"]


def test_oversized_workbooks_are_refused_unread(read, likert, tmp_path, monkeypatch):
    far = {0: SHEET[0], 1_000_000: [None] * 16_000 + [1]}
    with pytest.raises(InputError, match="spans more than"):
        read(workbook_with(tmp_path / "far.xlsx", Data=far), likert)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (2 << 20))
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read(tmp_path / "big.xlsx", likert)


def test_value_labels_settle_the_coding_and_can_be_named(read, likert, tmp_path):
    labels = {0: "never", 1: "rarely", 2: "at times", 3: "often", 4: "always"}
    frame = pl.DataFrame({"id": [1.0, 2.0], "q1": [1.0, 2.0], "q2": [3.0, 3.0], "q3": [4.0, 1.0]})
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=dict.fromkeys(likert.names, labels))
    for options in ({}, {"categories": list(labels.values())}):
        responses = read(path, likert, **options).responses
        assert responses.ticked.tolist() == [[1, 3, 4], [2, 3, 1]]
        assert responses.ids.to_list() == [1, 2]
    assert read(path, likert, missing="always", categories="0..4").responses.ticked[0, 2] == -1
