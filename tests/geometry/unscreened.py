"""Small wide or sparse cases would otherwise never reach the backing behind their screen."""

from shoal.geometry.screen.sparse_space import ScreenedSparseSpace
from shoal.geometry.screen.wide_space import WideSpace

UNSCREENED_KINDS = [
    *(f"unscreened wide {name}" for name in ("euclidean", "sqeuclidean", "cosine", "correlation")),
    *(f"unscreened sparse {name}" for name in ("euclidean", "manhattan", "cosine", "jaccard")),
]


def without_screen_if_asked(kind, monkeypatch):
    if kind.startswith("unscreened"):
        for space in (WideSpace, ScreenedSparseSpace):
            monkeypatch.setattr(space, "screen_for", lambda *_, **__: None)
    return kind.removeprefix("unscreened ")
