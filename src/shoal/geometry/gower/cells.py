"""Reads a table of any kind as columns of numbers or of text."""

from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from shoal.geometry.checks import check_table_shape, is_sparse


class Cells(NamedTuple):
    name: Any
    values: Any  # Floats with NaN for a missing cell, or strings with None
    kind: str  # What the column's type suggests
    levels: list[str] | None = None  # The declared order of its text

    @property
    def is_text(self) -> bool:
        return bool(self.values.dtype == object)


def read_columns(table: Any, min_rows: int = 1) -> list[Cells]:
    if is_sparse(table):
        raise ValueError("Gower's distance needs a dense table: use .toarray()")
    if not hasattr(table, "columns"):
        array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        check_table_shape(array.shape, "X", min_rows)
        return [_from_values(at, values) for at, values in enumerate(array.T)]
    import narwhals as nw

    frame = nw.from_native(table, eager_only=True)
    check_table_shape(frame.shape, "X", min_rows)
    columns = []
    for series in frame.iter_columns():
        if series.dtype.is_numeric():
            columns.append(Cells(series.name, series.cast(nw.Float64).to_numpy(), "interval"))
            continue
        values = np.fromiter(series.to_list(), object, len(series))
        values[series.is_null().to_numpy()] = None
        if isinstance(series.dtype, nw.Enum):
            levels = [str(level) for level in series.dtype.categories]
            columns.append(Cells(series.name, _as_text(values), "ordinal", levels))
        elif series.dtype == nw.Categorical:
            columns.append(Cells(series.name, _as_text(values), "nominal"))
        else:
            columns.append(_from_values(series.name, values))
    return columns


def _from_values(name: Any, values: Any) -> Cells:
    if values.dtype.kind in "biuf":
        return Cells(
            name, values.astype(float), "asymmetric" if values.dtype == bool else "interval"
        )
    items = [None if value != value else value for value in values.tolist()]
    types = set(map(type, items)) - {type(None)}
    if all(issubclass(each, date | timedelta) for each in types):
        items = [None if item is None else _seconds(item) for item in items]
    elif not all(issubclass(each, Real | np.bool_) for each in types):
        return Cells(name, _as_text(items), "nominal")
    is_logical = types and types <= {bool, np.bool_}
    return Cells(name, np.array(items, float), "asymmetric" if is_logical else "interval")


def _as_text(items: Any) -> Any:
    return np.array([None if item is None else str(item) for item in items], object)


def _seconds(time: date | timedelta) -> float:
    if isinstance(time, timedelta):
        return time.total_seconds()
    if isinstance(time, datetime):
        return (time - datetime(1970, 1, 1, tzinfo=time.tzinfo)).total_seconds()
    return (time - date(1970, 1, 1)).total_seconds()
