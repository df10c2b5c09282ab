import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.outliers.knn_estimator import KNNOutliers
from shoal.outliers.lof_estimator import LocalOutlierFactor

X, NEW = np.split(np.random.default_rng(0).standard_t(3, size=(400, 4)), [300])


@pytest.mark.filterwarnings("ignore:n_neighbors")
@parametrize_with_checks(
    [
        kind(novelty=novelty)
        for kind in (LocalOutlierFactor, KNNOutliers)
        for novelty in (False, True)
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [{}, {"p": 3}, {"contamination": 0.1, "metric": "cosine"}, {"metric": "precomputed"}],
)
def test_lof_is_a_drop_in(options):
    fitted, new = (cdist(X, X), cdist(NEW, X)) if "precomputed" in options.values() else (X, NEW)
    kinds = LocalOutlierFactor, neighbors.LocalOutlierFactor
    assert_array_equal(*(kind(**options).fit_predict(fitted) for kind in kinds))
    ours, theirs = (kind(novelty=True, **options).fit(fitted) for kind in kinds)
    ours = pickle.loads(pickle.dumps(ours))
    assert ours.get_params() == theirs.get_params()
    assert ours.effective_metric_ == theirs.effective_metric_
    for name in "negative_outlier_factor_", "offset_", "n_neighbors_", "n_samples_fit_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6)
    for name in "predict", "score_samples", "decision_function", "kneighbors":
        assert_allclose(getattr(ours, name)(new), getattr(theirs, name)(new), rtol=1e-6, atol=1e-6)
    assert_array_equal(ours.predict(), theirs.predict())
    for mode in "connectivity", "distance":
        graphs = (model.kneighbors_graph(n_neighbors=3, mode=mode) for model in (ours, theirs))
        assert_allclose(*(graph.toarray() for graph in graphs))


@pytest.mark.parametrize("kind", [LocalOutlierFactor, KNNOutliers])
def test_novelty_chooses_the_methods(kind):
    assert not hasattr(kind(novelty=True), "fit_predict")
    assert not any(hasattr(kind(), name) for name in ("predict", "score_samples"))
    assert (kind(contamination=0.1).fit_predict(X) == -1).sum() == 30


@pytest.mark.parametrize("kind", [LocalOutlierFactor, KNNOutliers])
def test_the_model_does_not_depend_on_the_input_after_fitting(kind):
    mine = X.copy()
    model = kind(novelty=True).fit(mine)
    mine[:] = 0
    assert model.predict([[0, 0, 0, 0], [99, 0, 0, 0]]).tolist() == [1, -1]
