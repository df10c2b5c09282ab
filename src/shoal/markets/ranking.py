"""The best items for a query, each with its score and the reason for it."""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.markets.evidence import (
    MARKET,
    NEIGHBORS,
    PROFILE,
    SCORERS,
    Evidence,
    Query,
    Shortlist,
    largest,
)
from shoal.markets.graph import ADVERTISERS, KEYWORDS, Labels, count_markets, linked, market_sizes
from shoal.markets.log import Log
from shoal.markets.worth import OBJECTIVES, Worth

# Only this many are ranked by their worth, or the log's richest items would top every answer.
_RELEVANT = 50
_MOST_BIDDERS = 300  # Of a phrase's look-alikes, that join its shortlist


class Ranking(NamedTuple):
    """Best first."""

    names: list[Any]
    scores: list[float]
    reasons: list[str]


class Ranker:
    """Answers the queries of one side."""

    def __init__(
        self,
        log: Log,
        labels: Labels,
        profiles: tuple[Reals, Reals],
        weights: dict[str, float],
        side: int,
    ) -> None:
        self._log, self._labels, self._profiles, self._side = log, labels, profiles, side
        self._evidence = Evidence(log.graph, labels, profiles, side)
        self._weights = np.array([weights.get(name, 0.0) for name in SCORERS])[:, None]
        self._sizes = market_sizes(labels[side], count_markets(labels))
        self._worths: dict[str, Worth] = {}
        asking, asked = (labels[each][log.graph.ends(each)] for each in (side, 1 - side))
        self._links_at_home = log.totals(1 - side, asking == asked).astype(np.int64)

    def for_node(self, node: int, n: int, by: str) -> Ranking:
        worth = self._worth(by)
        found = self._evidence.shortlist(self._evidence.query(node), n)
        found = found._replace(market=int(self._labels[self._side][node]))
        traffic = worth.traffic[node] if worth and self._side == KEYWORDS else 1.0
        parts = found.chances * self._weights
        return self._best(found, parts, n, worth, traffic)[0]

    def for_phrase(self, keywords: Indexes, likeness: Floats, n: int, by: str) -> Ranking:
        """A new keyword borrows the bidders of those like it. They get half of the relevance,
        and the other half goes where it would for a keyword that had them."""
        worth = self._worth(by)
        if not len(keywords):
            return Ranking([], [], [])
        say = (likeness / likeness[0]) ** 4
        groups = [linked(self._log.graph.links[KEYWORDS], each) for each in keywords.tolist()]
        degrees = self._log.graph.degrees[KEYWORDS][keywords]
        bidders, firsts, owners = np.unique(
            np.concatenate(groups), return_index=True, return_inverse=True
        )
        support = np.bincount(owners, say.repeat(degrees))
        # A reseller, or a stray from another market, says less about a phrase that it never saw.
        markets = self._labels[ADVERTISERS][bidders] + 1
        merit = support * np.bincount(markets, support)[markets]
        leading = largest(merit, max(n, _MOST_BIDDERS))
        seeds, weights = frozen(bidders[leading]), support[leading]
        profile = np.einsum("i,ij->j", say, self._profiles[KEYWORDS][keywords]) / support.sum()
        query = Query(seeds, weights / weights.max(), profile.astype(np.float32), included=seeds)
        found = self._evidence.shortlist(query, n)
        direct = np.zeros(len(found.items))
        direct[: len(seeds)] = merit[leading]
        parts = np.vstack([found.chances * self._weights, direct / direct.sum()]) / 2
        traffic = float(np.average(worth.traffic[keywords], weights=say)) if worth else 1.0
        ranking, places = self._best(found, parts, n, worth, traffic)
        closest = keywords.repeat(degrees)[firsts[leading]]
        for i, place in enumerate(places.tolist()):
            if place < len(seeds):
                ranking.reasons[i] = f'bids on "{self._log.keywords[closest[place]]}"'
        return ranking

    def _worth(self, by: str) -> Worth | None:
        if by not in OBJECTIVES:
            raise ValueError(f"by must be one of {', '.join(OBJECTIVES)}, got {by!r}")
        if by != "relevance" and by not in self._worths:
            self._worths[by] = Worth(self._log, self._labels, 1 - self._side, by)
        return self._worths.get(by)

    def _best(
        self, found: Shortlist, parts: Floats, n: int, worth: Worth | None, traffic: float
    ) -> tuple[Ranking, Indexes]:
        relevance = parts.sum(axis=0)
        places = largest(relevance, max(n, _RELEVANT))
        scores = relevance[places]
        if worth is not None:
            scores = scores * worth.of(found.items[places], found.market, traffic)
        # The sort is stable, so where nothing was ever clicked, relevance still gives an order.
        best = largest(scores, n)
        places, scores = places[best], scores[best]
        items = found.items[places]
        causes = parts[: len(SCORERS), places].argmax(axis=0).tolist()
        reasons = [
            self._reason(SCORERS[cause], item, neighbor, found.market)
            for cause, item, neighbor in zip(
                causes, items.tolist(), found.neighbors[places].tolist(), strict=True
            )
        ]
        names = self._log.names(1 - self._side)[items].tolist()
        return Ranking(names, scores.tolist(), reasons), places

    def _reason(self, scorer: str, item: int, neighbor: int, market: int) -> str:
        side, home = self._side, int(self._labels[1 - self._side][item])
        verb, noun = [("bid on by", "advertiser"), ("bids on", "keyword")][side]
        if scorer == NEIGHBORS and neighbor >= 0:
            return f'{verb} similar {noun}s, such as "{self._log.names(side)[neighbor]}"'
        if scorer == PROFILE:
            return f"suits {noun}s with a similar profile"
        if scorer in (MARKET, NEIGHBORS) and home >= 0 and len(self._sizes) > 1:
            share = f"{self._links_at_home[item]:,} of the {self._sizes[home]:,} {noun}s"
            return f"{verb} {share} in {'its' if home == market else 'another'} market, {home}"
        degree = self._log.graph.degrees[1 - side][item]
        return f"{verb} {degree:,} of all {self._log.graph.shape[side]:,} {noun}s"
