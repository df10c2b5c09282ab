from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from shoal.geometry.backings import make_space
from shoal.regions.cells import build_ladder, gabriel_graph, neighbor_lists
from shoal.regions.clever import climb
from shoal.regions.fit import fit_regions
from shoal.regions.interest import read_interest
from shoal.regions.scoring import Scoring
from tests.reference import regions as reference

pytestmark = pytest.mark.twin


def spread(values):
    return np.ptp(values) - 2.5 - len(values) / 9


INTERESTS = ["high", "low", "purity", "variance", "correlation", spread]


def tied_values(interest, rng, n):
    return rng.integers(0, 5, (n, 2) if interest == "correlation" else n)


def edges_of(graph):
    return {(a, b) for a, b in np.transpose(graph.ends()).tolist() if a < b}


def is_connected(cells, edges):
    ends = np.array([edge for edge in edges if set(edge) <= cells], int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (max(cells) + 1,) * 2)
    return len(set(connected_components(graph, directed=False)[1][list(cells)])) == 1


def cells_and_rewards(interest, values, rng, threshold=0.3):
    points = rng.random((len(values), 2))
    ladder = build_ladder(make_space(points), len(values) // 2, rng)
    scoring = Scoring(read_interest(interest, values, len(values)), 1.3, threshold)

    def reward_of(cells):
        rows = np.isin(ladder.atom_of_row, list(cells))
        return reference.reward(interest, values, rows, 1.3, threshold)

    return points, ladder.atom_of_row, ladder.scales[0], scoring, reward_of


def as_sets(heads):
    return {frozenset(np.flatnonzero(heads == head).tolist()) for head in set(heads)}


@pytest.mark.parametrize("seed", range(6))
def test_gabriel_graph_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    points = np.unique(rng.integers(0, 9 if seed % 2 else 200, (60, 2 + seed % 3)), axis=0)
    graph = gabriel_graph(neighbor_lists(make_space(points), np.arange(len(points))))
    assert edges_of(graph) == reference.gabriel_edges(points, 16)


@pytest.mark.parametrize("seed", range(8))
def test_merging_carries_on_from_the_greedy_result(seed):
    rng = np.random.default_rng(seed)
    _, cells, scale, scoring, reward_of = cells_and_rewards("high", rng.normal(size=130), rng)
    groups = as_sets(scoring.merged(np.arange(130), cells, scale.graph))
    greedy = reference.greedy_merging(cells.max() + 1, edges_of(scale.graph), reward_of)
    assert all(any(part <= group for group in groups) for part in greedy)
    assert groups == greedy or sum(map(reward_of, groups)) > sum(map(reward_of, greedy))


@pytest.mark.parametrize("interest", INTERESTS)
@pytest.mark.parametrize("seed", range(3))
def test_groups_are_connected_and_no_merger_gains(interest, seed):
    rng = np.random.default_rng(seed)
    values = tied_values(interest, rng, 200)
    _, cells, scale, scoring, reward_of = cells_and_rewards(interest, values, rng)
    groups = as_sets(scoring.merged(np.arange(200), cells, scale.graph))
    assert all(is_connected(group, edges_of(scale.graph)) for group in groups)
    assert reference.best_merger(groups, edges_of(scale.graph), reward_of)[0] < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_clever_climbs_to_connected_groups_near_the_planted_fitness(seed):
    rng = np.random.default_rng(seed)
    values = (np.random.default_rng(seed).random((400, 2))[:, 0] < 0.3) * 1.0
    points, cells, scale, scoring, reward_of = cells_and_rewards("high", values, rng)
    centers, rows = points[scale.representatives], np.arange(400)
    with scoring.rule(rows, cells) as rule:
        heads = climb(rule, scale.graph, cdist(centers, centers), scoring.sums(rows, cells), rng)
    assert all(is_connected(group, edges_of(scale.graph)) for group in as_sets(heads))
    planted = reference.reward("high", values, values > 0, 1.3, 0.3)
    assert sum(map(reward_of, as_sets(heads))) > 0.65 * planted


@pytest.mark.parametrize("method", ["mosaic", "clever"])
@pytest.mark.parametrize("interest", INTERESTS)
@pytest.mark.parametrize("seed", range(3))
def test_fitness_and_outlines_follow_from_the_labels(interest, method, seed):
    rng = np.random.default_rng(seed)
    points, values = rng.integers(0, 12 + 9 * seed, (240, 2)), tied_values(interest, rng, 240)
    beta = 1.1 + seed / 4
    settings = {"beta": beta, "method": method, "alpha": 1, "n_permutations": 2}
    result = fit_regions(points, values, interest, random_state=seed, **settings)
    rewards = []
    for region in result.regions:
        rows = result.labels == region.label
        rewards.append(reference.reward(interest, values, rows, beta, result.threshold))
        assert (region.size, region.reward) == (rows.sum(), pytest.approx(rewards[-1]))
        np.testing.assert_array_equal(reference.is_within(region.outline, points), rows)
    assert result.labels.max() + 1 == len(rewards)
    assert result.fitness == pytest.approx(sum(rewards))
    assert np.all(np.diff(rewards) < 1e-9)
    assert rewards or interest in ("variance", "correlation")
    np.testing.assert_array_equal(result.predict(points), result.labels)


@pytest.mark.parametrize("seed", range(4))
def test_significant_regions_are_connected_row_by_row(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((400, 2))
    values = rng.normal(size=400) + 2.5 * (np.sin(9 * points[:, 0] + 3 * points[:, 1]) > 0.5)
    labels, edges = fit_regions(points, values, random_state=seed).labels, delaunay_edges(points)
    assert labels.max() >= 0
    for label in range(labels.max() + 1):
        assert is_connected(set(np.flatnonzero(labels == label).tolist()), edges)


def delaunay_edges(points):
    return {
        edge for corners in Delaunay(points).simplices.tolist() for edge in combinations(corners, 2)
    }
