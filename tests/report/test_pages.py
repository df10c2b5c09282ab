import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shoal.cli import process
from shoal.report import render
from shoal.tables.write import OutputTable
from tests.report.pages import points_of, text_of

DBSCAN = "cluster blobs.csv --method dbscan --eps 2"


def test_the_page_opens_with_the_finding_and_ends_with_the_command(shoal):
    facts = shoal(DBSCAN, "--report r.html --json").json
    text = text_of("r.html")
    assert facts["report"] == "r.html"
    assert "blobs.csv The 61 rows fall into 2 clusters" in text
    assert "1 row is too scattered" in text
    assert text.count("Stable · 1.00") == 2
    assert "kind † 100% a against 0%" in text
    assert "id (" in text.partition("Left out")[2]
    assert facts["command"] in text


def test_the_penguins_differ_in_their_own_units(shoal, data_folder):
    penguins = data_folder / "mixed/penguins.csv"
    assert shoal("cluster", penguins, "--method gmm -k 3 --report r.html").status == 0
    gentoo = text_of("r.html").partition("123 rows")[2].partition("Cluster")[0]
    assert "High flipper_length_mm and low bill_depth_mm" in gentoo
    assert "body_mass_g median 5,000 against 3,700" in gentoo
    assert gentoo.partition("Typical rows")[2].count("Gentoo") == 3


def test_clusters_cut_from_one_cloud_are_not_called_stable(shoal):
    cloud = np.random.default_rng(0).normal(size=(300, 6))
    pl.DataFrame(cloud).write_csv("cloud.csv")
    assert shoal("cluster cloud.csv --method ward -k 8 --report r.html").status == 0
    assert "No group comes back reliably" in text_of("r.html")


def test_typical_rows_are_central_and_numbered_as_in_the_file(shoal):
    values = ["NA", 0, 1, 5, 6, 7, 11, 12, 100, 101, 102]
    Path("line.csv").write_text("v,w\n" + "".join(f"{value},1\n" for value in values))
    assert shoal("cluster line.csv --method kmeans -k 2 --report r.html").status == 0
    assert "Typical rows row v 5 6 4 5 6 7 " in text_of("r.html")


def test_clusters_in_one_town_are_told_apart_by_the_compass(shoal):
    offsets = np.random.default_rng(0).random((40, 2)) / 100 + (np.arange(40) % 2)[:, None] / 20
    pl.DataFrame(offsets + np.array([48.8, 2.3]), ["lat", "lon"]).write_csv("town.csv")
    assert shoal("cluster town.csv --method dbscan --eps 1km --report r.html").status == 0
    assert "in the southwest of the area" in text_of("r.html")
    assert "in the northeast of the area" in text_of("r.html")


def test_a_region_is_described_by_its_value(shoal):
    x, y, noise = np.random.default_rng(0).random((3, 300))
    table = {"x": x, "y": y, "price": noise + 10 * (x > 0.8), "secret": x}
    pl.DataFrame(table).write_csv("sites.csv")
    options = "--value price --ignore secret --permutations 19 --report r.html --json"
    largest = max(shoal("regions sites.csv", options).json["regions"], key=lambda r: r["size"])
    text = text_of("r.html")
    assert "where price is high" in text
    assert f"has {largest['size']} rows. Its mean price is {largest['mean']:.1f}, against" in text
    assert "Significant · p = 0.05" in text
    assert list(points_of("r.html")) == ["row", "region", "x", "y", "price"]


def test_an_ignored_column_is_not_handed_on(shoal):
    assert shoal(DBSCAN, "--ignore kind --report r.html").status == 0
    assert list(points_of("r.html")) == ["row", "cluster", "id", "x", "y"]
    assert "100% a" not in text_of("r.html")


@pytest.mark.parametrize(
    ("command", "finding"),
    [
        ("cluster blobs.csv --method dbscan --eps 0.0001", "No cluster was found in the 61 rows"),
        ("cluster blobs.csv --method kmeans -k 1", "One cluster has no silhouette"),
        ("cluster blobs.csv --method dbscan --eps 99", "No separate groups were found"),
        ("tree blobs.csv --metric gower --columns x,kind -k 3", "3 (this report)"),
        ("outliers blobs.csv --method knn", "The oddest is row 61"),
        ("mds blobs.csv --truth kind", "between the 61 points almost exactly"),
        ("cocluster blobs.csv -k 1 -l 1", "No blocks were found"),
    ],
)
def test_findings(shoal, command, finding):
    assert shoal(command, "--report r.html").status == 0
    assert finding in text_of("r.html")


def test_a_large_file_fits_and_keeps_its_small_cluster(shoal):
    rng, size = np.random.default_rng(0), 70_000
    points = rng.random((size, 2))
    points[:6] = 9 + points[:6] / 1000
    noise = {f"t{j}": rng.integers(2**62, size=size) for j in range(10)}
    # Text that no compression can shrink
    wordy = pl.DataFrame(noise).select(pl.all().cast(str) + "x" + pl.all().hash().cast(str))
    pl.DataFrame(points, ["x", "y"]).hstack(wordy).write_parquet("big.parquet")
    assert shoal("cluster big.parquet --method dbscan --eps 0.05 --report r.html").status == 0
    shown = points_of("r.html")
    assert Path("r.html").stat().st_size <= render.MOST_BYTES < 10**7
    assert f"a sample of {len(shown['row']):,} of 70,000 rows" in text_of("r.html")
    assert set("123456") <= set(shown["row"])


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_the_earlier_report(shoal, monkeypatch, fault):
    def fail(*arguments, **options):
        raise fault

    Path("r.html").write_text("earlier")
    # The table is written after the report.
    monkeypatch.setattr(OutputTable, "write", fail)
    assert shoal(DBSCAN, "--report r.html -o out.csv").status != 0
    assert Path("r.html").read_text() == "earlier"
    assert sorted(os.listdir()) == ["blobs.csv", "r.html"]


@pytest.mark.parametrize(
    "command", ["cluster", "tree", "outliers", "mds", "cocluster", "markets", "regions --value v"]
)
def test_the_path_is_checked_before_the_file_is_read(shoal, command):
    counts = "-k 2 -l 2" * (command == "cocluster")
    assert "Cannot write no/r.html" in shoal(command, "absent.csv --report no/r.html", counts).err
    assert "End its name in .html" in shoal(command, "absent.csv --report r.pdf", counts).err


@pytest.mark.parametrize("method", ["kmeans", "kmedoids --metric gower"])
def test_reruns_in_a_second_process_give_the_same_verdicts(shoal, method):
    arguments = f"cluster blobs.csv --method {method} -k 7 --threads 2 --quiet --report"
    shoal(arguments, "here.html")
    command = [sys.executable, "-m", "shoal", *arguments.split(), "there.html"]
    subprocess.run(command, check=True, timeout=120)
    here, there = (
        re.findall(r"table · \d\.\d\d", Path(name).read_text("utf-8"))
        for name in ("here.html", "there.html")
    )
    assert len(set(here)) > 1
    assert here == there


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_task_runs_in_a_fork_and_else_here(monkeypatch):
    monkeypatch.setattr(process, "_is_ours", True)
    here = os.getpid()
    assert process.in_background(os.getpid)() != here
    assert process.in_background(lambda: here if os.getpid() == here else os._exit(1))() == here


def test_a_run_without_a_report_imports_none_of_it(shoal):
    code = (
        f"import json, sys; from shoal.cli import main; main({DBSCAN.split()} + ['--quiet']);"
        "print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "shoal.cli.cluster.summary" in modules
    heavy = ("shoal.report", "shoal.cli.pages", "bokeh", "jinja2")
    assert [name for name in modules if name.startswith(heavy)] == []
