"""Labels as clusters of rows, under a rule for noise."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from shoal.engine.arrays import Flags, Indexes, frozen

# Rows labeled -1 are one more cluster, or are left out.
Noise: TypeAlias = Literal["cluster", "exclude"]
_NOISE_NAMES = ("-1", "-1.0")


class Grouping(NamedTuple):
    """The rows that count, cluster after cluster in the labels' sorted order."""

    order: Indexes  # The row at each position
    clusters: Indexes  # The cluster at each position
    bounds: Indexes  # Each cluster's first position, and then the end

    @property
    def n_clusters(self) -> int:
        return len(self.bounds) - 1

    @property
    def sizes(self) -> Indexes:
        return self.bounds[1:] - self.bounds[:-1]

    def members(self, cluster: int) -> Indexes:
        return self.order[self.bounds[cluster] : self.bounds[cluster + 1]]


def group_rows(labels: Any, n_rows: int, noise: Noise) -> Grouping:
    values = one_for_each_row(labels, n_rows)
    kept = counted_rows(values, noise)
    codes = as_codes(values if kept is None else values[kept], "labels")
    sizes = np.bincount(codes)
    # NumPy sorts short integers by radix.
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return Grouping(
        frozen(order if kept is None else kept[order]),
        frozen(np.arange(len(sizes)).repeat(sizes)),
        frozen(np.concatenate([[0], sizes.cumsum()])),
    )


def require_rivals(grouping: Grouping, measure: str) -> None:
    """Refuse a clustering that has no second cluster, or no pair of rows within a cluster."""
    n_clusters, n_rows = grouping.n_clusters, len(grouping.order)
    if not 1 < n_clusters < n_rows:
        raise ValueError(
            f"Number of labels is {n_clusters}. {measure} needs at least 2 clusters, and fewer "
            f"clusters than the {n_rows} sample(s)"
        )


def counted_rows(values: Any, noise: Noise) -> Indexes | None:
    """The rows that the rule for noise leaves, or None for all."""
    if noise not in ("cluster", "exclude"):
        raise ValueError(f'noise must be "cluster" or "exclude", got {noise!r}')
    if noise == "cluster":
        return None
    kept = np.flatnonzero(~is_noise(values))
    if len(values) and not len(kept):
        raise ValueError("Every row is noise, so none is left to measure")
    return kept


def is_noise(values: Any) -> Flags:
    if values.dtype == object:
        # Comparing pandas' missing value with a number gives no truth value.
        return np.array([str(each) in _NOISE_NAMES for each in values], bool)
    return np.isin(values, _NOISE_NAMES) if values.dtype.kind in "UT" else np.equal(values, -1)


def one_for_each_row(labels: Any, n_rows: int) -> Any:
    values = as_labels(labels, "labels")
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but there are {len(values)} labels")
    return values


def as_labels(labels: Any, name: str) -> Any:
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one label for each row, got shape {values.shape}")
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise ValueError(f"{name} holds NaN at row {int(np.isnan(values).argmax())}")
    return values


def as_codes(labels: Any, name: str) -> Indexes:
    """Labels of any kind as numbers from 0 with no gaps, in the labels' sorted order."""
    values = as_labels(labels, name)
    if values.dtype.kind == "f" and len(values) and float(np.abs(values).max()) < 2**31:
        whole = values.astype(np.intp)
        values = whole if (whole == values).all() else values
    if np.can_cast(values.dtype, np.intp) and len(values):
        low = int(values.min())
        if int(values.max()) - low <= len(values):
            shifted: Indexes = np.subtract(values, low, dtype=np.intp)
            present = np.bincount(shifted) > 0
            return shifted if present.all() else (present.cumsum() - 1)[shifted]
    if values.dtype.kind not in "OUST":
        return np.unique(values, return_inverse=True)[1]
    # Hashing text is many times faster than sorting it.
    names = values.tolist()
    try:
        distinct = sorted(set(names))
        if any(each is None or each != each for each in distinct):
            raise TypeError(None)
    except TypeError as error:
        raise ValueError(f"{name} has missing labels, or labels of several types") from error
    codes = {each: code for code, each in enumerate(distinct)}
    return np.fromiter(map(codes.__getitem__, names), np.intp, len(names))


def noise_share(labels: Any) -> float:
    """The share of the rows that are labeled -1."""
    values = as_labels(labels, "labels")
    return np.count_nonzero(is_noise(values)) / max(1, len(values))
