"""The linear map under which a weighted, standardized or Mahalanobis distance is a plain one."""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Reals, frozen
from shoal.engine.blas import serial_blas
from shoal.geometry.formulas import MAHALANOBIS, MINKOWSKI, STANDARDIZED, Formula

_WEIGHTS = (1e-100, 1e100)
# Minkowski's terms may already be near the ends of float64's range.
_TERM_WEIGHTS = (1e-30, 1e30)
_LARGEST_ERROR = 1e-4


class LinearMap(NamedTuple):
    scales: Floats
    mixes: Floats | None
    error: float  # Bounds the rounding of the map and of the formula, as a share of a length

    def apply(self, gaps: Reals) -> Floats:
        if self.mixes is None:
            return frozen(gaps * self.scales)
        with serial_blas():
            return frozen(gaps * self.scales @ self.mixes)


def linear_map(formula: Formula, n_columns: int) -> LinearMap | None:
    """None if the metric is too near to singular for the map to be trusted."""
    code, factors = formula.code, formula.factors
    if code == MINKOWSKI and not _are_within(factors, _TERM_WEIGHTS):
        return None
    with np.errstate(divide="ignore", over="ignore", under="ignore"):
        weights = 1 / factors if code == STANDARDIZED else factors
        weights = weights ** (2 / formula.constant) if code == MINKOWSKI else weights
    weights = weights[:: n_columns + 1] if code == MAHALANOBIS else weights
    if not (_are_within(weights, _WEIGHTS) and np.isfinite(factors).all()):
        return None
    scales, error = np.sqrt(weights), (n_columns + 16) * 2.0**-50
    if code != MAHALANOBIS:
        return LinearMap(scales, None, error)
    form = factors.reshape(n_columns, n_columns) / np.outer(scales, scales)
    with serial_blas():
        values, vectors = np.linalg.eigh((form + form.T) / 2)
    error *= np.abs(form).sum() / values[0] if values[0] > 0 else math.inf
    return LinearMap(scales, vectors * np.sqrt(values), error) if error < _LARGEST_ERROR else None


def _are_within(values: Floats, limits: tuple[float, float]) -> bool:
    return bool(limits[0] < values.min() and values.max() < limits[1])
