"""The page of `shoal cluster` and `shoal tree`."""

from collections.abc import Sequence
from dataclasses import replace

from shoal.cli.job import Job
from shoal.cli.methods import LINKAGES
from shoal.cli.methods.clustering import Clustering
from shoal.cli.pages.cards import group_cards, how_to_read
from shoal.cli.pages.parts import chart, report_file, rows_used
from shoal.cli.pages.scatter import Coloring, has_places, picture_section, view_of_rows
from shoal.cli.pages.stability import Pending
from shoal.cli.summary import Summary
from shoal.engine.files import Writer
from shoal.plot.groups import Groups, group_labels
from shoal.report.content import Card, Section
from shoal.report.rows import Rows
from shoal.report.words import clipped, in_a_sentence, joined, percent
from shoal.tables.wording import counted

_BY_COUNT = (
    "How well the clusters fit. A chart by number of clusters marks the number that was chosen. In "
    "a silhouette, a long bar is a row well inside its cluster, and one below zero is nearer "
    "another."
)
_WHERE = ("In ", "Around ", "Across ", "Mostly in or near ", "Mostly far from land")
_HOW_TO_READ = {
    "auto": "How far other methods, each run alone, find the same groups. The nearer a bar is to "
    "1, the less the result depends on the choice of method.",
    "dbscan": "How far each row must reach to find enough neighbors. Rows under the line are in "
    "dense spots. A sharp bend near the line means that clusters and noise are clearly apart.",
    "hdbscan": "How groups split as the demand for density rises. Width counts rows. The marked "
    "branches lasted longest, and became the clusters.",
    "optics": "The rows in the order of a walk through them. Each valley is a cluster: the deeper, "
    "the denser, and the higher its walls, the farther from the rest.",
    "denclue": "How densely the rows lie. Clusters are the hills that rise above the level of the "
    "noise.",
    "grid": "The occupied cells of the grid, from the fullest down. A threshold at a bend of the "
    "curve parts the clusters clearly from the background.",
    **dict.fromkeys(("kmeans", "kmedians", "kmedoids", "gmm"), _BY_COUNT),
    **dict.fromkeys(
        LINKAGES,
        "The tree in which rows join into ever larger groups. The longer a branch, the more "
        "distinct its group. The line shows where the tree was cut.",
    ),
}


def cluster_page(
    path: str,
    job: Job,
    found: Clustering,
    summary: Summary,
    reruns: Pending,
    more: Sequence[Section] = (),
) -> dict[str, Writer]:
    groups, rows = group_labels(found.labels, len(found.labels)), Rows(job.data)
    coloring, count = Coloring(groups, "cluster", "noise"), len(groups.names)
    picture = coloring.picture(job, view_of_rows(job, groups.codes), rows)
    cards = group_cards(job, coloring, picture.colors, rows)
    guide, lead = how_to_read(cards, count), [_overview(job, groups, cards)]
    figures = [rows_used(job.data)]
    figures += [(f"{count:,}", "cluster" if count == 1 else "clusters")]
    figures += [(percent(groups.n_noise / len(groups.codes)), "of rows in no cluster")]

    if count < 2:
        lead.append(" ".join(found.notes))

    diagnostic = _diagnostic(found, summary.facts["method"])
    if tested := reruns():
        verdicts = (tested.verdicts[int(name)] for name in groups.names)
        cards = [replace(card, verdict=each) for card, each in zip(cards, verdicts, strict=False)]
        guide += tested.explanation
        lead.append(tested.in_brief)
        figures.append(tested.figure)
    elif count > 1:
        guide += " These settings do not work on fewer rows, so stability was not tested."

    gray = " Gray rows are in no cluster." * bool(groups.n_noise)
    sections = [picture_section(job, picture, f"Each dot is a row, colored by its cluster.{gray}")]
    sections += [Section("The clusters", guide, cards=cards)] * bool(cards)
    sections += [*diagnostic, *more]
    return report_file(path, summary, _finding(groups), lead, figures, sections)


def _finding(groups: Groups) -> str:
    count, rows = len(groups.names), counted(len(groups.codes), "row")
    if not count:
        return f"No cluster was found in the {rows}"
    if count == 1 and not groups.n_noise:
        return f"No separate groups were found in the {rows}"
    if 2 * groups.n_noise > len(groups.codes):
        return f"{counted(count, 'cluster')} stand{'s' * (count == 1)} out among {rows}"
    if 20 * groups.n_noise > len(groups.codes):
        share = percent(1 - groups.n_noise / len(groups.codes))
        return f"{share} of the {rows} fall into {counted(count, 'cluster')}"
    return f"The {rows} fall into {counted(count, 'cluster')}"


def _overview(job: Job, groups: Groups, cards: Sequence[Card]) -> str:
    names, size = [clipped(name) for name in job.data.columns], len(groups.codes)
    basis = joined(names) if len(names) <= 5 else f"{len(names):,} columns"
    basis = "place" if has_places(job) else basis or "the distances in the file"
    text = ""
    for card, which, n_rows in zip(cards, ("largest cluster", "next"), groups.sizes, strict=False):
        if card.heading and len(cards) > 1:
            verb = "lies" if card.heading.startswith(_WHERE) else "stands out for"
            text += f"The {which}, with {percent(n_rows / size)} of the rows, {verb} "
            text += f"{in_a_sentence(card.heading)}. "
    text += f"Rows were compared by {basis}."
    if groups.n_noise and cards:
        verb = "is" if groups.n_noise == 1 else "are"
        text += f" {counted(groups.n_noise, 'row')} {verb} too scattered to join any cluster."
    return text


def _diagnostic(found: Clustering, method: str) -> list[Section]:
    heading = "How the groups nest" if method in LINKAGES else "The method's own check"
    try:
        return [chart(_HOW_TO_READ.get(method, ""), found.diagnostic, heading)]
    except ValueError as error:
        # As for the silhouette of a single cluster. The rest of the page stands without it.
        return [Section(heading, str(error))]
