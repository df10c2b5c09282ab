"""The tasks of distributed DBSCAN, in the order in which they run.

A partition gets the points that it owns and a halo of 2 eps. It then counts exactly the neighbors
of every point within eps of its own. Farther out it counts too few, never too many, so whatever it
finds connected is connected, and it misses no link that touches a point of its own.

A partition names each cluster by its first core row in the input. Labels go back to the chunks
that the rows came from, where a core point that returns under two names joins those names.

Compare He et al. (2011), "MR-DBSCAN: an efficient parallel density-based clustering algorithm
using MapReduce".
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.density.labels import label_points
from shoal.distributed.blocks import Cells, same_block
from shoal.distributed.splits import coordinates_of, route
from shoal.distributed.survey import Layout, Settings
from shoal.engine.arrays import Flags, Indexes, Integers, Reals
from shoal.geometry.backings import make_space
from shoal.geometry.copies import copy_numbers, first_copies
from shoal.geometry.space import Space
from shoal.geometry.weights import quota_of

# Neighbors held at once while ties are listed.
_BATCH_ENTRIES = 2**21


class Parcel(NamedTuple):
    """From a chunk to a partition. The points that it owns come first."""

    points: Reals
    rows: Integers  # In the chunk
    n_owned: int


class Reply(NamedTuple):
    """From a partition to a chunk, on the rows that it owns."""

    rows: Integers
    slots: Integers  # Places in `names`, or -1 for noise
    is_core: Flags
    names: Indexes
    halo_cores: Indexes  # Pairs of a row and a name
    ties: Indexes  # Likewise, for each cluster to which a border point has an equal claim


class Draft(NamedTuple):
    """A chunk's labels, before the clusters have their numbers."""

    slots: Integers
    is_core: Flags
    names: Indexes
    ties: Indexes
    firsts: Indexes | None  # The rows whose labels to take, where copies were held back


def send(index: int, block: Any, settings: Settings, layout: Layout) -> Cells:
    """A `Parcel` for each partition."""
    points = same_block(block, layout.sizes[index], index)
    if not len(points):
        return Cells.of([None] * layout.splits.n_parts)
    sent = None
    if layout.has_piles:
        # Further copies change no point's count up to min_samples, and share the first's label.
        numbers = copy_numbers(first_copies(points), np.arange(len(points)))
        sent = np.flatnonzero(numbers < settings.min_samples)
    coordinates = coordinates_of(points if sent is None else points[sent], settings.metric)
    parcels = []
    for owned, halo in route(layout.splits, coordinates):
        rows = np.concatenate([owned, halo])
        rows = rows if sent is None else sent[rows]
        parcel = Parcel(points.take(rows, axis=0), rows.astype(np.int32), len(owned))
        parcels.append(parcel if len(rows) else None)
    return Cells.of(parcels)


def cluster(index: int, cells: Cells, settings: Settings, layout: Layout) -> Cells:
    """A `Reply` for each chunk."""
    parcels = {chunk: parcel for chunk, parcel in enumerate(cells.flat) if parcel is not None}
    replies: list[Reply | None] = [None] * cells.size
    if not any(parcel.n_owned for parcel in parcels.values()):
        return Cells.of(replies)
    space = make_space(np.concatenate([each.points for each in parcels.values()]), settings.metric)
    labels, is_core = label_points(space, settings.eps, quota_of(settings.min_samples, None))
    ties = _tied_borders(space, settings, labels, is_core)
    del space

    ends = np.cumsum([len(parcel.rows) for parcel in parcels.values()])
    spans = [slice(end - len(p.rows), end) for p, end in zip(parcels.values(), ends, strict=True)]
    offsets = np.cumsum([0, *layout.sizes])
    names = np.full(labels.max() + 1, offsets[-1])
    for (chunk, parcel), span in zip(parcels.items(), spans, strict=True):
        cores = is_core[span]
        np.minimum.at(
            names, labels[span][cores], parcel.rows[cores].astype(np.intp) + offsets[chunk]
        )
    for (chunk, parcel), span in zip(parcels.items(), spans, strict=True):
        first, last = ties[:, 0].searchsorted([span.start, span.start + parcel.n_owned])
        own_ties = ties[first:last] - [span.start, 0]
        replies[chunk] = _reply(parcel, labels[span], is_core[span], own_ties, names)
    return Cells.of(replies)


def _tied_borders(space: Space, settings: Settings, labels: Indexes, is_core: Flags) -> Indexes:
    """Ascending pairs of a border point and a label, where its nearest core points differ.

    The lowest number wins such a tie, and the numbers are not known yet.
    """
    pairs = [np.empty((0, 2), np.intp)]
    borders = np.flatnonzero((labels >= 0) & ~is_core)
    if len(borders):
        search: dict[str, Any] = {"members": is_core, "radius": settings.eps}
        highest = space.nearest(1, rows=borders, ranks=labels.max() - labels, **search).rows[:, 0]
        tied = borders[labels[highest] != labels[borders]]
        # A border point has fewer neighbors than this.
        k = min(settings.min_samples, space.size)
        batch = max(1, _BATCH_ENTRIES // k)
        for start in range(0, len(tied), batch):
            rows = tied[start : start + batch]
            found = space.nearest(k, rows=rows, **search)
            line, place = np.nonzero(found.distances == found.distances[:, :1])
            claims = np.column_stack([rows[line], labels[found.rows[line, place]]])
            pairs.append(np.unique(claims, axis=0))
    return np.concatenate(pairs)


def _reply(parcel: Parcel, labels: Indexes, is_core: Flags, ties: Indexes, names: Indexes) -> Reply:
    rows, n_owned = parcel.rows, parcel.n_owned
    halo_cores = n_owned + np.flatnonzero(is_core[n_owned:])
    # Only the names that the chunk needs. The spare last entry is for noise.
    is_used = np.zeros(len(names) + 1, bool)
    is_used[labels[:n_owned]] = True
    slots = is_used.cumsum(dtype=np.int32) - 1
    slots[-1] = -1
    return Reply(
        rows[:n_owned].copy(),
        slots[labels[:n_owned]],
        is_core[:n_owned].copy(),
        names[is_used[:-1]],
        np.column_stack([rows[halo_cores], names[labels[halo_cores]]]),
        np.column_stack([rows[ties[:, 0]], names[ties[:, 1]]]),
    )


def collect(index: int, cells: Cells, block: Any = None, *, layout: Layout) -> Cells:
    """The chunk's `Draft`, the names that are rows of it, and the pairs of names that it joins.

    The chunk's own `block` is given if copies were held back.
    """
    size, offset = layout.sizes[index], sum(layout.sizes[:index])
    replies: list[Reply] = [reply for reply in cells.flat if reply is not None]
    slots, is_core, n_names = np.full(size, -1, np.int32), np.zeros(size, bool), 0
    for reply in replies:
        slots[reply.rows] = np.where(reply.slots < 0, -1, reply.slots + n_names)
        is_core[reply.rows] = reply.is_core
        n_names += len(reply.names)
    no_pairs = np.empty((0, 2), np.intp)
    names = np.concatenate([no_pairs[:, 0], *(reply.names for reply in replies)])
    ties = np.concatenate([no_pairs, *(reply.ties for reply in replies)])
    rows, aliases = np.concatenate([no_pairs, *(reply.halo_cores for reply in replies)]).T

    # Sorting pairs is slow, and few are distinct, so each is coded as one integer.
    distinct, codes = np.unique(aliases, return_inverse=True)
    pairs = np.unique(codes * n_names + slots[rows])
    links = np.column_stack([distinct[pairs // max(1, n_names)], names[pairs % max(1, n_names)]])
    known = np.union1d(names, distinct)
    own_names = known[(offset <= known) & (known < offset + size)]
    firsts = None if block is None or not size else first_copies(same_block(block, size, index))
    draft = Draft(slots, is_core, names, ties, firsts)
    return Cells.of([draft, (own_names, links[links[:, 0] != links[:, 1]])])


def number(cells: Cells) -> tuple[Indexes, Indexes]:
    """All names, ascending, and their clusters' numbers, which follow the first core rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, links = (np.concatenate(part) for part in zip(*cells.flat, strict=True))
    ends = tuple(names.searchsorted(links).T)
    graph = coo_array((np.ones(len(links), bool), ends), (len(names), len(names)))
    components = connected_components(graph, directed=False)[1]
    firsts = np.unique(components, return_index=True)[1]
    return names, firsts.argsort().argsort()[components]


def label(index: int, cells: Cells, numbering: Cells) -> Indexes:
    draft: Draft = cells.item()
    names, numbers = numbering.item()
    labels: Indexes = np.append(numbers[names.searchsorted(draft.names)], -1)[draft.slots]
    np.minimum.at(labels, draft.ties[:, 0], numbers[names.searchsorted(draft.ties[:, 1])])
    return labels if draft.firsts is None else labels[draft.firsts]


def flag_cores(index: int, cells: Cells) -> Flags:
    draft: Draft = cells.item()
    return draft.is_core if draft.firsts is None else draft.is_core[draft.firsts]
