"""The co-clustered matrix, with each cell colored by its value."""

import math
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from shoal.cli.cocluster.fit import FoundBlocks
from shoal.cli.pages.matrix import matrix_picture
from shoal.cocluster.matrix import as_matrix
from shoal.engine.arrays import Floats, Indexes
from shoal.plot.heat_map import beside_their_rows
from shoal.plot.style import NOISE
from shoal.report.content import Key, Listing, Section
from shoal.report.packing import MOST_POINTS
from shoal.report.rows import texts
from shoal.report.words import clipped, number

_SHADE_STARTS = (0, 0.2, 0.45, 0.7, 0.88, 0.97)


def heat_map(found: FoundBlocks, nouns: tuple[str, str]) -> Section:
    source, result = found.source, found.result
    cross, labels = source.cross, [result.row_labels, result.column_labels]
    ranks = beside_their_rows(as_matrix(source.values), [result.partition(a) for a in (0, 1)])
    text = "Rows and columns are sorted by cluster, and lines part the blocks."
    is_dense = isinstance(source.values, np.ndarray)
    if is_dense and 2 * np.count_nonzero(np.nan_to_num(source.values)) > source.values.size:
        kept = _spaced_lines(labels)
        cells = list(np.nonzero(~np.isnan(source.values[np.ix_(*kept)])))
        if len(kept[0]) * len(kept[1]) < source.values.size:
            text += f" The picture shows {len(kept[0]):,} rows and {len(kept[1]):,} columns."
    else:
        kept = [np.arange(len(each)) for each in labels]
        cells = list((np.nan_to_num(source.values) if is_dense else source.values).nonzero())
        text += " Cells with nothing in them are blank."
    if not len(cells[0]):
        return Section("The matrix", "Every cell is zero.")
    rows, columns = (lines[at] for lines, at in zip(kept, cells, strict=True))
    shades, keys = _shades(np.asarray(source.values[rows, columns]))
    if source.scale != "none":
        text += f" Colors are on the {source.scale} scale of each column."

    def describe(shown: Indexes) -> Listing:
        at = rows[shown], columns[shown]
        values = np.nan_to_num(cross.values[at]).tolist()
        return Listing(
            [*nouns, "value", "row cluster", "column cluster"],
            [
                texts(cross.row_names.gather(at[0])),
                texts(cross.column_names.gather(at[1])),
                [f"{value:z,.10g}" for value in values],
                *(
                    [str(c) if c >= 0 else "none" for c in labels[a][at[a]].tolist()]
                    for a in (0, 1)
                ),
            ],
        )

    names = [f"{clipped(noun, 30)}, by cluster" for noun in nouns]
    blocks = [each[lines] for each, lines in zip(labels, kept, strict=True)]
    colors = [*(key.color for key in keys), NOISE]
    places = [np.arange(result.n_row_clusters), ranks]
    picture = matrix_picture(cells, blocks, places, names, shades, colors, keys, describe)
    return Section("The matrix", text, picture)


def _spaced_lines(blocks: list[Indexes]) -> list[Indexes]:
    """Whole lines from every part of the matrix, since a sample of cells would leave holes."""
    height, width = map(len, blocks)
    width = min(width, max(math.isqrt(MOST_POINTS), MOST_POINTS // height))
    counts = min(height, MOST_POINTS // width), width
    return [
        np.argsort(each, kind="stable")[np.arange(count) * len(each) // count]
        for each, count in zip(blocks, counts, strict=True)
    ]


def _shades(values: Floats) -> tuple[Indexes, list[Key]]:
    """Ranges by quantile, so that a few large cells cannot wash out the rest."""
    starts = np.unique(np.quantile(values, _SHADE_STARTS, method="lower"))
    if len(distinct := np.unique(values)) <= len(_SHADE_STARTS):
        starts, names = distinct, [f"{each:z,.10g}" for each in distinct.tolist()]
    elif not (distinct % 1).any():
        names = [
            f"{a:,.0f}" + f" to {b - 1:,.0f}" * (b > a + 1) for a, b in pairwise(starts.tolist())
        ]
        names.append(f"{starts[-1]:,.0f} or more")
    else:
        bounds = [number(each, np.ptp(starts)) for each in starts.tolist()]
        names = [*(f"{a} to {b}" for a, b in pairwise(bounds)), f"{bounds[-1]} or more"]
        names[0] = f"under {bounds[1]}" if len(bounds) > 1 else names[0]
    scale, lightest = ("Blues", 0.3) if starts[0] >= 0 else ("coolwarm", 0)
    colors = colormaps[scale](np.linspace(1, lightest, len(starts))[::-1])
    keys = [Key(name, to_hex(colors[at]), at) for at, name in enumerate(names)]
    return starts.searchsorted(values, "right") - 1, keys
