import pytest

from examples.make_search_log import make_search_log
from shoal.markets.estimator import Markets


@pytest.fixture(scope="session")
def planted():
    return make_search_log(20_000, 6)


@pytest.fixture(scope="session")
def model(planted):
    figures = {name: name for name in ("bid", "impressions", "clicks")}
    return Markets(random_state=0).fit(planted.rows, **figures)
