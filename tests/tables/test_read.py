import gzip
import re

import pytest
from numpy.testing import assert_array_equal

from shoal.tables import limits

CLEAN = "name,x,y\nZoë,1.5,-2\nBjörn,1200.25,4\nAnn,3,5.5\nBo,4,6\n"
VALUES = [[1.5, -2], [1200.25, 4], [3, 5.5], [4, 6]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)

SAVED_FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted after space": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "accounting": CLEAN.replace("-2", "($2)").replace("5.5", "$5.50"),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "comments": "# Exported: 2024-01-05\n# Source: a, b, c, d\n" + CLEAN,
    "many comments": "# Made by a logger, today\n#\n" * 80 + CLEAN,
    "repeated group row": "Who,Where,Where\n" + CLEAN,
    "ruled header": f"{HEADER}\n----,---:,---\n{BODY}",
    "group row": "Who,Where,\n" + CLEAN,
    "units row": f"{HEADER}\n,mm,mm\n{BODY}",
    "blank rows": f"{HEADER}\n\n{BODY}  \n,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,1208.75,13.5\n",
    "unlabeled total": CLEAN + ",1208.75,13.5\n",
    "advertising total": CLEAN + "Total: Account,9000, --\n",
    "total, then footer": CLEAN + "Total,1208.75,13.5\nSource: our books\n",
    "average": CLEAN + "Total,1208.75,13.5\nAverage,302.19,3.38\n",
    "opening total": f"{HEADER}\nTotal,1208.75,13.5\n{BODY}",
    "unlabeled opening total": f"{HEADER}\n,1208.75,13.5\n{BODY}",
    "subtotals": CLEAN.replace("Ann", "North Total,1201.75,2\nAnn")
    + "South Total,7,11.5\nGrand Total,1208.75,13.5\n",
    "repeated header": CLEAN.replace("Ann", f"{HEADER}\nAnn"),
    "advertising export": (
        "Keyword report\nAll time\n" + CLEAN + "Total: Search,9000, --\nTotal: Account,9000,1\n"
    )
    .replace(",", "\t")
    .encode("utf-16"),
    "long preamble": '"Report Name: Keywords"\n"Report Time: 1/1/2024,1/31/2024"\n' * 5
    + f"\n{CLEAN}Total,1208.75,-\n©2024 Some Corporation.\n",
    "footer": CLEAN + "\nSource: our books\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_clean_result(prepared, form):
    data = prepared(SAVED_FORMS[form])
    assert data.table.names == ["name", "x", "y"]
    assert data.table.cells("name").to_list() == ["Zoë", "Björn", "Ann", "Bo"]
    assert_array_equal(data.values, VALUES)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("1.5,2\n3,4\n", ["column_1", "column_2"], 2),
        ("0,1\n1,1\n2,5\n", ["column_1", "column_2"], 3),
        ("a,1.5\nb,4\nc,5\n", ["column_1", "column_2"], 3),
        ("NA,2.5\n3,4\n5,6\n", ["column_1", "column_2"], 3),
        ("# x,y\n1.5,2\n3,4\n", ["x", "y"], 2),
        ("# made today\n# x y\n1.5 2\n3 4\n5 7\n", ["x", "y"], 3),
        ("# of rooms,% of total\n1,2\n3,4\n", ["# of rooms", "% of total"], 2),
        ("400nm,500nm\n1,2\n3,4\n", ["400nm", "500nm"], 2),
        ("40.5,41,41.5,42\n1,2,3,4\n3,4,1,1\n", ["40.5", "41", "41.5", "42"], 2),
        ("0,1\n0.5,1.5\n2.5,3.5\n", ["0", "1"], 2),
        (",0,1\n0,5,1\n1,2,3\n", ["column_1", "0", "1"], 2),
        ("land,2019,2020\nA,5,1\nB,2,3\n", ["land", "2019", "2020"], 2),
        ('"x" "y"\n"1" 5 1\n"2" 2 3\n', ["column_1", "x", "y"], 2),
        ("x,x,\n1,2,note\n3,4,\n", ["x", "x_2", "column_3"], 2),
        ("^x$,*\n1,2\n", ["^x$", "*"], 1),
        ("body mass\n1.5\n2\n", ["body mass"], 2),
        ("firm,x\nShell,4\nBP,5\nTotal,6\n", ["firm", "x"], 3),
        ("firm,x\nTotal Gym,4\nBP,5\nTotal Wine,6\nShell,9\n", ["firm", "x"], 4),
        ('x,part\n1,5" nail\n2,6" nail\n3,screw\n', ["x", "part"], 3),
    ],
)
def test_header_and_rows_are_found(sheet_of, content, names, n_rows):
    table = sheet_of(content).table()
    assert (table.names, len(table)) == (names, n_rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("x,y\n", "no rows of data"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has more cells than the header"),
        ("x,y\n" + "1,2\n" * 500 + "3,4,5\n", "Line 502 has more cells than the header"),
        ("x\n1,5\n2,5\n3,25\n", "--separator"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "Line 3 has fewer than 3 cells"),
        ('x,y\n1,"2\n3,4\n', "Line 2 opens a quote"),
        ("x,y\nabout 1,2\n3,4\n5,6\n", 'Line 2, column "x": "about 1" is not a number'),
        ('n,x\n"a\nb",1\n\nc,2\nd,oops\n', 'Line 6, column "x": "oops"'),
        ("x;y\n1.234;2\n3.456;4\n", "--decimal"),
        ("x\ty\n1,234\t2\n3,456\t4\n", "--decimal"),
        (gzip.compress(CLEAN.encode())[:-12], "as a gzip file"),
        (b"PK\x03\x04\x14\x00", "Excel workbook"),
        (b"PAR1\x15\x04", "Parquet"),
        (CLEAN.replace("ë", "e").replace("ö", "o").encode("utf-16-le"), "--encoding"),
        (b"\x81\x8d\x00\xff\x90" * 20, "--encoding"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(prepared, content, message):
    with pytest.raises(ValueError, match=message):
        prepared(content)


def test_options_settle_what_detection_cannot(sheet_of):
    assert sheet_of("x;y\n1.234;2\n", decimal=",").table().values("x")[0] == 1234
    assert sheet_of("x;y\n1.234;2\n", decimal=".").table().values("x")[0] == 1.234
    assert sheet_of("x\n1,5\n2,5\n", separator=";").table().values("x")[0] == 1.5
    assert sheet_of("5,7\n1,2\n", has_header=True).table().names == ["5", "7"]
    assert len(sheet_of("0,1\n0.5,1.5\n2.5,3.5\n", has_header=False).table()) == 3
    assert sheet_of("мир,x\n1,2\n".encode("cp1251"), encoding="cp1251").table().names[0] == "мир"


def test_symbols_in_utf8_are_not_taken_for_another_encoding(prepared):
    rows = [f"Firm {i} Ltd,North,{i * 3517.31:.2f},\u2212{i * 97.13:.2f}" for i in range(1, 25)]
    data = prepared("customer,region,revenue,balance\n" + "\n".join(rows))
    assert data.values[0, 1] == -97.13
    assert prepared("a,x\n33°S,1\n70°W,2\n", columns="x").table.cells("a")[0] == "33°S"


def test_windows_1252_is_named_since_any_old_encoding_passes_for_it(sheet_of):
    sheet = sheet_of("€,x\n€1,2\n".encode("cp1252"))
    assert sheet.table().names == ["€", "x"]
    assert "--encoding" in sheet.notes[0]


def test_limits_are_enforced(sheet_of, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**20)
    with pytest.raises(ValueError, match="expanded, is past the limit"):
        sheet_of(gzip.compress(b"0,0\n" * 2**20))
    with pytest.raises(ValueError, match="past the limit of 100,000 columns"):
        sheet_of("1," * limits.MAX_COLUMNS + "1\n")


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_records_with_too_many_keys_are_refused_unread(sheet_of, form):
    records = ("," * (form != "{}") + "\n").join(f'{{"k{i}": 1}}' for i in range(30_000))
    with pytest.raises(ValueError, match=r"30,000 columns .* past the limit"):
        sheet_of(form.format(records))


def test_a_table_that_outgrows_the_memory_is_refused_unsplit(sheet_of, monkeypatch):
    monkeypatch.setattr("shoal.engine.memory.available_memory", lambda: 10**9)
    with pytest.raises(ValueError, match=r"needs 2\.4 GB"):
        sheet_of("a," * 9999 + "a\n" + "1,2\n" * 10_000)
