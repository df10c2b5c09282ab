import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from shoal.geometry.backings import make_space
from shoal.outliers.knn import fit_knn_outliers
from shoal.outliers.lof import fit_lof
from shoal.outliers.neighbors import nearest_with_self_first
from tests.cases import ASYMMETRIC_KINDS, KINDS, as_graph, make_case
from tests.reference.outliers import lof, nearest_others

PILE = np.array([0, 0, 0, 0, 1, 2, 3, 50.0])[:, None]


def assert_neighbors(X, options, D, k):
    rows, distances = nearest_with_self_first(make_space(X, **options), k)
    assert_array_equal(rows, np.column_stack([np.arange(len(D)), nearest_others(D, k)]))
    assert_array_equal(distances, np.take_along_axis(D, rows, axis=1))


@pytest.mark.twin
@pytest.mark.parametrize("kind", KINDS + ASYMMETRIC_KINDS)
def test_scores_follow_their_definitions(kind):
    for seed, most in enumerate([1, 2, 5, 20, 20, 40, 100, 300]):
        X, options, D, queries, new_distances = make_case(kind, seed)
        listed = np.isfinite(D).sum(axis=1) - 1, np.isfinite(new_distances).sum(axis=1)
        k = min(most, *map(min, listed))
        zero = 1e-15 if options["metric"] in ("cosine", "correlation") else 0
        if k < 1 or not (np.isfinite(D) & (zero < D)).any(axis=1).all():
            continue
        assert_neighbors(X, options, D, k)
        result = fit_knn_outliers(X, k, **options)
        assert_array_equal(result.scores, np.sort(D, axis=1)[:, k])
        assert_array_equal(result.score(queries), np.sort(new_distances, axis=1)[:, k - 1])
        # Directions that differ only by rounding form no clear piles.
        if zero and ((zero < D) & (D < 1e-9)).any():
            continue
        result, expected = fit_lof(X, k, **options), lof(D, k, new_distances, zero)
        assert_allclose(result.scores, expected[0])
        assert_allclose(result.score(queries), expected[1])


def awkward_inputs():
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(1500, 3))
    yield np.vstack([cloud[:500], np.zeros((1000, 3))])[rng.permutation(1500)]
    yield rng.integers(0, 2, (1500, 3)).astype(float)
    yield np.eye(1200)[:, :1100]
    yield np.vstack([cloud * 1e-30, [[1e30, 0, 0]]])
    yield cloud * 1e-160
    yield cloud * 1e150
    yield np.sort(rng.random((1500, 16)) ** 9, axis=0)
    yield rng.random((1500, 40))


@pytest.mark.twin
@pytest.mark.parametrize("X", list(awkward_inputs()))
def test_neighbors_survive_piles_ties_and_extreme_scales(X):
    D = cdist(X, X)
    for k in 1, 20:
        assert_neighbors(X, {}, D, k)
    # Some new points lie far beyond the range of the fitted ones.
    new = np.vstack([X[::7], X[:9] * 0.5, X[:3] + 1e60])
    expected = np.sort(cdist(new, X))[:, 19]
    assert_array_equal(fit_knn_outliers(X, 20).score(new), expected)


def test_a_pile_of_copies_does_not_explode_its_neighbors():
    places = np.hstack([PILE, PILE]) / 100
    arrows = np.hstack([np.cos(PILE / 50), np.sin(PILE / 50)]) @ [[3, 1, 7], [1, -3, 0]]
    D = cdist(PILE, PILE)
    graph = as_graph(np.where(np.sort(D)[:, [3]] >= D, D, np.inf))
    for X, metric, limit in [
        (PILE, "euclidean", 3),
        (PILE + 1e9, "euclidean", 3),
        (PILE * 1e-12, "euclidean", 3),
        (places, "geographic", 3),
        (graph, "precomputed", 3),
        (arrows * np.arange(1, 9)[:, None] / 7, "cosine", 9),
    ]:
        scores = fit_lof(X, 3, metric=metric).scores
        assert_allclose(scores[:4], 1)
        assert scores[4:7].max() < limit < scores[7]


def test_identical_rows_are_all_ordinary():
    result = fit_lof(np.ones((30, 2)))
    assert result.scores.tolist() == [1] * 30
    assert result.score([[1, 1], [1, 2]]).tolist() == [1, np.inf]
    assert not fit_knn_outliers(np.ones((30, 2))).is_outlier.any()


def test_the_automatic_limit_of_knn_distances():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((900, 2)), rng.random((200, 2)), [[5, 5]]])
    result = fit_knn_outliers(X)
    assert result.ranking[0] == 1100
    assert 1 <= result.is_outlier.sum() < 5
    assert fit_knn_outliers(X[[*range(900), 1100]]).is_outlier.sum() == 1
    assert not fit_knn_outliers(np.arange(99)[:, None] / 10, 1).is_outlier.any()


@pytest.mark.parametrize(
    ("name", "knn_auc", "lof_auc"),
    [
        ("cardio.csv.gz", 0.7127, 0.5471),
        ("glass.csv", 0.8656, 0.8352),
        ("ionosphere.csv", 0.9294, 0.8742),
        ("lympho.csv", 0.9783, 0.9871),
        ("vowels.csv.gz", 0.9749, 0.9430),
        ("wbc.csv", 0.9492, 0.9313),
    ],
)
def test_public_data_gives_the_measured_aucs(data_folder, name, knn_auc, lof_auc):
    table = pd.read_csv(data_folder / "outliers" / name)
    truth = table.pop("outlier")
    assert roc_auc_score(truth, fit_knn_outliers(table).scores) == pytest.approx(knn_auc, abs=5e-5)
    assert roc_auc_score(truth, fit_lof(table).scores) == pytest.approx(lof_auc, abs=5e-5)


def test_same_bits_on_any_number_of_threads():
    X = np.random.default_rng(0).normal(size=(20_000, 3)).round(1)
    first, *others = (fit_lof(X, n_jobs=n_jobs).scores for n_jobs in (1, 2, 4))
    assert_array_equal(others, [first, first])


@pytest.mark.parametrize("fit", [fit_lof, fit_knn_outliers])
def test_bad_input_is_refused(fit):
    for X, options, message in [
        ([[3, 4]], {}, "1 sample"),
        (PILE, {"n_neighbors": 0}, "n_neighbors"),
        (PILE, {"contamination": 0.6}, "contamination"),
        (PILE, {"metric": "cosine"}, "row 0"),
        (PILE * 1e200, {"n_neighbors": 2}, "Row 4 .* rescale"),
        (csr_array(np.eye(4, k=1)), {"n_neighbors": 1, "metric": "precomputed"}, "Row 3 has fewer"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(X, **options)
    with pytest.warns(UserWarning, match="n_neighbors"):
        assert fit(PILE, 20).n_neighbors == 7


def test_lists_of_neighbors_that_cannot_fit_are_refused():
    with pytest.raises(ValueError, match="lower n_neighbors"):
        fit_lof(np.zeros((10**6, 1)), 10**6 - 1)
