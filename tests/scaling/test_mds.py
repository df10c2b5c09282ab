import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import ClusterWarning
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform

from shoal.scaling.mds import fit_mds, stress_of
from tests.reference import scaling as naive

LOSSES = ["raw", "sammon", "ordinal"]


def of_distances(D, **options):
    return fit_mds(D, metric="precomputed", **options)


def cloud(size, width=5, seed=0):
    return np.random.default_rng(seed).normal(size=(size, width))


def with_gaps(D, share, seed=0):
    gaps = np.random.default_rng(seed).random(len(D) * (len(D) - 1) // 2) < share
    return np.where(squareform(gaps), np.nan, D)


@pytest.mark.parametrize("init", ["classical_mds", "random"])
@pytest.mark.parametrize(
    ("name", "top", "loss", "reference"),
    [
        ("eurodist", None, "raw", 0.07217),
        ("eurodist", None, "sammon", 0.009414),
        ("eurodist", None, "ordinal", 0.0751),
        ("wish-similarity", 7, "raw", 0.2179),
        ("ekman-similarity", 1, "raw", 0.1313),
        ("morse", None, "raw", 0.3000),
    ],
)
def test_reference_stresses(matrix, name, top, loss, reference, init):
    D = matrix(name) if top is None else top - matrix(name)
    seed = 0 if init == "random" else None
    assert of_distances(D, loss=loss, init=init, random_state=seed).stress <= reference


@pytest.mark.twin
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("size", [7, 40, 150])
@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_the_reported_stress_is_true_and_locally_least(loss, size, n_axes):
    rng = np.random.default_rng(size)
    D = with_gaps(squareform(pdist(rng.integers(3, size=(size, 6)), "cityblock")), 0.1)
    weights = squareform(rng.integers(8, size=size * (size - 1) // 2))
    result = of_distances(D, n_components=n_axes, loss=loss, weights=weights, n_init=3, eps=1e-10)
    W = naive.pair_weights(D, weights, loss == "sammon")

    def stress(Y):
        if loss == "ordinal":
            return naive.ordinal_stress(D, Y, W)
        return naive.relative_loss(D, Y, W) ** (0.5 if loss == "raw" else 1)

    Y = result.embedding
    assert result.stress == pytest.approx(stress(Y), rel=1e-9, abs=1e-12)
    assert stress(Y + 1e-2 * rng.normal(size=Y.shape)) >= result.stress - 1e-12
    if loss != "ordinal":
        errors = naive.errors(D, Y, W)
        assert_allclose(result.stress_shares, errors / errors.sum(), atol=1e-9)
    if loss == "raw":
        assert result.raw_stress == pytest.approx(errors.sum() / 2)
        assert np.abs(naive.half_gradient(D, Y, W)).max() < 1e-3 * W.sum(axis=1).max()


@pytest.mark.parametrize("loss", ["raw", "sammon"])
@pytest.mark.parametrize("init", ["classical_mds", "random"])
@pytest.mark.parametrize("missing", [0, 0.5])
@pytest.mark.parametrize("n_axes", [2, 3])
def test_euclidean_distances_are_recovered(loss, init, missing, n_axes):
    D = squareform(pdist(cloud(120, n_axes)))
    options = {"n_components": n_axes, "loss": loss, "init": init, "random_state": 0}
    result = of_distances(with_gaps(D, missing), **options)
    assert_allclose(squareform(pdist(result.embedding)), D, atol=1e-11)


def test_distances_between_neighbors_alone_unfold():
    points = np.random.default_rng(0).random((400, 2)) * (5, 1)
    D = cdist(points, points)
    result = of_distances(csr_array(np.where(D < 0.5, D, 0)))
    assert_allclose(pdist(result.embedding), pdist(points), atol=1e-4)


def test_ordinal_scaling_undoes_a_distortion():
    points = cloud(60, 2)
    result = of_distances(np.exp(3 * pdist(points)), loss="ordinal")
    assert result.stress < 1e-3
    assert np.corrcoef(pdist(result.embedding), pdist(points))[0, 1] > 0.999


def test_annealing_finds_a_better_minimum_than_the_classical_start():
    X = np.random.default_rng(0).standard_t(2, size=(400, 8))
    assert fit_mds(X).raw_stress < 0.995 * fit_mds(X, n_init=1).raw_stress


@pytest.mark.parametrize("loss", ["raw", "sammon"])
def test_zero_distances(loss):
    result = of_distances(squareform(pdist([[0, 0], [0, 0], [3, 0], [0, 4]])), loss=loss)
    assert result.stress == pytest.approx(0, abs=1e-14)
    assert_allclose(pdist(result.embedding), [0, 3, 4, 3, 4, 5], atol=1e-13)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("init", ["classical_mds", "random"])
def test_copies_stay_together(loss, init):
    Y = fit_mds(np.tile(cloud(30), (3, 1)), loss=loss, init=init, random_state=0).embedding
    assert_allclose(Y[:30], Y[60:], atol=5e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("init", ["classical_mds", "random"])
def test_degenerate_input(loss, init):
    options = {"loss": loss, "init": init, "random_state": 0}
    same = fit_mds(np.ones((6, 2)), **options)
    assert same.stress == 0
    assert not same.embedding.any()
    assert not same.transform([[1, 1]]).any()
    two = fit_mds([[0], [3]], 3, **options)
    assert pdist(two.embedding) == pytest.approx(1 if loss == "ordinal" else 3, rel=1e-4)
    equidistant = of_distances(1 - np.eye(30), **options)
    assert 0.3 < equidistant.stress1 < 0.4


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_the_unit_changes_nothing(loss, factor):
    D = pdist(cloud(30))
    plain, scaled = of_distances(D, loss=loss), of_distances(D * factor, loss=loss)
    assert scaled.stress == plain.stress
    assert_array_equal(scaled.embedding, plain.embedding * (1 if loss == "ordinal" else factor))


def test_an_offset_changes_nothing():
    X = np.random.default_rng(0).integers(20, size=(50, 4))
    assert fit_mds(X + 1.7e9).stress == pytest.approx(fit_mds(X).stress, rel=1e-6)


@pytest.mark.parametrize("loss", ["raw", "sammon"])
def test_a_remote_point_does_not_blur_the_rest(loss):
    X = cloud(100, 2)
    Y = fit_mds(np.vstack([X, [1e8, 0]]), loss=loss).embedding
    assert_allclose(pdist(Y[:-1]), pdist(X), atol=1e-5)


def test_forms_of_a_matrix_agree():
    D = squareform(pdist(np.random.default_rng(0).permutation(60).reshape(20, 3), "cityblock"))
    lower = np.where(np.tri(20, k=-1), D, np.nan)
    forms = [squareform(D), np.float32(D), np.uint8(D), np.asfortranarray(D), D.tolist(), lower]
    forms += [pd.DataFrame(D), csr_array(D), np.ma.masked_invalid(lower)]
    expected = of_distances(D).embedding
    for form in forms:
        assert_array_equal(of_distances(form).embedding, expected)


def test_unknown_absent_and_weightless_pairs_agree():
    D = squareform(pdist(cloud(30)))
    gappy = with_gaps(D, 0.3)
    expected = of_distances(gappy).stress
    assert of_distances(squareform(gappy, checks=False)).stress == expected
    assert of_distances(csr_array(np.nan_to_num(gappy))).stress == expected
    assert of_distances(D, weights=~np.isnan(gappy)).stress == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "size"), [("raw", 900), ("sammon", 900), ("ordinal", 750)])
def test_any_thread_count_gives_the_same_bits(loss, size):
    X = cloud(size)
    one, *others = (fit_mds(X, loss=loss, max_iter=8, n_jobs=n_jobs) for n_jobs in (1, 2, 4))
    for other in others:
        assert_array_equal(other.embedding, one.embedding)
        assert other.stress == one.stress


def test_memory_stays_below_the_matrix():
    D = squareform(pdist(cloud(3000), "cityblock"))
    of_distances(D[:200, :200])
    tracemalloc.start()
    of_distances(D, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < D.nbytes


def test_a_given_start_keeps_its_orientation():
    X = cloud(40, 3)
    best = fit_mds(X).embedding[:, ::-1] + 5
    assert_allclose(fit_mds(X, init=best).embedding, best, atol=0.01)
    for start in best * 1e30, best * 1e-30, best + 1e9:
        assert_allclose(pdist(fit_mds(X, init=start).embedding), pdist(best), atol=0.01)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_start_in_one_place_unfolds(loss):
    result = fit_mds(cloud(40, 3), loss=loss, init=np.zeros((40, 2)))
    assert 0.05 < result.stress1 < 0.4


@pytest.mark.parametrize("loss", ["raw", "sammon"])
def test_new_points_land_where_they_belong(loss):
    old, new = cloud(50, 2), 3 * cloud(20, 2, seed=1)
    distances = cdist(new, old)
    distances[:, ::3] = np.nan
    by_points = pickle.loads(pickle.dumps(fit_mds(old, loss=loss)))
    for result, queries in (by_points, new), (of_distances(pdist(old), loss=loss), distances):
        assert_allclose(cdist(result.transform(queries), result.embedding), cdist(new, old))


@pytest.mark.twin
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("metric", ["manhattan", "canberra"])
def test_new_points_have_the_least_stress(loss, metric):
    old, new = cloud(40), cloud(10, seed=1)
    result = fit_mds(old, loss=loss, metric=metric)
    assert_array_equal(result.transform(old), result.embedding)
    distances = cdist(new, old, metric.replace("manhattan", "cityblock"))
    weights = 1 / distances if loss == "sammon" else np.ones_like(distances)
    grid = np.abs(result.embedding).max() * np.random.default_rng(0).uniform(-2, 2, (5000, 2))
    for place, targets, own in zip(
        result.transform(new), result.targets(distances), weights, strict=True
    ):
        stresses = (cdist([place, *grid], result.embedding) - targets) ** 2 @ own
        assert stresses[0] <= 1.0001 * stresses.min()


def test_gower_works_as_a_metric():
    from shoal.geometry.gower.space import gower

    frame = pd.DataFrame({"x": cloud(20, 1)[:, 0], "kind": list("abcd" * 5)})
    result = fit_mds(frame, metric="gower")
    assert result.stress == of_distances(gower(frame)).stress
    assert_array_equal(result.transform(frame[:5]), result.embedding[:5])
    with pytest.raises(ValueError, match="common"):
        fit_mds(pd.DataFrame({"x": [1, None, 3], "y": [None, 2, 5]}), metric="gower")


def test_stress_of_any_map():
    X = cloud(30)
    result = fit_mds(X)
    stress, shares = stress_of(X, result.embedding)
    assert stress == pytest.approx(result.stress)
    assert stress == pytest.approx(result.sample.stress1)
    assert_allclose(shares, result.stress_shares)


def changed(*cells):
    D = squareform(pdist(cloud(300)))
    for row, column, value in cells:
        D[row, column] = value
    return D


ISLANDS = np.where(np.kron(np.eye(2), np.ones((2, 2))), 1 - np.eye(4), np.nan)


@pytest.mark.parametrize(
    ("D", "message"),
    [
        (changed((250, 3, 9)), r"symmetric.* row 3, column 250 and 9 the other way. Take the mean"),
        (changed((2, 7, -1), (7, 2, -1)), "holds -1 at row 2, column 7.*Correct the cell"),
        (changed((280, 7, -1)), "holds -1 at row 280, column 7"),
        (changed((280, 7, np.inf)), "holds inf at row 280, column 7"),
        (ISLANDS, "unconnected.* from row 0 to row 2 .*Give a distance between the parts"),
        (pd.DataFrame(ISLANDS, list("abcd"), list("abcd")), "from a to c"),
        (pd.DataFrame(ISLANDS, list("abcd"), list("abdc")), "Row 2 .*'c'.* column 2 .*'d'.*order"),
        (np.full((3, 3), np.nan), "unconnected"),
        (np.eye(3) + 1, "similarities"),
        (np.ones((3, 4)), "must be square"),
        (np.ones(4), r"n\(n-1\)/2"),
        (np.zeros((1, 1)), "1 sample"),
    ],
)
def test_faulty_matrices(D, message):
    with pytest.raises(ValueError, match=message):
        of_distances(D)


def test_rounding_is_not_asymmetry():
    D = changed()
    assert of_distances(D * (1 + 1e-12 * np.tri(300)), n_init=1).stress > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"loss": "strain"}, "loss"),
        ({"init": "pca"}, "init"),
        ({"init": np.ones((3, 2))}, "each of 10 points"),
        ({"n_init": 0}, "n_init"),
        ({"eps": -1}, "eps"),
        ({"weights": np.ones((4, 4))}, "each pair of the 10 points"),
        ({"weights": -np.ones((10, 10))}, "weights holds -1 at row 0, column 1"),
        ({"weights": np.zeros((10, 10))}, "unconnected"),
        ({"metric": lambda a, b: np.nan}, "nan between rows 0 and 1"),
        ({"metric": lambda a, b: -1.0}, "-1 between rows 0 and 1"),
        ({"names": "ab"}, "each of 10 points"),
    ],
)
def test_faulty_options(options, message):
    with pytest.raises(ValueError, match=message):
        fit_mds(cloud(10), **options)


def test_too_many_pairs_are_refused():
    with pytest.raises(MemoryError, match="landmarks"):
        fit_mds(np.zeros((2_000_000, 1)))


def test_a_matrix_passed_as_points_warns():
    with pytest.warns(ClusterWarning, match="precomputed"):
        fit_mds([[0, 1, 5], [1, 0, 4], [5, 4, 0]])
