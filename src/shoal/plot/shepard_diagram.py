"""Shepard's diagram: the given distances against those in the map."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from shoal.plot.embeddings import fitted_result
from shoal.plot.style import ACCENT, GRID, PALETTE, axes_or_new


def shepard(
    model: Any,
    embedding: ArrayLike | None = None,
    *,
    metric: Any = "precomputed",
    metric_params: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot for each pair, and the line on which a perfect map would have them all.

    `model` is a fitted `MDS` or `ClassicalMDS`, or the result of one's function. For any other
    map, pass its distances and its `embedding`, or else the points with their `metric`. Above 100
    points, a sample of the pairs is drawn.
    """
    result = fitted_result(model)
    if (result is None) == (embedding is None):
        raise ValueError("Pass either a fitted model alone, or distances and their embedding")
    if embedding is None:
        sample = result.sample
    else:
        from shoal.scaling.sample import as_map, sample_pairs
        from shoal.scaling.source import read_source

        source = read_source(model, metric, metric_params, None)
        sample = sample_pairs(source, as_map(embedding, source.size, "embedding"))

    ax, count = axes_or_new(ax), len(sample.given)
    ax.plot(
        sample.given,
        sample.mapped,
        linestyle="none",
        marker="o",
        markersize=float(np.clip(120 / np.sqrt(count + 1), 2, 6)),
        markeredgewidth=0,
        alpha=0.7 if count < 1000 else 0.35,
        color=PALETTE[0],
        label=f"{count:,} pairs" if sample.is_whole else f"a sample of {count:,} pairs",
    )
    if (curve := getattr(result, "curve", None)) is not None:
        ax.step(*curve, where="post", color=ACCENT, label="monotone fit")
    else:
        ends = [0, sample.given.max(initial=0)]
        ax.plot(ends, ends, color=ACCENT, linewidth=1.2, label="equal distances")
    ax.set(xlabel="given distance", ylabel="distance in the map")
    ax.set_title("Shepard diagram", loc="left")
    ax.legend(loc="upper left", frameon=False)
    ax.grid(color=GRID, linewidth=0.6)
    return ax
