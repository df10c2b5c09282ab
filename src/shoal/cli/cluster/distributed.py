"""`shoal cluster --scheduler`: DBSCAN from Parquet files to a folder, on a Dask cluster."""

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from shoal.cli.input_options import Dialect, Input
from shoal.cli.job import Job, as_request
from shoal.cli.methods import as_typed, gives_length
from shoal.cli.options import DEFAULT_MIN_SAMPLES, Run, Settings, TableOutput, flag, given
from shoal.cli.summary import Summary, describe_input, describe_sizes
from shoal.cli.terminal import progress_bar
from shoal.engine.arrays import Indexes
from shoal.tables.choose import choose_columns
from shoal.tables.frames import table_of_columns
from shoal.tables.names import free_name
from shoal.tables.numbers import DecimalMark
from shoal.tables.prepare import prepare
from shoal.tables.read import Sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.wording import counted, listed, quoted

if TYPE_CHECKING:
    from shoal.distributed.parquet import Piece

_HONORED = {"file", "columns", "ignore", "metric", "p", "eps", "min_samples", "output"}
_HONORED |= {"json", "quiet", "seed"}
_ROWS_INSPECTED = 10_000
# Reasons to leave a column out that later rows may overturn.
_UNCERTAIN = ("constant", "empty", "mostly empty", "row number")


def run_distributed(
    scheduler: str,
    method: str,
    settings: Settings,
    source: Input,
    dialect: Dialect,
    run: Run,
    out: TableOutput,
    **extras: object,
) -> None:
    """`extras` are the command's other options, none of which a distributed run has."""
    asked = {name: value for name, value in extras.items() if value}
    for group in settings, source, dialect, run, out:
        asked |= given(group)
    _check_options(scheduler, method, settings, asked)
    try:
        from shoal.distributed.parquet import find_pieces, whole_folder
    except ImportError as error:
        raise ValueError(str(error)) from None

    pieces = find_pieces(source.file)
    job, notes = _inspect(pieces, source, run, out)
    parameters = {
        "eps": job.length(str(settings.eps), "--eps"),
        "min_samples": settings.min_samples or DEFAULT_MIN_SAMPLES,
    }
    taken = {name.casefold() for name in job.data.table.names}
    names = [free_name(name, taken) for name in ("cluster", "point_type")]
    with ExitStack() as stack:
        folder = None if out.output is None else stack.enter_context(whole_folder(out.output))
        counts = _cluster(scheduler, pieces, job, parameters, names, folder)
    summary = _describe(scheduler, pieces, job, notes, parameters, counts)
    if out.output is not None:
        line = f"{out.output}: {counted(len(pieces), 'file')}, adding {', '.join(names)}"
        summary.add("Wrote", line, output=out.output, new_columns=names)
    if run.json or not run.quiet:
        summary.show(sys.stdout, as_json=run.json)


def _check_options(
    scheduler: str, method: str, settings: Settings, asked: Mapping[str, object]
) -> None:
    if method != "dbscan":
        raise ValueError(
            "--scheduler runs DBSCAN only. Give --method dbscan, or for k-means call "
            "shoal.distributed.kmeans from Python."
        )
    honored = _HONORED | ({"threads"} if scheduler == "local" else set())
    honored |= {"scale"} if asked.get("scale") == "none" else set()
    if unused := [flag(name) for name in asked if name not in honored]:
        raise ValueError(f"A run with --scheduler has no use for {', '.join(unused)}. Drop that.")
    if not gives_length(settings, "eps"):
        raise ValueError("--scheduler cannot choose a radius. Give one with --eps.")
    if "p" in asked and asked.get("metric") != "minkowski":
        raise ValueError("--p is the power of the minkowski metric. Add --metric minkowski.")
    # By custom, a folder of Parquet files may be named like one of them.
    output = str(asked.get("output", "labels")).removesuffix(".parquet")
    if output in ("", STANDARD_STREAM) or os.path.splitext(output)[1]:
        raise ValueError("With --scheduler, -o names a folder for Parquet files, as in -o labels/.")


def _inspect(
    pieces: Sequence["Piece"], source: Input, run: Run, out: TableOutput
) -> tuple[Job, list[str]]:
    """The job on the first rows, which settles the columns and the metric, and its notes."""
    from shoal.distributed.parquet import first_rows
    from shoal.distributed.splits import formula_of
    from shoal.geometry.metric import resolve_metric

    formula_of(resolve_metric(source.metric or "euclidean", None, source.p))
    frame = first_rows(pieces, _ROWS_INSPECTED)
    table = table_of_columns(frame.get_columns(), DecimalMark("."))
    request = as_request(source, gives_distance=True)
    columns, left_out, _, notes = choose_columns(table, request)
    doubtful = [f"{name} ({why})" for name, why in left_out.items() if why in _UNCERTAIN]
    if doubtful and len(frame) < sum(piece.size for piece in pieces):
        raise ValueError(
            f"Judged by the first {len(frame):,} rows, {listed(doubtful)} would be left out, but "
            "later rows may differ. Settle it with --columns or --ignore."
        )
    for name in columns:
        if name not in frame.columns or not frame.schema[name].is_numeric():
            raise ValueError(
                f"Column {quoted(name)} is not stored as a plain column of numbers, which "
                "--scheduler needs. Convert it, or leave it out with --ignore or --columns."
            )
    sheet = Sheet(table.grid, table.decimal, declared_table=table)
    return Job(run, out, sheet, prepare(sheet, request), source, Dialect()), notes


def _cluster(
    scheduler: str,
    pieces: Sequence["Piece"],
    job: Job,
    parameters: Mapping[str, Any],
    names: Sequence[str],
    folder: str | None,
) -> Indexes:
    """Write the labels, and count the rows of noise and of each cluster."""
    from shoal.distributed import connect, dbscan
    from shoal.distributed.connection import compute
    from shoal.distributed.extra import da, distributed
    from shoal.distributed.parquet import Features, read_points, write_labeled

    features = Features(job.data.columns, job.data.metric)
    options = {**parameters, "metric": features.metric, "p": job.source.p, "return_cores": True}
    try:
        with connect(scheduler, n_workers=job.run.threads), progress_bar(job.run.quiet):
            labels, is_core = dbscan(read_points(pieces, features), **options)
            wanted = [da.bincount(labels + 1)]
            if folder is not None:
                wanted.append(write_labeled(pieces, features, labels, is_core, names, folder))
            counts: Indexes = compute("clustering", *wanted)[0]
    except distributed.KilledWorker:
        raise ValueError(
            "Workers died again and again on one task, most likely for lack of memory. Give "
            "each more, or run fewer with --threads."
        ) from None
    except CancelledError:
        raise ValueError(f"The scheduler {scheduler} dropped the run. Check its log.") from None
    return counts


def _describe(
    scheduler: str,
    pieces: Sequence["Piece"],
    job: Job,
    notes: list[str],
    parameters: Mapping[str, Any],
    counts: Indexes,
) -> Summary:
    n_rows, n_used = sum(piece.size for piece in pieces), int(counts.sum())
    if n_used < n_rows:
        notes.append(f"{counted(n_rows - n_used, 'row')} not used, for missing or unusable values.")
    summary = describe_input(job.source.file, job.data, notes)
    n_files = len({piece.path for piece in pieces})
    shape = f"{counted(n_rows, 'row')}, {counted(len(job.data.table.names), 'column')}"
    summary.sections[0] = ("Read", [f"{job.source.file}: {shape}, in {counted(n_files, 'file')}"])
    summary.facts.update(n_rows=n_rows, n_used=n_used, n_unassigned=n_rows - n_used)
    shown = (f"{name} {value}" for name, value in as_typed(parameters, job.unit, ".6g").items())
    summary.add("Method", ", ".join(["dbscan", *shown]), method="dbscan", parameters=parameters)
    describe_sizes(summary, counts, job.data.columns)
    settings = {"method": "dbscan", **as_typed(parameters, job.unit), "scheduler": scheduler}
    line = job.command_line("cluster", settings)
    summary.add("Repeat", line, command=line)
    return summary
