"""Reads the input of `shoal mds`: a table, or a matrix that may hold gaps or similarities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shoal.cli.input_options import Dialect, Input
from shoal.cli.job import Job, as_request
from shoal.cli.labeling import open_input
from shoal.cli.mds.options import MapSettings
from shoal.cli.options import Run, TableOutput, flag, given
from shoal.scaling.distance_check import DistanceCheck, check_distances
from shoal.scaling.similarity import full_similarity, similarities_to_distances
from shoal.tables.matrix import Matrix
from shoal.tables.prepare import prepare
from shoal.tables.prepared import Prepared
from shoal.tables.proximities import find_proximities, matrix_names, read_proximities, row_names

# The check takes cubic time, and the map only quadratic.
_MOST_POINTS_FOR_TRIANGLES = 2000


@dataclass(frozen=True)
class MapInput:
    job: Job
    names: list[str] | None
    check: DistanceCheck | None  # For a matrix


def read_map_input(
    source: Input,
    dialect: Dialect,
    run: Run,
    out: TableOutput,
    settings: MapSettings,
    files: Sequence[str | None] = (),
) -> MapInput:
    is_declared = source.distances or source.metric == "precomputed"
    if settings.similarities and is_declared:
        raise ValueError("A matrix holds --distances or --similarities. Give one of the two.")
    plain = {("file", source.file), ("distances", True), ("metric", "precomputed")}
    for_tables = [name for name, value in given(source).items() if (name, value) not in plain]
    if settings.similarities and for_tables:
        raise ValueError(f"--similarities has no use for {flag(for_tables[0])}. Drop it.")

    sheet = open_input(source.file, dialect, run, out, *files)
    matrix, notes = None, ["The file was read as a matrix. For points, give --metric euclidean."]
    if not for_tables and (is_declared or settings.similarities):
        matrix, notes = read_proximities(sheet, settings.similarities), []
    elif not for_tables and sheet.sparse is None:
        matrix = find_proximities(sheet)
    data = prepare(sheet, as_request(source)) if matrix is None else _prepared(matrix, notes)
    return _checked(Job(run, out, sheet, data, source, dialect).checked(), matrix, settings)


def _prepared(matrix: Matrix, notes: list[str]) -> Prepared:
    values, usable = matrix.distances, np.ones(len(matrix.table), bool)
    return Prepared(
        matrix.table, usable, values, values, "precomputed", None, None, notes=tuple(notes)
    )


def _checked(job: Job, matrix: Matrix | None, settings: MapSettings) -> MapInput:
    data = job.data
    if len(data.points) < 2:
        raise ValueError("A map needs at least 2 usable rows, and the file has 1.")
    names = row_names(data) if matrix is None else matrix_names(matrix)
    if data.metric != "precomputed":
        if settings.symmetrize:
            raise ValueError("--symmetrize is for a matrix. Drop it, or add --distances.")
        return MapInput(job, names, None)

    values, notes = data.points, list(data.notes)
    labels = names or [f"point {i + 1}" for i in range(len(values))]
    if settings.symmetrize:
        values = values / 2 + values.T / 2
        notes.append("Each pair has the mean of its two cells.")
    if settings.similarities:
        maximum = full_similarity(values) if settings.maximum is None else settings.maximum
        values = similarities_to_distances(values, maximum=maximum, names=labels)
        notes.append(f"A distance is {maximum:g} less the similarity. --maximum changes that.")
    elif values.diagonal().all() and (values.diagonal() >= np.fmax.reduce(values, axis=1)).all():
        raise ValueError(
            "The largest values are on the diagonal, so these are similarities. "
            "Give --similarities, or --metric euclidean to read the rows as points."
        )
    triangles = len(values) <= _MOST_POINTS_FOR_TRIANGLES
    check = check_distances(values, triangles=triangles, names=labels, n_jobs=job.run.threads)
    _refuse_faults(check, settings)
    data = replace(data, points=values, values=values, notes=tuple(notes))
    return MapInput(replace(job, data=data), names, check)


def _refuse_faults(check: DistanceCheck, settings: MapSettings) -> None:
    findings = check.findings()
    if "invalid" in findings:
        raise ValueError(
            f"{findings['invalid']} Correct or empty such cells, or give --similarities."
        )
    if "asymmetric" in findings:
        raise ValueError(
            f"{findings['asymmetric']} Correct the matrix, or give --symmetrize to take the means."
        )
