import pytest
from numpy.testing import assert_array_equal

from shoal.tables.read import read_sheet

HEADER = """% A comment
@RELATION 'a b'
@attribute 'first x' REAL
@attribute note string
@attribute color {red, 'dark, blue'}
@attribute day date 'yyyy-MM-dd'
@attribute y integer % another comment
@attribute kind{0,1}
@DATA
"""


def test_dense_and_sparse_rows(prepared):
    rows = "1.5, 'it\\'s 5%\\n', 'dark, blue', 2020-01-01, ?, 1\n% skip\n{0 2, 1 x}\n{4 7, 5 1}\n"
    data = prepared(HEADER + rows)
    assert data.table.grid.cells.rows() == [
        ("1.5", "it's 5%\n", "dark, blue", "2020-01-01", "?", "1"),
        ("2", "x", "red", None, "0", "0"),
        ("0", None, "red", None, "7", "1"),
    ]
    assert_array_equal(data.values, [[2, 0], [0, 7]])
    assert data.left_out == {
        "note": "text",
        "color": "categories",
        "day": "date or time",
        "kind": "class attribute",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "no rows"),
        (HEADER + "1,2\n", "Line 10 has 2 values for 6 attributes"),
        (HEADER + "{6 1}\n", "Line 10 is not a sparse row"),
        (HEADER + "{0 1}, {3}\n", "weight in braces"),
        ("@relation r\n@attribute bag relational\n", "Line 2: expected @attribute"),
    ],
)
def test_faults_name_the_line(sheet_of, content, message):
    with pytest.raises(ValueError, match=message):
        sheet_of(content)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("iris.arff", (150, 5)),
        ("labor.arff", (57, 17)),
        ("vote.arff", (435, 17)),
        ("airline.arff", (144, 2)),
        ("ReutersCorn-test.arff.gz", (604, 2)),
        ("Corel5k-test-sparse.arff", (500, 873)),
    ],
)
def test_files_from_weka(data_folder, name, shape):
    assert read_sheet(str(data_folder / "formats" / name)).table().grid.cells.shape == shape
