"""What the user asked for, and the columns, metric and scale that follow from it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shoal.tables.features import reason_to_leave_out
from shoal.tables.places import find_places
from shoal.tables.scaling import share_a_unit
from shoal.tables.table import Table
from shoal.tables.wording import listed, quoted

_SPHERICAL = ("geographic", "haversine")
# Scaling destroys the meaning of the first group and changes that of the second.
_NEVER_SCALED = (*_SPHERICAL, "precomputed", "hamming", "jaccard", "gower")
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


def set_aside(table: Table, request: Request) -> dict[str, str]:
    aside = dict.fromkeys(table.find_all(request.ignore, "--ignore"), "--ignore")
    for option, name in ("--weight", request.weight), ("--truth", request.truth):
        if name is not None:
            aside[table.find(name, option)] = option
    return aside


def choose_columns(
    table: Table, request: Request
) -> tuple[list[str], dict[str, str], str, list[str]]:
    """The features, the other columns with their reasons, the metric and what was assumed."""
    reasons = set_aside(table, request)
    named = table.find_all(request.columns, "--columns")
    if "--truth" in (reasons.get(name) for name in named):
        raise ValueError("The --truth column cannot be a feature too. Take it out of --columns.")
    candidates = [name for name in named if reasons.get(name) != "--ignore"]
    if not named:
        candidates = [name for name in table.names if name not in reasons]
    may_be_places = request.metric != "gower" and (not named or len(candidates) == 2)
    places = find_places(table, candidates) if may_be_places else None

    notes = []
    if places:
        # On a plane, longitude is the x axis.
        columns = places if request.metric in (None, *_SPHERICAL) else places[::-1]
        if not named and len(candidates) > 2:
            notes.append("Rows are grouped by place. To use other columns, give --columns.")
    elif named:
        columns = candidates
    else:
        reason_for = partial(reason_to_leave_out, table, metric=request.metric)
        found = table.for_each(reason_for, candidates)
        reasons |= {name: why for name, why in zip(candidates, found, strict=True) if why}
        columns = [name for name in candidates if name not in reasons]
    otherwise = "not in --columns" if named else "not a coordinate"
    used = set(columns)
    left_out = {name: reasons.get(name, otherwise) for name in table.names if name not in used}
    if not columns and not named and request.metric is None and request.scale == "auto":
        with suppress(ValueError):
            columns, left_out, metric, notes = choose_columns(
                table, replace(request, metric="gower")
            )
            note = "No column holds numbers, so the categories are compared by Gower's distance."
            return columns, left_out, metric, [note, *notes]
    if not columns:
        why = listed([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(
            f"No column is left to measure distances by: {why}. "
            "Name numeric columns with --columns, or compare categories with --metric gower."
        )

    metric = request.metric or ("geographic" if places else "euclidean")
    if metric in _SPHERICAL and not places:
        if len(columns) != 2:
            raise ValueError(f"--metric {metric} needs two columns: --columns LATITUDE,LONGITUDE.")
        notes.append(
            f"{quoted(columns[0])} is the latitude and {quoted(columns[1])} the longitude."
        )
    return columns, left_out, metric, notes


def check_scale(metric: str, request: Request) -> None:
    if metric in _NEVER_SCALED and request.scale not in ("auto", "none"):
        raise ValueError(f"--scale {request.scale} would distort {metric} distances. Drop it.")


def choose_scale(
    table: Table,
    columns: list[str],
    values: NDArray[np.float64],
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
