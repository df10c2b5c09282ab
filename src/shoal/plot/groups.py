"""Labels as groups to draw: their names, sizes, colors and places."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.plot.style import PALETTE

_POINT_TYPES = ("core", "border", "noise")
# Colors are chosen with care for this many groups. The rest are too small for it to show.
_MOST_PLACED = 1000


@dataclass(frozen=True)
class Groups:
    codes: NDArray[np.intp]  # For each point: 0 for the largest group and so on, -1 for noise.
    names: list[str]
    sizes: NDArray[np.intp]
    are_point_types: bool

    @property
    def n_noise(self) -> int:
        return len(self.codes) - int(self.sizes.sum())


def group_labels(labels: ArrayLike, n_points: int) -> Groups:
    array = np.asarray(labels)
    if array.shape != (n_points,):
        raise ValueError(
            f"labels must hold one label for each of {n_points} rows, got {array.shape}"
        )
    values, positions, counts = np.unique(
        array.astype(str) if array.dtype == object else array,
        return_inverse=True,
        return_counts=True,
    )
    names = [str(value) for value in values.tolist()]
    are_point_types = set(names) <= set(_POINT_TYPES)
    ranked = np.argsort(
        [_POINT_TYPES.index(n) for n in names] if are_point_types else -counts, kind="stable"
    )
    ranked = ranked[~np.isin(names, ["-1", "-1.0", "noise"])[ranked]]
    code_of = np.full(len(values), -1, dtype=np.intp)
    code_of[ranked] = np.arange(len(ranked))
    return Groups(code_of[positions], [names[i] for i in ranked], counts[ranked], are_point_types)


def anchors(xy: NDArray[np.float64], groups: Groups) -> NDArray[np.float64]:
    """For each of the largest groups, its member nearest the median: on a ring, not inside it."""
    order = np.argsort(groups.codes, kind="stable")[groups.n_noise :]
    ends = np.cumsum(groups.sizes[:_MOST_PLACED])
    span = _span(xy)
    found = []
    for end, size in zip(ends, groups.sizes, strict=False):
        members = xy[order[end - size : end : size // 2000 + 1]]
        offsets = (members - np.median(members, axis=0)) / span
        found.append(members[np.hypot(*offsets.T).argmin()])
    return np.array(found).reshape(-1, 2)


def color_numbers(places: NDArray[np.float64], n_groups: int) -> NDArray[np.intp]:
    """Positions in the palette. When it runs out, a group takes the color used farthest away."""
    colors = np.arange(n_groups) % len(PALETTE)
    if n_groups > len(PALETTE):
        scaled = places / _span(places)
        for group in range(len(PALETTE), len(places)):
            nearest = np.full(len(PALETTE), np.inf)
            np.minimum.at(nearest, colors[:group], np.hypot(*(scaled[:group] - scaled[group]).T))
            colors[group] = nearest.argmax()
    return colors


def _span(xy: NDArray[np.float64]) -> NDArray[np.float64]:
    span = np.ptp(xy, axis=0)
    return np.where(span > 0, span, 1.0)
