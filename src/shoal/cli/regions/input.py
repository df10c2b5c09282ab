"""The coordinates and the values for `shoal regions`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.cli.input_options import Dialect, Input
from shoal.cli.job import Job, as_request
from shoal.cli.labeling import open_input
from shoal.cli.options import Run, TableOutput
from shoal.cli.regions.options import RegionSettings
from shoal.tables.features import is_text, reason_to_leave_out
from shoal.tables.names import words
from shoal.tables.numbers import categories
from shoal.tables.places import find_places
from shoal.tables.prepare import prepare
from shoal.tables.table import Table
from shoal.tables.wording import counted, listed, quoted

_AXES = ({"x", "east", "easting"}, {"y", "north", "northing"})
_AXIS_WORDS = {
    "coord",
    "coordinate",
    "pos",
    "position",
    "utm",
    "m",
    "km",
    "ft",
    "centroid",
    "point",
}


@dataclass(frozen=True)
class Values:
    names: list[str]
    interest: str
    array: NDArray[Any]  # For the usable rows


def start_regions(
    source: Input,
    dialect: Dialect,
    run: Run,
    out: TableOutput,
    settings: RegionSettings,
    geojson: str | None,
    report: str | None,
) -> tuple[Job, Values]:
    """The features are coordinates, and a row needs a value to be usable."""
    sheet = open_input(source.file, dialect, run, out, geojson, report)
    table = sheet.table()
    names = table.find_all(settings.value, "--value")
    interest = settings.interest or _usual_interest(table, names)
    array, is_present = _read_values(table, names, interest)

    request = as_request(source)
    if source.columns is None:
        columns, is_map = _coordinates(table, [*names, *table.find_all(source.ignore, "--ignore")])
        request = replace(request, columns=",".join(columns), gives_distance=is_map)
    elif both := set(names) & set(table.find_all(source.columns, "--columns")):
        raise ValueError(f"{quoted(min(both))} is the --value. Take it out of --columns.")
    data = prepare(sheet, request)
    if data.weights is not None:
        raise ValueError(f"shoal regions cannot weigh rows. Give --ignore {table.weight}.")
    if geojson and (len(data.columns) != 2 or data.metric == "gower"):
        raise ValueError("GeoJSON needs two numeric coordinates. Name them with --columns.")
    if not (is_present := is_present[data.usable]).all():
        if not is_present.any():
            raise ValueError(f"No row has both coordinates and {listed(names)}. Check --value.")
        rows = counted(int(np.sum(~is_present)), "row")
        data = data.only(is_present, f"{rows} not used, for lack of a value in {listed(names)}.")
    left_out = {name: "not a coordinate" for name in data.left_out if name not in names}
    job = Job(run, out, sheet, replace(data, left_out=left_out), source, dialect).checked()
    return job, Values(names, interest, array[data.usable])


def _usual_interest(table: Table, names: list[str]) -> str:
    if len(names) != 1:
        return "correlation" if len(names) == 2 else "high"
    return "purity" if _holds_classes(table, names[0]) else "high"


def _holds_classes(table: Table, name: str) -> bool:
    return name in table.declared or is_text(table, name)


def _read_values(
    table: Table, names: list[str], interest: str
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    if len(names) != 1 + (interest == "correlation"):
        form = "two columns: --value A,B" if interest == "correlation" else "one column in --value"
        raise ValueError(f"--interest {interest} needs {form}.")
    if interest == "purity":
        classes = categories(table.cells(names[0]))
        return classes.fill_null("").to_numpy(), classes.is_not_null().to_numpy()
    for name in names:
        if is_text(table, name) and categories(table.cells(name)).is_not_null().any():
            raise ValueError(
                f"--interest {interest} needs numbers, and {quoted(name)} holds text. "
                "For classes, give --interest purity."
            )
    numbers = np.column_stack([table.values(name) for name in names])
    is_known = np.asarray(np.isfinite(numbers).all(axis=1))
    return numbers if len(names) == 2 else numbers[:, 0], is_known


def _coordinates(table: Table, aside: list[str]) -> tuple[list[str], bool]:
    """The columns that place a row, and whether they are a map's, which must not be scaled."""
    names = [name for name in table.names if name not in aside]
    if places := find_places(table, names):
        return places, True
    axes = [[n for n in names if _is_axis(n, letters)] for letters in _AXES]
    if all(len(each) == 1 for each in axes):
        return [axes[0][0], axes[1][0]], True
    numeric = [name for name in names if not reason_to_leave_out(table, name, None)]
    if 1 <= len(numeric) <= 2:
        return numeric, False
    choices = f" Numeric columns are {listed(numeric)}." if numeric else ""
    raise ValueError(
        "No latitude and longitude or x and y were found. Name the coordinates with "
        f"--columns A,B.{choices}"
    )


def _is_axis(name: str, letters: set[str]) -> bool:
    telling = set(words(name)) - _AXIS_WORDS
    return bool(telling) and telling <= letters
