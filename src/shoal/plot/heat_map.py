"""A matrix as a heat map, with its rows and columns in order of cluster."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.sparse import csr_array

from shoal.cocluster.lines import Partition
from shoal.cocluster.matrix import Matrix, as_matrix
from shoal.cocluster.members import leading_members
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.checks import densified
from shoal.plot.style import ACCENT, INK, NOISE, axes_or_new, literal

# Past these, neighbors are averaged. Sparse cells show only as a density, over larger bins.
_MOST_BINS, _MOST_SPARSE_BINS = 500, 160
_MOST_PIXELS = 1500
_MOST_NAMES = (36, 50)
_NOUNS = ("row", "column")


class _Side(NamedTuple):
    order: Indexes  # The lines as drawn
    clusters: Indexes  # The clusters as drawn, with -1 last
    edges: Indexes


def blocks(
    X: Any,
    model: Any,
    column_labels: Any = None,
    *,
    row_names: Sequence[object] | None = None,
    column_names: Sequence[object] | None = None,
    diagonal: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw X in order of cluster, with a border around each block.

    `model` is a fitted `CoClustering` or anything else with `row_labels_` and `column_labels_`. It
    may also be the row labels, followed by `column_labels`. `row_names` and `column_names` default
    to a frame's own. With `diagonal`, each column cluster is moved under the row cluster in which
    it stands out.
    """
    matrix = as_matrix(X)
    if not matrix.n_known:
        raise ValueError("X has no known cell to draw")
    partitions = _partitions(model, column_labels, matrix.shape)
    names = _names(X, (row_names, column_names), matrix.shape)
    ranks = [np.arange(each.n_clusters) for each in partitions]
    if diagonal:
        ranks[1] = beside_their_rows(matrix, partitions)
    sides = [_arrange(*pair) for pair in zip(partitions, ranks, strict=True)]
    most = _MOST_SPARSE_BINS if matrix.is_sparse else _MOST_BINS
    (row_bins, row_pixels), (column_bins, column_pixels) = (_bins(side, most) for side in sides)
    means = pooled_means(matrix, [row_bins, column_bins])
    pixels = means[np.ix_(row_pixels, column_pixels)]

    ax = axes_or_new(ax)
    (n_rows, n_columns), (style, beyond) = matrix.shape, _colors(pixels)
    extent = (0, n_columns, n_rows, 0)
    image = ax.imshow(pixels, aspect="auto", interpolation="nearest", extent=extent, **style)
    label = "value" if means.shape == matrix.shape else "mean of neighboring cells"
    label += "" if matrix.is_complete else " (gray: missing)"
    ax.figure.colorbar(image, ax=ax, label=label, extend=beyond, fraction=0.04, pad=0.015)
    width = 1.6 if max(len(side.edges) for side in sides) < 12 else 0.7
    color = INK if style["vmin"] < 0 < style["vmax"] else ACCENT
    ax.hlines(sides[0].edges[1:-1], 0, n_columns, color, linewidth=width)
    ax.vlines(sides[1].edges[1:-1], 0, n_rows, color, linewidth=width)
    ax.spines[:].set_visible(True)
    for axis in 0, 1:
        _name_axis(ax, matrix, axis, partitions[axis], sides[axis], names[axis])
    counts = " \N{MULTIPLICATION SIGN} ".join(str(np.sum(side.clusters >= 0)) for side in sides)
    ax.set_title(f"{n_rows:,} rows and {n_columns:,} columns in {counts} blocks", loc="left")
    return ax


def _partitions(model: Any, column_labels: Any, shape: tuple[int, int]) -> list[Partition]:
    given = [model, column_labels]
    if column_labels is None:
        given = [
            getattr(model, f"{noun}_labels_", getattr(model, f"{noun}_labels", None))
            for noun in _NOUNS
        ]
        if given[0] is None:
            raise ValueError("Pass a fitted CoClustering, or the row labels and the column labels")
    partitions = []
    for noun, labels, size in zip(_NOUNS, map(np.asarray, given), shape, strict=True):
        if labels.shape != (size,):
            raise ValueError(
                f"X has {size} {noun}s, but the {noun} labels have shape {labels.shape}"
            )
        if labels.dtype.kind not in "iub" or not -1 <= labels.min() <= labels.max() <= size:
            raise ValueError(f"The {noun} labels must be integers from -1 to {size}")
        partitions.append(Partition(labels.astype(np.intp), max(1, int(labels.max()) + 1)))
    return partitions


def _names(X: Any, given: tuple[Any, Any], shape: tuple[int, int]) -> list[Any]:
    own = (getattr(X, "index", None), X.columns) if hasattr(X, "columns") else (None, None)
    names = [other if each is None else each for each, other in zip(given, own, strict=True)]
    for noun, each, size in zip(_NOUNS, names, shape, strict=True):
        if each is not None and len(each) != size:
            raise ValueError(f"X has {size} {noun}s, but {noun}_names has {len(each)}")
    return [None if each is None else list(each) for each in names]


def beside_their_rows(matrix: Matrix, partitions: list[Partition]) -> Indexes:
    """Each column cluster's place."""
    means = np.nan_to_num(pooled_means(matrix, partitions), nan=matrix.mean)
    spreads = means.std(axis=1, keepdims=True)
    scores = (means - means.mean(axis=1, keepdims=True)) / np.where(spreads > 0, spreads, 1)
    return scores.argmax(axis=0).argsort(kind="stable").argsort()  # type: ignore[no-any-return]


def _arrange(partition: Partition, ranks: Indexes) -> _Side:
    places = np.append(ranks, len(ranks))[partition.labels]
    order = np.argsort(places, kind="stable")
    firsts = np.flatnonzero(np.diff(places[order], prepend=-1))
    return _Side(order, partition.labels[order[firsts]], np.append(firsts, len(order)))


def _bins(side: _Side, most: int) -> tuple[Partition, Indexes]:
    """Runs of lines that cross no border, and the run that each pixel shows."""
    size, labels = len(side.order), np.empty_like(side.order)
    firsts = np.union1d(np.arange(most) * size // most, side.edges[:-1])
    runs = np.searchsorted(firsts, np.arange(size), "right") - 1
    labels[side.order] = runs
    n_pixels = min(size, _MOST_PIXELS)
    return Partition(labels, len(firsts)), runs[
        (2 * np.arange(n_pixels) + 1) * size // (2 * n_pixels)
    ]


def pooled_means(matrix: Matrix, groups: list[Partition]) -> Floats:
    """The mean of the known cells for each pair of groups, and NaN if there are none."""
    rows, columns = (
        csr_array(
            (np.ones(len(kept := np.flatnonzero(labels >= 0))), (labels[kept], kept)),
            (count, len(labels)),
        )
        for labels, count in groups
    )
    table, counts = matrix.table, np.outer(groups[0].sizes(), groups[1].sizes()).astype(float)
    if not matrix.is_complete:
        table = matrix.with_stored(np.nan_to_num(matrix.stored)).table
        counts -= densified(rows @ matrix.gaps.table @ columns.T)
    return densified(rows @ table @ columns.T) / np.where(counts > 0, counts, np.nan)


def _colors(pixels: Floats) -> tuple[dict[str, Any], Any]:
    """A scale that a few extreme pixels cannot wash out, and the ends at which it cuts some off."""
    known = pixels[~np.isnan(pixels)]
    low, high = np.quantile(known, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = known.min(), known.max()
    name = "Blues"
    if low < 0 < high:
        name, low, high = "RdBu_r", min(low, -high), max(high, -low)
    ends = ("neither", "min", "max", "both")[int(known.min() < low) + 2 * int(known.max() > high)]
    return {"cmap": colormaps[name].with_extremes(bad=NOISE), "vmin": low, "vmax": high}, ends


def _name_axis(
    ax: Axes, matrix: Matrix, axis: int, partition: Partition, side: _Side, names: Any
) -> None:
    """Name every line if they fit, and otherwise each cluster that has room."""
    size, ticks, noun = len(side.order), ax.xaxis if axis else ax.yaxis, _NOUNS[axis]
    if size <= _MOST_NAMES[axis]:
        places = np.arange(size) + 0.5
        texts = [literal(names[line] if names else line, 28) for line in side.order.tolist()]
        ticks.set_label_text(f"{noun}s, by cluster")
    else:
        middles = (side.edges[:-1] + side.edges[1:]) / 2
        shown = _largest_with_room(middles, np.diff(side.edges), size / _MOST_NAMES[axis])
        leaders = leading_members(matrix, axis, partition, 3) if names else None
        places, texts = middles[shown], []
        for at in shown:
            cluster = side.clusters[at]
            text = f"{cluster if cluster >= 0 else 'none'} ({np.diff(side.edges)[at]:,})"
            if leaders and cluster >= 0:
                text += ": " + ", ".join(str(names[line]) for line in leaders[cluster])
            texts.append(literal(text, 36))
        ticks.set_label_text(f"{noun} cluster ({noun}s){f': largest {noun}s' if names else ''}")
    # Before the ticks exist, or each would be styled twice.
    ticks.set_tick_params(length=0, labelsize=8)
    ticks.set_ticks(places, texts)
    if axis and sum(map(len, texts)) > 60:
        is_crowded = len(texts) > 24 or np.diff(places, append=np.inf).min() < size / 30
        for label in ticks.get_ticklabels():
            label.set(rotation=90 if is_crowded else 35, ha="right", rotation_mode="anchor")
            label.set_verticalalignment("center" if is_crowded else "top")


def _largest_with_room(middles: Floats, sizes: Indexes, room: float) -> list[int]:
    shown: list[int] = []
    for at in np.argsort(-sizes, kind="stable").tolist():
        if all(abs(middles[at] - middles[other]) >= room for other in shown):
            shown.append(at)
    return sorted(shown)
