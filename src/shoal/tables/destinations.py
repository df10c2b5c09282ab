"""Checks on output paths, made before the work starts."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from shoal.engine.files import explained, require_replaceable, temporary_name
from shoal.tables.source import STANDARD_STREAM


def check_destinations(paths: Sequence[str], source: str) -> None:
    """Refuse now, before the long work, any path that could not or must not be written."""
    seen = set()
    for path in paths:
        with explained(path):
            target = Path(os.path.realpath(path))
            if target in seen:
                raise ValueError(f"Two outputs would both go to {path}. Give each its own name.")
            seen.add(target)
            if target.exists() and _is_source(target, source):
                raise ValueError(f"{path} is the input file. Give the output another name.")
            require_replaceable(target, path)
            probe = temporary_name(target)
            probe.touch(exist_ok=False)
            probe.unlink()


def _is_source(target: Path, source: str) -> bool:
    try:
        status = os.stat(sys.stdin.fileno() if source == STANDARD_STREAM else source)
    except OSError:
        return False
    return os.path.samestat(status, target.stat())
