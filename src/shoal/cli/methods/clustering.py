"""What each method hands back to the command."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from shoal.cli.job import Job
from shoal.cli.outputs import Drawing
from shoal.engine.arrays import Floats, Indexes
from shoal.tables.write import NewColumn

# Runs the method with the same settings on other points and their weights.
Fit = Callable[[Any, Floats | None], Any]


@dataclass(frozen=True)
class Clustering:
    result: Any  # The library's result, with `labels` and perhaps `predict`
    parameters: Mapping[str, float]  # Every setting as it was used, by its name in `Settings`
    refit: Fit
    diagnostic: Drawing  # The method's own picture
    columns: Mapping[str, NewColumn] = field(default_factory=dict)  # Beside `cluster`
    notes: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # For --json
    repeats_by: Mapping[str, float] | None = None  # The settings to repeat it by, if they differ

    @property
    def labels(self) -> Indexes:
        labels: Indexes = self.result.labels
        return labels


def require_rows(job: Job, count: int, option: str, by_weight: bool = True) -> None:
    weights = job.data.weights if by_weight else None
    n_rows = len(job.data.points) if weights is None else weights.sum()
    if n_rows < count:
        raise ValueError(
            f"{option} is {count:,}, but the usable rows count as {n_rows:,g} in all. "
            f"Lower {option}."
        )
