"""The reachability plot of OPTICS, whose valleys are the clusters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from shoal.plot.style import ACCENT, INK, NOISE, PALETTE, axes_or_new, literal

_MOST_BARS = 2000
_MOST_NAMED = 30


def reachability(
    model: Any, *, eps: float | None = None, unit: str = "", ax: Axes | None = None
) -> Axes:
    """Draw the reachability in order, colored by cluster.

    `model` is a fitted `OPTICS` or its result. `eps` draws a line at that level. Bars that run off
    the top are higher still, or infinite.
    """
    suffix = "_" if hasattr(model, "get_params") else ""
    order, heights, labels = (
        np.asarray(getattr(model, name + suffix)) for name in ("ordering", "reachability", "labels")
    )
    heights, labels = heights[order], labels[order]
    finite = heights[np.isfinite(heights)]
    # A few far points would flatten every valley.
    top = min(finite.max(), 4 * np.quantile(finite, 0.95) or np.inf) if len(finite) else 0
    top = 1.08 * max(top, eps or 0) or 1

    # Where points share a bar, it takes the tallest, so that no wall between clusters is lost.
    starts = np.arange(0, len(order), len(order) // _MOST_BARS + 1)
    widths = np.diff(starts, append=len(order))
    shown = labels[starts + widths // 2]
    colors = to_rgba_array([*PALETTE, NOISE])[np.where(shown < 0, -1, shown % len(PALETTE))]
    tallest = np.minimum(np.maximum.reduceat(heights, starts), top)
    ax = axes_or_new(ax)
    corners_x = starts[:, None] + widths[:, None] * np.array([0, 0, 1, 1])
    corners = np.stack([corners_x, tallest[:, None] * np.array([0, 1, 1, 0])], axis=2)
    ax.add_collection(
        PolyCollection(list(corners), facecolors=colors, edgecolors="face", linewidths=0.3)
    )

    sizes = np.bincount(labels[labels >= 0])
    for label in np.argsort(-sizes)[:_MOST_NAMED]:
        if sizes[label] > len(order) / 45:
            middle = float(np.median(np.flatnonzero(labels == label)))
            ax.text(middle, -0.012 * top, str(label), ha="center", va="top", size=8, color=INK)
    if eps is not None:
        ax.axhline(eps, color=ACCENT, linestyle="--", linewidth=1.2)
    ax.set(xlim=(0, len(order)), ylim=(-0.05 * top, top))
    ax.set_xlabel("points in OPTICS order, with cluster numbers; noise is gray")
    ax.set_ylabel("reachability" + (f" ({literal(unit)})" if unit else ""))
    ax.set_title(f"Reachability of {len(order):,} points in {len(sizes):,} clusters", loc="left")
    return ax
