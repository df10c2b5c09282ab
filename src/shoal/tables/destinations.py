"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shoal.tables.source import STANDARD_STREAM

Writer = Callable[[BinaryIO], None]


def check_destinations(paths: Sequence[str], source: str) -> None:
    """Refuse now, before the long work, any path that could not or must not be written."""
    seen = set()
    for path in paths:
        with _explained(path):
            target = Path(os.path.realpath(path))
            if target in seen:
                raise ValueError(f"Two outputs would both go to {path}. Give each its own name.")
            seen.add(target)
            if target.exists():
                if _is_source(target, source):
                    raise ValueError(f"{path} is the input file. Give the output another name.")
                if not target.is_file() or not os.access(target, os.W_OK):
                    raise ValueError(f"{path} is not a file that can be replaced. Choose another.")
            probe = _temporary_name(target)
            probe.touch(exist_ok=False)
            probe.unlink()


def write_together(writers: Mapping[str, Writer]) -> None:
    """Write each file under a temporary name, and rename them once all are complete."""
    # A link keeps pointing where it did, so the file behind it is the one replaced.
    targets = {path: Path(os.path.realpath(path)) for path in writers}
    drafts = {path: _temporary_name(target) for path, target in targets.items()}
    try:
        for path, write in writers.items():
            with _explained(path), drafts[path].open("xb") as file:
                if targets[path].exists():
                    shutil.copymode(targets[path], drafts[path])
                write(file)
        for path, draft in drafts.items():
            with _explained(path):
                draft.replace(targets[path])
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _temporary_name(target: Path) -> Path:
    return target.with_name(f".shoal-{secrets.token_hex(6)}.part")


def _is_source(target: Path, source: str) -> bool:
    try:
        status = os.stat(sys.stdin.fileno() if source == STANDARD_STREAM else source)
    except OSError:
        return False
    return os.path.samestat(status, target.stat())


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that exists, is writable and has room."
        ) from None
