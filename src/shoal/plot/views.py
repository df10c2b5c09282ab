"""Two coordinates for each point, however many columns it has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats, Reals
from shoal.scaling.eigen import dense_spectrum, is_small, leading_spectrum

_SAMPLE_ROWS = 1500


@dataclass(frozen=True)
class View:
    xy: Floats
    x_label: str
    y_label: str
    aspect: float | None = None  # None lets each axis take its own scale.


def view_of(points: Reals, names: Sequence[str], groups: NDArray[np.intp]) -> View:
    if points.shape[1] == 1:
        return _stacked(points[:, 0].astype(np.float64), names[0], groups)
    if points.shape[1] > 2:
        return _principal_plane(points)
    xy = points.astype(np.float64)
    width, height = np.ptp(xy, axis=0)
    # True shapes, unless the two columns are too unlike to share a scale.
    return View(xy, names[0], names[1], 1.0 if width / 5 < height < 5 * width else None)


def map_view(degrees: Reals) -> View:
    """Longitude against latitude, true to shape at the middle latitude."""
    if degrees.shape[1] != 2 or np.abs(degrees[:, 0]).max() > 90:
        raise ValueError(
            "A map needs two columns: latitude (-90 to 90), then longitude, in degrees"
        )
    latitude, longitude = degrees.astype(np.float64).T
    centered, pacific = (longitude + 180) % 360 - 180, longitude % 360
    # The map's edge runs along the date line, unless the prime meridian cuts far fewer points.
    at_date_line, at_prime = (np.sum(abs(each) < 15) for each in (pacific - 180, centered))
    if 2 * at_prime < at_date_line or np.ptp(pacific) < 0.75 * np.ptp(centered):
        centered = pacific
    middle = min(abs(latitude.min() + latitude.max()) / 2, 80)
    aspect = 1.0 if np.ptp(latitude) > 90 else 1 / math.cos(math.radians(middle))
    return View(np.column_stack([centered, latitude]), "longitude", "latitude", aspect)


def _stacked(values: Floats, name: str, groups: NDArray[np.intp]) -> View:
    """Points piled up like a histogram, where on a line they would hide each other."""
    low, high = np.quantile(values, [0.01, 0.99])
    width = (high - low or 1.0) / min(200, 3 * math.sqrt(len(values)))
    bins = np.floor((values - low) / width)
    order = np.lexsort((groups, bins))
    heights = np.empty(len(values))
    heights[order] = np.arange(1, len(values) + 1) - np.searchsorted(bins[order], bins[order])
    return View(np.column_stack([values, heights]), name, "rows near this value")


def _principal_plane(points: Reals) -> View:
    rows = np.random.default_rng(0).permutation(len(points))[:_SAMPLE_ROWS]
    sample = points[rows].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    plane, shares = np.zeros((2, points.shape[1])), np.zeros(2)
    if largest := np.abs(sample).max():
        sample /= largest
        if is_small(points.shape[1], 2):
            spectrum = dense_spectrum(sample.T @ sample, 2)
        else:
            spectrum = leading_spectrum(lambda rows: rows @ sample.T @ sample, points.shape[1], 2)
        plane, shares = spectrum.vectors, spectrum.values.clip(0) / np.vdot(sample, sample)
        # The sign of a direction is arbitrary. Fixing it gives every machine the same picture.
        plane *= np.sign(plane[[0, 1], np.abs(plane).argmax(axis=1)])[:, None]
    x_label, y_label = (
        f"principal component {i + 1} ({share:.0%} of variance)" for i, share in enumerate(shares)
    )
    aspect = 1.0 if shares[0] < 25 * shares[1] else None
    return View(points @ plane.T - mean @ plane.T, x_label, y_label, aspect)
