"""What a benchmark row consists of."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks import inputs


def unchanged(X):
    return (X,)


@dataclass(frozen=True)
class Row:
    """One race. Each side runs in a process of its own, as `function(*arguments)`.

    `prepare(data(n, d))` gives the arguments, untimed. `check(ours, theirs)` says whether shoal's
    result is the peer's or better. Arguments and results must be picklable.
    """

    job: str
    data: Callable
    n: int
    d: int
    goal: float | None
    ours: Callable
    peers: dict[str, Callable]
    check: Callable
    prepare: Callable = unchanged
    kind: str = "named"

    @property
    def title(self):
        return f"{self.job}, {self.data.__name__.replace('_', ' ')} {self.n:,} x {self.d}"


def with_variants(row, unlike=(inputs.heavy_tails, inputs.duplicates)):
    """The row, and the same race on unlike data, on 1,000 rows, and alone at ten times the size."""
    return [
        row,
        *(replace(row, data=data, kind="unlike") for data in unlike),
        replace(row, n=1000, goal=2, kind="small"),
        replace(row, n=10 * row.n, goal=None, peers={}, kind="large"),
    ]
