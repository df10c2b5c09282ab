"""Which scale's version of each region to keep.

Fine cells follow a sharp edge but break a faint region into bits, and coarse ones do the reverse.
Going from fine to coarse, a region replaces those that it overlaps if it is worth more than they
are together. Worth is the sum of squares explained, less a charge for the length of the border.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.regions.cells import Graph
from shoal.regions.groups import Groups
from shoal.regions.scoring import Scoring
from shoal.regions.search import Search

_BORDER_CHARGE = 1.0


class Candidate(NamedTuple):
    rows: Indexes
    p_value: float
    scoring: Scoring


def select(
    search: Search, found: list[Groups], p: list[Floats], span: tuple[float, float]
) -> list[Candidate]:
    """Disjoint regions with span[0] < p <= span[1], the worthiest first."""
    atoms = search.ladder.atom_of_row
    owners = np.full(len(found[0].heads), -1)
    kept: dict[int, tuple[float, int, int]] = {}
    count = 0
    for rung, (scale, groups) in enumerate(zip(search.ladder.scales, found, strict=True)):
        worths = _worths(search, search.scorings[rung], scale.graph, groups)
        members = Graph.of(len(worths), groups.heads[scale.cell_of_atom], np.arange(len(owners)))
        is_wanted = (groups.rewards > 0) & (span[0] < p[rung]) & (p[rung] <= span[1])
        for head in np.flatnonzero(is_wanted).tolist():
            inside = members.around(np.array([head]))
            rivals = kept.keys() & set(owners[inside].tolist())
            if rivals and worths[head] <= sum(max(kept[rival][0], 0) for rival in rivals):
                continue
            for rival in rivals:
                del kept[rival]
            owners[inside], kept[count] = count, (worths[head], rung, head)
            count += 1

    candidates = []
    rows_of = Graph.of(len(owners), atoms, np.arange(len(atoms)))
    for _, rung, head in sorted(kept.values(), reverse=True):
        scale = search.ladder.scales[rung]
        rows = rows_of.around(np.flatnonzero(found[rung].heads[scale.cell_of_atom] == head))
        candidates.append(Candidate(rows, float(p[rung][head]), search.scorings[rung]))
    return candidates


def _worths(search: Search, scoring: Scoring, graph: Graph, groups: Groups) -> Floats:
    if search.is_custom:
        # A user's function has no unit in which to charge for a border.
        return groups.rewards
    sizes = np.maximum(groups.sums[:-1, 0], 1)
    excess = np.sqrt(groups.rewards / sizes**scoring.beta) + scoring.threshold
    one, other = (groups.heads[end] for end in graph.ends())
    borders = np.bincount(one[one != other], minlength=len(sizes))
    return np.asarray(sizes * (excess - scoring.interest.usual) ** 2 - _BORDER_CHARGE * borders)
