"""The files that `shoal cocluster` writes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shoal.cli.cocluster.fit import FoundBlocks
from shoal.cli.cocluster.input import BlockInput
from shoal.cli.options import Run, TableOutput
from shoal.cli.outputs import check_outputs, deliver, describe_output
from shoal.cli.summary import Summary
from shoal.engine.arrays import Indexes
from shoal.engine.files import Writer
from shoal.tables.destinations import check_destinations
from shoal.tables.frames import table_of_columns
from shoal.tables.numbers import DecimalMark
from shoal.tables.read import Sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.table import Table
from shoal.tables.write import OutputTable, check_table_format, with_new_columns


@dataclass(frozen=True)
class BlockOutputs:
    out: TableOutput
    column_output: str | None
    run: Run

    def check_paths(self, source: str, report: str | None) -> None:
        paths = [self.out.output, self.column_output, self.run.plot, report]
        if paths.count(STANDARD_STREAM) > 1:
            raise ValueError("Only one table can go to standard output. Give the other a name.")
        check_outputs(source, self.out.output, self.run.plot)
        check_destinations([path for path in paths if path and path != STANDARD_STREAM], source)
        if self.column_output is not None:
            check_table_format(self.column_output)

    def check_fit(self, source: BlockInput) -> None:
        """Refuse, before the long work, a format that cannot hold the table."""
        cross = source.cross
        blank = [np.zeros(len(names), np.intp) for names in (cross.row_names, cross.column_names)]
        for path, (table, like) in self._tables(source, *blank).items():
            table.check_fit(path, like)

    def finish(self, found: FoundBlocks, summary: Summary, files: dict[str, Writer]) -> None:
        """Write the outputs that were asked for, all or none, and then print the summary."""
        tables = self._tables(found.source, found.result.row_labels, found.result.column_labels)
        for path, (table, like) in tables.items():
            if path == self.out.output:
                describe_output(summary, path, table, like)
            else:
                where = "standard output" if path == STANDARD_STREAM else path
                lines = (f"{where}, with each column's cluster", *table.notes(path, like))
                summary.add("Wrote", *lines, column_output=path)
        deliver(self.run, summary, found.draw, tables, files)

    def _tables(
        self, source: BlockInput, rows: Indexes, columns: Indexes
    ) -> dict[str, tuple[OutputTable, Sheet]]:
        cross, tables = source.cross, {}
        if self.out.output is not None:
            tables[self.out.output] = self._rows(source, rows, columns)
        if self.column_output is not None:
            names = cross.column_names.alias(cross.columns[1] if cross.line_cells else "column")
            tables[self.column_output] = self._list(source, names, columns)
        return tables

    def _rows(
        self, source: BlockInput, rows: Indexes, columns: Indexes
    ) -> tuple[OutputTable, Sheet]:
        cross = source.cross
        if cross.table is None or source.sheet is None:
            return self._list(source, cross.row_names.alias("row"), rows)
        labels = {"cluster": rows}
        if cross.line_cells:
            # A line that was not used has the place -1, and so finds the label -1.
            of_rows, of_columns = cross.line_cells
            labels["cluster"] = np.append(rows, -1)[of_rows]
            labels["column_cluster"] = np.append(columns, -1)[of_columns]
        return self._labeled(cross.table, labels), source.sheet

    def _list(
        self, source: BlockInput, names: pl.Series, labels: Indexes
    ) -> tuple[OutputTable, Sheet]:
        table = table_of_columns([names], DecimalMark("."))
        like = source.sheet or Sheet(table.grid, table.decimal)
        like = Sheet(table.grid, like.decimal, like.separator, like.needs_bom)
        return self._labeled(table, {"cluster": labels}), like

    def _labeled(self, table: Table, labels: dict[str, Indexes]) -> OutputTable:
        """Each new column is empty where its own label is -1."""
        parts = [
            with_new_columns(table, each >= 0, {name: each[each >= 0]}, self.out.verbatim)
            for name, each in labels.items()
        ]
        names, columns = [p.new_names[0] for p in parts], [p.new_columns[0] for p in parts]
        return replace(parts[0], new_names=names, new_columns=columns)
