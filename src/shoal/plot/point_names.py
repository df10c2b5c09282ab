"""Names beside points, placed so that none covers another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from shoal.engine.arrays import Floats
from shoal.plot.style import INK, NOISE, literal

_MOST_NAMES = 150
_MOST_OBSTACLES = 2000
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# In typographic points. A name at any but the first distance gets a line to its point.
_DISTANCES = (5, 14, 26, 40)
_MARKER_RADIUS = 3.5
_PADDING = 1.5


class PointNames(Artist):
    """Chooses the places each time the figure is drawn, since only then is its scale known. Of
    many points, those far from the middle are named. A name that has no room is left out."""

    def __init__(self, ax: Axes, xy: Floats, names: Sequence[object]) -> None:
        super().__init__()
        offsets = xy - np.median(xy, axis=0)
        chosen = np.argsort(-np.hypot(*offsets.T), kind="stable")
        is_crowd = len(xy) > _MOST_NAMES
        # The crowded middle has the fewest choices, so it goes first if all are to be named.
        chosen = chosen[: _MOST_NAMES // 5] if is_crowd else chosen[::-1]
        self._ax, self._xy, self._n_points = ax, xy[chosen], len(xy)
        self._obstacles = xy[:: len(xy) // _MOST_OBSTACLES + 1]
        size = 9 if len(xy) <= 50 else 7.5
        style: dict[str, Any] = {"color": INK, "in_layout": False}
        self._texts = [
            ax.text(x, y, literal(names[at], 30), size=size, ha="center", va="center", **style)
            for at, (x, y) in zip(chosen, self._xy, strict=True)
        ]
        self._note = ax.text(1, 1.01, "", transform=ax.transAxes, ha="right", size=8, **style)
        self._leaders = LineCollection([], colors=NOISE, linewidths=0.6, zorder=1)
        ax.add_collection(self._leaders, autolim=False)
        # Before the lines and texts that it moves.
        self.set(zorder=0, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        to_pixels, point = self._ax.transData, renderer.points_to_pixels(1)
        to_data, frame = to_pixels.inverted(), self._ax.bbox
        centers = to_pixels.transform(self._obstacles)
        halves = np.full_like(centers, _MARKER_RADIUS * point)
        directions = np.tile(_DIRECTIONS, (len(_DISTANCES), 1))
        reaches = point * np.repeat(_DISTANCES, len(_DIRECTIONS))[:, None]
        leaders = []
        for text, anchor in zip(self._texts, to_pixels.transform(self._xy), strict=True):
            text.set_visible(True)
            half = np.divide(text.get_window_extent(renderer).size, 2)
            places = anchor + directions * (half + reaches)
            collides = np.abs(places[:, None] - centers) < half + halves
            is_inside = (places - half >= frame.min) & (places + half <= frame.max)
            is_free = is_inside.all(axis=1) & ~collides.all(axis=2).any(axis=1)
            best = is_free.argmax()
            text.set_visible(bool(is_free[best]) and frame.contains(*anchor))
            if text.get_visible():
                text.set_position(tuple(to_data.transform(places[best])))
                centers = np.vstack([centers, places[best]])
                halves = np.vstack([halves, half + _PADDING * point])
                if best >= len(_DIRECTIONS):
                    leaders.append(
                        to_data.transform([anchor, anchor + directions[best] * reaches[best]])
                    )
        self._leaders.set_segments(leaders)
        n_named = sum(text.get_visible() for text in self._texts)
        self._note.set_text(f"{n_named} of {self._n_points:,} named" * (n_named < self._n_points))
