"""`shoal assign`: which of the saved groups do these new rows join?"""

from typing import Annotated

from typer import Argument

from shoal.cli.input_options import FILE_HELP, Dialect, Input
from shoal.cli.options import Run, TableOutput
from shoal.cli.terminal import progress_bar


def assign(
    *,
    model: Annotated[str, Argument(metavar="MODEL", help="From shoal cluster --save.")],
    file: Annotated[str, Argument(metavar="FILE", help=FILE_HELP)],
    out: TableOutput,
    run: Run,
    dialect: Dialect,
) -> None:
    """Label the rows of FILE with the groups of a saved MODEL."""
    from shoal.cli.cluster.summary import draw_groups
    from shoal.cli.job import start
    from shoal.cli.summary import describe_clusters
    from shoal.engine.threads import threads
    from shoal.storage.files import load_result
    from shoal.storage.grouping import Grouping
    from shoal.tables.destinations import check_destinations

    saved = load_result(model)
    if not isinstance(saved, Grouping):
        raise ValueError(
            f"{model} does not say how to prepare a file's columns. Give a model from "
            "`shoal cluster --save`, or use shoal.load in Python."
        )
    check_destinations(
        [path for path in (out.output, run.plot) if path not in (None, "-") and path], model
    )
    job = start(Input(file), dialect, run, out, recipe=saved.recipe)
    with progress_bar(run.quiet), threads(run.threads):
        labels = saved.model.predict(job.data.points)
    summary = job.summary()
    summary.add("Model", f"{model}. {saved.rule}", model=model, method=saved.method, parameters={})
    describe_clusters(summary, job.data, labels)
    job.finish(summary, lambda ax: draw_groups(job, labels, ax), {"cluster": labels})
