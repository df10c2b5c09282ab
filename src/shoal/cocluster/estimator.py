"""Co-clustering as a scikit-learn estimator."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, BiclusterMixin
from sklearn.utils.validation import check_is_fitted

from shoal.cocluster.bound import squared_cost_bound
from shoal.cocluster.fit import Count, fit_coclustering
from shoal.cocluster.losses import LOSSES
from shoal.cocluster.losses.gaps import block_cost
from shoal.cocluster.matrix import as_matrix
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.memory import require_memory
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features


class CoClustering(BiclusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster the rows and the columns of a matrix, so that one value stands for each block.

    Parameters
    ----------
    n_row_clusters, n_column_clusters : int or "auto"
        "auto" takes the count, up to 50, that describes the matrix most briefly.
    loss : str
        "squared" (block means), "absolute" (block medians), "residue" (squared, after each
        block's row and column means) or "information" (Kullback-Leibler divergence, for counts).
        Under the first two, NaN is a missing cell.
    init : str
        "independent" clusters the rows and the columns apart, by k-means or k-medians. "spectral"
        clusters the degree-regularized singular vectors. "joint" moves single lines of both axes
        in turn, under the squared loss. "auto" is "spectral" under the information loss, "joint"
        for a small or narrow matrix under the squared loss, and otherwise "independent".
    refine : bool
        Whether to alternate between rows and columns from that start. It never raises the cost.
    n_init : int
        The number of starts. The cheapest result is kept.
    max_iter : int
        The most rounds of refinement for each start.
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    row_labels_, column_labels_ : clusters, numbered by their first member. A row or column with no
        known cell, or with only zeros under the information loss, has -1.
    block_values_ : each block's mean, or its median under the absolute loss.
    cost_ : the loss of those labels.
    lower_bound_ : a cost that no co-clustering with these counts can beat. Only under the squared
        loss on a complete matrix, and computed on first use.
    n_row_clusters_, n_column_clusters_ : the counts used.
    n_iter_ : the rounds of refinement.
    rows_, columns_, biclusters_ : scikit-learn's indicators. The block of row cluster a and column
        cluster b is bicluster `a * n_column_clusters_ + b`.
    """

    def __init__(
        self,
        n_row_clusters: Count = "auto",
        n_column_clusters: Count = "auto",
        *,
        loss: str = "squared",
        init: str = "auto",
        refine: bool = True,
        n_init: int = 1,
        max_iter: int = 300,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_row_clusters = n_row_clusters
        self.n_column_clusters = n_column_clusters
        self.loss = loss
        self.init = init
        self.refine = refine
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster the rows and the columns of an array, a sparse matrix or a frame."""
        result = fit_coclustering(
            X,
            self.n_row_clusters,
            self.n_column_clusters,
            loss=self.loss,
            init=self.init,
            refine=self.refine,
            n_init=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self._result = result
        # The input itself, not a copy, until the bound has been computed from it.
        self._matrix = X if result.loss == "squared" else None
        self._bound: float | None = None
        self.row_labels_ = result.row_labels.copy()
        self.column_labels_ = result.column_labels.copy()
        self.block_values_ = result.block_values.copy()
        self.n_row_clusters_, self.n_column_clusters_ = result.block_values.shape
        self.cost_ = result.cost
        self.n_iter_ = result.n_iter
        return self

    def fit_predict(self, X: Any, y: object = None) -> Indexes:
        """Fit, and give `row_labels_`."""
        return self.fit(X).row_labels_

    def predict(self, X: Any) -> Indexes:
        """Each new row's cheapest row cluster, or -1 if it has no cell that the loss can use."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.predict(X)

    def reconstruct(self) -> Floats:
        """The dense matrix that the blocks stand for, in the input's order and units."""
        check_is_fitted(self)
        return self._result.reconstruct()

    @property
    def lower_bound_(self) -> float:
        check_is_fitted(self)
        if self._bound is None:
            with threads(self.n_jobs):
                self._bound, self._matrix = self._compute_bound(), None
        return self._bound

    def _compute_bound(self) -> float:
        result = self._result
        matrix = None if self._matrix is None else as_matrix(self._matrix)
        if matrix is None or not matrix.is_complete:
            raise AttributeError("lower_bound_ needs the squared loss and no missing cells")
        sides = (result.partition(0), result.partition(1))
        if matrix.shape != (len(result.row_labels), len(result.column_labels)) or not math.isclose(
            block_cost(matrix, sides, result.block_values, absolute=False), result.cost
        ):
            raise ValueError("X has been changed since the fit, so its bound is lost: fit again")
        return squared_cost_bound(matrix.table, *result.block_values.shape)

    @property
    def rows_(self) -> Flags:
        return self._indicators(0).repeat(self.n_column_clusters_, axis=0)

    @property
    def columns_(self) -> Flags:
        return np.tile(self._indicators(1), (self.n_row_clusters_, 1))

    def _indicators(self, axis: int) -> Flags:
        check_is_fitted(self)
        labels, count = self._result.partition(axis)
        n_flags = len(labels) * self.block_values_.size
        require_memory(
            n_flags, "A flag for each line and bicluster", "use the labels, or get_indices"
        )
        return np.equal.outer(np.arange(count), labels)

    def get_indices(self, i: int) -> tuple[Indexes, Indexes]:
        """The rows and the columns of bicluster `i`."""
        check_is_fitted(self)
        row, column = divmod(range(self.block_values_.size)[i], self.n_column_clusters_)
        return np.flatnonzero(self.row_labels_ == row), np.flatnonzero(
            self.column_labels_ == column
        )

    def get_submatrix(self, i: int, data: Any) -> Any:
        """The cells of `data` in bicluster `i`, missing ones included."""
        rows, columns = self.get_indices(i)
        return as_matrix(data).table[rows][:, columns]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kind = LOSSES.get(self.loss) if isinstance(self.loss, str) else None
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = kind is not None and kind.allows_missing
        tags.input_tags.positive_only = self.loss == "information"
        return tags
