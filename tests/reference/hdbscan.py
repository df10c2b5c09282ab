import numpy as np
from scipy.sparse.csgraph import connected_components


def mutual_reachability(distances, min_samples, alpha=1):
    cores = np.sort(distances)[:, min_samples - 1]
    return np.maximum(distances / alpha, np.maximum.outer(cores, cores))


def spanning_weights(matrix):
    """The sorted weights of a minimum spanning tree, which every such tree shares."""
    lightest, waiting, weights = matrix[0].copy(), np.arange(1, len(matrix)), []
    while len(waiting):
        row = waiting[lightest[waiting].argmin()]
        weights.append(lightest[row])
        lightest, waiting = np.minimum(lightest, matrix[row]), waiting[waiting != row]
    return np.sort(weights)


def hdbscan(distances, min_cluster_size, min_samples, epsilon=0):
    """Labels, probabilities and outlier scores, by removing edges top down."""
    matrix = mutual_reachability(distances, min_samples)
    n, levels = len(matrix), np.unique(spanning_weights(matrix))[::-1]
    exits, deepest = np.zeros(n), np.zeros(n)

    def descend(rows, birth, levels):
        """The best stability below, the (rows, death) of its clusters, and the deepest density."""
        held, stability = rows, 0.0
        for at, level in enumerate(levels):  # noqa: B007 (used after the loop)
            density = 1 / level if level else np.inf
            parts = connected_components(matrix[np.ix_(held, held)] < level)[1]
            large = [
                held[parts == part]
                for part in np.flatnonzero(np.bincount(parts) >= min_cluster_size)
            ]
            staying = large[0] if len(large) == 1 else []
            leaving = np.setdiff1d(held, staying)
            stability += len(leaving) * (density - birth) if len(leaving) else 0
            exits[leaving] = density
            if len(large) != 1:
                break
            held = staying
        below = [descend(part, density, levels[at + 1 :]) for part in large]
        peak = max([density, *(result[2] for result in below)])
        deepest[np.setdiff1d(rows, np.concatenate([[], *large]).astype(int))] = peak
        rival = sum(result[0] for result in below)
        if len(rows) < n and (rival <= stability * (1 + 1e-12) or level < epsilon):
            return max(stability, rival), [(rows, density)], peak
        return rival, [cluster for result in below for cluster in result[1]], peak

    def share(densities, peaks):
        return np.divide(densities, peaks, out=np.ones(len(densities)), where=densities < peaks)

    labels, probabilities = np.full(n, -1), np.zeros(n)
    clusters = sorted(descend(np.arange(n), 0.0, levels)[1], key=lambda cluster: cluster[0][0])
    for label, (rows, death) in enumerate(clusters):
        labels[rows], probabilities[rows] = label, share(exits[rows], death)
    return labels, probabilities, 1 - share(exits, deepest)
