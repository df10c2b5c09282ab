"""Markets from a sponsored-search log, and what each advertiser and keyword should add."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal

import numpy as np

from shoal.engine.arrays import Flags, Indexes, Reals
from shoal.geometry.checks import as_integer
from shoal.markets.evidence import Blend
from shoal.markets.figures import market_figures
from shoal.markets.graph import ADVERTISERS, KEYWORDS, MOST_MARKETS, Labels, count_markets
from shoal.markets.log import Log
from shoal.markets.phrases import PhraseIndex, words_of
from shoal.markets.ranking import Ranker, Ranking

Objective = Literal["relevance", "clicks", "revenue"]
_MOST_NAMES_COMPARED = 2000


@dataclass(frozen=True, eq=False)
class MarketModel:
    """The arrays follow the order of the log's names."""

    log: Log
    advertiser_markets: Indexes
    keyword_markets: Indexes
    advertiser_profiles: Reals
    keyword_profiles: Reals
    suggest_blend: Blend
    expand_blend: Blend
    seed: int  # For the taxonomy

    def __post_init__(self) -> None:
        # Kernels trust these, and they may have come from a file.
        for side, labels in enumerate(self.labels):
            if (
                len(labels) != len(self.log.names(side))
                or not -1 <= labels.min() <= labels.max() < MOST_MARKETS
            ):
                raise ValueError("The markets do not fit the log.")

    @property
    def labels(self) -> Labels:
        return self.advertiser_markets, self.keyword_markets

    @property
    def n_markets(self) -> int:
        return count_markets(self.labels)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """A column for each figure of the markets."""
        return market_figures(self.log, self.labels)

    @cached_property
    def is_reseller(self) -> Flags:
        """In no market, though it bids on markets' keywords. The rest in none are loners."""
        graph = self.log.graph
        placed = self.log.totals(ADVERTISERS, self.keyword_markets[graph.ends(KEYWORDS)] >= 0)
        flags: Flags = (self.advertiser_markets < 0) & (placed > 0)
        return flags

    def suggest(self, advertiser: object, n: int = 10, by: Objective = "relevance") -> Ranking:
        """Keywords that the advertiser does not bid on yet."""
        node, n = self.find_advertiser(advertiser), as_integer(n, "n")
        return self._suggester.for_node(node, n, by)

    def expand(self, query: object, n: int = 10, by: Objective = "relevance") -> Ranking:
        """Further advertisers for a keyword, or advertisers for a new phrase through its words."""
        n, keyword = as_integer(n, "n"), self.log.find(KEYWORDS, query)
        if keyword is None:
            keyword, alike, likeness = self._match(query)
            if keyword is None:
                return self._expander.for_phrase(alike, likeness, n, by)
        return self._expander.for_node(keyword, n, by)

    def find_advertiser(self, name: object) -> int:
        place = self.log.find(ADVERTISERS, name)
        if place is None:
            near = " or ".join(f'"{each}"' for each in _near_names(str(name), self.log.advertisers))
            hint = f"Did you mean {near}?" if near else "Check the name against the log."
            raise ValueError(f'There is no advertiser "{name}". {hint}')
        return place

    def find_keyword(self, query: object) -> int | None:
        """The keyword that has the query's words in their order, whatever the case and spacing."""
        place = self.log.find(KEYWORDS, query)
        return self._match(query)[0] if place is None else place

    def _match(self, query: object) -> tuple[int | None, Indexes, Any]:
        alike, likeness = self._phrases.matches(query)
        words = words_of(query)
        same = (
            k for k in alike[likeness > 0.999].tolist() if words_of(self.log.keywords[k]) == words
        )
        return next(same, None), alike, likeness

    @cached_property
    def _suggester(self) -> Ranker:
        return self._ranker(self.suggest_blend, ADVERTISERS)

    @cached_property
    def _expander(self) -> Ranker:
        return self._ranker(self.expand_blend, KEYWORDS)

    def _ranker(self, blend: Blend, side: int) -> Ranker:
        profiles = self.advertiser_profiles, self.keyword_profiles
        return Ranker(self.log, self.labels, profiles, blend.weights, side)

    @cached_property
    def _phrases(self) -> PhraseIndex:
        return PhraseIndex(self.log.keywords, self.log.graph.degrees[KEYWORDS])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def __repr__(self) -> str:
        return (
            f"MarketModel({len(self.log.advertisers):,} advertisers, "
            f"{len(self.log.keywords):,} keywords, {self.n_markets:,} markets)"
        )


def _near_names(wanted: str, names: Any) -> list[str]:
    by_folded = {str(name).casefold(): str(name) for name in names.tolist()}
    key, folded = wanted.strip().casefold()[:200], list(by_folded)
    # difflib is too slow for a large log, so shared pairs of letters make a first choice.
    pieces = {key[i : i + 2] for i in range(len(key) - 1)}
    shared = [sum(piece in name for piece in pieces) - len(name) / 100 for name in folded]
    likely = [folded[i] for i in np.argsort(shared, kind="stable")[::-1][:_MOST_NAMES_COMPARED]]
    near = get_close_matches(key, likely) or [name for name in likely if key and key in name][:3]
    return [by_folded[name] for name in near]
