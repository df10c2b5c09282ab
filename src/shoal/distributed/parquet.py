"""Parquet files as the chunks of a Dask array, and their rows written back with labels."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shoal.distributed.blocks import each_block, sent_once
from shoal.distributed.extra import da, dask
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.files import temporary_name

_CELLS_PER_PIECE, _FEWEST_ROWS = 2**22, 2**14
_POINT_TYPES = pl.Enum(["noise", "border", "core"])


class Piece(NamedTuple):
    """Rows of a file that one task can hold."""

    path: str
    start: int
    size: int

    def scan(self) -> pl.LazyFrame:
        return _scan(self.path).slice(self.start, self.size)


class Features(NamedTuple):
    columns: list[str]
    metric: str

    def read(self, piece: Piece) -> tuple[Floats, Flags]:
        """The piece's usable rows as points, and which rows those are."""
        with _reading(piece.path):
            frame = piece.scan().select(pl.nth(self._places(piece)).cast(pl.Float64)).collect()
        points = frame.to_numpy(order="c")
        usable = np.logical_and.reduce([np.isfinite(column.to_numpy()) for column in frame])
        if self.metric in ("cosine", "correlation"):
            usable &= (points != (0 if self.metric == "cosine" else points[:, :1])).any(axis=1)
        return points if usable.all() else points[usable], usable

    def _places(self, piece: Piece) -> list[int]:
        # By position, since polars reads some names as patterns.
        names = piece.scan().collect_schema().names()
        return [names.index(name) for name in self.columns]


def find_pieces(pattern: str) -> list[Piece]:
    """The rows of a file, of a folder's Parquet files or of a pattern's matches, in name order."""
    if os.path.isdir(pattern):
        pattern = os.path.join(glob.escape(pattern), "*.parquet")
    paths = [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)
    if not paths:
        raise ValueError(f"No file matches {pattern}. A distributed run reads Parquet files.")
    paths = sorted(map(os.path.abspath, paths), key=dask.utils.natural_sort_key)
    pieces, names = [], None
    for path in paths:
        with _reading(path):
            found = _scan(path).collect_schema().names()
            size = _scan(path).select(pl.len()).collect().item()
        if found != (names := names or found):
            raise ValueError(f"{path} has other columns than {paths[0]}. Narrow the pattern.")
        step = max(_FEWEST_ROWS, _CELLS_PER_PIECE // max(2, len(names)))
        pieces += [Piece(path, start, min(step, size - start)) for start in range(0, size, step)]
    if not pieces:
        raise ValueError(f"{pattern} has no rows of data. Export it again.")
    return pieces


def first_rows(pieces: Sequence[Piece], count: int) -> pl.DataFrame:
    frames = []
    for piece in pieces:
        with _reading(piece.path):
            frames.append(piece.scan().head(count).collect())
        if (count := count - len(frames[-1])) <= 0:
            break
    with _reading(piece.path):
        return pl.concat(frames, how="vertical_relaxed")


def read_points(pieces: Sequence[Piece], features: Features) -> Any:
    """The usable rows, as a Dask array with a chunk for each piece."""
    name = f"read-{secrets.token_hex(16)}"
    graph = {(name, i, 0): (partial(_points, features, piece),) for i, piece in enumerate(pieces)}
    return da.Array(graph, name, ((np.nan,) * len(pieces), (len(features.columns),)), float)


def _points(features: Features, piece: Piece) -> Floats:
    return features.read(piece)[0]


def write_labeled(
    pieces: Sequence[Piece],
    features: Features,
    labels: Any,
    is_core: Any,
    names: Sequence[str],
    folder: str,
) -> Any:
    """Lazily, a file for each piece, with the labels and point types under these two names."""
    shared = {"pieces": sent_once(pieces), "features": features, "names": names, "folder": folder}
    return each_block(_write, labels, is_core, chunks=((1,) * len(pieces),), dtype=bool, **shared)


def _write(
    index: int,
    labels: Indexes,
    is_core: Flags,
    pieces: Sequence[Piece],
    features: Features,
    names: Sequence[str],
    folder: str,
) -> Flags:
    piece = pieces[index]
    types = pl.Series(_POINT_TYPES.categories, dtype=_POINT_TYPES)
    codes = np.add(labels >= 0, is_core, dtype=np.uint8)
    # An array from another worker may be unaligned, and polars 1.40 then panics.
    labels = np.require(labels, requirements="A")
    new = pl.DataFrame(dict(zip(names, [labels, types.gather(codes)], strict=True)))
    if len(new) < piece.size:
        usable = features.read(piece)[1]
        places = pl.Series(usable.cumsum() - 1).set(pl.Series(~usable), None)
        new = new.select(pl.all().gather(places))
    with _reading(piece.path):
        frame = piece.scan().collect().hstack(new)
    # A task may die midway or run twice.
    target = Path(folder, f"part-{index:0{len(str(len(pieces)))}}.parquet")
    draft = temporary_name(target)
    with draft.open("xb") as file:
        frame.write_parquet(file)
    draft.replace(target)
    return np.ones(1, bool)


@contextmanager
def whole_folder(path: str) -> Iterator[str]:
    """A hidden folder that becomes `path` if the block succeeds, and is removed otherwise."""
    target = Path(os.path.realpath(path))
    draft = temporary_name(target)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ValueError(f"{path} exists and is not an empty folder. Choose another name.")
        draft.mkdir()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}. Choose another.") from None
    try:
        yield str(draft)
        for leftover in draft.glob(".*.part"):
            leftover.unlink()
        if target.exists():
            shutil.copymode(target, draft)
            target.rmdir()
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ValueError(f"Cannot find {path}. Every worker must see the same files.") from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"Cannot read {path}: {cause}. A distributed run reads Parquet files."
        ) from None
