"""Where each market's advertisers bid."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from shoal.engine.arrays import Integers
from shoal.plot.style import INK, axes_or_new, literal

_MOST_MARKETS = 30
_MOST_WITH_FIGURES = 16


def market_flows(pairs: Integers, names: Sequence[object], ax: Axes | None = None) -> Axes:
    """A heat map of the share of each market's pairs that fall on each market's keywords.

    `pairs` has a row for each market's advertisers and a column for its keywords, with no market
    last. `names` has one for each market. Only the first thirty are drawn.
    """
    ax = axes_or_new(ax)
    count = min(len(names), _MOST_MARKETS)
    drawn = [*range(count), -1]
    shares = (pairs / np.maximum(pairs.sum(axis=1, keepdims=True), 1))[np.ix_(drawn, drawn)]
    # The root makes the few pairs between markets visible.
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="share of the row's pairs")
    rows = [f"{literal(name, 30)}  {market}" for market, name in enumerate(names[:count])]
    ax.set_yticks(range(count + 1), [*rows, "no market"], fontsize=8)
    ax.set_xticks(range(count + 1), [*map(str, range(count)), "none"], fontsize=8)
    if count > _MOST_WITH_FIGURES:
        ax.tick_params("x", labelrotation=90)
    else:
        for row, column in np.argwhere(shares >= 0.05).tolist():
            share = shares[row, column]
            color = "white" if share > 0.4 else INK
            ax.text(column, row, f"{share:.0%}", ha="center", va="center", size=7, color=color)
    part = f" (the {count} largest of {len(names):,})" if count < len(names) else ""
    ax.set(title=f"Where each market bids{part}", xlabel="the keywords' market")
    ax.set_ylabel("the advertisers' market, with its top keyword")
    return ax
