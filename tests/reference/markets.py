"""The steps of the markets and the recommenders that they must beat, on dense 0/1 matrices."""

import numpy as np


def blocks(A, advertisers, keywords, n_markets):
    places = [*range(n_markets), -1]
    return np.array([[A[advertisers == a][:, keywords == k].sum() for k in places] for a in places])


def vote(A, other, strict, lenient, no_market):
    """Each row's market, from the markets of its columns."""
    chosen = []
    for row in A:
        votes = np.array([row[other == market].sum() for market in range(len(strict.prior))])
        first, second = (
            np.where(
                votes > 0, o.prior + votes * o.inside + (votes.sum() - votes) * o.outside, -np.inf
            )
            for o in (strict, lenient)
        )
        best = first.argmax()
        chosen.append(best if max(first[best], second[best]) >= no_market else -1)
    return chosen


def description_length(A, advertisers, keywords):
    """Up to a constant, under one density for each market and one for all between them."""
    exposure = np.outer(A.sum(axis=1), A.sum(axis=0))
    markets = np.unique(advertisers)
    cells = [np.outer(advertisers == market, keywords == market) for market in markets]
    length = len(markets) * np.log(A.sum() + 1)
    for region in [*cells, ~np.any(cells, axis=0)]:
        if A[region].any():
            length -= A[region].sum() * np.log(A[region].sum() / exposure[region].sum())
    for labels in advertisers, keywords:
        sizes = np.unique(labels, return_counts=True)[1]
        length -= (sizes * np.log(sizes / sizes.sum())).sum()
    return length


def popularity(A, rows):
    return np.tile(A.sum(axis=0), (len(rows), 1))


def item_neighbors(A, rows):
    """The summed cosines between a column and the row's own columns. A may be sparse."""
    unit = A * A.sum(axis=0) ** -0.5
    return (unit.T @ (unit @ A.tocsr()[rows].T).toarray()).T


def three_step_walk(A, rows):
    forward, back = A / A.sum(axis=1)[:, None], (A / A.sum(axis=0)).T
    return (forward.T @ (forward.tocsr()[rows] @ back).T.toarray()).T
