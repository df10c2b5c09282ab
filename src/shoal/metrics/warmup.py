"""Small calls that between them reach every kernel of the measures."""

import numpy as np

from shoal.geometry.backings import make_space
from shoal.geometry.warmup import sample_inputs
from shoal.metrics.cophenetic import cophenetic_correlation
from shoal.metrics.dbcv import dbcv_score
from shoal.metrics.dunn import dunn_score
from shoal.metrics.hopkins import hopkins_statistic
from shoal.metrics.scatter import davies_bouldin_score
from shoal.metrics.silhouette import silhouette_score


def exercise() -> None:
    for X, metric, _ in sample_inputs():
        labels = np.arange(make_space(X, metric).size) % 3
        silhouette_score(X, labels, metric=metric)
        dunn_score(X, labels, metric=metric)
        dbcv_score(X, labels, metric=metric, n_features=2)
    points = [[0.0], [1.0], [3.0]]
    davies_bouldin_score(points, [0, 0, 1])
    hopkins_statistic(points, random_state=0)
    cophenetic_correlation([[0, 1, 1, 2], [2, 3, 2, 3]], points)
