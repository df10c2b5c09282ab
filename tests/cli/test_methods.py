"""Every method through `shoal cluster`, `--save` and `shoal assign`."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shoal.cli import main
from shoal.cli.methods import METHODS
from shoal.metrics import adjusted_rand_score

TRUTH = np.arange(240) % 3


@pytest.fixture(autouse=True)
def groups(shoal):
    """Three groups in columns of unlike scales, the same as places, and a second draw of each."""
    for seed, suffix in enumerate(["", "_new"]):
        noise = np.random.default_rng(seed).uniform(-1, 1, (240, 2))
        points = np.array([[0, 0], [12, 1], [5, 14]])[TRUTH] + noise
        columns = {"id": [f"r{i}" for i in range(240)], "class": TRUTH}
        sizes = {"age": points[:, 0] + 30, "income": 1000 * points[:, 1] + 9000}
        pl.DataFrame(columns | sizes).write_csv(f"groups{suffix}.csv")
        places = {"lat": points[:, 1], "lon": (points[:, 0] + 360) % 360 - 180}
        pl.DataFrame(columns | places).write_csv(f"places{suffix}.csv")


def clusters_in(path):
    return pl.read_csv(path)["cluster"].to_numpy()


@pytest.mark.parametrize("method", METHODS)
def test_defaults_find_plain_groups_and_the_model_places_new_rows(shoal, method):
    extra = "--eps 0.5 --scale standard" * (method == "optics")
    run = f"cluster groups.csv --method {method} {extra} --truth class --json"
    facts = shoal(run, "-o first.csv --save model --plot a.png --diagnostic").json
    assert facts["adjusted_rand_index"] > 0.9
    assert main([*shlex.split(facts["command"])[1:], "-o", "again.csv"]) == 0
    assert (clusters_in("again.csv") == clusters_in("first.csv")).all()
    assert shoal("assign model groups_new.csv -o new.csv").status == 0
    assert np.mean(clusters_in("new.csv") == clusters_in("first.csv")) > 0.9


@pytest.mark.parametrize("method", ["hdbscan", "kmeans", "kmedoids", "average", "ward"])
def test_places_across_the_date_line(shoal, method):
    facts = shoal(f"cluster places.csv --method {method} --truth class --save model --json").json
    assert (facts["metric"], facts["adjusted_rand_index"]) == ("geographic", 1)
    assert shoal("assign model places_new.csv -o new.csv --plot a.png").status == 0
    assert adjusted_rand_score(TRUTH, clusters_in("new.csv")) == 1


@pytest.mark.parametrize("method", ["dbscan", "hdbscan", "kmedoids", "average"])
def test_mixed_columns(shoal, method):
    table = pl.read_csv("groups.csv").with_columns(town=pl.Series(np.array(list("abc"))[TRUTH]))
    table.with_columns(table["age"].scatter(0, None)).write_csv("mixed.csv")
    run = f"cluster mixed.csv --method {method} --metric gower --truth class"
    facts = shoal(run, "--plot a.png --save model -o first.csv --json").json
    assert facts["columns"] == ["age", "income", "town"]
    assert facts["adjusted_rand_index"] == 1
    assert shoal("assign model mixed.csv -o new.csv").status == 0
    assert (clusters_in("new.csv") == clusters_in("first.csv")).all()


def test_assign_keeps_the_numbers_when_some_clusters_get_no_rows(shoal):
    shoal("cluster groups.csv --method average -k 3 --save model")
    pl.read_csv("groups.csv")[2::3].write_csv("some.csv")
    assert [each["cluster"] for each in shoal("assign model some.csv --json").json["clusters"]] == [
        2
    ]
    assert "nearest row" in shoal("assign model some.csv").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster groups.csv --method kmeans --eps 1", "no use for --eps"),
        ("cluster groups.csv --method ward --weight age", "no use for --weight"),
        ("cluster groups.csv --method kmeans -k 999", "-k is 999"),
        ("cluster groups.csv --method ward --metric cosine", "needs --metric euclidean"),
        ("cluster places.csv --method gmm", "works under --metric euclidean"),
        ("cluster groups.csv --diagnostic", "Add --plot"),
        ("cluster groups.csv --save groups.csv", "groups.csv"),
        ("tree groups.csv -k 2 --height 1", "not both"),
        ("tree places.csv --height 100", "needs a unit"),
        ("assign model places.csv", '"age"'),
        ("assign model groups.csv -o model", "model"),
        ("assign groups.csv groups.csv", "not a shoal model"),
        ("evaluate groups.csv --labels nope", "nope"),
        ("evaluate groups.csv --labels id", "at least 2, and fewer than the rows"),
        ("outliers groups.csv -k 240", "Lower -k"),
    ],
)
def test_mistakes(shoal, arguments, message):
    shoal("cluster groups.csv --method kmeans -k 3 --save model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = shoal(arguments)
    assert result.status == 2
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_a_grouping_of_version_1_still_assigns(shoal, method):
    model = Path(__file__).parents[1] / f"storage/released/grouping-{method}-1.shoal"
    assert shoal("assign", model, "groups_new.csv -o new.csv").status == 0
    assert adjusted_rand_score(TRUTH, clusters_in("new.csv")) == 1
