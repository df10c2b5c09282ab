"""The k-distance curve, from which DBSCAN's radius is read."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, PercentFormatter
from numpy.typing import ArrayLike

from shoal.plot.style import ACCENT, GRID, PALETTE, axes_or_new, literal

_MOST_VERTICES = 4000
# On a linear axis, a tail this many times the typical distance would flatten the bend.
_LOG_AXIS_RATIO = 12


def k_distances(
    X: Any,
    k: int = 5,
    *,
    eps: float | Literal["auto"] | None = "auto",
    ax: Axes | None = None,
    **search: Any,
) -> Axes:
    """Draw each point's distance to its `k`-th neighbor, sorted, with a line at `eps`.

    The points under the line are DBSCAN's core points at `min_samples=k`. "auto" is the suggested
    eps, and None draws no line. The keywords in `search`, such as `metric`, are those of
    `shoal.k_distances`.
    """
    from shoal.density import eps as radius

    distances = radius.k_distances(X, k, **search)
    chosen = radius.suggest_eps(X, k, **search) if eps == "auto" else eps
    unit = "km" if search.get("metric") == "geographic" else ""
    return k_distance_curve(distances, k, eps=chosen, unit=unit, ax=ax)


def k_distance_curve(
    distances: ArrayLike,
    k: int,
    *,
    eps: float | None = None,
    unit: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the `distances` that `shoal.k_distances` gave for this `k`, with a line at any `eps`."""
    ascending = np.sort(np.asarray(distances, dtype=np.float64))
    finite = ascending[np.isfinite(ascending)]
    if not len(finite):
        raise ValueError(f"No point has {k} neighbors, so there is no curve to draw: lower k")
    ranks = np.unique(np.linspace(0, len(finite) - 1, _MOST_VERTICES).round().astype(np.intp))

    ax = axes_or_new(ax)
    marker = "." if len(ranks) <= 100 else None
    ax.plot((ranks + 1) / len(ascending), finite[ranks], color=PALETTE[0], marker=marker)
    typical = eps or np.quantile(finite, 0.9)
    is_logarithmic = finite[-1] > _LOG_AXIS_RATIO * typical > 0
    if is_logarithmic:
        positive = finite[finite > 0]
        ax.set_yscale("log")
        ax.set_ylim(min(positive[len(positive) // 100], typical) / 1.5, finite[-1] * 1.5)
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.yaxis.set_minor_formatter(LogFormatter())
    if eps is not None:
        _mark_eps(ax, eps, np.count_nonzero(finite <= eps) / len(ascending), literal(unit))
    if not is_logarithmic:
        ax.set_ylim(bottom=0)

    remarks = ", ".join(filter(None, [literal(unit), "log scale" * bool(is_logarithmic)]))
    ax.set_xlim(0, 1.01)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"share of the {len(ascending):,} points, densest first")
    ax.set_ylabel(f"radius that holds {k} points" + (f" ({remarks})" if remarks else ""))
    ax.set_title(f"k-distance curve for min_samples = {k}", loc="left")
    ax.grid(color=GRID, linewidth=0.6)
    return ax


def _mark_eps(ax: Axes, eps: float, core_share: float, unit: str) -> None:
    ax.axhline(eps, color=ACCENT, linestyle="--", linewidth=1.2)
    ax.annotate(
        f"eps = {eps:.4g} {unit}".rstrip() + f": {core_share:.1%} of points are core",
        (0.01, eps),
        xycoords=("axes fraction", "data"),
        xytext=(0, 5),
        textcoords="offset points",
        color=ACCENT,
    )
