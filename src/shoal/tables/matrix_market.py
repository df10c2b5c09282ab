"""Matrix Market files."""

import io
import re
from typing import Any

from shoal.tables import limits
from shoal.tables.source import read_bytes, reading_as

SIGNATURE = b"%%MatrixMarket"
_COMMENTS = re.compile(rb"(?:\s|%.*)*")


def read_matrix_market(path: str) -> Any:
    """The matrix in `path`, gzipped or not, as a SciPy CSR array of float64."""
    from scipy.sparse import csr_array

    return csr_array(parse_matrix_market(read_bytes(path), path), dtype="float64")


def parse_matrix_market(data: bytes, path: str) -> Any:
    """A NumPy array or a SciPy sparse array, as the file has it."""
    from scipy.io import mminfo, mmread

    with reading_as("a Matrix Market file", path, ValueError, OverflowError):
        n_rows, n_columns, n_entries, _, field, _ = mminfo(io.BytesIO(data))
        if not 0 < min(n_rows, n_columns) <= max(n_rows, n_columns) <= limits.MAX_SPARSE_SIDE:
            raise ValueError(
                f"it is {n_rows:,} by {n_columns:,}, and a side must be from 1 to the limit of "
                f"{limits.MAX_SPARSE_SIDE:,}"
            )
        # SciPy makes room for as many entries as the header claims.
        if n_entries > 2 * len(data):
            raise ValueError(f"its header announces {n_entries:,} entries")
        if field == "complex":
            raise ValueError("its entries are complex numbers")
        # SciPy stops at the first character that does not fit, and would read 3,5 as 3.
        body = _COMMENTS.sub(b"", data, count=1)
        for mark in (b",", b".") if field == "integer" else (b",",):
            if (at := body.find(mark)) >= 0:
                line = data.count(b"\n", 0, len(data) - len(body) + at) + 1
                raise ValueError(f'line {line} has "{mark.decode()}" among {field} entries')
        return mmread(io.BytesIO(data + b"\n"), spmatrix=False)
