"""Figures. Each function draws with Matplotlib, and returns the Axes.

Parameters
----------
X : array-like
    The data that the model or the labels came from.
labels : array
    Each row's cluster, as numbers or names. -1 is noise.
geographic : bool
    Whether the columns are latitude and longitude in degrees, to be drawn on a map.
unit : str
    The distances' unit, such as "km", for the axis.
ax : Axes, optional
    Where to draw. By default, on a new pyplot figure.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
