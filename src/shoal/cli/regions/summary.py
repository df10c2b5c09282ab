"""Regions as a summary, a map and GeoJSON."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from shoal.cli.job import Job
from shoal.cli.regions.fit import Found
from shoal.cli.summary import Summary, aligned
from shoal.cli.terminal import printable
from shoal.engine.files import Writer
from shoal.regions.result import SPHERICAL, region_properties
from shoal.tables.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 15
QUESTIONS = {
    "high": "{} is high",
    "low": "{} is low",
    "purity": "one class of {} stands out",
    "variance": "{} varies much",
    "correlation": "{} are correlated",
}


def describe_regions(job: Job, found: Found) -> Summary:
    result, settings, summary = found.result, dict(found.parameters), job.summary()
    question = QUESTIONS[found.values.interest].format(" and ".join(found.values.names))
    overall = listed([f"{name} {_shown(name, x)}" for name, x in result.overall.items()])
    method = settings.pop("method")
    summary.add(
        "Sought",
        f"where {question} (in all rows: {overall.replace('n_classes', 'classes')})",
        f"by {method}, with beta {settings['beta']:g} and threshold {result.threshold:.3g}",
        method=method,
        parameters={**settings, "threshold": result.threshold, "seed": job.run.seed},
        overall=result.overall,
    )
    centers = job.data.centers(result.labels) if result.regions else None
    rows = [region_properties(region) for region in result.regions]
    for row, center in zip(rows, [] if centers is None else centers.tolist(), strict=False):
        row["center"] = center
    n_inside = int(np.sum(result.labels >= 0))
    test = f"p <= {settings['alpha']:g} in {counted(settings['permutations'], 'shuffle')}"
    if rows:
        share = f"{counted(n_inside, 'row')} ({n_inside / len(result.labels):.1%})"
        lines = [f"{counted(len(rows), 'region')} with {share}, at {test}", *_table(job, rows)]
    elif (found.values.array == found.values.array[0]).all():
        lines = ["no region: every row has the same value"]
    else:
        best = f"the best has p = {result.best_p_value:.2g}"
        lines = [f"no region at {test}; {best}. --alpha 1 lists what chance could explain."]
    summary.add(
        "Found",
        *lines,
        n_clusters=len(rows),
        n_regions=len(rows),
        n_noise=len(result.labels) - n_inside,
        fitness=result.fitness,
        regions=rows,
    )
    line = job.command_line("regions", found.parameters)
    summary.add("Repeat", line, command=line)
    return summary


def geojson_writer(job: Job, found: Found, summary: Summary, path: str) -> Writer:
    axes = "longitude and latitude" if job.data.metric in SPHERICAL else listed(job.data.columns)
    summary.add("Wrote", f"{path}, the outlines in {axes}", geojson=path)
    return lambda file: file.write(f"{json.dumps(found.result.to_geojson())}\n".encode())


def draw_regions(job: Job, found: Found, ax: "Axes") -> None:
    from shoal.plot.region_map import regions

    if job.data.metric == "gower":
        raise ValueError("--plot needs numeric coordinates. Choose another --metric.")
    names, value = job.data.columns, found.values.names[0]
    regions(job.data.values, found.result, found.values.array, names=names, value_name=value, ax=ax)


def _table(job: Job, rows: list[dict[str, Any]]) -> list[str]:
    shown, headings = rows[:_MOST_SHOWN], {"size": "rows", "p_value": "p"}
    columns = [
        [headings.get(name, name.replace("_", " ")), *(_shown(name, row[name]) for row in shown)]
        for name in rows[0]
        if name not in ("reward", "center", "min", "max")
    ]
    if "center" in rows[0] and len(job.data.columns) <= 3:
        for j, name in enumerate(job.data.columns):
            # Enough decimals to tell places apart, however small the map.
            decimals = max(0, 3 - int(np.log10(np.ptp(job.data.values[:, j]) or 1) // 1))
            cells = (f"{row['center'][j]:z,.{decimals}f}" for row in shown)
            columns.append([f"mean {printable(name)[:20]}", *cells])
    rest = len(rows) - len(shown)
    return [*aligned(columns), *[f"and {rest:,} more"] * bool(rest)]


def _shown(name: str, value: Any) -> str:
    if isinstance(value, str):
        return printable(value)[:24]
    if name.endswith("share"):
        return f"{value:.1%}"
    return (
        f"{value:,.0f}" if isinstance(value, int) or 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    )
