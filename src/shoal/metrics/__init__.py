"""Measures of a clustering, against known classes or by the data alone.

Parameters
----------
labels, labels_pred : array
    Each row's cluster, as numbers or names. -1 is noise.
labels_true : array
    Each row's known class.
noise : "cluster" or "exclude"
    Whether the rows labeled -1 are one more cluster, or are left out.
kwds
    Further keywords go to the metric.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
