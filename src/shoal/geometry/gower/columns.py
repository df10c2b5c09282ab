"""What is learned of each column, and how a table becomes numbers by it.

A description is a dict of plain values, so that a fitted model can be saved. Coding turns only
text into numbers, so an array that is already coded passes through unchanged.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.geometry.checks import as_positive
from shoal.geometry.gower.cells import Cells

KINDS = ("interval", "ratio", "ordinal", "nominal", "symmetric", "asymmetric")
Description = dict[str, Any]


def describe(columns: list[Cells], kinds: Any = None, weights: Any = None) -> list[Description]:
    chosen = _by_column(kinds, columns, "kinds")
    shares = [1.0 if share is None else share for share in _by_column(weights, columns, "weights")]
    described = [_describe(*each) for each in zip(columns, chosen, shares, strict=True)]
    if not any(column["weight"] for column in described):
        raise ValueError("The weights of Gower's distance are all zero")
    return described


def coded(columns: list[Cells], described: Sequence[Description], is_frame: bool) -> Floats:
    """The table with each text replaced by its place among the levels, or -1 if it is new."""
    names = [column["name"] for column in described]
    if len(columns) != len(names):
        raise ValueError(f"X has {len(columns)} columns, but the fitted data had {len(names)}")
    if is_frame and set(names) == {cells.name for cells in columns}:
        columns = sorted(columns, key=lambda cells: names.index(cells.name))
    table = np.empty((len(columns[0].values), len(columns)))
    for at, (cells, column) in enumerate(zip(columns, described, strict=True)):
        table[:, at] = _coded(cells, column, is_frame)
    return table


def measured(table: Floats, described: Sequence[Description]) -> Floats:
    """A coded table as the values whose gaps count, one column in each row."""
    return np.array([_measured(*each) for each in zip(table.T, described, strict=True)])


def _by_column(choice: Any, columns: list[Cells], what: str) -> list[Any]:
    if isinstance(choice, Mapping):
        names = [cells.name for cells in columns]
        if unknown := [name for name in choice if name not in names]:
            raise ValueError(f"{what} names {unknown[0]!r}, but the columns are {names}")
        return [choice.get(name) for name in names]
    if choice is not None and (isinstance(choice, str) or len(choice) != len(columns)):
        raise ValueError(f"{what} must be a dict by column, or a list of {len(columns)}")
    return [None] * len(columns) if choice is None else list(choice)


def _describe(cells: Cells, kind: Any, weight: float) -> Description:
    name, levels = cells.name, cells.levels
    if kind is not None and not isinstance(kind, str):
        kind, levels = "ordinal", [str(level) if cells.is_text else float(level) for level in kind]  # type: ignore[misc]
    kind = kind or cells.kind
    if kind not in KINDS:
        raise ValueError(f"The kind of column {name!r} must be one of {KINDS}, got {kind!r}")
    if cells.is_text and levels is None and kind != "nominal" and kind != "symmetric":
        raise ValueError(
            f"Column {name!r} holds text, which cannot be {kind}: give its levels in order as its "
            "kind, or convert it to numbers or booleans"
        )
    if levels is None and (cells.is_text or kind == "ordinal"):
        levels = sorted({value for value in cells.values.tolist() if value == value} - {None})
    weight = as_positive(weight, f"The weight of column {name!r}", allow_zero=True)
    column = {"name": name, "kind": kind, "weight": weight, "levels": levels, "span": 0.0}
    column["is_text"] = cells.is_text
    values = _measured(_coded(cells, column, True), column)
    values = values[~np.isnan(values)]
    if kind == "symmetric" and len(np.unique(values)) > 2:
        raise ValueError(f"Column {name!r} is to be binary, but has more than two values")
    if len(values) and kind in ("interval", "ratio", "ordinal"):
        column["span"] = float(np.ptp(values))
    return column


def _coded(cells: Cells, column: Description, is_frame: bool) -> Floats:
    values, kind = cells.values, column["kind"]
    if cells.is_text != column["is_text"] and (cells.is_text or is_frame):
        is_empty = all(value is None or value != value for value in values.tolist())
        if is_empty:
            return np.full(len(values), np.nan)
        held = "text" if column["is_text"] else "numbers"
        raise ValueError(f"Column {cells.name!r} held {held} in the fitted data, but does not now")
    if cells.is_text:
        places = {None: np.nan} | {level: at for at, level in enumerate(column["levels"])}
        values = np.array([places.get(value, -1) for value in values], float)
    faults = {
        "is infinite": np.isinf(values),
        "is not one of its levels": cells.is_text and kind == "ordinal" and values < 0,
        "is not above 0, as a ratio must be": kind == "ratio" and values <= 0,
        "is neither 0 nor 1": kind == "asymmetric" and np.abs(np.abs(values - 0.5) - 0.5) > 0,
    }
    for fault, is_faulty in faults.items():
        if np.any(is_faulty):
            row = int(np.argmax(is_faulty))
            raise ValueError(f"{cells.values[row]} at row {row}, column {cells.name!r} {fault}")
    return np.asarray(values)


def _measured(values: Floats, column: Description) -> Floats:
    if column["kind"] == "ratio":
        return np.log(values)
    if column["kind"] == "ordinal" and not column["is_text"] and column["levels"]:
        order = np.argsort(column["levels"])
        places = np.interp(values, np.array(column["levels"])[order], order)
        return np.where(np.isnan(values), np.nan, places)
    return values
