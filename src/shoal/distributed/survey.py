"""DBSCAN's first pass: check and count the rows, sample them, and plan the partitions."""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.distributed.blocks import Cells, all_blocks, count_rows, each_block, in_chunk
from shoal.distributed.connection import compute, task_resources
from shoal.distributed.plan import Sample, plan_splits
from shoal.distributed.splits import Splits, axis_reach, coordinates_of, cosine_error, formula_of
from shoal.engine.arrays import frozen
from shoal.geometry import formulas
from shoal.geometry.checks import as_points
from shoal.geometry.copies import first_copies
from shoal.geometry.metric import Metric

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CHUNK, _SAMPLE_CELLS = 2**15, 1024, 2**23
# A partition in a task: the parcels, their union and the tree, and DBSCAN's own arrays.
_BYTES_PER_CELL, _BYTES_PER_ROW = 28, 72
# Dask pauses a worker at 80% of its memory, and the interpreter takes some.
_USABLE_SHARE = 0.5
_TARGET_BYTES, _FEWEST_ROWS = 2**28, 50_000
# Identical rows count as a pile once they would fill this share of a partition.
_PILE_SHARE = 1 / 16


class Settings(NamedTuple):
    metric: Metric
    eps: float
    min_samples: int


class Layout(NamedTuple):
    sizes: tuple[int, ...]  # Of the input's chunks
    splits: Splits
    has_piles: bool


def survey(blocks: Any, settings: Settings, partition_rows: int | None) -> Layout:
    n_chunks, n_columns = blocks.numblocks[0], blocks.shape[1]
    total = min(max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CHUNK * n_chunks), _SAMPLE_CELLS // n_columns)
    samples = each_block(_sample, blocks, metric=settings.metric, quota=max(8, total // n_chunks))
    planned = all_blocks(_lay_out, samples, settings, n_columns, partition_rows, *task_resources())
    layout: Layout = compute("sampling", planned)[0].item()
    return layout


def _sample(index: int, block: Any, metric: Metric, quota: int) -> Cells:
    size = len(block)
    if not size:
        return Cells.of([(0, None)])
    points = in_chunk(index, as_points, block)
    in_chunk(index, metric.prepare, points)
    rows = np.random.default_rng(index).choice(size, min(size, quota), replace=False)
    return Cells.of([(size, coordinates_of(points[rows], metric))])


def _lay_out(
    cells: Cells,
    settings: Settings,
    n_columns: int,
    partition_rows: int | None,
    n_tasks: int,
    task_bytes: int,
) -> Layout:
    sizes = tuple(size for size, _ in cells.flat)
    n_rows = count_rows(sizes, n_columns)
    taken = [(size, rows) for size, rows in cells.flat if size]
    coordinates = np.concatenate([rows for _, rows in taken])
    weights = np.concatenate([np.full(len(rows), size / len(rows)) for size, rows in taken])

    row_bytes = _BYTES_PER_ROW + _BYTES_PER_CELL * n_columns
    capacity = _USABLE_SHARE * task_bytes / row_bytes
    # Whole rounds of tasks, so that no worker idles during the last.
    largest = min(_TARGET_BYTES / row_bytes, capacity / 2)
    n_parts = n_tasks * math.ceil(n_rows / (largest * n_tasks))
    usual = max(n_rows / n_parts, min(_FEWEST_ROWS, largest))
    target = min(partition_rows or usual, capacity)

    metric, eps, min_samples = settings
    # Under the cosine, rounding may put a point's copies outside a tiny eps.
    copies_are_near = formula_of(metric).code != formulas.COSINE or eps > cosine_error(n_columns)
    sample, has_piles = Sample(coordinates, weights), False
    if copies_are_near:
        sample, has_piles = _without_piles(sample, min_samples * len(sizes), _PILE_SHARE * target)
    margin = 2 * axis_reach(metric, eps, n_columns)
    return Layout(sizes, plan_splits(sample, margin, target, capacity), has_piles)


def _without_piles(sample: Sample, n_sent: int, least: float) -> tuple[Sample, bool]:
    """No cut can part a pile of identical rows, so only `n_sent` of them will be sent on."""
    coordinates, weights = sample
    firsts = first_copies(frozen(coordinates))
    totals = np.bincount(firsts, weights)[firsts]
    in_pile = (totals > max(least, n_sent)) & (np.bincount(firsts)[firsts] > 1)
    thinned = np.where(in_pile, weights * n_sent / totals, weights)
    return Sample(coordinates, thinned), bool(in_pile.any())
