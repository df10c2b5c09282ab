"""Reads the rows of a file with the groups that one of its columns gives them."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from shoal.cli.input_options import Dialect, Input
from shoal.cli.job import Job, as_request, start
from shoal.cli.options import Run, TableOutput
from shoal.engine.arrays import Indexes
from shoal.tables.numbers import categories
from shoal.tables.prepare import prepare
from shoal.tables.wording import counted

if TYPE_CHECKING:
    pass

# What shoal's own commands write beside `cluster`, which would give the groups away.
_BYPRODUCTS = (
    "probability",
    "outlier_score",
    "reachability",
    "is_medoid",
    "silhouette",
    "point_type",
)
_NOISE_NAMES = ("-1", "-1.0", "noise")


def labeled_job(
    source: Input, dialect: Dialect, run: Run, out: TableOutput, column: str
) -> tuple[Job, list[str], Indexes]:
    """The job on the rows that have a label, the groups' names, and each row's group or -1."""
    job = start(source, dialect, run, out)
    column = job.data.table.find(column, "--labels")
    if source.columns is not None and column in job.data.columns:
        raise ValueError(f'"{column}" holds the labels, so it cannot be among --columns.')
    telling = [name for name in job.data.columns if name == column or name in _BYPRODUCTS]
    data = job.data
    if telling and source.columns is None:
        ignore = ",".join(filter(None, [source.ignore, *telling]))
        data = prepare(job.sheet, replace(as_request(source), ignore=ignore))
        data.left_out.update(dict.fromkeys(telling, "part of the grouping"))
    cells = categories(data.table.cells(column)).filter(data.usable)
    is_labeled = cells.is_not_null().to_numpy()
    if not is_labeled.any():
        raise ValueError(f'"{column}" is empty in every usable row. Name another in --labels.')
    if not is_labeled.all():
        note = f"{counted(int((~is_labeled).sum()), 'row')} not used, for lack of a label."
        data = data.only(is_labeled, note)
    cells = cells.drop_nulls()
    names = sorted(
        (name for name in cells.unique() if name.lower() not in _NOISE_NAMES),
        key=lambda name: (len(name), name) if name.isdecimal() else (math.inf, name),
    )
    codes = cells.replace_strict(
        names, range(len(names)), default=-1, return_dtype=pl.Int64
    ).to_numpy()
    return replace(job, data=data), names, codes
