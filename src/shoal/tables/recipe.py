"""A preparation as plain JSON values, and the checks that a new file fits it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from shoal.engine.arrays import Floats
from shoal.tables.numbers import categories
from shoal.tables.scaling import Scaling
from shoal.tables.table import Table
from shoal.tables.wording import quoted

Recipe = dict[str, Any]

# A change of unit can leave values inside a wide range, but moves their median size this much.
_MOST_SIZE_RATIO = 30
_FEWEST_FOR_A_MEDIAN = 20


def describe_numbers(name: str, values: Floats, unit: str) -> Recipe:
    present = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
    low, high = float(present.min()), float(present.max())
    return {"name": name, "low": low, "high": high, "size": _size(present), "unit": unit}


def describe_scaling(scaling: Scaling) -> Recipe:
    offset, spread = (np.asarray(each).tolist() for each in (scaling.offset, scaling.spread))
    return {"name": scaling.name, "offset": offset, "spread": spread}


def saved_scaling(saved: Mapping[str, Any]) -> Scaling:
    return Scaling(saved["name"], np.array(saved["offset"]), np.array(saved["spread"]))


def category_list(cells: pl.Series) -> list[str]:
    """The column's categories, in the order of their codes."""
    return categories(cells).drop_nulls().unique().sort().to_list()


def saved_codes(cells: pl.Series, saved: Sequence[str]) -> Floats:
    """Each cell's code, from 1, in the saved list. New categories get the codes after it."""
    known = set(saved)
    order = [*saved, *(each for each in category_list(cells) if each not in known)]
    return (categories(cells).cast(pl.Enum(order)).to_physical().cast(pl.Float64) + 1).to_numpy()


def check_range(table: Table, name: str, saved: Mapping[str, Any]) -> None:
    """Stop if the bulk of a column is far from the saved values. A few odd rows are only noise."""
    numbers = table.numbers(name)
    values = numbers.values[np.isfinite(numbers.values)]
    if numbers.unit and saved["unit"] and numbers.unit != saved["unit"]:
        raise ValueError(
            f"{quoted(name)} is in {numbers.unit}, but the model was fitted to {saved['unit']}. "
            "Convert the column, or fit a new model."
        )
    low, high = saved["low"], saved["high"]
    margin = (high / 2 - low / 2) or abs(high) or np.inf
    # Grams that became kilograms lie near zero, which a wide margin would cover.
    floor = max(low - margin, low / 2 if low > 0 else -np.inf)
    ceiling = min(high + margin, high / 2 if high < 0 else np.inf)
    is_outside = 2 * np.count_nonzero((values < floor) | (values > ceiling)) > len(values)
    smaller, larger = sorted([_size(values), saved["size"]])
    has_median = np.count_nonzero(values) >= _FEWEST_FOR_A_MEDIAN
    if is_outside or (has_median and larger > _MOST_SIZE_RATIO * smaller > 0):
        raise ValueError(
            f"{quoted(name)} runs from {values.min():.6g} to {values.max():.6g}, far off the "
            f"{low:.6g} to {high:.6g} that the model was fitted to. If its unit has changed, "
            "convert it. If not, fit a new model."
        )


def _size(values: Floats) -> float:
    return float(np.median(np.abs(values[values != 0]))) if values.any() else 0.0
