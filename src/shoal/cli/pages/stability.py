"""Whether each cluster comes back when the method is run again on part of the rows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shoal.cli.job import Job
from shoal.cli.methods.clustering import Clustering
from shoal.cli.options import Run
from shoal.cli.process import in_background
from shoal.cli.terminal import progress_bar
from shoal.engine.arrays import Indexes
from shoal.engine.threads import thread_count, threads
from shoal.metrics.stability import cluster_stability
from shoal.report.content import Verdict

# Every rerun costs about as much as the run, so large files get few.
_MOST_RERUNS, _FEWEST_RERUNS, _ROWS_IN_ALL = 20, 3, 100_000
# The automatic method fits many mixtures in each run.
_WORK_OF_AUTO = 5
# A row counts as one more for each of this many columns.
_COLUMNS_PER_UNIT = 100
# Hennig's marks: a cluster above the first is sound, and one under the second has dissolved.
_STABLE, _DISSOLVED = 0.75, 0.5


class Reruns(NamedTuple):
    verdicts: dict[int, Verdict]  # By label
    in_brief: str
    explanation: str
    figure: tuple[str, str]


Pending = Callable[[], Reruns | None]


def start_reruns(job: Job, method: str, found: Clustering) -> Pending:
    """Call this before importing a page, which takes about as long as a small file's reruns."""
    labels, weights = found.labels, job.data.weights

    def refit(kept: Indexes) -> Any:
        return found.refit(job.data.points_of(kept), None if weights is None else weights[kept])

    work = len(labels) * (1 + len(job.data.columns) // _COLUMNS_PER_UNIT)
    work *= _WORK_OF_AUTO if method == "auto" else 1
    with threads(job.run.threads):
        n_spare = thread_count() - 1
    # A large file's reruns keep all the cores busy themselves, and a frame would hang a fork.
    if work > _ROWS_IN_ALL or not n_spare or not isinstance(job.data.points, np.ndarray):
        return partial(rerun, refit, labels, job.run, work)
    return in_background(partial(rerun, refit, labels, replace(job.run, threads=n_spare), work))


def rerun(
    refit: Callable[[Indexes], Any], labels: Indexes, run: Run, work: int, unit: str = "rows"
) -> Reruns | None:
    """`refit` labels some of the rows, and `work` counts the lines or cells that a fit reads.

    None if there is nothing to tell apart, or if the settings need all the rows.
    """
    if labels.min() == labels.max():
        return None
    count = min(_MOST_RERUNS, max(_FEWEST_RERUNS, _ROWS_IN_ALL // work))
    with progress_bar(run.quiet), threads(run.threads), warnings.catch_warnings():
        # They would be about a sample that the user never gave.
        warnings.simplefilter("ignore")
        try:
            found = cluster_stability(
                np.arange(len(labels))[:, None],
                lambda positions: refit(positions[:, 0]),
                labels,
                n_resamples=count,
                random_state=run.seed,
            )
        except ValueError:
            return None
    matches, part = found.jaccard.round(2), f"a random 80% of the {unit}"
    n_stable = int(np.sum(matches >= _STABLE))
    return Reruns(
        dict(zip(found.clusters.tolist(), map(_verdict, matches.tolist()), strict=True)),
        _in_brief(n_stable, len(matches), f"when the analysis is repeated on {part}"),
        f" Stability is the mean overlap with the best match in {count} reruns on {part}: 1 is "
        f"identical, and {_STABLE} or more counts as stable.",
        (f"{n_stable:,} of {len(matches):,}", "stable"),
    )


def _verdict(match: float) -> Verdict:
    if match >= _STABLE:
        return Verdict(f"Stable · {match:.2f}", "good")
    if match > _DISSOLVED:
        return Verdict(f"Partly stable · {match:.2f}", "fair")
    return Verdict(f"Unstable · {match:.2f}", "poor")


def _in_brief(n_stable: int, count: int, when: str) -> str:
    if n_stable == count:
        subject = {1: "The group comes", 2: "Both groups come"}.get(count, f"All {count:,} come")
        return f"{subject} back {when}."
    if not n_stable:
        return f"No group comes back reliably {when}, so do not lean on the boundaries."
    return (
        f"Of the {count:,} groups, {n_stable:,} come{'s' * (n_stable == 1)} back {when}. "
        "Treat the rest with care."
    )
