"""What `shoal cluster --save` keeps: the preparation of the columns, and a rule for new rows."""

from dataclasses import dataclass
from typing import Any

from shoal.engine.arrays import Indexes
from shoal.geometry.reference import Reference


@dataclass(frozen=True, eq=False)
class NearestRow:
    """The rule of methods that have none of their own."""

    reference: Reference
    labels: Indexes

    def predict(self, X: Any) -> Indexes:
        return self.labels[self.reference.nearest(X, 1).rows[:, 0]]


@dataclass(frozen=True, eq=False)
class Grouping:
    method: str
    recipe: dict[str, Any]  # For `shoal.tables.prepare.apply_recipe`
    model: Any  # Its `predict` takes the prepared rows

    @property
    def rule(self) -> str:
        if isinstance(self.model, NearestRow):
            return f"{self.method} cannot place new rows, so each takes its nearest row's label."
        return f"New rows are placed by {self.method}'s own rule."
