"""The condensed tree of HDBSCAN, as icicles that narrow as their rows fall away."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import LogFormatter

from shoal.engine.arrays import Floats, Indexes
from shoal.plot.style import INK, NOISE, PALETTE, axes_or_new, literal

if TYPE_CHECKING:
    from shoal.density.hdbscan.condense import ClusterTree

_MOST_DRAWN = 400
_MOST_STEPS = 150
_GAP = 0.25  # The share of the width that parts the branches


def condensed_tree(model: Any, *, unit: str = "", ax: Axes | None = None) -> Axes:
    """Draw the cluster tree of HDBSCAN, with the chosen ones in color.

    `model` is the fitted `HDBSCAN` or its result. A cluster's width is its number of rows at that
    distance. Of a large tree, the largest clusters are drawn.
    """
    result = getattr(model, "result_", model)
    tree: ClusterTree = result.tree
    # A parent is larger than its children, so these form a tree.
    drawn = np.sort(np.argsort(-tree.sizes, kind="stable")[:_MOST_DRAWN])
    middles = _middles(tree, drawn)
    low, high = _level_range(tree)
    by_cluster = np.argsort(tree.row_clusters, kind="stable")
    bounds = np.searchsorted(tree.row_clusters[by_cluster], [drawn, drawn + 1]).T

    ax, outlines, colors, forks = axes_or_new(ax), [], [], []
    for cluster, (first, last) in zip(drawn, bounds, strict=True):
        levels, halves = _profile(tree, cluster, by_cluster[first:last])
        levels, middle, parent = levels.clip(low, high), middles[cluster], tree.parents[cluster]
        sides = np.concatenate([middle - halves, middle + halves[::-1]])
        outlines.append(np.column_stack([sides, np.concatenate([levels, levels[::-1]])]))
        label = result.cluster_labels[cluster]
        colors.append(NOISE if label < 0 else PALETTE[label % len(PALETTE)])
        if cluster:
            forks.append([(middles[parent], levels[0]), (middle, levels[0])])
        is_chosen = label >= 0 and (not cluster or result.cluster_labels[parent] < 0)
        if is_chosen and tree.sizes[cluster] > tree.sizes[0] / 45:
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colors[-1]}
            ax.text(middle, levels[0], str(label), ha="center", va="center", size=8, bbox=box)
    ax.add_collection(
        PolyCollection(outlines, facecolors=colors, edgecolors="face", linewidths=0.6)
    )
    ax.add_collection(LineCollection(forks, colors=INK, linewidths=0.6))

    ax.set(yscale="log", ylim=(low, high), xticks=[])
    ax.autoscale_view(scaley=False)
    ax.yaxis.set_major_formatter("{x:,g}")
    ax.yaxis.set_minor_formatter(LogFormatter())
    ax.spines["bottom"].set_visible(False)
    ax.set_ylabel("mutual-reachability distance" + (f" ({literal(unit)})" if unit else ""))
    folded = f"; the largest {len(drawn)} of {len(tree.sizes):,} branches are drawn"
    ax.set_xlabel("width is the number of rows" + folded * (len(drawn) < len(tree.sizes)))
    ax.set_title(f"Condensed tree, with the {result.n_clusters:,} chosen in color", loc="left")
    return ax


def _middles(tree: "ClusterTree", drawn: Indexes) -> Floats:
    """Where each icicle hangs. A branch gets the room that it or its children together need."""
    parents, count = tree.parents, len(tree.parents)
    gap = _GAP * tree.sizes[0] / len(drawn)
    room, below = tree.sizes + gap, np.zeros(count)
    for cluster in drawn[::-1]:
        room[cluster] = max(room[cluster], below[cluster])
        below[parents[cluster]] += room[cluster] if cluster else 0
    middles, free = np.zeros(count), -below / 2
    for cluster in drawn[1:]:
        middles[cluster] = free[parents[cluster]] + room[cluster] / 2
        free[parents[cluster]] += room[cluster]
        free[cluster] += middles[cluster]
    return middles


def _level_range(tree: "ClusterTree") -> tuple[float, float]:
    levels = np.concatenate([tree.row_levels, tree.bottoms])
    levels = levels[(levels > 0) & (levels < np.inf)]
    if not len(levels):
        return 0.5, 2.0
    return float(np.quantile(levels, 0.002)) / 1.3, float(levels.max()) * 1.3


def _profile(tree: "ClusterTree", cluster: int, rows: Indexes) -> tuple[Floats, Floats]:
    """The corners of one side, from the top down, as levels and half widths."""
    rows = rows[np.argsort(-tree.row_levels[rows])]
    gone = (
        np.arange(1, len(rows) + 1) if tree.row_weights is None else tree.row_weights[rows].cumsum()
    )
    steps = np.arange(0, len(rows), len(rows) // _MOST_STEPS + 1)
    levels = np.concatenate(
        [tree.tops[[cluster]], tree.row_levels[rows[steps]], tree.bottoms[[cluster]]]
    )
    widths = tree.sizes[cluster] - np.append(0, gone[steps])
    return levels.repeat(2)[1:-1], widths.repeat(2) / 2
