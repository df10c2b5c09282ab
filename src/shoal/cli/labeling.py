"""The first and last steps of a command that adds columns to a file's rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from shoal.cli.input_options import Dialect
from shoal.cli.options import Run, TableOutput
from shoal.cli.outputs import Drawing, check_outputs, deliver, describe_output
from shoal.cli.summary import Summary
from shoal.engine.files import Writer
from shoal.tables.read import Sheet, read_sheet
from shoal.tables.table import UsableRows
from shoal.tables.write import NewColumn, with_new_columns


def open_input(
    path: str, dialect: Dialect, run: Run, out: TableOutput, *files: str | None
) -> Sheet:
    """Check the paths of the outputs, `files` among them, and only then read."""
    check_outputs(path, out.output, run.plot, *files)
    return read_sheet(path, **dialect.as_keywords())


@dataclass(frozen=True)
class Labeling:
    run: Run
    out: TableOutput
    sheet: Sheet
    data: UsableRows

    def checked(self) -> Self:
        """Refuse, before the long work, an output format that cannot hold the table."""
        if (path := self.out.output) is not None:
            with_new_columns(self.data.table, self.data.usable, {}).check_fit(path, self.sheet)
        return self

    def finish(
        self,
        summary: Summary,
        draw: Drawing,
        new_columns: Mapping[str, NewColumn] | None = None,
        files: Mapping[str, Writer] | None = None,
    ) -> None:
        """Write the outputs that were asked for, all or none, and then print the summary."""
        tables = {}
        if (path := self.out.output) is not None:
            table = with_new_columns(
                self.data.table, self.data.usable, new_columns or {}, self.out.verbatim
            )
            describe_output(summary, path, table, self.sheet)
            tables[path] = table, self.sheet
        deliver(self.run, summary, draw, tables, files or {})
