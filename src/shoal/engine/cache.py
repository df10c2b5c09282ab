"""The disk cache of compiled kernels.

Numba stamps a cached function with its own file alone, so it would keep stale code after an edit
to a callee or a constant elsewhere. Here the stamp covers every shoal module that the kernel's
module imports, directly or not. The cache only saves time: no failure to use it is an error.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    InTreeCacheLocator,
    NullCache,
)
from numba.core.runtime import rtsys

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (shoal[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_for(function: Callable[..., Any], allocates: bool) -> Any:
    """A disk cache for the kernel, or none where its source is not in a file."""
    try:
        return _DiskCache(function, allocates)
    except RuntimeError:
        return _NoCache()


def source_stamp(module_file: Path) -> str:
    """A hash of the file and of all the shoal modules that it reaches by imports."""
    reached, waiting = {module_file}, [module_file]
    while waiting:
        fresh = _read(waiting.pop())[1] - reached
        reached |= fresh
        waiting.extend(fresh)
    return hashlib.sha256(b"".join(sorted(_read(file)[0] for file in reached))).hexdigest()


@cache
def _read(module_file: Path) -> tuple[bytes, frozenset[Path]]:
    """The file's hash and the shoal modules that it imports at its top level."""
    source = module_file.read_text(encoding="utf-8")
    imported: set[Path] = set()
    for module, names in _IMPORT.findall(source):
        path = _SOURCE_ROOT.joinpath(*module.split("."))
        if path.is_dir():
            imported.update(path / f"{name}.py" for name in re.findall(r"\w+", names))
            imported.add(path / "__init__.py")
        else:
            imported.add(path.with_suffix(".py"))
    return hashlib.sha256(source.encode()).digest(), frozenset(filter(Path.is_file, imported))


@cache
def _announce_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(
            "shoal: compiling for this machine, once. `shoal compile` does it all ahead.",
            file=sys.stderr,
        )


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compilation()


class _ReadOnlyLocator(InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """The last resort, so it need not be writable."""


class _Storage(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)


class _Index(IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        # Numba unpickles before it compares stamps, and an older release may name a moved class.
        with suppress(Exception):
            return super()._load_index()
        return {}


class _DiskCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which finished code does not need.
        if self._allocates:
            rtsys.initialize(context)
        source = Path(self._py_func.__code__.co_filename)
        # Numba would pass over what `shoal compile` left in an install that is now read-only.
        # The writable folder comes last, since a new kernel is saved in the last one tried.
        beside = source.parent / "__pycache__"
        read_only = [] if os.access(beside, os.W_OK) else [beside]
        for folder in *read_only, self.cache_path:
            with suppress(Exception):
                stamp = source_stamp(source)
                self._cache_file = _Index(folder, self._impl.filename_base, stamp)
                compiled = self._load_overload(signature, context)
                # Two processes that save at once may give two signatures one file.
                if compiled is not None and compiled.signature.args == tuple(signature):
                    return compiled
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), bool(numba.config.BOUNDSCHECK))
