"""Scores a file's rows, and finds the columns in which the oddest differ."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import shoal
from shoal.cli.job import Job
from shoal.cli.methods import METHODS
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.outliers.scores import far_fence
from shoal.tables.write import NewColumn

if TYPE_CHECKING:
    pass

_USUAL_NEIGHBORS = {"lof": 20, "knn": 5, "glosh": 10}
_GLOSH_LIMIT = 0.9
_MOST_EXPLAINED = 10_000


@dataclass(frozen=True)
class Outliers:
    method: str
    k: int
    scores: Floats
    threshold: float
    ranking: Indexes
    reasons: list[list[dict[str, Any]]]  # For the first rows of the ranking, their odd columns

    @property
    def is_outlier(self) -> Flags:
        return self.scores > self.threshold

    @property
    def columns(self) -> dict[str, NewColumn]:
        ranks, named = np.empty(len(self.scores), int), np.full(len(self.scores), None)
        ranks[self.ranking] = np.arange(1, len(ranks) + 1)
        for row, reasons in zip(self.ranking[: self.is_outlier.sum()], self.reasons, strict=False):
            named[row] = ", ".join(reason["column"] for reason in reasons)
        return {
            "outlier_score": self.scores,
            "outlier_rank": ranks,
            "is_outlier": self.is_outlier.astype(np.int8),
            "odd_columns": named,
        }


def find_outliers(job: Job, method: str, k: int | None, top: int) -> Outliers:
    points, size = job.data.points, len(job.data.points)
    if size < 3:
        raise ValueError(f"Outliers need at least 3 usable rows, but there are {size}.")
    if k is not None and k >= size:
        raise ValueError(f"-k is {k:,}, but there are only {size:,} usable rows. Lower -k.")
    if method == "gmm":
        METHODS["gmm"].require_metric("gmm", job)
        options: dict[str, Any] = {"sample_weight": job.data.weights, "n_jobs": job.run.threads}
        mixture = shoal.fit_mixture(points, k or "auto", random_state=job.run.seed, **options)
        k, scores = mixture.n_components, -mixture.score_samples(points)
        threshold = far_fence(scores - scores.min() + 1) + scores.min() - 1
    else:
        k = k or min(_USUAL_NEIGHBORS[method], size - 1)
        scores, threshold = _by_neighbors(job, method, k)
    ranking = np.argsort(-scores, kind="stable")
    explained = ranking[: max(top, min(_MOST_EXPLAINED, int((scores > threshold).sum())))]
    return Outliers(
        method, k, scores, float(threshold), ranking, _reasons(job, explained[: size // 2])
    )


def _by_neighbors(job: Job, method: str, k: int) -> tuple[Floats, float]:
    if method == "glosh":
        weights = job.data.weights
        hierarchy = shoal.fit_hdbscan(
            job.data.points, max(2, k), sample_weight=weights, **job.measure
        )
        return hierarchy.outlier_scores, _GLOSH_LIMIT
    fit = shoal.fit_lof if method == "lof" else shoal.fit_knn_outliers
    found = fit(job.data.points, k, **job.measure)
    return found.scores, found.threshold


def _reasons(job: Job, rows: Indexes) -> list[list[dict[str, Any]]]:
    data = job.data
    if not data.columns or not len(rows):
        return []
    odd = shoal.odd_columns(data.points, rows, **job.measure)
    table_rows = np.flatnonzero(data.usable)

    def reason(row: int, column: int, neighbors: Indexes) -> dict[str, Any]:
        name, neighbors = data.columns[column], neighbors[neighbors >= 0]
        if name in data.category_columns:
            cells = data.table.cells(name)
            usual = cells[table_rows[neighbors]].drop_nulls().mode().sort().first()
            return {"column": name, "value": cells[int(table_rows[row])], "expected": usual}
        usual = float(np.nanmedian(data.values[neighbors, column]))
        return {"column": name, "value": float(data.values[row, column]), "expected": usual}

    return [
        [reason(row, column, neighbors) for column in columns if column >= 0]
        for row, columns, neighbors in zip(rows, odd.columns, odd.neighbors, strict=True)
    ]
