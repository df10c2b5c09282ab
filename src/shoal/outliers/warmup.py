"""Small calls that between them reach every kernel of the outlier detectors."""

from shoal.geometry.warmup import sample_inputs
from shoal.outliers.knn import fit_knn_outliers
from shoal.outliers.lof import fit_lof


def exercise() -> None:
    for X, metric, queries in sample_inputs():
        fit_lof(X, metric=metric).score(queries)
        fit_knn_outliers(X, metric=metric)
