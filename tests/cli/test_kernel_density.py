from pathlib import Path

import numpy as np
import polars as pl
import pytest

METHODS = pytest.mark.parametrize(
    ("method", "length"), [("denclue", "bandwidth"), ("grid", "cell-size")]
)


@METHODS
def test_defaults_find_the_groups_and_the_printed_command_repeats_them(shoal, method, length):
    facts = shoal(
        f"cluster blobs.csv --method {method} -o a.csv --json --plot a.png --diagnostic"
    ).json
    assert (facts["n_clusters"], facts["n_noise"]) == (2, 1)
    assert f"--{length}" in facts["command"]
    assert shoal(facts["command"].removeprefix("shoal "), "-o b.csv").status == 0
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert Path("a.png").stat().st_size


@METHODS
def test_places_take_a_unit_and_join_across_the_date_line(shoal, method, length):
    rng = np.random.default_rng(0)
    longitudes = np.append(rng.normal(0, 0.3, 100) % 360 - 180, rng.normal(170, 0.3, 100))
    pl.DataFrame({"lon": longitudes, "lat": rng.normal(-18, 0.3, 200)}).write_csv("places.csv")
    command = f"cluster places.csv --method {method} --{length}"
    assert shoal(command, "100km --json --plot a.png --diagnostic").json["n_clusters"] == 2
    assert "needs a unit" in shoal(command, "100").err


@METHODS
def test_fractional_weights(shoal, method, length):
    pl.read_csv("blobs.csv").with_columns(w=0.01).write_csv("weighed.csv")
    facts = shoal(f"cluster weighed.csv --method {method} --weight w --json").json
    assert facts["n_clusters"] == 2
    assert shoal(facts["command"].removeprefix("shoal "), "--json").json["n_clusters"] == 2
