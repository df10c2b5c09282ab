"""From a file's cells to the points that a method sees."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.tables import recipe as recipes
from shoal.tables.choose import Request, check_scale, choose_columns, choose_scale, set_aside
from shoal.tables.features import CATEGORY_METRICS, is_text
from shoal.tables.matrix import Matrix, find_named_matrix, read_matrix
from shoal.tables.numbers import category_codes
from shoal.tables.prepared import Prepared, kept
from shoal.tables.read import Sheet
from shoal.tables.scaling import fit_scaling
from shoal.tables.table import Table
from shoal.tables.usable import usable_rows, with_points
from shoal.tables.wording import counted, listed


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
    data = usable_rows(table, by_name, coded, metric, {}, [])
    data = with_points(data, recipes.saved_scaling(recipe["scaling"]))
    left_out = {name: "not in the model" for name in table.names if name not in saved}
    return replace(data, left_out=left_out)


def _prepare_matrix(sheet: Sheet, request: Request) -> Prepared:
    if request.columns or request.metric not in (None, "precomputed"):
        raise ValueError("A matrix of distances has no use for --columns or --metric. Drop them.")
    if not (request.ignore or request.weight or request.truth):
        return _with_distances(sheet.matrix(), request)
    table = sheet.table()
    aside = set_aside(table, request)
    columns = [j for j, name in enumerate(table.names) if name not in aside]
    distances = (
        read_matrix(table.grid.columns(columns), table.decimal).distances if columns else None
    )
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
        kept(weights, usable),
        kept(truth, usable),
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
    data = usable_rows(table, by_name, coded, metric, weight, notes)
    if data.weights is not None and not data.weights.any():
        raise ValueError("Every usable row has a weight of zero. Check --weight.")

    notes = list(data.notes)
    scale = choose_scale(table, columns, data.values, metric, request, notes)
    data = replace(data, notes=tuple(notes), left_out=left_out)
    data = with_points(data, fit_scaling(scale, data.values, data.weights))
    return replace(data, truth=kept(truth_codes(table, request), data.usable))


def _weights(table: Table, request: Request) -> Floats | None:
    if request.weight is None:
        return None
    name = table.find(request.weight, "--weight")
    weights = table.values(name)
    if len(negative := np.flatnonzero(weights < 0)):
        cell = table.describe_cell(name, negative[0])
        raise ValueError(f"{cell} is negative. A weight says how many rows this one stands for.")
    return weights


def truth_codes(table: Table, request: Request) -> Floats | None:
    if request.truth is None:
        return None
    name = table.find(request.truth, "--truth")
    numbers = table.numbers(name)
    # As numbers, 1 and 1.0 are one class.
    return category_codes(table.cells(name)) if len(numbers.strays) else numbers.values
