"""Which columns describe the rows, and why the others do not."""

import re

import numpy as np
from numpy.typing import NDArray

from shoal.tables.names import words
from shoal.tables.numbers import category_codes
from shoal.tables.table import Table

CATEGORY_METRICS = ("hamming", "gower")
_LABEL = re.compile(r"(class|label|cluster)( \d+| id| label)?")
_IDENTIFIER_WORDS = {"id", "uid", "zip", "zipcode", "postcode", "code", "phone", "sku", "isbn"}
# These also end the names of measurements (price index), so they count only without repeats.
_COUNTER_WORDS = {"no", "nr", "num", "number", "index", "idx", "key", "row", "rownames"}
_DATE_WORDS = {"date", "datetime", "timestamp"}
_PERIOD_WORDS = {*_DATE_WORDS, "day", "week", "month", "period", "time", "at", "ts", "datum"}
# A spreadsheet's day numbers, 20240131, 202401, and Unix time in seconds and milliseconds.
_DATE_RANGES = [(29_000, 55_000), (19e6, 21e6), (190e3, 210e3), (9e8, 2.2e9), (9e11, 2.2e12)]
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = (
    r"(?i)^\s*(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}:[0-9]{2}"
    rf"|[0-9]{{1,2}}[-. ]+{_MONTH}[-, ]+[0-9]{{2}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})"
)
_LEADING_ZEROS = r"^\s*0[0-9]{2,}\s*$"
# A shorter run of 1, 2, 3 is as likely to be a measurement.
_SHORTEST_COUNTER = 10


def reason_to_leave_out(table: Table, name: str, metric: str | None) -> str | None:
    """Why the column is no feature unless the user names it. None if it is one."""
    takes_categories = metric in CATEGORY_METRICS
    declared = table.declared.get(name)
    if declared and not (takes_categories and declared == "categories"):
        return declared
    if _LABEL.fullmatch(" ".join(words(name))):
        return "named like a label"
    if declared or is_text(table, name):
        return _text_reason(table, name, takes_categories)
    numbers = table.numbers(name)
    present = numbers.values[~np.isnan(numbers.values)]
    if not len(present):
        return "empty"
    # Gower's distance passes over a missing cell, where the others lose the row.
    if metric != "gower" and 2 * (len(present) + len(numbers.strays)) < len(table):
        return "mostly empty"
    if len(present) > 1 and not len(numbers.strays) and present.min() == present.max():
        return "constant"
    if _is_date(name, present):
        return "date or time"
    if np.isfinite(present).all() and (present == np.rint(present)).all():
        return _whole_number_reason(table, name, present)
    return None


def is_text(table: Table, name: str) -> bool:
    """Whether the column holds text, as opposed to numbers with a few slips among them."""
    if not table.is_numeric(name):
        return True
    numbers = table.numbers(name)
    has_many_words = 10 * len(numbers.strays) > len(table)
    return has_many_words and table.cells(name)[numbers.strays].n_unique() > 10


def _is_date(name: str, values: NDArray[np.float64]) -> bool:
    parts = words(name)
    if _DATE_WORDS.intersection(parts[-1:]):
        return True
    is_period = _PERIOD_WORDS.intersection(parts[-1:]) and "per" not in parts
    if not (is_period or _DATE_WORDS.intersection(parts)):
        return False
    return any(low <= values.min() and values.max() <= high for low, high in _DATE_RANGES)


def _text_reason(table: Table, name: str, takes_categories: bool) -> str | None:
    cells = table.cells(name)
    if name in table.declared:
        return None if np.nanmax(category_codes(cells), initial=0) > 1 else "constant"
    if table.is_numeric(name):
        return "mix of numbers and text"
    sample = cells.drop_nulls().head(100)
    if 2 * sample.str.contains(_DATE_OR_TIME).sum() > len(sample):
        return "date or time"
    if takes_categories and 1 < np.nanmax(category_codes(cells), initial=0) <= len(table) / 2 + 1:
        return None
    return "text"


def _whole_number_reason(table: Table, name: str, values: NDArray[np.float64]) -> str | None:
    parts = words(name)
    if _IDENTIFIER_WORDS.intersection(parts[-1:]) or parts[:1] == ["id"]:
        return "identifier"
    if {"year", "yr"}.intersection(parts) and values.min() >= 1000 and values.max() <= 2200:
        return "year"
    is_first = name == table.names[0]
    is_unnamed = is_first and (table.header[0].strip() in ("", "#") or parts[:1] == ["unnamed"])
    may_count = is_unnamed or _COUNTER_WORDS.intersection(parts[-1:])
    if may_count and len(np.unique(values)) == len(values):
        return "row number" if is_unnamed else "identifier"
    steps = np.diff(np.sort(values) if is_first else values)
    if len(values) >= _SHORTEST_COUNTER and (steps == 1).all():
        return "row number"
    if not table.is_typed_number(name) and table.cells(name).str.contains(_LEADING_ZEROS).any():
        return "code with leading zeros"
    return None
