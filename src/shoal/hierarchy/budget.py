"""How many distances a linkage of points may hold at once."""

_LEAST_CELLS = 18_000_000
_CELLS_PER_POINT = 300
_MOST_CELLS = 2**26


def cell_budget(n_points: int) -> int:
    """144 MB up to 60,000 points, and from there in proportion, up to 537 MB."""
    return min(max(_LEAST_CELLS, _CELLS_PER_POINT * n_points), _MOST_CELLS)


def center_bytes(n_points: int, n_columns: int) -> int:
    """For dense points, their offsets to the centers and the index of those."""
    return 32 * n_points * n_columns


def pairs_fit(n_clusters: int, n_points: int) -> bool:
    return n_clusters * (n_clusters - 1) // 2 <= cell_budget(n_points)
