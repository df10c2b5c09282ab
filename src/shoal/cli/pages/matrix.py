"""A matrix with its rows and columns in order of cluster, as a picture to zoom into."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.plot.views import View
from shoal.report.content import Key, Listing, Picture

_MOST_BORDERS = 60


def matrix_picture(
    cells: Sequence[Indexes],
    blocks: Sequence[Indexes],
    ranks: Sequence[Indexes],
    names: Sequence[str],
    groups: Indexes,
    colors: Sequence[str],
    keys: Sequence[Key],
    describe: Callable[[Indexes], Listing],
    noun: str = "cell",
) -> Picture:
    """The first four have an entry for the rows and one for the columns: each cell's line, each
    line's cluster, each cluster's place in the picture, and the name of the axis."""
    (y, y_borders, y_ticks), (x, x_borders, x_ticks) = map(_placed, cells, blocks, ranks)
    height, width = map(len, blocks)
    lines = [np.array([[0, each], [width, each]]) for each in y_borders]
    lines += [np.array([[each, 0], [each, height]]) for each in x_borders]
    return Picture(
        View(np.column_stack([x[cells[1]], y[cells[0]]]), names[1], names[0]),
        groups,
        colors,
        describe,
        keys,
        noun,
        "matrix",
        lines=lines,
        ticks=[x_ticks, y_ticks],
        frame=np.array([[0.0, 0.0], [width, height]]),
    )


def _placed(
    lines: Indexes, blocks: Indexes, ranks: Indexes
) -> tuple[Floats, Indexes, dict[float, str]]:
    """The middle of each line, the borders between blocks, and the blocks' names by place.

    In a block, the fullest lines come first. Lines in no block come last.
    """
    size = len(blocks)
    order = np.lexsort((-np.bincount(lines, minlength=size), np.append(ranks, len(ranks))[blocks]))
    borders = np.flatnonzero(np.diff(blocks[order])) + 1
    ticks = {
        (start + end) / 2: str(block) if (block := blocks[order[start]]) >= 0 else "none"
        for start, end in pairwise([0, *borders.tolist(), size][:_MOST_BORDERS])
    }
    return order.argsort().astype(np.float64) + 0.5, borders[:_MOST_BORDERS], ticks
