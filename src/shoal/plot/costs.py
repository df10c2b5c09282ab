"""Cost and silhouette against the number of clusters, from which k is read."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator

from shoal.plot.style import ACCENT, GRID, PALETTE, axes_or_new

# On a linear axis, a first cost this many times the chosen one would flatten the bend.
_LOG_AXIS_RATIO = 12


def cost_by_k(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cost and the mean silhouette of each k that `n_clusters="auto"` tried.

    `model` is the fitted `KMeans`, `KMedians` or `KMedoids`, the plain function's result, or the
    `costs_by_k` of either.
    """
    record = getattr(model, "costs_by_k_", getattr(model, "costs_by_k", model))
    if not hasattr(record, "silhouettes"):
        raise ValueError('There are no costs to draw: fit the model with n_clusters="auto"')
    ks, costs = record.ks, record.costs

    ax = axes_or_new(ax)
    ax.plot(ks, costs, color=PALETTE[0], marker="o", markersize=4)
    chosen_cost = costs[np.searchsorted(ks, record.chosen)]
    is_logarithmic = costs.min() > 0 and costs.max() > _LOG_AXIS_RATIO * chosen_cost
    if is_logarithmic:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(LogFormatter())
        ax.yaxis.set_minor_formatter(LogFormatter())
    else:
        ax.set_ylim(bottom=0)
    ax.set_ylabel("cost (log scale)" if is_logarithmic else "cost", color=PALETTE[0])
    ax.set_xlabel("number of clusters, k")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(color=GRID, linewidth=0.6)
    ax.axvline(record.chosen, color=ACCENT, linestyle="--", linewidth=1.2)
    ax.set_title(f"Cost by number of clusters: k = {record.chosen} chosen", loc="left")

    right = ax.twinx()
    right.plot(ks, record.silhouettes, color=PALETTE[2], marker="s", markersize=3, linewidth=1)
    right.set_ylabel("mean silhouette", color=PALETTE[2])
    right.spines["top"].set_visible(False)
    return ax
