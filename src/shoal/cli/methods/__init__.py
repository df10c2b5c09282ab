"""The methods of `shoal cluster`. A new one needs a function and an entry in METHODS.

This file imports nothing heavy, and a method's module is imported when it runs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from shoal.cli.input_options import Input
from shoal.cli.options import Settings, flag, given

if TYPE_CHECKING:
    from shoal.cli.job import Job
    from shoal.cli.methods.clustering import Clustering

LINKAGES = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
# Settings that are distances: they take a unit for places, and turn automatic scaling off.
LENGTHS = ("eps", "height", "bandwidth", "cell_size")


@dataclass(frozen=True)
class Method:
    place: str  # "module:function", in this package
    accepts: tuple[str, ...]  # Fields of `Settings`, and "weight"
    metrics: tuple[str, ...] = ()  # The only ones that it works under, if it is particular

    def require_metric(self, name: str, job: "Job") -> None:
        if self.metrics and job.data.metric not in self.metrics:
            used = "given distances" if job.data.metric == "precomputed" else job.data.metric
            raise ValueError(
                f"--method {name} works under --metric {' or '.join(self.metrics)}, but this run "
                f"has {used}. Give that, or a method for any metric: kmedoids, average, hdbscan."
            )

    def run(self, name: str, job: "Job", settings: Settings) -> "Clustering":
        self.require_metric(name, job)
        if job.data.weights is not None and "weight" not in self.accepts:
            raise ValueError(f"The file weighs its rows, which --method {name} cannot do.")
        module, _, function = self.place.partition(":")
        found: Clustering = getattr(import_module(f"{__name__}.{module}"), function)(
            name, job, settings
        )
        return found


_IN_SPACE = ("euclidean", "geographic")
METHODS = {
    "auto": Method("auto:auto", ("k", "weight")),
    "dbscan": Method("density:dbscan", ("eps", "min_samples", "weight")),
    "hdbscan": Method("density:hdbscan", ("min_cluster_size", "min_samples", "weight")),
    "optics": Method("density:optics", ("eps", "min_cluster_size", "min_samples")),
    "denclue": Method("kernel_density:denclue", ("bandwidth", "weight"), _IN_SPACE),
    "grid": Method("kernel_density:grid", ("cell_size", "min_samples", "weight"), _IN_SPACE),
    "kmeans": Method("centers:kmeans", ("k", "weight"), ("euclidean", "cosine", "geographic")),
    "kmedians": Method("centers:kmedians", ("k", "weight"), ("manhattan",)),
    "kmedoids": Method("centers:kmedoids", ("k", "weight")),
    "gmm": Method("centers:gmm", ("k", "weight"), ("euclidean",)),
    **{name: Method("linkage:linkage", ("k", "height")) for name in LINKAGES},
}
_IMPLIED = {
    "eps": "dbscan",
    "min_cluster_size": "hdbscan",
    "height": "average",
    "bandwidth": "denclue",
    "cell_size": "grid",
    "min_samples": "dbscan",
}


def implied_method(settings: Settings) -> str:
    """The method that the settings point to, where none is named."""
    return next((name for each, name in _IMPLIED.items() if each in given(settings)), "auto")


def find_method(name: str, settings: Settings, source: Input) -> Method:
    if name not in METHODS:
        raise ValueError(f'--method must be one of {", ".join(METHODS)}; got "{name}".')
    method = METHODS[name]
    asked = [*given(settings), *["weight"] * (source.weight is not None)]
    if unused := [flag(each) for each in asked if each not in method.accepts]:
        raise ValueError(
            f"--method {name} has no use for {', '.join(unused)}. "
            f"It takes {', '.join(map(flag, method.accepts))}."
        )
    return method


def gives_length(settings: Settings, *names: str) -> bool:
    return any(getattr(settings, name, None) not in (None, "auto") for name in names or LENGTHS)


def as_typed(parameters: Mapping[str, float], unit: str, spec: str = "") -> dict[str, str]:
    """Settings as options. With no format `spec`, they read back to the same bits."""
    return {
        name: format(value, spec).removesuffix(".0") + unit if name in LENGTHS else str(value)
        for name, value in parameters.items()
    }
