import io
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN


def test_from_a_file_to_labels_a_picture_and_a_summary(shoal):
    result = shoal("cluster blobs.csv --eps 1 --truth kind -o out.csv --plot out.png")
    assert (result.status, result.err) == (0, "")
    assert "2 clusters and 1 row of noise" in result.out
    assert "adjusted Rand index 1.0000" in result.out
    added = [",cluster,point_type", *[",0,core"] * 30, *[",1,core"] * 30, ",-1,noise"]
    lines = Path("blobs.csv").read_text().splitlines()
    assert Path("out.csv").read_text().splitlines() == list(map(str.__add__, lines, added))
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_json_holds_the_summary(shoal):
    facts = shoal("cluster blobs.csv --eps 1 --json").json
    assert (facts["n_rows"], facts["n_clusters"], facts["n_noise"]) == (61, 2, 1)
    assert (facts["method"], facts["columns"]) == ("dbscan", ["x", "y"])
    assert facts["parameters"] == {"eps": 1, "min_samples": 5}
    assert facts["left_out"] == {"id": "identifier", "kind": "text"}
    assert facts["clusters"][1]["center"] == pytest.approx([10.5, 10.5], abs=0.2)


@pytest.mark.parametrize("command", ["cluster", "eps"])
def test_the_printed_command_repeats_the_choices(shoal, command):
    Path("a.csv").write_text(Path("blobs.csv").read_text().replace("x,y", "age,income"))
    first = shoal(command, "a.csv --json").json
    again = shoal(*shlex.split(first["command"])[1:], "--json").json
    assert first["scale"] == again["scale"] == "standard"
    assert first["parameters"] == again["parameters"]
    assert again["clusters"] == shoal("cluster a.csv --json").json["clusters"]


def test_unusable_rows_stay_in_the_output_unassigned(shoal):
    Path("a.csv").write_text("x,y\n0,0\nNaN,1\n0,1\n1,inf\n0,2\n,5\n9,9\n")
    facts = shoal("cluster a.csv --eps 1 --min-samples 3 -o out.csv --json").json
    assert (facts["n_rows"], facts["n_unassigned"], facts["n_noise"]) == (7, 3, 1)
    assert Path("out.csv").read_text().split()[1:] == [
        *(
            "0,0,0,border",
            "NaN,1,,",
            "0,1,0,core",
            "1,inf,,",
            "0,2,0,border",
            ",5,,",
            "9,9,-1,noise",
        )
    ]


def test_a_weight_counts_as_copies(shoal):
    Path("a.csv").write_text("x,n\n10,3\n0,1\n20,1\n1,1\n")
    result = shoal("cluster a.csv --eps 1.5 --min-samples 3 --weight n -o - --quiet")
    assert [line.split(",")[2] for line in result.out.split()[1:]] == ["0", "-1", "-1", "-1"]


def test_a_pipe_gets_only_the_table(shoal, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x\n1\n2\n")))
    result = shoal("cluster - --eps 1 --min-samples 2 -o -")
    assert result.out == "x,cluster,point_type\n1,0,core\n2,0,core\n"
    assert "1 cluster" in result.err


def test_a_matrix_of_distances(shoal):
    Path("a.csv").write_text(",a,b,c\na,0,1,9\nb,1,0,9\nc,9,9,0\n")
    facts = shoal("cluster a.csv --eps 2 --min-samples 2 -o out.csv --plot out.svg --json").json
    assert "--distances" in facts["command"]
    assert pd.read_csv("out.csv", index_col=0).cluster.to_dict() == {"a": 0, "b": 0, "c": -1}


@pytest.mark.parametrize(
    ("options", "n_clusters"),
    [("--eps 2km", 1), ("--eps 1000m", 0), ("--eps 0.7mi", 1), ("--eps 2 --metric geographic", 1)],
)
def test_places_take_a_unit(shoal, options, n_clusters):
    Path("a.csv").write_text("lon,lat\n2.35,48.85\n2.35,48.86\n-74,40.7\n")
    assert shoal("cluster a.csv --min-samples 2 --json", options).json["n_clusters"] == n_clusters


def test_users_text_cannot_drive_the_terminal(shoal):
    Path("a.csv").write_text("[/red]\x1b[2J,$x^$,note\n1,2,=1+1\n2,3,b\n")
    result = shoal("cluster a.csv --eps 5 --min-samples 2 -o out.csv --plot out.png")
    assert "\x1b" not in result.out
    assert r"[/red]\x1b[2J, $x^$" in result.out
    assert "1 cell that a spreadsheet would run" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((f"blobs.csv --eps {eps}", "--eps must be") for eps in ("0", "-1", "nan", "inf", "wide")),
        ("blobs.csv --eps 5km", "needs latitude and longitude"),
        ("places.csv --eps 5", "needs a unit"),
        ("blobs.csv --min-samples 0", "--min-samples"),
        ("blobs.csv --min-samples 62", "Lower --min-samples"),
        ("blobs.csv --columns x,z", 'no column "z"'),
        ("blobs.csv --truth z", 'no column "z"'),
        ("blobs.csv --method magic", "--method must be one of"),
        ("blobs.csv --metric magic", "magic"),
        ("blobs.csv --p 3", "--metric minkowski"),
        ("blobs.csv --epsilon 3", "No such option"),
        ("blobs.csv --separator ab", "--separator must be"),
        ("absent.csv", "Cannot read absent.csv"),
        ("empty.csv", "is empty"),
        ("gaps.csv", "Every row has a missing or infinite value"),
        ("blobs.csv -o absent/out.csv", "Cannot write absent/out.csv"),
        ("blobs.csv --plot absent/out.png", "Cannot write absent/out.png"),
        ("blobs.csv -o ./blobs.csv", "is the input"),
        ("blobs.csv -o .", "not a file"),
        ("blobs.csv -o out.doc", "End the name in .xlsx"),
        ("blobs.csv --plot out.xlsx", "End the name in .png"),
    ],
)
def test_a_mistake_gives_one_line_status_2_and_no_file(shoal, arguments, message):
    Path("empty.csv").touch()
    Path("gaps.csv").write_text("x,y\nNaN,1\n2,inf\n")
    Path("places.csv").write_text("lat,lon\n1,2\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = shoal("cluster -o out.csv --plot out.png", arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_nine_shapes_are_found(shoal, data_folder):
    options = "--method dbscan --eps 17 --min-samples 12 --truth class --json"
    facts = shoal("cluster", data_folder / "shapes/complex9.arff", options).json
    assert (facts["n_clusters"], round(facts["adjusted_rand_index"], 4)) == (9, 0.9998)


def test_earthquakes_agree_with_scikit_learn(shoal, data_folder):
    options = "--method dbscan --eps 100km --min-samples 10 -o quakes.csv --plot quakes.png"
    assert shoal("cluster", data_folder / "geo/earthquakes-1965-2016.csv.gz", options).status == 0
    quakes = pd.read_csv("quakes.csv")
    peer = DBSCAN(100 / 6371.0088, min_samples=10, metric="haversine")
    peer.fit(np.radians(quakes[["Latitude", "Longitude"]]))
    assert_array_equal(np.flatnonzero(quakes.point_type == "core"), peer.core_sample_indices_)
    settled = quakes.point_type != "border"
    assert_array_equal(quakes.cluster[settled], peer.labels_[settled])
    assert_array_equal(quakes.cluster == -1, peer.labels_ == -1)
