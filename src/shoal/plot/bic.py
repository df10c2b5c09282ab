"""The criterion by which a mixture's number of components was chosen."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shoal.plot.style import ACCENT, GRID, PALETTE, axes_or_new


def bic_by_k(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the BIC of each count that `n_components="auto"` tried.

    `model` is the fitted `GaussianMixture`, or the result of `fit_mixture`.
    """
    bics = getattr(model, "bics_", getattr(model, "bics", None))
    if not bics:
        raise ValueError('There are no criteria to draw: fit the model with n_components="auto"')
    ks, chosen = sorted(bics), min(bics, key=bics.get)
    ax = axes_or_new(ax)
    ax.plot(ks, [bics[k] for k in ks], color=PALETTE[0], marker="o", markersize=4)
    ax.axvline(chosen, color=ACCENT, linestyle="--", linewidth=1.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of components, k", ylabel="BIC (lower is better)")
    ax.set_title(f"The Bayesian information criterion is least at k = {chosen}", loc="left")
    ax.grid(color=GRID, linewidth=0.6)
    return ax
