import numpy as np
import pytest
from matplotlib.figure import Figure

from shoal.cli.options import Run
from shoal.cli.pages.stability import rerun
from shoal.plot.land import countries_at
from shoal.plot.scatter import clusters
from shoal.report.traits import group_traits
from shoal.report.words import number, percent
from shoal.tables.choose import Request
from shoal.tables.prepare import prepare
from shoal.tables.read import read_sheet


def test_traits_name_the_direction_and_pass_over_chance(tmp_path):
    rng, ranks = np.random.default_rng(0), np.arange(300) % 3
    prices, others = 10 * ranks + rng.random(300), rng.random(300)
    lines = (f"${price:.2f},{other:.3f}\n" for price, other in zip(prices, others, strict=True))
    (tmp_path / "t.csv").write_text("price,other\n" + "".join(lines))
    data = prepare(read_sheet(str(tmp_path / "t.csv")), Request(columns="price"))
    traits = group_traits(data, ranks, 3)
    phrases = [[trait.phrase for trait in each] for each in traits]
    assert phrases == [["low price"], ["mid-range price"], ["high price"]]
    assert float(traits[2][0].own.removeprefix("median $")) == pytest.approx(20.5, abs=0.1)


def test_stability_is_unknown_if_the_method_needs_all_the_rows():
    def refuse(rows):
        raise ValueError("too few rows")

    labels = np.arange(10) % 2
    assert rerun(refuse, labels, Run(), 10) is None
    assert rerun(labels.take, labels, Run(), 10).figure == ("2 of 2", "stable")


def test_numbers():
    assert number(1234.56) == "1,235"
    assert number(1.7e9 + 0.25, spread=2) == "1,700,000,000.25"
    assert number(-12.345, unit="€") == "-€12.3"
    assert number(100, unit="kg") == "100 kg"
    assert [percent(x) for x in (0, 1e-5, 0.004, 0.9999)] == [
        "0%",
        "under 0.1%",
        "0.4%",
        "over 99.9%",
    ]


def test_countries_inland_in_enclaves_offshore_and_across_the_date_line():
    places = np.array([(39, -100), (-29.5, 28.2), (38, 143), (67, -176), (-85, 0), (-45, -130)])
    expected = ["United States", "Lesotho", "Japan", "Russia", "Antarctica", None]
    assert countries_at(places.astype(float)) == expected


def test_a_static_map_has_land_unless_it_is_too_close_up():
    def drawn(places):
        return clusters(places, [0, 1], geographic=True, ax=Figure().add_subplot())

    # The map runs past longitude 180, and Hawaii must come along.
    pacific = drawn([(35, 140), (20, -150)])
    assert any(ring.contains_point((204.5, 19.6)) for ring in pacific.collections[0].get_paths())
    assert 130 < pacific.get_xlim()[0] < 140
    assert not drawn([(40.7, -74), (40.8, -73.9)]).collections[0].get_paths()
