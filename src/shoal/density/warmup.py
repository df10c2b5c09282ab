"""Small calls that between them reach every kernel of the density methods."""

from shoal.density.dbscan import fit_dbscan
from shoal.density.hdbscan.fit import fit_hdbscan
from shoal.density.optics.fit import fit_optics
from shoal.geometry.warmup import sample_inputs


def exercise() -> None:
    for X, metric, queries in sample_inputs():
        fit_dbscan(X, "auto", metric=metric).predict(queries)
        fit_dbscan(X, 1.0, metric=metric)
        fit_optics(X, metric=metric)
        hierarchy = fit_hdbscan(X, metric=metric, cluster_selection_epsilon=0.1)
        hierarchy.predict(queries)
        hierarchy.dbscan_clustering(hierarchy.outlier_scores.max())
