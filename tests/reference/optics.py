import numpy as np


def snapped(values):
    with np.errstate(over="ignore"):
        return np.where((values > 1e-6) & (values < 1e290), np.around(values, 15), values)


def optics_order(distances, min_samples, max_eps=np.inf):
    """The order, and by row the reachability, the predecessor and the core distance."""
    n = len(distances)
    cores = np.sort(distances)[:, min_samples - 1]
    cores = snapped(np.where(cores > max_eps, np.inf, cores))
    order, reachability, predecessor = [], np.full(n, np.inf), np.full(n, -1)
    waiting = np.ones(n, bool)
    while waiting.any():
        row = np.flatnonzero(waiting)[reachability[waiting].argmin()]
        order.append(row)
        waiting[row] = False
        offers = snapped(np.maximum(distances[row], cores[row]))
        better = waiting & (distances[row] <= max_eps) & (offers < reachability)
        reachability[better], predecessor[better] = offers[better], row
    return np.array(order), reachability, predecessor, cores
