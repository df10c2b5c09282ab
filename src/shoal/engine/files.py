"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

Writer = Callable[[BinaryIO], object]


def write_together(writers: Mapping[str, Writer]) -> None:
    """Write each file under a temporary name, and rename them once all are complete."""
    # A link keeps pointing where it did, so the file behind it is the one replaced.
    targets = {path: Path(os.path.realpath(path)) for path in writers}
    drafts = {path: temporary_name(target) for path, target in targets.items()}
    try:
        for path, write in writers.items():
            require_replaceable(targets[path], path)
            with explained(path), drafts[path].open("xb") as file:
                if targets[path].exists():
                    shutil.copymode(targets[path], drafts[path])
                write(file)
        for path, draft in drafts.items():
            with explained(path):
                draft.replace(targets[path])
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def require_replaceable(target: Path, path: str) -> None:
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise ValueError(f"{path} is not a file that can be replaced. Choose another.")


def temporary_name(target: Path) -> Path:
    return target.with_name(f".shoal-{secrets.token_hex(6)}.part")


@contextmanager
def explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that exists, is writable and has room."
        ) from None
