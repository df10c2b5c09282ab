"""The minimum spanning tree, in little more than one look at each pair.

A sample's tree, with each other row hung on its nearest sampled one, is a rough tree. An edge can
improve it only if it is lighter than the heaviest on the path between its ends, and about as many
edges for each row are as the sample is sparse. With the rows in the order of the rough tree's
dendrogram, that heaviest edge is a running maximum. Kruskal's algorithm then picks among the light
edges, and measures only those that its turn finds unconnected.

Karger, Klein and Tarjan (1995), doi:10.1145/201019.201022.
"""

import math
from typing import Any

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.desks import per_thread
from shoal.engine.kernel import kernel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.screen.band import Band, chord_of, inner, least_distance, outer
from shoal.geometry.screen.kruskal import dendrogram_order, lazy_kruskal
from shoal.geometry.screen.layout import PANEL, TILE_SIZE, Screen, allowance
from shoal.geometry.screen.sketch import estimate, load_panel, measured
from shoal.geometry.spanning import Edges, joined, sorted_edges

_ROWS_PER_SAMPLED = 8
_FEWEST_TO_SAMPLE = 64
_MOST_EDGES_PER_ROW = 128


def spanning_edges(screen: Screen, cores: Floats) -> Edges | None:
    # Shuffled, so that the first rows are a fair sample.
    return _span(screen, cores, frozen(np.random.default_rng(0).permutation(len(cores))))


def _span(screen: Screen, cores: Floats, rows: Indexes) -> Edges | None:
    if len(rows) == 1:
        return _new_edges(0)
    n_sampled = len(rows) // _ROWS_PER_SAMPLED if len(rows) >= _FEWEST_TO_SAMPLE else 1
    sample, rest = rows[:n_sampled], rows[n_sampled:]
    if (known := _span(screen, cores, sample)) is None:
        return None
    hung = _new_edges(len(rest))._replace(sources=rest)
    screen.each_panel(_hang, len(rest), n_sampled, "spanning", sample, cores, hung)
    rough = sorted_edges(*joined([known, hung]))
    light = _light_edges(screen, cores, *dendrogram_order(rough, len(cores)))
    return None if light is None else lazy_kruskal(screen.new_sketch(), cores, rough, light)


def _new_edges(count: int) -> Edges:
    return Edges(np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count))


def _light_edges(
    screen: Screen, cores: Floats, rows: Indexes, heights: Floats
) -> list[Edges] | None:
    """Edges with a lower bound for a weight, in an order that threads do not change."""
    size, parts, sizes = len(rows), {}, []
    allowed, own_cores = allowance(size, PANEL), np.append(cores[rows], np.full(PANEL, math.inf))

    room = allowed + TILE_SIZE
    desk = per_thread(lambda: _new_edges(room))

    def task(first: int, last: int, sketch: Any, band: Band, failed: Integers) -> None:
        edges = desk()
        for panel in range(first, last):
            job = rows, heights, own_cores, allowed, edges
            count = _find_light(panel * PANEL, sketch, band, *job)
            parts[panel] = edges.take(np.arange(count))
            sizes.append(count)
            if count < 0 or sum(sizes) > _MOST_EDGES_PER_ROW * size:
                failed[0] = 1
                return

    is_done = screen.each_panel(task, size, size, "spanning")
    return [parts[panel] for panel in sorted(parts)] if is_done else None


@kernel
def _hang(
    first: int,
    last: int,
    sketch: Any,
    band: Band,
    failed: Integers,
    sample: Indexes,
    cores: Floats,
    edges: Edges,
) -> None:
    """Give each source the sampled row that seems nearest. Any would be correct."""
    rows, tile, chosen = edges.sources, scratch(TILE_SIZE, np.float32), scratch(PANEL, np.int64)
    for top in range(first * PANEL, last * PANEL, PANEL):
        count = min(PANEL, len(rows) - top)
        load_panel(sketch, rows, top, count)
        least, best = simd.full(math.inf, tile, PANEL), simd.full(sample[0], chosen, PANEL)
        for start in range(0, len(sample), PANEL):
            size = min(PANEL, len(sample) - start)
            estimate(sketch, sample, start, size, tile)
            for at in range(size):
                other = peek(sample, start + at)
                floor = chord_of(band, peek(cores, other)) ** 2
                values = simd.maximum(simd.load(tile, at * PANEL, PANEL), floor)
                least, best = simd.minimum(values, least), simd.select(values < least, other, best)
        simd.store(chosen, 0, best)
        for lane in range(count):
            row, other = rows[top + lane], int(chosen[lane])
            edges.targets[top + lane] = other
            edges.weights[top + lane] = max(measured(sketch, row, other), cores[row], cores[other])


@kernel
def _find_light(
    top: int,
    sketch: Any,
    band: Band,
    rows: Indexes,
    heights: Floats,
    cores: Floats,
    allowed: int,
    edges: Edges,
) -> int:
    """Count a panel's light edges to later positions, or give up with -1.

    `heights` holds the weight between each position and the one before. `cores` go by position too.
    """
    tile, limits = scratch(TILE_SIZE, np.float32), scratch(PANEL, np.float32)
    # The heaviest weight from each lane to the column or the panel's end, and the heaviest beyond.
    spans, beyond, beyond_chord = scratch(PANEL, np.float64), 0.0, 0.0
    spans[:], limits[:] = 0.0, -math.inf
    load_panel(sketch, rows, top, min(PANEL, len(rows) - top))
    count = spent = 0
    for start in range(top, len(rows), PANEL):
        size = min(PANEL, len(rows) - start)
        estimate(sketch, rows, start, size, tile)
        for at in range(start, start + size):
            other, height, limit = peek(rows, at), peek(heights, at), -math.inf
            if start == top:
                rising = (simd.load(spans, 0, PANEL) < height) & first_bits(at - top)
                while rising:
                    lane, rising = lowest_bit(rising), without_lowest(rising)
                    spans[lane] = height
                    limits[lane] = outer(band, rows[top + lane], chord_of(band, height))
            else:
                if height > beyond:
                    beyond, beyond_chord = height, chord_of(band, height)
                limit = outer(band, other, beyond_chord)
            values = simd.load(tile, (at - start) * PANEL, PANEL)
            near = values <= simd.maximum(simd.load(limits, 0, PANEL), limit)
            if not near:
                continue
            floors = simd.maximum(simd.load(cores, top, PANEL), peek(cores, at))
            near &= floors < simd.maximum(simd.load(spans, 0, PANEL), beyond)
            while near:
                lane, near = lowest_bit(near), without_lowest(near)
                row, value = rows[top + lane], peek(tile, (at - start) * PANEL + lane)
                heaviest = max(peek(spans, lane), beyond)
                # A tie improves nothing, and there may be too many of them to keep.
                if value > inner(band, row, chord_of(band, heaviest)):
                    spent += 1
                    if measured(sketch, row, other) >= heaviest:
                        continue
                floor = max(peek(cores, top + lane), peek(cores, at))
                edges.sources[count], edges.targets[count] = row, other
                edges.weights[count] = max(least_distance(band, row, value), floor)
                count += 1
        if count + spent > allowed:
            return -1
    return count
