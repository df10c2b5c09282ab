"""Coastlines and borders for maps, and the countries that places lie in.

Made with Natural Earth (public domain), at 1:50 million. tools/extract_countries.py makes the file.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.path import Path as Polygon

from shoal.engine.arrays import Floats
from shoal.geometry.metric import EARTH_RADIUS_KM
from shoal.geometry.sphere import unit_vectors

COUNTRIES_FILE = Path(__file__).with_name("countries.npz")
STEPS_PER_DEGREE = 100
LAND, COAST = "#f1efe9", "#c9c5b9"

# The outlines are a few kilometers off, which on the map of a city would put streets in the sea.
_LEAST_DEGREES = 0.5
_MOST_KM_OFFSHORE = 600


class _Countries(NamedTuple):
    names: list[str]  # For each ring
    rings: list[Floats]  # Longitude and latitude. An enclave comes after the ring around it.
    lows: Floats
    highs: Floats


@cache
def _countries() -> _Countries:
    with np.load(COUNTRIES_FILE) as file:
        corners = file["steps"].cumsum(axis=0) / STEPS_PER_DEGREE
        names, starts = file["names"].tolist(), file["sizes"].cumsum() - file["sizes"]
    lows, highs = (each.reduceat(corners, starts) for each in (np.minimum, np.maximum))
    return _Countries(names, np.split(corners, starts[1:]), lows, highs)


def land_around(low: Floats, high: Floats, detail: int) -> list[Floats]:
    """The outlines in and around a box of longitudes and latitudes, to 1/`detail` of its size."""
    size = float(np.max(high - low))
    if size < _LEAST_DEGREES:
        return []
    countries, margin, found = _countries(), min(3 * size, 60), []
    for turn in (-360, 0), (0, 0), (360, 0):
        overlaps = (countries.lows + turn < high + margin) & (countries.highs + turn > low - margin)
        for at in np.flatnonzero(overlaps.all(axis=1)):
            ring = countries.rings[at]
            moves = np.diff(np.floor(ring * (detail / size)), axis=0, prepend=np.inf).any(axis=1)
            if moves.sum() > 2:
                found.append(ring[moves] + turn)
    return found


def draw_land(ax: Axes) -> None:
    """Behind what `ax` already holds, and without changing its limits."""
    low, high = ax.dataLim.get_points()
    rings = land_around(low, high, detail=1500)
    land = PolyCollection(rings, facecolors=LAND, edgecolors=COAST, linewidths=0.5, zorder=0)
    ax.add_collection(land, autolim=False)


def countries_at(degrees: Floats) -> list[str | None]:
    """For each latitude and longitude, the country that it is in, or else off the coast of."""
    from scipy.spatial import KDTree

    countries = _countries()
    owners = np.repeat(np.arange(len(countries.rings)), [len(ring) for ring in countries.rings])
    shore = KDTree(unit_vectors(np.radians(np.vstack(countries.rings)[:, ::-1])))
    reach = _MOST_KM_OFFSHORE / EARTH_RADIUS_KM
    _, nearest = shore.query(unit_vectors(np.radians(degrees)), distance_upper_bound=reach)
    found = np.append(owners, -1)[nearest]
    for at, (ring, low, high) in enumerate(zip(*countries[1:], strict=True)):
        places = np.column_stack([(degrees[:, 1] - low[0]) % 360 + low[0], degrees[:, 0]])
        if len(boxed := np.flatnonzero(((places >= low) & (places <= high)).all(axis=1))):
            found[boxed[Polygon(ring).contains_points(places[boxed])]] = at
    return [countries.names[at] if at >= 0 else None for at in found.tolist()]
