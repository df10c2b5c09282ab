"""A grouping's sizes and scores as a summary."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from shoal.cli.evaluate.scores import MOST_PAIRED_ROWS, Verdict
from shoal.cli.job import Job
from shoal.cli.summary import Summary, aligned
from shoal.cli.terminal import printable
from shoal.engine.arrays import Indexes
from shoal.tables.wording import counted

if TYPE_CHECKING:
    pass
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
    if len(codes) > MOST_PAIRED_ROWS:
        sampled = (
            "dbcv and dunn" if len(verdict.rows) == len(codes) else "silhouette, dbcv and dunn"
        )
        notes.append(f"{sampled} are from a sample of {MOST_PAIRED_ROWS:,} rows.")
    summary.add("Scores", *aligned(table, 3), *notes, scores=scores, **scores)
    summary.facts["notes"] += notes
    return summary


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if abs(value) < 1000 else f"{value:,.0f}"
