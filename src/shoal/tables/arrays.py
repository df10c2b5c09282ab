"""NumPy's .npy and .npz files, and any matrix as columns."""

import io
import zipfile
from typing import Any

import numpy as np
import polars as pl

from shoal.tables.limits import check_shape
from shoal.tables.names import pick
from shoal.tables.source import reading_as
from shoal.tables.wording import listed, quoted

SIGNATURE = b"\x93NUMPY"
_FAULTS = (ValueError, EOFError, KeyError, zipfile.BadZipFile)


def read_npy(data: bytes, path: str) -> Any:
    with reading_as("a NumPy array", path, *_FAULTS):
        return np.load(io.BytesIO(data), allow_pickle=False)


def read_npz(data: bytes, path: str, wanted: str | None) -> tuple[Any, tuple[str, ...]]:
    """The array that `wanted` names, or else the largest, and a note if there was a choice."""
    with read_npy(data, path) as archive, reading_as("NumPy arrays", path, *_FAULTS):
        if {"format", "shape", "data"} <= set(archive):
            from scipy.sparse import load_npz

            return load_npz(io.BytesIO(data)), ()
        arrays = dict(archive)
    if wanted is not None:
        return arrays[pick(wanted, list(arrays), "array")], ()
    name = max(arrays, key=lambda each: arrays[each].size)
    note = f"Read the array {quoted(name)} of {listed(list(arrays))}. For another, give --sheet."
    return arrays[name], (note,)


def columns_of(array: Any) -> list[pl.Series]:
    """The columns of a dense, sparse or record array."""
    if array.dtype.names and array.ndim == 1:
        return [_series(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2) or array.dtype.names:
        raise ValueError(
            f"The array has the shape {array.shape}. Reshape it to one row for each point."
        )
    array = array[:, None] if array.ndim == 1 else array
    check_shape(*array.shape)
    dense = np.asfortranarray(array) if isinstance(array, np.ndarray) else array.toarray(order="F")
    if dense.dtype == bool:
        dense = dense.view(np.uint8)
    return [_series(f"column_{j + 1}", column) for j, column in enumerate(dense.T)]


def _series(name: str, values: Any) -> pl.Series:
    if values.dtype.kind in "cV":
        raise ValueError(f"The array holds {values.dtype} values. Save real numbers instead.")
    if values.dtype.kind == "S":
        return pl.Series(name, np.char.decode(values, errors="replace"))
    # polars knows neither the other byte order, nor long doubles, nor every unit of time.
    known = {"M": "M8[us]", "m": "m8[us]", "f": "f4" if values.itemsize <= 4 else "f8"}
    dtype = known.get(values.dtype.kind, values.dtype.newbyteorder("="))
    return pl.Series(name, np.ascontiguousarray(values, dtype))
