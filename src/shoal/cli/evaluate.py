"""Measures and describes a grouping that a file already holds."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

import shoal
from shoal import metrics
from shoal.cli.job import Job, as_request, start
from shoal.cli.options import Dialect, Input, Run, TableOutput
from shoal.cli.summary import Summary, aligned
from shoal.cli.terminal import printable
from shoal.engine.arrays import Floats, Indexes
from shoal.tables.numbers import categories
from shoal.tables.prepare import prepare
from shoal.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What shoal's own commands write beside `cluster`, which would give the groups away.
_BYPRODUCTS = (
    "probability",
    "outlier_score",
    "reachability",
    "is_medoid",
    "silhouette",
    "point_type",
)
_NOISE_NAMES = ("-1", "-1.0", "noise")
# Past this, the measures whose time grows with the pairs are taken on a sample.
_MOST_PAIRED_ROWS = 30_000
_MOST_GROUPS_SHOWN = 10
_READINGS = {
    "silhouette": "round, separate groups: over 0.5 is good, under 0.25 weak",
    "dbcv": "dense groups of any shape: over 0 means that gaps part them",
    "dunn": "the least gap over the widest group: higher is better",
    "calinski_harabasz": "variance between the groups over that within: higher is better",
    "davies_bouldin": "overlap with the most alike group: lower is better",
    "sse": "squared distances to the groups' means: lower is better",
    "adjusted_rand_index": "1 is full agreement, 0 is chance",
    "normalized_mutual_info": "1 is full agreement",
    "f_measure": "1 is full agreement",
    "pair_jaccard": "1 is full agreement",
    "purity": "the share of rows in their group's largest class",
    "entropy": "bits of class left to guess within a group: 0 is best",
}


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


def labeled_job(
    source: Input, dialect: Dialect, run: Run, out: TableOutput, column: str
) -> tuple[Job, list[str], Indexes]:
    """The job on the rows that have a label, the groups' names, and each row's group or -1."""
    job = start(source, dialect, run, out)
    column = job.data.table.find(column, "--labels")
    if source.columns is not None and column in job.data.columns:
        raise ValueError(f'"{column}" holds the labels, so it cannot be among --columns.')
    telling = [name for name in job.data.columns if name == column or name in _BYPRODUCTS]
    data = job.data
    if telling and source.columns is None:
        ignore = ",".join(filter(None, [source.ignore, *telling]))
        data = prepare(job.sheet, replace(as_request(source), ignore=ignore))
        data.left_out.update(dict.fromkeys(telling, "part of the grouping"))
    cells = categories(data.table.cells(column)).filter(data.usable)
    is_labeled = cells.is_not_null().to_numpy()
    if not is_labeled.any():
        raise ValueError(f'"{column}" is empty in every usable row. Name another in --labels.')
    if not is_labeled.all():
        note = f"{counted(int((~is_labeled).sum()), 'row')} not used, for lack of a label."
        data = data.only(is_labeled, note)
    cells = cells.drop_nulls()
    names = sorted(
        (name for name in cells.unique() if name.lower() not in _NOISE_NAMES),
        key=lambda name: (len(name), name) if name.isdecimal() else (math.inf, name),
    )
    codes = cells.replace_strict(
        names, range(len(names)), default=-1, return_dtype=pl.Int64
    ).to_numpy()
    return replace(job, data=data), names, codes


def judge(job: Job, codes: Indexes, every_row: bool) -> Verdict:
    scores, data, silhouettes = {}, job.data, None
    rows = np.arange(len(codes)) if every_row else job.sample(_MOST_PAIRED_ROWS)
    if _is_grouping(codes[rows]):
        silhouettes = metrics.silhouette_samples(
            job.data.points_of(rows), codes[rows], **job.keywords
        )
        scores["silhouette"] = float(silhouettes.mean())
    some = job.sample(_MOST_PAIRED_ROWS)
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


def describe_evaluation(job: Job, names: list[str], codes: Indexes, verdict: Verdict) -> Summary:
    summary, counts = job.summary(), np.bincount(codes + 1, minlength=len(names) + 1)
    groups: list[dict[str, Any]] = [
        {"cluster": name, "size": size}
        for name, size in zip(names, counts[1:].tolist(), strict=True)
    ]
    if verdict.silhouettes is not None:
        seen = codes[verdict.rows] + 1
        sums, sizes = (
            np.bincount(seen, each, len(counts))[1:] for each in (verdict.silhouettes, None)
        )
        for group, total, size in zip(groups, sums, sizes, strict=True):
            group["silhouette"] = float(total / size) if size else None
    shown = sorted(groups, key=lambda group: -group["size"])[:_MOST_GROUPS_SHOWN]
    columns = [
        ["group", *(printable(group["cluster"])[:24] for group in shown)],
        ["rows", *(f"{group['size']:,}" for group in shown)],
        ["silhouette", *(_number(group.get("silhouette")) for group in shown)],
    ]
    n_noise = int(counts[0])
    summary.add(
        "Groups",
        f"{counted(len(names), 'group')} and {counted(n_noise, 'row')} of noise "
        f"({n_noise / len(codes):.1%})",
        *aligned(columns, 1),
        *[f"and {len(groups) - len(shown):,} more"] * (len(groups) > len(shown)),
        n_clusters=len(names),
        n_noise=n_noise,
        clusters=groups,
        method="evaluate",
        parameters={},
    )
    scores = {
        name: value if math.isfinite(value) else None for name, value in verdict.scores.items()
    }
    table = [
        list(scores),
        [*map(_number, verdict.scores.values())],
        [_READINGS[name] for name in scores],
    ]
    notes = [
        "Noise counts as one more group, and in dbcv as 0, so that it buys no better score."
    ] * (n_noise > 0)
    if len(codes) > _MOST_PAIRED_ROWS:
        sampled = (
            "dbcv and dunn" if len(verdict.rows) == len(codes) else "silhouette, dbcv and dunn"
        )
        notes.append(f"{sampled} are from a sample of {_MOST_PAIRED_ROWS:,} rows.")
    summary.add("Scores", *aligned(table, 3), *notes, scores=scores, **scores)
    summary.facts["notes"] += notes
    return summary


def _is_grouping(codes: Indexes) -> bool:
    return 1 < int(np.count_nonzero(np.bincount(codes + 1))) < len(codes)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if abs(value) < 1000 else f"{value:,.0f}"
