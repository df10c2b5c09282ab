"""`Space` under Gower's distance, and the matrix for those who want it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.scalar import scratch
from shoal.engine.threads import threads
from shoal.geometry.checks import first_cell
from shoal.geometry.gower.cells import read_columns
from shoal.geometry.gower.columns import Description, coded, describe, measured
from shoal.geometry.metric import Metric
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import Source
from shoal.geometry.strips.space import StripSpace

_LANES = 32


def gower(
    table: Any,
    *,
    kinds: Mapping[Any, Any] | Sequence[Any] | None = None,
    weights: Mapping[Any, float] | Sequence[float] | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """The square matrix of Gower's distances between the rows of `table`, from 0 to 1.

    `kinds` and `weights` are dicts by column name, or lists. A kind is "interval", "ratio"
    (compared by logarithm), "ordinal", "nominal", "symmetric" or "asymmetric" (binary, where two
    zeros say nothing), or an ordinal column's levels in order. By default numbers and dates are
    interval, ordered categories ordinal, booleans asymmetric and the rest nominal. A missing cell
    leaves its column out of the pair.
    """
    space = GowerSpace(table, Metric("gower", {"kinds": kinds, "weights": weights}))
    require_memory(
        8 * space.size**2,
        f"The matrix of {space.size:,} rows",
        'pass metric="gower" to the method instead, which needs no matrix',
    )
    with threads(n_jobs):
        return space.own.matrix(space.size)


class _Rules(NamedTuple):
    weights: Floats
    spans: Floats  # 0 where any difference counts in full
    is_asymmetric: Flags


class GowerSpace(StripSpace):
    def __init__(self, table: Any, metric: Metric, min_rows: int = 1) -> None:
        columns = read_columns(table, min_rows)
        described = metric.parameters.get("columns") or describe(columns, **metric.parameters)
        self.metric = Metric("gower", {"columns": described})
        self.data = frozen(coded(columns, described, hasattr(table, "columns")))
        self.size, self._described = len(self.data), described
        self._values = measured(self.data, described)
        self.own = self._tiles = _Tiles(self._values, self._values, described)

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        return self._tiles.tile(rows, columns)

    def source_for(self, queries: Any) -> Source:
        table = coded(read_columns(queries), self._described, hasattr(queries, "columns"))
        return _Tiles(measured(table, self._described), self._values, self._described)


class _Tiles(Source):
    spans_by_tiles = True

    def __init__(self, queries: Floats, points: Floats, described: list[Description]) -> None:
        self._are_own, self._queries, self._points = queries is points, queries, _padded(points)
        self.n_rows, self.row_entries = queries.shape[1], points.shape[1]
        self._rules = _Rules(
            np.array([column["weight"] for column in described]),
            np.array([column["span"] for column in described]),
            np.array([column["kind"] == "asymmetric" for column in described]),
        )

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        return dense_strip(self.tile(rows, None))

    def tile(self, rows: Indexes, columns: Indexes | None) -> Floats:
        points = self._points if columns is None else _padded(self._points[:, columns])
        tile = np.empty((len(rows), self.row_entries if columns is None else len(columns)))
        _fill_tile(self._rules, self._queries, frozen(rows), points, tile)
        if self._are_own:
            tile[(np.arange(len(rows)), rows) if columns is None else rows[:, None] == columns] = 0
        if tile.size and np.isnan(tile.max()):
            at, to = first_cell(np.isnan(tile))
            raise ValueError(
                f"Rows {rows[at]} and {to if columns is None else columns[to]} have no column in "
                "common to compare: drop one of them, fill in a cell, or make an asymmetric "
                "column symmetric"
            )
        return tile


def _padded(values: Floats) -> Floats:
    padded = np.zeros((len(values), values.shape[1] + _LANES))
    padded[:, :-_LANES] = values
    return padded


@kernel
def _fill_tile(rules: _Rules, queries: Floats, rows: Indexes, points: Floats, tile: Floats) -> None:
    size, rest = tile.shape[1], scratch(_LANES, tile)
    for first in range(0, size, _LANES):
        for at, row in enumerate(rows):
            sums = shares = simd.full(0, tile, _LANES)
            for column in range(len(points)):
                value, weight, span = (
                    queries[column, row],
                    rules.weights[column],
                    rules.spans[column],
                )
                others = simd.load(points, column * points.shape[1] + first, _LANES)
                gaps = simd.absolute(others - value)
                # A missing cell makes the gap NaN, which fails both tests.
                counted = gaps > 0 if rules.is_asymmetric[column] and value == 0 else gaps >= 0
                if span:
                    sums = simd.select(counted, sums + weight * simd.minimum(gaps / span, 1), sums)
                else:
                    sums = simd.select(gaps > 0, sums + weight, sums)
                shares = simd.select(counted, shares + weight, shares)
            if first + _LANES <= size:
                simd.store(tile, at * size + first, sums / shares)
            else:
                simd.store(rest, 0, sums / shares)
                for to in range(first, size):
                    tile[at, to] = rest[to - first]
