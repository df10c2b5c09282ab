"""`shoal evaluate`: how good is this grouping?"""

from typing import Annotated

from shoal.cli.input_options import Dialect, Input, text_option
from shoal.cli.options import Run, TableOutput
from shoal.cli.terminal import progress_bar


def evaluate(
    *,
    labels: Annotated[str, text_option("COLUMN", "The groups to judge. -1 is noise.")],
    source: Input,
    out: TableOutput,
    run: Run,
    dialect: Dialect,
) -> None:
    """Judge the groups in a column of FILE. --plot draws the silhouettes."""
    if source.weight is not None:
        raise ValueError("The measures count each row once, and have no use for --weight.")
    from shoal.cli.evaluate.input import labeled_job
    from shoal.cli.evaluate.scores import judge
    from shoal.cli.evaluate.summary import describe_evaluation

    job, names, codes = labeled_job(source, dialect, run, out, labels)
    with progress_bar(run.quiet):
        verdict = judge(job, codes, every_row=out.output is not None)
    summary = describe_evaluation(job, names, codes, verdict)
    line = job.command_line("evaluate", {"labels": labels})
    summary.add("Repeat", line, command=line)
    job.finish(summary, lambda ax: verdict.draw(names, codes, ax), verdict.columns)
