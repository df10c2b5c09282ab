"""`shoal compile`: compile every kernel ahead of its first use."""

import sys
import time
from importlib import import_module
from pathlib import Path

import shoal
from shoal.cli.options import Quiet
from shoal.cli.terminal import show


def compile(quiet: Quiet = False) -> None:
    """Compile every kernel now, for an image or a server."""
    root = Path(shoal.__file__).parent
    # A package's `warmup.exercise()` calls all of its kernels.
    for file in sorted(root.rglob("warmup.py")):
        package, started = ".".join(file.relative_to(root.parent).parts[:-1]), time.monotonic()
        import_module(f"{package}.warmup").exercise()
        if not quiet:
            show([f"{package} is ready ({time.monotonic() - started:.1f} s)."], sys.stdout)
