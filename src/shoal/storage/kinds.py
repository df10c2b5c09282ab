"""Every class that a saved model may hold, under a name that never changes.

A file names kinds, never modules, so classes may move and nothing outside these tables is ever
imported or called. A released name stays, and so do the names of its fields: a new field needs a
default. To add a kind, add a line here and a case in tests/storage/test_kinds.py.
"""

from importlib import import_module
from typing import Any, NamedTuple

from shoal.storage.archive import NewerModelError


class Kind(NamedTuple):
    place: str  # "module:Class", below shoal. Imported only when a file needs it.
    private: tuple[str, ...] = ()  # An estimator's private attributes, beyond the usual

    def load(self) -> Any:
        module, _, name = self.place.partition(":")
        return getattr(import_module(f"shoal.{module}"), name)


# Dataclasses and named tuples. Their fields are stored, and cached properties are not.
RECORDS = {
    "agglomerative_result": Kind("hierarchy.agglomerative:AgglomerativeResult"),
    "auto_result": Kind("auto.result:AutoResult"),
    "auto_rival": Kind("auto.result:Rival"),
    "centers_result": Kind("centers.means.result:CentersResult"),
    "classical_mds_result": Kind("scaling.classical:ClassicalResult"),
    "clique_result": Kind("density.clique.fit:CLIQUEResult"),
    "coclustering_result": Kind("cocluster.result:CoClusteringResult"),
    "costs_by_k": Kind("centers.choose_k:CostsByK"),
    "dbscan_result": Kind("density.dbscan:DBSCANResult"),
    "denclue_result": Kind("density.denclue.fit:DENCLUEResult"),
    "edges": Kind("geometry.spanning:Edges"),
    "grid_result": Kind("density.grid.fit:GridResult"),
    "grouping": Kind("storage.grouping:Grouping"),
    "hdbscan_attachment": Kind("density.hdbscan.attach:Attachment"),
    "hdbscan_result": Kind("density.hdbscan.fit:HDBSCANResult"),
    "hdbscan_tree": Kind("density.hdbscan.condense:ClusterTree"),
    "kernel_density": Kind("density.denclue.fit:KernelDensity"),
    "knn_outliers_result": Kind("outliers.knn:KNNOutliersResult"),
    "lof_result": Kind("outliers.lof:LOFResult"),
    "market_blend": Kind("markets.evidence:Blend"),
    "market_log": Kind("markets.log:Log"),
    "market_model": Kind("markets.model:MarketModel"),
    "mds_result": Kind("scaling.mds:MDSResult"),
    "medoids_result": Kind("centers.medoids.fit:MedoidsResult"),
    "metric": Kind("geometry.metric:Metric"),
    "mixture_result": Kind("centers.mixture.fit:MixtureResult"),
    "nearest_row": Kind("storage.grouping:NearestRow"),
    "optics_result": Kind("density.optics.fit:OPTICSResult"),
    "pair_sample": Kind("scaling.sample:PairSample"),
    "projection": Kind("scaling.projection:Projection"),
    "quota": Kind("geometry.weights:Quota"),
    "reference": Kind("geometry.reference:Reference"),
    "region": Kind("regions.result:Region"),
    "regions_result": Kind("regions.result:RegionsResult"),
}

# Their parameters are stored, with the attributes that end in an underscore and the private ones.
ESTIMATORS = {
    "AgglomerativeClustering": Kind("hierarchy.agglomerative_estimator:AgglomerativeClustering"),
    "AutoCluster": Kind("auto.estimator:AutoCluster"),
    "CLIQUE": Kind("density.clique.estimator:CLIQUE"),
    "ClassicalMDS": Kind("scaling.estimators:ClassicalMDS", ("_input",)),
    "CoClustering": Kind("cocluster.estimator:CoClustering", ("_matrix", "_bound")),
    "DBSCAN": Kind("density.dbscan_estimator:DBSCAN", ("_distances",)),
    "DENCLUE": Kind("density.denclue.estimator:DENCLUE"),
    "GaussianMixture": Kind("centers.mixture.estimator:GaussianMixture"),
    "GridClustering": Kind("density.grid.estimator:GridClustering"),
    "HDBSCAN": Kind("density.hdbscan.estimator:HDBSCAN"),
    "KMeans": Kind("centers.kmeans_estimators:KMeans"),
    "KMedians": Kind("centers.kmeans_estimators:KMedians"),
    "KMedoids": Kind("centers.medoids.estimator:KMedoids"),
    "KNNOutliers": Kind("outliers.knn_estimator:KNNOutliers"),
    "LocalOutlierFactor": Kind("outliers.lof_estimator:LocalOutlierFactor", ("_data",)),
    "MDS": Kind("scaling.estimators:MDS", ("_input",)),
    "Markets": Kind("markets.estimator:Markets", ("_library",)),
    "OPTICS": Kind("density.optics.estimator:OPTICS"),
    "RegionDiscovery": Kind("regions.estimator:RegionDiscovery"),
}
_USUAL_PRIVATE = ("_result", "_n_features_out", "_sklearn_output_config")


def name_of(value: object, kinds: dict[str, Kind]) -> str | None:
    """The kind of exactly this class. A subclass has code of its own, which a file cannot hold."""
    place = f"{type(value).__module__}:{type(value).__qualname__}"
    return next((name for name, kind in kinds.items() if f"shoal.{kind.place}" == place), None)


def kind_named(name: str, kinds: dict[str, Kind]) -> Kind:
    if name not in kinds:
        raise NewerModelError(f"it holds a kind of model that is unknown here, {name!r}")
    return kinds[name]


def is_state(attribute: str, kind: Kind) -> bool:
    if attribute.startswith("_"):
        return attribute in _USUAL_PRIVATE or attribute in kind.private
    return attribute.endswith("_")
