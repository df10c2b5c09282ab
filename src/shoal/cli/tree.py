"""The last merges for the summary, and the whole tree as a table or in Newick's format."""

import numpy as np
import polars as pl

from shoal.cli.job import Job
from shoal.cli.summary import Summary, aligned
from shoal.engine.arrays import Floats
from shoal.engine.files import Writer
from shoal.hierarchy.export import merge_table, to_newick
from shoal.tables.proximities import row_names
from shoal.tables.write import OutputTable

_MERGES_SHOWN = 6


def describe_merges(summary: Summary, job: Job, matrix: Floats) -> None:
    heights = matrix[::-1, 2][:_MERGES_SHOWN].tolist()
    columns = [
        ["clusters", *(f"{k + 2} to {k + 1}" for k in range(len(heights)))],
        ["height", *(f"{height:.4g}{job.unit}" for height in heights)],
    ]
    summary.add("Merges", *aligned(columns), last_heights=heights)
    summary.move_last("Repeat")


def tree_writers(
    summary: Summary, job: Job, matrix: Floats, merges: str | None, newick: str | None
) -> dict[str, Writer]:
    writers: dict[str, Writer] = {}
    if not (merges or newick):
        return writers
    # Rows that were not used have no leaf, so a leaf's number alone would mislead.
    names = row_names(job.data) or [str(row + 1) for row in np.flatnonzero(job.data.usable)]
    if merges:
        columns = merge_table(matrix, names)
        cells = [
            pl.Series(each.tolist() if each.dtype == object else each) for each in columns.values()
        ]
        table = OutputTable(list(columns), cells, [], [], job.out.verbatim)
        writers[merges] = lambda file: table.write(file, merges, job.sheet)
        summary.add("Wrote", f"{merges}, the table of merges", merges=merges)
    if newick:
        writers[newick] = lambda file: file.write(f"{to_newick(matrix, names)}\n".encode())
        summary.add("Wrote", f"{newick}, the tree in Newick's format", newick=newick)
    return writers
