"""Tables with categories as coordinates: a column of 0 and 1 for each level.

Any one category parts the rows with a clean gap, which is no news. So each is spread over a cell
that closes its gap, and only what several columns say together can still make a group.
"""

import math
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.checks import is_sparse
from shoal.geometry.gower.columns import measured
from shoal.geometry.space import Space

# Two levels differ in two columns, and are then 1 apart, as the ends of a number's range are.
_LEVEL = math.sqrt(0.5)
# A little over that distance, since cells that only touch at a corner leave a dip.
_CELL = 1.25


def indicators(space: Space, rows: Indexes) -> tuple[Any, Floats] | None:
    """Sparse coordinates and the width of each one's cells, if the metric compares categories."""
    if space.metric.name == "gower":
        described = space.metric.parameters["columns"]
        # Two zeros say nothing there, which no fixed coordinates can show.
        if any(column["kind"] == "asymmetric" for column in described):
            return None
        columns = measured(space.data[rows], described)
        rules = [(column["span"], column["weight"]) for column in described]
    elif space.metric.name == "hamming" and space.metric.formula and not is_sparse(space.data):
        columns = space.data[rows].T.astype(float)
        rules = [(0.0, 1.0)] * len(columns)
    else:
        return None
    from scipy.sparse import hstack

    parts, cells = [], []
    for values, (span, weight) in zip(columns, rules, strict=True):
        part, cell = _of_column(values, span)
        parts.append(part * math.sqrt(weight))
        cells += [cell * math.sqrt(weight)] * part.shape[1]
    return hstack(parts, format="csr"), np.array(cells)


def _of_column(values: Floats, span: float) -> tuple[Any, float]:
    """`span` is the range of a number, and 0 for a category. A missing cell favors no value."""
    from scipy.sparse import csr_array

    known = np.flatnonzero(~np.isnan(values))
    levels, codes = np.unique(values[known], return_inverse=True)
    if not span and len(levels) > 2:
        ones = np.full(len(known), _LEVEL), (known, codes)
        return csr_array(ones, (len(values), len(levels))), _CELL
    places = (values[known] - levels[:1]) / span if span else codes
    column = np.full((len(values), 1), places.mean() if len(known) else 0.0)
    column[known, 0] = places
    return csr_array(column), _CELL * (len(levels) == 2)
