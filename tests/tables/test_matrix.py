import pytest
from numpy.testing import assert_array_equal

DISTANCES = [[0, 5, 2, 3], [5, 0, 4, 7], [2, 4, 0, 6], [3, 7, 6, 0]]
NAMED = ",a,b,c,d\na,0,5,2,3\nb,5,0,4,7\nc,2,4,0,6\nd,3,7,6,0\n"
BARE = "0,5,2,3\n5,0,4,7\n2,4,0,6\n3,7,6,0\n"

WITH_NAMES = {
    "square": NAMED,
    "titled": "Distances\n\n" + NAMED,
    "dashes on the diagonal": NAMED.replace("0", "-"),
    "row names only": NAMED.split("\n", 1)[1],
    "no corner": NAMED[1:],
    "total row": NAMED + "Total,10,16,12,16\n",
    "extra column": NAMED.replace("\n", ",note\n"),
    "lower": ",a,b,c,d\na,0\nb,5,0\nc,2,4,0\nd,3,7,6,0\n",
    "upper": ",a,b,c,d\na,0,5,2,3\nb,,0,4,7\nc,,,0,6\nd,,,,0\n",
    "lower without diagonal": ",a,b,c,d\na,,,,\nb,5,,,\nc,2,4,,\nd,3,7,6,\n",
    "lower without header": "a\nb,5\nc,2,4\nd,3,7,6\n",
    "as R prints it": ",a,b,c\nb,5,,\nc,2,4,\nd,3,7,6\n",
    "upper without last row": ",b,c,d\na,5,2,3\nb,,4,7\nc,,,6\n",
}
WITHOUT_NAMES = {
    "square": BARE,
    "spaces": BARE.replace(",", " "),
    "header only": "a,b,c,d\n" + BARE,
    "numbered header": "0,1,2,3\n" + BARE,
    "numbered": NAMED.translate(str.maketrans("abcd", "1234")),
    "lower": "0\n5,0\n2,4,0\n3,7,6,0\n",
    "lower without diagonal": "5\n2,4\n3,7,6\n",
}


@pytest.mark.parametrize("form", WITH_NAMES)
def test_named_matrices_are_recognized(prepared, form):
    data = prepared(WITH_NAMES[form])
    assert_array_equal(data.points, DISTANCES)
    assert data.table.grid.cells[:, 0].to_list() == list("abcd")
    assert "read as distances" in data.notes[-1]


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("form", WITHOUT_NAMES)
def test_bare_matrices_are_recognized(prepared, form, declared):
    data = prepared(WITHOUT_NAMES[form], distances=declared)
    assert_array_equal(data.points, DISTANCES)
    assert len(data.table) == 4


def test_an_asymmetric_matrix_must_be_declared(prepared):
    lopsided = NAMED.replace("a,0,5", "a,0,9")
    with pytest.raises(ValueError, match="Give --distances"):
        prepared(lopsided)
    assert prepared(lopsided, distances=True).points[[0, 1], [1, 0]].tolist() == [9, 5]


def test_a_metric_makes_the_rows_points(prepared):
    assert prepared(NAMED, metric="euclidean").columns == list("abcd")


def test_a_matrix_may_carry_classes(prepared):
    content = ",a,b,c,kind\na,0,5,2,u\nb,5,0,4,v\nc,2,4,0,u\n"
    data = prepared(content, distances=True, truth="kind")
    assert_array_equal(data.points, [row[:3] for row in DISTANCES[:3]])
    assert data.truth.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NAMED.replace("b,5,0,4", "b,5,0,"), "Line 3, cell 4 is empty"),
        (NAMED.replace("b,5,0,4", "b,5,0,far"), 'Line 3, cell 4 holds "far"'),
        (NAMED.replace("7", "-7"), "points 2 and 4 is -7"),
        (NAMED.replace("0", "9"), "similarities"),
        (",a,b,c\na,9\nb,6,9\nc,5,4,9\n", "similarities"),
        (BARE.replace("0,5", "0,NA").replace("5,0", "NA,0"), "Line 2, cell 1"),
        ("x,y\n" + "1,2\n" * 20, "square matrix or one triangle"),
    ],
)
def test_faults_name_the_cell(prepared, content, message):
    with pytest.raises(ValueError, match=message):
        prepared(content, distances=True)
