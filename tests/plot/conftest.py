import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that are rendered after the test, since many faults only show then."""
    figure = Figure(layout="constrained")
    yield figure.add_subplot()
    figure.draw_without_rendering()
