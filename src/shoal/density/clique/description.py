"""A subspace cluster as ranges of named columns."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shoal.engine.arrays import Floats, Integers

Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class SubspaceCluster:
    columns: tuple[int, ...]
    names: tuple[str, ...]
    units: Integers  # For each dense unit, its interval in each of the columns
    edges: Floats  # For each of the columns, the ends of its intervals
    size: float  # The rows, or their weight, inside it
    surprise: float

    @property
    def ranges(self) -> Ranges:
        """The smallest box around the cluster."""
        return self._ranges(self.units.min(axis=0).tolist(), self.units.max(axis=0).tolist())

    @cached_property
    def boxes(self) -> list[Ranges]:
        """Boxes whose union is exactly the cluster. As in the paper, each is grown greedily from
        a unit not yet covered, and then those that the others cover are dropped."""
        units = set(map(tuple, self.units.tolist()))
        covers = dict.fromkeys(sorted(units), 0)
        grown = []
        for unit in covers:
            if not covers[unit]:
                grown.append(_grow(unit, units))
                for inside in itertools.product(*grown[-1]):
                    covers[inside] += 1
        kept = []
        for box in sorted(grown, key=lambda box: np.prod([len(side) for side in box])):
            if all(covers[inside] > 1 for inside in itertools.product(*box)):
                for inside in itertools.product(*box):
                    covers[inside] -= 1
            else:
                kept.append(self._ranges([side[0] for side in box], [side[-1] for side in box]))
        return kept[::-1]

    def _ranges(self, firsts: list[int], lasts: list[int]) -> Ranges:
        return {
            name: (float(edges[first]), float(edges[last + 1]))
            for name, edges, first, last in zip(self.names, self.edges, firsts, lasts, strict=True)
        }

    def __repr__(self) -> str:
        ranges = zip(self.ranges.items(), self.edges, strict=True)
        parts = []
        for (name, (low, high)), edges in ranges:
            # Enough digits to tell the ends apart, however far from zero they lie.
            digits = 4 + int(np.log10(max(abs(low), abs(high)) / (high - low))) if high > low else 6
            below = "<=" if high == edges[-1] else "<"
            parts.append(f"{low:.{digits}g} <= {name} {below} {high:.{digits}g}")
        return f"{self.size:,.10g} rows within {' and '.join(parts)}"


def _grow(unit: tuple[int, ...], units: set[tuple[int, ...]]) -> list[range]:
    box = [range(at, at + 1) for at in unit]
    for axis, at in enumerate(unit):
        ends = []
        for step in (-1, 1):
            end = at
            while units.issuperset(itertools.product(*box[:axis], [end + step], *box[axis + 1 :])):
                end += step
            ends.append(end)
        box[axis] = range(ends[0], ends[1] + 1)
    return box
