"""How full a grid's cells are, beside the threshold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shoal.density.grid.fit import GridResult
from shoal.plot.style import ACCENT, NOISE, PALETTE, axes_or_new


def cell_weights(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the occupied cells of a grid, from the fullest down.

    `model` is a fitted `GridClustering`, or the result of `fit_grid`. A threshold at a bend of this
    curve parts the clusters from the background.
    """
    result = getattr(model, "_result", model)
    if not isinstance(result, GridResult):
        raise ValueError("model must be a fitted GridClustering, or the result of fit_grid")
    ax = axes_or_new(ax)
    first = 0
    for weights, color, name in (
        (result.cell_weights, PALETTE[0], "dense"),
        (np.sort(result.sparse_weights)[::-1], NOISE, "noise"),
    ):
        if len(weights):
            starts = np.flatnonzero(np.diff(weights, prepend=np.inf))
            edges, label = first + np.append(starts, len(weights)), f"{name}  ({len(weights):,})"
            ax.stairs(weights[starts], edges, fill=True, color=color, label=label)
        first += len(weights)
    ax.axhline(result.min_samples, color=ACCENT, label=f"min_samples {result.min_samples:g}")
    ax.set(xlabel="occupied cells, fullest first", ylabel="rows in the cell", yscale="log")
    ax.yaxis.set_major_formatter("{x:,g}")
    unit = " km" * (result.metric == "geographic")
    ax.set_title(f"{first:,} occupied cells of size {result.cell_size:g}{unit}", loc="left")
    ax.legend(frameon=False, loc="upper right")
    return ax
