"""From a file's cells to the points that a method sees."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shoal.tables.features import is_text, reason_to_leave_out
from shoal.tables.matrix import Matrix, find_named_matrix, read_matrix
from shoal.tables.numbers import category_codes
from shoal.tables.places import check_degrees, find_places, spherical_means
from shoal.tables.read import Sheet
from shoal.tables.scaling import Scaling, fit_scaling, share_a_unit
from shoal.tables.table import Table
from shoal.tables.wording import counted, listed, quoted

_Floats = NDArray[np.float64]
_SPHERICAL = ("geographic", "haversine")
# Scaling destroys the meaning of the first group and changes that of the second.
_NEVER_SCALED = (*_SPHERICAL, "precomputed", "hamming", "jaccard")
_UNSCALED_BY_DEFAULT = (*_NEVER_SCALED, "cosine", "correlation")


@dataclass(frozen=True)
class Request:
    """What the user asked for. None leaves the choice to shoal."""

    columns: str | None = None
    ignore: str | None = None
    metric: str | None = None
    scale: str = "auto"
    weight: str | None = None
    truth: str | None = None
    distances: bool = False
    gives_distance: bool = False  # A radius or a height, which is in the columns' own units.


@dataclass(frozen=True)
class Prepared:
    """The usable rows of a table. Every array but `usable` has one entry per usable row."""

    table: Table
    usable: NDArray[np.bool_]
    points: _Floats  # Scaled, or the matrix of distances.
    values: _Floats  # In the user's units.
    metric: str
    weights: _Floats | None
    truth: _Floats | None  # One code per class, NaN where unknown.
    columns: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    scaling: Scaling = field(default_factory=lambda: Scaling("none"))
    notes: tuple[str, ...] = ()

    def centers(self, labels: NDArray[np.intp]) -> _Floats | None:
        """Each cluster's mean in the user's units, where a mean has a meaning."""
        if self.metric in ("precomputed", "hamming", "haversine"):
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


def _prepare_matrix(sheet: Sheet, request: Request) -> Prepared:
    if request.columns or request.metric not in (None, "precomputed"):
        raise ValueError("A matrix of distances has no use for --columns or --metric. Drop them.")
    if not (request.ignore or request.weight or request.truth):
        return _with_distances(sheet.matrix(), request)
    table = sheet.table()
    aside = _set_aside(table, request)
    kept = [j for j, name in enumerate(table.names) if name not in aside]
    distances = read_matrix(table.grid.columns(kept), table.decimal).distances if kept else None
    if distances is None or len(distances) != len(table):
        raise ValueError("--truth, --weight and --ignore need a matrix with one line per point.")
    return _with_distances(Matrix(distances, table), request)


def _with_distances(matrix: Matrix, request: Request, notes: tuple[str, ...] = ()) -> Prepared:
    table, distances = matrix.table, matrix.distances
    _check_scale("precomputed", request)
    weights, truth = _weights(table, request), _truth(table, request)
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
        left_out=_set_aside(table, request),
        notes=(*table.notes, *notes),
    )


def _prepare_points(table: Table, request: Request) -> Prepared:
    columns, left_out, metric, notes = _choose_columns(table, request)
    _check_scale(metric, request)
    by_name = {name: _feature(table, name, metric) for name in columns}
    if metric == "geographic":
        check_degrees(table, columns)
    if any(table.numbers(name).mark == "," for name in columns) and not table.decimal.is_certain:
        notes.append("Commas in numbers are decimal marks. If not, give --decimal point.")

    weights = _weights(table, request)
    needed = by_name if weights is None else {**by_name, str(request.weight): weights}
    usable = _complete_rows(needed, notes)
    values = np.column_stack(list(by_name.values()))
    values = values if usable.all() else values[usable]
    weights = _keep(weights, usable)
    if weights is not None and not weights.any():
        raise ValueError("Every usable row has a weight of zero. Check --weight.")

    scale = _choose_scale(table, columns, values, metric, request, notes)
    scaling = fit_scaling(scale, values, weights)
    points = scaling.apply(values)
    directed = _rows_with_a_direction(points, metric, notes)
    if directed is not None:
        usable[usable] = directed
        points, values, weights = points[directed], values[directed], _keep(weights, directed)
    truth = _keep(_truth(table, request), usable)
    all_notes = (*table.notes, *notes)
    return Prepared(
        table, usable, points, values, metric, weights, truth, columns, left_out, scaling, all_notes
    )


def _set_aside(table: Table, request: Request) -> dict[str, str]:
    aside = dict.fromkeys(table.find_all(request.ignore, "--ignore"), "--ignore")
    for option, name in ("--weight", request.weight), ("--truth", request.truth):
        if name is not None:
            aside[table.find(name, option)] = option
    return aside


def _choose_columns(
    table: Table, request: Request
) -> tuple[list[str], dict[str, str], str, list[str]]:
    """The features, the other columns with their reasons, the metric and what was assumed."""
    reasons = _set_aside(table, request)
    named = table.find_all(request.columns, "--columns")
    if "--truth" in (reasons.get(name) for name in named):
        raise ValueError("The --truth column cannot be a feature too. Take it out of --columns.")
    candidates = [name for name in named if reasons.get(name) != "--ignore"]
    if not named:
        candidates = [name for name in table.names if name not in reasons]
    places = find_places(table, candidates) if not named or len(candidates) == 2 else None

    notes = []
    if places:
        # On a plane, longitude is the x axis.
        columns = places if request.metric in (None, *_SPHERICAL) else places[::-1]
        if not named and len(candidates) > 2:
            notes.append("Rows are grouped by place. To use other columns, give --columns.")
    elif named:
        columns = candidates
    else:
        for name in candidates:
            if reason := reason_to_leave_out(table, name, request.metric == "hamming"):
                reasons[name] = reason
        columns = [name for name in candidates if name not in reasons]
    otherwise = "not in --columns" if named else "not a coordinate"
    used = set(columns)
    left_out = {name: reasons.get(name, otherwise) for name in table.names if name not in used}
    if not columns:
        why = listed([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(
            f"No column is left to measure distances by: {why}. "
            "Name numeric columns with --columns, or compare categories with --metric hamming."
        )

    metric = request.metric or ("geographic" if places else "euclidean")
    if metric in _SPHERICAL and not places:
        if len(columns) != 2:
            raise ValueError(f"--metric {metric} needs two columns: --columns LATITUDE,LONGITUDE.")
        notes.append(
            f"{quoted(columns[0])} is the latitude and {quoted(columns[1])} the longitude."
        )
    return columns, left_out, metric, notes


def _feature(table: Table, name: str, metric: str) -> _Floats:
    if metric == "hamming" and (is_text(table, name) or name in table.declared):
        return category_codes(table.cells(name))
    return table.values(name)


def _weights(table: Table, request: Request) -> _Floats | None:
    if request.weight is None:
        return None
    name = table.find(request.weight, "--weight")
    weights = table.values(name)
    if len(negative := np.flatnonzero(weights < 0)):
        cell = table.describe_cell(name, negative[0])
        raise ValueError(f"{cell} is negative. A weight says how many rows this one stands for.")
    return weights


def _truth(table: Table, request: Request) -> _Floats | None:
    if request.truth is None:
        return None
    name = table.find(request.truth, "--truth")
    numbers = table.numbers(name)
    # As numbers, 1 and 1.0 are one class.
    return category_codes(table.cells(name)) if len(numbers.strays) else numbers.values


def _complete_rows(columns: dict[str, _Floats], notes: list[str]) -> NDArray[np.bool_]:
    finite = {name: np.isfinite(values) for name, values in columns.items()}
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


def _check_scale(metric: str, request: Request) -> None:
    if metric in _NEVER_SCALED and request.scale not in ("auto", "none"):
        raise ValueError(f"--scale {request.scale} would distort {metric} distances. Drop it.")


def _choose_scale(
    table: Table,
    columns: list[str],
    values: _Floats,
    metric: str,
    request: Request,
    notes: list[str],
) -> str:
    if request.scale != "auto":
        return request.scale
    if metric in _UNSCALED_BY_DEFAULT or request.gives_distance or len(columns) == 1:
        return "none"
    if share_a_unit(columns, [table.numbers(name).unit for name in columns], values):
        notes.append(
            "The columns share a unit, so they are unscaled. If not, give --scale standard."
        )
        return "none"
    notes.append("The columns are standardized. If they share a unit, give --scale none.")
    return "standard"


def _keep(values: _Floats | None, rows: NDArray[np.bool_]) -> _Floats | None:
    return None if values is None else values[rows]
