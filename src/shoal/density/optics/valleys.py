"""Finds clusters as the valleys between steep areas of the reachability curve.

It follows scikit-learn where that departs from the paper: a steep drop is a ratio of at least
1 / (1 - xi), and a valley's last points are trimmed until their predecessor lies inside it
(Schubert and Gertz, 2018).
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, inline, kernel


class Steepness(NamedTuple):
    keep: float  # 1 - xi
    min_samples: int
    min_size: int
    trims: bool


def find_valleys(
    reachability: Floats, predecessor: Indexes, ordering: Indexes, rule: Steepness
) -> Indexes:
    """The first and last place in the order of each valley, inner ones before those around them."""
    size = len(ordering)
    curve = np.append(reachability[ordering], math.inf)
    places = np.full(size + 1, -1)
    places[ordering] = np.arange(size)
    drops, peaks, capacity = np.empty((size, 2), np.intp), np.empty(size), size
    while True:
        valleys = np.empty((capacity, 2), np.intp)
        count = _scan(curve, places[predecessor[ordering]], rule, drops, peaks, valleys)
        if count <= capacity:
            return valleys[:count].copy()
        capacity = count


def label_valleys(ordering: Indexes, valleys: Indexes) -> Indexes:
    """Number the valleys that hold no other."""
    labels = np.full(len(ordering), -1, np.intp)
    _label(ordering, valleys, labels)
    return labels


@kernel
def _scan(
    curve: Floats,
    sources: Indexes,
    rule: Steepness,
    drops: Indexes,
    peaks: Floats,
    valleys: Indexes,
) -> int:
    """`drops` holds the open steep descents, and `peaks` the highest point seen after each."""
    place = n_drops = count = 0
    peak = 0.0
    while place < len(sources):
        peak = max(peak, curve[place])
        falls = _is_steep(curve, place, True, rule.keep)
        if not (falls or _is_steep(curve, place, False, rule.keep)):
            place += 1
            continue
        kept = 0
        for drop in range(n_drops if peak < math.inf else 0):
            if peak <= curve[drops[drop, 0]] * rule.keep:
                drops[kept, 0], drops[kept, 1] = drops[drop, 0], drops[drop, 1]
                peaks[kept] = max(peaks[drop], peak)
                kept += 1
        n_drops, end = kept, _area_end(curve, place, falls, rule)
        if falls:
            drops[n_drops, 0], drops[n_drops, 1], peaks[n_drops] = place, end, 0.0
            n_drops += 1
        for drop in range(-1 if falls else n_drops - 1, -1, -1):
            if curve[end + 1] * rule.keep < peaks[drop]:
                continue
            first, last = _valley(curve, sources, rule, drops[drop, 0], drops[drop, 1], place, end)
            if last - first + 1 >= rule.min_size and last >= place:
                if count < len(valleys):
                    valleys[count, 0], valleys[count, 1] = first, last
                count += 1
        place = end + 1
        peak = curve[place]
    return count


@inline
def _is_steep(curve: Floats, place: int, falls: bool, keep: float) -> bool:
    ratio = curve[place] / curve[place + 1]
    return bool(ratio >= 1 / keep if falls else ratio <= keep)


@inline
def _area_end(curve: Floats, start: int, falls: bool, rule: Steepness) -> int:
    """The last steep point before the curve turns, or stays gentle for too long."""
    end = start
    for place in range(start + 1, len(curve) - 1):
        ratio = curve[place] / curve[place + 1]
        if _is_steep(curve, place, falls, rule.keep):
            end = place
        elif (ratio < 1 if falls else ratio > 1) or place - end > rule.min_samples:
            break
    return end


@helper
def _valley(
    curve: Floats,
    sources: Indexes,
    rule: Steepness,
    first: int,
    drop_end: int,
    rise: int,
    last: int,
) -> tuple[int, int]:
    """Cut the higher wall down to the lower one, and then trim."""
    left_wall, right_wall = curve[first], curve[last + 1]
    if left_wall * rule.keep >= right_wall:
        while first < drop_end and curve[first + 1] > right_wall:
            first += 1
    elif right_wall * rule.keep >= left_wall:
        while last > rise and curve[last - 1] > left_wall:
            last -= 1
    while rule.trims and last >= rise and curve[first] <= curve[last] and sources[last] < first:
        last -= 1
    return first, last


@kernel
def _label(ordering: Indexes, valleys: Indexes, labels: Indexes) -> None:
    count, labeled_to = 0, -1
    for valley in range(len(valleys)):
        first, last = valleys[valley, 0], valleys[valley, 1]
        # Valleys come by their rising wall, so only the latest labels can overlap one.
        if first > labeled_to:
            for place in range(first, last + 1):
                labels[ordering[place]] = count
            count, labeled_to = count + 1, last
