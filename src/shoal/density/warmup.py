"""Small calls that between them reach every kernel of the density methods."""

from shoal.density.dbscan import fit_dbscan
from shoal.geometry.warmup import sample_inputs


def exercise() -> None:
    for X, metric, queries in sample_inputs():
        fit_dbscan(X, "auto", metric=metric).predict(queries)
        fit_dbscan(X, 1.0, metric=metric)
