"""A log, checked and with its repeated pairs combined."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats, Integers
from shoal.markets.graph import Graph


@dataclass(frozen=True, eq=False)
class Log:
    """The names are sorted, and are texts or integers. Advertiser i's pairs are those from
    `starts[i]` to `starts[i + 1]`. The other arrays have a value for each pair, or are None."""

    advertisers: NDArray[Any]
    keywords: NDArray[Any]
    starts: Integers
    pair_keywords: Integers
    bids: Floats | None = None  # The mean over the pair's rows, NaN if none has a bid
    impressions: Floats | None = None
    clicks: Floats | None = None
    revenue: Floats | None = None  # The sum of bid times clicks

    def __post_init__(self) -> None:
        # Kernels trust these, and they may have come from a file.
        n_pairs, figures = (
            len(self.pair_keywords),
            (self.bids, self.impressions, self.clicks, self.revenue),
        )
        if not (
            self.starts.shape == (len(self.advertisers) + 1,)
            and (self.starts[0], self.starts[-1]) == (0, n_pairs)
            and (np.diff(self.starts) > 0).all()
            and 0 <= self.pair_keywords.min() <= self.pair_keywords.max() < len(self.keywords)
            and all(each is None or each.shape == (n_pairs,) for each in figures)
        ):
            raise ValueError("The arrays of the log do not fit together.")

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(self.starts, self.pair_keywords, len(self.keywords))

    def names(self, side: int) -> NDArray[Any]:
        return self.keywords if side else self.advertisers

    def find(self, side: int, name: object) -> int | None:
        """Where a name is. A number may be given as text, and the other way around."""
        names, text = self.names(side), str(name)
        try:
            key = text if names.dtype == object else names.dtype.type(text.removesuffix(".0"))
        except (ValueError, OverflowError):
            return None
        at = int(names.searchsorted(key))
        return at if at < len(names) and names[at] == key else None

    def totals(self, side: int, values: NDArray[Any]) -> Floats:
        """The sum of the pairs' values for each node of a side."""
        return np.bincount(self.graph.ends(side), values, self.graph.shape[side])  # type: ignore[return-value]


def combine_rows(
    names: tuple[NDArray[Any], NDArray[Any]],
    codes: tuple[Integers, Integers],
    bids: Floats | None,
    impressions: Floats | None,
    clicks: Floats | None,
) -> Log:
    """From a value for each row. A missing count is zero, and a missing bid the keyword's mean."""
    n_advertisers, n_keywords = map(len, names)
    keys, pairs = np.unique(codes[0].astype(np.int64) * n_keywords + codes[1], return_inverse=True)
    starts = np.searchsorted(keys, np.arange(n_advertisers + 1) * n_keywords)

    def summed(values: Floats | None) -> Any:
        return None if values is None else np.bincount(pairs, np.nan_to_num(values))

    mean_bids = revenue = None
    if bids is not None:
        mean_bids = means(pairs, bids, len(keys))
        if clicks is not None:
            if (unknown := np.isnan(bids)).any():
                usual = means(codes[1], bids, n_keywords, fill=True)
                bids = np.where(unknown, usual[codes[1]], bids)
            revenue = summed(bids * clicks)
    pair_keywords = (keys % n_keywords).astype(np.int32)
    return Log(
        *names, starts, pair_keywords, mean_bids, summed(impressions), summed(clicks), revenue
    )


def means(groups: Integers, values: Floats, n_groups: int, fill: bool = False) -> Floats:
    """Each group's mean of the values that are known. With none: NaN, or to `fill`, everyone's."""
    known = ~np.isnan(values)
    sums = np.bincount(groups, np.where(known, values, 0), n_groups)
    counts = np.bincount(groups, known, n_groups)
    fallback = sums.sum() / max(counts.sum(), 1) if fill else np.nan
    return np.where(counts > 0, sums / np.maximum(counts, 1), fallback)
