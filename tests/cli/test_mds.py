import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import mmwrite
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

from shoal.cli import main

# The corners of a 3 by 4 rectangle, and its middle.
NAMED = """,a,b,c,d,e
a,0,3,4,5,2.5
b,3,0,5,4,2.5
c,4,5,0,3,2.5
d,5,4,3,0,2.5
e,2.5,2.5,2.5,2.5,0
"""
PAIRS = [3, 4, 5, 2.5, 5, 4, 2.5, 3, 2.5, 2.5]
BARE = "".join(line[2:] + "\n" for line in NAMED.splitlines()[1:])
FORMS = {
    "square": NAMED,
    "bare": BARE,
    "lower": "a,0\nb,3,0\nc,4,5,0\nd,5,4,3,0\ne,2.5,2.5,2.5,2.5,0\n",
    "bare lower": "3\n4,5\n5,4,3\n2.5,2.5,2.5,2.5\n",
    "as R prints it": ",a,b,c,d\nb,3,,,\nc,4,5,,\nd,5,4,3,\ne,2.5,2.5,2.5,2.5\n",
    "upper without last row": ",b,c,d,e\na,3,4,5,2.5\nb,,5,4,2.5\nc,,,3,2.5\nd,,,,2.5\n",
    "unnamed columns": NAMED.replace(",a,b,c,d,e", ",V1,V2,V3,V4,V5"),
    "names in another case": NAMED.replace(",a,b,c,d,e", "town,A,B,C,D,E"),
    "gap": NAMED.replace("a,0,3", "a,0,NA").replace("b,3", "b,"),
    "gap on one side": NAMED.replace("a,0,3", "a,0,"),
    "bare with a gap": BARE.replace("0,3,4", "0,NA,4").replace("3,0,5", "NA,0,5"),
    "lower with a gap": "a,0\nb,?,0\nc,4,5,0\nd,5,4,3,0\ne,2.5,2.5,2.5,2.5,0\n",
}
SIMILAR = {
    "square": ",a,b,c\na,9,6,5\nb,6,9,4\nc,5,4,9\n",
    "lower": ",a,b,c\na,9\nb,6,9\nc,5,4,9\n",
    "bare upper": "9,6,5\n,9,4\n,,9\n",
    "no diagonal": ",a,b,c\na,,,\nb,6,,\nc,5,4,\n",
    "bare without diagonal": "6,\n5,4\n",
}


@pytest.fixture
def mds(shoal):
    def run(content, options=""):
        Path("in.csv").write_text(content)
        return shoal(f"mds in.csv {options}")

    return run


@pytest.mark.parametrize("option", ["", "--distances"])
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_matrix(mds, form, option):
    facts = mds(FORMS[form], f"--json {option}").json
    assert_allclose(pdist(facts["embedding"]), PAIRS, atol=1e-6)
    assert facts["names"] == (None if "bare" in form else list("abcde"))


@pytest.mark.parametrize("form", SIMILAR)
def test_forms_of_similarities(mds, form):
    facts = mds(SIMILAR[form], "--json --similarities --maximum 9").json
    assert_allclose(pdist(facts["embedding"]), [3, 4, 5])


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("eurodist", "", 0.07217),
        ("eurodist", "--loss sammon", 0.009414),
        ("eurodist", "--loss ordinal", 0.0751),
        ("eurodist", "--loss classical", 0.0902),
        ("wish-similarity", "--similarities", 0.2179),
        ("ekman-similarity", "--similarities", 0.1313),
        ("morse", "", 0.3000),
        ("morse-asymmetric", "--symmetrize", 0.3010),
    ],
)
def test_reference_stresses(shoal, data_folder, capsys, name, options, reference):
    facts = shoal("mds", data_folder / "distances" / f"{name}.csv", options, "--json").json
    assert 0.75 * reference < facts["stress"] <= reference
    assert main(shlex.split(facts["command"])[1:]) == 0
    assert f"{facts['stress']:.4g}" in capsys.readouterr().out


@pytest.mark.parametrize("options", ["", "--loss classical", "--loss classical --landmarks 9"])
def test_a_table_gets_its_coordinates(shoal, options):
    outcome = shoal("mds blobs.csv -o out.csv --scale none --truth kind --plot map.png", options)
    assert outcome.status == 0, outcome.err
    table = pd.read_csv("out.csv", dtype={"id": str})
    assert list(table) == ["id", "x", "y", "kind", "mds_1", "mds_2", "stress_share"]
    assert table["id"][7] == "007"
    assert_allclose(pdist(table[["mds_1", "mds_2"]]), pdist(table[["x", "y"]]), atol=1e-9)
    assert Path("map.png").stat().st_size > 10_000


def test_rows_that_cannot_be_used_stay_empty(mds):
    content = "town,x,y,z\nAy,1,2,5\nBe,,3,1\nCe,4,4,2\nDe,7,1,1\nEe,2,9,4\n"
    facts = mds(content, "-o out.csv --dimensions 1 --json --plot s.svg --shepard").json
    assert facts["names"] == ["Ay", "Ce", "De", "Ee"]
    assert pd.read_csv("out.csv")["mds_1"].isna().tolist() == [False, True, False, False, False]
    assert "Shepard" in Path("s.svg").read_text()


def test_what_a_sparse_file_leaves_out_is_unknown(shoal):
    mmwrite("in.mtx", coo_array(squareform([0, *PAIRS[1:]])))
    facts = shoal("mds in.mtx --distances --json").json
    assert facts["n_unknown_pairs"] == 1
    assert_allclose(pdist(facts["embedding"]), PAIRS, atol=1e-6)


def test_a_weight_counts_as_copies(mds):
    rows = ["1,2,5", "3,3,1", "4,9,2", "7,1,1", "2,6,9"]
    copies = mds("\n".join(["x,y,z", *rows, rows[0], rows[0]]), "--json --scale none").json
    weighted = "\n".join(["x,y,z,w", f"{rows[0]},3", *(f"{row},1" for row in rows[1:])])
    facts = mds(weighted, "--json --scale none --weight w").json
    assert facts["stress"] == pytest.approx(copies["stress"], rel=1e-4)


def test_many_rows_get_an_estimate_of_the_stress(mds):
    points = np.random.default_rng(0).normal(size=(6000, 3)) * (5, 4, 1)
    facts = mds(
        pd.DataFrame(points, columns=list("xyz")).to_csv(index=False),
        "--loss classical --scale none --json",
    ).json
    assert facts["stress_is_estimate"]
    assert 0.01 < facts["stress"] < 0.06


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (NAMED.replace("a,0,3", "a,0,9"), "", "a to b is 9, but 3 the other way.*--symmetrize"),
        (BARE.replace("0,3,4", "0,9,4"), "", "point 1 to point 2 is 9"),
        (NAMED.replace(",3", ",-3"), "", "a to b, at -3.*Correct or empty"),
        (NAMED.replace(",a,b,c", ",a,c,b"), "", 'Line 3: .* "b", but its column is named "c"'),
        (NAMED.replace("\nd,", "\nx,"), "--distances", 'Line 5: .* "x", but its column .* "d"'),
        (",a,b,c,d\na,0,1,,\nb,1,0,,\nc,,,0,1\nd,,,1,0\n", "", "unconnected.*from a to c"),
        (NAMED.replace("b,3,0,5", "b,3,0,far"), "--distances", 'Line 3, cell 4 holds "far"'),
        (FORMS["gap"], "--loss classical", r"\(a and b\) is unknown"),
        (SIMILAR["square"], "", "Give --similarities"),
        (SIMILAR["bare upper"], "", "Give --similarities"),
        (SIMILAR["lower"], "--distances", "Give --similarities"),
        (SIMILAR["square"], "--similarities --maximum 5", r"\(a and b\) is 6, above the maximum"),
        (NAMED, "--similarities --distances", "one of the two"),
        (NAMED, "--similarities --metric cosine", "no use for --metric"),
        (NAMED, "--maximum 3", "Add --similarities"),
        (NAMED, "--landmarks 3", "Add --loss classical"),
        (NAMED, "--shepard", "Add --plot"),
        (NAMED, "--dimensions 0", "--dimensions"),
        (NAMED, "-o in.csv", "is the input file"),
        ("x,y\n1,2\n", "", "at least 2"),
        ("x,y\n1,2\n3,5\n4,4\n", "--symmetrize", "for a matrix"),
    ],
)
def test_mistakes(mds, content, options, message):
    outcome = mds(content, options)
    assert outcome.status == 2
    assert re.search(message, outcome.err), outcome.err
