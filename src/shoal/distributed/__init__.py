"""Clustering on Dask, for points that outgrow memory. It needs the extra `distributed`.

Parameters
----------
X : Dask array or frame
    A row for each point. It must be the same each time it is computed.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
