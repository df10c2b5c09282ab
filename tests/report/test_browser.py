import csv
from pathlib import Path

import numpy as np
import pytest

from tests.report.pages import PHONE, first_point, on_screen, source, tip, wait_for_width

HOSTILE = ["<script>alert(1)</script>", "=1+1", "[/red]", "$x$", r"$$\bad{$$", "<img src=x>{{7}}"]


def write(name, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_the_picture_shows_the_row_under_the_pointer_and_zooms(shoal, visit):
    assert shoal("cluster blobs.csv --method dbscan --eps 2 --report r.html").status == 0
    page = visit("r.html")
    page.mouse.move(*on_screen(page, 50, 50))
    stray = {"row": "61", "cluster": "noise", "id": "060", "x": "50.000", "y": "50.000"}
    assert tip(page) == {**stray, "kind": "c"}
    page.mouse.move(*on_screen(page, 30, 30))
    page.wait_for_selector("#tip", state="hidden")

    whole = wait_for_width(page, "> 50")
    page.mouse.wheel(0, -200)
    wait_for_width(page, f"< {0.9 * whole}")
    page.click("text=Reset")
    wait_for_width(page, f"> {0.99 * whole}")
    page.click("[aria-label='Zoom in']")
    wait_for_width(page, f"< {0.9 * whole}")
    page.click("text=Cluster 1 (30)")
    assert source(page, "points", "selected.indices.length") == 30


def test_a_map_on_a_phone(shoal, visit):
    rng = np.random.default_rng(0)
    places = np.vstack([rng.normal(at, 0.2, (40, 2)) for at in [(-17, 180), (36, 138)]])
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    write("places.csv", [["lat", "lon"], *places.round(3).tolist()])
    assert shoal("cluster places.csv --method dbscan --eps 100km --report r.html").status == 0
    page = visit("r.html", **PHONE)
    assert page.locator(".card h3").all_text_contents() == ["In or near Fiji", "In or near Japan"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert page.evaluate("Bokeh.index.roots[0].model.renderers[0].glyph.type") == "Patch"
    page.touchscreen.tap(*on_screen(page, 138, 36))
    assert float(tip(page)["lat"]) == pytest.approx(36, abs=1)


@pytest.mark.parametrize(
    "command",
    [
        "cluster wide.csv --method kmeans -k 2",
        "tree wide.csv -k 2",
        "outliers wide.csv",
        "mds wide.csv",
        "cocluster wide.csv -k 2 -l 2",
        "markets log.csv -k 2",
        "regions wide.csv --value [/red] --permutations 19",
    ],
)
def test_users_text_stays_text(shoal, visit, command):
    rng, everything = np.random.default_rng(0), " ".join(HOSTILE[:4])
    values = (rng.random((40, 2)) + 9 * (np.arange(40) % 2)[:, None]).round(3).tolist()
    rows = [[f"{everything} {i}", *each, HOSTILE[i % 2]] for i, each in enumerate(values)]
    write("wide.csv", [[HOSTILE[5], HOSTILE[0], HOSTILE[4], HOSTILE[2]], *rows])
    pairs = [(a, k) for a in range(20) for k in range(12) if a % 2 == k % 2]
    bids = [[f"{everything} {a}", f"{HOSTILE[k % 6]} {k}"] for a, k in pairs]
    write("log.csv", [["advertiser", "keyword"], *bids])
    outcome = shoal(command, "--report r.html")
    assert outcome.status == 0, outcome.err

    page = visit("r.html", **PHONE)
    assert HOSTILE[0] not in Path("r.html").read_text("utf-8")
    assert HOSTILE[0] in page.inner_text("main")
    assert page.locator("main script, img:not([src^='data:'])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.touchscreen.tap(*first_point(page))
    assert any(cell.startswith(everything) for cell in tip(page).values())
