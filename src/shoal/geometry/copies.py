"""Finds identical rows, by hashing, in linear time."""

import numpy as np

from shoal.engine.arrays import Indexes, Integers, Reals
from shoal.engine.kernel import kernel
from shoal.geometry.formulas import Rows, as_rows, cell, width


def first_copies(points: Reals) -> Indexes:
    """For each row, the first row that equals it."""
    firsts = np.empty(len(points), np.intp)
    table = np.full(2 ** (2 * len(points)).bit_length(), -1, np.int32)
    _find_firsts(as_rows(points), table, firsts)
    return firsts


def copy_numbers(firsts: Indexes, rows: Indexes) -> Indexes:
    """For each of `rows`, how many copies of it come earlier among them."""
    numbers = np.empty(len(rows), np.intp)
    _count_copies(firsts[rows], np.zeros(len(firsts), np.int32), numbers)
    return numbers


@kernel
def _find_firsts(rows: Rows, table: Integers, firsts: Indexes) -> None:
    for row in range(len(firsts)):
        code = np.uint64(0)
        for column in range(width(rows)):
            # Adding zero turns -0.0 into 0.0.
            code ^= np.float64(cell(rows, row, column) + 0.0).view(np.uint64)
            code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(29)
        slot = np.int64(code) & (len(table) - 1)
        while table[slot] >= 0:
            column = 0
            while column < width(rows) and cell(rows, row, column) == cell(
                rows, table[slot], column
            ):
                column += 1
            if column == width(rows):
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]


@kernel
def _count_copies(firsts: Indexes, seen: Integers, numbers: Indexes) -> None:
    for at in range(len(firsts)):
        numbers[at] = seen[firsts[at]]
        seen[firsts[at]] += 1
