"""Fit markets to a log."""

from typing import Any, Literal

from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer
from shoal.markets.frames import as_frame, read_log
from shoal.markets.graph import MOST_MARKETS
from shoal.markets.model import MarketModel
from shoal.markets.profiles import fit_profiles
from shoal.markets.search import find_markets
from shoal.markets.weighing import weigh


def fit_markets(
    log: Any,
    n_markets: int | Literal["auto"] = "auto",
    *,
    advertiser: str = "advertiser",
    keyword: str = "keyword",
    bid: str | None = None,
    impressions: str | None = None,
    clicks: str | None = None,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> MarketModel:
    """Find the markets in a frame of bids. `shoal.Markets` describes the settings.

    `log` is the frame, and `advertiser`, `keyword`, `bid`, `impressions` and `clicks` name its
    columns, as for `Markets.fit`.
    """
    is_auto = isinstance(n_markets, str) and n_markets == "auto"
    name = 'n_markets, unless it is "auto",'
    wanted = None if is_auto else as_integer(n_markets, name, 1, MOST_MARKETS)
    rng = as_generator(random_state)
    pairs = read_log(as_frame(log), advertiser, keyword, bid, impressions, clicks)
    with threads(n_jobs):
        labels = find_markets(pairs.graph, wanted, rng)
        suggesting, expanding = weigh(pairs.graph, labels, rng)
        profiles = fit_profiles(pairs.graph, rng)
    return MarketModel(pairs, *labels, *profiles, suggesting, expanding, int(rng.integers(2**31)))
