"""What `shoal mds` reports and draws."""

from typing import TYPE_CHECKING

import numpy as np

from shoal.cli.mds.fit import Map
from shoal.cli.mds.input import MapInput
from shoal.cli.mds.options import MapSettings
from shoal.cli.options import given
from shoal.cli.summary import Summary
from shoal.scaling.classical import ClassicalResult
from shoal.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORST_SHOWN = 3
# Below this stress the errors are rounding, and no point is to blame.
_EXACT = 1e-9
_MOST_POINTS_IN_JSON = 10_000


def describe_map(source: MapInput, settings: MapSettings, found: Map) -> Summary:
    job, result = source.job, found.result
    summary = job.summary()
    if check := source.check:
        summary.add(
            "Matrix",
            *check.findings().values(),
            n_unknown_pairs=check.n_unknown,
            n_triangle_breaches=check.n_breaches,
        )
    parameters = {"dimensions": settings.dimensions, "loss": settings.loss, **given(settings)}
    method = f"{settings.loss} loss, {counted(settings.dimensions, 'dimension')}"
    if not isinstance(result, ClassicalResult):
        method += f", the best of {result.n_starts} starts"
    elif result.landmarks is not None:
        method += f", approximated from {len(result.landmarks):,} landmarks"
    summary.add("Method", method, method="mds", parameters=parameters)
    is_estimate = found.stress_shares is None
    summary.add(
        "Fit",
        f"{found.measure} {found.stress:.4g}{', on a sample of the pairs' * is_estimate}",
        stress=found.stress,
        stress_measure=found.measure,
        stress_is_estimate=is_estimate,
    )
    if isinstance(result, ClassicalResult):
        _describe_spectrum(summary, result)
    _describe_worst(summary, source, found)
    if len(result.embedding) <= _MOST_POINTS_IN_JSON:
        summary.facts.update(names=found.names, embedding=result.embedding.tolist())
    # A matrix is repeated with --distances, which these options stand in for.
    command = job.command_line("mds", parameters)
    if settings.similarities:
        command = "".join(command.rsplit(" --distances", 1))
    summary.add("Repeat", command, command=command)
    return summary


def draw_map(source: MapInput, found: Map, ax: "Axes") -> None:
    from shoal.plot.embeddings import embedding

    job, labels = source.job, None
    if job.source.truth is not None:
        cells = job.data.table.cells(job.data.table.find(job.source.truth, "--truth"))
        labels = cells.filter(job.data.usable).fill_null("unknown").to_numpy()
    embedding(found.result, found.names, labels=labels, ax=ax)
    size = len(found.result.embedding)
    ax.set_title(
        f"{size:,} points, {found.loss} loss: {found.measure} {found.stress:.3g}", loc="left"
    )


def _describe_spectrum(summary: Summary, result: ClassicalResult) -> None:
    verdict = "The distances are Euclidean."
    if result.non_euclidean:
        verdict = (
            "The distances are not Euclidean: the most negative eigenvalue is "
            f"{100 * result.non_euclidean:.3g}% of the largest."
        )
    summary.add(
        "",
        f"eigenvalues {', '.join(f'{value:.6g}' for value in result.eigenvalues[:6])}",
        verdict,
        eigenvalues=[each if np.isfinite(each) else None for each in result.eigenvalues.tolist()],
        non_euclidean=result.non_euclidean,
    )


def _describe_worst(summary: Summary, source: MapInput, found: Map) -> None:
    shares, worst = found.stress_shares, []
    if shares is not None and found.stress > _EXACT:
        rows = np.flatnonzero(source.job.data.usable) + 1
        for at in np.argsort(-shares, kind="stable")[:_WORST_SHOWN]:
            name = (found.names and found.names[at]) or f"row {rows[at]}"
            worst.append({"name": name, "row": int(rows[at]), "share": float(shares[at])})
    line = ", ".join(f"{str(each['name'])[:40]} {each['share']:.1%}" for each in worst)
    summary.add("Worst", *[f"{line} of the stress"] * bool(worst), worst_points=worst)
