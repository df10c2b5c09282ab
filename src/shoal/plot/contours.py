"""DENCLUE's density, drawn around the points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from shoal.density.denclue.fit import DENCLUEResult
from shoal.engine.arrays import Floats
from shoal.geometry.checks import as_points
from shoal.plot.groups import anchors, color_numbers, group_labels
from shoal.plot.scatter import draw_points, finish_view, points_in_view
from shoal.plot.style import ACCENT, INK, axes_or_new, literal

_SHADES = LinearSegmentedColormap.from_list("density", ["#f3f5f8", "#8796ad"])
_BANDS = 7
_PIXELS = 400
_MOST_DRAWN = 20_000
_MOST_MARKED = 300
_KM_PER_DEGREE = 111.2


def density_contours(
    model: Any, X: Any, *, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw `model`, a fitted `DENCLUE`, or the result of `fit_denclue`, with the rows `X` that it
    was fitted to: the density, a line at the noise density, the attractors and the clusters.

    Two columns and places give contours, and one column a curve. More columns give each cluster's
    densities as a strip. `names` labels the axes, by default with a frame's column names.
    """
    result = getattr(model, "_result", model)
    if not isinstance(result, DENCLUEResult):
        raise ValueError("model must be a fitted DENCLUE, or the result of fit_denclue")
    points = as_points(X)
    shape = len(result.labels), result.attractors.shape[1]
    if points.shape != shape:
        raise ValueError(f"X must be the fitted rows, of shape {shape}, got {points.shape}")
    groups = group_labels(result.labels, len(points))
    geographic = result.estimate.metric == "geographic"
    view = points_in_view(X, groups.codes, names, geographic)
    colors = np.append(color_numbers(anchors(view.xy, groups), len(groups.names)), -1)[groups.codes]
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_DRAWN]

    ax = axes_or_new(ax)
    key: dict[str, Any] = {}
    if points.shape[1] == 2:
        key = _draw_contours(ax, result, view.xy, geographic)
        draw_points(ax, view.xy[shown], colors[shown])
        finish_view(ax, view, np.ptp(view.xy, axis=0) + result.bandwidth * 1e-3, geographic)
    elif points.shape[1] == 1:
        places = np.union1d(_ticks(view.xy[:, 0], 3 * result.bandwidth), points[shown, 0])
        ax.fill_between(places, result.estimate.at(places[:, None]), color=_SHADES(0.2))
        draw_points(ax, np.column_stack([points[shown, 0], result.density[shown]]), colors[shown])
        ax.set(xlabel=literal(view.x_label), ylabel="density", ylim=(0, None))
    else:
        spread = np.random.default_rng(0).uniform(-0.35, 0.35, len(shown))
        heights = result.score_samples(points[shown]) / np.log(10)
        draw_points(ax, np.column_stack([result.labels[shown] + spread, heights]), colors[shown])
        ax.set(xlabel="cluster (-1 is noise)", ylabel="log10 of the density")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if 0 < result.noise_density < np.inf:
        key["noise density"] = Line2D([], [], color=ACCENT)
        if points.shape[1] != 2:
            level = result.noise_density
            ax.axhline(level if points.shape[1] == 1 else np.log10(level), color=ACCENT)
    if key:
        options: dict[str, Any] = {
            "loc": "upper left",
            "bbox_to_anchor": (1.01, 1),
            "fontsize": "small",
        }
        ax.legend(key.values(), key.keys(), frameon=False, **options)
    count, unit = result.n_clusters, " km" * geographic
    title = f"{count:,} cluster{'s' * (count != 1)} at bandwidth {result.bandwidth:g}{unit}"
    ax.set_title(f"{title}, noise density {result.noise_density:.3g}", loc="left")
    return ax


def _draw_contours(ax: Axes, result: DENCLUEResult, xy: Floats, geographic: bool) -> dict[str, Any]:
    margin = 3 * result.bandwidth / (_KM_PER_DEGREE if geographic else 1)
    # A few remote rows would leave the rest no pixel.
    low, high = np.quantile(xy, [0.01, 0.99], axis=0)
    reach = 2 * (high - low).max() + margin
    xs, ys = (_ticks(each, margin) for each in xy.clip(low - reach, high + reach).T)
    tops = result.attractors[:_MOST_MARKED]
    if geographic:
        ys = np.linspace(max(ys[0], -90), min(ys[-1], 90), _PIXELS)
        xs = xs.clip(xs.mean() - 180, xs.mean() + 180)
        tops = np.column_stack([(tops[:, 1] - xs[0]) % 360 + xs[0], tops[:, 0]])
    x, y = (each.ravel() for each in np.meshgrid(xs, ys))
    places = np.column_stack([y, (x + 180) % 360 - 180] if geographic else [x, y])
    densities = result.estimate.at(places).reshape(len(ys), len(xs))
    # Each band holds twice the density of the one below.
    levels = max(densities.max(), result.density.max()) * 0.5 ** np.arange(_BANDS, -1, -1.0)
    shades = _SHADES(np.linspace(0, 1, _BANDS))
    ax.contourf(xs, ys, densities, levels, colors=shades)
    if densities.min() < result.noise_density < densities.max():
        ax.contour(xs, ys, densities, [result.noise_density], colors=ACCENT, linewidths=1, zorder=3)
    (marks,) = ax.plot(*tops.T, "+", color=INK, markersize=6, zorder=4)
    ax.set(xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
    bands = {f"density over {levels[i]:.3g}": Patch(color=shades[i]) for i in range(_BANDS)[::-1]}
    is_cut = len(result.attractors) > _MOST_MARKED
    return {**bands, f"highest {_MOST_MARKED} attractors" if is_cut else "attractor": marks}


def _ticks(values: Floats, margin: float) -> Floats:
    return np.linspace(values.min() - margin, values.max() + margin, _PIXELS)
