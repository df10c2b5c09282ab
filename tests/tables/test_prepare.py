import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shoal.tables.scaling import fit_scaling
from shoal.tables.units import parse_length

PLACES = "lng,depth,Lat\n179,5,10\n-179,6,10\n"


def csv(**columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_columns_that_are_no_features_are_left_out_with_a_reason(prepared):
    rng = np.random.default_rng(0)
    content = csv(
        n=range(1, 13),
        customerID=rng.integers(1, 999, 12),
        agent=["007", "012", "113"] * 4,
        fixed=[3] * 12,
        remark=["a b", "c"] * 6,
        Label=[0, 1] * 6,
        year=[2007, 2008] * 6,
        day=["2020-01-02"] * 12,
        rare=[1.5, 2.5] + [""] * 10,
        kind=[1, 2] * 6,
        skip=rng.random(12),
        price_index=[100, 103, 103] * 4,
        age=rng.integers(18, 80, 12),
    )
    data = prepared(content, truth="KIND", ignore="skip")
    assert data.columns == ["price_index", "age"]
    assert data.left_out == {
        "n": "row number",
        "customerID": "identifier",
        "agent": "code with leading zeros",
        "fixed": "constant",
        "remark": "text",
        "Label": "named like a label",
        "year": "year",
        "day": "date or time",
        "rare": "mostly empty",
        "kind": "--truth",
        "skip": "--ignore",
    }
    assert prepared(content, columns="year, label").columns == ["year", "Label"]


def test_a_column_name_may_hold_a_comma(prepared):
    assert prepared('"a, b",c,d\n1,2,3\n4,5,6\n', columns="a, b,d").columns == ["a, b", "d"]


def test_rows_that_cannot_be_used_are_counted(prepared):
    data = prepared(
        "x,y,w\n1,2,1\nNaN,3,1\n4,inf,1\n0,0,1\n5,6,\n7,8,2\n", weight="w", metric="cosine"
    )
    assert data.usable.tolist() == [True, False, False, False, False, True]
    assert_array_equal(data.points, [[1, 2], [7, 8]])
    assert data.weights.tolist() == [1, 2]
    assert [note.split(" not used")[0] for note in data.notes] == ["3 rows", "1 row"]


def test_hamming_compares_categories(prepared):
    data = prepared("a,b\nred,y\nblue,y\nred,n\nred,?\n", metric="hamming")
    assert_array_equal(data.points, [[2, 2], [1, 2], [2, 1]])


@pytest.mark.parametrize("request_", [{}, {"columns": "lng,lat"}, {"metric": "geographic"}])
def test_places_are_recognized_in_either_order(prepared, request_):
    data = prepared(PLACES, **request_)
    assert (data.metric, data.columns) == ("geographic", ["Lat", "lng"])
    assert_allclose(abs(data.centers(np.array([0, 0]))), [[10.0015, 180]], atol=1e-4)


@pytest.mark.parametrize(
    "row",
    [
        "33.5°S,70.25°W",
        "33.5 s,70.25 w",
        "S 33.5,W070.25",
        "-33.5°,-70.25°",
        '"33,5° S","70,25° W"',
        "33°30'S,70°15'W",
        "33°29'60\"S,70°15'00\"W",
        "33° 30\u2032 0\u2033 S,70° 15\u2032 W",
        "-33:30:00,-70:15:00",
        "33 30 S,70 15 W",
    ],
)
@pytest.mark.parametrize("other", ["10,20", "10°N,20°E"])
def test_degrees_are_read_in_every_usual_notation(prepared, row, other):
    data = prepared(f"lat,lon\n{row}\n{other}\n{row}\n")
    assert data.metric == "geographic"
    assert_allclose(data.values, [[-33.5, -70.25], [10, 20], [-33.5, -70.25]])


def test_watts_are_not_west(prepared):
    assert_array_equal(prepared("power,heat\n5 W,3°C\n7 W,4°C\n").values, [[5, 3], [7, 4]])


def test_dates_are_no_features_in_any_form(prepared):
    content = csv(
        Day=[45352, 45360, 45352],
        created_at=[1700000000, 1700000500, 1700009000],
        when=["31 Jan 2024", "31 Jan 2024", '"Feb 3, 2024"'],
        steps_per_day=[30000, 41000, 35000],
    )
    assert prepared(content, metric="gower").columns == ["steps_per_day"]


def test_a_table_of_categories_alone_is_measured_by_gower(prepared):
    data = prepared("vote,party\n" + "y,a\nn,b\ny,b\n" * 5)
    assert (data.metric, data.columns) == ("gower", ["vote", "party"])


def test_of_two_rows_with_no_column_in_common_the_emptier_is_not_used(prepared):
    data = prepared("p,q,r\n" + "y,a,u\nn,b,v\n" * 4 + "y,,\n,a,v\n", metric="gower")
    assert data.usable.tolist() == [True] * 8 + [False, True]


def test_gower_keeps_categories_and_missing_cells(prepared):
    content = "id,lat,lon,color\n1,1.5,NA,red\n2,?,7, red\n3,,,\n4,4,8,NA\n5,5,9,blue\n"
    data = prepared(content, metric="gower")
    assert data.points.schema == {"lat": pl.Float64, "lon": pl.Float64, "color": pl.String}
    assert data.points.rows() == [
        (1.5, None, "red"),
        (None, 7, "red"),
        (4, 8, None),
        (5, 9, "blue"),
    ]
    assert (data.usable.tolist(), data.scaling.name) == ([True, True, False, True, True], "none")
    assert data.centers(np.zeros(4, int)) is None
    with pytest.raises(ValueError, match="would distort gower"):
        prepared(content, metric="gower", scale="standard")


def test_coordinates_that_are_not_degrees_are_plain_columns(prepared):
    assert prepared("lat,lon\n333611,181072\n333558,181025\n").metric == "euclidean"
    assert prepared(PLACES, columns="lat,lng,depth").metric == "euclidean"


@pytest.mark.parametrize(
    ("content", "request_", "message"),
    [
        ("lat,lon\n1,2\n3,4\n999,5\n", {}, 'Line 4, column "lat": "999" is not a latitude'),
        ("lat,lon\n70°W,33°S\n71°W,34°S\n", {}, "swapped"),
        ("lat,lon\n33°S,70°W\n-34°S,71°W\n3°N,1°E\n", {}, 'Line 3, column "lat"'),
        ("lat,lon\n120,30\n121,31\n", {}, "swapped"),
        ("from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n", {}, "Several pairs"),
        ("a,b,c\n1,2,3\n4,5,6\n", {"metric": "geographic"}, "needs two columns"),
        (PLACES, {"scale": "standard"}, "would distort geographic"),
        (PLACES, {"columns": "dept"}, 'no column "dept". Did you mean "depth"'),
        (PLACES, {"columns": "depth", "truth": "depth"}, "cannot be a feature"),
        (PLACES, {"weight": "lng", "columns": "depth"}, "is negative"),
        ("a,b\nu,v\nw,x\n", {"metric": "euclidean"}, "No column is left"),
        ("a,b\nu,1\nw,2\n", {"columns": "a"}, '"u" is not a number'),
        ("a,b\n1,\n,2\n", {}, "Every row has a missing"),
    ],
)
def test_mistakes_name_the_cause(prepared, content, request_, message):
    with pytest.raises(ValueError, match=message):
        prepared(content, **request_)


@pytest.mark.parametrize(
    ("content", "request_", "scale"),
    [
        ("age,income\n20,1000\n30,9000\n", {}, "standard"),
        ("age,income\n20,1000\n30,9000\n", {"gives_distance": True}, "none"),
        ("age,income\n20,1000\n30,9000\n", {"gives_distance": True, "scale": "minmax"}, "minmax"),
        ("length_mm,depth (mm)\n20,1000\n30,9000\n", {}, "none"),
        ("length_mm,mass_g\n20,10\n30,20\n", {}, "standard"),
        ("rent,food\n$20,$1000\n$30,$9000\n", {}, "none"),
        ("x,y\n20,10\n30,40\n", {}, "none"),
        ("v1,v2\n20,1000\n30,9000\n", {}, "standard"),
    ],
)
def test_automatic_scale(prepared, content, request_, scale):
    assert prepared(content, **request_).scaling.name == scale


@pytest.mark.parametrize("name", ["standard", "robust", "minmax"])
def test_scaling_counts_a_weight_as_copies(name):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(30, 3)) * [1, 1e200, 0], rng.integers(1, 5, 30)
    weighted = fit_scaling(name, values, weights.astype(float)).apply(values)
    assert_allclose(weighted, fit_scaling(name, values.repeat(weights, axis=0)).apply(values))
    assert np.all(np.ptp(weighted, axis=0)[:2] > 0.9)


def test_lengths_are_converted_to_kilometers():
    lengths = [parse_length(text, "--eps") for text in ("50km", "300 m", "2MI", "1e-3")]
    assert lengths == [(50, True), (0.3, True), (3.218688, True), (0.001, False)]
