"""Measures a grouping that a file already holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import shoal
from shoal import metrics
from shoal.cli.job import Job
from shoal.engine.arrays import Floats, Indexes
from shoal.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
# Past this, the measures whose time grows with the pairs are taken on a sample.
MOST_PAIRED_ROWS = 30_000


@dataclass(frozen=True)
class Verdict:
    scores: dict[str, float]
    rows: Indexes  # Those that have a silhouette
    silhouettes: Floats | None

    @property
    def columns(self) -> dict[str, Floats]:
        return {} if self.silhouettes is None else {"silhouette": self.silhouettes.round(6)}

    def draw(self, names: list[str], codes: Indexes, ax: "Axes") -> None:
        if self.silhouettes is None:
            raise ValueError("These groups have no silhouette to draw. Leave out --plot.")
        shoal.plot.silhouette_bands(
            self.silhouettes, np.array([*names, "-1"])[codes[self.rows]], ax=ax
        )


def judge(job: Job, codes: Indexes, every_row: bool) -> Verdict:
    scores, data, silhouettes = {}, job.data, None
    rows = np.arange(len(codes)) if every_row else job.sample(MOST_PAIRED_ROWS)
    if _is_grouping(codes[rows]):
        silhouettes = metrics.silhouette_samples(
            job.data.points_of(rows), codes[rows], **job.keywords
        )
        scores["silhouette"] = float(silhouettes.mean())
    some = job.sample(MOST_PAIRED_ROWS)
    points, labels = job.data.points_of(some), codes[some]
    if data.columns and np.count_nonzero(np.bincount(labels + 1)[1:] > 1) > 1:
        scores["dbcv"] = metrics.dbcv_score(points, labels, **job.keywords)
    if _is_grouping(labels):
        scores["dunn"] = metrics.dunn_score(points, labels, **job.keywords)
    if data.metric == "euclidean" and _is_grouping(codes):
        scores["calinski_harabasz"] = metrics.calinski_harabasz_score(data.points, codes)
        scores["davies_bouldin"] = metrics.davies_bouldin_score(data.points, codes)
        scores["sse"] = metrics.sse(data.points, codes)
    if data.truth is not None and (known := ~np.isnan(data.truth)).any():
        found = metrics.agreement(data.truth[known], codes[known])
        scores["adjusted_rand_index"] = found.adjusted_rand
        for name in ("normalized_mutual_info", "f_measure", "pair_jaccard", "purity", "entropy"):
            scores[name] = getattr(found, name)
    if not scores:
        raise ValueError(
            f"--labels gives {counted(len(np.unique(codes)), 'group')} for "
            f"{counted(len(codes), 'row')}. Judging needs at least 2, and fewer than the rows."
        )
    return Verdict(scores, rows, silhouettes)


def _is_grouping(codes: Indexes) -> bool:
    return 1 < int(np.count_nonzero(np.bincount(codes + 1))) < len(codes)
