"""Whether unsorted CSR rows repeat a column. Finding out is far quicker than sorting them."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes, Integers, frozen
from shoal.engine.kernel import kernel

_CHEAP_COLUMNS = 2**17


def has_distinct_cells(rows: Any) -> bool:
    """False, too, if the columns are too many to keep a note for each."""
    if rows.shape[1] > _CHEAP_COLUMNS + 16 * rows.nnz:
        return False
    starts, columns = frozen(rows.indptr, np.intp), frozen(rows.indices, np.int32)
    return not _repeats_a_cell(starts, columns, np.full(rows.shape[1], -1, np.int32))


@kernel
def _repeats_a_cell(starts: Indexes, columns: Integers, last_rows: Integers) -> bool:
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            if last_rows[column] == row:
                return True
            last_rows[column] = row
    return False
