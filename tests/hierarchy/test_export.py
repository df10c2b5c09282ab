import numpy as np
import pytest

from shoal.hierarchy.export import merge_table, to_newick
from shoal.hierarchy.linkage import linkage

Z = [[0, 2, 1, 2], [1, 3, 4.5, 3]]


def test_newick():
    assert to_newick(Z) == "(1:4.5,(0:1.0,2:1.0):3.5);"
    assert to_newick([[0, 1, np.inf, 2]], "ab") == "(a,b);"


def test_names_stay_text():
    names = ["it's (x):1;", "a_b", "two\nlines"]
    assert to_newick(Z, names) == "('a_b':4.5,('it''s (x):1;':1.0,'two lines':1.0):3.5);"
    with pytest.raises(ValueError, match="3 leaves, got 2"):
        to_newick(Z, names[:2])


def test_a_deep_tree():
    text = to_newick(linkage(np.arange(5000)[:, None] ** 2))
    assert text.count("(") == text.count(")") == text.count(",") == 4999


def test_merge_table():
    assert {name: column.tolist() for name, column in merge_table(Z, "abc").items()} == {
        "node": [3, 4],
        "left": [0, 1],
        "right": [2, 3],
        "height": [1, 4.5],
        "size": [2, 3],
        "left_name": ["a", "b"],
        "right_name": ["c", ""],
    }
