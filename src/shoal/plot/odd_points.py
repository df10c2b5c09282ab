"""Outliers among the other points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from shoal.plot.scatter import draw_points, finish_view, points_in_view
from shoal.plot.style import ACCENT, INK, axes_or_new, literal


def outliers(
    X: Any,
    is_outlier: ArrayLike,
    *,
    marks: Mapping[int, str] | None = None,
    names: Sequence[str] | None = None,
    geographic: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows as `clusters` does, in gray, and those that `is_outlier` flags in color.

    `marks` writes a text beside some rows. `names` labels the axes, by default with a frame's
    column names.
    """
    flags = np.asarray(is_outlier, bool)
    view = points_in_view(X, flags.astype(np.intp), names, geographic)
    ax = axes_or_new(ax)
    draw_points(ax, view.xy, np.full(len(flags), -1))
    size = float(np.clip(60 / np.sqrt(flags.sum() + 1), 2, 7))
    ax.plot(*view.xy[flags].T, "o", markersize=size, markeredgewidth=0, color=ACCENT)
    for row, text in (marks or {}).items():
        place = {"xytext": (4, 4), "textcoords": "offset points", "fontsize": "small"}
        ax.annotate(literal(text, 24), tuple(view.xy[row]), color=INK, **place)  # type: ignore[arg-type]
    ax.set_title(f"Outliers in color: {flags.sum():,} of {len(flags):,} points", loc="left")
    finish_view(ax, view, np.ptp(view.xy, axis=0), geographic)
    return ax
