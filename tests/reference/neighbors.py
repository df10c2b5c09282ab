"""The nearest neighbors, by sorting each row of the distances."""

import numpy as np


def naive_nearest(distances, k, members, radius, ranks):
    rows, found = np.full((len(distances), k), -1), np.full((len(distances), k), np.inf)
    for line, row in enumerate(distances):
        allowed = np.flatnonzero(members & (row <= radius) & np.isfinite(row))
        best = allowed[np.lexsort((ranks[allowed], row[allowed]))][:k]
        rows[line, : len(best)], found[line, : len(best)] = best, row[best]
    return rows, found
