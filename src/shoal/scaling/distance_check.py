"""How far a matrix is from being a metric: asymmetry, and breaches of the triangle inequality."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.engine.threads import threads
from shoal.geometry.checks import first_cell
from shoal.geometry.symmetry import differ, rounding_of
from shoal.scaling.given import Names, as_square, checked_names, names_of

_PANEL = 32


class Cell(NamedTuple):
    row: int
    column: int
    value: float


class Asymmetry(NamedTuple):
    row: int
    column: int
    there: float
    back: float


class Breach(NamedTuple):
    """The way from `row` to `column` is shorter through `via`."""

    row: int
    column: int
    via: int
    direct: float
    detour: float


@dataclass(frozen=True)
class DistanceCheck:
    """Each count is of pairs of points, whichever way round. Printing it gives a report."""

    n_points: int
    n_unknown: int
    n_zero: int
    n_nonzero_diagonal: int  # Of points
    n_invalid: int  # Negative or infinite
    first_invalid: Cell | None
    n_asymmetric: int
    worst_asymmetry: Asymmetry | None
    n_breaches: int | None  # None if they were not looked for
    worst_breach: Breach | None
    names: tuple[str, ...] | None

    @property
    def is_symmetric(self) -> bool:
        return not self.n_asymmetric

    @property
    def is_metric(self) -> bool:
        """Whether the known distances are those of a metric, in which points may coincide."""
        faults = self.n_invalid + self.n_asymmetric + self.n_nonzero_diagonal
        return not faults and self.n_breaches == 0

    def name(self, point: int) -> str:
        return f"row {point}" if self.names is None else self.names[point]

    def findings(self) -> dict[str, str]:
        """A sentence for each kind of fault or oddity that was found."""
        of_all, name, found = f"of {math.comb(self.n_points, 2):,}", self.name, {}
        if cell := self.first_invalid:
            found["invalid"] = (
                f"Negative or infinite pairs: {self.n_invalid:,} {of_all}. The first is "
                f"{name(cell.row)} to {name(cell.column)}, at {cell.value:g}."
            )
        if pair := self.worst_asymmetry:
            found["asymmetric"] = (
                f"Asymmetric pairs: {self.n_asymmetric:,} {of_all}. At worst, {name(pair.row)} to "
                f"{name(pair.column)} is {pair.there:.8g}, but {pair.back:.8g} the other way."
            )
        if breach := self.worst_breach:
            found["breaches"] = (
                f"Pairs that break the triangle inequality: {self.n_breaches:,} {of_all}. "
                f"At worst, {name(breach.row)} to {name(breach.column)} is {breach.direct:.8g}, "
                f"but {breach.detour:.8g} by way of {name(breach.via)}."
            )
        if self.n_nonzero_diagonal:
            found["diagonal"] = f"Diagonal cells other than zero: {self.n_nonzero_diagonal:,}."
        if self.n_unknown:
            found["unknown"] = f"Unknown pairs: {self.n_unknown:,} {of_all}."
        if self.n_zero:
            found["zero"] = f"Pairs at distance zero: {self.n_zero:,} {of_all}."
        return found

    def __str__(self) -> str:
        verdict = "form a metric" if self.is_metric else "do not form a metric"
        if self.n_breaches is None:
            verdict = "were checked, but not against the triangle inequality"
        lead = f"The distances between {self.n_points:,} points {verdict}."
        return "\n".join([lead, *self.findings().values()])


def check_distances(
    D: Any, *, triangles: bool = True, names: Names = None, n_jobs: int | None = None
) -> DistanceCheck:
    """Examine a square or condensed matrix `D`, in which NaN is unknown. Rounding is no fault.

    The triangle inequality is checked for every triple, in cubic time, unless `triangles` is False.
    `names` name the points in the report, by default as a frame does.
    """
    given = as_square(D, "D", 1)
    size = len(given)
    names = names_of(D, "D") if names is None else checked_names(names, size)
    require_memory(40 * size**2, f"Checking {size:,} points", "check a sample of them")
    matrix = np.array(given, np.float64, order="C")
    rounding = rounding_of(given)
    largest = np.max(matrix, where=np.isfinite(matrix), initial=0)
    n_nonzero_diagonal = np.count_nonzero(np.abs(matrix.diagonal()) > rounding * largest)
    np.fill_diagonal(matrix, 0)
    invalid = (matrix < 0) | (matrix == math.inf)
    cell = first_cell(invalid)
    first_invalid = Cell(cell[0], cell[1], float(matrix[cell])) if invalid.any() else None
    n_unknown = _count_pairs(np.isnan(matrix) & np.isnan(matrix.T))
    np.copyto(matrix, matrix.T.copy(), where=np.isnan(matrix))
    matrix[invalid] = math.nan
    asymmetric, worst_asymmetry = differ(given, given.T, largest), None
    if asymmetric.any():
        with np.errstate(invalid="ignore"):
            gaps = np.where(asymmetric, np.abs(np.subtract(given, given.T, dtype=float)), 0)
        row, column = divmod(int(gaps.argmax()), size)
        there, back = float(given[row, column]), float(given[column, row])
        worst_asymmetry = Asymmetry(row, column, there, back)
    with threads(n_jobs):
        n_breaches, worst_breach = _find_breaches(matrix, rounding) if triangles else (None, None)
    return DistanceCheck(
        size,
        n_unknown,
        _count_pairs(matrix == 0),
        int(n_nonzero_diagonal),
        _count_pairs(invalid),
        first_invalid,
        _count_pairs(asymmetric),
        worst_asymmetry,
        n_breaches,
        worst_breach,
        None if names is None else tuple(map(str, names)),
    )


def _count_pairs(cells: Flags) -> int:
    return int(np.count_nonzero(cells | cells.T) - np.count_nonzero(cells.diagonal())) // 2


def _find_breaches(matrix: Floats, rounding: float) -> tuple[int, Breach | None]:
    size = len(matrix)
    excess = np.empty_like(matrix)

    def task(first: int, last: int) -> None:
        panel, detours = np.zeros((2, size, _PANEL))
        for left in range(first * _PANEL, min(last * _PANEL, size), _PANEL):
            direct = matrix[:, left : left + _PANEL]
            panel[:, : direct.shape[1]] = direct
            _shortest_detours(matrix, panel, detours)
            saved = direct - detours[:, : direct.shape[1]]
            excess[:, left : left + _PANEL] = np.where(saved > rounding * direct, saved, 0)

    parallel(task, -(-size // _PANEL), stage="checking triangles")
    row, column = divmod(int(excess.argmax()), size)
    if not excess[row, column]:
        return 0, None
    detours = matrix[row] + matrix[:, column]
    via = int(np.nanargmin(detours))
    worst = Breach(row, column, via, float(matrix[row, column]), float(detours[via]))
    return _count_pairs(excess > 0), worst


@kernel
def _shortest_detours(matrix: Floats, panel: Floats, detours: Floats) -> None:
    """From each row to the panel's columns through any one point. NaN loses each comparison."""
    size = len(matrix)
    for row in range(0, size, 2):
        other = min(row + 1, size - 1)
        best = other_best = simd.full(math.inf, panel, _PANEL)
        for via in range(size):
            onward = simd.load(panel, via * _PANEL, _PANEL)
            best = simd.minimum(onward + peek(matrix, row * size + via), best)
            other_best = simd.minimum(onward + peek(matrix, other * size + via), other_best)
        simd.store(detours, row * _PANEL, best)
        simd.store(detours, other * _PANEL, other_best)
