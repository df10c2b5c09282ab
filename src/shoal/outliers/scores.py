"""What the results of all outlier detectors share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.geometry.reference import Reference


@dataclass(frozen=True, eq=False, repr=False)
class OutlierScores(ABC):
    """Higher scores are odder, and those above the threshold are outliers."""

    scores: Floats
    threshold: float
    n_neighbors: int
    fitted: Reference

    @property
    def is_outlier(self) -> Flags:
        return self.scores > self.threshold

    @property
    def ranking(self) -> Indexes:
        """The rows, oddest first. Ties go to the lowest row."""
        return np.argsort(-self.scores, kind="stable")

    @abstractmethod
    def score(self, X: Any) -> Floats:
        """The scores of new points, each judged against the fitted rows alone."""

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.scores):,} points, {self.is_outlier.sum():,} above "
            f"{self.threshold:g}, n_neighbors={self.n_neighbors})"
        )


def as_contamination(value: object) -> float | None:
    """The expected share of outliers, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, Real) and 0 < float(value) <= 0.5:
        return float(value)
    raise ValueError(f'contamination must be "auto", or above 0 and at most 0.5, got {value!r}')


def cutoff(scores: Floats, share: float) -> float:
    """The score that the given share of the rows exceeds."""
    return -float(np.quantile(-scores, share))


def far_fence(scores: Floats) -> float:
    """Tukey's limit for values that are far out: three interquartile ranges above the box.

    Rows that score 0 lie in piles of copies. They are left out, or many of them would make every
    other row an outlier.
    """
    positive = scores[scores > 0]
    if len(positive) <= len(scores) // 20:
        return 0.0
    low, high = np.quantile(positive, [0.25, 0.75])
    # Where the quartiles agree, as on a grid, rounding alone must not cross the fence.
    return float(high + 3 * (high - low)) * (1 + 1e-6)
