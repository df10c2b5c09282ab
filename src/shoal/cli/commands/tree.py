"""`shoal tree`: how do the groups nest?"""

from typing import Annotated

from typer import Option

from shoal.cli.input_options import Dialect, Input, text_option
from shoal.cli.methods import LINKAGES, find_method, gives_length
from shoal.cli.options import Count, Height, Report, Run, Save, Settings, TableOutput
from shoal.cli.terminal import progress_bar

_METHOD_HELP = f"{', '.join(LINKAGES)}.  [default: ward for points, average for other distances]"


def tree(
    *,
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD_HELP)] = None,
    k: Count = None,
    height: Height = None,
    source: Input,
    out: TableOutput,
    merges: Annotated[str | None, text_option("FILE", "Write the table of merges.")] = None,
    newick: Annotated[str | None, text_option("FILE", "Write the tree in Newick's format.")] = None,
    save: Save = None,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Build the tree of FILE's rows, and cut it into groups. --plot draws the dendrogram."""
    if method is not None and method.lower() not in LINKAGES:
        raise ValueError(f'--method must be one of {", ".join(LINKAGES)}; got "{method}".')
    settings = Settings(k=k, height=height)
    chosen = find_method((method or "ward").lower(), settings, source)
    from shoal.cli.cluster.model import model_writer
    from shoal.cli.cluster.summary import describe_clustering
    from shoal.cli.job import start
    from shoal.cli.tree import describe_merges, tree_writers
    from shoal.tables.write import check_table_format

    if merges:
        check_table_format(merges)
    lengths = gives_length(settings)
    job = start(
        source, dialect, run, out, gives_distance=lengths, save=save, files=(merges, newick, report)
    )
    method = (method or ("ward" if job.data.metric == "euclidean" else "average")).lower()
    with progress_bar(run.quiet):
        found = chosen.run(method, job, settings)
    summary = describe_clustering(job, "tree", method, found)
    describe_merges(summary, job, found.result.linkage_matrix)
    files = tree_writers(summary, job, found.result.linkage_matrix, merges, newick)
    if save:
        files[save] = model_writer(job, method, found, summary, save)
    if report:
        from shoal.cli.pages.stability import start_reruns

        reruns = start_reruns(job, method, found)
        from shoal.cli.pages.tree import tree_page

        files |= tree_page(report, job, found, summary, reruns)
    job.finish(summary, found.diagnostic, {"cluster": found.labels}, files)
