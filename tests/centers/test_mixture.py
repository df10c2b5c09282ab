import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import mixture as sklearn_mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from shoal.centers.mixture import em
from shoal.centers.mixture.estimator import GaussianMixture
from shoal.centers.mixture.factors import precision_factors
from shoal.centers.mixture.fit import fit_mixture
from shoal.centers.mixture.model import COVARIANCE_TYPES
from shoal.centers.mixture.starts import INIT_PARAMS
from tests.cases import tied_points
from tests.reference import mixture as reference

every_kind = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def groups(n, k, d=2, gap=12.0, seed=0):
    members = np.arange(n) % k
    return gap * members[:, None] + np.random.default_rng(seed).normal(size=(n, d)), members


def start(means, kind, variance=1.0):
    k, d = means.shape
    shapes = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
    return {
        "covariance_type": kind,
        "weights_init": np.full(k, 1 / k),
        "means_init": means,
        "precisions_init": shapes.get(kind, np.ones(k)) / variance,
    }


def matrices_of(result):
    return reference.as_matrices(result.covariances, result.covariance_type, *result.means.shape)


@pytest.mark.twin
@every_kind
@pytest.mark.parametrize("seed", range(25))
def test_a_round_follows_the_definition(kind, seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(8, 700), rng.choice([1, 2, 3, 4, 5, 9, 21]), rng.integers(1, 8)
    X, weights = tied_points(rng, n, d), rng.integers(1, 4, n)
    points = X.astype(float)
    options = {**start(points[:k], kind), "reg_covar": 0.01, "sample_weight": weights}
    result = fit_mixture(X, k, max_iter=1, **options)
    scores, shares = reference.expectation(points, np.full(k, 1 / k), points[:k], [np.eye(d)] * k)
    expected = reference.maximization(points, shares * weights[:, None], kind, 0.01)
    assert_allclose(result.lower_bound, np.average(scores, weights=weights), rtol=1e-12)
    for found, value in zip(
        (result.weights, result.means, matrices_of(result)), expected, strict=True
    ):
        assert_allclose(found, value, rtol=1e-9, atol=1e-11 * np.abs(value).max())
    scores, shares = reference.expectation(
        points, result.weights, result.means, matrices_of(result)
    )
    assert_allclose(result.score_samples(X), scores, rtol=1e-7, atol=1e-7)
    assert_allclose(result.predict_proba(X), shares, rtol=1e-5, atol=1e-300)
    assert_allclose(shares[np.arange(n), result.labels], shares.max(axis=1))


@every_kind
@pytest.mark.parametrize(("n", "d", "gap"), [(3000, 2, 2.0), (2000, 7, 9.0), (900, 30, 0.7)])
def test_matches_scikit_learn_from_the_same_start(kind, n, d, gap):
    X, _ = groups(n, 5, d, gap)
    options = {**start(X[:5], kind, 3.0), "tol": 1e-4, "max_iter": 300}
    ours, theirs = GaussianMixture(5, **options), sklearn_mixture.GaussianMixture(5, **options)
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-9)
    for method in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        found, expected = (getattr(model, method)(X[::3] + 0.5) for model in (ours, theirs))
        assert_allclose(found, expected, rtol=1e-6, atol=1e-200)


@pytest.mark.parametrize("d", [5, 150])
def test_factors_invert_the_covariances_or_name_a_singular_one(d):
    roots = np.random.default_rng(d).normal(size=(3, d, 2 * d))
    covariances = roots @ roots.swapaxes(1, 2)
    factors = precision_factors(covariances, "full")
    assert_array_equal(factors, np.triu(factors))
    assert_allclose(factors @ factors.swapaxes(1, 2), np.linalg.inv(covariances), atol=1e-12)
    covariances[1, 3] = covariances[1, :, 3] = 0
    with pytest.raises(ValueError, match="Component 1"):
        precision_factors(covariances, "full")


def test_probabilities_are_right_to_the_last_digits():
    model = fit_mixture([[0], [1]], 2, max_iter=0, **start(np.array([[0.0], [1.0]]), "diag"))
    x = np.arange(-700 * 8, 1) / 8
    assert_allclose(model.predict_proba(x[:, None])[:, 1], 1 / (1 + np.exp(0.5 - x)), rtol=1e-10)
    near = x[-80:]
    assert_allclose(model.predict_proba(near[:, None])[:, 1], 1 / (1 + np.exp(0.5 - near)), 1e-13)


@every_kind
def test_an_offset_changes_nothing(kind):
    X = np.round(groups(500, 3, 3, 4.0)[0] * 64) / 64
    near, far = (fit_mixture(X + at, 3, **start(X[:3] + at, kind)) for at in (0, 2.0**31))
    assert_array_equal(far.labels, near.labels)
    assert_allclose(far.means - 2.0**31, near.means, atol=1e-5)
    assert_allclose(far.covariances, near.covariances, atol=1e-5)


@every_kind
def test_remote_groups_and_starts_cost_no_digits(kind):
    X, members = groups(400, 2, 2, 1e9)
    result = fit_mixture(X, 2, max_iter=1, **start(X[:2] + 1e7, kind))
    expected = reference.maximization(X - 1e9 * members[:, None], np.eye(2)[members], kind, 1e-6)
    assert_allclose(matrices_of(result), expected[2], rtol=1e-9, atol=1e-12)


@every_kind
def test_a_collapsing_component_stops_at_reg_covar_or_is_named(kind):
    X = np.array([[1e6, 1], [1e6, 1], [1e6, 1], [4, 4], [4, 4]])
    result = fit_mixture(X, 2, **start(X[[0, 3]] + 0.25, kind))
    assert_allclose(matrices_of(result), [1e-6 * np.eye(2)] * 2, atol=1e-15)
    assert_array_equal(result.labels, [0, 0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"collapsed.*Raise reg_covar"):
        fit_mixture(X, 2, reg_covar=0, **start(X[[0, 3]], kind))


@every_kind
def test_a_component_without_points_stays_where_it_was(kind):
    X, _ = groups(100, 1)
    result = fit_mixture(X, 2, **start(np.array([[0.0, 0], [500, 500]]), kind))
    assert_allclose(result.means, [X.mean(axis=0), [500, 500]])
    assert result.weights[1] < 1e-15
    with pytest.warns(UserWarning, match="distinct"):
        piles = fit_mixture([[1], [1], [1], [4], [4]], 3, covariance_type=kind, random_state=0)
    assert_allclose(np.sort(piles.weights), [0, 0.4, 0.6], atol=1e-12)


@every_kind
def test_points_beyond_float64s_reach_get_no_nan(kind):
    result = fit_mixture(groups(100, 2)[0], 2, covariance_type=kind, random_state=0)
    far = [[1e200, -1e200], [1e308, 1e308]]
    assert_allclose(result.predict_proba(far).sum(axis=1), 1)
    assert (result.score_samples(far) < -1e299).all()


@every_kind
@pytest.mark.parametrize("d", [8, 70])
def test_threads_change_no_bit(kind, d):
    X = np.random.default_rng(0).normal(size=(160_000 // d, d))
    options = {"covariance_type": kind, "max_iter": 6, "random_state": 0}
    first, *others = (fit_mixture(X, 10, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 4))
    for other in others:
        assert_array_equal(other.covariances, first.covariances)
        assert_array_equal(other.labels, first.labels)
        assert other.lower_bounds == first.lower_bounds


@pytest.mark.twin
def test_blocks_may_share_slots(monkeypatch):
    X, _ = groups(3000, 3, 5, 1.0)
    expected = fit_mixture(X, 3, **start(X[:3], "full"))
    monkeypatch.setattr(em, "_MOST_SLOTS", 5)
    monkeypatch.setattr(em, "_MOST_BLOCK_WORK", 1)
    assert_allclose(fit_mixture(X, 3, **start(X[:3], "full")).covariances, expected.covariances)


def test_forms_change_nothing():
    X = np.random.default_rng(0).integers(0, 250, (200, 3))
    expected = fit_mixture(X, 3, random_state=0).covariances
    for form in (X.tolist(), X.astype(np.uint8), np.asfortranarray(X, np.float32)):
        assert_array_equal(fit_mixture(form, 3, random_state=0).covariances, expected)


@every_kind
def test_weights_count_as_copies(kind):
    X, weights = groups(300, 3, 2, 3.0)[0], np.random.default_rng(0).integers(0, 4, 300)
    weighted = fit_mixture(X, 3, sample_weight=weights, **start(X[:3], kind))
    repeated = fit_mixture(X.repeat(weights, axis=0), 3, **start(X[:3], kind))
    assert_allclose(weighted.covariances, repeated.covariances)
    assert_allclose(weighted.lower_bounds, repeated.lower_bounds)


@every_kind
@pytest.mark.parametrize("init_params", INIT_PARAMS)
def test_every_start_can_find_the_groups(kind, init_params):
    X, members = groups(200, 2, 1, 6.0)
    options = {"covariance_type": kind, "init_params": init_params, "random_state": 0}
    first = fit_mixture(X, 2, max_iter=0, **options)
    assert_allclose(first.weights.sum(), 1)
    if init_params == "random":
        assert_allclose(first.means, X.mean(), atol=0.5)
        assert_allclose(first.covariances, X.var(), rtol=0.1)
    else:
        result = fit_mixture(X, 2, n_init=6, **options)
        assert abs(np.corrcoef(result.labels, members)[0, 1]) > 0.97


def test_a_partial_start_is_completed():
    X, _ = groups(200, 2)
    result = fit_mixture(X, 2, means_init=[[12, 12], [0, 0]], random_state=0)
    assert_array_equal(result.labels[:2], [1, 0])


def test_a_warm_start_goes_on(capsys):
    X, _ = groups(300, 3, 2, 2.0)
    model = GaussianMixture(
        3, max_iter=2, tol=0, warm_start=True, verbose=1, **start(X[:3], "full")
    )
    for _ in range(3):
        with pytest.warns(ConvergenceWarning):
            model.fit(X)
    assert_allclose(
        model.means_, fit_mixture(X, 3, max_iter=6, tol=0, **start(X[:3], "full")).means
    )
    assert capsys.readouterr().out.count("did not converge in 2 rounds") == 3
    with pytest.raises(ValueError, match="warm start"):
        model.set_params(means_init=None, precisions_init=None).fit(X[:, :1])


@every_kind
def test_samples_have_the_models_moments(kind):
    X = groups(600, 2)[0] @ [[1, 0.5], [0, 2]]
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X[:500:3])
    points, components = pickle.loads(pickle.dumps(model)).sample(100_000)
    weights, means, matrices = reference.maximization(points, np.eye(2)[components], "full", 0)
    assert_allclose(weights, model.weights_, atol=0.01)
    assert_allclose(means, model.means_, atol=0.05)
    assert_allclose(matrices, reference.as_matrices(model.covariances_, kind, 2, 2), atol=0.1)


def test_a_model_can_be_set_by_hand():
    model, X = GaussianMixture(2), groups(20, 2, 2, 3.0)[0]
    model.weights_, model.means_ = [0.3, 0.7], [[0, 0], [3, 3]]
    model.covariances_ = np.array([[[2, 1], [1, 2]], np.eye(2)])
    expected = reference.expectation(X, model.weights_, model.means_, model.covariances_)[0]
    assert_allclose(model.score_samples(X), expected)
    model.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(model.covariances_))
    assert_allclose(model.score_samples(X), expected)
    model.weights_ = [1.0]
    with pytest.raises(ValueError, match="weights_ must have the shape"):
        model.predict(X)


@every_kind
@pytest.mark.parametrize("k", [1, 4, 15])
def test_auto_takes_the_least_bic(kind, k):
    X, _ = groups(60 * k, k)
    model = GaussianMixture("auto", covariance_type=kind, random_state=0).fit(X)
    assert model.n_components_ == min(model.bics_, key=model.bics_.get) == k
    assert_allclose(model.bics_[k], model.bic(X))


@every_kind
def test_auto_is_not_lured_by_collapsed_components(kind):
    rng = np.random.default_rng(0)
    rounded, few_rows = np.round(1.5 * rng.normal(size=(1500, 2))), rng.normal(size=(40, 8))
    piles = np.repeat([[0, 0], [5, 5], [9, 1]], 20, axis=0)
    for X, k in ((rounded, 1), (few_rows, 1), (np.ones((6, 2)), 1), (piles, 3)):
        assert fit_mixture(X, "auto", covariance_type=kind, random_state=0).n_components == k


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 5}, "n_samples=4 should be >= n_components=5"),
        ({"n_components": 1.5}, "n_components"),
        ({"n_components": "auto", "weights_init": [1]}, "takes no"),
        ({"covariance_type": "round"}, "covariance_type must be one of"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": [[0, 0]]}, r"shape \(2, 2\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]] * 2}, "positive definite"),
        ({"precisions_init": [[[1, 0.5], [0, 1]]] * 2}, "symmetric"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "must be positive"),
        ({"X": [[3, 4]], "n_components": 1}, "1 sample"),
        ({"X": [[0], [np.nan], [1]]}, "NaN at row 1"),
        ({"X": csr_array(np.eye(3))}, "sparse"),
        ({"X": [[0], [1e200], [1]], "n_components": 1}, "overflow"),
        ({"X": np.eye(2, 10**6)}, 'covariance_type="diag"'),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fit_mixture(**{"X": [[1, 0], [2, 0], [0, 0], [0, 3]], "n_components": 2, **options})


def test_follows_the_estimator_protocol():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(GaussianMixture())


def test_edits_in_place_reach_the_next_prediction():
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = GaussianMixture().fit(X)
    before = model.score_samples(X)
    model.means_ += 3
    assert_allclose(model.score_samples(X + 3), before)
    model.precisions_cholesky_ *= 2
    assert_allclose(
        model.score_samples((X - X.mean(axis=0)) / 2 + model.means_), before + np.log(4)
    )
