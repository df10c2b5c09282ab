"""Groups of cells and their rewards, as both searches hold them.

A group goes by one of its cells, its head. Named interests are computed from running sums. For a
user's function, the kernel lists the group's rows and calls back into Python, so that one search
serves both.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.scalar import intrinsic

MEAN, PURITY, VARIANCE, CORRELATION, CUSTOM = range(5)
# Any two points are perfectly correlated, and a handful often nearly so.
FEWEST_CORRELATED = 8
# No group. Numba would compile a helper anew for a literal -1.
NONE: Any = np.intp(-1)


class Rule(NamedTuple):
    """How a group's sums become its reward."""

    code: int
    beta: float
    threshold: float
    baselines: Floats  # For purity, each class's share of all the rows
    # For a user's function: its address, each cell's rows, and room for a group's.
    callback: int
    row_starts: Indexes
    rows: Indexes
    gathered: Indexes


class Groups(NamedTuple):
    heads: Indexes  # Of each cell's group
    following: Indexes  # The next cell of the same group, or -1
    sums: Floats  # By head: the number of rows first. A spare last row is scratch space.
    rewards: Floats  # By head

    @classmethod
    def singletons(cls, n_cells: int, width: int) -> "Groups":
        sums = np.empty((n_cells + 1, width))
        return cls(np.arange(n_cells), np.empty(n_cells, np.intp), sums, np.zeros(n_cells))


@kernel
def sum_rows(code: int, values: Floats, order: Indexes, cells: Indexes, sums: Floats) -> None:
    """Add up each cell's rows, where row i holds `values[order[i]]`."""
    for row in range(len(order)):
        cell, x = cells[row], values[order[row], 0]
        sums[cell, 0] += 1
        if code == PURITY:
            sums[cell, 1 + int(x)] += 1
            continue
        sums[cell, 1] += x
        if code != MEAN:
            sums[cell, 2] += x * x
        if code == CORRELATION:
            y = values[order[row], 1]
            sums[cell, 3] += y
            sums[cell, 4] += y * y
            sums[cell, 5] += x * y


@kernel
def sum_cells(parts: Floats, wholes: Indexes, sums: Floats) -> None:
    for part in range(len(wholes)):
        for j in range(sums.shape[1]):
            sums[wholes[part], j] += parts[part, j]


@kernel
def regroup(rule: Rule, cell_sums: Floats, groups: Groups, is_stale: Flags) -> None:
    """Bring the stale groups in line with `heads`."""
    heads, following, sums, rewards = groups
    for head in range(len(heads)):
        if is_stale[head]:
            following[head] = -1 if heads[head] == head else following[head]
            for j in range(sums.shape[1]):
                sums[head, j] = 0.0
    for cell in range(len(heads)):
        head = heads[cell]
        if is_stale[head]:
            if cell != head:
                following[cell], following[head] = following[head], cell
            for j in range(sums.shape[1]):
                sums[head, j] += cell_sums[cell, j]
    for head in range(len(heads)):
        if is_stale[head]:
            rewards[head] = reward(rule, groups, head, NONE, NONE) if heads[head] == head else 0.0


@helper
def reward(rule: Rule, groups: Groups, first: int, second: int, third: int) -> float:
    """Of the union of up to three groups."""
    sums, spare = groups.sums, len(groups.heads)
    for j in range(sums.shape[1]):
        sums[spare, j] = sums[first, j] + (sums[second, j] if second >= 0 else 0.0)
        sums[spare, j] += sums[third, j] if third >= 0 else 0.0
    if rule.code == CUSTOM:
        count = 0
        for head in (first, second, third):
            count = _gather(rule, groups.following, head, count)
        interest = _call(rule.callback, count)
    else:
        interest = max(_measure(rule, sums, spare) - rule.threshold, 0.0) ** 2
    return interest * sums[spare, 0] ** rule.beta if interest > 0 else 0.0


@inline
def _measure(rule: Rule, sums: Floats, at: int) -> float:
    size = sums[at, 0]
    if rule.code == PURITY:
        best = 0.0
        for j in range(len(rule.baselines)):
            share, usual = sums[at, 1 + j] / size, rule.baselines[j]
            if share > usual:
                best = max(best, share_excess(share, usual))
        return best
    mean = sums[at, 1] / size
    if rule.code == MEAN:
        return float(mean)
    variance = sums[at, 2] / size - mean * mean
    if rule.code == VARIANCE:
        return math.sqrt(max(variance, 0.0))
    other_mean = sums[at, 3] / size
    other_variance = sums[at, 4] / size - other_mean * other_mean
    # Below this share of the mean square, a variance is only rounding.
    is_flat = variance <= 1e-10 * mean**2 or other_variance <= 1e-10 * other_mean**2
    if size < FEWEST_CORRELATED or is_flat:
        return 0.0
    covariance = sums[at, 5] / size - mean * other_mean
    return float(min(abs(covariance) / math.sqrt(variance * other_variance), 1.0))


@inline
def share_excess(share: Any, usual: Any) -> Any:
    """In standard deviations of one row at the share halfway between, so that a rare class counts
    for more than a common one, but a single row of it not without bound."""
    middle = (share + usual) / 2
    return (share - usual) / np.sqrt(middle * (1 - middle) + 1e-300)


@inline
def _gather(rule: Rule, following: Indexes, cell: int, count: int) -> int:
    while cell >= 0:
        for at in range(rule.row_starts[cell], rule.row_starts[cell + 1]):
            rule.gathered[count] = rule.rows[at]
            count += 1
        cell = following[cell]
    return count


@intrinsic
def _call(typing_context: Any, address: Any, count: Any) -> Any:
    """Call `double f(int64)` by its address, which unlike a function object can be cached."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1]])

    return types.float64(types.int64, types.int64), emit
