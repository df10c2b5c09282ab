"""From similarities to distances."""

import math
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from shoal.engine.arrays import Flags, Floats
from shoal.engine.memory import require_memory
from shoal.geometry.checks import first_cell
from shoal.scaling.given import Names, as_square, checked_names, describe_pair, names_of

Conversion = Literal["subtract", "sqrt", "inner", "log", "reciprocal"]
_ROUNDING = 1e-6


def similarities_to_distances(
    S: Any, method: Conversion = "subtract", *, maximum: float | None = None, names: Names = None
) -> Floats:
    """A square matrix of distances with a zero diagonal. NaN stays NaN, and so does asymmetry.

    `S` holds the similarities. With m for `maximum`, the similarity of a thing to itself, the
    `method` "subtract" gives m - s, "sqrt" sqrt(m - s), "log" log(m / s) and "reciprocal" m / s -
    1. "inner" reads S as inner products or covariances, and gives sqrt(s_ii + s_jj - s_ij - s_ji).
    By default m is `full_similarity(S)`. `names` are for errors.
    """
    if method not in get_args(Conversion):
        raise ValueError(f"method must be one of {', '.join(get_args(Conversion))}; got {method!r}")
    square = as_square(S, "S", 1)
    job = f"Converting the similarities of {len(square):,} points"
    require_memory((42 if method == "inner" else 18) * square.size, job, "convert a sample")
    values = np.array(square, np.float64)
    names = names_of(S, "S") if names is None else checked_names(names, len(values))
    _refuse(np.isinf(values), values, names, "which is not finite: correct it, or write NaN")
    if method == "inner":
        if maximum is not None:
            raise ValueError('The "inner" method reads the diagonal, and has no use for maximum')
        own = values.diagonal()[:, None] + values.diagonal()
        gaps, scale = own - (values + values.T), np.abs(own)
        fault = 'too large for an inner product, given the diagonal: use method="subtract"'
    else:
        if not (maximum is None or (isinstance(maximum, Real) and math.isfinite(maximum))):
            raise ValueError(f"maximum must be a finite number or None, got {maximum!r}")
        maximum = full_similarity(values) if maximum is None else maximum
        np.fill_diagonal(values, maximum)
        gaps, scale = maximum - values, np.abs(maximum)
        fault = f"above the maximum of {maximum:g}: raise the maximum"
    _refuse(gaps < -_ROUNDING * scale, values, names, fault)
    distances: Floats = np.maximum(gaps, 0, out=gaps)
    if method in ("log", "reciprocal"):
        _refuse(values <= 0, values, names, f'but "{method}" needs it positive: use "subtract"')
        distances /= values
    if method != "subtract" and method != "reciprocal":
        (np.log1p if method == "log" else np.sqrt)(distances, out=distances)
    return distances


def full_similarity(values: Floats) -> float:
    """The largest value. If the diagonal is blank or zero and all lie from -1 to 1, then 1."""
    largest = float(np.fmax.reduce(values, axis=None))
    if np.nan_to_num(values.diagonal()).any() or (np.abs(values) > 1).any():
        return largest
    return 1.0


def _refuse(wrong: Flags, values: Floats, names: Names, fault: str) -> None:
    if wrong.any():
        row, column = first_cell(wrong)
        raise ValueError(
            f"The similarity at {describe_pair(row, column, names)} is {values[row, column]:g}, "
            f"{fault}"
        )
