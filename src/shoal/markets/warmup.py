"""Small calls that between them reach every kernel of the markets."""

import numpy as np

from shoal.markets.fit import fit_markets


def exercise() -> None:
    rng = np.random.default_rng(0)
    advertisers = rng.integers(200, size=3000)
    keywords = np.where(rng.random(3000) < 0.9, advertisers % 2, 2) + 2 * rng.integers(
        100, size=3000
    )
    log = {"advertiser": advertisers, "keyword": [f"word {each}" for each in keywords]}
    model = fit_markets(log, random_state=0)
    model.suggest(advertisers[0])
    model.expand("word")
