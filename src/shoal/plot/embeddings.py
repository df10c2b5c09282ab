"""The map that multidimensional scaling makes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from shoal.geometry.checks import as_points
from shoal.plot.point_names import PointNames
from shoal.plot.scatter import clusters


def embedding(
    points: Any,
    names: Iterable[object] | None = None,
    *,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first two dimensions of a map, on one scale, with names that do not overlap.

    `points` is an array of coordinates, a fitted `MDS` or `ClassicalMDS`, or the result of one's
    function. `names` are by default those of a fitted matrix's frame. `labels` colors the points.
    A map in one dimension is drawn against the points' ranks.
    """
    if names is None and getattr(points, "metric", None) == "precomputed":
        names = getattr(points, "feature_names_in_", None)
    result = fitted_result(points)
    coordinates = as_points(points if result is None else result.embedding, "points")
    size, n_axes = coordinates.shape
    texts = None if names is None else list(names)
    if texts is not None and len(texts) != size:
        raise ValueError(f"names must name each of {size} points, got {len(texts)}")
    second = coordinates[:, 1] if n_axes > 1 else coordinates[:, 0].argsort().argsort() + 1
    xy = np.column_stack([coordinates[:, 0], second]).astype(np.float64)

    axis_names = ["dimension 1", "dimension 2" if n_axes > 1 else "rank"]
    ax = clusters(xy, np.zeros(size, int) if labels is None else labels, names=axis_names, ax=ax)
    if labels is None and (legend := ax.get_legend()):
        legend.remove()
    ax.set_aspect(1.0 if n_axes > 1 else "auto", adjustable="datalim")
    shown = f", the first 2 of {n_axes} dimensions" * (n_axes > 2)
    ax.set_title(f"{size:,} points{shown}", loc="left")
    if texts is not None:
        ax.margins(0.1)
        PointNames(ax, xy, texts)
    return ax


def fitted_result(model: Any) -> Any:
    """The result that a model is or holds, or None for anything else."""
    if hasattr(model, "fit") and not hasattr(model, "result_"):
        raise ValueError("The model must be a fitted shoal.MDS or shoal.ClassicalMDS: call fit")
    # Frames offer their columns as attributes, so the class is asked.
    result = model.result_ if hasattr(type(model), "fit") else model
    return result if "sample" in getattr(type(result), "__dataclass_fields__", ()) else None
