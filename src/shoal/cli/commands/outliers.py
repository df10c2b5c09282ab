"""`shoal outliers`: which rows are odd, and in which columns?"""

from typing import Annotated, Literal

from typer import Option

from shoal.cli.input_options import Dialect, Input
from shoal.cli.options import Report, Run, TableOutput
from shoal.cli.terminal import progress_bar


def outliers(
    *,
    method: Annotated[
        Literal["lof", "knn", "glosh", "gmm"],
        Option(help="Sparser than its neighbors, far from them, outside its cluster, or unlikely."),
    ] = "lof",
    k: Annotated[
        int | None,
        Option(
            "-k",
            min=1,
            metavar="N",
            help="Neighbors, or for gmm components.  [default: 20, 5, 10 and auto, by method]",
        ),
    ] = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many rows to list.")] = 10,
    source: Input,
    out: TableOutput,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Rank the rows of FILE by how odd they are, and name the columns that make them so."""
    if source.weight is not None and method in ("lof", "knn"):
        raise ValueError(f"--method {method} has no use for --weight; glosh and gmm take it.")
    from shoal.cli.job import start
    from shoal.cli.outliers.fit import find_outliers
    from shoal.cli.outliers.summary import describe_outliers, draw_outliers

    job = start(source, dialect, run, out, files=[report])
    with progress_bar(run.quiet):
        found = find_outliers(job, method, k, top)
    summary = describe_outliers(job, found, top)
    line = job.command_line("outliers", {"method": method, **({"k": k} if k else {})})
    summary.add("Repeat", line, command=line)
    files = {}
    if report:
        from shoal.cli.pages.outliers import outliers_page

        files = outliers_page(report, job, found, summary)
    job.finish(summary, lambda ax: draw_outliers(job, found, ax), found.columns, files)
