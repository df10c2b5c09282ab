"""The kernel density, and the step of the hill climb, at any place.

Lengths are in bandwidths, and a height is the plain sum of weight * exp(-distance² / 2). Points
beyond CUTOFF are left out, each of which would add under 1.6e-8 of its weight.
"""

from typing import NamedTuple

import numpy as np

from shoal.density.denclue.patches import CUTOFF, Patches, fit_patches, patch_at, patch_value
from shoal.engine import simd
from shoal.engine.arrays import Floats, Integers
from shoal.engine.exponential import exp
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, peek, scratch
from shoal.geometry.formulas import as_rows
from shoal.geometry.tree.build import build_tree
from shoal.geometry.tree.layout import DEEPEST, LEAF, LEAF_SIZE, LEFT, PADDING, batch_at, field

_REACH = float(CUTOFF**2)


class Sources(NamedTuple):
    """The parts of a kd-tree, and the weights in its order."""

    nodes: Integers
    boxes: Floats
    table: Integers
    tiles: Floats
    weights: Floats


class Field(NamedTuple):
    sources: Sources
    patches: Patches


def make_field(points: Floats, weights: Floats) -> Field:
    nodes, boxes, leaves = build_tree(points, points.shape[1], as_rows(points))
    ordered = np.append(weights[leaves.order], np.zeros(PADDING))
    sources = Sources(nodes, boxes, leaves.table, leaves.tiles, ordered)
    return Field(sources, fit_patches(points, np.array(weights)))


def measure(density: Field, places: Floats, lifts: Floats | None = None) -> tuple[Floats, Floats]:
    """The height and the step at each place.

    `lifts` are taken off the squared distances, which keeps a remote place's height in range.
    """
    heights, steps = np.empty(len(places)), np.empty(places.shape)
    task = (
        density,
        np.array(places, order="C"),
        np.empty(0) if lifts is None else lifts,
        heights,
        steps,
    )
    parallel(_measure, len(places), *task, grain=256, stage="estimating the density")
    return heights, steps


@kernel
def _measure(
    start: int,
    stop: int,
    density: Field,
    places: Floats,
    lifts: Floats,
    heights: Floats,
    steps: Floats,
) -> None:
    for row in range(start, stop):
        if len(lifts):
            heights[row] = _sum_near(density.sources, places[row], lifts[row], steps[row])
        else:
            heights[row] = height_at(density, places[row], steps[row])


@inline
def height_at(density: Field, place: Floats, step: Floats) -> float:
    """The height at a place. `step` receives the way to the weighted mean of the points, which is
    also the gradient of the height's logarithm."""
    if len(density.patches.coefficients):
        d = len(place)
        x, y, z = place[0], place[1] if d > 1 else 0.0, place[2] if d > 2 else 0.0
        patch = patch_at(density.patches, x, y, z)
        if patch >= 0:
            height, slopes = patch_value(density.patches, patch, x, y, z)
            square = slopes[0] * slopes[0] + slopes[1] * slopes[1] + slopes[2] * slopes[2]
            # Beside far heavier points, the polynomial's error could outweigh the true height.
            if square < _REACH * height * abs(height):
                for axis in range(d):
                    step[axis] = slopes[axis] / height
                return height
    return _sum_near(density.sources, place, 0.0, step)


@helper
def _sum_near(sources: Sources, place: Floats, lift: float, step: Floats) -> float:
    d, height, reach = len(place), 0.0, (_REACH + lift) * (1 + 1e-12)
    waiting, terms = scratch(DEEPEST, np.int64), scratch(LEAF_SIZE, np.float64)
    for axis in range(d):
        step[axis] = 0.0
    waiting[0], top = 0, 1
    while top:
        top -= 1
        node, apart = peek(waiting, top), 0.0
        for axis in range(d):
            low = peek(sources.boxes, 2 * d * node + axis) - peek(place, axis)
            high = peek(place, axis) - peek(sources.boxes, 2 * d * node + d + axis)
            apart += max(low, high, 0.0) ** 2
        if apart > reach:
            continue
        left = field(sources.nodes, node, LEFT)
        if left:
            waiting[top], waiting[top + 1] = left + 1, left
            top += 2
            continue
        leaf = batch_at(sources.table, field(sources.nodes, node, LEAF))
        total = simd.full(0.0, np.float64, PADDING)
        for at in range(0, leaf.size, PADDING):
            squares = simd.full(0.0, np.float64, PADDING)
            for axis in range(d):
                column = simd.load(sources.tiles, leaf.offset + axis * leaf.stride + at, PADDING)
                gaps = column - peek(place, axis)
                squares = simd.multiply_add(gaps, gaps, squares)
            near = (squares <= reach) & first_bits(leaf.size - at)
            kernels = exp(simd.minimum(simd.maximum((lift - squares) * 0.5, -_REACH), 0.0))
            weights = simd.load(sources.weights, leaf.start + at, PADDING)
            values = simd.select(near, kernels * weights, 0.0)
            simd.store(terms, at, values)
            total += values
        height += simd.total(total)
        for axis in range(d):
            total = simd.full(0.0, np.float64, PADDING)
            for at in range(0, leaf.size, PADDING):
                column = simd.load(sources.tiles, leaf.offset + axis * leaf.stride + at, PADDING)
                values = simd.load(terms, at, PADDING)
                total += simd.select(values > 0.0, (column - peek(place, axis)) * values, 0.0)
            step[axis] += simd.total(total)
    for axis in range(d):
        step[axis] = step[axis] / height if height else 0.0
    return height
