"""Put columns on a common scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shoal.engine.arrays import Floats
from shoal.tables.units import unit_in_name

_AXES = {"x", "y", "z", "easting", "northing"}
# Names such as x, y or v1, v2 only hint at a shared unit, so the spreads must agree too.
_MOST_SPREAD_RATIO = 10


@dataclass(frozen=True)
class Scaling:
    """`(values - offset) / spread`, column by column."""

    name: str
    offset: Floats | float = 0.0
    spread: Floats | float = 1.0

    def apply(self, values: Floats) -> Floats:
        return values if self.name == "none" else (values - self.offset) / self.spread


def fit_scaling(name: str, values: Floats, weights: Floats | None = None) -> Scaling:
    if name == "none":
        return Scaling(name)
    if name == "minmax":
        offset, spread = values.min(axis=0), np.ptp(values, axis=0)
    else:
        offset, spread = _mean_and_deviation(values, weights)
    if name == "robust":
        # The one quantile rule under which a weight of 2 equals two copies of the row.
        low, offset, high = np.quantile(
            values, [0.25, 0.5, 0.75], axis=0, weights=weights, method="inverted_cdf"
        )
        spread = np.where(high > low, high - low, spread)
    return Scaling(name, offset, np.where(spread > 0, spread, 1.0))


def share_a_unit(names: Sequence[str], cell_units: Sequence[str], values: Floats) -> bool:
    units = {unit or unit_in_name(name) for name, unit in zip(names, cell_units, strict=True)}
    if units != {""}:
        return len(units) == 1
    stems = {re.sub(r"\d+$", "", name.casefold()) for name in names}
    if len(stems) > 1 and not stems <= _AXES:
        return False
    deviation = _mean_and_deviation(values, None)[1]
    return bool(deviation.max() <= _MOST_SPREAD_RATIO * deviation.min())


def _mean_and_deviation(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    mean, deviation = np.empty((2, values.shape[1]))
    for j, column in enumerate(values.T):
        # In units of a power of two near the largest value, so that no square overflows.
        unit = np.ldexp(0.5, np.frexp(max(column.max(), -column.min()))[1])
        small = column / unit
        center = np.average(small, weights=weights)
        small -= center
        variance = np.average(np.square(small, out=small), weights=weights)
        mean[j], deviation[j] = center * unit, np.sqrt(variance) * unit
    return mean, deviation
