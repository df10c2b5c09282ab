"""The shape of the work, which every sketch shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.engine.desks import per_thread
from shoal.engine.pool import parallel
from shoal.geometry.screen.band import Band

# A panel is up to 64 rows, one in each lane. A tile is a vector for each of up to 64 columns.
PANEL = 64
TILE_SIZE = PANEL * PANEL
_SHARED_NANOSECONDS = 100_000
# A panel may measure this share of its pairs. Beyond it, the space's own index is the faster.
_MEASURED_SHARE = 1 / 16


class Screen(ABC):
    """Estimates from some rows, the left side, to a space's points, the right."""

    band: Band
    nanoseconds: float  # About what one column of a tile takes

    @abstractmethod
    def new_sketch(self) -> Any:
        """What kernels read, with a panel for the calling thread."""

    @abstractmethod
    def for_queries(self, queries: Any) -> "Screen | None":
        """The same, with checked new points on the left."""

    def each_panel(
        self, task: Callable[..., None], n_rows: int, n_columns: int, stage: str, *args: Any
    ) -> bool:
        """Share `task(first, last, sketch, band, failed, *args)`; say whether none gave up."""
        failed, sketch = np.zeros(1, np.int64), per_thread(self.new_sketch)

        def run(first: int, last: int) -> None:
            if not failed[0]:
                task(first, last, sketch(), self.band, failed, *args)

        grain = int(_SHARED_NANOSECONDS / (self.nanoseconds * n_columns + 1)) + 1
        parallel(run, -(-n_rows // PANEL), grain=grain, stage=stage)
        return not failed[0]


def allowance(n_columns: int, k: int = 0) -> int:
    """How many pairs one panel may measure, if each row needs k."""
    return PANEL * (int(n_columns * _MEASURED_SHARE) + 3 * k + 32)
