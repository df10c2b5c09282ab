"""Finds the dense units of all subspaces, from one column upward.

An item is one interval of one column, numbered column * stride + interval, and a unit is a rising
row of items. Every projection of a dense unit is dense, so the candidates of a level are the
unions of two units that differ only in their last item. Each item's rows are a bit set.
"""

from typing import NamedTuple

import numpy as np

from shoal.density.grid.bit_sets import intersect
from shoal.density.grid.tally import Tally
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.scalar import count_bits, lowest_bit, peek, without_lowest

MOST_UNITS = 500_000
_MOST_CANDIDATES = 30_000_000
# Words of bit sets compared in one level: some seconds, and more only for larger input.
_MOST_WORDS, _WORDS_PER_CELL = 2e10, 200


class Units(NamedTuple):
    """The dense units that have one number of columns, in lexical order."""

    items: Integers
    weights: Floats


class RowSets(NamedTuple):
    items: Integers  # The dense ones, rising
    bits: Integers  # The rows of each
    units: Integers  # As in `Tally`

    @classmethod
    def of(cls, intervals: Integers, items: Integers, stride: int, tally: Tally) -> "RowSets":
        n_words = -(-intervals.shape[1] // 64)
        require_memory(8 * n_words * len(items), "CLIQUE", "lower n_intervals")
        bits = np.zeros((len(items), n_words), np.int64)
        places = np.full(len(intervals) * stride, -1)
        places[items] = np.arange(len(items))
        task = intervals, places.reshape(-1, stride), bits
        parallel(_mark, len(intervals), *task, grain=1024 // n_words + 1)
        return cls(items, bits, tally.units)


def dense_units(
    first: Units, sets: RowSets, stride: int, tally: Tally, enough: float, most_columns: int
) -> list[Units]:
    levels = [first]
    needed = max(1, int(np.ceil(np.ldexp(enough, -tally.power))))
    while len(levels) < most_columns and len(levels[-1].items):
        items = levels[-1].items
        firsts, starts = _partners(items, stride)
        work = int(starts[-1]) * sets.bits.shape[1]
        n_cells = 64 * sets.bits.shape[1] * len(np.unique(sets.items // stride))
        if starts[-1] > _MOST_CANDIDATES or work > _MOST_WORDS + _WORDS_PER_CELL * n_cells:
            raise _explosion(f"{starts[-1]:,} candidate units", len(levels) + 1)
        totals = _weigh_candidates(items, sets, firsts, starts, needed)
        found = np.flatnonzero(totals >= needed)
        if (count := len(found) + sum(len(level.items) for level in levels)) > MOST_UNITS:
            raise _explosion(f"{count:,} dense units", len(levels) + 1)
        ones = np.searchsorted(starts, found, side="right") - 1
        last = items[firsts[ones] + found - starts[ones], -1]
        weights = np.ldexp(totals[found].astype(np.float64), tally.power)
        levels.append(Units(np.column_stack([items[ones], last]), weights))
    return [level for level in levels if len(level.items)]


def _explosion(what: str, n_columns: int) -> ValueError:
    return ValueError(
        f"The search for subspaces explodes: {what} by {n_columns} columns. Raise threshold, set "
        f"max_dimensions={n_columns - 1}, or use fewer columns. Clusters that span most of the "
        "columns suit HDBSCAN or KMeans"
    )


def _partners(items: Integers, stride: int) -> tuple[Indexes, Indexes]:
    """Each unit's first partner, and where its candidates begin. Its partners are the run of
    units with its prefix and a later last column."""
    new_prefix = (items[1:, :-1] != items[:-1, :-1]).any(axis=1)
    new_column = new_prefix | (np.diff(items[:, -1] // stride) != 0)
    firsts, stops = (
        np.append(np.flatnonzero(new) + 1, len(items))[np.append(0, new.cumsum())]
        for new in (new_column, new_prefix)
    )
    return firsts, np.append(0, (stops - firsts).cumsum())


def _weigh_candidates(
    items: Integers, sets: RowSets, firsts: Indexes, starts: Indexes, needed: int
) -> Integers:
    totals, lines = np.empty(starts[-1], np.int64), np.searchsorted(sets.items, items)
    heaviest = int(sets.units.max(initial=1))
    fewest = -(-needed // heaviest)

    def task(start: int, stop: int) -> None:
        shared = np.empty(sets.bits.shape[1], np.int64)
        _weigh(start, stop, lines, sets, firsts, starts, fewest, shared, totals)

    parallel(task, len(items), grain=2048 // sets.bits.shape[1] + 1, stage="searching subspaces")
    return totals


@inline
def weight_of(members: int, word: int, units: Integers) -> int:
    if not len(units):
        return int(count_bits(members))
    total = 0
    while members:
        total += units[64 * word + lowest_bit(members)]
        members = without_lowest(members)
    return total


@kernel
def _mark(start: int, stop: int, intervals: Integers, places: Indexes, bits: Integers) -> None:
    for column in range(start, stop):
        for row in range(intervals.shape[1]):
            interval = intervals[column, row]
            if interval >= 0 and places[column, interval] >= 0:
                bits[places[column, interval], row >> 6] |= 1 << (row & 63)


@kernel
def _weigh(
    start: int,
    stop: int,
    lines: Indexes,
    sets: RowSets,
    firsts: Indexes,
    starts: Indexes,
    fewest: int,
    shared: Integers,
    totals: Integers,
) -> None:
    for unit in range(start, stop):
        if starts[unit] < starts[unit + 1]:
            intersect(sets.bits, lines[unit], shared)
        for candidate in range(starts[unit], starts[unit + 1]):
            at = lines[firsts[unit] + candidate - starts[unit], -1] * len(shared)
            total = 0
            for word in range(len(shared)):
                total += count_bits(peek(shared, word) & peek(sets.bits, at + word))
            if len(sets.units):
                # Counting is quick, and rules out most candidates before they are weighed.
                n_words, total = len(shared) if total >= fewest else 0, 0
                for word in range(n_words):
                    total += weight_of(shared[word] & peek(sets.bits, at + word), word, sets.units)
            totals[candidate] = total
