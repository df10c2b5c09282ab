from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import shoal

ROWS = [(-9, "a"), (-5, "a"), (-1, "b")]


def pairs(table, **options):
    return squareform(shoal.gower(table, **options)).tolist()


@pytest.mark.parametrize(
    "form", [list, pd.DataFrame, lambda rows: pl.DataFrame(rows, orient="row")]
)
def test_numbers_and_text_in_any_container(form):
    assert pairs(form(ROWS)) == [0.25, 1, 0.75]
    assert pairs(form([(*row, 7) for row in ROWS])) == pytest.approx([1 / 6, 2 / 3, 1 / 2])


def test_kinds():
    assert pairs([[1], [10], [1000]], kinds=["ratio"]) == pytest.approx([1 / 3, 1, 2 / 3])
    assert pairs([[1], [10], [1000]], kinds=["ordinal"]) == [0.5, 1, 0.5]
    assert pairs([[1], [10], [1000]], kinds=["nominal"]) == [1, 1, 1]
    sizes, levels = ["S", "M", "XL"], ["S", "M", "L", "XL"]
    for table, kinds in [
        (pd.DataFrame({"size": sizes}), {"size": levels}),
        (pd.DataFrame({"size": pd.Categorical(sizes, levels, ordered=True)}), None),
        (pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Enum(levels))}), None),
    ]:
        assert pairs(table, kinds=kinds) == [1 / 3, 1, 2 / 3]
    days = {"day": [date(2020, 1, 1), date(2020, 1, 2), date(2020, 1, 5)]}
    assert pairs(pl.DataFrame(days)) == pairs(pd.DataFrame(days, dtype="M8[s]")) == [0.25, 1, 0.75]


def test_two_falses_say_nothing_and_missing_cells_are_skipped():
    columns = {"x": [0, 1, None, 4], "flag": [False, False, True, None], "c": ["a", None, "a", "b"]}
    for table in (
        pl.DataFrame(columns),
        pd.DataFrame(columns),
        pd.DataFrame(columns).convert_dtypes(),
    ):
        assert pairs(table, weights={"flag": 3}) == [0.25, 0.75, 1, 1, 0.75, 1]


@pytest.mark.parametrize(
    ("third", "file"), [("symmetric", "gower"), ("asymmetric", "gower-asymm3")]
)
def test_flowers_as_in_r(data_folder, third, file):
    table = pd.read_csv(data_folder / "mixed/flower.csv").filter(regex=r"V\d")
    kinds = ["symmetric", "symmetric", third, "nominal", "ordinal", "ordinal", None, None]
    expected = pd.read_csv(data_folder / f"mixed/flower.{file}.csv", index_col=0)
    assert_allclose(shoal.gower(table, kinds=kinds), expected, atol=1e-9)


def test_penguins_as_in_r(data_folder):
    table = pd.read_csv(data_folder / "mixed/penguins.csv").drop(columns=["species", "year"])
    expected = pd.read_csv(data_folder / "mixed/penguins.gower.csv.gz", index_col=0)
    assert_allclose(shoal.gower(table), expected, atol=1e-9)


def test_prediction_uses_the_fitted_ranges_and_levels():
    table = pd.DataFrame({"x": [0, 1, 2, 8, 9, 10], "c": list("aaabbb")})
    model = shoal.DBSCAN(0.1, min_samples=2, metric="gower").fit(table)
    new = pd.DataFrame({"x": [9, 1, 1, 5], "c": ["b", None, "new", "a"]})
    assert_array_equal(model.predict(new), [1, 0, -1, -1])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[1, None], [None, "a"], [2, "b"]], {}, "Rows 0 and 1 have no column in common"),
        ([[1], [np.inf]], {}, "row 1, column 0 is infinite"),
        ([[1], [0]], {"kinds": ["ratio"]}, "row 1, column 0 is not above 0"),
        ([[1], [2]], {"kinds": ["asymmetric"]}, "neither 0 nor 1"),
        (ROWS, {"kinds": [None, "ordinal"]}, "give its levels"),
        (ROWS, {"kinds": [None, ["a"]]}, "b at row 2, column 1 is not one of its levels"),
        (ROWS, {"weights": {"x": 2}}, "names 'x'"),
        (ROWS, {"weights": [1, -1]}, "weight of column 1"),
        (np.zeros((10**6, 1)), {}, 'metric="gower"'),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(ValueError, match=message):
        shoal.gower(table, **options)
