"""A tree of merges, colored by a cut, and folded to its top if it has too many leaves."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.checks import as_integer
from shoal.plot.groups import color_numbers, group_labels
from shoal.plot.style import ACCENT, GRID, INK, PALETTE, axes_or_new, literal

_MOST_LABELS = 300
_POINTS_PER_LABEL = 9.5
# Matplotlib simplifies a path of 128 vertices or more, and may then move its corners.
_LINES_PER_PATH = 42
# Infinite heights are drawn at this multiple of the greatest finite one.
_INFINITY_AT = 1.15


class _Top(NamedTuple):
    """The last merges of a tree, numbered as a tree of their own whose leaves run left to right."""

    nodes: Indexes  # The numbers in the whole tree
    children: Indexes
    places: Floats
    heights: Floats
    sizes: Indexes
    starts: Indexes  # The position of each one's first leaf in the whole tree


def dendrogram(
    Z: Any,
    *,
    names: Iterable[object] | None = None,
    n_clusters: int | None = None,
    height: float | None = None,
    max_leaves: int | None = 60,
    orientation: Literal["top", "right"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a linkage matrix, or a fitted agglomerative model with its own cut.

    `n_clusters` or `height` cuts the tree as `shoal.cut_tree` does, and colors the clusters as
    `clusters` would. Past `max_leaves`, only the last merges are drawn, and each branch below them
    folds to a wedge labeled with its size. `orientation` is the side of the root: by default the
    right if there are `names`, and otherwise the top.
    """
    from shoal.geometry.dendrogram import as_tree, leaf_spans
    from shoal.hierarchy.cut import cut_tree
    from shoal.hierarchy.export import leaf_names

    if orientation not in (None, "top", "right"):
        raise ValueError(f'orientation must be "top" or "right", got {orientation!r}')
    if n_clusters is None and height is None:
        n_clusters = getattr(Z, "n_clusters_", getattr(Z, "n_clusters", None))
    matrix = getattr(Z, "linkage_matrix_", getattr(Z, "linkage_matrix", Z))
    children, heights = as_tree(matrix)
    size = len(children) + 1
    texts = None if names is None else leaf_names(names, size)
    n_shown = size if max_leaves is None else min(size, as_integer(max_leaves, "max_leaves", 2))
    starts, sizes = leaf_spans(children)
    ceiling = float(heights[np.isfinite(heights)].max(initial=0) or 1) * _INFINITY_AT
    top = _top_of(children, np.minimum(heights, ceiling), starts, sizes, n_shown)
    title = f"{size:,} points"
    colors, cut = np.full(len(top.nodes), INK), None
    if n_clusters is not None or height is not None:
        labels = cut_tree(matrix, n_clusters, height)[:, 0]
        colors, count = _colors(top, labels, starts[:size]), int(labels.max()) + 1
        cut = height if height is not None else _cut_height(np.minimum(heights, ceiling), count)
        title += f" in {count:,} cluster{'s' * (count > 1)}"
    if n_shown < size:
        title += f", folded to the last {n_shown - 1:,} merges"

    is_sideways = orientation == "right" or (orientation is None and texts is not None)
    is_new, ax = ax is None, axes_or_new(ax)
    _draw_branches(ax, top, colors, is_sideways)
    _label_leaves(ax, top, texts, is_sideways, is_new)
    _mark_heights(ax, top, cut, ceiling if np.isinf(heights).any() else None, is_sideways)
    ax.set_title(title, loc="left")
    return ax


def _top_of(
    children: Indexes, heights: Floats, starts: Indexes, sizes: Indexes, n_shown: int
) -> _Top:
    size = len(children) + 1
    merges, pairs = np.arange(2 * size - n_shown, 2 * size - 1), children[size - n_shown :]
    leaves = pairs[pairs < 2 * size - n_shown] if size > 1 else np.zeros(1, np.intp)
    nodes = np.concatenate([leaves[starts[leaves].argsort()], merges])
    order = nodes.argsort()
    pairs = order[nodes[order].searchsorted(pairs)]
    places = list(map(float, range(n_shown)))
    for left, right in pairs.tolist():
        places.append((places[left] + places[right]) / 2)
    levels = np.concatenate([np.zeros(size), heights])[nodes]
    return _Top(nodes, pairs, np.array(places), levels, sizes[nodes], starts[nodes])


def _colors(top: _Top, labels: Indexes, positions: Indexes) -> Any:
    """Each node's cluster's color, or ink if it holds several."""
    groups = group_labels(labels, len(labels))
    codes = np.empty_like(groups.codes)
    codes[positions] = groups.codes
    # A cluster is a run of positions, so a node lies in one if both its ends do.
    is_whole = codes[top.starts] == codes[top.starts + top.sizes - 1]
    shown, first, numbers = np.unique(
        codes[top.starts[is_whole]], return_index=True, return_inverse=True
    )
    shades = shown % len(PALETTE)
    if len(groups.names) > len(PALETTE) and len(shown):
        places = np.column_stack([top.places[is_whole][first], np.zeros(len(shown))])
        shades = color_numbers(places[:_MOST_LABELS], len(shown))
    colors = np.full(len(top.nodes), INK)
    colors[is_whole] = np.array(PALETTE)[shades[numbers]]
    return colors


def _cut_height(heights: Floats, count: int) -> float | None:
    """A height between the merges that are applied and the others, if there is one."""
    applied, others = np.split(heights, [len(heights) + 1 - count])
    below = applied.max(initial=0)
    return float(below + others.min()) / 2 if len(others) and below < others.min() else None


def _draw_branches(ax: Axes, top: _Top, colors: Any, is_sideways: bool) -> None:
    n_shown, turn = len(top.children) + 1, slice(None, None, -1 if is_sideways else 1)
    spots = np.column_stack([top.places, top.heights])
    lower, upper = spots[top.children.ravel()], spots[n_shown:].repeat(2, axis=0)
    corners = np.column_stack([lower[:, 0], upper[:, 1]])
    width = 1.4 if n_shown <= 100 else 0.7
    bars = np.stack([corners, upper], axis=1)[..., turn]
    stems = np.stack([lower, corners], axis=1)[..., turn]
    for lines, shades in (bars, colors[n_shown:].repeat(2)), (stems, colors[top.children.ravel()]):
        ax.add_collection(_line_collection(lines, shades, width), autolim=False)
    folded = np.flatnonzero(top.sizes[:n_shown] > 1)
    feet = [np.column_stack([folded + side, np.zeros(len(folded))]) for side in (-0.4, 0.4)]
    wedges = np.stack([spots[folded], *feet], axis=1)[..., turn]
    ax.add_collection(
        PolyCollection(list(wedges), color=colors[folded], alpha=0.45, linewidths=0.6)
    )


def _line_collection(lines: Floats, colors: Any, width: float) -> LineCollection:
    """Lines of one color share a path, with gaps, since Matplotlib is slow for each path."""
    with_gaps = np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], axis=1)
    paths, shades = [], []
    for color in np.unique(colors):
        alike = with_gaps[colors == color]
        for start in range(0, len(alike), _LINES_PER_PATH):
            paths.append(alike[start : start + _LINES_PER_PATH].reshape(-1, 2))
            shades.append(color)
    return LineCollection(paths, colors=shades, linewidths=width, capstyle="projecting")


def _label_leaves(
    ax: Axes, top: _Top, names: list[str] | None, is_sideways: bool, may_resize: bool
) -> None:
    n_shown = len(top.children) + 1
    axis = ax.yaxis if is_sideways else ax.xaxis
    if is_sideways:
        ax.set_ylim(n_shown - 0.3, -0.7)
    else:
        ax.set_xlim(-0.7, n_shown - 0.3)
    ax.spines["left" if is_sideways else "bottom"].set_visible(False)
    axis.set_tick_params(length=0)
    figure: Any = ax.figure
    if may_resize and n_shown <= _MOST_LABELS:
        inches = figure.get_size_inches()
        needed = n_shown * _POINTS_PER_LABEL / 72 / 0.77
        inches[int(is_sideways)] = max(inches[int(is_sideways)], needed)
        figure.set_size_inches(inches)
    room = ax.bbox.size[int(is_sideways)] * 72 / figure.dpi / n_shown
    if room < 5:
        axis.set_ticks([])
        return
    labels = [
        f"({size:,})" if size > 1 else literal(names[node] if names else node, 40)
        for node, size in zip(top.nodes[:n_shown], top.sizes[:n_shown], strict=True)
    ]
    font = min(9.0, room * 0.85)
    is_crowded = not is_sideways and 0.7 * font * max(map(len, labels)) > room
    axis.set_ticks(range(n_shown), labels, fontsize=font, rotation=90 if is_crowded else 0)


def _mark_heights(
    ax: Axes, top: _Top, cut: float | None, infinity: float | None, is_sideways: bool
) -> None:
    axis = ax.xaxis if is_sideways else ax.yaxis
    cut = cut if cut is not None and 0 <= cut < np.inf else None
    highest = max(top.heights.max(), cut or 0) or 1
    (ax.set_xlim if is_sideways else ax.set_ylim)(0, 1.04 * highest)
    axis.set_label_text("height of the merge")
    axis.grid(color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)
    if infinity is not None:
        ticks = [tick for tick in axis.get_majorticklocs() if tick < 0.95 * infinity]
        axis.set_ticks([*ticks, infinity], [*(f"{tick:g}" for tick in ticks), "∞"])
    if cut is None:
        return
    (ax.axvline if is_sideways else ax.axhline)(cut, color=ACCENT, linestyle="--", linewidth=1.2)
    ax.annotate(
        f"cut at {cut:.4g}" if is_sideways else f"cut at\n{cut:.4g}",
        (cut, 1) if is_sideways else (1, cut),
        xycoords=ax.get_xaxis_transform() if is_sideways else ax.get_yaxis_transform(),
        xytext=(4, 0),
        textcoords="offset points",
        va="top" if is_sideways else "center",
        color=ACCENT,
    )
