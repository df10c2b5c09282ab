"""Small cases take shortcuts, so these kinds send them through the index, as large ones go."""

from shoal.geometry import few_points
from shoal.geometry.screen.sparse_space import ScreenedSparseSpace
from shoal.geometry.screen.wide_space import WideSpace

_FOLDED = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "hamming")
INDEXED_KINDS = [
    *(f"indexed narrow {name}" for name in (*_FOLDED, "canberra", "braycurtis")),
    *(f"indexed wide {name}" for name in (*_FOLDED, "cosine", "correlation", "canberra")),
    *(f"indexed sparse {name}" for name in ("euclidean", "manhattan", "cosine", "jaccard")),
]


def without_shortcuts_if_asked(kind, monkeypatch):
    if kind.startswith("indexed"):
        monkeypatch.setattr(few_points, "_MOST_ROWS", 0)
        for space in (WideSpace, ScreenedSparseSpace):
            monkeypatch.setattr(space, "screen_for", lambda *_, **__: None)
    return kind.removeprefix("indexed ")
