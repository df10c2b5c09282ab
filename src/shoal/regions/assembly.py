"""From the groups that the search found to the regions that are reported."""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.space import Space
from shoal.regions.borders import Places, redraw
from shoal.regions.cells import Graph
from shoal.regions.groups import Groups
from shoal.regions.scoring import Scoring
from shoal.regions.search import Search
from shoal.regions.selection import Candidate, select

# Under a higher alpha, regions this sure still take their places before the doubtful ones.
_SURE = 0.05


class Settled(NamedTuple):
    rows: Indexes
    reward: float
    p_value: float
    reach: float  # The distance within which most of its places have four others


def settle_regions(
    space: Space, search: Search, found: list[Groups], p: list[Floats], alpha: float
) -> tuple[list[Settled], Scoring]:
    """The regions by falling reward, and the scoring behind those rewards."""
    tiers = [select(search, found, p, span) for span in ((0, min(alpha, _SURE)), (_SURE, alpha))]
    if not any(tiers):
        return [], search.scorings[0]
    places = Places.of(space)
    owners = np.full(len(places.voters), -1)
    kept: list[Candidate] = []
    for tier in tiers:
        free = [each for each in tier if (owners[places.of_row[each.rows]] < 0).all()]
        redraw(places, free, owners, len(kept))
        kept += free

    # One threshold serves all the regions, so that their rewards can be compared.
    scoring = min((each.scoring for each in kept), key=lambda each: each.threshold)
    rows = np.flatnonzero(owners[places.of_row] >= 0)
    numbers = owners[places.of_row[rows]]
    one, other = (owners[end] for end in places.touching.ends())
    touch = (one != other) & (one >= 0) & (other >= 0)
    heads = scoring.merged(rows, numbers, Graph.of(len(kept), one[touch], other[touch]))
    rows_of, chances = Graph.of(len(kept), heads[numbers], rows), np.ones(len(kept))
    np.minimum.at(chances, heads, [each.p_value for each in kept])
    regions = []
    for head in np.unique(heads):
        rows = rows_of.around(np.array([head]))
        reach = float(np.quantile(places.spacings[places.of_row[rows]], 0.9))
        regions.append(Settled(rows, scoring.of(rows), float(chances[head]), reach))
    return sorted(regions, key=lambda region: -region.reward), scoring
