"""Latitude and longitude columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shoal.geometry.sphere import places_of, unit_vectors
from shoal.tables.degrees import LATITUDE, LONGITUDE
from shoal.tables.names import words
from shoal.tables.table import Table
from shoal.tables.wording import listed

_AXIS_LETTERS = {"n", "e", "x", "y"}
# Longitudes run either from -180 or from 0.
_RANGES = {"latitude": (-90, 90), "longitude": (-180, 360)}


def find_places(table: Table, names: Sequence[str]) -> list[str] | None:
    """The latitude and longitude among `names`, in that order, if there is such a pair."""
    latitudes, longitudes = _by_other_words(names, LATITUDE), _by_other_words(names, LONGITUDE)
    pairs = {
        rest: [latitude, longitudes[rest]]
        for rest, latitude in latitudes.items()
        if rest in longitudes and _holds_degrees(table, [latitude, longitudes[rest]])
    }
    if () in pairs:
        return pairs[()]
    if len(pairs) > 1:
        choices = listed([f'"{",".join(pair)}"' for pair in pairs.values()])
        raise ValueError(
            f"Several pairs of columns hold places: {choices}. Pick one with --columns."
        )
    return next(iter(pairs.values()), None)


def check_degrees(table: Table, pair: Sequence[str]) -> None:
    for name, (role, (low, high)) in zip(pair, _RANGES.items(), strict=True):
        values = table.values(name)
        if table.numbers(name).unit.upper().endswith(("N", "S", "E", "W")):
            cell = table.describe_cell(name, np.flatnonzero(np.isfinite(values))[0])
            raise ValueError(f"{cell} is not a {role}. Check that the columns are not swapped.")
        outside = np.flatnonzero(np.isfinite(values) & ((values < low) | (values > high)))
        if len(outside):
            raise ValueError(
                f"{table.describe_cell(name, outside[0])} is not a {role} ({low} to {high}). "
                "Correct or empty the cell, or check that the two columns are not swapped."
            )


def spherical_means(degrees: NDArray[np.float64], groups: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each group's center as (latitude, longitude), also across the date line and the poles."""
    sums = [np.bincount(groups, part) for part in unit_vectors(np.radians(degrees)).T]
    return np.degrees(places_of(np.column_stack(sums)))


def _by_other_words(names: Sequence[str], vocabulary: set[str]) -> dict[tuple[str, ...], str]:
    """The names that hold one of the words, keyed by their remaining words: `pickup`."""
    found = {}
    for name in names:
        parts = words(name)
        if vocabulary.intersection(parts):
            rest = (part for part in parts if part not in vocabulary and part not in _AXIS_LETTERS)
            found[tuple(rest)] = name
    return found


def _holds_degrees(table: Table, pair: list[str]) -> bool:
    """Whether most values could be degrees. The rest are then errors, not a sign of meters."""
    columns = [table.numbers(name).values for name in pair]
    return all(2 * np.sum(abs(values) <= 360) > np.sum(~np.isnan(values)) for values in columns)
