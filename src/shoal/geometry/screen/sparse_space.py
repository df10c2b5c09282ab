"""`Space` for sparse rows under the metrics that a screen can estimate."""

from functools import cached_property

from shoal.geometry.screen.layout import PANEL, Screen
from shoal.geometry.screen.space import Screened
from shoal.geometry.screen.spread import screen_of_sparse
from shoal.geometry.strips.sparse_rows import SparseSpace


class ScreenedSparseSpace(Screened, SparseSpace):
    def screen_for(self, radius: float, k: int = 0, walks: float = 1) -> Screen | None:
        # Spreading a panel pays only if many rows then meet it.
        return self._screen if self.size > PANEL else None

    @cached_property
    def _screen(self) -> Screen | None:
        return screen_of_sparse(self.rows, self.formula)
