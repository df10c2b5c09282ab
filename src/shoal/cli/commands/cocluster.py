"""`shoal cocluster`: which rows go with which columns?"""

from typing import Annotated

from shoal.cli.cocluster.options import BlockSettings, MatrixInput
from shoal.cli.input_options import Dialect, text_option
from shoal.cli.options import Report, Run, TableOutput
from shoal.cli.terminal import progress_bar


def cocluster(
    *,
    settings: BlockSettings,
    source: MatrixInput,
    out: TableOutput,
    column_output: Annotated[
        str | None, text_option("FILE", "Write the matrix's columns with their clusters.")
    ] = None,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Cluster the rows and the columns of a wide table, a sparse matrix or a log together."""
    settings.counts()
    from shoal.cli.cocluster.fit import find_blocks
    from shoal.cli.cocluster.input import read_block_input
    from shoal.cli.cocluster.output import BlockOutputs
    from shoal.cli.cocluster.summary import command_line, describe_blocks

    outputs = BlockOutputs(out, column_output, run)
    outputs.check_paths(source.file, report)
    matrix = read_block_input(source, dialect, settings.loss)
    outputs.check_fit(matrix)
    with progress_bar(run.quiet):
        found = find_blocks(matrix, settings, run.seed, run.threads)

    summary = describe_blocks(source.file, found, settings)
    command = command_line(source, dialect, settings, found, run.seed)
    summary.add("Repeat", command, command=command)
    files = {}
    if report:
        from shoal.cli.pages.cocluster import cocluster_page

        files = cocluster_page(report, found, settings, run, summary)
    outputs.finish(found, summary, files)
