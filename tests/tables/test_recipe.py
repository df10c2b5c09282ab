import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from shoal.tables.prepare import apply_recipe

RNG = np.random.default_rng(0)
OLD = pl.DataFrame(
    {
        "Mass": RNG.uniform(2700, 6300, 60).round(),
        "spend": RNG.lognormal(3, 2, 60).round(2),
        "color": RNG.choice(["red", "green", "blue"], 60),
    }
)


@pytest.fixture
def repeat(prepared, sheet_of):
    def run(new, old=OLD, check_ranges=True, **request):
        data = prepared(old.write_csv(), **request)
        recipe = json.loads(json.dumps(data.recipe, allow_nan=False))
        return data, apply_recipe(sheet_of(new.write_csv()), recipe, check_ranges=check_ranges)

    return run


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"scale": "robust"},
        {"scale": "none"},
        *({"metric": m} for m in ("cosine", "hamming", "gower")),
    ],
)
def test_the_same_rows_give_the_same_bits_in_any_column_order_and_case(repeat, request_):
    new = OLD[:3].select("color", "spend", MASS="Mass", extra=1.5)
    old, new = repeat(new, **request_)
    assert_array_equal(np.asarray(new.points), np.asarray(old.points[:3]))
    assert (new.metric, new.left_out["extra"]) == (old.metric, "not in the model")


def test_a_new_category_equals_no_saved_one(repeat):
    old, new = repeat(OLD[:2].with_columns(color=pl.Series(["amber", "red"])), metric="hamming")
    assert new.points[0, 2] not in old.points[:, 2]
    assert new.points[1, 2] == old.points[OLD["color"].to_list().index("red"), 2]


def test_places_stay_places(repeat):
    old = pl.DataFrame({"lon": [10, 20], "lat": [-5, 5]})
    _, new = repeat(pl.DataFrame({"lat": ["4°S"], "lon": ["12°E"]}), old)
    assert (new.metric, new.points.tolist()) == ("geographic", [[-4, 12]])


def test_odd_and_incomplete_rows_do_not_stop_the_rest(repeat):
    _, new = repeat(OLD[:4].with_columns(Mass=pl.Series([1e9, None, 3000.0, 4000.0])))
    assert new.usable.tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    ("name", "factor"),
    [("Mass", 0.001), ("Mass", 0.1), ("Mass", 2.2), ("spend", 100), ("spend", 0.01)],
)
def test_a_change_of_unit_stops_the_run(repeat, name, factor):
    new = OLD.with_columns(pl.col(name) * factor)
    with pytest.raises(ValueError, match=f'"{name}" runs from .* far off'):
        repeat(new)
    assert len(repeat(new, check_ranges=False)[1].points) == 60


def test_a_missing_column_or_another_currency_stops_the_run(repeat):
    with pytest.raises(ValueError, match='no column "spend"'):
        repeat(OLD.drop("spend"))
    with pytest.raises(ValueError, match="is in €"):
        repeat(pl.DataFrame({"x": ["5 €"]}), pl.DataFrame({"x": ["$4", "$6"]}))
