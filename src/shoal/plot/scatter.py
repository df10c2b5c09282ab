"""Points colored by cluster or by point type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from shoal.engine.arrays import Floats
from shoal.geometry.checks import as_points
from shoal.plot.groups import Groups, anchors, color_numbers, group_labels
from shoal.plot.land import draw_land
from shoal.plot.style import GRID, INK, NOISE, PALETTE, axes_or_new, literal
from shoal.plot.views import View, map_view, view_of

_MOST_NAMED = 12
# Above this many points, a vector file would be huge and slow to open.
_MOST_VECTOR_POINTS = 10_000


def clusters(
    X: Any,
    labels: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    geographic: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of `X`, colored by `labels`.

    `labels` holds cluster numbers, class names or point types; -1 and "noise" are gray.
    One column is piled up like a histogram, two are drawn as they are, and more are projected
    on their first two principal components. With `geographic`, the columns are latitude and
    longitude in degrees. `names` labels the axes, by default with a frame's column names.
    """
    n_rows, n_columns = as_points(X).shape
    groups = group_labels(labels, n_rows)
    view = points_in_view(X, groups.codes, names, geographic)

    ax = axes_or_new(ax)
    shown = worth_showing(view.xy, groups)
    span = np.ptp(view.xy[shown], axis=0)
    places = anchors(view.xy, groups)
    colors = color_numbers(places, len(groups.names))
    # The last entry serves the noise, whose code is -1.
    draw_points(ax, view.xy[shown], np.append(colors, -1)[groups.codes[shown]])
    _add_legend(ax, groups, colors, n_hidden=len(shown) - int(shown.sum()))
    if not groups.are_point_types:
        _name_in_place(ax, groups.names[:_MOST_NAMED], colors, places, span, view.aspect)
    ax.set_title(_title(groups), loc="left")
    finish_view(ax, view, span, geographic)
    if n_columns == 1:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_ylim(bottom=0)
    return ax


def points_in_view(
    X: Any, codes: NDArray[np.intp], names: Sequence[str] | None, geographic: bool
) -> View:
    points = as_points(X)
    if names is None:
        names = list(getattr(X, "columns", [f"column {j}" for j in range(points.shape[1])]))
    if len(names) != points.shape[1]:
        raise ValueError(f"names must name each of {points.shape[1]} columns, got {len(names)}")
    return map_view(points) if geographic else view_of(points, names, codes)


def finish_view(ax: Axes, view: View, span: Floats, geographic: bool) -> None:
    ax.set(xlabel=literal(view.x_label), ylabel=literal(view.y_label))
    if view.aspect is not None:
        width, height = span * (1, view.aspect)
        ax.set_aspect(
            view.aspect, adjustable="box" if width / 5 < height < 5 * width else "datalim"
        )
    if geographic:
        _mark_degrees(ax)
        draw_land(ax)


def worth_showing(xy: Floats, groups: Groups) -> NDArray[np.bool_]:
    """All points but a few noise points so remote that they would shrink the rest to a dot."""
    everything = np.ones(len(xy), dtype=bool)
    clustered = xy[groups.codes >= 0]
    if not len(clustered):
        return everything
    low, high = clustered.min(axis=0), clustered.max(axis=0)
    reach = np.where(high > low, 10 * (high - low), np.inf)
    near: NDArray[np.bool_] = ((xy >= low - reach) & (xy <= high + reach)).all(axis=1)
    return near if near.mean() >= 0.95 else everything


def draw_points(ax: Axes, xy: Floats, colors: NDArray[np.intp]) -> None:
    size = float(np.clip(230 / np.sqrt(len(xy)), 0.7, 7))
    # One line of markers per color draws many times as fast as a scatter with a color per point.
    for color in np.unique(colors):
        ax.plot(
            *xy[colors == color].T,
            linestyle="none",
            marker="o",
            markersize=size if color >= 0 else 0.8 * size,
            markeredgewidth=0,
            color=PALETTE[color] if color >= 0 else NOISE,
            rasterized=len(xy) > _MOST_VECTOR_POINTS,
        )


def _add_legend(ax: Axes, groups: Groups, colors: NDArray[np.intp], n_hidden: int) -> None:
    n_named = len(groups.names) if len(groups.names) <= len(PALETTE) else _MOST_NAMED
    entries = [
        (PALETTE[colors[i]], f"{literal(groups.names[i], 24)}  ({groups.sizes[i]:,})")
        for i in range(n_named)
    ]
    if rest := len(groups.names) - n_named:
        entries.append(("none", f"{rest:,} more  ({groups.sizes[n_named:].sum():,})"))
    if groups.n_noise:
        entries.append((NOISE, f"noise  ({groups.n_noise:,})"))
    if n_hidden:
        entries.append(("none", f"{n_hidden:,} far outside the view"))
    legend = ax.legend(
        [Line2D([], [], linestyle="none", marker="o", color=color) for color, _ in entries],
        [""] * len(entries),
        title="point type (rows)" if groups.are_point_types else "cluster (rows)",
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        alignment="left",
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
    )
    # Set afterwards, since some versions of Matplotlib drop a label that starts with "_".
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)


def _name_in_place(
    ax: Axes,
    names: list[str],
    colors: NDArray[np.intp],
    places: Floats,
    span: Floats,
    aspect: float | None,
) -> None:
    if aspect is not None:
        # At a fixed aspect, the longer side sets the scale of both.
        span = np.maximum(span, span[::-1] * (aspect, 1 / aspect))
    taken: list[Floats] = []
    for name, color, place in zip(names, colors, places, strict=False):
        room = span * (0.015 * (1 + min(len(name), 24)), 0.03)
        if len(names) > 1 and not any((abs(place - other) <= room).all() for other in taken):
            taken.append(place)
            ax.annotate(
                literal(name, 24),
                tuple(place),
                # Beside its place, so as not to hide a small cluster.
                xytext=(5, 5),
                textcoords="offset points",
                color=INK,
                fontsize="x-small",
                fontweight="bold",
                bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": PALETTE[color]},
            )


def _title(groups: Groups) -> str:
    n_points, n_groups = len(groups.codes), len(groups.names)
    points = f"{n_points:,} point{'s' * (n_points != 1)}"
    if not groups.are_point_types:
        points = f"{n_groups:,} cluster{'s' * (n_groups != 1)} in {points}"
    share = (
        f"{groups.n_noise / n_points:.1%}" if 1000 * groups.n_noise >= n_points else "under 0.1%"
    )
    return f"{points}, {share} noise" if groups.n_noise else points


def _mark_degrees(ax: Axes) -> None:
    def degrees(value: float, hemispheres: str) -> str:
        value = round((value + 180) % 360 - 180, 7)
        side = "" if abs(value) in (0, 180) else hemispheres[int(value < 0)]
        return f"{abs(value):.10g}°{side}"

    ax.xaxis.set_major_formatter(lambda value, _: degrees(value, "EW"))
    ax.yaxis.set_major_formatter(lambda value, _: degrees(value, "NS") if abs(value) <= 90 else "")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 6, 10]))
    ax.grid(color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)
