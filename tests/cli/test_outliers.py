import numpy as np
import polars as pl
import pytest


@pytest.mark.parametrize("method", ["lof", "knn", "glosh", "gmm"])
def test_the_odd_row_comes_first_with_its_column(shoal, method):
    values = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 1000]
    values[7, 1], values[2, 0] = 90, np.nan
    pl.DataFrame(values, ["mass", "width", "price"], nan_to_null=True).write_csv("odd.csv")
    facts = shoal(f"outliers odd.csv --method {method} -o out.csv --plot odd.png --json").json
    first = facts["outliers"][0]
    assert (first["row"], first["odd_columns"][0]["column"]) == (8, "width")
    assert first["odd_columns"][0]["value"] == 90
    written = pl.read_csv("out.csv")
    assert written["outlier_rank", "is_outlier", "odd_columns"].row(7) == (1, 1, "width")
    assert written["outlier_score"][2] is None
    assert written["is_outlier"].sum() == facts["n_outliers"] < 30


def test_the_area_under_the_curve(shoal, data_folder):
    file = data_folder / "outliers/glass.csv"
    facts = shoal("outliers", file, "--method knn --scale none --truth outlier --json").json
    assert facts["roc_auc"] == pytest.approx(0.8656, abs=5e-5)
