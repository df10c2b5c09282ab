"""The look that all figures share."""

from matplotlib.axes import Axes

FIGURE_INCHES = (10.0, 6.0)
INK = "#333333"
NOISE = "#b4b4b4"
GRID = "#e8e8e8"
ACCENT = "#d95f02"
# No gray, which is kept for noise, and the most distinct colors first.
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#17becf", "#e377c2", "#8c564b"),
    *("#bcbd22", "#1b2a78", "#f2c200", "#00695c", "#8e0152", "#7fb8f0", "#7fd67f", "#ff9f8f"),
)


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        # Only here, since pyplot picks a window system and keeps every figure alive.
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=FIGURE_INCHES, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, most: int = 60) -> str:
    """Users' text as one short line that Matplotlib will not take for mathematics."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return (line if len(line) <= most else line[: most - 1] + "…").replace("$", r"\$")
