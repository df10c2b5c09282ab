"""A file's outliers as a summary and a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

import shoal
from shoal.cli.cluster.summary import coordinates_of
from shoal.cli.job import Job
from shoal.cli.outliers.fit import Outliers
from shoal.cli.summary import Summary, aligned
from shoal.cli.terminal import printable
from shoal.engine.arrays import Floats
from shoal.tables.proximities import row_names
from shoal.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
_MOST_NUMBERED = 10


def describe_outliers(job: Job, found: Outliers, top: int) -> Summary:
    summary, count = job.summary(), int(found.is_outlier.sum())
    summary.add(
        "Method", f"{found.method}, k {found.k}", method=found.method, parameters={"k": found.k}
    )
    names, numbers = row_names(job.data), np.flatnonzero(job.data.usable) + 1
    listed: list[dict[str, Any]] = [
        {
            "rank": at + 1,
            "row": int(numbers[row]),
            "name": names[row] if names else None,
            "score": float(min(found.scores[row], np.finfo(float).max)),
            "odd_columns": found.reasons[at] if at < len(found.reasons) else [],
        }
        for at, row in enumerate(found.ranking[:top])
    ]
    columns = [
        [
            "row",
            *(f"{each['row']} {printable(each['name'] or '')[:24]}".strip() for each in listed),
        ],
        ["score", *(f"{each['score']:.4g}" for each in listed)],
        ["odd in", *("; ".join(map(explanation, each["odd_columns"])) for each in listed)],
    ]
    summary.add(
        "Found",
        f"{counted(count, 'outlier')} ({count / len(found.scores):.1%}), with a score above "
        f"{found.threshold:.4g}." + " The oddest rows, counted from 1:" * bool(listed),
        *(aligned(columns, 3) if listed else []),
        n_outliers=count,
        threshold=found.threshold,
        outliers=listed,
    )
    if job.data.truth is not None:
        _compare_with_truth(summary, job.data.truth, found.scores)
    return summary


def explanation(reason: dict[str, Any]) -> str:
    value, usual = (
        f"{each:.6g}" if isinstance(each, float) else printable(str(each))[:24]
        for each in (reason["value"], reason["expected"])
    )
    return f"{printable(reason['column'])[:30]} {value} (like rows: {usual})"


def _compare_with_truth(summary: Summary, truth: Floats, scores: Floats) -> None:
    known = ~np.isnan(truth)
    classes, counts = np.unique(truth[known], return_counts=True)
    if len(classes) != 2:
        raise ValueError(f"For outliers, --truth needs 2 classes, but has {len(classes):,}.")
    is_odd = truth[known] == classes[counts.argmin()]
    ordinary, odd = np.sort(scores[known][~is_odd]), scores[known][is_odd]
    beaten = np.searchsorted(ordinary, odd, "left") + np.searchsorted(ordinary, odd, "right")
    area = float(beaten.mean() / (2 * len(ordinary)))
    summary.add(
        "Truth", f"ROC AUC {area:.4f}, taking the rarer class for the outliers", roc_auc=area
    )


def draw_outliers(job: Job, found: Outliers, ax: "Axes") -> None:
    numbers = np.flatnonzero(job.data.usable) + 1
    names = {
        int(row): str(numbers[row])
        for row in found.ranking[:_MOST_NUMBERED]
        if found.is_outlier[row]
    }
    xy, options = coordinates_of(job)
    shoal.plot.outliers(xy, found.is_outlier, marks=names, ax=ax, **options)
