import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.io import mmwrite

from tests.reference.cocluster import WORKED

NAMES = "abcdef"


@pytest.fixture
def files(shoal):
    rows = [f"00{i},{','.join(map(str, row))},{'pq'[i > 4]}" for i, row in enumerate(WORKED)]
    Path("wide.csv").write_text("\n".join([f"id,{','.join(NAMES)},kind", *rows]))
    cells = [f"r{i},{NAMES[j]},{value},{'pq'[i > 4]}" for (i, j), value in np.ndenumerate(WORKED)]
    Path("log.csv").write_text("\n".join(["who,what,amount,kind", *cells]))
    mmwrite("matrix.mtx", sparse.coo_array(WORKED))
    sparse.save_npz("matrix.npz", sparse.csr_array(WORKED))


LOG = "log.csv --rows who --columns what --value amount"
pytestmark = pytest.mark.usefixtures("files")


@pytest.mark.parametrize("source", ["wide.csv", "matrix.mtx", "matrix.npz", LOG])
def test_every_layout_gives_the_worked_blocks(shoal, source):
    facts = shoal("cocluster", source, "-k 2 -l 2 --json --plot out.png").json
    assert (facts["block_values"], facts["cost"]) == ([[3, 9], [11, 5]], 156)
    assert (facts["column_labels"], facts["shape"]) == ([0, 0, 0, 1, 1, 1], [7, 6])
    assert 100 < facts["lower_bound"] < 156
    assert {"n_rows", "n_clusters", "n_noise", "method", "parameters", "columns"} <= set(facts)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert shoal("cocluster", source, "-k 2 -l 2 --loss absolute --json").json["cost"] == 60


def test_the_file_alone_is_enough_and_the_run_repeats(shoal):
    first = shoal("cocluster wide.csv --truth kind").out
    for text in "Chose -k 2 -l 2", "id (names of the rows)", "times the best", "index 1.0000":
        assert text in first
    command = shlex.split(first.splitlines()[-1])[2:]
    assert shoal(*command).out == first


def test_a_wide_table_is_written_as_typed(shoal):
    assert shoal("cocluster wide.csv -k 2 -l 2 -o rows.csv --column-output - --quiet").out == (
        "column,cluster\na,0\nb,0\nc,0\nd,1\ne,1\nf,1\n"
    )
    assert Path("rows.csv").read_text().splitlines()[-1] == "006,10,8,9,2,3,7,q,1"


def test_a_log_with_repeats_blanks_and_a_row_of_zeros(shoal):
    with Path("log.csv").open("a") as file:
        file.write("\nr0,a,2,p\n,a,5,p\nr1,b,,p\n=idle,d,0,p\n")
    options = "-k 2 -l 2 --loss information -o out.csv --truth kind --json"
    facts = shoal("cocluster", LOG, options).json
    assert facts["block_values"][0][0] == pytest.approx(47 / 15)
    assert (facts["n_unassigned"], facts["adjusted_rand_index"]) == (1, 1)
    assert "2 lines not used" in facts["notes"][0]
    assert Path("out.csv").read_text().splitlines()[-5:] == [
        *("r6,f,7,q,1,1", "r0,a,2,p,0,0", ",a,5,p,,", "r1,b,,p,,", "'=idle,d,0,p,,1"),
    ]
    means = shoal("cocluster", LOG, "-k 2 -l 2 --combine mean --absent missing --json").json
    assert means["block_values"][0][0] == pytest.approx(44.5 / 15)


def test_blanks_are_missing_unless_said_to_be_zero(shoal):
    Path("gaps.csv").write_text(Path("wide.csv").read_text().replace(",0,", ",,"))
    facts = shoal("cocluster gaps.csv -k 2 -l 2 --json").json
    assert facts["block_values"][0][0] == pytest.approx(45 / 13)
    assert facts["lower_bound"] is None
    assert shoal("cocluster gaps.csv -k 2 -l 2 --absent zero --json").json["cost"] == 156
    assert 'Line 2, column "b"' in shoal("cocluster gaps.csv --loss residue").err


def test_a_large_sparse_file_stays_sparse_and_is_read_as_counts(shoal):
    size = 60_000
    rows = np.arange(size)
    mmwrite("large.mtx", sparse.coo_array((np.ones(size), (rows, rows % 2)), (size, 200_000)))
    facts = shoal("cocluster large.mtx -k 2 -l 2 -o rows.parquet --json").json
    assert (facts["parameters"]["loss"], facts["n_unassigned_columns"]) == ("information", 199_998)
    assert pl.read_parquet("rows.parquet").rows()[:3] == [(1, 0), (2, 1), (3, 0)]


def test_columns_in_plainly_different_units_are_standardized(shoal):
    Path("units.csv").write_text("mass,length\n4000,1.5\n5200,1.1\n3100,1.9\n6000,1.2\n")
    assert shoal("cocluster units.csv --json").json["scale"] == "standard"
    assert shoal("cocluster units.csv --scale none --json").json["scale"] == "none"


def test_too_few_distinct_rows_is_a_note(shoal):
    Path("same.csv").write_text("\x1b[2Ja,b\n1,2\n1,2\n1,2\n")
    outcome = shoal("cocluster same.csv -k 2 -l 2 --plot out.svg")
    assert "Found only 1 distinct row" in outcome.out
    assert "\x1b" not in outcome.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wide.csv -k 8", "-k 8 is more than the 7"),
        ("wide.csv -l 0", "-l must be a whole number"),
        ("log.csv", "give --rows COLUMN --columns COLUMN"),
        ("log.csv --rows who", "also needs --columns"),
        ("log.csv --rows who --columns who", "same column"),
        ("log.csv --rows whom --columns what", 'Did you mean "who"'),
        ("log.csv --rows what --columns who --truth kind", "second class"),
        ("log.csv --rows who --columns what --value kind", "not a number"),
        ("wide.csv --value a", "--value is for a log"),
        (f"{LOG} --ignore kind", "--ignore is for a wide table"),
        (f"{LOG} --scale standard", "--scale standard is for a wide table"),
        ("wide.csv --loss absolute --bound", "--bound needs the squared loss"),
        ("negative.csv --loss information", 'Line 3, column "a": "-3" is negative'),
        ("wide.csv --column-output wide.csv", "is the input file"),
        ("wide.csv -o a.csv --column-output a.csv", "Two outputs"),
        ("wide.csv -o - --column-output -", "Only one table"),
        ("absent.mtx", "absent.mtx"),
    ],
)
def test_mistakes(shoal, arguments, message):
    Path("negative.csv").write_text("a,b\n1,2\n-3,4\n")
    outcome = shoal("cocluster", arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_classic3(shoal, data_folder):
    facts = shoal("cocluster", data_folder / "matrices/classic3.mtx.gz", "-k 3 -l 3 --json").json
    sizes = [cluster["size"] for cluster in facts["clusters"]]
    assert sizes == pytest.approx([1033, 1460, 1398], abs=40)
