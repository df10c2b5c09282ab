"""Which columns make a row odd, whatever detector found it.

A row is compared with its nearest ordinary rows, not with the whole table, so a value that is
common elsewhere but wrong for a row of this kind is still found.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, densified
from shoal.geometry.metric import MetricName

_BATCH_CELLS = 2**21
# Turns a mean absolute deviation into a normal standard deviation.
_TO_SIGMA = 1.2533
# Neighbors may agree exactly, so their spread counts as at least this share of the whole column's.
_LEAST_SHARE = 0.1
# The deviation of a value in a column where all the ordinary rows agree.
_UNSEEN = 100.0
# After the first, a column is named if it deviates this much, and this share of the first.
_NOTABLE, _NOTABLE_SHARE = 2.0, 0.25
_CATEGORIES = ("nominal", "symmetric", "asymmetric")
_FULL_TURNS = {"geographic": 360.0, "haversine": 2 * np.pi}


@dataclass(frozen=True, eq=False)
class OddColumns:
    """A line for each of `rows`, oddest column first. Unused places are column -1, with zeros."""

    rows: Indexes
    columns: Indexes
    values: Floats
    expected: Floats  # The median of the nearest ordinary rows
    deviations: Floats  # From there, signed, in those rows' standard deviations
    neighbors: Indexes  # Those rows, nearest first

    def __repr__(self) -> str:
        return f"OddColumns({len(self.rows):,} rows, up to {self.columns.shape[1]} columns each)"


def odd_columns(
    X: Any,
    rows: ArrayLike,
    *,
    most: int = 3,
    n_neighbors: int = 20,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    n_jobs: int | None = None,
) -> OddColumns:
    """Name up to `most` columns for each of the outlying `rows`, given as numbers or as flags.

    All other rows are taken to be ordinary, and each outlier is compared with the `n_neighbors`
    nearest of them. Pass the X and the metric that found the outliers.
    """
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p, min_rows=2)
        if space.metric.name == "precomputed":
            raise ValueError("Given distances have no columns to name: pass the rows themselves")
        chosen, data = _as_row_numbers(rows, space.size), space.data
        is_ordinary = np.ones(space.size, bool)
        is_ordinary[chosen] = False
        if not is_ordinary.any():
            raise ValueError("Every row is listed as odd, so none is left to compare them with")
        k = min(as_integer(n_neighbors, "n_neighbors"), int(is_ordinary.sum()))
        distinct, lines = np.unique(chosen, return_inverse=True)
        neighbors = space.nearest(k, rows=distinct, members=is_ordinary).rows[lines]
    n_columns = data.shape[1]
    shape = len(chosen), min(as_integer(most, "most"), n_columns)
    odd = OddColumns(chosen, np.empty(shape, np.intp), *np.empty((3, *shape)), neighbors)  # type: ignore[call-arg]
    sample = _dense(
        data, np.flatnonzero(is_ordinary)[:: space.size * n_columns // _BATCH_CELLS + 1]
    )
    floors = _LEAST_SHARE * _middle_and_spread(sample[None])[1]
    turn = _FULL_TURNS.get(str(space.metric.name))
    described = space.metric.parameters["columns"] if space.metric.name == "gower" else []
    categories = [at for at, column in enumerate(described) if column["kind"] in _CATEGORIES]
    height = _BATCH_CELLS // (k * n_columns) + 1
    for start in range(0, len(chosen), height):
        part = slice(start, start + height)
        values, around = _dense(data, chosen[part]), _dense(data, neighbors[part])
        if turn:
            around[..., 1] -= turn * np.round((around[..., 1] - values[:, 1:]) / turn)
        _name_oddest(values, *_deviations(values, around, floors, categories), odd, part)
    return odd


def _deviations(
    values: Floats, around: Floats, floors: Floats, categories: list[int]
) -> tuple[Floats, Floats]:
    """What the neighbors lead one to expect, and how far the values are from it."""
    expected, spreads = _middle_and_spread(around)
    gaps, spreads = values - expected, np.fmax(spreads, floors)
    deviations = np.divide(gaps, spreads, out=_UNSEEN * np.sign(gaps), where=spreads > 0)
    for column in categories:
        theirs, own = around[..., column], values[:, column]
        votes = (theirs[:, :, None] == theirs[:, None]).sum(axis=2)
        expected[:, column] = theirs[np.arange(len(own)), votes.argmax(axis=1)]
        # The standard score of belonging to the row's category, among the neighbors and the row.
        alike, known = (theirs == own[:, None]).sum(axis=1), (votes > 0).sum(axis=1)
        is_rare = (alike < votes.max(axis=1)) & ~np.isnan(own)
        deviations[:, column] = is_rare * np.sqrt((known - alike) / (alike + 1))
    # A missing cell is not odd.
    return expected, np.nan_to_num(deviations)


def _name_oddest(
    values: Floats, expected: Floats, deviations: Floats, odd: OddColumns, part: slice
) -> None:
    columns = np.argsort(-np.abs(deviations), axis=1, kind="stable")[:, : odd.columns.shape[1]]
    sizes = np.abs(np.take_along_axis(deviations, columns, axis=1))
    is_named = sizes >= np.maximum(_NOTABLE, _NOTABLE_SHARE * sizes[:, :1])
    is_named[:, 0] = sizes[:, 0] > 0
    odd.columns[part] = np.where(is_named, columns, -1)
    for kept, whole in (odd.values, values), (odd.expected, expected), (odd.deviations, deviations):
        kept[part] = np.where(is_named, np.take_along_axis(whole, columns, axis=1), 0)


def _middle_and_spread(groups: Floats) -> tuple[Floats, Floats]:
    if np.isnan(groups).any():
        known = np.ma.median(np.ma.masked_invalid(groups), axis=1, keepdims=True)  # type: ignore[no-untyped-call]
        groups = np.where(np.isnan(groups), known.filled(np.nan), groups)
    middles = np.median(groups, axis=1)
    return middles, _TO_SIGMA * np.abs(groups - middles[:, None]).mean(axis=1)


def _dense(data: Any, rows: Indexes) -> Floats:
    return np.array(densified(data[rows.ravel()]), np.float64).reshape(*rows.shape, -1)


def _as_row_numbers(rows: ArrayLike, n_rows: int) -> Indexes:
    values = np.asarray(rows)
    if values.dtype == bool and values.shape == (n_rows,):
        return np.flatnonzero(values)
    are_numbers = values.dtype.kind in "iu" and ((values >= 0) & (values < n_rows)).all()
    if values.ndim != 1 or (len(values) and not are_numbers):
        raise ValueError(
            f"rows must be a list of row numbers from 0 to {n_rows - 1}, or a flag for each row"
        )
    return values.astype(np.intp)
