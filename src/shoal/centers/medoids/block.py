"""Swaps among candidates whose distances from every point are at hand: a block.

A swap is made only after its change has been summed afresh from the distances, so rounding in the
ledger can never make the cost rise or the search cycle.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, octet_at
from shoal.centers.means.seeding import greedy_seeds
from shoal.centers.medoids.ledger import (
    LANES,
    MOST_WITHDRAWN,
    Standing,
    best_changes,
    best_to_drop,
    enter,
    place,
    refuse_overflow,
)
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.kernel import helper, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, lowest_bit, peek, without_lowest
from shoal.metrics.blocks import BLOCK

# A swap must lower the cost by this share of it.
TOLERANCE = 1e-13
# Distances that a kernel reads before Python may handle Ctrl-C.
_WORK_PER_CALL = 2**28
_TEMPERATURES = 0.35, 0.07
_TRIALS = 3  # For each seed


class _State(NamedTuple):
    distances: Floats  # By point and candidate, with spare columns up to whole blocks
    weights: Floats
    medoids: Indexes  # As candidates
    barred: Floats  # Infinity for medoids and spare columns, else 0
    standing: Standing
    ledger: Floats
    column: Floats  # The distances to one candidate
    moved: Indexes
    former: Standing  # Of the points that have moved


class Block:
    def __init__(
        self, distances: Floats, n_candidates: int, weights: Floats, medoids: Indexes
    ) -> None:
        (n, width), k = distances.shape, len(medoids)
        self._n_candidates, self.medoids = n_candidates, medoids.copy()
        ledger = aligned_empty((k + 1) * width, np.float64).reshape(k + 1, width)
        barred, moved = np.full(width, math.inf), np.empty(n, np.intp)
        self._state = _State(
            distances,
            weights,
            self.medoids,
            barred,
            Standing.blank(n),
            ledger,
            np.empty(n),
            moved,
            Standing.blank(n),
        )
        self.move_to(medoids)

    @property
    def cost(self) -> float:
        return self._state.standing.cost(self._state.weights)

    def move_to(self, medoids: Indexes) -> None:
        self.medoids[:] = medoids
        self._state.barred[: self._n_candidates] = 0
        self._state.barred[medoids] = math.inf
        _start(self._state)
        refuse_overflow(self._state.ledger)

    def descend(self) -> None:
        """Swap until no swap lowers the cost."""
        at = 0
        while (at := _descend(self._state, at)) >= 0:
            report("swapping", 0, 1)

    def restart(self, start: Indexes) -> None:
        """From a local optimum, find another from the start. The better of the two stays."""
        cost, medoids = self.cost, self.medoids.copy()
        self.move_to(start)
        self._descend_or_return(cost, medoids)

    def _descend_or_return(self, cost: float, medoids: Indexes) -> None:
        self.descend()
        if not self.cost < cost * (1 - TOLERANCE):
            self.move_to(medoids)

    def anneal(self, n_sweeps: int, rng: np.random.Generator) -> None:
        """From a local optimum, allow swaps that raise the cost, ever less, and descend again.

        The better of the two optima stays. The temperature is set by what the cheapest swaps cost.
        """
        cost, medoids, ledger = self.cost, self.medoids.copy(), self._state.ledger
        changes = (ledger[:-1].min(axis=0) - ledger[-1] + self._state.barred)[: self._n_candidates]
        cheapest = np.sort(changes)[: min(2 * len(medoids), len(changes) - len(medoids))]
        if len(medoids) == 1 or not cheapest.size or cost == 0:
            return
        temperatures = np.linspace(*_TEMPERATURES, n_sweeps) * np.median(cheapest)
        allowances = rng.standard_exponential((n_sweeps, ledger.shape[1]))
        _wander(self._state, allowances * temperatures[:, None])
        self._descend_or_return(cost, medoids)


def seeded_medoids(distances: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Indexes:
    """Greedy k-means++ on a square block."""
    return topped_up(greedy_seeds(distances, weights, k, rng, _TRIALS), k, len(weights))


def topped_up(chosen: Indexes, count: int, size: int) -> Indexes:
    """The distinct choices other than -1, with the lowest others that make up the count."""
    is_chosen = np.zeros(size, bool)
    is_chosen[chosen[chosen >= 0]] = True
    return np.argsort(~is_chosen, kind="stable")[:count]


@kernel
def _start(state: _State) -> None:
    for point in range(len(state.weights)):
        place(state.distances[point], state.medoids, state.standing, point)
    _enter_all(state)


@kernel
def _descend(state: _State, at: int) -> int:
    """Go on from a candidate. Returns where to resume, or -1 at a local optimum."""
    (n, width), k = state.distances.shape, len(state.medoids)
    # The best of a window is taken, which costs about as much to search as a swap to enter.
    window = min(width, (n * width // (8 * k * k) + 1) * BLOCK)
    cost = _cost(state)
    work = fruitless = 0
    bar = -TOLERANCE * cost
    while fruitless < width and cost > 0:
        if work > _WORK_PER_CALL:
            return at
        best, least = -1, bar
        for _ in range(0, window, BLOCK):
            changes = best_changes(state.ledger, at, simd.load(state.barred, at, BLOCK))
            if changes < least:
                least = simd.smallest(changes)
                best = at + lowest_bit(changes == least)
            at = (at + BLOCK) % width
        fruitless += window
        if best >= 0:
            slot = best_to_drop(state.ledger, best)
            _take_column(state, best)
            if _change(state, slot) < -TOLERANCE * cost:
                work += (_swap(state, slot, best) + k) * width
                cost = _cost(state)
                bar = -TOLERANCE * cost
            else:
                # The ledger's rounding is this large, so look only beyond it.
                bar = 2 * least
            fruitless = 0
    return -1


@kernel
def _wander(state: _State, allowances: Floats) -> None:
    """For each row of allowances, let in the candidates that add less than theirs to the cost."""
    width = state.distances.shape[1]
    for start in range(0, allowances.size, LANES):
        at = start % width
        changes = best_changes(state.ledger, at, simd.load(state.barred, at, LANES))
        margins = changes - simd.load(allowances, start, LANES)
        if margins < 0:
            candidate = at + lowest_bit(margins == simd.smallest(margins))
            _take_column(state, candidate)
            _swap(state, best_to_drop(state.ledger, candidate), candidate)


@helper
def _take_column(state: _State, candidate: int) -> None:
    width = state.distances.shape[1]
    for point in range(len(state.column)):
        state.column[point] = peek(state.distances, point * width + candidate)


@helper
def _change(state: _State, slot: int) -> float:
    """If the candidate whose column was taken replaces a medoid."""
    (nearest, first, second, _), n = state.standing, len(state.weights)
    change = simd.full(0, first, OCTET)
    for at in range(0, n, OCTET):
        firsts, is_bereft = octet_at(first, at, n - at), octet_at(nearest, at, n - at) == slot
        staying = simd.select(is_bereft, octet_at(second, at, n - at), firsts)
        new_firsts = simd.minimum(staying, octet_at(state.column, at, n - at))
        change += octet_at(state.weights, at, n - at) * (new_firsts - firsts)
    return float(simd.total(change))


@helper
def _swap(state: _State, slot: int, candidate: int) -> int:
    """The candidate's column has been taken. Returns the number of points entered anew."""
    distances, former, n = state.distances, state.former, len(state.weights)
    nearest, first, second, runner_up = state.standing
    dropped, n_moved, withdrawn = state.medoids[slot], 0, 0.0
    state.medoids[slot] = candidate
    state.barred[dropped], state.barred[candidate] = 0, math.inf
    for at in range(0, n, OCTET):
        moves = octet_at(state.column, at, n - at) < octet_at(second, at, n - at)
        moves |= (octet_at(nearest, at, n - at) == slot) | (octet_at(runner_up, at, n - at) == slot)
        moves &= first_bits(n - at)
        while moves:
            state.moved[n_moved], moves = at + lowest_bit(moves), without_lowest(moves)
            n_moved += 1
    for point in state.moved[:n_moved]:
        former.nearest[point] = nearest[point]
        former.first[point], former.second[point] = first[point], second[point]
        withdrawn = max(withdrawn, state.weights[point] * second[point])
        distance = state.column[point]
        if nearest[point] == slot and distance <= second[point]:
            first[point] = distance
        elif nearest[point] == slot or distance > second[point]:
            place(distances[point], state.medoids, state.standing, point)
        elif distance < first[point]:
            runner_up[point], second[point] = nearest[point], first[point]
            nearest[point], first[point] = slot, distance
        else:
            runner_up[point], second[point] = slot, distance
    if withdrawn > MOST_WITHDRAWN * _cost(state):
        _enter_all(state)
        return len(nearest)
    for point in state.moved[:n_moved]:
        old = former.nearest[point], former.first[point], former.second[point]
        new = nearest[point], first[point], second[point]
        if old != new:
            enter(distances[point], state.weights[point], old, new, state.ledger)
    return n_moved


@helper
def _enter_all(state: _State) -> None:
    nearest, first, second, _ = state.standing
    for at in range(0, state.ledger.size, LANES):
        simd.store(state.ledger, at, simd.full(0, first, LANES))
    for point, weight in enumerate(state.weights):
        new = nearest[point], first[point], second[point]
        enter(state.distances[point], weight, (0 * new[0], 0.0, 0.0), new, state.ledger)


@helper
def _cost(state: _State) -> float:
    cost, n = simd.full(0, state.weights, OCTET), len(state.weights)
    for at in range(0, n, OCTET):
        cost += octet_at(state.weights, at, n - at) * octet_at(state.standing.first, at, n - at)
    return float(simd.total(cost))
