"""Regions' outlines over the values that they were found in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats
from shoal.plot.groups import anchors, group_labels
from shoal.plot.scatter import draw_points, finish_view, points_in_view
from shoal.plot.style import INK, PALETTE, axes_or_new, literal
from shoal.regions.result import Region

_MOST_NAMED = 16
# Outlines that stand out from the warm shades.
_COOL = (
    *("#0050d0", "#008a3c", "#7a2fd0", "#00a5b8", "#1b2a78", "#5a9e00", "#d030c0", "#222222"),
    *("#20c080", "#5aa0ff", "#00695c", "#b080f0", "#607080", "#90b800", "#500090", "#0080a0"),
)
_SHADES = LinearSegmentedColormap.from_list("values", ["#d5dde3", "#fdbb6d", "#d7301f", "#4a0014"])


def regions(
    X: Any,
    found: Any,
    values: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    value_name: str | None = None,
    geographic: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw regions over the coordinates `X`.

    `found` is a fitted `RegionDiscovery`, or the result of `fit_regions`. With one number a row in
    `values`, points are shaded by it, and otherwise colored by region. `geographic` is by default
    whether that was the fit's metric. `names` labels the axes and `value_name` the shades, by
    default with a frame's column names.
    """
    result = getattr(found, "_result", found)
    metric = result.rows.metric.name
    if geographic is None and metric == "haversine":
        X, geographic = np.degrees(X), True
    geographic = metric == "geographic" if geographic is None else geographic
    groups = group_labels(result.labels, len(X))
    view = points_in_view(X, result.labels, names, geographic)
    span, ax = np.ptp(view.xy, axis=0), axes_or_new(ax)
    has_outlines = all(region.outline is not None for region in result.regions)
    is_shaded = values is not None and np.ndim(values) == 1 and has_outlines
    if is_shaded and np.asarray(values).dtype.kind in "iuf":
        name = value_name or getattr(values, "name", None) or "value"
        _shade(ax, view.xy, np.asarray(values, float), name)
        palette: Sequence[str] = _COOL
    else:
        draw_points(ax, view.xy, np.where(result.labels < 0, -1, result.labels % len(PALETTE)))
        palette = PALETTE
    colors = [palette[region.label % len(palette)] for region in result.regions]

    for region, color in zip(result.regions, colors, strict=True):
        _outline(ax, region, color, view.xy[:, 0] if geographic else None)
    _number(ax, dict(zip(map(int, groups.names), anchors(view.xy, groups), strict=False)), span)
    _add_legend(ax, result.regions, colors)
    if geographic:
        margin = 0.03 * span.max() or 1.0
        low, high = view.xy.min(axis=0) - margin, view.xy.max(axis=0) + margin
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    count, inside = len(result.regions), len(view.xy) - groups.n_noise
    title = f"{count:,} region{'s' * (count != 1)} with {inside:,} of {len(view.xy):,} points"
    ax.set_title(title if count else f"No region in {len(view.xy):,} points", loc="left")
    finish_view(ax, view, span, geographic)
    if not geographic:
        ax.locator_params(axis="x", nbins=4)
    return ax


def _shade(ax: Axes, xy: Floats, values: Floats, name: object) -> None:
    if len(values) != len(xy):
        raise ValueError(f"values must hold one number for each of {len(xy)} rows")
    # Unusual values go on top, and a few extreme ones do not wash out the rest.
    order = np.abs(values - np.median(values)).argsort(kind="stable")
    low, high = np.quantile(values, [0.01, 0.99])
    if low == high:
        low, high = values.min(), values.max()
    size = float(np.clip(230 / np.sqrt(len(xy)), 0.7, 7)) ** 2
    style: dict[str, Any] = {"cmap": _SHADES, "vmin": low, "vmax": high, "linewidths": 0}
    dots = ax.scatter(*xy[order].T, s=size, c=values[order], rasterized=len(xy) > 10_000, **style)  # type: ignore[misc]
    place: dict[str, Any] = {"location": "bottom", "shrink": 0.4, "aspect": 30, "pad": 0.03}
    ax.figure.colorbar(dots, ax=ax, label=literal(name), **place)


def _outline(ax: Axes, region: Region, color: str, longitudes: Floats | None) -> None:
    for ring in (ring for polygon in region.outline or [] for ring in polygon):
        turns = [0.0]
        if longitudes is not None:
            # The cut at longitude 180 is no border, and the map may run from 0 to 360.
            on_seam = np.abs(ring[:, 0]) == 180
            ring = np.insert(ring, 1 + np.flatnonzero(on_seam[1:] & on_seam[:-1]), np.nan, axis=0)
            turns += [360.0] * bool(longitudes.max() > 180)
        for turn in turns:
            ax.plot(ring[:, 0] + turn, ring[:, 1], color=color, linewidth=0.9)


def _number(ax: Axes, places: dict[int, Floats], span: Floats) -> None:
    """Write each region's number on a short leader, away from the numbers already written."""
    unit = span / np.maximum(span / span.max(), 0.3) if span.all() else np.ones(2)
    angles = np.radians(np.arange(30, 390, 45))
    steps = np.column_stack([np.cos(angles), np.sin(angles)])
    taken = [place / unit for place in places.values()]
    for label in sorted(places)[:_MOST_NAMED]:
        spots = places[label] / unit + 0.045 * steps
        best = (
            np.linalg.norm(spots[:, None] - np.array(taken), axis=2).min(axis=1).round(6).argmax()
        )
        taken.append(spots[best])
        ax.annotate(
            str(label),
            tuple(places[label]),
            tuple(20 * steps[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize="small",
            fontweight="bold",
            path_effects=[withStroke(linewidth=3, foreground="white")],
            arrowprops={"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0},
        )


def _add_legend(ax: Axes, found: list[Region], colors: list[str]) -> None:
    entries = [
        (color, f"{each.label}: {each.size:,} rows, {_figure(each)}p = {each.p_value:.2g}")
        for each, color in zip(found[:_MOST_NAMED], colors, strict=False)
    ]
    if rest := len(found) - len(entries):
        entries.append(("none", f"{rest:,} more"))
    if entries:
        ax.legend(
            [Line2D([], [], color=color) for color, _ in entries],
            [text for _, text in entries],
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            frameon=False,
            fontsize="small",
            handlelength=1,
        )


def _figure(region: Region) -> str:
    summary = region.summary
    if "class" in summary:
        return f"{summary['share']:.0%} {literal(summary['class'], 20)}, "
    if "correlation" in summary:
        return f"r = {summary['correlation']:.2f}, "
    if "mean" not in summary:
        return ""
    mean, std = (
        f"{x:,.0f}" if 100 <= abs(x) < 1e9 else f"{x:.3g}"
        for x in (summary["mean"], summary["std"])
    )
    return f"{mean} ± {std}, "
