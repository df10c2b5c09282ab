import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from shoal.markets.estimator import Markets

LOG = {
    "who": ["b", "a", "a", "a", "b", "é", "Z", "é"],
    "what": [7, 7, 7, 10, 10, 30, 30, 30],
    "price": [1.0, 2.0, 3.0, None, 4.0, 1.0, 1.0, 1.0],
    "seen": [10, 20, 30, 30, 10, 0, 0, 0],
    "hits": [1, 2, 3, 1, None, 0, 0, 0],
}
ROLES = dict(zip(["advertiser", "keyword", "bid", "impressions", "clicks"], LOG, strict=True))
FORMS = {
    "dict": dict,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "polars categories": lambda log: pl.DataFrame(log).cast({"who": pl.Categorical}),
    "pandas": lambda log: pd.DataFrame(log, index=list("ssttuuvv")),
    "pandas objects": lambda log: pd.DataFrame(log).astype({"who": object, "what": object}),
    "pandas categories": lambda log: pd.DataFrame(log).astype(
        {"who": "category", "what": "category"}
    ),
    "pandas nullable": lambda log: pd.DataFrame(log).convert_dtypes(),
    "pandas floats": lambda log: pd.DataFrame(log).astype({"what": float}),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_frame_gives_the_same_figures(form):
    model = Markets(random_state=0).fit(FORMS[form](LOG), **ROLES)
    assert isinstance(model.markets_, pd.DataFrame if "pandas" in form else pl.DataFrame)
    assert list(model.advertisers_["advertiser"]) == ["Z", "a", "b", "é"]
    assert list(model.keywords_["keyword"]) == [7, 10, 30]
    market, idle = list(model.keywords_["market"])[1:]
    figures = {name: model.markets_[name].to_list() for name in model.markets_.columns}
    # The missing bid is the keyword's mean, 4. So "a" pays 2*2 + 3*3 + 4*1, and "b" pays 1.
    assert {name: column[market] for name, column in figures.items()} == {
        "market": market,
        "n_advertisers": 2,
        "n_keywords": 2,
        "n_pairs": 4,
        "top_advertisers": "a, b",
        "top_keywords": "7, 10",
        "impressions": 100,
        "clicks": 7,
        "click_rate": 0.07,
        "revenue": 18,
        "concentration": pytest.approx((17**2 + 1) / 18**2),
        "isolation": 1,
    }
    assert np.isnan(figures["click_rate"][idle])
    assert figures["concentration"][idle] == 0.5
    assert (
        list(model.expand("7")["advertiser"]) == list(model.expand(7)["advertiser"]) == ["Z", "é"]
    )


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(
    ("changes", "roles", "message"),
    [
        ({}, {"clicks": "Hits"}, "clicks='Hits' is not a column of the log. The columns are 'who'"),
        ({}, {"keyword": "who"}, "both name 'who'"),
        ({}, {"clicks": "seen", "impressions": "hits"}, "the other way around"),
        ({}, {"bid": "who"}, "'who' holds String"),
        ({"who": [*"abc", None, *"abcd"]}, {}, "'who' has no name at row 3"),
        ({"what": [1.0] * 7 + [np.nan]}, {}, "'what' has no name at row 7"),
        ({"hits": [0, -2] * 4}, {}, "'hits' holds -2 at row 1"),
        ({"price": [np.inf] * 8}, {}, "'price' holds inf at row 0"),
        ({name: [] for name in LOG}, {}, "no rows"),
    ],
)
def test_bad_logs(frame, changes, roles, message):
    with pytest.raises(ValueError, match=message):
        Markets().fit(frame(LOG | changes), **ROLES | roles)


def test_bad_arguments():
    with pytest.raises(ValueError, match="must be a frame"):
        Markets().fit(np.ones((3, 2)))
    for count in 0, 2.5, "many", 10**6:
        with pytest.raises(ValueError, match="n_markets"):
            Markets(count).fit(LOG, **ROLES)


def test_it_is_an_estimator(model):
    copy = clone(model)
    assert copy.get_params() == {"n_markets": "auto", "random_state": 0, "n_jobs": None}
    assert not hasattr(copy, "markets_")
    assert model.scorers_["suggest_weight"][:-1].sum() == pytest.approx(1)
