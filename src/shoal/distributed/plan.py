"""Chooses the cuts from a sample, so that partitions with their halos are equal and fit memory."""

import math
from typing import NamedTuple

import numpy as np

from shoal.distributed.splits import Splits
from shoal.engine.arrays import Floats, Indexes

# A cut must leave neither side more than this share of the rows, halo included.
_LARGEST_SIDE = 0.85
# Copies of each point: more than the first call for larger partitions, and the second is refused.
_USUAL_COPIES, _MOST_COPIES = 3, 12
_AXES_TRIED = 6
# Halos swell the sides of each cut, and a partition just past the target is not worth halving.
_LEEWAY = 0.15


class Sample(NamedTuple):
    coordinates: Floats
    weights: Floats  # How many rows each stands for


class _Cut(NamedTuple):
    growth: float
    axis: int
    value: float


def plan_splits(sample: Sample, margin: float, target: float, capacity: float) -> Splits:
    """Aim at `target` rows in a partition, halo included, and allow `capacity`."""
    n_rows = sample.weights.sum()
    while True:
        budget = n_rows * (_USUAL_COPIES if target < capacity else _MOST_COPIES)
        splits, sizes = _grow(sample, margin, min(target, capacity / (1 + _LEEWAY)), budget)
        if sum(sizes) <= budget or target >= capacity:
            break
        target = min(2 * target, capacity)
    if sum(sizes) > budget:
        fault = f"each point would be copied to more than {_MOST_COPIES} of them"
    elif max(sizes) > capacity:
        fault = f"one would hold about {max(sizes):,.0f} rows, and a task has room for "
        fault += f"{capacity:,.0f}"
    else:
        return splits
    raise ValueError(
        f"At this eps the halos swallow the partitions: {fault}. A halo reaches 2 eps along each "
        f"of {sample.coordinates.shape[1]} axes, so lower eps, use fewer columns, or give each "
        "worker thread more memory"
    )


def _grow(
    sample: Sample, margin: float, target: float, budget: float
) -> tuple[Splits, list[float]]:
    """The tree and its partitions' sizes. It is left unfinished once they exceed the budget."""
    cuts: list[_Cut] = []
    sizes: list[float] = []
    # The first entry stands for the root. Then each node has two.
    links = [0]
    waiting = [(0, np.arange(len(sample.weights)))]
    while waiting:
        link, rows = waiting.pop()
        size, cut = float(sample.weights[rows].sum()), None
        if (n_parts := math.ceil(size / target - _LEEWAY)) > 1 and sum(sizes) <= budget:
            cut = _best_cut(sample, rows, margin, n_parts)
        if cut is None:
            links[link] = ~len(sizes)
            sizes.append(size)
            continue
        values = sample.coordinates[rows, cut.axis]
        waiting.append((len(links) + 1, rows[values >= cut.value - margin]))
        waiting.append((len(links), rows[values <= cut.value + margin]))
        links[link] = len(cuts)
        links += [0, 0]
        cuts.append(cut)
    axes, values = np.array([c.axis for c in cuts], np.intp), np.array([c.value for c in cuts])
    return Splits(axes, values, np.array(links[1:], np.intp).reshape(-1, 2), margin), sizes


def _best_cut(sample: Sample, rows: Indexes, margin: float, n_parts: int) -> _Cut | None:
    """The cut that best divides the rows between the two halves of `n_parts`, if any helps."""
    points, weights = sample.coordinates[rows], sample.weights[rows]
    axes = np.arange(points.shape[1])
    if len(axes) > _AXES_TRIED:
        low, high = np.quantile(points / 2, [0.1, 0.9], axis=0)
        axes = np.argsort(low - high, kind="stable")[:_AXES_TRIED]
    share, found = n_parts // 2 / n_parts, []
    for axis in axes:
        order = points[:, axis].argsort()
        values, before = points[order, axis], np.append(0, weights[order].cumsum())
        candidates = values[:-1] / 2 + values[1:] / 2
        with np.errstate(over="ignore"):
            lesser = before[values.searchsorted(candidates + margin, "right")] / before[-1]
            greater = 1 - before[values.searchsorted(candidates - margin)] / before[-1]
        # Either side may be the one with fewer partitions.
        sides = np.minimum(lesser, greater), np.maximum(lesser, greater)
        growth = np.maximum(sides[0] / share, sides[1] / (1 - share))
        growth[sides[1] > _LARGEST_SIDE] = math.inf
        if len(growth) and growth.min() < math.inf:
            found.append(_Cut(growth.min(), int(axis), candidates[growth.argmin()]))
    return min(found, default=None)
