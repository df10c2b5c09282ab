"""Sets of rows or cells, as lines of bits."""

from shoal.engine.arrays import Indexes, Integers
from shoal.engine.kernel import inline
from shoal.engine.scalar import peek


@inline
def intersect(sets: Integers, lines: Indexes, shared: Integers) -> None:
    """The members of all these lines, in as many words as `shared` has."""
    shared[:] = -1
    for line in lines:
        for word in range(len(shared)):
            shared[word] &= peek(sets, line * sets.shape[1] + word)
