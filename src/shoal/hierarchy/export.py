"""A tree as Newick text, or as a table of its merges."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.geometry.dendrogram import as_tree, leaf_spans

# Readers turn a bare underscore into a space, so that needs quotes too.
_BARE_NAME = re.compile(r"[A-Za-z0-9.+-]+")


def to_newick(Z: Any, names: Iterable[object] | None = None) -> str:
    """The tree in Newick form, with leaves named by `names` or by their row numbers.

    A branch's length is the difference of its ends' heights: negative under an inverted merge, and
    left out where it is infinite.
    """
    children, heights = as_tree(Z)
    size = len(children) + 1
    leaves = leaf_names(names, size)
    with np.errstate(invalid="ignore"):
        lengths = heights[:, None] - np.append(np.zeros(size), heights)[children]
    # Each node has a piece of text before its children's, and one after them.
    before, after = pieces = np.empty((2, 2 * size - 1), object)
    before[:size], before[size:] = leaves if names is None else list(map(_quoted, leaves)), "("
    after[-1] = ";"
    for side, end in enumerate(",)"):
        branches = lengths[:, side].tolist()
        after[children[:, side]] = [f":{x!r}{end}" if math.isfinite(x) else end for x in branches]
    # The nodes that start at a leaf open from the largest down, and those that end there close
    # from the smallest up.
    starts, sizes = leaf_spans(children)
    keys = np.append(2 * size * starts - sizes, 2 * size * (starts + sizes - 1) + sizes - 1)
    return "".join(pieces.ravel()[keys.argsort()].tolist())


def merge_table(Z: Any, names: Iterable[object] | None = None) -> dict[str, NDArray[Any]]:
    """The columns node, left, right, height and size, with a line for each merge.

    With `names`, left_name and right_name follow, empty where the child is not a leaf.
    """
    children, heights = as_tree(Z)
    size = len(children) + 1
    table: dict[str, NDArray[Any]] = {
        "node": np.arange(size, 2 * size - 1),
        "left": children[:, 0].copy(),
        "right": children[:, 1].copy(),
        "height": heights.copy(),
        "size": leaf_spans(children)[1][size:],
    }
    if names is not None:
        texts = np.array([*leaf_names(names, size), ""], object)
        table["left_name"], table["right_name"] = texts[np.minimum(children.T, size)]
    return table


def leaf_names(names: Iterable[object] | None, size: int) -> list[str]:
    texts = list(map(str, range(size) if names is None else names))
    if len(texts) != size:
        raise ValueError(f"names must name each of the {size} leaves, got {len(texts)}")
    return texts


def _quoted(name: str) -> str:
    if _BARE_NAME.fullmatch(name):
        return name
    # The format allows no line break, even in quotes.
    return "'" + " ".join(name.splitlines()).replace("'", "''") + "'"
