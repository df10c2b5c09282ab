"""The user's rows as a page shows them: as typed, and with the most telling columns."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from shoal.engine.arrays import Indexes
from shoal.report.content import Listing
from shoal.report.words import MOST_LETTERS, clipped
from shoal.tables.cells import is_blank
from shoal.tables.prepared import Prepared

# Reasons under which a page lists the columns that a search was about, beside its coordinates.
SOUGHT_NUMBERS, SOUGHT_CLASSES = SOUGHT = "the value sought", "the classes sought"

_MOST_COLUMNS = 12
_MOST_FEATURES_FIRST = 8
# A column that the user set aside may be private, and a report is made to be handed on.
_NEVER_SHOWN = ("--ignore", "empty", "mostly empty", "constant")


def is_mostly_blank(data: Prepared, name: str) -> bool:
    cells = data.table.cells(name)
    return bool(is_blank(cells.gather_every(len(cells) // 1000 + 1)).mean() > 0.5)


def columns_shown(data: Prepared) -> list[str]:
    names = [name for name in data.table.names if data.left_out.get(name) not in _NEVER_SHOWN]
    if data.metric == "precomputed":
        has_names = len(data.table.names) - len(data.left_out) > len(data.table)
        return [name for at, name in enumerate(names) if name in data.left_out or at < has_names]
    sought = [name for name, reason in data.left_out.items() if reason in SOUGHT]
    kept = {*sought, *data.columns[:_MOST_FEATURES_FIRST]}
    for name in names:
        if len(kept) < _MOST_COLUMNS and not is_mostly_blank(data, name):
            kept.add(name)
    return [name for name in names if name in kept]


class Rows:
    """Lists usable rows by their positions, under their numbers in the file, counted from 1."""

    def __init__(self, data: Prepared) -> None:
        self._positions = np.flatnonzero(data.usable)
        self._cells = {name: data.table.cells(name) for name in columns_shown(data)}
        self._names = list(map(clipped, self._cells))
        if (
            data.metric == "precomputed"
            and data.table.names[0] in self._cells.keys() - data.left_out.keys()
        ):
            self._names[0] = "name"

    def number(self, row: int) -> int:
        return int(self._positions[row]) + 1

    def listing(
        self, rows: Indexes, added: Mapping[str, list[str]] | None = None, caption: str = ""
    ) -> Listing:
        """`added` columns come right after the row's number."""
        positions, added = self._positions[rows], added or {}
        return Listing(
            ["row", *added, *self._names],
            [
                list(map(str, (positions + 1).tolist())),
                *added.values(),
                *(texts(cells.gather(positions)) for cells in self._cells.values()),
            ],
            caption,
        )


def texts(cells: pl.Series) -> list[str]:
    cells = cells.cast(pl.String).fill_null("")
    is_short = cells.str.len_chars() <= MOST_LETTERS
    return cells.zip_with(is_short, cells.str.head(MOST_LETTERS - 1) + "…").to_list()
