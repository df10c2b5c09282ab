"""Which rows have what a metric needs, and their points under it."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.engine.arrays import Floats
from shoal.tables.choose import Request as Request
from shoal.tables.numbers import categories
from shoal.tables.places import check_degrees
from shoal.tables.prepared import Prepared, kept
from shoal.tables.scaling import Scaling
from shoal.tables.table import Table
from shoal.tables.wording import counted, listed


def usable_rows(
    table: Table,
    by_name: dict[str, Floats],
    coded: frozenset[str],
    metric: str,
    weight: dict[str, Floats],
    notes: list[str],
) -> Prepared:
    """The rows that have what the metric needs, as yet unscaled."""
    columns, notes = list(by_name), [*table.notes, *notes]
    if metric == "geographic":
        check_degrees(table, columns)
    if any(table.numbers(name).mark == "," for name in columns) and not table.decimal.is_certain:
        notes.append("Commas in numbers are decimal marks. If not, give --decimal point.")
    # Column by column in memory, which makes their statistics quick.
    values = np.stack(list(by_name.values())).T
    if metric == "gower":
        present = {name: ~np.isinf(each) for name, each in by_name.items()}
        present["all columns at once"] = np.logical_or.reduce(~np.isnan(values), axis=1)
        present["too many columns to compare"] = _comparable(~np.isnan(values))
    else:
        present = {name: np.isfinite(each) for name, each in by_name.items()}
    usable = _complete_rows(present | {name: np.isfinite(w) for name, w in weight.items()}, notes)
    values = values if usable.all() else values.T.compress(usable, axis=1).T
    weights = kept(next(iter(weight.values()), None), usable)
    data = Prepared(table, usable, values, values, metric, weights, None, columns)
    return replace(data, notes=tuple(notes), category_columns=coded)


def _comparable(filled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of two rows with no column in common, the emptier one cannot be used."""
    counts, comparable = filled.sum(axis=1), np.ones(len(filled), bool)
    # Two rows that each fill over half of the columns must share one.
    thin = np.flatnonzero((counts > 0) & (2 * counts <= filled.shape[1]))
    if len(thin) and not filled.all(axis=0).any():
        others = np.unique(filled, axis=0)
        other_counts = others.sum(axis=1)
        patterns, places = np.unique(filled[thin], axis=0, return_inverse=True)
        fits = [others[other_counts >= each.sum()][:, each].any(axis=1).all() for each in patterns]
        comparable[thin] = np.array(fits)[places]
    return comparable


def with_points(data: Prepared, scaling: Scaling) -> Prepared:
    if data.metric == "gower":
        columns = {
            name: categories(data.table.cells(name)).filter(data.usable)
            if name in data.category_columns
            else pl.Series(values, nan_to_null=True)
            for name, values in zip(data.columns, data.values.T, strict=True)
        }
        return replace(data, points=pl.DataFrame(columns))
    notes, points = list(data.notes), np.ascontiguousarray(scaling.apply(data.values))
    data = replace(data, values=points) if scaling.name == "none" else data
    if (directed := _rows_with_a_direction(points, data.metric, notes)) is not None:
        usable = data.usable.copy()
        usable[data.usable] = directed
        points, values = points[directed], data.values[directed]
        data = replace(data, usable=usable, values=values, weights=kept(data.weights, directed))
    return replace(data, points=points, scaling=scaling, notes=tuple(notes))


def _complete_rows(finite: dict[str, NDArray[np.bool_]], notes: list[str]) -> NDArray[np.bool_]:
    usable: NDArray[np.bool_] = np.logical_and.reduce(list(finite.values()))
    if not usable.all():
        gaps = sorted(((np.sum(~ok), name) for name, ok in finite.items()), reverse=True)
        where = listed([f"{name} ({count:,})" for count, name in gaps if count], 5)
        if not usable.any():
            raise ValueError(
                f"Every row has a missing or infinite value, in {where}. "
                "Leave the emptiest columns out with --ignore or --columns."
            )
        rows = counted(np.sum(~usable).item(), "row")
        notes.append(f"{rows} not used, for missing or infinite values in {where}.")
    return usable


def _rows_with_a_direction(
    points: Floats, metric: str, notes: list[str]
) -> NDArray[np.bool_] | None:
    """The rows for which an angle is defined, or None if it is for all."""
    if metric not in ("cosine", "correlation"):
        return None
    directed: NDArray[np.bool_] = (points != (0 if metric == "cosine" else points[:, :1])).any(1)
    fault = f"{metric} distance is undefined where all values are " + (
        "zero" if metric == "cosine" else "equal"
    )
    if not directed.any():
        raise ValueError(f"No row can be used: {fault}. Choose another --metric.")
    if directed.all():
        return None
    notes.append(f"{counted(np.sum(~directed).item(), 'row')} not used: {fault}.")
    return directed
