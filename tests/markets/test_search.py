import numpy as np
import polars as pl
import pytest

from examples.make_search_log import make_search_log
from shoal.markets.estimator import Markets
from shoal.markets.fit import fit_markets
from shoal.metrics import adjusted_rand_score


def agreement(found, truth):
    both = found.join(truth, on=found.columns[0])
    return adjusted_rand_score(both["market"].to_numpy(), both["market_right"].to_numpy())


def with_pairs(planted, pairs):
    extra = pl.DataFrame(pairs, schema=["advertiser", "keyword"], orient="row")
    return pl.concat([planted.rows.select(extra.columns), extra])


def nested_log():
    """Three markets of two niches each. Advertiser i is in niche i % 6, and market i % 3."""
    rng = np.random.default_rng(0)
    advertisers = np.arange(600).repeat(20)
    moves = rng.choice([0, 3, 1, 2], len(advertisers), p=[0.8, 0.16, 0.02, 0.02])
    keywords = (advertisers + moves) % 6 + 6 * rng.integers(100, size=len(advertisers))
    return {"advertiser": advertisers, "keyword": keywords}


@pytest.mark.parametrize(
    ("n_rows", "n_markets", "options"),
    [
        (3000, 4, {}),
        (20_000, 2, {}),
        (60_000, 40, {}),
        (30_000, 8, {"stray_share": 0.4}),
        (30_000, 8, {"rows_per_advertiser": 14, "rows_per_keyword": 7}),
        (30_000, 8, {"reseller_share": 0.05, "loner_share": 0.2}),
    ],
)
def test_planted_markets_are_recovered_with_their_number_unknown(n_rows, n_markets, options):
    log = make_search_log(n_rows, n_markets, seed=1, **options)
    model = Markets(random_state=0).fit(log.rows)
    assert model.n_markets_ == n_markets
    assert agreement(model.advertisers_, log.advertisers) >= 0.9


def test_keywords_resellers_and_loners(model, planted):
    assert agreement(model.keywords_, planted.keywords) >= 0.9
    kinds = {"Bazaar": "reseller", "Solo": "loner"}
    names = planted.advertisers.filter(market=-1)["advertiser"]
    assert dict(model.unplaced_.rows()) == {name: kinds[name.split()[0]] for name in names}


def test_resellers_who_share_the_long_tail_are_no_market(planted):
    keywords = [*planted.keywords.filter(pl.col("market") >= 0)["keyword"]]
    keywords += [f"tail {i}" for i in range(3000)]
    rng = np.random.default_rng(0)
    pairs = [(f"All {i}", keywords[k]) for i in range(25) for k in rng.choice(len(keywords), 1500)]
    model = Markets(random_state=0).fit(with_pairs(planted, pairs))
    assert model.n_markets_ == 6
    assert {f"All {i}" for i in range(25)} <= set(model.unplaced_["advertiser"])
    assert agreement(model.advertisers_, planted.advertisers) >= 0.9


def test_an_island_is_a_market_and_a_couple_is_not(planted):
    pairs = [(f"Isle {i}", f"isle {k}") for i in range(6) for k in range(5)]
    pairs += [(f"Twin {i}", f"twin {k}") for i in range(2) for k in range(3)]
    model = Markets(random_state=0).fit(with_pairs(planted, pairs))
    last = model.markets_.select("market", "n_advertisers", "n_keywords", "isolation").row(-1)
    assert last == (6, 6, 5, 1.0)
    assert dict(model.unplaced_.rows())["Twin 0"] == "loner"


def test_a_log_without_markets_gives_one():
    assert fit_markets(make_search_log(20_000, 1).rows, random_state=0).n_markets == 1


@pytest.mark.parametrize("count", [1, 4, 6, 9])
def test_a_given_number_of_markets(planted, count):
    sizes = Markets(count, random_state=0).fit(planted.rows).markets_["n_advertisers"].to_list()
    assert len(sizes) == count
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-1] >= 10


def test_the_taxonomy_finds_the_niches_in_markets():
    model = Markets(3, random_state=0).fit(nested_log())
    assert adjusted_rand_score(np.arange(600) % 3, model.advertisers_["market"].to_numpy()) == 1
    taxonomy = model.taxonomy(max_depth=1)
    assert taxonomy.branches["path"].to_list() == [
        f"{m}{b}" for m in "012" for b in ("", ".0", ".1")
    ]
    assert taxonomy.branches["is_distinct"].all()
    for tree in taxonomy.advertisers, taxonomy.keywords:
        assert adjusted_rand_score(np.arange(600) % 6, tree["path"].to_list()) > 0.95
        assert tree["path"].str.starts_with(tree["market"].cast(str)).all()
    assert str(taxonomy).splitlines()[1].startswith("  0.0: 10")
    deeper = model.taxonomy().branches.filter(depth=2)
    assert len(deeper) == 12
    assert not deeper["is_distinct"].any()


def test_the_result_depends_on_neither_threads_nor_row_order(planted):
    one = fit_markets(planted.rows, random_state=3, n_jobs=1)
    other = fit_markets(planted.rows.reverse(), random_state=3, n_jobs=3)
    for name in "advertiser_markets", "keyword_markets", "keyword_profiles":
        assert np.array_equal(getattr(one, name), getattr(other, name))
    assert one.suggest("Travel Co 1") == other.suggest("Travel Co 1")


@pytest.mark.parametrize(
    ("pairs", "markets"),
    [
        ("ax", [-1]),
        ("ax by cz", [-1, -1, -1]),
        ("ax bx", [0, 0]),
        ("ax ay az", [-1]),
        ("ax ay bx by cx cy", [0, 0, 0]),
        ("ax ay bx by cu cv du dv ez", [0, 0, 1, 1, -1]),
    ],
)
def test_tiny_logs(pairs, markets):
    advertisers, keywords = zip(*pairs.split(), strict=True)
    model = Markets(random_state=0).fit({"advertiser": advertisers, "keyword": keywords})
    assert model.advertisers_["market"].to_list() == markets
    assert len(model.markets_) == len(model.taxonomy().branches) == max(markets) + 1
    others = set(keywords) - {k for a, k in pairs.split() if a == "a"}
    assert set(model.suggest("a")["keyword"]) == others
    assert np.isfinite(model.expand("x")["score"].to_numpy()).all()


def test_more_markets_than_can_be_told_apart():
    with pytest.raises(ValueError, match="5 markets were asked for, but only 1 can"):
        fit_markets({"advertiser": list("aabb"), "keyword": list("xyxy")}, 5)


@pytest.mark.parametrize("seed", range(3))
def test_two_sparse_markets_among_many_resellers(seed):
    rng = np.random.default_rng(seed)
    members, resellers = np.arange(200).repeat(10), np.arange(200, 240).repeat(50)
    keywords = [members % 2 + 2 * rng.integers(400, size=2000), rng.integers(800, size=2000)]
    log = {"advertiser": np.concatenate([members, resellers]), "keyword": np.concatenate(keywords)}
    model = fit_markets(log, random_state=0)
    assert model.n_markets == 2
    assert adjusted_rand_score(np.arange(200) % 2, model.advertiser_markets[:200]) >= 0.9
