"""Sizes past which a file is refused, rather than left to exhaust memory."""

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000

# Any gzip file may expand to the allowance. Beyond it, no real table compresses this well.
GZIP_ALLOWANCE = 256 * 2**20
MAX_GZIP_RATIO = 200


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The table has {n_columns:,} columns and about {n_rows:,} rows, past the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Pass an array to the library instead."
        )
