"""`shoal compile`: compile every kernel ahead of its first use."""

import sys
import time
from importlib import import_module

from shoal.cli.options import Quiet
from shoal.cli.terminal import show

# Each has a module `warmup`, whose `exercise()` calls all of the package's kernels.
PACKAGES = ("geometry", "density")


def compile_kernels(quiet: Quiet = False) -> None:
    """Compile every kernel now, for an image or a server."""
    for package in PACKAGES:
        started = time.monotonic()
        import_module(f"shoal.{package}.warmup").exercise()
        if not quiet:
            show([f"shoal.{package} is ready ({time.monotonic() - started:.1f} s)."], sys.stdout)
