"""Matplotlib figures as images for a page."""

import io
import warnings
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shoal.report.content import Chart

_WIDE_INCHES, _NARROW_INCHES = (9.0, 5.2), (5.2, 4.8)


def as_chart(draw: Callable[[Axes], object]) -> Chart:
    """Drawn once and laid out twice, since the wide image would be illegible on a phone."""
    figure = Figure(_WIDE_INCHES, dpi=170, layout="constrained")
    draw(figure.add_subplot())
    return Chart(_png(figure, _WIDE_INCHES), _png(figure, _NARROW_INCHES))


def _png(figure: Figure, inches: tuple[float, float]) -> bytes:
    figure.set_size_inches(inches)
    image = io.BytesIO()
    # A missing letter or a cramped layout shows in the image, and the reader can mend neither.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(image, format="png", bbox_inches="tight")
    return image.getvalue()
