"""The page of `shoal mds`."""

from dataclasses import replace

import numpy as np

from shoal.cli.mds.fit import Map
from shoal.cli.mds.input import MapInput
from shoal.cli.pages.parts import chart, report_file
from shoal.cli.pages.scatter import Coloring
from shoal.cli.summary import Summary
from shoal.engine.files import Writer
from shoal.plot.groups import group_labels
from shoal.plot.shepard_diagram import shepard
from shoal.plot.views import View, view_of
from shoal.report.content import Picture, Section
from shoal.report.rows import Rows
from shoal.report.words import clipped, number, percent
from shoal.tables.wording import counted

_MOST_NAMED = 500
_WORST_SHOWN = 10
# Kruskal's (1964) grades of stress-1, each with the stress up to which it holds
_GRADES = {0.025: "almost exactly", 0.05: "well", 0.1: "fairly well", 0.2: "roughly"}


def mds_page(path: str, source: MapInput, found: Map, summary: Summary) -> dict[str, Writer]:
    result, rows = found.result, Rows(source.job.data)
    size, n_axes = result.embedding.shape
    stress = getattr(result, "stress1", found.stress)
    grade = next((word for most, word in _GRADES.items() if stress <= most), "only poorly")
    shape = {1: "A line", 2: "A flat map"}.get(n_axes, f"A map in {n_axes:,} dimensions")
    kept = "the order of the distances" if found.loss == "ordinal" else "the distances"
    lead = (
        f"A length on the map is typically off by {percent(stress)} of a typical distance. Points "
        "that are alike lie close together. Only the distances have a meaning: the map could be "
        "turned or mirrored."
    )
    lead += " More dimensions would fit better." * (stress > 0.1)
    figures = [(f"{size:,}", "points"), (f"{n_axes:,}", f"dimension{'s' * (n_axes > 1)}")]
    figures += [(number(found.stress), f"{found.measure}, where 0 is exact")]
    text = "Each dot is a row of the file." + f" These are the first 2 of {n_axes} dimensions." * (
        n_axes > 2
    )
    sections = [Section("The map", text, _picture(source, found, rows))]
    if summary.facts["worst_points"] and (shares := found.stress_shares) is not None:
        worst = np.argsort(-shares, kind="stable")[:_WORST_SHOWN]
        name = clipped(summary.facts["worst_points"][0]["name"])
        lead += f" The hardest to place is {name}, with {percent(shares[worst[0]])} of the error."
        listing = rows.listing(worst, {"share of the error": list(map(percent, shares[worst]))})
        text = f"If all were placed equally well, each would have {percent(1 / size)} of the error."
        sections.append(Section("The points that fit worst", text, listing=listing))
    text = "Each dot is a pair of points. The nearer the dots lie to the line, the truer the map."
    sections.append(chart(text, lambda ax: shepard(result, ax=ax)))
    finding = f"{shape} keeps {kept} between the {counted(size, 'point')} {grade}"
    return report_file(path, summary, finding, [lead], figures, sections)


def _picture(source: MapInput, found: Map, rows: Rows) -> Picture:
    job, xy = source.job, found.result.embedding[:, :2]
    labels = np.zeros(len(xy), np.intp)
    if job.source.truth is not None:
        cells = job.data.table.cells(job.data.table.find(job.source.truth, "--truth"))
        labels = cells.filter(job.data.usable).fill_null("unknown").to_numpy()
    groups = group_labels(labels, len(xy))
    view = View(xy, "dimension 1", "dimension 2", 1.0)
    if xy.shape[1] == 1:
        view = view_of(xy, ["dimension 1"], groups.codes)
    picture = Coloring(groups, "class", "no class").picture(job, view, rows)
    marks = list(zip(found.names or [], view.xy, strict=False)) if len(xy) <= _MOST_NAMED else []
    keys = picture.keys if job.source.truth else ()
    return replace(picture, kind="plane", marks=marks, keys=keys, describe=rows.listing, frame=None)
