"""P-values that allow for the search.

The whole search is repeated on shuffled values, and a region is compared with the best region of
each repeat, at any scale. If the values have nothing to do with place, the real run is one more
shuffle, so the chance that any region has p <= alpha is at most alpha.
"""

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.regions.groups import Groups
from shoal.regions.search import Search

_STAGE = "Shuffling the values"


def best_of_shuffles(search: Search, n_shuffles: int, seed: int) -> Floats:
    """The highest reward of each shuffle at each scale."""
    best = np.empty((n_shuffles, len(search.ladder.scales)))

    def shuffle(start: int, stop: int) -> None:
        for number in range(start, stop):
            generator = np.random.default_rng([seed, number])
            order = generator.permutation(len(search.ladder.atom_of_row))
            best[number] = [groups.rewards.max() for groups in search.run(order, generator)]

    if search.is_custom:
        # A user's function holds the interpreter, and need not be safe on other threads.
        for number in range(n_shuffles):
            shuffle(number, number + 1)
            report(_STAGE, number + 1, n_shuffles)
    else:
        parallel(shuffle, n_shuffles, stage=_STAGE)
    return best


def p_values(found: list[Groups], shuffled: Floats) -> list[Floats]:
    """For each scale, the p-value of each group."""
    # Scales are put on one footing by all the runs alike, which keeps the test exact.
    runs = np.sqrt(np.vstack([shuffled, [groups.rewards.max() for groups in found]]))
    middles, highs = np.quantile(runs, [0.5, 0.95], axis=0)
    spreads = np.where(highs > middles, highs - middles, 1.0)
    rivals = np.sort(((runs[:-1] - middles) / spreads).max(axis=1))
    # A rival that is equal but for rounding counts as at least as good.
    scores = (
        (np.sqrt(groups.rewards) * (1 - 1e-9) - middle) / spread
        for groups, middle, spread in zip(found, middles, spreads, strict=True)
    )
    return [(len(runs) - np.searchsorted(rivals, score)) / len(runs) for score in scores]
