"""Dask, or the command that installs it. Its modules are only partly typed, so they are `Any`."""

from importlib import import_module
from typing import Any

try:
    dask: Any = import_module("dask")
    da: Any = import_module("dask.array")
    distributed: Any = import_module("distributed")
except ImportError as error:
    raise ImportError(
        "Distributed runs need Dask. Install it with: pip install 'shoal[distributed]'"
    ) from error
