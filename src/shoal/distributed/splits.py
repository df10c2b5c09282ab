"""A tree of cuts that parts space, and sends each point to its owner and to the halos it is in."""

import math
from typing import NamedTuple

import numpy as np

from shoal.centers.means.forms import unit_vectors
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.geometry import formulas, sphere
from shoal.geometry.metric import Metric, metric_names
from shoal.geometry.tree.gauge import Gauge, reach_of


class Splits(NamedTuple):
    """For each node, from the root at 0. A child below 0 is the partition `~child`."""

    axes: Indexes
    cuts: Floats  # Lesser coordinates belong to the first child
    children: Indexes
    margin: float  # The width of a halo

    @property
    def n_parts(self) -> int:
        return len(self.axes) + 1


def formula_of(metric: Metric) -> formulas.Formula:
    if not _can_cut(metric):
        names = ", ".join(name for name in metric_names() if _can_cut(Metric(name)))
        raise ValueError(
            f"A distributed run parts space by coordinates, so metric must be one of {names}, "
            f"without weights; got {metric.name!r}"
        )
    assert metric.formula is not None
    return metric.formula


def _can_cut(metric: Metric) -> bool:
    return metric.formula is not None and metric.formula.code != formulas.JACCARD


def coordinates_of(points: Reals, metric: Metric) -> Floats:
    """The axes that are cut. Places are unit vectors, which have no date line and no poles."""
    rows, code = metric.prepare(points), formula_of(metric).code
    if code == formulas.GREAT_CIRCLE:
        rows = sphere.unit_vectors(rows)
    elif code == formulas.COSINE:
        rows = unit_vectors(rows, "cosine")
    return frozen(rows, np.float64)


def axis_reach(metric: Metric, eps: float, n_columns: int) -> float:
    """A gap on one axis that no two points within eps exceed, however their distance rounds."""
    formula = formula_of(metric)
    if formula.code == formulas.HAMMING:
        return 0.0 if eps < 1 / n_columns else math.inf
    slack = {formulas.COSINE: math.sqrt(cosine_error(n_columns)), formulas.GREAT_CIRCLE: 1e-12}
    band = 1.0, 1 + 1e-9, slack.get(formula.code, 1e-150)
    gauge = Gauge(formula, formulas.SQUARED_EUCLIDEAN, n_columns, False, *band)
    return math.sqrt(reach_of(gauge, eps).outer)


def cosine_error(n_columns: int) -> float:
    """More than rounding can add to a cosine distance, or to the square of its chord."""
    return (n_columns + 16) * 2.0**-48


def route(splits: Splits, coordinates: Floats) -> list[tuple[Indexes, Indexes]]:
    """For each partition, the rows that it owns and the rows in its halo."""
    size = len(coordinates)
    halos = [np.empty(0, np.intp)] * splits.n_parts
    if splits.n_parts == 1 or not size:
        return [(np.arange(size), halo) for halo in halos]
    owners, is_near = np.empty(size, np.int32), np.empty(size, bool)
    _find_owners(coordinates, splits, owners, is_near)
    waiting = [(0, np.flatnonzero(is_near))]
    while waiting:
        node, rows = waiting.pop()
        if node < 0:
            halos[~node] = rows[owners[rows] != ~node]
            continue
        values, cut = coordinates[rows, splits.axes[node]], splits.cuts[node]
        sides = rows[values <= cut + splits.margin], rows[values >= cut - splits.margin]
        waiting += zip(splits.children[node], sides, strict=True)
    # NumPy sorts integers of up to 16 bits in linear time.
    order = owners.astype(np.min_scalar_type(splits.n_parts)).argsort(kind="stable")
    ends = np.bincount(owners, minlength=splits.n_parts).cumsum()
    return list(zip(np.split(order, ends[:-1]), halos, strict=True))


@kernel
def _find_owners(coordinates: Floats, splits: Splits, owners: Integers, is_near: Flags) -> None:
    axes, cuts, children, margin = splits
    for row in range(len(owners)):
        node, near = 0, False
        while node >= 0:
            value, cut = coordinates[row, axes[node]], cuts[node]
            near |= (value <= cut + margin) & (value >= cut - margin)
            node = children[node, np.intp(value >= cut)]
        owners[row], is_near[row] = ~node, near
