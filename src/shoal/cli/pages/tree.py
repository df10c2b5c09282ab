"""The page of `shoal tree`: that of a clustering, and the other places to cut."""

from shoal.cli.job import Job
from shoal.cli.methods.clustering import Clustering
from shoal.cli.pages.cluster import cluster_page
from shoal.cli.pages.stability import Pending
from shoal.cli.summary import Summary
from shoal.engine.files import Writer
from shoal.report.content import Listing, Section
from shoal.report.words import number

_MERGES_SHOWN = 10


def tree_page(
    path: str, job: Job, found: Clustering, summary: Summary, reruns: Pending
) -> dict[str, Writer]:
    matrix = found.result.linkage_matrix
    size, merges = len(matrix) + 1, matrix[::-1][:_MERGES_SHOWN].tolist()

    def n_rows(node: float) -> str:
        return f"{1 if node < size else int(matrix[int(node) - size, 3]):,}"

    counts = range(2, len(merges) + 2)
    columns = [
        [f"{k}{' (this report)' * (k == summary.facts['n_clusters'])}" for k in counts],
        [number(height, unit=job.unit) for _, _, height, _ in merges],
        [f"{int(n):,} rows into {n_rows(a)} and {n_rows(b)}" for a, b, _, n in merges],
    ]
    cuts = Section(
        "Other places to cut",
        "Each further cluster comes from splitting one in two. A large drop in height from one "
        "line to the next marks a natural number of clusters.",
        listing=Listing(["clusters", "below the height", "splits"], columns),
    )
    return cluster_page(path, job, found, summary, reruns, [cuts])
