"""What makes a region interesting: the values in the form that kernels sum, and their summary."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Flags, Floats, Indexes, frozen
from shoal.geometry.checks import as_numbers, check_finite, describe_cell, first_cell
from shoal.regions.groups import CORRELATION, CUSTOM, MEAN, PURITY, VARIANCE, share_excess

InterestName: TypeAlias = str | Callable[[NDArray[Any]], float]

_CODES = {
    "high": MEAN,
    "low": MEAN,
    "purity": PURITY,
    "variance": VARIANCE,
    "correlation": CORRELATION,
}
_MOST_CLASSES = 256


@dataclass(frozen=True)
class Interest:
    name: InterestName
    code: int
    raw: NDArray[Any]  # As given
    scores: Floats  # Columns of z-scores, or one of class numbers
    width: int  # Of a group's sums
    usual: float = 0.0  # The measure of all the rows together
    classes: list[Any] = field(default_factory=list)
    baselines: Floats = field(default_factory=lambda: np.zeros(0))

    def threshold(self, cell_size: float) -> float:
        """About one standard error of a cell above the usual, which few cells pass by chance."""
        room = 1 - self.usual if self.code == CORRELATION else 1.0
        return self.usual + room / math.sqrt(cell_size)

    def in_order(self, order: Indexes) -> "Interest":
        return replace(self, raw=self.raw[order], scores=frozen(self.scores[order]))

    def summarize_all(self) -> dict[str, Any]:
        if self.code == PURITY:
            return {"n_classes": len(self.classes)}
        return self.summarize(np.arange(len(self.raw)))

    def summarize(self, rows: Indexes) -> dict[str, Any]:
        """Some rows' values, in the user's units."""
        if self.code == PURITY:
            counts = np.bincount(self.scores[rows, 0].astype(int), minlength=len(self.classes))
            best = int(share_excess.py_func(counts / len(rows), self.baselines).argmax())  # type: ignore[attr-defined]
            overall = float(self.baselines[best])
            share = float(counts[best] / len(rows))
            return {"class": self.classes[best], "share": share, "overall_share": overall}
        if self.code == CORRELATION:
            return {"correlation": _correlation(self.scores[rows])}
        values = self.raw[rows]
        if values.dtype.kind not in "biuf" or values.ndim > 1:
            return {}
        unit = _unit(values := values.astype(np.float64))
        mean, std = float((values / unit).mean() * unit), float((values / unit).std() * unit)
        return {"mean": mean, "std": std, "min": float(values.min()), "max": float(values.max())}


def read_interest(name: InterestName, values: Any, n_rows: int) -> Interest:
    if not callable(name) and not (isinstance(name, str) and name in _CODES):
        raise ValueError(f"interest must be {', '.join(_CODES)} or a function, got {name!r}")
    if values is None:
        raise ValueError(
            "Region discovery requires y to be passed, but the target y is None: "
            "give the values after the coordinates"
        )
    code = CUSTOM if callable(name) else _CODES[name]
    raw = np.asarray(values) if code in (CUSTOM, PURITY) else as_numbers(values, "values")
    if raw.ndim == 2 and raw.shape[1] == 1:
        raw = raw[:, 0]
    shape = (n_rows, 2) if code == CORRELATION else (n_rows,)
    if (raw.shape[:1] if code == CUSTOM else raw.shape) != shape:
        what = "two numbers" if code == CORRELATION else "one value"
        raise ValueError(
            f"values must hold {what} for each of the {n_rows} rows, got shape {raw.shape}"
        )
    if raw.dtype.kind == "f":
        check_finite(raw, "values")
    if np.ma.is_masked(values) or raw.dtype == object:
        missing = np.ma.getmaskarray(values) if np.ma.isMA(values) else _is_missing(raw)
        if missing.any():
            cell = describe_cell(first_cell(missing))
            raise ValueError(f"values holds nothing at {cell}: drop the row or fill it in")
    if code == PURITY:
        return _read_classes(raw)
    if code == CUSTOM:
        return Interest(name, code, raw, frozen(np.zeros((len(raw), 1))), 3)
    scores = _z_scores(raw.reshape(len(raw), -1).astype(np.float64))
    scores = frozen(-scores if name == "low" else scores)
    if code == CORRELATION:
        return Interest(name, code, raw, scores, 6, abs(_correlation(scores)))
    return Interest(name, code, raw, scores, *((3, 1.0) if code == VARIANCE else (2, 0.0)))


def _read_classes(raw: NDArray[Any]) -> Interest:
    if raw.dtype == object:
        raw = raw if len(set(map(type, raw))) == 1 else raw.astype(str)
    classes, codes, counts = np.unique(raw, return_inverse=True, return_counts=True)
    if len(classes) > _MOST_CLASSES:
        raise ValueError(
            f"Purity takes at most {_MOST_CLASSES} classes, got {len(classes):,}: group the rare "
            'ones, or for a measurement use the interest "high" or "low"'
        )
    scores, shares = frozen(codes[:, None], np.float64), counts / len(raw)
    return Interest("purity", PURITY, raw, scores, 1 + len(classes), 0.0, classes.tolist(), shares)


def _is_missing(objects: NDArray[Any]) -> Flags:
    # pandas' NA compares to NA rather than to a truth value.
    flags = [
        x is None or not any((x == x) is true for true in (True, np.True_)) for x in objects.flat
    ]
    return np.reshape(flags, objects.shape)


def _unit(values: Floats) -> Any:
    """A power of two near each column's largest value, by which squares stay in range."""
    return np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])


def _z_scores(values: Floats) -> Floats:
    values = values / _unit(values)
    # Taking off a member first leaves a constant column exactly zero.
    values -= values[0].copy()
    values -= values.mean(axis=0)
    spread = values.std(axis=0)
    return np.asarray(values / np.where(spread > 0, spread, 1.0))


def _correlation(pairs: Floats) -> float:
    return float(np.clip(_z_scores(pairs).prod(axis=1).mean(), -1, 1))
