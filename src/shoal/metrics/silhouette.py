"""The silhouette: how much nearer each point lies to its own cluster than to the next.

Rousseeuw (1987), "Silhouettes: a graphical aid to the interpretation and validation of cluster
analysis".
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer
from shoal.geometry.metric import MetricName
from shoal.geometry.space import Space
from shoal.metrics.grouping import Grouping, Noise, group_rows, one_for_each_row, require_rivals
from shoal.metrics.mean_distances import distance_sums
from shoal.metrics.spaces import complete_space, largest_zero, subspace


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: RandomSource = None,
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    **kwds: Any,
) -> float:
    """The mean silhouette, from -1 to 1. Higher is better.

    Noise is one more cluster, unless `noise="exclude"` leaves it out. `sample_size` estimates the
    score from that many random rows. `working_memory` is accepted for scikit-learn's sake, and
    changes nothing. Other keywords go to the metric.
    """
    with threads(n_jobs):
        space = complete_space(X, metric, kwds)
        if sample_size is not None:
            rows = _shuffled(space.size, random_state)[: as_integer(sample_size, "sample_size")]
            labels = one_for_each_row(labels, space.size)[rows]
            space = subspace(space, rows)
        return float(_silhouettes(space, group_rows(labels, space.size, noise)).mean())


def silhouette_samples(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    **kwds: Any,
) -> Floats:
    """Each row's (b - a) / max(a, b), where a is its mean distance to the rest of its cluster and b
    that to the nearest other cluster. A row alone in its cluster scores 0.

    Noise is one more cluster. With `noise="exclude"` it is nobody's neighbor, and scores 0.
    `working_memory` is accepted for scikit-learn's sake, and changes nothing.
    """
    with threads(n_jobs):
        space = complete_space(X, metric, kwds)
        grouping = group_rows(labels, space.size, noise)
        scores = np.zeros(space.size)
        scores[grouping.order] = _silhouettes(space, grouping)
        return scores


def _silhouettes(space: Space, grouping: Grouping) -> Floats:
    require_rivals(grouping, "The silhouette")
    own, nearest, _ = distance_sums(space, grouping)
    mates = (grouping.sizes - 1)[grouping.clusters]
    own /= np.maximum(mates, 1)
    larger = np.maximum(own, nearest)
    if not np.isfinite(larger.max()):
        raise ValueError("The distances are too large to add up: rescale X")
    scores: Floats = np.zeros(len(own))
    is_defined = (mates > 0) & (larger > largest_zero(space))
    return np.divide(nearest - own, larger, out=scores, where=is_defined)


def _shuffled(n_rows: int, random_state: RandomSource) -> Any:
    # A seed draws the rows that it draws in scikit-learn.
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
        random_state = np.random.RandomState(random_state)
    if isinstance(random_state, np.random.RandomState):
        return random_state.permutation(n_rows)
    return as_generator(random_state).permutation(n_rows)
