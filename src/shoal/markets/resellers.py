"""Resellers who pass for a market.

They share the long tail of keywords, which few others bid on, and so form a block of their own.
Two things give it away: they are barely keener on its keywords than on any others, and each has
more pairs outside it than an ordinary advertiser has in all.
"""

import numpy as np

from shoal.engine.arrays import Flags
from shoal.markets.graph import Graph, Labels, count_markets, market_sizes


def are_resellers(graph: Graph, labels: Labels) -> Flags:
    """For each market, whether its advertisers are resellers."""
    count = count_markets(labels)
    if count < 2:
        return np.zeros(count, bool)
    pairs = graph.blocks(labels, count)[:-1, :-1]
    advertisers, keywords = (market_sizes(each, count) for each in labels)
    sent, inside = pairs.sum(axis=1), pairs.diagonal()
    outside = sent - inside
    are_wide = outside / advertisers > (sent.sum() - sent) / (advertisers.sum() - advertisers)
    if are_wide.all():
        return np.zeros(count, bool)
    keenness = np.log((inside + 1) / keywords * (keywords.sum() - keywords) / (outside + 1))
    flags: Flags = are_wide & (keenness < np.median(keenness[~are_wide]) / 2)
    return flags
