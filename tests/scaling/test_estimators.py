import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn import manifold
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.scaling.estimators import MDS, ClassicalMDS
from shoal.scaling.warmup import exercise

X = np.random.default_rng(0).normal(size=(60, 4))


def known_failures(estimator):
    if isinstance(estimator, ClassicalMDS) and estimator.metric == "precomputed":
        return {"check_estimators_nan_inf": "its input is refused for its shape before its NaN"}
    return {}


@parametrize_with_checks(
    [
        MDS(n_init=2),
        MDS(n_init=1, metric_mds=False),
        MDS(n_init=1, metric="precomputed"),
        ClassicalMDS(),
        ClassicalMDS(metric="precomputed"),
        ClassicalMDS(metric="manhattan", n_landmarks=10),
    ],
    expected_failed_checks=known_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.skipif(not hasattr(manifold, "ClassicalMDS"), reason="scikit-learn before 1.8")
class TestAgainstScikitLearn:
    @pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
    def test_classical(self, metric):
        ours, theirs = (
            kind(3, metric=metric).fit(X) for kind in (ClassicalMDS, manifold.ClassicalMDS)
        )
        for name in "embedding_", "eigenvalues_", "dissimilarity_matrix_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)

    @pytest.mark.parametrize("metric_mds", [True, False])
    @pytest.mark.parametrize("normalized_stress", [True, False, "auto"])
    def test_stress_and_scale(self, metric_mds, normalized_stress):
        options = {"metric_mds": metric_mds, "normalized_stress": normalized_stress, "n_init": 1}
        ours = MDS(**options).fit(X)
        theirs = manifold.MDS(init="classical_mds", **options).fit(X, init=ours.embedding_)
        assert 0.95 * theirs.stress_ < ours.stress_ <= theirs.stress_ * (1 + 1e-4)
        assert pdist(ours.embedding_).mean() == pytest.approx(pdist(theirs.embedding_).mean(), 0.01)

    def test_parameters(self):
        assert manifold.MDS().get_params().keys() <= MDS().get_params().keys()


def test_former_parameter_names():
    D = cdist(X, X)
    former = MDS(metric=False, dissimilarity="precomputed").fit_transform(D)
    assert_array_equal(former, MDS(metric_mds=False, metric="precomputed").fit_transform(D))


def test_sammon_and_weights_reach_the_fit():
    model = MDS(loss="sammon")
    Y = model.fit_transform(X)
    assert model.stress_ == pytest.approx(
        ((pdist(Y) - pdist(X)) ** 2 / pdist(X)).sum() / pdist(X).sum()
    )
    assert_allclose(pdist(MDS().fit_transform(X, weights=1 / pdist(X))), pdist(Y), atol=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "sammon", "metric_mds": False},
        {"loss": "ordinal"},
        {"metric_mds": "no"},
        {"normalized_stress": "yes"},
        {"metric": "cosine", "dissimilarity": "precomputed"},
    ],
)
def test_faulty_choices(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MDS(**options).fit(X)


def test_the_warmup_compiles_what_a_fit_needs():
    from shoal.scaling.stress import _sum_bands

    exercise()
    MDS(loss="sammon").fit(np.float32(X), weights=pdist(X))
    assert len(_sum_bands.signatures) == 2
