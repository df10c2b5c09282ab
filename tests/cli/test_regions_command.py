import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shoal.cli import main
from tests.reference.regions import is_within


@pytest.fixture
def field(shoal):
    """Writes field.csv, whose east end has a high yield and only the crop $oat$."""
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 400)) * [[1000], [300]]
    harvest = rng.normal(size=400) + 4 * (x > 750)
    table = pl.DataFrame(
        {
            "rain": rng.random(400),
            "Easting": x,
            "Northing": y,
            "yield": harvest,
            "crop": np.where(x > 750, "$oat$", rng.choice(["rye", "pea"], 400)),
            "flat": 1,
        }
    )
    table.write_csv("field.csv")
    return table


def test_writes_labels_outlines_and_a_map(shoal, field):
    facts = shoal("regions field.csv --value yield -o out.csv --geojson r.json --plot m.svg --json")
    facts, out = facts.json, pl.read_csv("out.csv")
    assert (facts["columns"], facts["scale"]) == (["Easting", "Northing"], "none")
    assert (facts["method"], facts["parameters"]["interest"]) == ("mosaic", "high")
    inside = (out["cluster"] == 0).to_numpy()
    assert np.mean(inside == (field["Easting"] > 750).to_numpy()) > 0.97
    assert (facts["n_clusters"], facts["n_noise"]) == (1, 400 - inside.sum())
    assert out["p_value"].drop_nulls().to_list() == [0.005] * inside.sum()
    (feature,) = json.loads(Path("r.json").read_text())["features"]
    assert feature["properties"]["mean"] == pytest.approx(out["yield"].filter(inside).mean())
    places = field["Easting", "Northing"].to_numpy()
    np.testing.assert_array_equal(is_within(feature["geometry"]["coordinates"], places), inside)
    assert "1 region with" in Path("m.svg").read_text()


def test_scaled_columns_give_outlines_in_their_own_units(shoal, field):
    command = "regions field.csv --value yield --columns Easting,rain"
    assert shoal(command, "-o out.csv --json").json["scale"] == "standard"
    assert shoal(command, "-o r.geojson").status == 0
    outline = json.loads(Path("r.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    inside = is_within(outline, field["Easting", "rain"].to_numpy())
    np.testing.assert_array_equal(inside, pl.read_csv("out.csv")["cluster"] == 0)


def test_the_printed_command_repeats_the_run(shoal, field, capsys):
    first = shoal("regions field.csv --value crop --beta 1.5 --seed 3 --plot m.png --json").json
    assert first["regions"][0]["class"] == "$oat$"
    assert main([*shlex.split(first["command"])[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["regions"] == first["regions"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--value flat", "every row has the same value"),
        ("--value rain", "no region at p <= 0.05 in 199 shuffles"),
        ("--value rain,yield --alpha 1", "rain and yield are correlated"),
        ("--value yield --interest low --method clever --permutations 19", "by clever"),
        ("--value yield --columns Easting", "1 region"),
        ("--value yield --columns Easting,Northing,rain", "1 region"),
    ],
)
def test_summaries(shoal, field, options, words):
    assert words in shoal("regions field.csv --plot m.png", options).out


def test_rows_without_a_value_or_a_place_are_left_unassigned(shoal, field):
    field[3, "yield"] = field[5, "Easting"] = None
    field.write_csv("field.csv")
    facts = shoal("regions field.csv --value yield -o out.csv --json").json
    assert facts["n_unassigned"] == 2
    assert pl.read_csv("out.csv")["cluster"].is_null().arg_true().to_list() == [3, 5]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--value"),
        ("--value yeild", 'Did you mean "yield"'),
        ("--value crop --interest high", "--interest purity"),
        ("--value yield --interest correlation", "two columns"),
        ("--value yield --weight rain", "no use for --weight"),
        ("--value yield --p 3", "minkowski"),
        ("--value yield --columns Easting,yield", "Take it out"),
        ("--value yield --columns Easting --geojson r.json", "two numeric coordinates"),
        ("--value flat --ignore Easting", "--columns A,B"),
        ("--value yield --geojson field.csv", "field.csv"),
        ("--value yield --permutations 5", "at least 19"),
    ],
)
def test_mistakes(shoal, field, options, words):
    outcome = shoal("regions field.csv", options)
    assert outcome.status == 2
    assert words in outcome.err


def test_the_deep_zone_near_fiji_is_one_region(shoal, data_folder):
    path = data_folder / "geo" / "earthquakes-1965-2016.csv.gz"
    assert shoal("regions", path, "--value Depth --interest high -o out.csv").status == 0
    quakes = pl.read_csv("out.csv", infer_schema_length=None)
    deep = quakes.filter(pl.col("Depth") > 400)
    assert (deep["cluster"] >= 0).mean() > 0.9
    assert (quakes.filter(pl.col("Depth") < 70)["cluster"] >= 0).mean() < 0.01
    fiji = deep.filter(pl.col("Latitude").is_between(-27, -17), pl.col("Longitude").abs() > 177)
    for side in fiji.group_by(pl.col("Longitude") > 0):
        assert (side[1]["cluster"] == 0).mean() > 0.95


def test_high_zinc_follows_the_meuse(shoal, data_folder):
    assert (
        shoal("regions", data_folder / "geo" / "meuse.csv", "--value zinc -o out.csv").status == 0
    )
    soil = pl.read_csv("out.csv", null_values="NA")
    inside = soil.filter(pl.col("cluster") == 0)
    assert inside["dist.m"].mean() < soil["dist.m"].mean() / 2
    assert np.ptp(inside["y"].to_numpy()) > 0.7 * np.ptp(soil["y"].to_numpy())


def test_a_power_needs_the_minkowski_metric(shoal):
    assert "Add --metric minkowski" in shoal("regions blobs.csv --value kind --p 3").err
