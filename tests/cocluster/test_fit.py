import warnings
from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import mmread
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from shoal.cocluster.fit import fit_coclustering
from shoal.engine.progress import progress
from tests.reference import cocluster as reference

LOSSES = ["squared", "absolute", "residue", "information"]
each_loss = pytest.mark.parametrize("loss", LOSSES)
each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def fit(X, *counts, random_state=0, **options):
    return fit_coclustering(X, *counts, random_state=random_state, **options)


def assert_same_clusters(one, other):
    assert_array_equal(one.row_labels, other.row_labels)
    assert_array_equal(one.column_labels, other.column_labels)


@pytest.mark.parametrize("init", ["independent", "spectral", "joint"])
@pytest.mark.parametrize(
    ("loss", "values", "cost"),
    [("squared", [[3, 9], [11, 5]], 156), ("absolute", [[3, 9], [10, 5.5]], 60)],
)
def test_worked_matrix(worked, init, loss, values, cost):
    for seed in range(10):
        result = fit(worked, 2, 2, loss=loss, init=init, random_state=seed)
        assert result.row_labels.tolist() == [0, 0, 0, 0, 0, 1, 1]
        assert result.column_labels.tolist() == [0, 0, 0, 1, 1, 1]
        assert (result.block_values.tolist(), result.cost) == (values, cost)


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@each_form
@each_loss
def test_matches_the_definition_with_ties_and_gaps(loss, form):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        shape = rng.integers(2, 45, 2)
        shape[1] += 280 * (seed % 10 == 0)
        A = rng.integers(0, 4, shape) * (rng.random(shape) < 0.6) + np.eye(*shape)
        A = A[rng.integers(shape[0], size=shape[0])] if seed % 3 == 0 else A
        A -= (A == 3) * 5 * (loss != "information")
        A[0, :] += loss == "information"
        A[:, 0] += loss == "information"
        if seed % 2 and loss in ("squared", "absolute"):
            A[1:, 1:][rng.random(shape - 1) < 0.3] = np.nan
        counts = [int(rng.integers(1, min(n, 20) + 1)) for n in shape]
        options = {"loss": loss, "init": ["independent", "spectral", "joint"][seed // 2 % 3]}
        X = form(A.astype(np.float32) if seed % 5 == 0 else A)
        plain, result = (fit(X, *counts, refine=on, **options) for on in (False, True))
        assert result.cost <= plain.cost + 1e-9

        for each in plain, result:
            labels, known = (each.row_labels, each.column_labels), ~np.isnan(A)
            assert_allclose(each.cost, reference.cost(A, *labels, loss), atol=1e-9)
            expected = reference.fitted(A, *labels, loss)
            assert_allclose(each.reconstruct()[known], expected[known], atol=1e-9)
        for table, own, across in (A, *labels), (A.T, *labels[::-1]):
            # A block with no known cell has no value by the definition.
            if known.all():
                costs = reference.row_costs(table, own, across, loss)
                assert_allclose(costs[np.arange(len(own)), own], costs.min(1), atol=1e-8)
        if loss in ("squared", "absolute"):
            gaps = np.abs(A[:, None] - result.block_values[:, result.column_labels])
            costs = np.nansum(gaps ** (1 + (loss == "squared")), axis=2)
        else:
            costs = reference.row_costs(A, *labels, loss)
        for placed in result.predict(X), result.row_labels:
            assert_allclose(costs[np.arange(len(A)), placed], costs.min(1), atol=1e-8)


@each_form
@each_loss
def test_finds_planted_blocks_and_their_number(planted, loss, form):
    A, rows, columns = planted(loss, (160, 120), (5, 4))
    for counts in (5, 4), ("auto", 4), ("auto", "auto"):
        result = fit(form(A), *counts, loss=loss)
        assert result.block_values.shape == (5, 4)
        assert adjusted_rand_score(rows, result.row_labels) > 0.95
        assert adjusted_rand_score(columns, result.column_labels) > 0.95


@each_loss
def test_auto_finds_no_blocks_in_noise(loss):
    rng = np.random.default_rng(0)
    for A in rng.poisson(20, (120, 80)), rng.random((120, 80)) < 0.4:
        assert fit(A, loss=loss).block_values.shape == (1, 1)


def test_auto_takes_bursts_for_noise():
    rng = np.random.default_rng(0)
    A = sparse.random_array((500, 400), density=0.04, rng=rng)
    A.data = np.ceil(rng.lognormal(0, 2, A.nnz))
    assert fit(A, loss="information").block_values.shape == (1, 1)


def test_recovers_many_unequal_blocks():
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 21)
    rows, columns = (rng.choice(20, n, p=shares / shares.sum()) for n in (1000, 500))
    A = rng.normal(size=(20, 20))[rows][:, columns] + 2 * rng.normal(size=(1000, 500))
    for seed in range(3):
        cost = fit(A, 20, 20, random_state=seed).cost
        assert cost <= reference.cost(A, rows, columns, "squared") * 1.0005


@pytest.mark.parametrize("density", [0.3, 0.5, 0.7, 1])
def test_recovers_sparse_blocks(density):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(20, size=800), rng.integers(20, size=400)
    A = ((rows[:, None] == columns) & (rng.random((800, 400)) < density)).astype(float)
    least = reference.cost(A, rows, columns, "squared")
    for seed in range(3):
        result = fit(sparse.csr_array(A), 20, 20, random_state=seed)
        assert result.init == "joint"
        assert result.cost <= least * 1.02 + 1e-9


def test_the_joint_start_costs_less_amid_noise():
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.02, (600, 400)))
    assert fit(X, 10, 10).cost < fit(X, 10, 10, init="independent").cost


@pytest.mark.parametrize("seed", range(10))
def test_recovers_small_clear_blocks_of_unequal_size(seed):
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, 16)
    rows, columns = (rng.choice(15, n, p=shares / shares.sum()) for n in (300, 150))
    A = rng.normal(size=(15, 15))[rows][:, columns] + 0.1 * rng.normal(size=(300, 150))
    result = fit(A, len(set(rows)), len(set(columns)))
    assert result.init == "joint"
    assert result.cost <= reference.cost(A, rows, columns, "squared") * 1.001


@pytest.mark.parametrize("huge", [1e3, 1e5, 1e7, 1e12])
@pytest.mark.parametrize("place", [np.s_[0, 0], np.s_[:, 0]])
def test_a_huge_cell_or_column_hides_no_blocks(planted, place, huge):
    A, *_ = planted("squared", (200, 100))
    A[place] = huge
    assert fit(A, 7, 6).cost <= fit(A, 7, 6, init="independent").cost * 1.01


def test_classic3(data_folder):
    A = mmread(data_folder / "matrices/classic3.mtx.gz", spmatrix=False)
    truth = np.loadtxt(data_folder / "matrices/classic3.labels.txt")
    for seed in range(10):
        labels = fit(A, 3, 3, loss="information", random_state=seed).row_labels
        assert normalized_mutual_info_score(truth, labels) >= 0.93


@pytest.mark.parametrize("counts", [(50, 2), (10, 3), (20, 5)])
def test_yeast_costs_less_than_two_kmeans_runs(data_folder, counts):
    A = np.loadtxt(data_folder / "matrices/yeast-cheng-church.txt")
    A[A == -1] = np.nan
    result, known = fit(A, *counts), A[~np.isnan(A).any(1)]
    assert np.flatnonzero(result.row_labels < 0).tolist() == [56, 1264]
    apart = [
        KMeans(k, random_state=0).fit_predict(X)
        for k, X in zip(counts, (known, known.T), strict=True)
    ]
    assert result.cost < reference.cost(known, *apart, "squared")


@each_form
def test_a_line_of_zeros(form):
    A = np.array([[5, 4, 0, 1], [0, 0, 0, 0], [4, 5, 1, 0], [0, 1, 5, 4]])
    assert fit(form(A), 2, 2).row_labels.min() == fit(form(A.T), 2, 2).column_labels.min() == 0
    result, turned, without = (
        fit(form(X), 2, 2, loss="information") for X in (A, A.T, A[[0, 2, 3]])
    )
    assert result.row_labels.tolist() == turned.column_labels.tolist() == [0, -1, 0, 1]
    assert result.predict(form(A)).tolist() == [0, -1, 0, 1]
    assert turned.predict(form(A.T)).tolist() == [0, 0, 1, 1]
    assert result.cost == without.cost
    assert_allclose(result.reconstruct(), np.insert(without.reconstruct(), 1, 0, axis=0))
    assert_allclose(turned.reconstruct(), result.reconstruct().T)


@each_form
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_line_with_no_known_cell(worked, loss, form):
    A = np.pad(worked.astype(float), ((0, 1), (1, 0)), constant_values=np.nan)
    result = fit(form(A), 2, 2, loss=loss)
    assert result.row_labels.tolist() == result.predict(form(A)).tolist() == [0] * 5 + [1, 1, -1]
    assert result.column_labels.tolist() == [-1, 0, 0, 0, 1, 1, 1]
    assert result.cost == fit(worked, 2, 2, loss=loss).cost
    assert np.isfinite(result.reconstruct()).all()
    assert result.predict([[1] + [np.nan] * 6, [0, 12] + [np.nan] * 5]).tolist() == [-1, 1]


def test_a_new_row_with_mass_where_every_cluster_has_none():
    result = fit(np.kron(np.eye(2), np.ones((2, 2))), 2, 2, loss="information")
    assert result.predict([[9, 9, 0, 1], [1, 0, 5, 5]]).tolist() == [0, 1]


@each_form
@each_loss
@pytest.mark.parametrize("size", [3, 70])
def test_equal_lines_stay_together(loss, form, size):
    A = np.kron([[0.1, 0.7], [0.9, 0.3]], np.ones((size, size)))
    with pytest.warns(ConvergenceWarning, match="Found only 2 distinct"):
        result = fit(form(A), 3, 4, loss=loss)
    assert result.row_labels.tolist() == result.column_labels.tolist() == [0] * size + [1] * size
    assert result.block_values.shape == (3, 4)
    assert result.cost < 1e-9
    assert result.predict(A).max() <= 1
    assert_allclose(result.reconstruct(), A)
    assert fit(form(np.full((size, size), 0.1)), loss=loss).block_values.shape == (1, 1)


@each_loss
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (4, 3)])
def test_a_cluster_for_each_line(loss, shape):
    A = np.random.default_rng(0).random(shape)
    with warnings.catch_warnings():
        # In a single row or column, two of the losses see no differences.
        warnings.simplefilter("ignore" if 1 in shape else "error", ConvergenceWarning)
        assert_allclose(fit(A, *shape, loss=loss).reconstruct(), A)
    assert np.isfinite(fit(A, loss=loss).cost)


@pytest.mark.parametrize("init", ["independent", "spectral", "joint"])
@pytest.mark.parametrize("loss", LOSSES[:3])
def test_an_offset_or_a_unit_changes_nothing(planted, loss, init):
    A, *_ = planted(loss)
    result = fit(A, 6, 5, loss=loss, init=init)
    for X, unit in (A + 1.7e9, 1), (A * 1e100, 1e100), (A * 1e-100, 1e-100):
        moved = fit(X, 6, 5, loss=loss, init=init)
        assert_same_clusters(moved, result)
        assert_allclose(moved.cost / unit ** (1 if loss == "absolute" else 2), result.cost, 1e-6)
        assert_array_equal(moved.predict(X), result.row_labels)


@each_loss
def test_any_container_gives_the_same_result(worked, loss):
    result, entries = fit(worked, 2, 2, loss=loss), sparse.coo_array(worked)
    halves = sparse.coo_array((np.tile(entries.data / 2, 2), np.tile(entries.coords, 2)))
    forms = [worked.tolist(), worked.astype(np.uint8), worked.astype(np.float32), halves]
    forms += [np.asfortranarray(worked), pd.DataFrame(worked), pl.DataFrame(worked)]
    for X in [*forms, sparse.csc_matrix(worked), sparse.lil_array(worked)]:
        other = fit(X, 2, 2, loss=loss)
        assert_same_clusters(other, result)
        assert_allclose(other.cost, result.cost, 1e-12)
    assert halves.nnz == 2 * entries.nnz


@each_form
@each_loss
def test_same_bits_at_any_thread_count(planted, loss, form):
    X = form(planted(loss, (700, 600), (9, 7))[0])
    one, *others = (astuple(fit(X, 10, 8, loss=loss, n_jobs=n)) for n in (1, 2, 4))
    for other in others:
        for ours, theirs in zip(one, other, strict=True):
            assert_array_equal(ours, theirs)


@each_loss
def test_sparse_input_stays_sparse(loss):
    # Dense, it would take 29 GB.
    rng, size = np.random.default_rng(0), 60_000
    rows = rng.integers(size, size=200_000)
    columns = rng.integers(size // 2, size=len(rows)) * 2 + rows % 2
    X = sparse.coo_array((np.ones(len(rows)), (rows, columns)), (size, size))
    result = fit(X, 2, 2, loss=loss, max_iter=3)
    assert result.predict(X.tocsr()[:5]).shape == (5,)
    assert 0 < result.cost <= fit(X, 1, 1, loss=loss).cost


def test_more_starts_cost_no_more():
    A = np.random.default_rng(0).random((150, 120))
    assert fit(A, 5, 5, n_init=6).cost < fit(A, 5, 5).cost


def test_progress_can_stop_the_work(planted):
    def stop(stage, done, total):
        if stage == "refining":
            raise KeyboardInterrupt

    with progress(stop), pytest.raises(KeyboardInterrupt):
        fit(planted("squared")[0], 6, 5)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 2], [-3, 4]], {"loss": "information"}, "Negative.*row 1, column 0"),
        (sparse.csr_array([[0, 2], [0, -4]]), {"loss": "information"}, "row 1, column 1"),
        ([[1, np.nan], [3, 4]], {"loss": "residue"}, "NaN at row 0, column 1.*squared"),
        ([[1, np.nan], [3, 4]], {"loss": "information"}, "NaN at row 0, column 1"),
        ([[np.nan, 2], [3, np.inf]], {}, "infinity at row 1, column 1"),
        (np.full((2, 2), np.nan), {}, "nothing to cluster"),
        (np.zeros((2, 2)), {"loss": "information"}, "nothing to cluster"),
        ([[1, 2], [0, 0]], {"loss": "information", "n_row_clusters": 2}, "1 row.*above zero"),
        (np.eye(2) * 1e200, {}, "rescale"),
        (np.eye(2), {"n_column_clusters": 3}, "only 2 column"),
        (np.eye(2), {"n_row_clusters": 0}, "n_row_clusters.*at least 1"),
        (np.eye(2), {"n_row_clusters": 1.5}, "n_row_clusters"),
        (np.eye(2), {"loss": "kl"}, "loss must be one of squared"),
        (np.eye(2), {"init": "random"}, "init must be one of"),
        (np.eye(2), {"refine": "yes"}, "refine"),
        (np.eye(2), {"n_init": 0}, "n_init"),
        ([1, 2, 3], {}, "2-D"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **options)


def test_predict_refuses_other_columns(worked):
    with pytest.raises(ValueError, match="5 columns, but the fitted data had 6"):
        fit(worked, 2, 2).predict(worked[:, 1:])


def test_a_few_long_columns_are_clustered_as_well_as_by_kmeans():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(20, 20))[rng.integers(20, size=3000)][:, rng.integers(20, size=30)]
    A += 3 * rng.normal(size=A.shape)
    theirs = KMeans(20, n_init=5, random_state=0).fit(A.T).inertia_
    for seed in range(3):
        columns = fit(A, 20, 20, refine=False, random_state=seed).column_labels
        means = np.array([A[:, columns == b].mean(1) for b in range(20)])
        assert ((A.T - means[columns]) ** 2).sum() <= theirs * 1.001


@pytest.mark.parametrize("shape", [(6000, 60), (60, 6000)])
def test_a_sample_of_a_long_axis_finds_a_rare_cluster_as_often_as_all_of_it(shape):
    found = {"auto": 0, "independent": 0}
    for seed in range(200):
        rng, shares = np.random.default_rng(seed), [0.6, 0.3, 0.097, 0.003]
        rows, columns = (rng.choice(4, n, p=shares if n > 60 else None) for n in shape)
        A = 3 * rng.normal(size=(4, 4))[rows][:, columns] + rng.normal(size=shape)
        least = reference.cost(A, rows, columns, "squared") * (1 + 1e-9)
        for init in found:
            found[init] += fit(A, 4, 4, init=init, random_state=seed).cost <= least
    assert fit(A, 4, 4).init == "joint"
    assert found["auto"] >= found["independent"] > 100


def test_a_line_that_the_sample_lacks_still_gets_its_cluster():
    A = np.tile(np.arange(8.0) % 4, (30_000, 1))
    A[::2] += 5
    A[17] += 1
    assert fit(A, 3, 4, refine=False).cost == 0
