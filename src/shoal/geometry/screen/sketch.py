"""The three things that a search asks of a sketch. Only the kind in use is compiled."""

import numpy as np

from shoal.engine.by_type import by_type
from shoal.engine.kernel import inline
from shoal.engine.scalar import scratch
from shoal.geometry.screen import products, spread
from shoal.geometry.screen.products import Products
from shoal.geometry.screen.spread import Spread

# (sketch, rows, first, count): take `rows[first : first + count]` of the left side as the panel.
load_panel = by_type({Products: products.load_panel, Spread: spread.load_panel})
# (sketch, columns, first, count, tile): estimate the panel's pairs with as many right rows. Up to
# three more vectors are written, to a multiple of four.
estimate = by_type({Products: products.estimate, Spread: spread.estimate})
# (sketch, row, others, count, distances): the exact distances from a left row to some right ones.
measure = by_type({Products: products.measure, Spread: spread.measure})


@inline
def measured(sketch: Products | Spread, row: int, other: int) -> float:
    others, distances = scratch(1, np.int32), scratch(1, np.float64)
    others[0] = other
    measure(sketch, row, others, np.int64(1), distances)
    return distances[0]  # type: ignore[no-any-return]
