"""Products with the centered columns of dense points, which are never copied as a whole."""

from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, fetch_cell, grain, octet, padded, streamed_octet
from shoal.engine import simd
from shoal.engine.arrays import Floats, Reals, aligned_empty
from shoal.engine.fours import add_scaled
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek, scratch
from shoal.geometry.formulas import Rows, as_rows, width
from shoal.scaling.pairs import LANES, add_to

_BAND = 4  # Rows that share each load of two vectors
_BLOCK_CELLS, _MOST_BLOCKS = 2**17, 16
# The scatter is summed over chunks of rows, whose columns lie in panels.
_CHUNK, _PANEL = 128, LANES


class Moments(NamedTuple):
    """Sums over the rows, of their gaps from a center."""

    gaps: Floats
    squares: float
    products: Floats  # Empty unless asked for


class Centered:
    """Sums run over fixed blocks of rows, so threads change no bit."""

    def __init__(self, points: Reals, center: Floats) -> None:
        self._rows, (self._size, self._width) = as_rows(points), points.shape
        self._center = _in_pairs(center[None])[0]
        self._n_blocks = min(2 ** (points.size // _BLOCK_CELLS).bit_length(), _MOST_BLOCKS)

    def times(self, axes: Floats) -> Floats:
        places, vectors = np.empty((self._size, axes.shape[1])), _in_pairs(axes.T)
        task, step = (self._rows, self._center, vectors, places), grain(2 + vectors.size / 8)
        parallel(_place, self._size, *task, grain=step, stage="placing")
        return places

    def times_scatter(self, vectors: Floats) -> Floats:
        """Takes and returns vectors as rows."""
        pairs = _in_pairs(vectors)
        parts = np.zeros((self._n_blocks, *pairs.shape))
        task = self._rows, self._size, self._center, pairs, parts
        parallel(
            _multiply,
            len(parts),
            *task,
            grain=grain(self._size * pairs.size / 16 / len(parts)),
            stage="finding axes",
        )
        return np.asarray(parts.sum(axis=0)[: len(vectors), : self._width])

    def moments(self, with_products: bool) -> Moments:
        n_columns, span = self._width, padded(self._width, _PANEL)
        side = span * with_products
        # Rows must far outnumber columns for a block to be worth a matrix of its own.
        count = min(self._n_blocks, max(2, 2 ** (self._size // (32 * side + 1)).bit_length()))
        parts = np.zeros((count, side + 2, span))

        def task(first: int, last: int) -> None:
            chunk = aligned_empty(_CHUNK * span, np.float64)
            _add_moments(first, last, self._rows, self._size, self._center, chunk, parts)

        parallel(task, count, stage="finding axes")
        with np.errstate(over="ignore", invalid="ignore"):
            sums = parts.sum(axis=0)[:, :n_columns]
            squares = float(sums[-1].sum())
        lower = sums[:n_columns] if with_products else np.empty((0, 0))
        return Moments(sums[-2], squares, np.where(np.tri(len(lower), dtype=bool), lower, lower.T))


def _in_pairs(vectors: Floats) -> Floats:
    """Padded with zeros to an even number, and to whole octets."""
    count, span = padded(len(vectors), 2), padded(vectors.shape[1], OCTET)
    pairs = aligned_empty(count * span, np.float64).reshape(count, span)
    pairs.fill(0)
    pairs[: len(vectors), : vectors.shape[1]] = vectors
    return pairs


@kernel
def _add_moments(
    first: int, last: int, data: Rows, size: int, center: Floats, chunk: Floats, parts: Floats
) -> None:
    """A part holds the lower triangle of products, if it has room, then gaps, then squares."""
    n_columns, span, zero = width(data), parts.shape[2], simd.full(0, np.float64, _PANEL)
    chunk[-_CHUNK * _PANEL :] = 0
    for block in range(first, last):
        part, stop = parts[block], size * (block + 1) // len(parts)
        for top in range(size * block // len(parts), stop, _CHUNK):
            end = min(_CHUNK, stop - top) * _PANEL
            for line in range(end // _PANEL):
                for column in range(0, n_columns, OCTET):
                    gaps = streamed_octet(data, top + line, column) - simd.load(
                        center, column, OCTET
                    )
                    simd.store(chunk, _in_chunk(column) + line * _PANEL, gaps)
            for column in range(0, span, _PANEL):
                panel, total, squares = _in_chunk(column), zero, zero
                for at in range(0, end, _PANEL):
                    cells = simd.load(chunk, panel + at, _PANEL)
                    total, squares = total + cells, simd.multiply_add(cells, cells, squares)
                add_to(part, part.size - 2 * span + column, total)
                add_to(part, part.size - span + column, squares)
                for other in range(column, n_columns if len(part) > 2 else 0, _BAND):
                    sums, factors = (zero, zero, zero, zero), _in_chunk(other)
                    for at in range(0, end, _PANEL):
                        band = (
                            peek(chunk, factors + at),
                            peek(chunk, factors + at + 1),
                            peek(chunk, factors + at + 2),
                            peek(chunk, factors + at + 3),
                        )
                        sums = add_scaled(sums, band, simd.load(chunk, panel + at, _PANEL))
                    for line in range(_BAND):
                        add_to(part, (other + line) * span + column, sums[line])


@inline
def _in_chunk(column: int) -> int:
    return (column & -_PANEL) * _CHUNK + (column & (_PANEL - 1))


@inline
def _band(data: Rows, top: int, stop: int, center: Floats, column: int) -> Any:
    """Eight centered cells of four rows. The last row fills the last band."""
    middle = simd.load(center, column, OCTET)
    return (
        octet(data, top, column) - middle,
        octet(data, min(top + 1, stop - 1), column) - middle,
        octet(data, min(top + 2, stop - 1), column) - middle,
        octet(data, min(top + 3, stop - 1), column) - middle,
    )


@inline
def _dot(data: Rows, top: int, stop: int, center: Floats, pair: Floats, dots: Floats) -> None:
    """Write a band's products with one vector, and then those with the other."""
    zero = simd.full(0, np.float64, OCTET)
    one = other = (zero, zero, zero, zero)
    for column in range(0, width(data), OCTET):
        for line in range(_BAND):
            fetch_cell(data, top + _BAND + line, column)
        band = _band(data, top, stop, center, column)
        one = add_scaled(one, band, simd.load(pair, column, OCTET))
        other = add_scaled(other, band, simd.load(pair, len(center) + column, OCTET))
    for line in range(_BAND):
        dots[line] = simd.total(one[line]) if top + line < stop else 0.0
        dots[_BAND + line] = simd.total(other[line]) if top + line < stop else 0.0


@kernel
def _place(
    start: int, stop: int, data: Rows, center: Floats, vectors: Floats, places: Floats
) -> None:
    dots = scratch(OCTET, np.float64)
    for top in range(start, stop, _BAND):
        for axis in range(0, len(vectors), 2):
            _dot(data, top, stop, center, vectors[axis:], dots)
            for line in range(min(_BAND, stop - top)):
                place = places[np.uint64(top + line)]
                place[np.uint64(axis)] = dots[line]
                if axis + 1 < len(place):
                    place[np.uint64(axis + 1)] = dots[_BAND + line]


@inline
def _add_rows(sums: Floats, at: int, band: Any, dots: Floats, first: int) -> None:
    total = simd.load(sums, at, OCTET)
    for line in range(_BAND):
        total = simd.multiply_add(band[line], peek(dots, first + line), total)
    simd.store(sums, at, total)


@kernel
def _multiply(
    first: int, last: int, data: Rows, size: int, center: Floats, vectors: Floats, parts: Floats
) -> None:
    dots = scratch(OCTET, np.float64)
    for block in range(first, last):
        start, stop = size * block // len(parts), size * (block + 1) // len(parts)
        for top in range(start, stop, _BAND):
            for axis in range(0, len(vectors), 2):
                _dot(data, top, stop, center, vectors[axis:], dots)
                sums = parts[block][axis:]
                for column in range(0, width(data), OCTET):
                    band = _band(data, top, stop, center, column)
                    _add_rows(sums, column, band, dots, 0)
                    _add_rows(sums, len(center) + column, band, dots, _BAND)
