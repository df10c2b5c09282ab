"""Generate a sponsored-search log with planted markets.

    python examples/make_search_log.py search-log.csv
    shoal markets search-log.csv --save markets.shoal

Market sizes, advertisers' activity and keywords' popularity all have heavy tails. Resellers bid on
everything, loners on keywords of their own, and any advertiser sometimes strays from its market.
Every name and figure is made up.
"""

import argparse
from typing import NamedTuple

import numpy as np
import polars as pl

TRADES = {
    "Travel": "flights hotels cruises resorts hostels tours ferries villas",
    "Shoes": "sneakers boots sandals loafers slippers heels clogs insoles",
    "Insure": "insurance coverage annuities policies premiums underwriters claims warranties",
    "Garden": "mowers seeds shrubs compost planters hoses trellises sprinklers",
    "Pets": "kennels leashes aquariums kibble collars hutches litter birdcages",
    "Audio": "headphones speakers turntables amplifiers microphones earbuds mixers subwoofers",
    "Auto": "tires brakes mufflers wipers batteries radiators clutches headlights",
    "Flora": "roses tulips bouquets orchids lilies wreaths peonies corsages",
    "Legal": "lawyers attorneys notaries wills patents mediators trademarks paralegals",
    "Brew": "coffee espresso grinders kettles teapots roasters mugs matcha",
    "Cycle": "bicycles helmets saddles pedals panniers tandems derailleurs handlebars",
    "Sleep": "mattresses pillows duvets blankets futons sheets hammocks headboards",
}
QUALITIES = "cheap best local discount premium new quality custom budget luxury".split()  # noqa: SIM905
PLACES = "online boston denver austin seattle miami chicago portland dallas phoenix".split()  # noqa: SIM905


class SearchLog(NamedTuple):
    rows: pl.DataFrame  # advertiser, keyword, bid, impressions, clicks
    advertisers: pl.DataFrame  # advertiser, market: -1 for a reseller or a loner
    keywords: pl.DataFrame  # keyword, market: -1 for a loner's


def make_search_log(
    n_rows=60_000,
    n_markets=12,
    *,
    rows_per_advertiser=30,
    rows_per_keyword=12,
    stray_share=0.15,
    reseller_share=0.01,
    loner_share=0.02,
    seed=0,
):
    """About `n_rows` rows, in which a pair may come more than once."""
    rng = np.random.default_rng(seed)
    n_members, n_shared = n_rows // rows_per_advertiser, n_rows // rows_per_keyword
    n_resellers, n_loners = round(reseller_share * n_members), round(loner_share * n_members)
    sizes = rng.lognormal(0, 0.5, n_markets)
    member_markets, shared_markets = (_shares(n, sizes) for n in (n_members, n_shared))
    popularity = np.minimum(1 + rng.pareto(1.3, n_shared), 200)

    activity = np.minimum(1 + rng.pareto(1.5, n_members), 60)
    resold = min(0.3, 12 * reseller_share) * n_rows
    members = np.repeat(
        np.arange(n_members), rng.poisson(activity * (n_rows - resold) / activity.sum())
    )
    resellers = n_members + rng.integers(max(n_resellers, 1), size=int(resold) * (n_resellers > 0))
    owners = np.repeat(np.arange(n_loners), rng.integers(1, 9, n_loners))

    # A market's keywords are consecutive, so a draw from its stretch of the running total is one.
    total = np.concatenate([[0], popularity.cumsum()])
    bounds = total[np.searchsorted(shared_markets, np.arange(n_markets + 1))]
    home, draws = member_markets[members], rng.random(len(members))
    at_home = bounds[home] + draws * np.diff(bounds)[home]
    spots = np.where(rng.random(len(members)) < stray_share, draws * total[-1], at_home)
    spots = np.concatenate([spots, rng.random(len(resellers)) * total[-1]])
    shared = np.minimum(np.searchsorted(total, spots, side="right") - 1, n_shared - 1)

    advertiser = np.concatenate([members, resellers, n_members + n_resellers + owners])
    keyword = np.concatenate([shared, n_shared + np.arange(len(owners))])
    order = rng.permutation(len(advertiser))
    advertiser, keyword = advertiser[order], keyword[order]

    advertiser_names = pl.Series(
        [f"{_trade(market)[0]} Co {i}" for i, market in enumerate(member_markets)]
        + [f"Bazaar {i}" for i in range(n_resellers)]
        + [f"Solo {i}" for i in range(n_loners)]
    )
    places = np.arange(n_shared) - np.searchsorted(shared_markets, shared_markets)
    keyword_names = pl.Series(
        [*map(_phrase, shared_markets.tolist(), places.tolist())]
        + [f"solo{owner} part{i}" for i, owner in enumerate(owners)]
    )
    keyword_markets = np.concatenate([shared_markets, np.full(len(owners), -1)])
    market = keyword_markets[keyword]
    searches = np.concatenate([popularity, np.ones(len(owners))])[keyword]
    impressions = rng.poisson(15 * searches * rng.lognormal(0, 0.6, len(keyword)))
    rates = rng.uniform(0.01, 0.06, n_markets)[market]
    rates *= rng.lognormal(0, 0.3, len(keyword_names))[keyword]
    bids = rng.lognormal(0, 0.6, n_markets)[market] * rng.lognormal(0, 0.25, len(keyword))
    rows = {
        "advertiser": advertiser_names.gather(advertiser),
        "keyword": keyword_names.gather(keyword),
        "bid": bids.round(2),
        "impressions": impressions,
        "clicks": rng.binomial(impressions, np.minimum(rates, 1)),
    }
    advertiser_markets = np.concatenate([member_markets, np.full(n_resellers + n_loners, -1)])
    return SearchLog(
        pl.DataFrame(rows),
        pl.DataFrame({"advertiser": advertiser_names, "market": advertiser_markets}),
        pl.DataFrame({"keyword": keyword_names, "market": keyword_markets}),
    )


def _shares(count, sizes):
    """The markets of `count` things, in order and in proportion to the sizes."""
    return np.searchsorted(sizes.cumsum() / sizes.sum(), (np.arange(count) + 0.5) / count)


def _trade(market):
    lap, place = divmod(market, len(TRADES))
    name = list(TRADES)[place]
    return f"{name}{lap or ''}", [f"{noun}{lap or ''}" for noun in TRADES[name].split()]


def _phrase(market, place):
    nouns = _trade(market)[1]
    place, noun = divmod(place, len(nouns))
    place, quality = divmod(place, len(QUALITIES) + 1)
    model, city = divmod(place, len(PLACES) + 1)
    words = ["", *QUALITIES][quality], nouns[noun], ["", *PLACES][city], model and f"x{model}"
    return " ".join(filter(None, words))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a made-up sponsored-search log as CSV.")
    parser.add_argument("path")
    parser.add_argument("--rows", type=int, default=60_000)
    parser.add_argument("--markets", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    make_search_log(options.rows, options.markets, seed=options.seed).rows.write_csv(options.path)
