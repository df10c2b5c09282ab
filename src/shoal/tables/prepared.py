"""The points that a method sees, and how they came from a table."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats
from shoal.tables import recipe as recipes
from shoal.tables.choose import Request as Request
from shoal.tables.features import CATEGORY_METRICS
from shoal.tables.places import spherical_means
from shoal.tables.scaling import Scaling
from shoal.tables.table import UsableRows


@dataclass(frozen=True)
class Prepared(UsableRows):
    """The usable rows of a table. Every array but `usable` has one entry per usable row."""

    # A float array: the scaled rows, or the matrix of distances. Under gower, a polars frame of
    # Float64 numbers and String categories, with null for a missing cell.
    points: Any
    values: Floats  # In the user's units, and a category as a code.
    metric: str
    weights: Floats | None
    truth: Floats | None  # One code per class, NaN where unknown.
    columns: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    scaling: Scaling = field(default_factory=lambda: Scaling("none"))
    notes: tuple[str, ...] = ()
    category_columns: frozenset[str] = frozenset()

    @cached_property
    def recipe(self) -> recipes.Recipe:
        """Plain JSON values, from which `apply_recipe` repeats this preparation."""
        columns = [
            {"name": name, "categories": recipes.category_list(self.table.cells(name))}
            if name in self.category_columns
            else recipes.describe_numbers(name, values, self.table.numbers(name).unit)
            for name, values in zip(self.columns, self.values.T, strict=False)
        ]
        scaling = recipes.describe_scaling(self.scaling)
        return {"metric": self.metric, "scaling": scaling, "columns": columns}

    def points_of(self, rows: NDArray[np.intp]) -> Any:
        """Some of the usable rows, as a method takes them."""
        if len(rows) == len(self.points):
            return self.points
        return self.points[np.ix_(rows, rows) if self.metric == "precomputed" else rows]

    def only(self, is_kept: NDArray[np.bool_], note: str) -> "Prepared":
        """With fewer usable rows."""
        usable, points = self.usable.copy(), self.points_of(np.flatnonzero(is_kept))
        usable[self.usable] = is_kept
        return replace(
            self,
            usable=usable,
            points=points,
            values=points if self.metric == "precomputed" else self.values[is_kept],
            weights=kept(self.weights, is_kept),
            truth=kept(self.truth, is_kept),
            notes=(*self.notes, note),
        )

    def centers(self, labels: NDArray[np.intp]) -> Floats | None:
        """Each cluster's mean in the user's units, where a mean has a meaning."""
        if self.metric in ("precomputed", "haversine", *CATEGORY_METRICS):
            return None
        groups = labels + 1
        if self.metric == "geographic":
            return spherical_means(self.values, groups)[1:]
        shares = 1 / np.bincount(groups)[groups]
        means = [np.bincount(groups, each * shares)[1:] for each in self.values.T]
        return np.array(means, dtype=np.float64).T


def kept(values: Floats | None, rows: NDArray[np.bool_]) -> Floats | None:
    return None if values is None else values[rows]
