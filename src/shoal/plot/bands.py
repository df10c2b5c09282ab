"""The silhouette plot: every row's silhouette, sorted within its cluster."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike, NDArray

from shoal.geometry.checks import as_numbers, check_finite
from shoal.plot.groups import group_labels
from shoal.plot.style import GRID, INK, NOISE, PALETTE, axes_or_new, literal

_MOST_STEPS = 2000
# Shares of the height: between all the bands together, and between two names.
_GAPS, _NAME_ROOM = 0.12, 1 / 32


def silhouette(X: Any, labels: ArrayLike, *, ax: Axes | None = None, **measure: Any) -> Axes:
    """Draw a band for each cluster, largest first, with a line at the mean silhouette.

    Noise is drawn last, in gray. The keywords in `measure`, such as `metric` and `noise`, are those
    of `shoal.metrics.silhouette_samples`.
    """
    from shoal.metrics.grouping import as_labels, is_noise
    from shoal.metrics.silhouette import silhouette_samples

    scores, values = silhouette_samples(X, labels, **measure), as_labels(labels, "labels")
    if measure.get("noise") != "exclude":
        return silhouette_bands(scores, values, ax=ax)
    noise = is_noise(values)
    ax = silhouette_bands(scores[~noise], values[~noise], ax=ax)
    ax.set_title(f"{ax.get_title('left')}, leaving out {noise.mean():.1%} as noise", loc="left")
    return ax


def silhouette_bands(scores: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the `scores` that `shoal.metrics.silhouette_samples` gave, as `silhouette` does."""
    values = np.asarray(as_numbers(scores, "scores"), np.float64)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"scores must hold one number for each row, got shape {values.shape}")
    check_finite(values, "scores")
    groups, n = group_labels(labels, len(values)), len(values)
    names, sizes = list(groups.names), groups.sizes.tolist()
    colors = [PALETTE[group % len(PALETTE)] for group in range(len(names))]
    codes = np.where(groups.codes < 0, len(names), groups.codes)
    if groups.n_noise:
        names, sizes, colors = [*names, "noise"], [*sizes, groups.n_noise], [*colors, NOISE]
    bands = np.split(values[np.lexsort((-values, codes))], np.cumsum(sizes)[:-1])
    gap = _GAPS * n / max(len(bands), 6)
    tops = np.cumsum([0, *sizes[:-1]]) + gap * np.arange(len(bands))
    height = tops[-1] + sizes[-1]

    ax = axes_or_new(ax)
    outlines = [_outline(band, top, n) for band, top in zip(bands, tops, strict=True)]
    ax.add_collection(
        PolyCollection(outlines, facecolors=colors, edgecolors=colors, linewidths=0.3)
    )
    middles = tops + np.array(sizes) / 2
    named = _with_room(middles, _NAME_ROOM * height)
    ax.set_yticks(
        middles[named],
        [f"{literal(names[at], 24)} ({sizes[at]:,}): {bands[at].mean():.2f}" for at in named],
    )
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.axvline(values.mean(), color=INK, linestyle="--", linewidth=1.2)
    ax.set_xlim(min(-0.1, values.min() - 0.03), 1)
    ax.set_ylim(height + gap, -gap)
    ax.set_xlabel("silhouette (below 0: nearer to another cluster)")
    ax.set_ylabel("cluster (rows): mean silhouette")
    count = len(groups.names)
    ax.set_title(
        f"Mean silhouette {values.mean():.3f} (dashed) of {n:,} rows in {count:,} "
        + ("cluster" if count == 1 else "clusters")
        + (" and noise" if groups.n_noise else ""),
        loc="left",
    )
    ax.grid(axis="x", color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def _outline(band: NDArray[np.float64], top: float, n_rows: int) -> NDArray[np.float64]:
    """A step for each row, or for evenly spaced ones that include both extremes."""
    steps = min(len(band), _MOST_STEPS * len(band) // n_rows + 2)
    widths = band[np.linspace(0, len(band) - 1, steps).round().astype(np.intp)]
    edges = top + np.linspace(0, len(band), steps + 1)
    return np.column_stack([np.pad(widths.repeat(2), 1), edges.repeat(2)])


def _with_room(middles: NDArray[np.float64], room: float) -> list[int]:
    """The bands whose names fit without overlapping. The last, which may be noise, always does."""
    named: list[int] = []
    for at, middle in enumerate(middles[:-1]):
        if (not named or middle - middles[named[-1]] >= room) and middles[-1] - middle >= room:
            named.append(at)
    return [*named, len(middles) - 1]
