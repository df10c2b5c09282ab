"""k-medoids by its definition, on a matrix whose rows are points and whose columns are medoids."""

from itertools import combinations

import numpy as np


def cost(distances, medoids, weights=1.0):
    return float((distances[:, list(medoids)].min(axis=1) * weights).sum())


def swap_costs(distances, medoids, weights):
    """The cost after each swap, by medoid dropped and row added."""
    costs = []
    for dropped in range(len(medoids)):
        staying = distances[:, np.delete(medoids, dropped)].min(axis=1, initial=np.inf)
        costs.append(weights @ np.minimum(distances, staying[:, None]))
    return np.array(costs)


def least_cost(distances, k):
    return min(cost(distances, medoids) for medoids in combinations(range(len(distances)), k))
