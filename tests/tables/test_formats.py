import gzip
import io
import json
import zipfile
from datetime import date, datetime, time

import numpy as np
import openpyxl
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from shoal.tables import limits
from shoal.tables.choose import Request
from shoal.tables.matrix_market import read_matrix_market
from shoal.tables.prepare import prepare
from shoal.tables.write import Coded, with_new_columns

VALUES = np.array([[1.5, -2], [1e-12, 4], [0.123456789012345, 5.5], [4, 6]])
FRAME = pl.DataFrame({"x": VALUES[:, 0], "y": VALUES[:, 1]})
ROWS = [["x", "y"], *VALUES.tolist()]
DISTANCES = np.array([[0, 1.5, 4], [1.5, 0, 3], [4, 3, 0]])
MARKET = b"%%MatrixMarket matrix coordinate real general\n"
TRICKY = [
    "<script>",
    "=1+1",
    "[/red]",
    "$x$",
    "<r>a</r>",
    "{=1}",
    "http://a.b",
    "it's, 5%\\",
    "^a$",
]


def saved(write, *arguments, **keywords):
    file = io.BytesIO()
    write(file, *arguments, **keywords)
    return file.getvalue()


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def written(sheet, path, **new):
    table = sheet.table()
    output = with_new_columns(table, np.ones(len(table), bool), new)
    return saved(output.write, path, sheet)


def cells_of(content):
    return list(openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows())


FORMS = {
    "workbook": workbook(Data=ROWS),
    "titled workbook": workbook(Data=[[], [None, "Report"], [], *([None, *r] for r in ROWS)]),
    "cover sheet": workbook(About=[["Made today"]], Data=ROWS),
    "hidden sheet": workbook(["Old"], Old=[[1, 2]] * 9, Data=ROWS),
    "parquet": saved(FRAME.write_parquet),
    "parquet vectors": saved(pl.DataFrame({"v": VALUES.tolist()}).write_parquet),
    "json lines": FRAME.write_ndjson(),
    "json lines, gzip": gzip.compress(FRAME.write_ndjson().encode()),
    "json lines, cr": FRAME.write_ndjson().replace("\n", "\r"),
    "json lines, fenced": f"```json\n{FRAME.write_ndjson()}```\n",
    "nested json lines": FRAME.select(at=pl.struct("x", "y")).write_ndjson(),
    "json lines of arrays": "\n".join(map(json.dumps, ROWS)),
    "json list": json.dumps(FRAME.to_dicts(), indent=2),
    "json columns": json.dumps(FRAME.to_dict(as_series=False)),
    "json from pandas": json.dumps({c.name: dict(enumerate(c)) for c in FRAME}),
    "json by index": json.dumps(dict(enumerate(FRAME.to_dicts()))),
    "json split": json.dumps({"columns": ROWS[0], "index": [0, 1, 2, 3], "data": ROWS[1:]}),
    "json reply": json.dumps({"status": "ok", "results": FRAME.to_dicts()}, indent=1),
    "json arrays": json.dumps(VALUES.tolist(), indent=2),
    "npy": saved(np.save, VALUES),
    "npy, other layout": saved(np.save, np.asfortranarray(VALUES.astype(">f8"))),
    "npy records": saved(np.save, np.rec.fromarrays([*VALUES.T, [b"a"] * 4], names="x,y,z")),
    "npz": saved(np.savez_compressed, y=np.arange(4), X=VALUES),
    "sparse npz": saved(scipy.sparse.save_npz, scipy.sparse.csr_array(VALUES)),
    "matrix market": saved(scipy.io.mmwrite, VALUES),
    "sparse matrix market": saved(scipy.io.mmwrite, scipy.sparse.coo_array(VALUES)),
    "savetxt": saved(np.savetxt, VALUES, header="x y"),
    "zip": zipped(data=FRAME.write_csv()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_exact_values(prepared, form):
    assert_array_equal(prepared(FORMS[form]).values, VALUES)


@pytest.mark.parametrize(
    "form", ["titled workbook", "parquet", "json lines", "npy", "sparse matrix market", "savetxt"]
)
@pytest.mark.parametrize(
    "path", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl.gz", "a.json", "a.arff", "a.npy"]
)
def test_every_format_is_written_from_every_other(sheet_of, form, path):
    kind = Coded(np.array([0, 1, 0, 1]), ("noise", "core"))
    table = sheet_of(written(sheet_of(FORMS[form]), path, cluster=np.arange(4), kind=kind)).table()
    first, second, *_, cluster, _ = table.names
    assert_array_equal(np.column_stack([table.values(first), table.values(second)]), VALUES)
    assert table.values(cluster).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("path", ["a.xlsx", "a.parquet", "a.jsonl", "a.arff", "a.npy"])
def test_text_stays_text_in_every_format(sheet_of, path):
    frame = pl.DataFrame({"=n": range(1, 10), "*": ["007"] * 9} | dict.fromkeys(TRICKY, TRICKY))
    table = sheet_of(written(sheet_of(frame.write_csv()), path)).table()
    assert table.names == frame.columns
    assert table.cells("*").to_list() == ["007"] * 9
    assert table.cells("=1+1").to_list() == TRICKY


def test_a_workbook_gets_strings_and_numbers_but_no_formulas(sheet_of):
    sheet = sheet_of("=a;b;card\n=1+1;1,5;4111111111111111\n@x;NA;12\n")
    assert [
        [(c.value, c.data_type) for c in row] for row in cells_of(written(sheet, "a.xlsx"))
    ] == [
        [("=a", "s"), ("b", "s"), ("card", "s")],
        [("=1+1", "s"), (1.5, "n"), ("4111111111111111", "s")],
        [("@x", "s"), ("NA", "s"), (12, "n")],
    ]


def test_a_workbooks_types_come_back(sheet_of):
    rows = [
        ["zip", "day", "moment", "hour", "paid", "x"],
        ["12345", datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4), time(5, 6), True, 1.25],
        ["54321", datetime(2021, 3, 4), datetime(2020, 1, 2), time(7, 8), False, " --"],
    ]
    content = written(sheet_of(workbook(Data=rows)), "a.xlsx")
    assert [[cell.value for cell in row] for row in cells_of(content)] == rows


def test_stored_numbers_keep_their_value_beside_typed_decimal_commas(prepared):
    rows = [["x", "y"], [1.234, "1,5"], [2.345, "1.200,25"], ["3,5", 1.125]]
    assert_array_equal(
        prepared(workbook(A=rows)).values, [[1.234, 1.5], [2.345, 1200.25], [3.5, 1.125]]
    )


def test_parquet_types_come_back_and_decide_what_is_a_feature(sheet_of):
    frame = pl.DataFrame(
        {
            "x": pl.Series([0.1, None], dtype=pl.Float32),
            "price": pl.Series(["1.50", "2.25"]).cast(pl.Decimal(5, 2)),
            "day": [date(2020, 1, 2), None],
            "at": pl.Series([datetime(2020, 1, 2), None]).dt.replace_time_zone("UTC"),
            "span": pl.Series([5, 6], dtype=pl.Duration("ms")),
            "grade": pl.Series(["1", "2"], dtype=pl.Categorical),
            "tags": [["a"], []],
            "raw": [b"\xff", b"a"],
            "flag": [True, False],
            "nothing": [None, None],
            "__index_level_0__": [7, 3],
        }
    )
    sheet = sheet_of(saved(frame.write_parquet))
    assert prepare(sheet, Request()).columns == ["x", "price"]
    assert pl.read_parquet(written(sheet, "a.parquet")).equals(frame)
    for path in "a.csv", "a.xlsx", "a.jsonl", "a.arff", "a.npy":
        assert sheet_of(written(sheet, path)).table().values("price").tolist() == [1.5, 2.25]


def test_nested_columns_are_written_whole(sheet_of):
    content = '{"at":{"x":1,"y":2},"v":[0.5,1.5]}\n'
    assert sheet_of(content).table().names == ["at.x", "at.y", "v_1", "v_2"]
    assert written(sheet_of(content), "a.jsonl").decode() == content
    assert written(sheet_of(content), "a.tsv") == b'at\tv\n"{""x"":1,""y"":2}"\t[0.5,1.5]\n'


def test_arff_keeps_its_declarations(sheet_of):
    header = "@attribute 'a b' {z,y}\n@attribute d date \"yyyy-MM\"\n@attribute x real\n"
    sheet = sheet_of(f"@relation r\n{header}@data\ny,2020-01,1.50\n?,2020-02,?\n")
    assert written(sheet, "a.arff", cluster=np.array([0, -1])).decode() == (
        f"@relation shoal\n\n{header}@attribute cluster numeric\n\n@data\n"
        "y,2020-01,1.50,0\n?,2020-02,?,-1\n"
    )


def test_the_sheet_is_named_and_can_be_chosen(sheet_of):
    content = workbook(Jan=ROWS, Feb=[["z"], *[[7]] * 9], Blank=[])
    assert sheet_of(content).notes == (
        'Read the sheet "Jan", not "Feb". For another, give --sheet.',
    )
    for wanted in "feb", "2":
        assert sheet_of(content, sheet=wanted).table().names == ["z"]
    for wanted, message in ("Mar", "The sheets are Jan, Feb, Blank"), ("Blank", "is empty"):
        with pytest.raises(ValueError, match=message):
            sheet_of(content, sheet=wanted)
    with pytest.raises(ValueError, match="no use for --sheet"):
        sheet_of("x\n1\n", sheet="Jan")


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, DISTANCES),
        saved(scipy.io.mmwrite, scipy.sparse.coo_array(DISTANCES)),
        saved(
            pl.DataFrame(DISTANCES, list("abc"))
            .insert_column(0, pl.Series("n", list("abc")))
            .write_parquet
        ),
        workbook(A=[[None, "a", "b", "c"], ["a", 0], ["b", 1.5, 0], ["c", 4, 3, 0]]),
    ],
    ids=["npy", "matrix market", "parquet", "workbook"],
)
def test_distances_are_recognized_in_every_format(prepared, content):
    data = prepared(content)
    assert data.metric == "precomputed"
    assert_array_equal(data.points, DISTANCES)


def test_absent_entries_are_no_distances(prepared):
    graph = MARKET + b"3 3 2\n1 2 5\n2 1 5\n"
    assert prepared(graph).metric == "euclidean"
    with pytest.raises(ValueError, match="leaves pairs out"):
        prepared(graph, distances=True)


def test_matrix_market_stays_sparse(tmp_path, sheet_of):
    content = MARKET + b"2 3 2\n1 1 5\n2 3 7"
    (path := tmp_path / "a.mtx.gz").write_bytes(gzip.compress(content))
    assert read_matrix_market(str(path)).toarray().tolist() == [[5, 0, 0], [0, 0, 7]]
    output = written(sheet_of(content), "a.mtx", cluster=np.array([0, 1]))
    matrix = scipy.io.mmread(io.BytesIO(output), spmatrix=False)
    assert matrix.toarray().tolist() == [[5, 0, 0, 0], [0, 0, 7, 1]]


def test_json_may_hold_nan_and_keys_that_come_late(prepared):
    content = '{"x": 1, "n": "NaN here"}\n' * 300 + '{"x": NaN}\n{"x": 2.5, "late": "a"}\n'
    data = prepared(content)
    assert (data.table.names, len(data.points)) == (["x", "n", "late"], 301)
    assert data.table.cells("n")[0] == "NaN here"


REFUSED = {
    'Row 3, column "x": "oops"': workbook(A=[["x"], [1], ["oops"], [2]]),
    'Line 4, column "x": "oops"': '{"x": 1}\n\n{"x": 2}\n{"x": "oops"}\n',
    "line 2 is not one whole row": '{"x": 1}\n{"x": \n',
    "rows or columns": '{"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}',
    "as an Excel workbook": FORMS["workbook"][:-50],
    "as a workbook": b"\xd0\xcf\x11\xe0" + bytes(600),
    "as Parquet": FORMS["parquet"][:-5],
    "as a NumPy array": FORMS["npy"][:-5],
    "allow_pickle": saved(np.save, np.array([{}])),
    "Reshape it": saved(np.save, np.ones((2, 2, 2))),
    "real numbers": saved(np.save, np.ones((2, 2), complex)),
    "no rows": saved(FRAME.clear().write_parquet),
    "zip archive of a, b": zipped(a="1", b="2"),
    'line 3 has ","': MARKET + b"2 2 1\n1 1 3,5\n",
    "announces": MARKET + b"2 2 99999999999\n",
    "past the limit of 100,000 columns": MARKET + b"90000 90000 1\n1 1 3\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_faults_are_named(prepared, message):
    with pytest.raises(ValueError, match=message):
        prepared(REFUSED[message])


def test_workbooks_past_a_limit_are_refused_unread(sheet_of, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "x", 1
    book.active["XFD1048576"].number_format = "0.0"
    assert len(sheet_of(saved(book.save)).table()) == 1
    book.active["XFD1048576"] = 1
    with pytest.raises(ValueError, match="reaches to XFD1048576"):
        sheet_of(saved(book.save))
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**20)
    with pytest.raises(ValueError, match="expanded, is past the limit"):
        sheet_of(zipped(**{"[Content_Types].xml": "", "xl/sharedStrings.xml": " " * 2**22}))


@pytest.mark.parametrize(
    ("content", "path", "message"),
    [
        (saved(np.save, np.zeros(2**20, np.int8)), "a.xlsx", "1,048,576 rows"),
        (f"x,t\n1,{'a' * 2**15}\n", "a.xlsx", "32,767 characters"),
        ("x,t\n1,a\n", "a.mtx", "only numbers"),
    ],
    ids=["rows", "characters", "text"],
)
def test_what_a_format_cannot_hold_is_refused(sheet_of, content, path, message):
    with pytest.raises(ValueError, match=message):
        written(sheet_of(content), path)
