"""Brings users' input to the forms that kernels take, or says what is wrong with it."""

import math
import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.engine.arrays import Floats, Reals, frozen
from shoal.geometry.magnitude import largest_size

# Kernels store row numbers in 32 bits.
MOST_ROWS = 2**31 - 256
_PLAIN_TYPES = (np.dtypes.Float64DType, np.dtypes.Float32DType, np.dtypes.Int64DType)


def is_sparse(X: object) -> bool:
    # Nothing is sparse before SciPy is imported, and importing it is slow.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def as_numbers(X: Any, name: str = "X") -> Reals:
    """Any dense container as a read-only C-ordered array: float32 if it is that, else float64.

    Missing and masked cells become NaN.
    """
    if is_sparse(X):
        raise ValueError(f"{name} is sparse, but dense data is required here: use .toarray()")
    if hasattr(X, "columns"):
        X = _frame_values(X, name)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length") from error
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if values.dtype.kind in "mMV":
        raise ValueError(f"{name} must hold numbers, got {values.dtype}: convert it first")
    try:
        numbers = frozen(values, np.float32 if values.dtype == np.float32 else np.float64)
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from error
    if type(X) is not np.ndarray and np.ma.is_masked(X):
        return frozen(np.where(np.ma.getmaskarray(X), np.nan, numbers))
    return numbers


def as_points(X: Any, name: str = "X", *, min_rows: int = 1) -> Reals:
    """A table of finite numbers, one row for each point, in the form of `as_numbers`."""
    points = as_numbers(X, name)
    check_table_shape(points.shape, name, min_rows)
    check_finite(points, name)
    return points


def as_sparse_points(
    X: Any, name: str = "X", *, min_rows: int = 1, may_stay: Callable[[Any], bool] | None = None
) -> Any:
    """A sparse table as float64 CSR with sorted, distinct columns in each row, unless
    `may_stay` accepts their order."""
    from scipy.sparse import csr_array

    check_table_shape(X.shape, name, min_rows)
    rows = csr_array(X)
    if rows.dtype != np.float64:
        # Before repeated entries are summed, which could overflow a narrow type.
        rows = csr_array(
            (as_numbers(rows.data, name).astype(float), rows.indices, rows.indptr), X.shape
        )
    if not rows.has_canonical_format:
        rows = rows.copy()
        if not (may_stay and may_stay(rows)):
            rows.sum_duplicates()
    finite = np.isfinite(rows.data)
    if not finite.all():
        entry = int(finite.argmin())
        raise _not_finite(name, rows.data[entry], stored_cell(rows, entry))
    return rows


def as_queries(X: Any, n_columns: int) -> Any:
    """New points for a fitted model, dense or sparse as they came."""
    queries = as_sparse_points(X) if is_sparse(X) else as_points(X)
    if queries.shape[1] != n_columns:
        raise ValueError(f"X has {queries.shape[1]} columns, but the fitted data had {n_columns}")
    return queries


def densified(points: Any) -> Reals:
    return frozen(points.toarray()) if is_sparse(points) else points


def stored_cell(rows: Any, entry: int) -> tuple[int, int]:
    """The row and column of a CSR matrix's stored entry."""
    return int(np.searchsorted(rows.indptr, entry, side="right")) - 1, int(rows.indices[entry])


def check_table_shape(shape: tuple[int, ...], name: str, min_rows: int) -> None:
    if shape[0] == 0 or (len(shape) == 2 and shape[0] < min_rows):
        raise ValueError(f"{name} has {shape[0]} sample(s), but at least {min_rows} are required")
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be 2-D, with one row for each point, got shape {shape}. Reshape your "
            f"data: {name}.reshape(-1, 1) for one column, {name}.reshape(1, -1) for one point"
        )
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[0] > MOST_ROWS:
        raise ValueError(f"{name} has {shape[0]:,} rows; the limit is {MOST_ROWS:,}")


def is_finite(values: Reals) -> bool:
    return math.isfinite(largest_size(values))


def check_finite(values: Reals, name: str) -> None:
    if not is_finite(values):
        cell = first_cell(~np.isfinite(values))
        raise _not_finite(name, values[cell], cell)


def first_cell(flags: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flags.argmax(), flags.shape)))


def describe_cell(cell: tuple[int, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), cell, strict=False))


def as_weights(
    sample_weight: ArrayLike | None, n_rows: int, *, allow_negative: bool = False
) -> Floats | None:
    """One finite weight for each row. A single number is every row's weight."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = frozen(as_numbers(sample_weight, "sample_weight"), np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must hold one number for each of the {n_rows} rows, "
            f"got shape {weights.shape}"
        )
    check_finite(weights, "sample_weight")
    if not allow_negative and weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {int((weights < 0).argmax())}")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one must be non-zero")
    return weights


def as_integer(value: object, name: str, lowest: int = 1, highest: int | None = None) -> int:
    if isinstance(value, Integral) and lowest <= int(value) <= (
        math.inf if highest is None else highest
    ):
        return int(value)
    span = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest}"
    raise ValueError(f"{name} must be an integer {span}, got {value!r}")


def as_positive(
    value: object, name: str, *, allow_zero: bool = False, allow_infinite: bool = False
) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    if 0 < number < math.inf or (allow_zero and number == 0) or (allow_infinite and number > 0):
        return number
    kind = "a number" if allow_infinite else "a finite number"
    span = "of at least 0" if allow_zero else "above 0"
    raise ValueError(f"{name} must be {kind} {span}, got {value!r}")


def _not_finite(name: str, value: float, cell: tuple[int, ...]) -> ValueError:
    what = "NaN" if math.isnan(value) else "infinity"
    return ValueError(f"{name} holds {what} at {describe_cell(cell)}: drop the row or fill it in")


def _frame_values(X: Any, name: str) -> Any:
    # A pandas frame of plain numbers converts in a tenth of the time as a whole.
    if hasattr(X, "iloc") and all(type(kind) in _PLAIN_TYPES for kind in X.dtypes):
        return X.to_numpy()
    import narwhals as nw

    # Columns are taken by position, since pandas lets their names repeat.
    labels = list(X.columns)
    if hasattr(X, "set_axis"):
        X = X.set_axis(range(len(labels)), axis=1)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return X
    kinds = frame.schema.dtypes()
    dtype = np.float32 if kinds and all(kind == nw.Float32 for kind in kinds) else np.float64
    values = np.empty(frame.shape, dtype, order="F")
    for position, column in enumerate(frame.iter_columns()):
        try:
            if column.dtype.is_temporal():
                raise TypeError(column.dtype)
            values[:, position] = column.to_numpy()
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {labels[position]!r} of {name} holds {column.dtype} values, not only "
                "numbers: drop it or encode it"
            ) from error
    return values
