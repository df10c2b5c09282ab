"""The measures by their definitions. D is a matrix of distances."""

from itertools import combinations

import numpy as np


def members(labels):
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def silhouettes(D, labels):
    scores = np.zeros(len(D))
    means = np.column_stack([D[:, rows].mean(axis=1) for rows in members(labels)])
    for cluster, rows in enumerate(members(labels)):
        for row in rows if len(rows) > 1 else []:
            a, b = D[row, rows].sum() / (len(rows) - 1), np.delete(means[row], cluster).min()
            scores[row] = (b - a) / max(a, b) if max(a, b) else 0
    return scores


def dunn(D, labels):
    together = labels[:, None] == labels
    gap, diameter = D[~together].min(), D[together].max()
    return gap / diameter if diameter else np.inf if gap else 0


def prim(weights, ties):
    """The edges of the tree grown from node 0, taking the lowest of tied nodes."""
    outside, edges = np.arange(1, len(weights)), []
    keys, parents = weights[0].copy(), np.zeros(len(weights), int)
    while len(outside):
        node = outside[keys[outside].argmin()]
        edges.append((parents[node], node))
        outside = outside[outside != node]
        is_lower = (weights[node] == keys) & (node < parents) & (ties == "lowest")
        parents[(weights[node] < keys) | is_lower] = node
        keys = np.minimum(keys, weights[node])
    return np.array(edges)


def dbcv(D, labels, dimension, ties="lowest"):
    clusters = [rows for rows in members(labels) if len(rows) > 1 and labels[rows[0]] != -1]
    cores = np.zeros(len(D))
    for rows in clusters:
        for row in rows:
            gaps = D[row, rows][D[row, rows] > 0]
            if len(gaps):
                log_mean = np.logaddexp.reduce(-dimension * np.log(gaps)) - np.log(len(rows) - 1)
                cores[row] = np.exp(-log_mean / dimension)
    reach = np.maximum(D, np.maximum.outer(cores, cores))
    internal, sparseness = [], []
    for rows in clusters:
        edges = rows[prim(reach[np.ix_(rows, rows)], ties)]
        nodes = np.flatnonzero(np.bincount(edges.ravel()) > 1)
        inner = edges[np.isin(edges, nodes).all(axis=1)]
        sparseness.append(reach[tuple((inner if len(inner) else edges).T)].max())
        internal.append(nodes if len(nodes) else rows)
    total = 0
    for at, rows in enumerate(clusters):
        gap = reach[np.ix_(internal[at], np.concatenate(internal[:at] + internal[at + 1 :]))].min()
        total += len(rows) * (gap - sparseness[at]) / (max(gap, sparseness[at]) or 1)
    return total / len(D)


def external(true, predicted):
    """Purity, entropy, F-measure and the pairs' Jaccard coefficient."""
    table = np.array([[np.isin(a, b).sum() for b in members(predicted)] for a in members(true)])
    precision, recall = table / table.sum(axis=0), table / table.sum(axis=1, keepdims=True)
    f1 = 2 * precision * recall / np.where(table, precision + recall, 1)
    first, second = (
        {pair for rows in members(labels) for pair in combinations(rows, 2)}
        for labels in (true, predicted)
    )
    return (
        table.max(axis=0).sum() / len(true),
        -(table * np.log2(np.where(table, precision, 1))).sum() / len(true),
        f1.max(axis=1) @ table.sum(axis=1) / len(true),
        len(first & second) / len(first | second) if first | second else 1,
    )
