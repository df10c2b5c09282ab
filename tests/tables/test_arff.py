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


@pytest.mark.parametrize("rows", ["1,2\n3,4", "1 2\r\n3,\t4 % note\r\n", "'1',2,\n{0 3,1 4}\n"])
def test_any_spacing_gives_the_same_values(prepared, rows):
    data = prepared("@relation r\n@attribute a real\n@attribute b real\n@data\n" + rows)
    assert_array_equal(data.values, [[1, 2], [3, 4]])


def test_instance_weights_are_used_unless_ignored(prepared):
    content = "@relation r\n@attribute a real\n@attribute b real\n@data\n1,2,{5}\n3,4\n{1 7},{2}\n"
    data = prepared(content)
    assert_array_equal(data.values, [[1, 2], [3, 4], [0, 7]])
    assert data.weights.tolist() == [5, 1, 2]
    assert prepared(content, ignore="weight").weights is None


def test_a_relational_attribute_is_one_cell(prepared):
    bag = "@attribute bag relational\n@attribute inner real\n@end bag\n"
    data = prepared(f"@relation r\n{bag}@attribute x real\n@data\n'1\\n2',5\n'3',6\n")
    assert (data.columns, data.left_out) == (["x"], {"bag": "relational attribute"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "no rows"),
        (HEADER + "1,2\n", "Line 10 has 2 values for 6 attributes"),
        (HEADER + "{6 1}\n", "Line 10 is not a sparse row"),
        (HEADER + "{0 1}\n\n{0 1, 4}\n", "Line 12 is not a sparse row"),
        (HEADER + "{0 1\n", "Line 10 is not a sparse row"),
        ("@relation r\n@attribute bag matrix\n", "Line 2: expected @attribute"),
    ],
)
def test_faults_name_the_line(sheet_of, content, message):
    with pytest.raises(ValueError, match=message):
        sheet_of(content)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("iris.arff", (150, 5)),
        ("weather.nominal.arff", (14, 5)),
        ("weather.numeric.arff", (14, 5)),
        ("labor.arff", (57, 17)),
        ("vote.arff", (435, 17)),
        ("airline.arff", (144, 2)),
        ("ReutersCorn-test.arff.gz", (604, 2)),
        ("Corel5k-test-sparse.arff", (500, 873)),
    ],
)
def test_files_from_weka(data_folder, name, shape):
    assert read_sheet(str(data_folder / "formats" / name)).table().grid.cells.shape == shape
