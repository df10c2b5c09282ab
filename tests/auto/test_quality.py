import numpy as np
import pytest

from benchmarks import families
from shoal.auto.fit import fit_auto
from shoal.metrics import adjusted_rand_score
from tests.shapes import labeled_shapes


def score(points, truth):
    return adjusted_rand_score(truth, fit_auto(points, random_state=0).labels)


def test_shapes(data_folder):
    scores = [score(*each) for each in labeled_shapes(data_folder).values()]
    assert len(scores) == 20
    assert np.mean(scores) >= 0.9


def test_penguins(data_folder):
    points, species = families.penguins(data_folder)
    assert score(points, species) >= 0.9
    assert sum(score(*each) >= 0.9 for each in families.subsamples(points, species, 10)) >= 8


def test_held_out_families():
    scores = [score(*families.draw(each, seed)) for each in families.HELD_OUT for seed in (0, 1)]
    assert np.mean(scores) >= 0.8


@pytest.mark.parametrize("family", families.STRUCTURELESS)
def test_no_groups(family):
    for seed in range(4):
        found = fit_auto(families.draw(family, seed)[0], random_state=0)
        assert (found.n_clusters, found.has_groups, found.method) == (1, False, "one group")


def test_lines_that_cross():
    assert score(*families.draw(families.crossing_lines, 0)) > 0.8


def test_an_even_background_is_noise():
    points, truth = families.draw(families.blobs_in_noise, 0)
    found = fit_auto(points, random_state=0)
    assert ((found.labels < 0) == (truth < 0)).mean() > 0.95
    assert "noise" in found.reason


@pytest.mark.parametrize("n_columns", [1, 3, 4])
def test_many_rows_make_no_groups(n_columns):
    rng = np.random.default_rng(n_columns)
    for draw in (rng.random, rng.standard_normal):
        assert not fit_auto(draw((10_000, n_columns)), random_state=0).labels.any()
