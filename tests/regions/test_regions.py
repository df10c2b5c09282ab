import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.engine.progress import progress
from shoal.regions.estimator import RegionDiscovery
from shoal.regions.fit import fit_regions
from shoal.regions.outline import outlines
from tests.reference.regions import is_within


def crescent(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.random((n, 2))
    is_hot = (np.hypot(*(points - 0.5).T) < 0.3) & (np.hypot(*(points - (0.62, 0.5)).T) > 0.27)
    return points, rng.normal(size=n) + 2 * is_hot, is_hot


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def fit(*arguments, **settings):
    return fit_regions(*arguments, **{"random_state": 0, "n_permutations": 39, **settings})


@pytest.mark.parametrize(("method", "seed"), [*(("mosaic", s) for s in range(5)), ("clever", 0)])
def test_recovers_a_planted_crescent(method, seed):
    points, values, is_hot = crescent(seed=seed)
    model = RegionDiscovery(method=method, random_state=seed).fit(points, values)
    assert overlap(model.labels_ == 0, is_hot) >= 0.75
    (region,) = model.regions_
    assert region.p_value == 1 / 200
    assert region.summary["mean"] == pytest.approx(values[model.labels_ == 0].mean())
    assert model.fitness_ == region.reward


@pytest.mark.parametrize("interest", ["low", "purity", "variance", "correlation", "function"])
def test_each_interest_finds_its_own_kind_of_crescent(interest):
    points, hot, is_hot = crescent()
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 3000))
    values = {
        "low": -hot,
        "purity": np.where(is_hot & (x < 1.3), "oak", rng.choice(["oak", "ash", "elm"], 3000)),
        "variance": x * (1 + 2 * is_hot),
        "correlation": np.column_stack([x, np.where(is_hot, 0.3 * y - x, y)]),
        "function": hot,
    }[interest]
    asked = (
        (lambda inside: max(inside.mean() - 0.7, 0) ** 2) if interest == "function" else interest
    )
    result = fit(points, values, asked)
    assert overlap(result.labels == 0, is_hot) > 0.65
    assert result.regions[0].summary.get("class", "oak") == "oak"
    assert result.regions[0].summary.get("correlation", -1) < -0.7


def test_finds_a_faint_wide_region_and_a_small_sharp_one():
    rng = np.random.default_rng(0)
    points, noise = rng.random((3000, 2)), rng.normal(size=3000)
    is_wide, is_small = points[:, 0] < 0.4, np.hypot(*(points - 0.8).T) < 0.04
    assert overlap(fit(points, noise + 0.5 * is_wide).labels >= 0, is_wide) > 0.55
    assert overlap(fit(points, noise + 5 * is_small).labels >= 0, is_small) > 0.8


def test_no_region_spans_the_empty_ground_between_towns():
    rng = np.random.default_rng(0)
    towns = np.arange(2000) // 400
    points = rng.random((2000, 2)) + np.column_stack([5 * towns, 0 * towns])
    result = fit(points, rng.normal(size=2000) + 3 * (towns < 2))
    assert sorted(set(towns[result.labels == each.label]) for each in result.regions) in (
        [{0}, {1}],
        [{1}, {0}],
    )


@pytest.mark.parametrize("draw", ["normal", "lognormal", "rare"])
def test_shuffled_values_give_a_region_in_about_one_run_of_twenty(draw):
    n_reports = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        values = rng.random(200) < 0.05 if draw == "rare" else getattr(rng, draw)(size=200)
        result = fit(rng.random((200, 2)), values, random_state=seed, n_permutations=19)
        n_reports += bool(result.regions)
    # 4 are expected, and a true rate of 5% gives more than 9 once in 150 times.
    assert n_reports <= 9


def test_a_higher_alpha_adds_doubtful_regions_to_the_sure_ones():
    points, values, _ = crescent(1000)
    sure, every = fit(points, values), fit(points, values, alpha=1)
    assert len(every.regions) > len(sure.regions) == 1
    assert (every.labels[sure.labels == 0] == 0).all()
    assert max(region.p_value for region in every.regions) > 0.5


@pytest.mark.parametrize("method", ["mosaic", "clever"])
def test_threads_and_row_order_change_nothing(method):
    points, values, _ = crescent(600)
    points, order = points.round(1), np.random.default_rng(0).permutation(600)
    settings = {"method": method, "alpha": 1}
    first = fit(points, values, n_jobs=1, **settings)
    assert fit(points, values, n_jobs=4, **settings).to_geojson() == first.to_geojson()
    shuffled = fit(points[order], values[order], **settings)
    np.testing.assert_array_equal(shuffled.labels, first.labels[order])
    assert [r.p_value for r in shuffled.regions] == [r.p_value for r in first.regions]


def test_offsets_scales_and_containers_change_nothing():
    points, values, _ = crescent(600)
    points, values = (points * 250).round(), (values * 10).round()
    expected = fit(points, values).labels
    assert expected.max() == 0
    frozen = np.asfortranarray(points)
    frozen.flags.writeable = False
    for X, y in [
        (points + 1.7e9, values + 1.7e9),
        (points * 2.0**-300, values * 2.0**1000),
        (points * 2.0**300, values * 2.0**-1000),
        (points.astype(np.uint8), values.astype(np.int8)),
        (points.astype(np.float32), values.astype(np.float32)[:, None]),
        (frozen, values.tolist()),
        (pd.DataFrame(points), pd.Series(values)),
        (pl.DataFrame(points), pl.Series(values)),
    ]:
        result = fit(X, y)
        np.testing.assert_array_equal(result.labels, expected)
        json.dumps(result.to_geojson(), allow_nan=False)


@pytest.mark.parametrize("metric", ["manhattan", "precomputed", "gower", "braycurtis"])
def test_other_metrics(metric):
    points, _, _ = crescent(400)
    is_hot = np.hypot(*(points - 0.5).T) < 0.25
    X = cdist(points, points) if metric == "precomputed" else points
    assert overlap(fit(X, is_hot, metric=metric).labels == 0, is_hot) > 0.85


@pytest.mark.parametrize("n_columns", [1, 3])
def test_other_dimensions_have_no_outline(n_columns):
    points = np.random.default_rng(0).random((500, n_columns))
    result = fit(points, points[:, 0] > 0.7)
    assert overlap(result.labels == 0, points[:, 0] > 0.7) > 0.9
    assert result.regions[0].outline is None
    with pytest.raises(ValueError, match="two columns"):
        result.to_geojson()


@pytest.mark.parametrize("center", [(-20, 180), (0, 0), (88, 0), (-70, 175)])
@pytest.mark.parametrize("form", ["degrees", "from 0", "radians"])
def test_one_region_anywhere_on_the_globe(center, form):
    rng = np.random.default_rng(0)
    places = np.column_stack([np.arcsin(rng.uniform(-1, 1, 900)), rng.uniform(-np.pi, np.pi, 900)])
    latitude, longitude = np.radians(center)
    cosines = np.cos(places[:, 0]) * np.cos(latitude) * np.cos(places[:, 1] - longitude)
    is_hot = cosines + np.sin(places[:, 0]) * np.sin(latitude) > 0.85
    degrees = np.degrees(places)
    X = {"degrees": degrees, "from 0": np.where([0, 1], degrees % 360, degrees)}.get(form, places)
    result = fit(X, is_hot, metric="haversine" if form == "radians" else "geographic")
    (region,) = result.regions
    assert overlap(result.labels == 0, is_hot) > 0.9
    np.testing.assert_array_equal(is_within(region.outline, degrees[:, ::-1]), result.labels == 0)
    corners = np.vstack([ring for polygon in region.outline for ring in polygon])
    assert (np.abs(corners) <= (180, 90)).all()
    assert ({-180, 180} <= set(corners[:, 0])) == (center != (0, 0))


def test_an_outline_has_holes_and_turns_as_geojson_asks():
    points = np.mgrid[:15, :15].reshape(2, -1).T.astype(float)
    steps = np.abs(points - 7).max(axis=1)
    (((outer, hole),),) = outlines(points, np.where((steps > 2) & (steps < 6), 0, -1), False)
    areas = [np.sum(r[:-1, 0] * r[1:, 1] - r[1:, 0] * r[:-1, 1]) / 2 for r in (outer, hole)]
    assert areas == pytest.approx([11**2, -(5**2)], abs=1)
    np.testing.assert_array_equal(outer[0], outer[-1])


@pytest.mark.parametrize("layout", ["line", "far row", "piles"])
def test_outlines_of_awkward_layouts(layout):
    points, _, _ = crescent(300)
    is_hot = points[:, 0] > 0.75
    if layout == "far row":
        points[is_hot.argmin()] = -1e19
    points = {"line": points[:, [0, 0]], "piles": (points * 2).round()}.get(layout, points)
    result = fit(points, is_hot)
    assert overlap(result.labels == 0, is_hot) > 0.9
    np.testing.assert_array_equal(is_within(result.regions[0].outline, points), result.labels == 0)


@pytest.mark.parametrize("method", ["mosaic", "clever"])
@pytest.mark.parametrize("interest", ["high", "low", "purity", "variance", "correlation"])
def test_degenerate_input_has_no_region(interest, method):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 3, (50, 2) if interest == "correlation" else 50)
    for X, y in [
        (rng.random((50, 2)), values * 0 + 0.1),
        (np.ones((50, 2)), values),
        ([[3, 4]], values[:1]),
    ]:
        result = fit(X, y, interest, method=method, alpha=1)
        assert (result.regions, result.fitness, result.labels.max()) == ([], 0, -1)
        assert result.predict([[0, 0]]) == [-1]


def test_predicts_within_reach_and_after_pickling():
    points, values, _ = crescent(1000)
    model = pickle.loads(pickle.dumps(RegionDiscovery(random_state=0).fit(points, values)))
    assert model.predict([[0.27, 0.5], [0.7, 0.5], [-9, 0.5]]).tolist() == [0, -1, -1]
    edge = fit(points, points[:, 0] < 0.2)
    assert edge.predict([[0, 0.5], [-1, 0.5]]).tolist() == [0, -1]


def test_a_function_sees_whole_rows_and_its_errors_come_through():
    points, values, is_hot = crescent(500)
    table = np.column_stack([values, is_hot])
    result = fit(points, table, lambda rows: max(rows[:, 1].mean() - 0.4, 0) ** 2)
    assert overlap(result.labels == 0, is_hot) > 0.7
    with pytest.raises(ZeroDivisionError):
        fit(points, values, lambda rows: 1 / (len(rows) * 0))


def test_progress_can_stop_the_shuffles():
    def stop(stage, done, total):
        if stage.startswith("Shuffling"):
            raise KeyboardInterrupt

    with progress(stop), pytest.raises(KeyboardInterrupt):
        fit(*crescent(300)[:2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": [1, 2, np.nan, 4]}, "NaN at row 2"),
        ({"values": [1, np.inf, 3, 4]}, "infinity at row 1"),
        ({"values": [1, 2, 3]}, "each of the 4 rows"),
        ({"values": list("abcd")}, "numbers only"),
        ({"values": ["a", "b", None, "a"], "interest": "purity"}, "nothing at row 2"),
        ({"values": pd.array(["a", pd.NA, "b", "a"]), "interest": "purity"}, "nothing at row 1"),
        ({"values": np.ma.masked_equal([1, 2, 3, 4], 4), "interest": "purity"}, "at row 3"),
        ({"values": np.ma.masked_equal([1.0, 2, 3, 4], 4), "interest": len}, "at row 3"),
        ({"coordinates": np.eye(300, 2), "values": range(300), "interest": "purity"}, "256"),
        ({"coordinates": [[0, 0], [1, np.nan], [1, 1], [2, 2]]}, "row 1, column 1"),
        ({"coordinates": csr_array(np.eye(4))}, "sparse"),
        ({"coordinates": np.full((4, 2), 48.0), "metric": "haversine"}, "radian range"),
        ({"interest": "correlation"}, "two numbers"),
        ({"interest": "hot"}, "high, low, purity"),
        ({"interest": lambda values: np.nan}, "finite number"),
        ({"interest": lambda values: values}, "finite number"),
        ({"interest": lambda values: 1e308}, "finite number"),
        ({"interest": len, "threshold": 1}, "takes no threshold"),
        ({"beta": 1}, "beta must be above 1"),
        ({"threshold": -1}, "threshold"),
        ({"method": "scan"}, "mosaic or clever"),
        ({"alpha": 0}, "alpha"),
        ({"n_permutations": 18}, "at least 19"),
        ({"max_cells": 5000, "method": "clever"}, "from 1 to 4096"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"coordinates": np.eye(4, 2), "values": [1, 2, 3, 4], **change})


@parametrize_with_checks([RegionDiscovery(n_permutations=19)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_an_outline_does_not_double_back_along_a_pole():
    points = np.mgrid[-180:180:6, -90:91:6].reshape(2, -1).T.astype(float)
    labels = np.where((points[:, 1] > 60) & (points[:, 0] % 90 < 40), 0, -1)
    (polygons,) = outlines(points, labels, True)
    at_pole = [ring[:-1][ring[:-1, 1] == 90, 0] for (ring,) in polygons]
    ends = sorted(sorted(each.tolist()) for each in at_pole if len(each))
    assert ends == [[-180, -141], [-93, -51], [-3, 39], [87, 129]]
