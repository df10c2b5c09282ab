"""A line of figures for each market."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.markets.evidence import largest
from shoal.markets.graph import (
    ADVERTISERS,
    KEYWORDS,
    SIDES,
    Labels,
    count_markets,
    market_sizes,
    members,
)
from shoal.markets.log import Log

_TOP_NAMES = 3


def market_figures(log: Log, labels: Labels) -> dict[str, Any]:
    """Columns by name. Sums are over all pairs on the market's keywords, whoever bids. A figure
    is NaN if the log lacks the column for it, or if it would be 0 / 0."""
    graph, count = log.graph, count_markets(labels)
    markets = labels[KEYWORDS][graph.ends(KEYWORDS)]

    def total(values: Floats | None) -> Any:
        if values is None:
            return np.full(count, np.nan)
        return np.bincount(markets + 1, values, count + 1)[1:]

    blocks = graph.blocks(labels, count)
    impressions, clicks = total(log.impressions), total(log.clicks)
    at_home = labels[ADVERTISERS][graph.ends(ADVERTISERS)] == markets
    top = [
        [top_names(log, side, nodes, links[nodes]) for nodes in members(labels[side], count)]
        for side in SIDES
        for links in [log.totals(side, at_home)]
    ]
    return {
        "market": np.arange(count),
        "n_advertisers": market_sizes(labels[ADVERTISERS], count),
        "n_keywords": market_sizes(labels[KEYWORDS], count),
        "n_pairs": blocks.sum(axis=0)[:-1],
        "top_advertisers": top[ADVERTISERS],
        "top_keywords": top[KEYWORDS],
        "impressions": impressions,
        "clicks": clicks,
        "click_rate": _ratio(clicks, impressions),
        "revenue": total(log.revenue),
        "concentration": _concentration(log, markets, count),
        "isolation": isolation(blocks),
    }


def top_names(log: Log, side: int, nodes: Indexes, links: Any) -> list[Any]:
    names: list[Any] = log.names(side)[nodes[largest(links, _TOP_NAMES)]].tolist()
    return names


def isolation(blocks: Any) -> Floats:
    """Of the pairs with either end in a market, the share with both."""
    inside = blocks.diagonal()
    return _ratio(inside, blocks.sum(axis=0) + blocks.sum(axis=1) - inside)[:-1]


def _concentration(log: Log, markets: Indexes, count: int) -> Floats:
    """Herfindahl's index of the advertisers' shares: of revenue, else of clicks, else of pairs."""
    keys = (markets + 1) * len(log.advertisers) + log.graph.ends(ADVERTISERS)
    distinct, groups = np.unique(keys, return_inverse=True)
    owners = distinct // len(log.advertisers)
    index = np.full(count, np.nan)
    for values in [*(each for each in (log.revenue, log.clicks) if each is not None), None]:
        amounts = np.bincount(groups, values).astype(np.float64)
        squares, sums = (np.bincount(owners, each, count + 1)[1:] for each in (amounts**2, amounts))
        index = np.where(np.isnan(index), _ratio(squares, sums**2), index)
    return index


def _ratio(top: Any, bottom: Any) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return ratio
