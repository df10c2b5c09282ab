"""Rows among the data that are no data: totals, subtotals and closing remarks."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.engine.arrays import Floats
from shoal.tables.cells import is_blank
from shoal.tables.header import is_remark
from shoal.tables.numbers import DecimalMark, looks_like_number, parse_numbers
from shoal.tables.table import Grid

_SUM = r"(?:grand |sub-?|zwischen)?(?:totals?|totale|totaal|sum|summe|gesamt\w*|ergebnis)"
_CLOSING_LABEL = re.compile(rf"(?:{_SUM}|(?P<mean>average|mean|avg))\b(?P<colon>:)?", re.I)
_INNER_LABEL = rf"(?i)^\s*{_SUM}\b|\b{_SUM}\s*$"
_MOST_CLOSING_ROWS = 20
# A sum of rounded values differs a little from the rounded sum.
_TOLERANCE = 0.005


def find_end(body: Grid, decimal: DecimalMark) -> int:
    """The number of rows before the closing totals and remarks."""
    end = len(body)
    for row in range(end - 1, max(0, end - 1 - _MOST_CLOSING_ROWS), -1):
        cells = [cell.strip() for cell in body.texts(row)]
        is_lone_text = len(cells) > 1 and not any(cells[1:]) and not _is_number(cells[0])
        if is_lone_text:
            # Unless something marks it or a total stands above it, it is a row with gaps.
            if body.lines[row] - body.lines[row - 1] > 1 or is_remark(cells[0]):
                end = row
        elif _is_total(body, row, cells, decimal):
            end = row
        else:
            break
    return end


def find_inner_totals(body: Grid, decimal: DecimalMark) -> NDArray[np.bool_]:
    """An opening total, and subtotals that each sum the rows since the one before."""
    first = body.cells[:, 0]
    is_labeled = first.str.contains(_INNER_LABEL).fill_null(False).to_numpy()
    found = np.zeros(len(body), dtype=bool)
    if is_labeled.any():
        found |= first.str.contains(rf"(?i)^\s*{_SUM}: ").fill_null(False).to_numpy()
    is_unlabeled_top = is_blank(first[:1])[0] and len(body) > 3 and not is_blank(first[1:]).any()
    if not (is_labeled & ~found).any() and not is_unlabeled_top:
        return found
    values = _values(body, decimal)
    plain = np.where((is_labeled | found)[:, None], 0, values)
    if (is_labeled[0] or is_unlabeled_top) and len(body) > 2:
        found[0] |= _mostly_equal(values[:1], plain[1:].sum(axis=0, keepdims=True))[0]
    rows = np.flatnonzero(is_labeled & ~found)
    sums = np.diff(np.cumsum(plain, axis=0)[rows], axis=0, prepend=0)
    is_sum = _mostly_equal(values[rows], sums)
    # Among many names such as "Total Gym", one would equal its neighbors' sum by chance.
    if 2 * is_sum.sum() > len(rows):
        found[rows[is_sum]] = True
    return found


def _is_total(body: Grid, row: int, cells: list[str], decimal: DecimalMark) -> bool:
    label = _CLOSING_LABEL.match(next(cell for cell in cells if cell))
    if label and label["colon"]:
        return True
    if not label and (row <= 2 or cells[0] or is_blank(body.cells[:row, 0]).any()):
        return False
    values = _values(body.rows(slice(row + 1)), decimal)
    labels = body.cells[:row, 0].str.contains(_INNER_LABEL).fill_null(False).to_numpy()
    combine = np.mean if label and label["mean"] else np.sum
    # Rows that are named like totals may be subtotals, or may be data.
    above = [values[:-1]] if labels.all() else [values[:-1], values[:-1][~labels]]
    matches = np.any([_equal(values[-1], combine(each, axis=0)) for each in above], axis=0)
    # Total is also the name of a company, so a bare label needs a sum to back it.
    return bool(matches.any() and (label or matches[values[-1] != 0].all()))


def _values(body: Grid, decimal: DecimalMark) -> Floats:
    values = np.column_stack([parse_numbers(cells, decimal).values for cells in body.cells])
    return np.nan_to_num(values, posinf=0, neginf=0)


def _equal(stated: Floats, computed: Floats) -> NDArray[np.bool_]:
    return np.isclose(computed, np.where(stated == 0, np.nan, stated), rtol=_TOLERANCE, atol=0)


def _mostly_equal(stated: Floats, computed: Floats) -> NDArray[np.bool_]:
    """For each row, whether half its numbers are sums. The others may be rates and averages."""
    n_equal = _equal(stated, computed).sum(axis=1)
    return np.asarray(2 * n_equal >= np.count_nonzero(stated, axis=1).clip(1))


def _is_number(cell: str) -> bool:
    return bool(looks_like_number(pl.Series([cell]))[0])
