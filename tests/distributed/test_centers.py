import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import shoal
from shoal.distributed import assign, kmeans

X = np.random.default_rng(0).normal(20, 9, (1500, 2))
D = da.from_array(X, ((900, 0, 599, 1), 1))


@pytest.mark.twin
@pytest.mark.parametrize(
    "options",
    [
        {"tol": 0},
        {"max_iter": 3},
        {"metric": "cosine", "tol": 1e-3},
        {"metric": "geographic", "tol": 1e-3},
        {"init": np.vstack([X[:3], [900, 900]]), "tol": 1e-3},
    ],
)
def test_kmeans_matches_from_the_same_start(options):
    options = {"init": X[:4], **options}
    found, expected = kmeans(D, 4, **options), shoal.fit_kmeans(X, 4, **options)
    assert_allclose(found.centers, expected.centers, rtol=1e-12)
    assert_array_equal(found.labels.compute(), expected.labels)
    assert found.inertia == pytest.approx(expected.inertia, rel=1e-12)
    assert found.n_iter == expected.n_iter


def test_the_start_finds_a_tiny_remote_group_and_repeats():
    rng = np.random.default_rng(1)
    points = rng.normal(size=(200_000, 2)) + 30 * rng.integers(3, size=(200_000, 1))
    points[77:79] += 1e5
    first, second = (kmeans(da.from_array(points, 70_000), 4, random_state=0) for _ in range(2))
    assert_array_equal(first.centers, second.centers)
    assert first.inertia < 1.001 * shoal.fit_kmeans(points, 4, random_state=0).inertia


@pytest.mark.parametrize("metric", ["cosine", "geographic"])
def test_the_start_on_the_sphere(metric):
    found = kmeans(D, 3, metric=metric, random_state=0)
    assert found.inertia < 1.02 * shoal.fit_kmeans(X, 3, metric=metric, random_state=0).inertia


def test_too_few_distinct_points():
    with pytest.warns(ConvergenceWarning, match="Only 2 of the 3"):
        found = kmeans(da.from_array(np.array([[1], [1], [1], [4], [4]]), 2), 3)
    assert found.inertia == 0
    assert found.labels.compute().tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 1501}, "from 1 to 1500"),
        ({"init": X[:3]}, r"shape \(8, 2\)"),
        ({"init": "random"}, "init must be"),
        ({"metric": "manhattan"}, "metric must be"),
    ],
)
def test_kmeans_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        kmeans(D, **options)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: shoal.DBSCAN(1.0).fit(X[::2]),
        lambda: shoal.fit_kmeans(X[::2], 3),
        lambda: kmeans(D, 3, max_iter=1),
    ],
)
def test_assign_is_predict(fit):
    model = fit()
    assert_array_equal(assign(model, D).compute(), model.predict(X))


def test_frames_keep_their_column_names():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    whole = pd.DataFrame(X, columns=["x", "y"])
    frame, model = dd.from_pandas(whole, npartitions=3), shoal.KMeans(3).fit(whole)
    assert_array_equal(frame.assign(c=assign(model, frame)).compute().c, model.labels_)
    again = kmeans(frame, 3, init=model.cluster_centers_, max_iter=1)
    assert_array_equal(frame.assign(c=again.labels).compute().c, again.predict(X))
    with pytest.raises(ValueError, match="feature names"):
        assign(model, frame[["y", "x"]]).compute()


def test_assign_refuses_what_cannot_predict():
    with pytest.raises(NotFittedError):
        assign(shoal.KMeans(), D)
    with pytest.raises(ValueError, match="cannot place new rows"):
        assign(shoal.fit_optics, D)
