"""Markets on generated logs of n rows and d planted markets.

The query rows make 1,000 different calls, so their seconds read as milliseconds for one call.
"""

from functools import cache

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import shoal
from benchmarks.row import Row
from examples.make_search_log import make_search_log
from shoal.markets.estimator import Markets

FIGURES = {name: name for name in ("bid", "impressions", "clicks")}
N_CALLS = 1000


def search_log(n, d):
    return make_search_log(n, min(d, n // 300))


def sparse_noisy_log(n, d):
    options = {"rows_per_advertiser": 14, "rows_per_keyword": 6, "stray_share": 0.25}
    return make_search_log(n, min(d, n // 300), **options)


@cache
def model_of_log(n, d):
    return Markets(random_state=0).fit(search_log(n, d).rows, **FIGURES)


def fit(log):
    return log.advertisers, Markets(random_state=0).fit(log.rows, **FIGURES).advertisers_


def spectral_coclustering(log):
    """It is told the number of markets, and neither weighs scorers nor sums any figures."""
    from sklearn.cluster import SpectralCoclustering

    rows, columns = (log.rows[name].rank("dense").to_numpy() - 1 for name in log.rows.columns[:2])
    matrix = csr_array((np.ones(len(rows)), (rows, columns))).sign()
    count = log.advertisers["market"].max() + 1
    labels = SpectralCoclustering(count, random_state=0).fit(matrix).row_labels_
    names = log.rows["advertiser"].unique().sort()
    return log.advertisers, pl.DataFrame({"advertiser": names, "market": labels})


def agreement(truth, found):
    both = found.join(truth, on="advertiser")
    return shoal.metrics.adjusted_rand_score(both["market"], both["market_right"])


def closer_to_the_truth(ours, theirs):
    return agreement(*ours) >= agreement(*theirs)


def sample(names):
    return names.sample(N_CALLS, with_replacement=True, seed=0).to_list()


def with_advertisers(model):
    return model, sample(model.advertisers_["advertiser"])


def with_keywords(model):
    return model, sample(model.keywords_["keyword"])


def with_phrases(model):
    return model, [f"buy {keyword} now" for keyword in sample(model.keywords_["keyword"])]


def suggest(model, advertisers):
    return sum(len(model.suggest(advertiser)) for advertiser in advertisers)


def expand(model, queries):
    return sum(len(model.expand(query)) for query in queries)


PEERS = {"scikit-learn": spectral_coclustering}
ROWS = [
    Row("Markets", search_log, 10**7, 200, None, fit, {}, closer_to_the_truth),
    Row("Markets", search_log, 10**6, 50, None, fit, PEERS, closer_to_the_truth),
    Row("Markets", search_log, 300_000, 50, None, fit, PEERS, closer_to_the_truth, kind="unlike"),
    Row(
        "Markets", sparse_noisy_log, 10**6, 50, None, fit, PEERS, closer_to_the_truth, kind="unlike"
    ),
    *(
        Row(f"{N_CALLS:,} {job}", model_of_log, 10**7, 200, None, call, {}, None, prepare)
        for job, call, prepare in [
            ("suggestions", suggest, with_advertisers),
            ("expansions of keywords", expand, with_keywords),
            ("expansions of new phrases", expand, with_phrases),
        ]
    ),
]
