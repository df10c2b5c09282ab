"""`shoal cluster`: what groups are there?"""

from dataclasses import replace
from typing import Annotated

from typer import Option

from shoal.cli.input_options import Dialect, Input
from shoal.cli.methods import METHODS, find_method, gives_length, implied_method
from shoal.cli.options import Diagnostic, Report, Run, Save, Settings, TableOutput
from shoal.cli.terminal import progress_bar

_METHOD_HELP = f"{', '.join(METHODS)}.  [default: auto, or what a setting implies: --eps, dbscan]"


def cluster(
    *,
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD_HELP)] = None,
    settings: Settings,
    source: Input,
    out: TableOutput,
    save: Save = None,
    report: Report = None,
    diagnostic: Diagnostic = False,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run dbscan on Parquet files on Dask. local: this machine."),
    ] = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Find the groups in FILE and label each row."""
    method = implied_method(settings) if method is None else method.lower()
    if scheduler is not None:
        from shoal.cli.cluster.distributed import run_distributed

        extras = {"save": save, "report": report, "diagnostic": diagnostic}
        return run_distributed(scheduler, method, settings, source, dialect, run, out, **extras)
    chosen = find_method(method, settings, source)
    if diagnostic and run.plot is None:
        raise ValueError("--diagnostic changes what --plot draws. Add --plot FILE.png.")
    if chosen.metrics == ("manhattan",) and source.metric is None and not source.distances:
        source = replace(source, metric="manhattan")
    from shoal.cli.cluster.model import model_writer
    from shoal.cli.cluster.summary import describe_clustering, draw_groups
    from shoal.cli.job import start

    lengths = gives_length(settings)
    job = start(source, dialect, run, out, gives_distance=lengths, save=save, files=[report])
    with progress_bar(run.quiet):
        found = chosen.run(method, job, settings)
    summary = describe_clustering(job, "cluster", method, found)
    files = {save: model_writer(job, method, found, summary, save)} if save else {}
    if report:
        from shoal.cli.pages.stability import start_reruns

        reruns = start_reruns(job, method, found)
        from shoal.cli.pages.cluster import cluster_page

        files |= cluster_page(report, job, found, summary, reruns)
    job.finish(
        summary,
        found.diagnostic if diagnostic else lambda ax: draw_groups(job, found.labels, ax),
        {"cluster": found.labels, **found.columns},
        files,
    )
