"""`Space` for dense points."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers, Reals, frozen
from shoal.engine.desks import per_thread
from shoal.engine.pool import parallel
from shoal.geometry import formulas
from shoal.geometry.checks import as_queries, densified
from shoal.geometry.copies import copy_numbers, first_copies
from shoal.geometry.few_points import are_few, edges_among_few
from shoal.geometry.formulas import Formula, as_rows, distance_tile
from shoal.geometry.heap import NO_RANKS, Neighbors, new_heaps, new_neighbors
from shoal.geometry.metric import Metric
from shoal.geometry.space import Space
from shoal.geometry.tree import kth, link, shortlist
from shoal.geometry.tree.batches import bit_sets, routed
from shoal.geometry.tree.boruvka import boruvka_edges, weigh_edges
from shoal.geometry.tree.build import build_tree
from shoal.geometry.tree.count import count_leaves
from shoal.geometry.tree.embedding import Embedding, is_compressed
from shoal.geometry.tree.gauge import Gauge, reach_of
from shoal.geometry.tree.layout import LANES, LEAF_SIZE, LEFT, START, STOP, Batches, Tree
from shoal.geometry.tree.nearest import Search, mark_members, search_batches
from shoal.geometry.tree.ordering import tree_visits
from shoal.geometry.visits import Visits

_LARGE_PILE = 4 * LEAF_SIZE


class TreeSpace(Space):
    def __init__(self, data: Any, metric: Metric, formula: Formula) -> None:
        self.data, self.metric, self.size = data, metric, data.shape[0]
        self.formula = formula
        self.rows = metric.prepare(densified(data))
        # Batches that are too little work to share.
        self.grain = max(1, 256 // self.rows.shape[1] ** 2)

    @cached_property
    def _index(self) -> tuple[Embedding, Tree]:
        for may_compress in True, False:
            embedding = Embedding(self.rows, self.formula, may_compress)
            tree = build_tree(embedding.coordinates, embedding.boxed, as_rows(self.rows))
            if not embedding.blurs_neighbors(self.rows, tree.leaves.order):
                break
        del embedding.coordinates
        return embedding, tree

    @property
    def tree(self) -> Tree:
        return self._index[1]

    @property
    def gauge(self) -> Gauge:
        return self._index[0].gauge

    def count_within(
        self, radius: float, weights: Integers | None = None, enough: int | None = None
    ) -> Integers:
        leaves = self.tree.leaves
        weight_before = np.zeros(0 if weights is None else self.size + 1, np.int64)
        if weights is not None:
            weights[leaves.order].cumsum(out=weight_before[1:])
        counts = np.empty(self.size, np.int64)
        limit = 2**63 - 1 if enough is None else enough
        task = self.tree, self.gauge, reach_of(self.gauge, radius), weight_before, limit, counts
        parallel(count_leaves, len(leaves.table), *task, grain=self.grain, stage="counting")
        return counts

    def components(self, radius: float, members: Flags) -> Indexes:
        reach = reach_of(self.gauge, radius)
        return link.components(self.tree, self.gauge, reach, members, self.grain)

    def nearest(
        self,
        k: int,
        *,
        rows: Indexes | None = None,
        queries: Any = None,
        members: Flags | None = None,
        radius: float = math.inf,
        ranks: Indexes | None = None,
        last_only: bool = False,
    ) -> Neighbors:
        tree = self.tree
        batches = tree.leaves if queries is None else self._batches_of(queries)
        selves = member_sets = bit_sets(tree.leaves, members)
        if (radius == math.inf or queries is not None) and self.first_copies is not None:
            thinned = _without_surplus_copies(self.first_copies, members, k, ranks)
            member_sets = bit_sets(tree.leaves, thinned)
        found = new_neighbors(len(batches.order if rows is None else rows), 1 if last_only else k)
        asking, lines = None, np.empty(0 if rows is None else self.size, np.int32)
        is_plain = members is None and ranks is None and radius == math.inf
        if rows is not None:
            asking = np.zeros(self.size, bool)
            asking[rows], lines[rows] = True, np.arange(len(rows))
        elif is_plain and 1 < k <= shortlist.LARGEST_K and self.formula.code < formulas.CANBERRA:
            # The heaps then serve only the few queries that have too many ties for a shortlist.
            asking = shortlist.search_shortlists(tree, self.gauge, batches, member_sets, k, found)
            if not asking.any():
                return found
        has_members = np.empty(len(tree.nodes), np.uint8)
        mark_members(tree.nodes, member_sets, has_members)
        search = Search(
            batches,
            selves if queries is None else selves[:0],
            bit_sets(batches, asking),
            lines,
            member_sets,
            has_members,
            NO_RANKS if ranks is None else frozen(ranks, np.intp),
            radius,
        )

        heaps = per_thread(lambda: new_heaps(LEAF_SIZE, k))

        def task(first: int, last: int) -> None:
            search_batches(first, last, tree, self.gauge, search, heaps(), found)

        parallel(task, len(batches.table), grain=self.grain // k + 1, stage="finding neighbors")
        return found

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = distance_tile(self.formula, self.rows, rows, self.rows, columns)
        if self.formula.code == formulas.COSINE:
            tile[rows[:, None] == columns] = 0
        return tile

    def quick_tile(self, rows: Indexes, columns: Indexes) -> Floats:
        # Leftover columns would be computed one at a time.
        padded = np.concatenate([columns, columns[-1:].repeat(-len(columns) % LANES)])
        return self.tile(rows, padded)[:, : len(columns)]

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        if formulas.is_columnwise(self.formula.code) and are_few(self.rows):
            sources, targets = edges_among_few(self.formula.code, self.rows, cores)
        else:
            sources, targets = self._spanning_pairs(cores)
        weights = np.empty(len(sources))
        task = self.formula, as_rows(self.rows), cores, sources, targets, weights
        parallel(weigh_edges, len(weights), *task, grain=self.grain * 256)
        return sources, targets, weights

    def _spanning_pairs(self, cores: Floats) -> tuple[Integers, Integers]:
        # Copies and rows at infinity tie with everything, so they are joined without a search.
        members, anchors = cores < math.inf, None
        if self.first_copies is not None:
            first_members = np.full(self.size, self.size)
            np.minimum.at(first_members, self.first_copies[members], np.flatnonzero(members))
            anchors = first_members[self.first_copies]
            members = anchors == np.arange(self.size)
        sources, targets = boruvka_edges(self.tree, self.gauge, cores, members, self.grain)
        if len(sources) < self.size - 1:
            hub = members.argmax()
            members[hub] = True
            rest = np.flatnonzero(~members).astype(np.int32)
            ends = np.where(cores[rest] < math.inf, hub if anchors is None else anchors[rest], hub)
            sources, targets = np.append(sources, rest), np.append(targets, ends.astype(np.int32))
        return sources, targets

    def reachability_order(self, cores: Floats, radius: float) -> Visits:
        if self.first_copies is not None:
            # A later copy can lower nothing that the first did not.
            cores = np.where(self.first_copies == np.arange(self.size), cores, math.inf)
        return tree_visits(self.tree, self.gauge, cores, radius)

    @cached_property
    def first_copies(self) -> Indexes | None:
        """For each row the first identical one, if the tree shows a large pile of them."""
        if self.size < _LARGE_PILE:
            return None
        nodes, boxes, _ = self.tree
        large = boxes[(nodes[:, STOP] - nodes[:, START] >= _LARGE_PILE) & (nodes[:, LEFT] > 0)]
        lows, highs = np.hsplit(large, 2)
        return first_copies(self.rows) if (lows == highs).all(axis=1).any() else None

    def _kth_unweighted(self, k: int) -> Floats:
        # Wide Euclidean rows have no exact gauge, and may not need the tree at all.
        if is_compressed(self.rows, self.formula) or k > kth.LARGEST_K or not self.gauge.exact:
            return super()._kth_unweighted(k)
        values, grain = np.empty(self.size), self.grain // 4 + 1
        task = self.tree, self.gauge, self.tree.leaves, k, values
        n_leaves = len(self.tree.leaves.table)
        parallel(kth.kth_values, n_leaves, *task, grain=grain, stage="finding neighbors")
        if self.gauge.fold == formulas.EUCLIDEAN:
            return np.sqrt(values, out=values)
        return values / self.gauge.n_columns if self.gauge.fold == formulas.HAMMING else values

    def rows_of(self, queries: Any) -> Reals:
        return self.metric.prepare(densified(as_queries(queries, self.data.shape[1])))

    def _batches_of(self, queries: Any) -> Batches:
        rows = self.rows_of(queries)
        return routed(self.tree, self._index[0].place(rows), as_rows(rows))


def _without_surplus_copies(
    firsts: Indexes, members: Flags | None, k: int, ranks: Indexes | None
) -> Flags:
    """Only a pile's first k members can be neighbors, but ties would visit them all."""
    rows = np.arange(len(firsts)) if members is None else np.flatnonzero(members)
    if ranks is not None:
        rows = rows[np.argsort(ranks[rows], kind="stable")]
    kept = np.zeros(len(firsts), bool)
    kept[rows[copy_numbers(firsts, rows) < k]] = True
    return kept
