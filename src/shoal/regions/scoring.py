"""Rewards of any sets of rows, by the same kernels as the search."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.regions.cells import Graph
from shoal.regions.groups import NONE, Groups, Rule, regroup, reward, sum_rows
from shoal.regions.interest import Interest
from shoal.regions.mosaic import merge_groups

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)
_HIGHEST_INTEREST = 1e100  # So that no reward overflows
_NO_ROWS = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Scoring:
    """Throughout, `rows[i]` lies in cell `cells[i]`, and no cell is empty."""

    interest: Interest
    beta: float
    threshold: float

    def sums(self, rows: Indexes, cells: Indexes) -> Floats:
        sums = np.zeros((cells.max() + 1, self.interest.width))
        sum_rows(self.interest.code, self.interest.scores, rows, cells, sums)
        return sums

    def rewards(self, rows: Indexes, cells: Indexes) -> Floats:
        with self.rule(rows, cells) as rule:
            return grouped(rule, self.sums(rows, cells)).rewards

    def of(self, region: Indexes) -> float:
        return float(self.rewards(region, np.zeros_like(region))[0])

    def merged(self, rows: Indexes, cells: Indexes, graph: Graph) -> Indexes:
        """The head of each cell's group, once no merger gains."""
        with self.rule(rows, cells) as rule:
            groups = grouped(rule, self.sums(rows, cells))
            merge_groups(rule, graph, groups)
        return groups.heads

    def gains(self, region: Indexes, rows: Indexes) -> Floats:
        """What one more copy of each of `rows` would add to the region's reward."""
        gains = np.empty(len(rows))
        if callable(self.interest.name):
            # The function reads the whole region for each row, so a large one is sampled.
            region = region[:: 1 + len(region) // 2048]
        # In batches, since a row's sums are as wide as the classes are many.
        for start in range(0, len(rows), 2**14):
            batch = rows[start : start + 2**14]
            both = np.append(region, batch)
            cells = np.append(np.zeros_like(region), 1 + np.arange(len(batch)))
            sums = self.sums(both, cells)
            groups = Groups.singletons(*sums.shape)
            groups.sums[:-1], groups.following[:] = sums, -1
            with self.rule(both, cells) as rule:
                _fill_gains(rule, groups, gains[start : start + len(batch)])
        return gains

    @contextmanager
    def rule(self, rows: Indexes, cells: Indexes) -> Iterator[Rule]:
        interest, function = self.interest, self.interest.name
        named = interest.code, self.beta, self.threshold, interest.baselines
        if not callable(function):
            yield Rule(*named, 0, _NO_ROWS, _NO_ROWS, _NO_ROWS)
            return
        gathered = np.empty_like(rows)
        failures: list[BaseException] = []

        def score(count: int) -> float:
            # No exception can pass through the kernel. Zeros end it soon, and then it is raised.
            try:
                return 0.0 if failures else _checked(function(interest.raw[gathered[:count]]))
            except BaseException as failure:
                failures.append(failure)
                return 0.0

        callback = _CALLBACK(score)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        yield Rule(*named, address, *Graph.of(0, cells, rows), gathered)
        if failures:
            raise failures[0]


def grouped(rule: Rule, sums: Floats, heads: Indexes | None = None) -> Groups:
    """The cells under these heads, or else each by itself."""
    groups = Groups.singletons(*sums.shape)
    if heads is not None:
        groups.heads[:] = heads
    regroup(rule, sums, groups, np.ones(len(sums), bool))
    return groups


@kernel
def _fill_gains(rule: Rule, groups: Groups, gains: Floats) -> None:
    """Group 0 is the region, and each of the others is one row."""
    region = groups.heads[0]
    before = reward(rule, groups, region, NONE, NONE)
    for at in range(len(gains)):
        gains[at] = reward(rule, groups, region, at + 1, NONE) - before


def _checked(score: object) -> float:
    if not isinstance(score, float | Real | np.bool_) or not float(score) < _HIGHEST_INTEREST:
        raise ValueError(
            f"The interest function must return a finite number below 1e100, got {score!r}: "
            "return 0 for values that are too few or of no interest"
        )
    return float(score)
