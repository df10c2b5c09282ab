"""The page of `shoal outliers`."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shoal.cli.job import Job
from shoal.cli.outliers.fit import Outliers
from shoal.cli.pages.parts import chart, report_file, rows_used
from shoal.cli.pages.scatter import has_places, picture_section, view_of_rows
from shoal.cli.summary import Summary
from shoal.engine.arrays import Indexes
from shoal.engine.files import Writer
from shoal.plot.style import ACCENT, NOISE, PALETTE, axes_or_new
from shoal.report.content import Key, Listing, Picture, Section
from shoal.report.rows import Rows
from shoal.report.words import clipped, number, percent
from shoal.tables.wording import counted

_FEWEST_LISTED, _MOST_LISTED = 10, 25
_MOST_LISTED_ON_REQUEST = 1000
_MOST_KEPT = 5000
_MEANINGS = {
    "lof": "lies in a much emptier spot than its neighbors do",
    "knn": "is far from its nearest neighbors",
    "glosh": "lies far outside the cluster nearest to it",
    "gmm": "is very unlikely under a model of all the rows",
}


def outliers_page(path: str, job: Job, found: Outliers, summary: Summary) -> dict[str, Writer]:
    rows, size, count = Rows(job.data), len(found.scores), int(found.is_outlier.sum())
    asked = min(len(summary.facts["outliers"]), _MOST_LISTED_ON_REQUEST)
    top = found.ranking[: max(asked, _FEWEST_LISTED, min(count, _MOST_LISTED))]
    reasons = dict(zip(found.ranking.tolist(), found.reasons, strict=False))

    def describe(shown: Indexes) -> Listing:
        scores = [number(score, 1) for score in found.scores[shown].tolist()]
        odd_in = [_explained(reasons.get(row, [])) for row in shown.tolist()]
        return rows.listing(shown, {"score": scores, **({"odd in": odd_in} if reasons else {})})

    codes = found.is_outlier.astype(np.intp) - 1
    view = view_of_rows(job, codes)
    picture = Picture(
        view,
        codes,
        [ACCENT, NOISE],
        describe,
        [Key(f"Outliers ({count:,})", ACCENT, 0), Key(f"Other rows ({size - count:,})", NOISE, -1)],
        kind="map" if has_places(job) else "plane",
        marks=[(f"row {rows.number(row)}", view.xy[row]) for row in top[: min(count, 10)]],
        first=found.ranking[: min(count, _MOST_KEPT)],
    )
    sections = [
        picture_section(job, picture, "Each dot is a row, and the outliers are in color."),
        Section(
            "The oddest rows",
            f"Highest score first. A row is an outlier above {number(found.threshold, 1)}. Odd "
            "does not mean wrong: check these rows against their source.",
            listing=describe(top),
        ),
        chart(
            "Every row's score, from the highest down. Scores that rise steeply above the line are "
            "clear outliers. A gentle slope through it means that the line is a matter of choice.",
            partial(_draw_scores, found),
        ),
    ]
    rule = f"A row counts as an outlier if it {_MEANINGS[found.method]}."
    finding = f"None of the {size:,} rows stands out"
    if count:
        finding = f"{count:,} of the {size:,} rows stand{'s' * (count == 1)} out"
        why = _explained(reasons.get(int(top[0]), []))
        rule += f" The oddest is row {rows.number(top[0])}{f': {why}' if why else ''}."
    figures = [
        rows_used(job.data),
        (f"{count:,}", "outlier" if count == 1 else "outliers"),
        (percent(count / size), "of the rows"),
    ]
    lead = [rule, _usual_columns(found.reasons[:count])]
    return report_file(path, summary, finding, lead, figures, sections)


def _explained(reasons: list[dict[str, Any]]) -> str:
    def shown(value: Any) -> str:
        return f"{value:z,.7g}" if isinstance(value, float) else clipped(value, 24)

    return "; ".join(
        f"{clipped(each['column'], 30)} {shown(each['value'])}, "
        f"where similar rows have {shown(each['expected'])}"
        for each in reasons[:2]
    )


def _usual_columns(reasons: list[list[dict[str, Any]]]) -> str:
    counts = Counter(each[0]["column"] for each in reasons if each)
    if counts.total() < 2:
        return ""
    common = [f"{clipped(name)} ({counted(n, 'row')})" for name, n in counts.most_common(3)]
    return f"The column most often at fault is {', then '.join(common)}."


def _draw_scores(found: Outliers, ax: Axes) -> None:
    ranks = np.unique(np.geomspace(1, len(found.scores), 2000).round().astype(int))
    scores = found.scores[found.ranking[ranks - 1]]
    axes_or_new(ax).plot(ranks, scores, ".-", color=PALETTE[0])
    ax.axhline(found.threshold, color=ACCENT, linestyle="--", label="outliers lie above")
    ax.set(xscale="log", xlabel="rank, from the oddest row", ylabel=f"{found.method} score")
    if scores.min() > 0 and scores.max() > 100 * found.threshold:
        ax.set_yscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend(frameon=False)
