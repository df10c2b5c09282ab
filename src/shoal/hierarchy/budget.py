"""How many distances a linkage of points may hold at once."""

import math

_LEAST_CELLS = 18_000_000
_CELLS_PER_POINT = 300
_MOST_CELLS = 2**26


def cell_budget(n_points: int) -> int:
    """144 MB up to 60,000 points, and from there in proportion, up to 537 MB."""
    return min(max(_LEAST_CELLS, _CELLS_PER_POINT * n_points), _MOST_CELLS)


def center_bytes(n_points: int, n_columns: int) -> int:
    """For dense points, their offsets to the centers and the index of those."""
    return 32 * n_points * n_columns


def most_that_fit(n_points: int) -> int:
    """The most clusters whose pairs are within the budget."""
    return (1 + math.isqrt(1 + 8 * cell_budget(n_points))) // 2


def pairs_fit(n_clusters: int, n_points: int) -> bool:
    return n_clusters <= most_that_fit(n_points)
