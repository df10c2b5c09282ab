"""From a frame of any library to a `Log`, and from results back to frames."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats, Integers
from shoal.markets.log import Log, combine_rows

# Columns by name, as arrays or lists.
Columns: TypeAlias = dict[str, Any]
_LIBRARIES = ("polars", "pandas", "pyarrow")


def as_frame(log: Any) -> nw.DataFrame[Any]:
    if isinstance(log, Mapping):
        if len({len(column) for column in log.values()}) > 1:
            raise ValueError("The columns of the log differ in length.")
        return nw.from_dict(dict(log), backend="polars")
    frame = nw.from_native(log, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise ValueError(
            "The log must be a frame, such as pandas' or polars', or a dict of columns; "
            f"got a {type(log).__name__}."
        )
    return frame


def library_of(frame: nw.DataFrame[Any]) -> str:
    return str(frame.implementation)


def make_frame(columns: Columns, library: str) -> Any:
    """A frame of that library, or of polars on a machine that lacks it."""
    backend: Any = library if library in _LIBRARIES and find_spec(library) else "polars"
    data = {name: _plain(values) for name, values in columns.items()}
    return nw.from_dict(data, backend=backend).to_native()


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.copy()
    return list(values) or np.empty(0, str)


def read_log(
    frame: nw.DataFrame[Any],
    advertiser: str,
    keyword: str,
    bid: str | None,
    impressions: str | None,
    clicks: str | None,
) -> Log:
    roles = {"advertiser": advertiser, "keyword": keyword}
    optional = {"bid": bid, "impressions": impressions, "clicks": clicks}
    for role, name in (roles | {k: v for k, v in optional.items() if v is not None}).items():
        if name not in frame.columns:
            raise ValueError(
                f"{role}={name!r} is not a column of the log. "
                f"The columns are {', '.join(map(repr, frame.columns))}."
            )
    if advertiser == keyword:
        raise ValueError(f"advertiser and keyword both name {keyword!r}: give two columns.")
    if not len(frame):
        raise ValueError("The log has no rows.")
    bids, shown, clicked = (
        None if name is None else _amounts(frame.get_column(name)) for name in optional.values()
    )
    if shown is not None and clicked is not None and np.nansum(clicked) > np.nansum(shown):
        raise ValueError(
            f"The log has more clicks ({clicks!r}) than impressions ({impressions!r}) in all. "
            "Are the two columns the other way around?"
        )
    names, codes = zip(*(_coded(frame.get_column(name)) for name in roles.values()), strict=True)
    return combine_rows(names, codes, bids, shown, clicked)


def _coded(column: nw.Series[Any]) -> tuple[NDArray[Any], Integers]:
    """The distinct names in order, and each row's place among them."""
    missing = (
        column.is_null() | ~column.is_finite() if column.dtype.is_float() else column.is_null()
    )
    if missing.any():
        raise ValueError(
            f"Column {column.name!r} has no name at row {missing.arg_true()[0]}: "
            "drop such rows or fill them in."
        )
    if _holds_whole_numbers(column):
        column = column.cast(nw.Int64)
    if not column.dtype.is_integer():
        column = column.cast(nw.String)
    if column.implementation.is_pandas():
        # A few times quicker than the general way.
        codes, index = column.to_native().factorize(sort=True)
        distinct = index.tolist()
    else:
        distinct = column.unique().sort().to_list()
        places = list(range(len(distinct)))
        codes = column.replace_strict(distinct, places, return_dtype=nw.Int32).to_numpy()
    names = np.array(distinct) if column.dtype.is_integer() else np.fromiter(distinct, object)
    return names, codes


def _holds_whole_numbers(column: nw.Series[Any]) -> bool:
    """Whether it is integers in disguise, as pandas makes floats of those that once had a gap."""
    if column.dtype.is_integer() or isinstance(column.item(0), str):
        return False
    return all(
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and value % 1 == 0
        and abs(value) <= 2**53
        for value in column.unique().to_list()
    )


def _amounts(column: nw.Series[Any]) -> Floats:
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean or column.is_null().all()):
        raise ValueError(f"Column {column.name!r} holds {column.dtype}: convert it to numbers.")
    values = np.asarray(column.cast(nw.Float64).to_numpy(), np.float64)
    if len(wrong := np.flatnonzero((values < 0) | np.isinf(values))):
        raise ValueError(
            f"Column {column.name!r} holds {values[wrong[0]]:g} at row {wrong[0]}, but must be "
            "finite and not negative: correct the row or drop it."
        )
    return values
