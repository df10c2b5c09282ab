"""Co-clustering by its definitions, on dense matrices."""

from itertools import product

import numpy as np

# Its best 2 x 2 blocks part rows 0 to 4, and columns 0 to 2, from the rest.
WORKED = np.array(
    [
        [3, 0, 6, 8, 9, 7],
        [2, 3, 4, 12, 8, 10],
        [1, 2, 3, 10, 9, 8],
        [0, 8, 4, 8, 7, 9],
        [2, 4, 3, 11, 9, 10],
        [16, 10, 13, 6, 7, 5],
        [10, 8, 9, 2, 3, 7],
    ]
)


def fitted(A, rows, columns, loss):
    """The matrix that the best blocks stand for."""
    result = np.zeros(A.shape)
    for a, b in product(set(rows), set(columns)):
        cells = np.ix_(rows == a, columns == b)
        block = A[cells]
        if np.isnan(block).all():
            continue
        if loss == "residue":
            result[cells] = block.mean(0) + block.mean(1)[:, None] - block.mean()
        elif loss == "information":
            margins = np.outer(A[rows == a].sum(1), A[:, columns == b].sum(0))
            result[cells] = block.sum() * margins / margins.sum()
        else:
            result[cells] = (np.nanmedian if loss == "absolute" else np.nanmean)(block)
    return result


def cost(A, rows, columns, loss):
    model = fitted(A, rows, columns, loss)
    if loss == "information":
        return np.sum(A[A > 0] * np.log(A[A > 0] / model[A > 0])) / A.sum()
    return np.nansum(np.abs(A - model) ** (1 if loss == "absolute" else 2))


def row_costs(A, rows, columns, loss):
    """Each row's cost in each row cluster, with the blocks held as they are."""
    model = fitted(A, rows, columns, loss)
    patterns = model[np.unique(rows, return_index=True)[1]]
    if loss == "information":
        p, q = A / A.sum(1, keepdims=True), patterns / patterns.sum(1, keepdims=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(p[:, None] > 0, p[:, None] * np.log(p[:, None] / q), 0).sum(2)
    gaps = A[:, None] - patterns
    if loss == "residue":
        for b in set(columns):
            gaps[..., columns == b] -= gaps[..., columns == b].mean(2, keepdims=True)
    return np.nansum(np.abs(gaps) ** (1 if loss == "absolute" else 2), axis=2)


def averagers(size, count):
    """For every partition into at most `count` clusters, the matrix that averages over them."""
    labelings = [[0]]
    for _ in range(size - 1):
        labelings = [[*old, new] for old in labelings for new in range(min(max(old) + 2, count))]
    together = np.array([np.equal.outer(each, each) for each in labelings])
    return together / together.sum(2, keepdims=True)


def least_squared_cost(A, n_rows, n_columns):
    P, Q = averagers(len(A), n_rows), averagers(A.shape[1], n_columns)
    return (((P @ A)[:, None] @ Q - A) ** 2).sum((2, 3)).min()


def plain_bound(A, n_rows, n_columns):
    """Optimal k-means of the row and of the column means, and the trailing singular values."""
    rows, columns = A.mean(1, keepdims=True), A.mean(0, keepdims=True)
    values = np.linalg.svd(A - rows - columns + A.mean(), compute_uv=False)
    return (
        A.shape[1] * least_squared_cost(rows, n_rows, 1)
        + A.shape[0] * least_squared_cost(columns, 1, n_columns)
        + np.sum(values[min(n_rows, n_columns) - 1 :] ** 2)
    )


def regularized(A):
    rows, columns = A.sum(1), A.sum(0)
    return A / np.sqrt(np.outer(rows + rows.mean(), columns + columns.mean()))
