"""A job's rows as a picture to zoom into."""

from dataclasses import dataclass

import numpy as np

from shoal.cli.cluster.summary import coordinates_of
from shoal.cli.job import Job
from shoal.cli.pages.parts import MOST_KEYS
from shoal.engine.arrays import Indexes
from shoal.plot.groups import Groups, anchors, color_numbers
from shoal.plot.scatter import points_in_view, worth_showing
from shoal.plot.style import NOISE, PALETTE
from shoal.plot.views import View
from shoal.report.content import Key, Listing, Picture, Section
from shoal.report.rows import Rows
from shoal.report.words import clipped

_MOST_MARKED = 40


def view_of_rows(job: Job, codes: Indexes) -> View:
    points, options = coordinates_of(job)
    return points_in_view(points, codes, options.get("names"), "geographic" in options)


def has_places(job: Job) -> bool:
    return job.data.metric in ("geographic", "haversine")


def picture_section(job: Job, picture: Picture, text: str) -> Section:
    n_columns = len(job.data.columns)
    if picture.kind == "map":
        return Section("The map", text, picture)
    if not 1 <= n_columns <= 2 or job.data.metric == "gower":
        what = f"The {n_columns:,} columns are" if n_columns else "The distances are"
        text += (
            f" {what} flattened into two dimensions by multidimensional scaling, so rows that are "
            "alike lie close together. Rows that touch here may still differ in ways that two "
            "dimensions cannot show."
        )
    return Section("The picture", text, picture)


@dataclass(frozen=True)
class Coloring:
    """Groups of rows, called by a `noun`, and what the rows outside them are called."""

    groups: Groups
    noun: str
    outside: str

    def picture(self, job: Job, view: View, rows: Rows) -> Picture:
        groups, places = self.groups, anchors(view.xy, self.groups)
        colors = [*(PALETTE[each] for each in color_numbers(places, len(groups.names))), NOISE]
        names = np.array([*map(clipped, groups.names), self.outside], object)
        keys = [
            Key(f"{self.noun.capitalize()} {names[at]} ({size:,})", colors[at], at)
            for at, size in enumerate(groups.sizes[:MOST_KEYS].tolist())
        ]
        if groups.n_noise:
            keys.append(Key(f"{self.outside.capitalize()} ({groups.n_noise:,})", NOISE, -1))

        def describe(shown: Indexes) -> Listing:
            return rows.listing(shown, {self.noun: names[groups.codes[shown]].tolist()})

        near = view.xy[worth_showing(view.xy, groups)]
        return Picture(
            view,
            groups.codes,
            colors,
            describe,
            keys,
            kind="map" if has_places(job) else "plane",
            marks=list(zip(groups.names[:_MOST_MARKED], places, strict=False)),
            frame=np.array([near.min(axis=0), near.max(axis=0)]),
        )
