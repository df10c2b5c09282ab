"""A picture as a Bokeh figure. The texts of the rows travel beside it, and never through Bokeh."""

from typing import Any

import numpy as np
from bokeh import models
from bokeh.embed import json_item
from bokeh.plotting import figure

from shoal.engine.arrays import Floats, Indexes
from shoal.plot.land import COAST, LAND, land_around
from shoal.plot.style import GRID, INK
from shoal.report.content import Picture
from shoal.report.words import clipped

_SEA = "#f7fbfe"
_FONT = "system-ui, sans-serif"
_AXIS_STYLE = {
    **dict.fromkeys(["axis_label_text_font", "major_label_text_font"], _FONT),
    **dict.fromkeys(["axis_label_text_color", "major_label_text_color"], "#5b6470"),
    **dict.fromkeys(["axis_line_color", "major_tick_line_color", "minor_tick_line_color"]),
    "axis_label_text_font_style": "normal",
}
# Up to this many cells on a side, a cell is larger on the screen than a dot.
_MOST_TILES = 150


def as_bokeh(picture: Picture, shown: Indexes) -> Any:
    view, frame = picture.view, picture.frame
    if frame is None:
        frame = np.array([view.xy.min(axis=0), view.xy.max(axis=0)])
    plot = _empty_plot(picture)
    if picture.kind == "map" and (rings := land_around(frame[0], frame[1], detail=20_000)):
        plot.background_fill_color = _SEA
        outline = _one_path(rings).astype(np.float32)
        plot.patch(*outline.T, fill_color=LAND, line_color=COAST, line_width=0.7, level="image")
    _draw_points(plot, picture, shown, frame)
    if picture.lines:
        plot.line(*_one_path(list(picture.lines)).T, color=INK, alpha=0.55, line_width=0.8)
    if picture.marks:
        _draw_marks(plot, picture)
    corners = plot.scatter(*frame.T, size=0, alpha=0)
    plot.x_range.renderers = plot.y_range.renderers = [corners]
    return json_item(plot)


def _empty_plot(picture: Picture) -> Any:
    view, is_matrix = picture.view, picture.kind == "matrix"
    wheel = models.WheelZoomTool(zoom_on_axis=False, maintain_focus=False)
    # The page has buttons of its own for these, large enough for a finger.
    buttons = [
        models.ZoomInTool(name="in", factor=0.4),
        models.ZoomOutTool(name="out", factor=0.4, maintain_focus=False),
        models.ResetTool(name="reset"),
    ]
    padding = 0 if is_matrix else 0.12
    options: dict[str, Any] = {
        "tools": [models.PanTool(), wheel, *buttons],
        "active_scroll": wheel,
        "toolbar_location": None,
        "sizing_mode": "stretch_both",
        "match_aspect": view.aspect is not None,
        "aspect_scale": 1 / (view.aspect or 1),
        "x_range": models.DataRange1d(range_padding=padding),
        "y_range": models.DataRange1d(range_padding=padding, flipped=is_matrix),
        "outline_line_color": GRID,
        "lod_threshold": 10_000,
    }
    plot: Any = figure(**options)
    plot.grid.grid_line_color = None if is_matrix else GRID
    for axis in plot.axis:
        axis.update(**_AXIS_STYLE)
    for axis, ticks in zip((plot.xaxis, plot.yaxis), picture.ticks, strict=False):
        axis.ticker, axis.major_label_overrides = list(ticks), dict(ticks)
        axis.major_label_policy = models.NoOverlap()
    if picture.kind == "map":
        for axis, sides in (plot.xaxis, "EW"), (plot.yaxis, "NS"):
            axis.ticker = models.AdaptiveTicker(mantissas=[1.5, 3, 6], max_interval=60)
            axis.formatter = models.CustomJSTickFormatter(code=f"return degrees(tick, '{sides}')")
    else:
        plot.axis.formatter = models.BasicTickFormatter(power_limit_high=10, power_limit_low=-5)
        # A bare string between dollar signs would be set as mathematics.
        plot.xaxis.axis_label = models.PlainText(text=clipped(view.x_label))
        plot.yaxis.axis_label = models.PlainText(text=clipped(view.y_label))
    return plot


def _draw_points(plot: Any, picture: Picture, shown: Indexes, frame: Floats) -> None:
    palette, shades = np.unique(picture.colors, return_inverse=True)
    groups, (x, y) = picture.groups[shown].astype(np.int32), picture.view.xy[shown].T
    size = np.clip(480 / np.sqrt(len(shown)), 2.4, 9)
    sizes = np.where(groups < 0, 0.8 * size, size)
    sizes[np.isin(shown, picture.first)] = max(size, 6)
    columns: dict[str, Any] = {"x": x, "y": y, "group": groups, "size": sizes.astype(np.float32)}
    columns["shade"] = shades[groups].astype(np.uint8)
    mapper = models.LinearColorMapper(palette=palette.tolist(), low=-0.5, high=len(palette) - 0.5)
    style = {
        "source": models.ColumnDataSource(columns, name="points"),
        "fill_color": {"field": "shade", "transform": mapper},
        "line_color": None,
        "nonselection_fill_alpha": 0.08,
    }
    is_matrix, n_cells = picture.kind == "matrix", np.prod(np.ptp(frame, axis=0))
    if is_matrix and (n_cells <= 2 * len(shown) or frame.max() <= _MOST_TILES):
        plot.rect("x", "y", 1, 1, dilate=True, **style)
    else:
        marker = "square" if is_matrix else "circle"
        plot.scatter("x", "y", size="size", marker=marker, fill_alpha=0.85, **style)


def _draw_marks(plot: Any, picture: Picture) -> None:
    texts, places = zip(*picture.marks, strict=True)
    x, y = np.array(places).T
    columns: dict[str, Any] = {"x": x, "y": y, "text": [clipped(text, 24) for text in texts]}
    # The page moves each text to a side of its place where there is room.
    columns |= {"dx": np.zeros(len(x)), "dy": np.zeros(len(x))}
    plot.text(
        source=models.ColumnDataSource(columns, name="marks"),
        x_offset="dx",
        y_offset="dy",
        text_align="center",
        text_baseline="middle",
        text_font={"value": _FONT},
        text_font_size="12px",
        text_font_style="bold",
        text_color=INK,
        background_fill_color="white",
        background_fill_alpha=0.85,
        padding=(3, 1),
        border_radius=4,
    )


def _one_path(parts: list[Floats]) -> Floats:
    gap = np.full((1, 2), np.nan)
    return np.vstack([each for part in parts for each in (part, gap)])[:-1]
