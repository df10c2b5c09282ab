"""The page of `shoal regions`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shoal.cli.job import Job
from shoal.cli.pages.cards import group_cards, how_to_read
from shoal.cli.pages.parts import MOST_CARDS, chart, report_file, rows_used
from shoal.cli.pages.scatter import Coloring, has_places, picture_section, view_of_rows
from shoal.cli.regions.fit import Found
from shoal.cli.regions.summary import QUESTIONS, draw_regions
from shoal.cli.summary import Summary
from shoal.engine.arrays import Floats
from shoal.engine.files import Writer
from shoal.plot.groups import group_labels
from shoal.regions.result import Region
from shoal.report.content import Card, Section, Verdict
from shoal.report.rows import SOUGHT_CLASSES, SOUGHT_NUMBERS, Rows
from shoal.report.words import clipped, in_a_sentence, joined, number, percent
from shoal.tables.wording import counted

_USUAL_ALPHA = 0.05
_MOST_CORNERS = 100_000


def regions_page(path: str, job: Job, found: Found, summary: Summary) -> dict[str, Writer]:
    result, values, job = found.result, found.values, _with_the_value(job, found)
    groups, rows = group_labels(result.labels, len(result.labels)), Rows(job.data)
    coloring, view = Coloring(groups, "region", "outside"), view_of_rows(job, groups.codes)
    picture = replace(coloring.picture(job, view, rows), frame=None)
    picture = replace(picture, lines=_outlines(job, result.regions, view.xy))
    regions = [result.regions[int(name)] for name in groups.names]
    cards = [
        _with_the_test(card, job, found, region)
        for card, region in zip(
            group_cards(job, coloring, picture.colors, rows), regions, strict=False
        )
    ]
    question = QUESTIONS[values.interest].format(joined(list(map(clipped, values.names))))
    shuffles = counted(found.parameters["permutations"], "shuffle")
    finding = f"No region was found where {question}"
    lead = [
        f"No area stands out more than it would by chance, as judged by {shuffles} of the values."
    ]
    if regions:
        finding = f"There {'is' if len(regions) == 1 else 'are'} {counted(len(regions), 'region')}"
        finding += f" where {question}"
        where = f", {in_a_sentence(cards[0].heading)}," * has_places(job)
        n_sure = sum(region.p_value <= _USUAL_ALPHA for region in regions)
        which = "Each" if n_sure == len(regions) else f"Of them, {n_sure:,}"
        which, first = (which, "The largest") if len(regions) > 1 else ("It", "The region")
        lead = [
            f"{first}{where} has {counted(regions[0].size, 'row')}. {cards[0].lines[0]}",
            f"{which} stand{'s' * (n_sure in (1, len(regions)))} out more than chance would "
            f"explain, as judged by repeating the search on {shuffles} of the values.",
        ]
        if not n_sure:
            lead[1] = f"Chance could explain as much, as judged by {shuffles} of the values."
    figures = [rows_used(job.data), (f"{len(regions):,}", f"region{'s' * (len(regions) != 1)}")]
    figures += [(percent(1 - groups.n_noise / len(groups.codes)), "of rows in a region")]
    guide = how_to_read(cards, len(regions))
    guide += " p is the chance that shuffled values give a region this strong anywhere."
    text = "Each dot is a row, colored by its region. Gray rows are outside every region."
    sections = [picture_section(job, picture, text)]
    sections += [Section("The regions", guide, cards=cards)] * bool(cards)
    if job.data.metric != "gower":
        text = "The regions over the values in which they were found."
        sections.append(chart(text, partial(draw_regions, job, found)))
    return report_file(path, summary, finding, lead, figures, sections)


def _with_the_value(job: Job, found: Found) -> Job:
    reason = SOUGHT_CLASSES if found.values.interest == "purity" else SOUGHT_NUMBERS
    ignored = dict.fromkeys(job.data.table.find_all(job.source.ignore, "--ignore"), "--ignore")
    left_out = job.data.left_out | ignored | dict.fromkeys(found.values.names, reason)
    return replace(job, data=replace(job.data, left_out=left_out))


def _with_the_test(card: Card, job: Job, found: Found, region: Region) -> Card:
    is_sure = region.p_value <= _USUAL_ALPHA
    word = "Significant" if is_sure else "May be chance"
    verdict = Verdict(f"{word} · p = {region.p_value:.2g}", "good" if is_sure else "poor")
    lines = [_compared(job, found, region.summary), *card.lines]
    listing = card.listing and replace(card.listing, caption="Rows near its middle")
    return replace(card, verdict=verdict, lines=lines, listing=listing)


def _compared(job: Job, found: Found, own: dict[str, Any]) -> str:
    name, overall = found.values.names[0], found.result.overall
    if "class" in own:
        share, usual = percent(own["share"]), percent(own["overall_share"])
        return f"Its share of {clipped(own['class'])} is {share}, against {usual} in all rows."
    if "correlation" in own:
        pair = own["correlation"], overall["correlation"]
        return "The correlation in it is {:z.2f}, against {:z.2f} in all rows.".format(*pair)
    key = "std" if found.values.interest == "variance" else "mean"
    unit, gap = job.data.table.numbers(name).unit, own[key] - overall[key]
    here, usual = (number(each[key], 10 * gap, unit) for each in (own, overall))
    what = "standard deviation of" if key == "std" else "mean"
    return f"Its {what} {clipped(name)} is {here}, against {usual} in all rows."


def _outlines(job: Job, regions: list[Region], xy: Floats) -> list[Floats]:
    rings = [ring for each in regions[:MOST_CARDS] for part in each.outline or [] for ring in part]
    if sum(map(len, rings)) > _MOST_CORNERS:
        return []
    if not (has_places(job) and xy[:, 0].max() > 180):
        return rings
    # This map's edge is the prime meridian, and a line must break where it crosses that.
    turned = [np.column_stack([ring[:, 0] % 360, ring[:, 1]]) for ring in rings]
    return [
        part
        for ring in turned
        for part in np.split(ring, np.flatnonzero(abs(np.diff(ring[:, 0])) > 180) + 1)
    ]
