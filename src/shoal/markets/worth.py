"""What a new pair would bring in, with click rates shrunk toward those of its block.

A rate from few impressions is mostly luck. Each is therefore mixed with its block's as if that
had been seen over some more impressions, a number estimated from how far the rates really differ.
"""

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.markets.graph import KEYWORDS, Labels, count_markets
from shoal.markets.log import Log, means

OBJECTIVES = ("relevance", "clicks", "revenue")


class Worth:
    """The expected clicks or revenue of pairs with the items of one side."""

    def __init__(self, log: Log, labels: Labels, side: int, objective: str) -> None:
        needed = {"clicks": log.clicks} | ({"bid": log.bids} if objective == "revenue" else {})
        if log.clicks is None or any(column is None for column in needed.values()):
            raise ValueError(
                f"Ranking by {objective} needs the log's {' and '.join(needed)} "
                f"column{'s' * (len(needed) - 1)}. Fit again with them, or rank by relevance."
            )
        graph, size = log.graph, count_markets(labels) + 1
        # Without impressions, the rates are clicks for each pair.
        shown = np.ones(graph.n_pairs) if log.impressions is None else log.impressions
        shown = np.maximum(shown, log.clicks) if log.impressions is not None else shown
        self._markets, self._side = labels[side], side
        self._clicks, self._shown = log.totals(side, log.clicks), log.totals(side, shown)
        self.traffic = log.totals(KEYWORDS, shown) / graph.degrees[KEYWORDS]
        self._prices = np.ones(graph.shape[side])
        if objective == "revenue" and log.bids is not None:
            self._prices = means(graph.ends(side), log.bids, graph.shape[side], fill=True)

        asking, asked = (labels[each][graph.ends(each)] % size for each in (1 - side, side))
        block_clicks, block_shown = (
            np.bincount(asking * size + asked, values, size**2).reshape(size, size)
            for values in (log.clicks, shown)
        )
        overall = log.clicks.sum() / (shown.sum() or 1)
        # Each block in turn leans on its items' market by one click's worth of impressions.
        one_click = 1 / (overall or 1)
        of_market = (block_clicks.sum(axis=0) + one_click * overall) / (
            block_shown.sum(axis=0) + one_click
        )
        self._block_rates = (block_clicks + one_click * of_market) / (block_shown + one_click)
        self._strength = _prior_strength(self._clicks, self._shown, of_market[self._markets])

    def rates(self, items: Indexes, market: int) -> Floats:
        """The items' click rates with a partner from that market."""
        prior = self._block_rates[market, self._markets[items]]
        clicks: Floats = self._clicks[items] + self._strength * prior
        return clicks / (self._shown[items] + self._strength)

    def of(self, items: Indexes, market: int, traffic: float = 1.0) -> Floats:
        """If the items are advertisers, `traffic` is the keyword's impressions for each bidder."""
        shown = self.traffic[items] if self._side == KEYWORDS else traffic
        return shown * self.rates(items, market) * self._prices[items]


def _prior_strength(clicks: Floats, shown: Floats, expected_rates: Floats) -> float:
    """The mean rate over its variance between items, which is what Poisson noise leaves over."""
    seen = shown > 0
    clicks, shown, rates = clicks[seen], shown[seen], expected_rates[seen]
    if not clicks.any():
        return 1.0
    excess = ((clicks - shown * rates) ** 2 / shown - rates).sum()
    # Rates are taken to differ by a tenth at least.
    return float(clicks.sum() / max(excess, 0.01 * (shown * rates**2).sum()))
