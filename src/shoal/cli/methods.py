"""The methods of `shoal cluster`. A new one needs a function here and an entry in METHODS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shoal.cli.options import Settings, flag, given

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from shoal.cli.job import Job
    from shoal.tables.write import NewColumn

DEFAULT_MIN_SAMPLES = 5
# Settings that are distances: they take a unit for places, and turn automatic scaling off.
LENGTHS = ("eps",)


@dataclass(frozen=True)
class Clustering:
    labels: "NDArray[np.intp]"
    parameters: Mapping[str, float]  # Every setting as it was used, by its name in `Settings`.
    columns: Mapping[str, "NewColumn"] = field(default_factory=dict)  # Beside `cluster`.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    accepts: tuple[str, ...]  # Fields of `Settings`.
    run: Callable[["Job", Settings], Clustering]


def _dbscan(job: "Job", settings: Settings) -> Clustering:
    from shoal.density.dbscan import fit_dbscan
    from shoal.tables.write import Coded

    radius = job.length(str(settings.eps), "--eps") if gives_length(settings, "eps") else None
    min_samples = settings.min_samples or DEFAULT_MIN_SAMPLES
    if radius is None:
        check_enough_rows(job, min_samples)
    found = fit_dbscan(job.data.points, radius or "auto", min_samples=min_samples, **job.search)
    types = Coded((found.labels >= 0).astype("u1") + found.is_core, ("noise", "border", "core"))
    notes = []
    if radius is None:
        notes.append("eps was chosen from the data. `shoal eps` shows the choice; --eps sets it.")
    if found.n_clusters == 0:
        notes.append("No row has enough neighbors. Raise --eps or lower --min-samples.")
    parameters = {"eps": float(found.eps), "min_samples": min_samples}
    return Clustering(found.labels, parameters, {"point_type": types}, tuple(notes))


def check_enough_rows(job: "Job", min_samples: int) -> None:
    weights = job.data.weights
    n_rows = len(job.data.points) if weights is None else weights.sum()
    if n_rows < min_samples:
        raise ValueError(
            f"No radius can hold {min_samples:,} rows, since the usable rows count as {n_rows:,g} "
            "in all. Lower --min-samples."
        )


METHODS = {"dbscan": Method(accepts=("eps", "min_samples"), run=_dbscan)}


def find_method(name: str, settings: Settings) -> Method:
    if name.lower() not in METHODS:
        raise ValueError(f'--method must be one of {", ".join(METHODS)}; got "{name}".')
    method = METHODS[name.lower()]
    if unused := [flag(each) for each in given(settings) if each not in method.accepts]:
        raise ValueError(
            f"--method {name} has no use for {', '.join(unused)}. "
            f"It takes {', '.join(map(flag, method.accepts))}."
        )
    return method


def gives_length(settings: Settings, name: str) -> bool:
    return getattr(settings, name) not in (None, "auto")


def as_typed(parameters: Mapping[str, float], unit: str, spec: str = "") -> dict[str, str]:
    """Settings as options. With no format `spec`, they read back to the same bits."""
    return {
        name: format(value, spec).removesuffix(".0") + unit if name in LENGTHS else str(value)
        for name, value in parameters.items()
    }
