import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import shoal
from shoal.distributed import dbscan, halos
from shoal.distributed.plan import Sample, plan_splits
from shoal.distributed.splits import Splits, coordinates_of, route
from shoal.distributed.survey import Layout, Settings, survey
from shoal.geometry.metric import Metric

pytestmark = pytest.mark.twin


def chunked(X, rng, n_chunks=4):
    """With uneven chunks, one of them empty."""
    cuts = rng.integers(0, len(X) + 1, n_chunks - 2)
    return da.from_array(X, (tuple(np.diff([0, *sorted([*cuts, cuts[0]]), len(X)])), -1))


def layout_of(D, eps, min_samples, rows, metric="euclidean"):
    return survey(D, Settings(Metric(metric), eps, min_samples), rows)


def assert_same(X, D, eps, min_samples, rows, **options):
    expected = shoal.fit_dbscan(X, eps, min_samples=min_samples, **options)
    found = dbscan(D, eps, min_samples, partition_rows=rows, return_cores=True, **options)
    labels, is_core = da.compute(*found)
    assert_array_equal(labels, expected.labels)
    assert_array_equal(is_core, expected.is_core)


@settings(max_examples=50)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["euclidean", "manhattan", "chebyshev", "sqeuclidean", "minkowski"]),
    st.sampled_from([(1, 300), (2, 30), (2, 45), (3, 12)]),
    st.integers(1, 6),
    st.sampled_from([(1, 0, float), (0.1, 0, float), (0.1, 0, np.float32), (1, 1.7e9, float)]),
)
def test_lattices_full_of_ties(seed, metric, lattice, min_samples, form):
    rng, (n_columns, side), (step, offset, dtype) = np.random.default_rng(seed), lattice, form
    X = (rng.integers(0, side, (700, n_columns)) * step + offset).astype(dtype)
    eps = (step * rng.integers(1, 3)) ** (2 if metric == "sqeuclidean" else 1)
    assert_same(X, chunked(X, rng), eps, min_samples, 250, metric=metric, p=3)


@pytest.mark.parametrize("seed", range(12))
def test_any_cuts_through_tied_points(seed, monkeypatch):
    """Cuts that no plan would choose: on the points, and closer together than eps."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 24, (330, 2)).astype(float)
    D = chunked(X, rng)
    children = np.array([*range(1, 7), *range(-8, 0)]).reshape(7, 2)
    splits = Splits(rng.integers(2, size=7), rng.integers(8, 16, 7) * 1.0, children, 2.0)
    layout = Layout(D.chunks[0], splits, bool(seed % 2))
    monkeypatch.setattr("shoal.distributed.density.survey", lambda *_: layout)
    assert_same(X, D, 1, 4, None, metric="chebyshev" if seed % 3 else "euclidean")


@pytest.mark.parametrize("flip", [1, -1])
def test_a_tie_goes_to_the_lower_global_number(flip):
    # The right arm starts far away in row 0, but near the tie the left arm's rows come first.
    arm = np.arange(2, 200, 0.5)
    X = flip * np.concatenate([[200], -arm, [0], arm])[:, None]
    D, tied = da.from_array(X, 100), 1 + len(arm)
    assert layout_of(D, 2, 4, 100).splits.n_parts > 6
    assert dbscan(D, 2, 4, partition_rows=100).compute()[[0, 1, tied]].tolist() == [0, 1, 0]


def test_a_cluster_that_crosses_every_partition():
    rng = np.random.default_rng(0)
    angles = np.sqrt(rng.permutation(np.linspace(40, 1500, 3000)))
    X = angles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    D = chunked(X, rng)
    assert layout_of(D, 0.6, 3, 250).splits.n_parts > 10
    assert not dbscan(D, 0.6, 3, partition_rows=250).compute().any()


@pytest.mark.parametrize("metric", ["geographic", "haversine"])
def test_the_date_line_and_the_poles(metric):
    rng = np.random.default_rng(1)
    longitudes = rng.integers(-12, 13, 500) * 15.0
    X = np.vstack([
        np.column_stack([rng.choice([-1, 1], 500) * (90 - rng.integers(0, 30, 500)), longitudes]),
        np.column_stack([rng.integers(-20, 20, 500), (rng.integers(-12, 12, 500) % 360) - 180]),
        [[0, 180], [0, -180]] * 2,
    ])  # fmt: skip
    X, eps = (X, 112.0) if metric == "geographic" else (np.radians(X), np.radians(1))
    D = chunked(X := rng.permutation(X), rng)
    assert layout_of(D, eps, 4, 150, metric).splits.n_parts > 6
    assert_same(X, D, eps, 4, 150, metric=metric)


@pytest.mark.parametrize(
    ("metric", "n_columns", "eps"),
    [
        ("cosine", 3, 0.004),
        ("cosine", 3, 1e-18),
        ("correlation", 4, 0.004),
        ("hamming", 3, 0.1),
        ("hamming", 4, 0.25),
        ("euclidean", 20, 17.0),
    ],
)
def test_other_metrics_and_widths(metric, n_columns, eps):
    rng = np.random.default_rng(2)
    X = rng.integers(-5, 6, (900, n_columns)) + np.arange(n_columns) / 8
    assert_same(X, chunked(X, rng), eps, 3, 200, metric=metric)


def test_piles_of_duplicates_are_not_sent():
    rng = np.random.default_rng(3)
    X = rng.integers(0, 40, (6000, 2)).astype(float)
    X[rng.random(len(X)) < 0.8] = 20
    D = da.from_array(X, (1500, 2))
    layout = layout_of(D, 1, 5, 300)
    parcels = halos.send(0, X[:1500], Settings(Metric(), 1, 5), layout)
    assert sum(parcel.n_owned for parcel in parcels.flat) < 400
    assert_same(X, D, 1, 5, 300)


@pytest.mark.parametrize(
    ("X", "min_samples"),
    [([[3, 4]], 1), ([[3, 4]], 2), (np.ones((600, 2)), 5), ([[0], [0.5], [1e19], [-1e150]], 2)],
)
def test_degenerate_input(X, min_samples):
    assert_same(X, da.from_array(np.array(X), 250), 1, min_samples, 1)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_skewed_data_stays_balanced(is_sorted):
    X = np.random.default_rng(4).lognormal(0, 3, (100_000, 2))
    X = X[X[:, 0].argsort()] if is_sorted else X
    splits = layout_of(da.from_array(X, ((90_000, 9000, 1000), 2)), 1e-4, 5, 10_000).splits
    sizes = [len(own) + len(halo) for own, halo in route(splits, coordinates_of(X, Metric()))]
    assert 6000 < min(sizes) <= max(sizes) < 11_500


def test_a_wide_eps_is_handled_while_it_fits():
    X = np.random.default_rng(5).random((3000, 2))
    assert_same(X, da.from_array(X, 1000), 2, 5, 100)


@pytest.mark.parametrize(("n_columns", "margin"), [(2, 2.0), (2, 0.3), (40, 0.6)])
def test_halos_that_swallow_the_partitions_are_refused(n_columns, margin):
    sample = Sample(np.random.default_rng(6).random((2000, n_columns)), np.full(2000, 1e5))
    with pytest.raises(ValueError, match=f"halos swallow.* {n_columns} axes"):
        plan_splits(sample, margin, 1e6, 4e6)


def test_frames_give_labels_in_row_order():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    values = np.random.default_rng(7).integers(0, 40, (900, 2))
    whole = pd.DataFrame(values, columns=["x", "y"]).astype({"x": "Int64"})
    frame = dd.from_pandas(whole, npartitions=3)
    frame = frame[frame.y > 3]
    found = frame.assign(cluster=dbscan(frame, 1, 4, partition_rows=300)).compute()
    assert_array_equal(
        found.cluster, shoal.DBSCAN(1, min_samples=4).fit(whole[whole.y > 3]).labels_
    )


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.ones((4, 2)), {}, "Dask array or frame"),
        (da.ones(4), {}, "must be 2-D"),
        (da.ones((0, 2)), {}, "0 sample"),
        (da.from_array(np.array([[0], [1], [2], [np.nan]]), 2), {}, "NaN at row 1 of chunk 1"),
        (da.zeros((4, 2)), {"metric": "cosine"}, "row 0 of chunk 0"),
        (da.full((4, 2), 100.0), {"metric": "geographic"}, "degree range"),
        (da.ones((4, 2)), {"metric": "jaccard"}, "metric must be one of"),
        (da.ones((4, 2)), {"eps": "auto"}, "eps must be"),
        (da.ones((4, 2)), {"partition_rows": 0}, "partition_rows must be"),
    ],
)
def test_bad_input_is_refused_by_the_call(X, options, message):
    with pytest.raises(ValueError, match=message):
        dbscan(X, **options)
