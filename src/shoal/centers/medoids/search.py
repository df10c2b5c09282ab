"""The search for medoids that no single swap can improve.

Few points make one block. For many, a sample gives the start. Each round then weighs every swap,
and makes swaps in a block of the most promising candidates, until a round finds none.
"""

import math

import numpy as np

from shoal.centers.medoids.block import TOLERANCE, Block, seeded_medoids
from shoal.centers.medoids.scan import MOST_CELLS, Scanner
from shoal.centers.medoids.solution import Solution
from shoal.centers.medoids.tiles import Tiles
from shoal.engine.arrays import Floats, Indexes

_ONE_BLOCK_POINTS = 2500
_START_POINTS = 1000
_JUDGES_PER_PROPOSER = 10
# A scan's changes are right to within this share of the cost. Blocks have the last word.
_SCAN_ERROR = 1e-6
# Annealing's sweeps cost little, and gain most, where clusters are many and small.
_ANNEALING_WORK, _MANY_MEDOIDS = 2e10, 100
# A short annealing cannot carry one of a few medoids far, but a random start is quickly tried.
_FEW_MEDOIDS = 6
_FEWEST_SWEEPS, _MOST_SWEEPS, _SWEEPS_PER_COOLING = 2, 240, 60


class Search:
    """Points are known by their positions in `weights`, which are all positive."""

    def __init__(
        self, tiles: Tiles, weights: Floats, rng: np.random.Generator, refine: bool
    ) -> None:
        self._tiles, self._weights, self._rng, self._refine = tiles, weights, rng, refine
        self._all = np.arange(len(weights))
        self._whole: Floats | None = None

    def medoids(self, k: int, start: Indexes | None, sample_size: int | None) -> Indexes:
        """With a sample size, only that many points propose swaps, and a larger sample judges."""
        if sample_size is None:
            return self._search(k, start, None)
        judges, weights = self._sample(_JUDGES_PER_PROPOSER * max(sample_size, k))
        if start is not None:
            judges = np.union1d(judges, start)
            start = np.searchsorted(judges, start)
        search = Search(self._tiles.subset(judges), weights[judges], self._rng, self._refine)
        return judges[search._search(k, start, sample_size)]

    def _search(self, k: int, start: Indexes | None, sample_size: int | None) -> Indexes:
        n = len(self._all)
        if n <= _ONE_BLOCK_POINTS or (
            n * n <= MOST_CELLS and (n <= 16 * k or self._tiles.are_costly)
        ):
            if self._whole is None:
                self._whole = self._tiles.square(self._all)
            return self._solve_block(self._whole, self._weights, k, start)
        is_sampled = sample_size is not None and sample_size < n
        sample, weights = self._sample(sample_size if sample_size else max(_START_POINTS, 4 * k))
        if start is None:
            start = self._start(k)
            if not is_sampled and len(sample) < n // 4:
                # A scan of the sample's points alone brings the medoids close at little cost.
                scanner = Scanner(self._tiles, weights, k, sample, self._all)
                start = self._improve(start, scanner, is_trial=True)
        if is_sampled:
            return self._improve(start, Scanner(self._tiles, weights, k, sample, sample))
        scanner = Scanner(self._tiles, self._weights, k, self._all, self._all)
        return self._improve(start, scanner)

    def _sample(self, size: int) -> tuple[Indexes, Floats]:
        """Points drawn by weight, and for all points the weights that make up for the draw."""
        keys = self._weights / self._rng.random(len(self._all))
        if size >= len(keys):
            return self._all, self._weights
        order = np.argpartition(-keys, size)
        return np.sort(order[:size]), np.maximum(self._weights, keys[order[size]])

    def _start(self, k: int) -> Indexes:
        size = max(_START_POINTS, 4 * k)
        if size * size > MOST_CELLS:
            return self._sample(k)[0]
        sample, weights = self._sample(size)
        return sample[self._solve_block(self._tiles.square(sample), weights[sample], k, None)]

    def _solve_block(
        self, distances: Floats, weights: Floats, k: int, start: Indexes | None
    ) -> Indexes:
        n = len(weights)
        if start is None:
            start = seeded_medoids(distances, weights, k, self._rng)
        block = Block(distances, n, weights, start)
        block.descend()
        sweeps = int(_ANNEALING_WORK * min(k, _MANY_MEDOIDS) / n**4)
        sweeps = min(_MOST_SWEEPS, max(_FEWEST_SWEEPS, sweeps))
        if self._refine and k <= _FEW_MEDOIDS and sweeps < _SWEEPS_PER_COOLING // 4:
            block.restart(self._rng.choice(n, k, replace=False))
        for done in range(0, sweeps if self._refine else 0, _SWEEPS_PER_COOLING):
            block.anneal(min(_SWEEPS_PER_COOLING, sweeps - done), self._rng)
        return block.medoids

    def _improve(self, medoids: Indexes, scanner: Scanner, is_trial: bool = False) -> Indexes:
        """A trial makes one round. Only first rounds look past the nearest local optimum."""
        solution = Solution(self._tiles, self._weights, medoids)
        rng = self._rng if self._refine else None
        while (cost := solution.cost) > 0:
            changes, drops = scanner.best_swaps(solution.standing)
            changes[np.isin(scanner.candidates, medoids)] = math.inf
            if not changes.min() < _SCAN_ERROR * cost and rng is None:
                break
            solution.swap_shortlist(scanner.candidates, changes - _SCAN_ERROR * cost, drops, rng)
            if not solution.cost < cost * (1 - TOLERANCE):
                break
            medoids, rng = solution.medoids.copy(), None
            if is_trial:
                break
        return medoids
