"""Chooses the backing of a `Space` for the input and the metric."""

from collections.abc import Mapping
from typing import Any

from shoal.geometry import formulas
from shoal.geometry.checks import as_points, as_sparse_points, is_sparse
from shoal.geometry.metric import ON_SETS, Metric, MetricName, resolve_metric
from shoal.geometry.space import Space

# Sparse rows this narrow, or this full, are searched faster as a dense array of linear size.
_DENSE_COLUMNS = 16
_DENSE_SHARE = 0.25
# From this many columns on, a tree of more than a few rows may prune too little.
_MIDDLE_COLUMNS, _FEW_ROWS = 10, 3000
_BY_PRODUCTS = (formulas.EUCLIDEAN, formulas.SQUARED_EUCLIDEAN, formulas.COSINE)


def make_space(
    X: Any,
    metric: MetricName | Metric = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    *,
    min_rows: int = 1,
) -> Space:
    """Check the input and wrap it. Indexes are built on first use."""
    # Each backing is imported on demand, to keep the command's start short.
    metric = resolve_metric(metric, metric_params, p)
    if metric.name == "precomputed":
        from shoal.geometry.strips.given import GivenSpace

        return GivenSpace(X, min_rows=min_rows)
    if metric.name == "gower":
        from shoal.geometry.gower.space import GowerSpace

        return GowerSpace(X, metric, min_rows)
    data = (as_sparse_points if is_sparse(X) else as_points)(X, min_rows=min_rows)
    formula = metric.formula
    if formula is None or (metric.name == "correlation" and _stays_sparse(data)):
        return _space_for_other_metric(data, metric)
    if formula.code == formulas.JACCARD or _stays_sparse(data):
        if formula.code in (*_BY_PRODUCTS, formulas.JACCARD, formulas.MANHATTAN):
            from shoal.geometry.screen.sparse_space import ScreenedSparseSpace

            return ScreenedSparseSpace(data, metric, formula)
        from shoal.geometry.strips.sparse_rows import SparseSpace

        return SparseSpace(data, metric, formula)
    if formula.code in _BY_PRODUCTS and data.shape[1] > _DENSE_COLUMNS:
        from shoal.geometry.screen.wide_space import WideSpace

        return WideSpace(data, metric, formula)
    if (
        formula.code in _BY_PRODUCTS
        and data.shape[1] >= _MIDDLE_COLUMNS
        and data.shape[0] > _FEW_ROWS
    ):
        from shoal.geometry.screen.wide_space import MiddleSpace

        return MiddleSpace(data, metric, formula)
    from shoal.geometry.tree.space import TreeSpace

    return TreeSpace(data, metric, formula)


def _space_for_other_metric(data: Any, metric: Metric) -> Space:
    from shoal.geometry.strips.scipy_tiles import SciPySpace, with_scales

    metric = with_scales(metric, data)
    if is_sparse(data) or callable(metric.name):
        return SciPySpace(data, metric)
    if metric.name in ON_SETS and not metric.parameters:
        from shoal.geometry.strips.sets import SetSpace

        return SetSpace(data, metric)
    from shoal.geometry.boxed import BoxedSpace, boxed_formula

    formula = boxed_formula(data, metric)
    return SciPySpace(data, metric) if formula is None else BoxedSpace(data, metric, formula)


def _stays_sparse(data: Any) -> bool:
    n_rows, n_columns = data.shape
    return (
        is_sparse(data)
        and n_columns > _DENSE_COLUMNS
        and data.nnz < _DENSE_SHARE * n_rows * n_columns
    )
