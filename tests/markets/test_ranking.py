import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from examples.make_search_log import make_search_log
from shoal.markets.estimator import Markets
from shoal.markets.fit import fit_markets
from tests.reference import markets as naive

FIGURES = {name: name for name in ("bid", "impressions", "clicks")}


def recalls(rows):
    """Ours and the best baseline's, with a fifth of the pairs hidden."""
    pairs = rows.select("advertiser", "keyword").unique(maintain_order=True)
    are_hidden = np.random.default_rng(0).random(len(pairs)) < 0.2
    model = fit_markets(pairs.filter(~are_hidden), random_state=0)
    log, A = model.log, csr_array(model.log.graph.matrix, dtype=np.float32)
    hidden = pairs.filter(are_hidden).group_by("advertiser").agg("keyword").sort("advertiser")
    wanted = {log.find(0, name): set(keywords) for name, keywords in hidden.rows()}
    wanted.pop(None, None)

    def recall(tops):
        return np.mean(
            [len(w & set(t)) / len(w) for w, t in zip(wanted.values(), tops, strict=True)]
        )

    def tops(scorer):
        for rows in np.array_split(list(wanted), 10):
            scores = np.where(A[rows].toarray(), -1, scorer(A, rows))
            yield from log.keywords[np.argpartition(-scores, 10)[:, :10]].tolist()

    baselines = naive.popularity, naive.item_neighbors, naive.three_step_walk
    ours = recall(model.suggest(log.advertisers[row]).names for row in wanted)
    return ours, max(recall(tops(scorer)) for scorer in baselines)


def test_recall_beats_the_baselines_on_planted_markets():
    ours, best = recalls(make_search_log(40_000).rows)
    assert ours > best > 0.1


def test_recall_beats_the_baselines_on_purchases(data_folder):
    rows = pl.read_csv(data_folder / "matrices/household-purchases.csv.gz")
    ours, best = recalls(rows.select(advertiser="household_id", keyword="product_id"))
    assert ours > best > 0.03


@pytest.mark.parametrize("by", ["relevance", "clicks", "revenue"])
@pytest.mark.parametrize("advertiser", ["Travel Co 3", "Bazaar 0", "Solo 0"])
def test_suggestions_are_new_and_in_order(model, planted, advertiser, by):
    own = set(planted.rows.filter(advertiser=advertiser)["keyword"])
    found = model.suggest(advertiser, 20, by)
    assert found.columns == ["keyword", "score", "reason"]
    assert len(set(found["keyword"]) - own) == 20
    assert found["score"].is_sorted(descending=True)
    assert model.suggest(advertiser, 5, by).equals(found.head(5))
    everything = model.suggest(advertiser, 10**12, by)["keyword"]
    assert sorted(everything) == sorted(set(planted.rows["keyword"]) - own)


def test_a_reason_states_a_fact(model, planted):
    keyword, _, reason = model.suggest("Travel Co 3").row(0)
    market = dict(model.advertisers_.rows())["Travel Co 3"]
    members = set(model.advertisers_.filter(market=market)["advertiser"])
    n_bidders = len(members & set(planted.rows.filter(keyword=keyword)["advertiser"]))
    assert (
        reason == f"bid on by {n_bidders} of the {len(members)} advertisers in its market, {market}"
    )


def test_a_keyword_gets_further_advertisers(model, planted):
    found = model.expand("cheap flights")
    assert found.columns == ["advertiser", "score", "reason"]
    assert found["advertiser"].str.starts_with("Travel").sum() >= 8
    assert not set(found["advertiser"]) & set(
        planted.rows.filter(keyword="cheap flights")["advertiser"]
    )
    assert model.expand(" Cheap  FLIGHTS").equals(found)


@pytest.mark.parametrize("by", ["relevance", "clicks", "revenue"])
@pytest.mark.parametrize(
    ("phrase", "trade"),
    [("last minute flight", "Travel"), ("cheap red sneaker", "Shoes"), ("my policy", "Insure")],
)
def test_a_new_phrase_goes_through_its_words(model, phrase, trade, by):
    found = model.expand(phrase, by=by)
    assert found["advertiser"].str.starts_with(trade).sum() >= 9
    assert found["reason"][0].startswith('bids on "')


@pytest.mark.parametrize("phrase", ["zzz", "", "?!"])
def test_a_phrase_of_unknown_words_gets_nobody(model, phrase):
    assert model.expand(phrase).shape == (0, 3)


def test_click_rates_are_shrunk_toward_the_block():
    # Everyone but "new" bids on everything, so the keywords are equally relevant to it.
    clicks = {"lucky": (1, 1), "good": (4000, 400), "unlucky": (1, 0), "bad": (4000, 20)}
    clicks |= {f"usual {i}": (4000, 100 + 10 * i) for i in range(20)}
    rows = [("a0", k, 9.0 if k == "bad" else 0.1, *counts) for k, counts in clicks.items()]
    rows += [(f"a{i}", k, None, 0, 0) for i in range(1, 5) for k in clicks]
    rows += [(name, "shared", 0.1, 0, 0) for name in ("new", "a0", "a1", "a2", "a3", "a4")]
    log = pl.DataFrame(rows, schema=["advertiser", "keyword", *FIGURES], orient="row")
    model = fit_markets(log, **FIGURES, random_state=0)
    relevance, expected = (
        dict(zip(*model.suggest("new", 30, by)[:2], strict=True)) for by in ("relevance", "clicks")
    )
    rates = {k: expected[k] / relevance[k] / (shown / 5) for k, (shown, _) in clicks.items()}
    assert rates["good"] == pytest.approx(0.1, rel=0.05)
    assert rates["bad"] < 0.04 < rates["unlucky"] < rates["lucky"] < 0.06
    assert model.suggest("new", 1, "clicks").names == ["good"]
    assert model.suggest("new", 1, "revenue").names == ["bad"]


@pytest.mark.parametrize("zeros", [["clicks"], ["clicks", "impressions"]])
def test_zero_clicks_are_ordinary(planted, zeros):
    rows = planted.rows.head(4000).with_columns(**dict.fromkeys(zeros, 0))
    model, name = Markets(random_state=0).fit(rows, **FIGURES), rows["advertiser"][0]
    found = model.suggest(name, by="revenue")
    assert found["keyword"].equals(model.suggest(name)["keyword"])
    assert (found["score"] == 0).all()
    assert (model.markets_["revenue"] == 0).all()
    assert model.markets_["concentration"].is_between(0, 1).all()


def test_mistakes(model):
    with pytest.raises(
        ValueError, match=r'no advertiser "travle co 12". Did you mean "Travel Co 12"'
    ):
        model.suggest("travle co 12")
    with pytest.raises(ValueError, match="Check the name"):
        model.suggest(None)
    with pytest.raises(ValueError, match="n must be"):
        model.expand("flights", 0)
    with pytest.raises(ValueError, match="by must be one of relevance, clicks, revenue"):
        model.suggest("Travel Co 3", by="profit")
    with pytest.raises(ValueError, match="needs the log's clicks and bid columns"):
        fit_markets({"advertiser": ["a"], "keyword": ["x"]}).suggest("a", by="revenue")
    with pytest.raises(ValueError, match="not fitted"):
        Markets().suggest("a")


def test_concurrent_queries_and_pickles_agree(model):
    names, copy = model.advertisers_["advertiser"][:200], pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(copy.suggest, names))
    assert all(model.suggest(name).equals(each) for name, each in zip(names, answers, strict=True))
