"""Sizes past which a file is refused, rather than left to exhaust memory."""

from shoal.engine.memory import require_memory

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 100_000_000
MAX_SPARSE_SIDE = 100_000_000
# polars holds a cell of text in 16 bytes, however short, and its number takes 8.
_BYTES_PER_TEXT_CELL = 24

# Any compressed file may expand to the allowance. Beyond it, no real table compresses this well.
EXPANSION_ALLOWANCE = 256 * 2**20
MAX_EXPANSION_RATIO = 200


def most_expanded_bytes(compressed: int) -> int:
    return min(MAX_BYTES, max(EXPANSION_ALLOWANCE, MAX_EXPANSION_RATIO * compressed))


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"{name} is past the limit of {limit // 2**20:,} MiB. Keep only the columns you need, "
            "or pass an array to the library."
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The table has {n_columns:,} columns and about {n_rows:,} rows, past the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Pass an array to the library instead."
        )


def check_text_shape(n_rows: int, n_columns: int) -> None:
    """Also check the memory, since polars ends the process where NumPy would raise an error."""
    check_shape(n_rows, n_columns)
    require_memory(
        _BYTES_PER_TEXT_CELL * n_rows * n_columns,
        f"A table of {n_columns:,} columns and about {n_rows:,} rows",
        "keep only the columns you need, or pass an array to the library",
    )
