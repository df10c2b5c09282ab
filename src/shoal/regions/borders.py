"""Redraws the borders of the chosen regions, place by place.

Cells straddle a true border. Near it, each place weighs what it would add to the region's reward
against the side that its neighbors are on (the mean field of an Ising model). Reward alone would
fray the border by chasing noise. This step comes after the test and creates no region.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.geometry.space import Space
from shoal.geometry.union_find import connect
from shoal.regions.cells import Graph, distinct_places, gabriel_graph, neighbor_lists
from shoal.regions.groups import MEAN
from shoal.regions.scoring import Scoring
from shoal.regions.selection import Candidate

_VOTERS = 6
_MOST_EVIDENCE = 4.5  # In log odds, so that no lone extreme value outweighs all its neighbors
_ROUNDS = 12
_BAND_STEPS = 3
_PASSES = 8
_MOST_REDRAWN = 256
# What the wider border must explain and earn, beside the closer one.
_LEAST_EXPLAINED = 0.9
_LEAST_REWARD = 0.5


class _Stage(NamedTuple):
    bar: float  # Where a value is neutral, from 0 at the outside's mean to 1 at the region's
    pull: float  # What unanimous neighbors count for, in log odds


# Below a half, since the search chose the region's rows for being high.
_FAIR = _Stage(bar=0.42, pull=3.0)
_GENEROUS = _Stage(bar=0.1, pull=2.0)


class Places(NamedTuple):
    """The distinct coordinates."""

    of_row: Indexes
    rows: Graph
    touching: Graph
    voters: Indexes
    spacings: Floats  # The distance within which a place has four others

    @classmethod
    def of(cls, space: Space) -> "Places":
        firsts, of_row = distinct_places(space, np.arange(space.size))
        near = neighbor_lists(space, firsts)
        rows = Graph.of(len(firsts), of_row, np.arange(space.size))
        voters, spacings = near.rows[:, 1 : _VOTERS + 1].copy(), near.distances[:, :5].max(axis=1)
        return cls(of_row, rows, gabriel_graph(near), voters, spacings)

    def surround(self, places: Indexes) -> Indexes:
        """These and the places a few steps from them."""
        is_near = np.zeros(len(self.voters), bool)
        is_near[places] = True
        for _ in range(_BAND_STEPS):
            reached = np.append(self.voters[places], self.touching.around(places))
            places = np.unique(reached[~is_near[reached]])
            is_near[places] = True
        return np.flatnonzero(is_near)


def redraw(places: Places, candidates: list[Candidate], owners: Indexes, first: int) -> None:
    """Give the candidates their places in `owners`, under the numbers from `first` on."""
    for number, candidate in enumerate(candidates, first):
        owners[places.of_row[candidate.rows]] = number
    for number, candidate in enumerate(candidates[:_MOST_REDRAWN], first):
        owners[:] = _best_redrawing(places, candidate, owners, number)


def _best_redrawing(places: Places, candidate: Candidate, owners: Indexes, number: int) -> Indexes:
    """A peak can hold a border close around itself although a long, lower ridge runs on from it.
    So a mean's border is also drawn after a generous start, and kept if it does about as well."""

    def redrawn(*stages: _Stage) -> tuple[Indexes, Indexes]:
        version = owners.copy()
        for stage in stages:
            for _ in range(_PASSES):
                if not _redraw_once(places, candidate, version, number, stage):
                    break
        return version, places.rows.around(np.flatnonzero(version == number))

    scoring, (close, close_rows) = candidate.scoring, redrawn(_FAIR)
    if scoring.interest.code != MEAN:
        return close
    wide, wide_rows = redrawn(_GENEROUS, _FAIR)
    # Without the threshold and the bonus for size, a reward is the sum of squares explained.
    plain = Scoring(scoring.interest, beta=1.0, threshold=0.0)
    is_better = (
        len(wide_rows) > len(close_rows)
        and plain.of(wide_rows) > _LEAST_EXPLAINED * plain.of(close_rows)
        and scoring.of(wide_rows) > _LEAST_REWARD * scoring.of(close_rows)
    )
    return wide if is_better else close


def _redraw_once(
    places: Places, candidate: Candidate, owners: Indexes, number: int, stage: _Stage
) -> bool:
    """Say whether the region changed."""
    band = places.surround(np.flatnonzero(owners == number))
    band = band[np.isin(owners[band], (-1, number))]
    local = np.full(len(owners), -1)
    local[band] = np.arange(len(band))
    rows, was_inside = places.rows.around(band), owners[band] == number
    spots = local[places.of_row[rows]]
    gains = candidate.scoring.gains(rows[was_inside[spots]], rows)
    if (evidence := _evidence(gains, was_inside[spots], stage.bar)) is None:
        return False
    is_inside = _settle(
        np.bincount(spots, evidence).astype(float),
        local[places.voters[band]],
        was_inside,
        stage.pull,
    )
    one = np.repeat(np.arange(len(band)), np.diff(places.touching.starts)[band])
    other = local[places.touching.around(band)]
    is_inside = _rejoin(is_inside, was_inside, one, other)
    # One odd value makes no hole. A place with few neighbors is on the map's edge, not enclosed.
    n_around = np.bincount(one, minlength=len(band))
    is_inside |= (n_around > 2) & (
        n_around == np.bincount(one, (other >= 0) & is_inside[other], len(band))
    )
    region = rows[is_inside[spots]]
    # A good part of what passed the test must remain, and the region must still be of interest.
    if 3 * np.count_nonzero(np.isin(candidate.rows, region)) < len(candidate.rows):
        return False
    if not candidate.scoring.of(region) > 0:
        return False
    owners[band] = np.where(is_inside, number, -1)
    return bool((is_inside != was_inside).any())


def _evidence(gains: Floats, is_inside: Flags, bar: float) -> Floats | None:
    """Log odds of belonging, if gains are normal with one spread inside and outside."""
    if is_inside.all() or not gains.any():
        return None
    gains = gains / np.abs(gains).max()
    inner, outer = gains[is_inside].mean(), gains[~is_inside].mean()
    if inner <= outer:
        return None
    pooled = np.mean((gains - np.where(is_inside, inner, outer)) ** 2)
    # The inside was chosen for being alike, so its spread may be too small to trust.
    variance = max(pooled, gains[~is_inside].var(), 1e-12)
    return np.asarray((inner - outer) * (gains - outer - bar * (inner - outer)) / variance)


def _settle(evidence: Floats, voters: Indexes, was_inside: Flags, pull: float) -> Flags:
    evidence = evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    # The last entry serves the voters beyond the band, whose number is -1.
    sides = np.append(np.where(was_inside, 1.0, -1.0), -1.0)
    for _ in range(_ROUNDS):
        sides[:-1] += np.tanh((evidence + pull * sides[voters].mean(axis=1)) / 2)
        sides[:-1] /= 2
    return sides[:-1] > 0


def _rejoin(is_inside: Flags, was_inside: Flags, one: Indexes, other: Indexes) -> Flags:
    """Keep the region in one piece: tie a part that came loose back on by the shortest way
    through the old region, or drop it if it is no larger than that way is long."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    size, is_open = len(is_inside), is_inside | was_inside
    usable = (other >= 0) & is_open[one] & is_open[other]
    one, other = one[usable], other[usable]
    inner = is_inside[one] & is_inside[other]
    # The old region has several lands only where its cells meet across ground without rows.
    lands, parts = connect(size, one, other), connect(size, one[inner], other[inner])
    sizes = np.bincount(parts[is_inside], minlength=size)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    by_size = by_size[np.isin(lands[by_size], lands[was_inside])]
    mains = by_size[np.unique(lands[by_size], return_index=True)[1]]
    is_kept = np.isin(parts, mains)
    if len(mains) == len(by_size):
        return is_kept
    ends = one.astype(np.int32), other.astype(np.int32)
    steps = csr_array((np.where(is_inside[other], 1e-9, 1.0), ends), (size, size))
    lengths, previous, _ = dijkstra(steps, indices=mains, min_only=True, return_predecessors=True)
    for part in by_size.tolist():
        if sizes[part] > math.ceil(lengths[part]):
            place = part
            while place >= 0:
                is_kept[place], place = True, previous[place]
    return np.isin(parts, parts[is_kept])
