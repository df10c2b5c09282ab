"""Who bids on what, as a bipartite graph that can be read from either side."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from shoal.engine.arrays import Flags, Indexes, Integers, frozen
from shoal.engine.kernel import kernel

ADVERTISERS, KEYWORDS = SIDES = 0, 1
# Tables of market against market grow with the square of this.
MOST_MARKETS = 2000
# Each side's markets. -1 is no market, and so picks the spare last place of any table by market.
Labels: TypeAlias = tuple[Indexes, Indexes]


class Links(NamedTuple):
    """Node i is linked to `targets[starts[i] : starts[i + 1]]` on the other side."""

    starts: Integers
    targets: Integers


def linked(links: Links, node: int) -> Integers:
    return links.targets[links.starts[node] : links.starts[node + 1]]


def count_markets(labels: Labels) -> int:
    return max(int(each.max(initial=-1)) for each in labels) + 1


def market_sizes(labels: Indexes, n_markets: int) -> Indexes:
    return np.bincount(labels + 1, minlength=n_markets + 1)[1:]


def members(labels: Indexes, n_markets: int) -> list[Indexes]:
    """Each market's nodes, in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(n_markets)))[1:]


def renamed(labels: Labels, new_names: Indexes) -> Labels:
    """Market c becomes `new_names[c]`."""
    table = np.append(new_names, -1)
    return table[labels[0]], table[labels[1]]


def without(labels: Labels, dissolved: Flags) -> Labels:
    """The flagged markets' nodes lose their market, and the other markets close the gaps."""
    return renamed(labels, np.where(dissolved, -1, (~dissolved).cumsum() - 1))


class Graph:
    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.shape: tuple[int, int] = matrix.shape
        self.links = [
            Links(frozen(rows.indptr, np.int64), frozen(rows.indices, np.int32))
            for rows in (matrix, matrix.tocsc())
        ]
        self.degrees: list[Integers] = [np.diff(links.starts) for links in self.links]

    @classmethod
    def of(cls, starts: Integers, targets: Integers, n_keywords: int) -> "Graph":
        parts = np.ones(len(targets), bool), targets, starts.astype(targets.dtype)
        return cls(csr_array(parts, shape=(len(starts) - 1, n_keywords)))

    @property
    def n_pairs(self) -> int:
        return len(self.links[0].targets)

    def among(self, advertisers: Indexes, keywords: Indexes) -> "Graph":
        """The part between these nodes."""
        numbers = np.full(self.shape[1], -1, np.int32)
        numbers[keywords] = np.arange(len(keywords))
        starts = np.zeros(len(advertisers) + 1, np.int64)
        targets = np.empty(self.degrees[0][advertisers].sum(), np.int32)
        _keep_links(self.links[0], frozen(advertisers, np.intp), numbers, starts, targets)
        return Graph.of(starts, targets[: starts[-1]], len(keywords))

    def with_pairs(self, kept: Flags) -> "Graph":
        starts, targets = self.links[0]
        return Graph.of(np.append(0, kept.cumsum())[starts], targets[kept], self.shape[1])

    def ends(self, side: int) -> Integers:
        """Each pair's node on one side."""
        if side == KEYWORDS:
            return self.links[0].targets
        return np.arange(self.shape[0], dtype=np.int32).repeat(self.degrees[0])

    def blocks(self, labels: Labels, n_markets: int) -> Integers:
        """The pairs between each market's advertisers and each one's keywords, then no market's."""
        counts = np.zeros((n_markets + 1, n_markets + 1), np.int64)
        _count_blocks(self.links[0], frozen(labels[0]), frozen(labels[1]), counts)
        return counts


@kernel
def _keep_links(
    links: Links, nodes: Indexes, numbers: Integers, starts: Integers, targets: Integers
) -> None:
    end = 0
    for i, node in enumerate(nodes):
        for at in range(links.starts[node], links.starts[node + 1]):
            targets[end] = numbers[links.targets[at]]
            end += targets[end] >= 0
        starts[i + 1] = end


@kernel
def _count_blocks(links: Links, own: Indexes, other: Indexes, counts: Integers) -> None:
    for node in range(len(own)):
        for at in range(links.starts[node], links.starts[node + 1]):
            counts[own[node], other[links.targets[at]]] += 1
