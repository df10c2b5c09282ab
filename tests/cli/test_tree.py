from pathlib import Path

import polars as pl
import pytest

MATRIX = ",a,b c,=d\na,0,1,5\nb c,1,0,4\n=d,5,4,0\n"


def test_a_matrix_gives_cuts_merges_and_newick(shoal):
    Path("d.csv").write_text(MATRIX)
    facts = shoal("tree d.csv --height 2 -o out.csv --merges m.csv --newick t.nwk --json").json
    assert (facts["method"], facts["n_clusters"], facts["last_heights"]) == ("average", 2, [4.5, 1])
    assert pl.read_csv("out.csv")["cluster"].to_list() == [0, 0, 1]
    assert pl.read_csv("m.csv").rows() == [
        (3, 0, 1, 1, 2, "a", "b c"),
        (4, 2, 3, 4.5, 3, "'=d", ""),
    ]
    assert "(a:1.0,'b c':1.0):3.5" in Path("t.nwk").read_text()


@pytest.mark.parametrize("k", [1, 2, 7])
def test_a_cut_by_count_gives_that_many(shoal, k):
    facts = shoal(f"tree blobs.csv -k {k} --plot tree.png --json").json
    assert (facts["method"], facts["n_clusters"]) == ("ward", k)


def test_an_asymmetric_matrix_names_the_cell(shoal):
    Path("d.csv").write_text(MATRIX.replace("=d,5", "=d,7"))
    result = shoal("tree d.csv --distances")
    assert result.status == 2
    assert "symmetric" in result.err
