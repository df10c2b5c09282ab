"""Fits a picture and the texts of its points into the room that the page has left."""

import base64
import gzip
import json
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.report.canvas import as_bokeh
from shoal.report.content import Picture

# More points than this would pan and zoom in jerks.
MOST_POINTS = 60_000
_FEWEST_POINTS = 500
_LEAST_PER_GROUP = 20


class Packed(NamedTuple):
    text: str  # JSON, compressed and in base 64, so that no cell can end the script that holds it
    n_shown: int


def pack(picture: Picture, room: int) -> Packed:
    order = _by_priority(picture)
    count = min(len(order), MOST_POINTS)
    while len(text := _packed(picture, order[:count])) > room and count > _FEWEST_POINTS:
        count = int(0.85 * count * room / len(text))
    return Packed(text, count)


def _by_priority(picture: Picture) -> Indexes:
    """The marked points, then a few of every group so that none vanishes, and then any."""
    shuffled = np.random.default_rng(0).permutation(len(picture.groups))
    by_group = shuffled[np.argsort(picture.groups[shuffled], kind="stable")]
    groups = picture.groups[by_group]
    turns = np.empty_like(shuffled)
    turns[by_group] = np.arange(len(groups)) - groups.searchsorted(groups)
    turns[picture.first] = -1
    return shuffled[np.argsort(turns[shuffled].clip(max=_LEAST_PER_GROUP), kind="stable")]


def _packed(picture: Picture, shown: Indexes) -> str:
    shown = np.sort(shown)
    # The background is drawn first.
    shown = shown[np.argsort(picture.groups[shown] >= 0, kind="stable")]
    listing = picture.describe(shown)
    contents = {
        "figure": as_bokeh(picture, shown),
        "kind": picture.kind,
        "names": listing.names,
        "columns": listing.columns,
    }
    return base64.b64encode(gzip.compress(json.dumps(contents).encode(), 5, mtime=0)).decode()
