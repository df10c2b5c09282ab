"""Which columns of a table make a sponsored-search log, and their values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from shoal.tables.names import words
from shoal.tables.numbers import category_codes
from shoal.tables.table import Table, UsableRows
from shoal.tables.wording import counted, listed

# What exports call each role, the likeliest first.
_USUAL_NAMES = {
    "advertiser": "advertiser, bidder, account, merchant, client, company, customer, household, "
    "user, campaign",
    "keyword": "keyword, keyword text, search keyword, bid phrase, search term, search query, "
    "query, term, phrase, product, item",
    "bid": "bid, bid amount, bid price, avg cpc, average cpc, cpc, max cpc",
    "impressions": "impression, impr, imp, view",
    "clicks": "click",
}
_NAME_ROLES = ("advertiser", "keyword")


@dataclass(frozen=True)
class SearchLog(UsableRows):
    """Its usable rows are those that have both names."""

    columns: dict[str, str]  # The table's column for each role that has one
    rows: pl.DataFrame  # The usable rows, with a column for each role
    notes: list[str]


def read_search_log(table: Table, named: Mapping[str, str | None]) -> SearchLog:
    """`named` has the columns that the user gave, by role. The rest are found by name."""
    columns = {role: table.find(name, f"--{role}") for role, name in named.items() if name}
    for role in _USUAL_NAMES:
        free = [name for name in table.names if name not in columns.values()]
        if role not in columns and (name := _usual_column(role, free)):
            columns[role] = name
    notes = _guess_name_columns(table, columns)
    if columns["advertiser"] == columns["keyword"]:
        raise ValueError("--advertiser and --keyword name the same column. Give two.")
    columns = {role: columns[role] for role in _USUAL_NAMES if role in columns}

    rows = pl.DataFrame(
        {
            role: (_names if role in _NAME_ROLES else _amounts)(table, name)
            for role, name in columns.items()
        }
    )
    usable = (rows["advertiser"].is_not_null() & rows["keyword"].is_not_null()).to_numpy()
    if not usable.any():
        raise ValueError("No row has both an advertiser and a keyword. Name other columns.")
    if n_skipped := np.count_nonzero(~usable):
        notes.append(f"Left out {counted(int(n_skipped), 'row')} with no advertiser or no keyword.")
    return SearchLog(table, usable, columns, rows.filter(usable), notes)


def _usual_column(role: str, names: list[str]) -> str | None:
    by_key = {"".join(words(name)): name for name in reversed(names)}
    endings = ["", "s", "name", "id"] if role in _NAME_ROLES else ["", "s", "usd", "eur", "gbp"]
    keys = [
        usual.replace(" ", "") + end for usual in _USUAL_NAMES[role].split(",") for end in endings
    ]
    return next((by_key[key] for key in keys if key in by_key), None)


def _guess_name_columns(table: Table, columns: dict[str, str]) -> list[str]:
    """Fill the roles that no name suggested, if only one reading is left."""
    missing = [role for role in _NAME_ROLES if role not in columns]
    if not missing:
        return []
    free = [name for name in table.names if name not in columns.values()]
    if len(free) > len(missing):
        free = [name for name in free if not table.is_numeric(name)]
    if len(free) != len(missing):
        raise ValueError(
            f"Cannot tell which column holds the {' and which the '.join(missing)}. Give "
            f"{' and '.join(f'--{role} COLUMN' for role in missing)}. "
            f"The columns are {listed(table.names, 30)}."
        )
    columns.update(zip(missing, free, strict=True))
    return [f"Took {columns[role]} for the {role}. --{role} names another." for role in missing]


def _names(table: Table, name: str) -> pl.Series:
    cells = table.cells(name).str.strip_chars()
    distinct = cells.unique().drop_nulls()
    missing = distinct.filter(np.isnan(category_codes(distinct)))
    return (
        cells.set(cells.is_in(missing.implode()).fill_null(False), None) if len(missing) else cells
    )


def _amounts(table: Table, name: str) -> pl.Series:
    values = table.values(name)
    if len(wrong := np.flatnonzero((values < 0) | np.isinf(values))):
        raise ValueError(
            f"{table.describe_cell(name, wrong[0])} is negative or infinite. Correct or empty it."
        )
    return pl.Series(values)
