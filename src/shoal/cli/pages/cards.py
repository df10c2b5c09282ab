"""A card for each group of rows: its size, where it is, what sets it apart, and typical rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from shoal.cli.job import Job
from shoal.cli.pages.parts import MOST_CARDS
from shoal.cli.pages.scatter import Coloring, has_places
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.backings import make_space
from shoal.geometry.metric import EARTH_RADIUS_KM
from shoal.geometry.sphere import places_of, unit_vectors
from shoal.plot.land import countries_at
from shoal.plot.views import View, map_view
from shoal.report.content import Card, Trait
from shoal.report.rows import Rows
from shoal.report.traits import group_traits
from shoal.report.words import clipped, joined, number, percent, place
from shoal.tables.proximities import row_names
from shoal.tables.wording import counted

_N_TYPICAL = 3
_MOST_COMPARED = 300
_MOST_LOCATED = 100
_LEAST_COUNTRY_SHARE = 0.1
_TAKES_THE = re.compile("^United|^(?!.* and ).*(Islands|Republic|lands|Philippines|Bahamas)$")


def group_cards(job: Job, coloring: Coloring, colors: Sequence[str], rows: Rows) -> list[Card]:
    """For the largest groups, in order of size."""
    groups = coloring.groups
    count = min(len(groups.names), MOST_CARDS)
    if not count:
        return []
    ranks = np.where(groups.codes < 0, count, groups.codes.clip(max=count))
    shuffled = np.random.default_rng(job.run.seed).permutation(len(ranks))
    by_group = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    members = np.split(by_group, groups.sizes[:count].cumsum())[:count]
    traits, typical = group_traits(job.data, ranks, count), _typical_rows(job, members)
    if has_places(job):
        degrees = job.data.values if job.unit else np.degrees(job.data.values)
        headings, lines = _countries(degrees, members), [[_extent(degrees[m])] for m in members]
        headings = _told_apart(headings, map_view(degrees), members)
    else:
        headings, lines = list(map(_heading, traits)), [[] for _ in members]
        if job.data.metric == "precomputed" and (names := row_names(job.data)):
            headings = [f"Around {joined([clipped(names[r]) for r in each])}" for each in typical]
    return [
        Card(
            f"{coloring.noun.capitalize()} {groups.names[at]}",
            colors[at],
            headings[at],
            f"{counted(size, 'row')} · {percent(size / len(ranks))}",
            lines=lines[at],
            traits=traits[at],
            listing=rows.listing(typical[at], caption="Typical rows"),
        )
        for at, size in enumerate(groups.sizes[:count].tolist())
    ]


def how_to_read(cards: Sequence[Card], n_groups: int) -> str:
    traits = [trait for card in cards for trait in card.traits]
    text = "Largest first."
    if n_groups > len(cards):
        text = f"The {len(cards):,} largest of {n_groups:,}, largest first."
    if traits:
        text += (
            " Each is compared with all other rows, which are the gray bars. For numbers, a bar "
            "spans the middle 80% of the values."
        )
    if not all(trait.was_used for trait in traits):
        text += " A column marked † played no part in forming the groups."
    return text


def _heading(traits: Sequence[Trait]) -> str:
    leading = [each for each in traits if each.was_used][:2] or traits[:1]
    text = joined([each.phrase for each in leading])
    return text[:1].upper() + text[1:]


def _typical_rows(job: Job, members: Sequence[Indexes]) -> list[Indexes]:
    """The rows nearest the rest of their group, judged within a sample of it."""
    samples = [np.sort(each[:_MOST_COMPARED]) for each in members]
    if job.data.metric in ("precomputed", "gower"):
        # Gower's distance depends on the ranges of all the rows.
        everyone = np.arange(len(job.data.points))
    else:
        everyone = np.sort(np.concatenate(samples))
    space = make_space(job.data.points_of(everyone), **job.metric)
    found = []
    for sample in samples:
        at = everyone.searchsorted(sample)
        found.append(sample[np.argsort(space.tile(at, at).sum(axis=1), kind="stable")[:_N_TYPICAL]])
    return found


def _countries(degrees: Floats, members: Sequence[Indexes]) -> list[str]:
    samples = [each[:_MOST_LOCATED] for each in members]
    located, headings = iter(countries_at(degrees[np.concatenate(samples)])), []
    for sample in samples:
        counts = Counter(next(located) for _ in sample)
        ranked = [(name, count / len(sample)) for name, count in counts.most_common() if name]
        named = [each for each in ranked[:3] if each[1] >= _LEAST_COUNTRY_SHARE]
        names = [f"the {name}" if _TAKES_THE.search(name) else name for name, _ in named]
        if 2 * counts[None] > len(sample):
            headings.append("Mostly far from land")
        elif sum(share for _, share in named) >= 0.8:
            headings.append(f"In or near {joined(names)}")
        elif not names:
            headings.append("Across many countries")
        elif len(ranked) > len(named):
            headings.append(f"In or near {joined([*names, 'other countries'])}")
        else:
            headings.append(f"Mostly in or near {joined(names)}")
    return headings


def _told_apart(headings: list[str], view: View, members: Sequence[Indexes]) -> list[str]:
    """On the map of one country or town, its name says nothing, and the compass takes over."""
    usual, count = Counter(headings).most_common(1)[0]
    if count < max(2, 0.8 * len(headings)):
        return headings
    low, high = np.quantile(view.xy, [0.01, 0.99], axis=0)
    thirds = np.linspace(low, high, 4)[1:3]

    def compass(rows: Indexes) -> str:
        x, y = (np.median(view.xy[rows], axis=0) > thirds).sum(axis=0)
        side = ("south", "", "north")[y] + ("west", "", "east")[x]
        return f"In the {side or 'middle'} of the area"

    return [compass(m) if h == usual else h for h, m in zip(headings, members, strict=True)]


def _extent(degrees: Floats) -> str:
    vectors = unit_vectors(np.radians(degrees))
    center = places_of(vectors.mean(axis=0, keepdims=True))
    chord = np.quantile(
        np.linalg.norm(vectors - unit_vectors(center), axis=1), 0.9, method="higher"
    )
    km = 2 * EARTH_RADIUS_KM * float(np.arcsin(min(chord / 2, 1)))
    reach = number(km, unit="km") if km >= 1 else f"{1000 * km:.0f} m"
    latitude, longitude = np.degrees(center[0])
    middle = place(latitude, longitude, 1 if km > 100 else 4)
    return f"Nine in ten of its rows lie within {reach} of {middle}."
