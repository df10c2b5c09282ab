"""From a file's cells to the points that a method sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables import recipe as recipes
from shoal.tables.choose import Request as Request
from shoal.tables.choose import check_scale, choose_columns, choose_scale, set_aside
from shoal.tables.features import CATEGORY_METRICS, is_text
from shoal.tables.matrix import Matrix, find_named_matrix, read_matrix
from shoal.tables.numbers import categories, category_codes
from shoal.tables.places import check_degrees, spherical_means
from shoal.tables.read import Sheet
from shoal.tables.scaling import Scaling, fit_scaling
from shoal.tables.table import Table, UsableRows
from shoal.tables.wording import counted, listed

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Prepared(UsableRows):
    """The usable rows of a table. Every array but `usable` has one entry per usable row."""

    # A float array: the scaled rows, or the matrix of distances. Under gower, a polars frame of
    # Float64 numbers and String categories, with null for a missing cell.
    points: Any
    values: _Floats  # In the user's units, and a category as a code.
    metric: str
    weights: _Floats | None
    truth: _Floats | None  # One code per class, NaN where unknown.
    columns: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    scaling: Scaling = field(default_factory=lambda: Scaling("none"))
    notes: tuple[str, ...] = ()
    category_columns: frozenset[str] = frozenset()

    @cached_property
    def recipe(self) -> recipes.Recipe:
        """Plain JSON values, from which `apply_recipe` repeats this preparation."""
        columns = [
            {"name": name, "categories": recipes.category_list(self.table.cells(name))}
            if name in self.category_columns
            else recipes.describe_numbers(name, values, self.table.numbers(name).unit)
            for name, values in zip(self.columns, self.values.T, strict=False)
        ]
        scaling = recipes.describe_scaling(self.scaling)
        return {"metric": self.metric, "scaling": scaling, "columns": columns}

    def points_of(self, rows: NDArray[np.intp]) -> Any:
        """Some of the usable rows, as a method takes them."""
        if len(rows) == len(self.points):
            return self.points
        return self.points[np.ix_(rows, rows) if self.metric == "precomputed" else rows]

    def only(self, is_kept: NDArray[np.bool_], note: str) -> "Prepared":
        """With fewer usable rows."""
        usable, points = self.usable.copy(), self.points_of(np.flatnonzero(is_kept))
        usable[self.usable] = is_kept
        return replace(
            self,
            usable=usable,
            points=points,
            values=points if self.metric == "precomputed" else self.values[is_kept],
            weights=_keep(self.weights, is_kept),
            truth=_keep(self.truth, is_kept),
            notes=(*self.notes, note),
        )

    def centers(self, labels: NDArray[np.intp]) -> _Floats | None:
        """Each cluster's mean in the user's units, where a mean has a meaning."""
        if self.metric in ("precomputed", "haversine", *CATEGORY_METRICS):
            return None
        groups = labels + 1
        if self.metric == "geographic":
            return spherical_means(self.values, groups)[1:]
        shares = 1 / np.bincount(groups)[groups]
        means = [np.bincount(groups, each * shares)[1:] for each in self.values.T]
        return np.array(means, dtype=np.float64).T


def prepare(sheet: Sheet, request: Request) -> Prepared:
    if request.distances or request.metric == "precomputed":
        return _prepare_matrix(sheet, request)
    if request.columns or request.ignore or request.weight or request.truth or request.metric:
        return _prepare_points(sheet.table(), request)
    matrix = sheet.plain_matrix()
    if matrix is None:
        table = sheet.table()
        if (matrix := find_named_matrix(table)) is None:
            return _prepare_points(table, request)
    note = (
        "The file is symmetric with a zero diagonal, so it was read as distances. "
        "To read its rows as points, give --metric euclidean."
    )
    return _with_distances(matrix, request, (note,))


def apply_recipe(sheet: Sheet, recipe: Mapping[str, Any], *, check_ranges: bool = True) -> Prepared:
    """Prepare new rows exactly as the rows were that `recipe` came from."""
    if not recipe["columns"]:
        raise ValueError(
            "The model was fitted to a matrix of distances, so it has no columns by which to "
            "place new rows. Fit a model to the points themselves."
        )
    table, metric = sheet.table(), recipe["metric"]
    saved = {table.find(each["name"], "The model's columns"): each for each in recipe["columns"]}
    if len(saved) < len(recipe["columns"]):
        needed = listed([each["name"] for each in recipe["columns"]], 30)
        raise ValueError(f"The model needs the columns {needed}. Add those that are missing.")
    coded = frozenset(name for name, each in saved.items() if "categories" in each)
    by_name = {}
    for name, each in saved.items():
        if name in coded:
            by_name[name] = recipes.saved_codes(table.cells(name), each["categories"])
            continue
        by_name[name] = table.values(name)
        if check_ranges:
            recipes.check_range(table, name, each)
    data = _usable_rows(table, by_name, coded, metric, {}, [])
    data = _with_points(data, recipes.saved_scaling(recipe["scaling"]))
    left_out = {name: "not in the model" for name in table.names if name not in saved}
    return replace(data, left_out=left_out)


def _prepare_matrix(sheet: Sheet, request: Request) -> Prepared:
    if request.columns or request.metric not in (None, "precomputed"):
        raise ValueError("A matrix of distances has no use for --columns or --metric. Drop them.")
    if not (request.ignore or request.weight or request.truth):
        return _with_distances(sheet.matrix(), request)
    table = sheet.table()
    aside = set_aside(table, request)
    kept = [j for j, name in enumerate(table.names) if name not in aside]
    distances = read_matrix(table.grid.columns(kept), table.decimal).distances if kept else None
    if distances is None or len(distances) != len(table):
        raise ValueError("--truth, --weight and --ignore need a matrix with one line per point.")
    return _with_distances(Matrix(distances, table), request)


def _with_distances(matrix: Matrix, request: Request, notes: tuple[str, ...] = ()) -> Prepared:
    table, distances = matrix.table, matrix.distances
    check_scale("precomputed", request)
    weights, truth = _weights(table, request), truth_codes(table, request)
    usable = np.ones(len(table), dtype=bool) if weights is None else np.isfinite(weights)
    if not usable.all():
        distances = distances[np.ix_(usable, usable)]
        notes += (f"{counted(np.sum(~usable).item(), 'row')} not used, for lack of a weight.",)
    return Prepared(
        table,
        usable,
        distances,
        distances,
        "precomputed",
        _keep(weights, usable),
        _keep(truth, usable),
        left_out=set_aside(table, request),
        notes=(*table.notes, *notes),
    )


def _prepare_points(table: Table, request: Request) -> Prepared:
    if table.weight not in (None, *set_aside(table, request)) and request.weight is None:
        request = replace(request, weight=table.weight)
        note = f"Rows have the file's own weights. If not wanted, give --ignore {table.weight}."
        table = replace(table, notes=(*table.notes, note))
    columns, left_out, metric, notes = choose_columns(table, request)
    check_scale(metric, request)
    coded = frozenset(
        name
        for name in columns
        if metric in CATEGORY_METRICS and (name in table.declared or is_text(table, name))
    )
    by_name = {
        name: category_codes(table.cells(name)) if name in coded else table.values(name)
        for name in columns
    }
    weights = _weights(table, request)
    weight = {} if weights is None else {str(request.weight): weights}
    data = _usable_rows(table, by_name, coded, metric, weight, notes)
    if data.weights is not None and not data.weights.any():
        raise ValueError("Every usable row has a weight of zero. Check --weight.")

    notes = list(data.notes)
    scale = choose_scale(table, columns, data.values, metric, request, notes)
    data = replace(data, notes=tuple(notes), left_out=left_out)
    data = _with_points(data, fit_scaling(scale, data.values, data.weights))
    return replace(data, truth=_keep(truth_codes(table, request), data.usable))


def _usable_rows(
    table: Table,
    by_name: dict[str, _Floats],
    coded: frozenset[str],
    metric: str,
    weight: dict[str, _Floats],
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
    weights = _keep(next(iter(weight.values()), None), usable)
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


def _with_points(data: Prepared, scaling: Scaling) -> Prepared:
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
        data = replace(data, usable=usable, values=values, weights=_keep(data.weights, directed))
    return replace(data, points=points, scaling=scaling, notes=tuple(notes))


def _weights(table: Table, request: Request) -> _Floats | None:
    if request.weight is None:
        return None
    name = table.find(request.weight, "--weight")
    weights = table.values(name)
    if len(negative := np.flatnonzero(weights < 0)):
        cell = table.describe_cell(name, negative[0])
        raise ValueError(f"{cell} is negative. A weight says how many rows this one stands for.")
    return weights


def truth_codes(table: Table, request: Request) -> _Floats | None:
    if request.truth is None:
        return None
    name = table.find(request.truth, "--truth")
    numbers = table.numbers(name)
    # As numbers, 1 and 1.0 are one class.
    return category_codes(table.cells(name)) if len(numbers.strays) else numbers.values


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
    points: _Floats, metric: str, notes: list[str]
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


def _keep(values: _Floats | None, rows: NDArray[np.bool_]) -> _Floats | None:
    return None if values is None else values[rows]
