from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array

from shoal.engine.arrays import frozen
from shoal.markets.evidence import largest
from shoal.markets.graph import Graph
from shoal.markets.merging import merges, saving
from shoal.markets.tally import admit, new_tally, spread
from shoal.markets.votes import NO_MARKET, odds_of, vote
from tests.reference import markets as naive

pytestmark = [pytest.mark.twin, pytest.mark.parametrize("seed", range(20))]


def small_case(seed, lowest=-1):
    """Few markets and few links, so that ties and empty rows are common."""
    rng = np.random.default_rng(seed)
    labels = tuple(rng.permutation(np.arange(n) % (4 - lowest) + lowest) for n in (23, 31))
    A = rng.random((23, 31)) < np.where(labels[0][:, None] == labels[1], rng.random(), 0.08)
    return A.astype(int), Graph(csr_array(A)), labels


def test_blocks_and_votes(seed):
    A, graph, labels = small_case(seed)
    blocks = graph.blocks(labels, 4)
    assert (blocks == naive.blocks(A, *labels, 4)).all()
    for side, matrix in enumerate([A, A.T]):
        odds = odds_of(blocks, labels, side), odds_of(blocks, labels, side, 0.5)
        expected = naive.vote(matrix, labels[1 - side], *odds, NO_MARKET)
        assert vote(graph, labels, side, blocks).tolist() == expected


def test_merges_shorten_the_description_the_most(seed):
    A, graph, labels = small_case(seed, lowest=0)

    def length(names):
        return naive.description_length(A, *(names[each] for each in labels))

    def best_merge(names):
        pairs = combinations(np.unique(names), 2)
        return min((np.where(names == b, a, names) for a, b in pairs), key=length)

    blocks, path = graph.blocks(labels, 4), [np.arange(4)]
    for count in 3, 2, 1:
        path.append(best_merge(path[-1]))
        assert length(merges(blocks, labels, count)) == pytest.approx(length(path[-1]))
    assert saving(blocks, labels) == pytest.approx(length(path[-1]) - length(path[0]))
    lengths = [*map(length, path), np.inf]
    least = next(now for now, after in pairwise(lengths) if after >= now)
    assert length(merges(blocks, labels)) == pytest.approx(least)


def test_a_part_of_the_graph(seed):
    A, graph, labels = small_case(seed)
    rows, columns = (np.flatnonzero(each < 1) for each in labels)
    assert (graph.among(rows, columns).matrix.toarray() == A[rows][:, columns]).all()


@pytest.mark.parametrize("budget", [10**6, 30])
def test_a_step_of_the_walk(seed, budget):
    A, graph, _ = small_case(seed)
    weights, tally = np.arange(1.0, 24), new_tally(31)
    assert admit(tally, frozen([5, 5, 2, 9], np.int32), 2) == 2
    n_met = spread(tally, graph.links[0], frozen(range(23), np.int32), weights, budget)
    nodes, sums = tally.nodes[:n_met], np.zeros(31)
    sums[nodes] = tally.sums[:n_met]
    assert nodes[:2].tolist() == [5, 2]
    assert len(set(nodes)) == n_met <= budget + 2
    assert (sums <= weights @ A).all()
    if budget > A.sum():
        assert (sums == weights @ A).all()
        assert (tally.first_source[2:n_met] == A.argmax(axis=0)[nodes[2:]]).all()


def test_largest_breaks_ties_by_place(seed):
    values = np.random.default_rng(seed).integers(5, size=40).astype(float)
    for count in 1, 7, 30, 50:
        assert (
            largest(values, count).tolist() == sorted(range(40), key=lambda i: -values[i])[:count]
        )
