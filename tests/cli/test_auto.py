import shlex
from pathlib import Path

import numpy as np
import pytest

from shoal.metrics import adjusted_rand_score


def test_is_the_default_and_says_why(shoal):
    found = shoal("cluster blobs.csv --columns x,y --json -o first.csv").json
    assert (found["method"], found["n_clusters"], found["n_noise"]) == ("auto", 2, 1)
    assert found["reason"] in found["notes"]
    assert len(found["runners_up"]) == 4
    assert shoal(*shlex.split(found["command"])[1:], "-o second.csv").status == 0
    assert Path("first.csv").read_text() == Path("second.csv").read_text()


def test_no_groups_and_a_segmentation(shoal):
    np.savetxt("even.csv", np.random.default_rng(0).random((300, 2)), delimiter=",")
    found = shoal("cluster even.csv --json").json
    assert (found["n_clusters"], found["has_groups"]) == (1, False)
    assert any("-k 4" in note for note in found["notes"])
    assert shoal("cluster even.csv -k 4 --json").json["n_clusters"] == 4


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("--eps 1", "dbscan"),
        ("--min-samples 4", "dbscan"),
        ("--min-cluster-size 9 --min-samples 4", "hdbscan"),
        ("--height 3", "average"),
        ("-k 2", "auto"),
    ],
)
def test_a_setting_implies_its_method(shoal, options, method):
    assert shoal("cluster blobs.csv --json", options).json["method"] == method


def test_draws_the_runners_up(shoal):
    assert shoal("cluster blobs.csv --diagnostic --plot rivals.svg").status == 0
    assert "hdbscan" in Path("rivals.svg").read_text()


def test_penguins(shoal, data_folder):
    path = data_folder / "mixed" / "penguins.csv"
    found = shoal("cluster", path, "--json -o out.csv").json
    assert len(found["columns"]) == 4
    cells = np.loadtxt("out.csv", str, delimiter=",", skiprows=1)
    assert adjusted_rand_score(cells[:, 0], cells[:, -1]) >= 0.9


def test_the_house_votes_part_in_two(shoal, data_folder):
    found = shoal("cluster", data_folder / "formats" / "vote.arff", "--truth Class --json").json
    assert found["n_clusters"] == 2
    assert found["adjusted_rand_index"] > 0.5
