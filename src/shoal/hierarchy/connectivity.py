"""Reads a graph of the pairs that may merge, completes it and measures its edges."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, triu
from scipy.sparse.csgraph import connected_components

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_points, as_sparse_points, is_sparse
from shoal.geometry.formulas import Formula, Rows, as_rows, distance
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace

_BYTES_PER_EDGE = 120
_EDGES_PER_TILE = 128


class Graph(NamedTuple):
    ends: Indexes  # A line for each edge
    lengths: Floats
    n_components: int  # Before it was completed


def read_graph(connectivity: Any, space: Space) -> Graph:
    """Any entry other than zero allows a pair, in either direction."""
    read = as_sparse_points if is_sparse(connectivity) else as_points
    allowed = csr_array(read(connectivity, "connectivity")) != 0
    if allowed.shape != (space.size, space.size):
        raise ValueError(
            f"connectivity must have a row and a column for each of the {space.size} points, "
            f"got shape {allowed.shape}"
        )
    upper = triu(allowed + allowed.T, 1)
    ends = np.column_stack(upper.coords).astype(np.intp)
    n_components, components = connected_components(upper, directed=False)
    if n_components > 1:
        ends = np.concatenate([ends, *_bridges(space, components, n_components)])
        warnings.warn(
            f"the number of connected components of the connectivity matrix is {n_components} > 1. "
            "Every two of them are joined at their closest points, to complete the tree",
            stacklevel=4,
        )
    lengths = _lengths(space, ends)
    if not np.isfinite(lengths).all():
        row, other = ends[np.isfinite(lengths).argmin()]
        raise ValueError(f"Rows {row} and {other} are connected, but have no finite distance")
    return Graph(ends, lengths, n_components)


def space_of(graph: Graph, size: int) -> Space:
    """The graph as given distances."""
    cells = np.concatenate([graph.ends, graph.ends[:, ::-1]]).T
    return make_space(coo_array((np.tile(graph.lengths, 2), cells), (size, size)), "precomputed")


def _bridges(space: Space, components: Indexes, count: int) -> list[Indexes]:
    """The closest pair of points between every two components."""
    job = f"Joining the {count:,} components of the connectivity"
    require_memory(_BYTES_PER_EDGE * count * count / 2, job, "give each point more neighbors")
    # Searching from the smaller component of two takes the fewest queries.
    ranks = (-np.bincount(components)).argsort(kind="stable").argsort()[components]
    bridges = []
    for rank in range(count - 1):
        rows = np.flatnonzero(ranks > rank)
        found = space.nearest(1, rows=rows, members=ranks == rank)
        order = np.lexsort((found.distances[:, 0], ranks[rows]))
        closest = order[np.diff(ranks[rows[order]], prepend=-1) > 0]
        if (partners := found.rows[closest, 0]).min() < 0:
            raise ValueError(
                f"The connectivity leaves rows {(ranks == rank).argmax()} and "
                f"{rows[closest[partners.argmin()]]} apart, and no finite distance joins them"
            )
        bridges.append(np.column_stack([partners, rows[closest]]))
        report("connecting", rank, count - 1)
    return bridges


def _lengths(space: Space, ends: Indexes) -> Floats:
    lengths = np.empty(len(ends))
    if isinstance(space, TreeSpace):
        task = space.formula, as_rows(space.rows), ends, lengths
        parallel(_measure, len(ends), *task, grain=4096, stage="measuring")
        return lengths
    step = 1 if callable(space.metric.name) else _EDGES_PER_TILE
    for start in range(0, len(ends), step):
        part = ends[start : start + step]
        rows, lines = np.unique(part[:, 0], return_inverse=True)
        lengths[start : start + step] = space.tile(rows, part[:, 1])[lines, np.arange(len(part))]
        report("measuring", start, len(ends))
    return lengths


@kernel
def _measure(
    start: int, stop: int, formula: Formula, rows: Rows, ends: Indexes, lengths: Floats
) -> None:
    for edge in range(start, stop):
        lengths[edge] = distance(formula, rows, ends[edge, 0], rows, ends[edge, 1])
