"""Agglomeration by the textbook, on a full matrix."""

import itertools

import numpy as np

ON_CENTERS = ("ward", "centroid", "median")


def merged_row(method, x, y, between, a, b, sizes):
    """Lance and Williams: from rows x and y of clusters of sizes a and b, that of their merge."""
    if method in ("single", "complete"):
        return np.minimum(x, y) if method == "single" else np.maximum(x, y)
    if method in ("weighted", "median"):
        a = b = 1
    if method in ("average", "weighted"):
        return (a * x + b * y) / (a + b)
    if method == "ward":
        return np.sqrt(
            ((a + sizes) * x**2 + (b + sizes) * y**2 - sizes * between**2) / (a + b + sizes)
        )
    return np.sqrt((a * x**2 + b * y**2) / (a + b) - a * b * between**2 / (a + b) ** 2)


def assert_valid_tree(Z, distances, method):
    """Each merge joins a closest pair, at its distance. Any way of breaking ties will do."""
    n = len(distances)
    matrix, sizes, lines = np.array(distances, float), np.ones(n), dict(enumerate(range(n)))
    np.fill_diagonal(matrix, np.inf)
    assert Z.shape == (n - 1, 4)
    for step, (left, right, height, size) in enumerate(Z):
        i, j = lines.pop(left), lines.pop(right)
        # The absolute part is the cosine's own rounding.
        for value in (matrix[i, j], matrix.min()):
            assert value == height or abs(value - height) <= 1e-9 * height + 1e-15, step
        row = merged_row(method, matrix[i], matrix[j], matrix[i, j], sizes[i], sizes[j], sizes)
        matrix[i] = matrix[:, i] = row
        matrix[j] = matrix[:, j] = matrix[i, i] = np.inf
        sizes[i] += sizes[j]
        lines[n + step] = i
        assert size == sizes[i]


def labels_after(Z, applied):
    """The clusters, numbered by first row, once the flagged merges are applied."""
    n = len(Z) + 1
    members, labels = [[row] for row in range(n)], np.arange(n)
    for (left, right), is_applied in zip(Z[:, :2].astype(int), applied, strict=True):
        members.append(members[left] + members[right])
        if is_applied:
            labels[members[-1]] = min(members[-1])
    return np.unique(labels, return_inverse=True)[1]


def least_order_cost(Z, distances):
    """The least sum of distances between adjacent leaves, over every way to swap children."""
    orders = [[[row]] for row in range(len(distances))]
    for left, right in Z[:, :2].astype(int):
        pairs = list(itertools.product(orders[left], orders[right]))
        orders.append([a + b for a, b in pairs] + [b + a for a, b in pairs])
    return min(distances[order[:-1], order[1:]].sum() for order in orders[-1])
