"""Users' Dask collections as blocks of rows, and Python objects as the cells of Dask arrays."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal.distributed.connection import active_client
from shoal.distributed.extra import da, dask
from shoal.engine.arrays import Reals
from shoal.engine.threads import threads
from shoal.geometry.checks import as_numbers, check_table_shape


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def whole_rows(X: Any) -> Any:
    """The Dask frame, or the Dask array with no row cut in two."""
    if not dask.is_dask_collection(X) or not hasattr(X, "ndim"):
        raise ValueError(
            f"X must be a Dask array or frame, got {type(X).__name__}: wrap it with "
            "dask.array.from_array, or cluster it in memory"
        )
    check_table_shape((1, len(X.columns)) if is_frame(X) else (1, *X.shape[1:]), "X", 1)
    return X if is_frame(X) else X.rechunk({1: -1})


def as_blocks(X: Any) -> Any:
    """A Dask array with one block for each chunk of rows. Its lengths may be unknown."""
    X = whole_rows(X)
    if not is_frame(X):
        return X
    return X.map_partitions(as_numbers, meta=as_numbers(X._meta), enforce_metadata=False)


def count_rows(sizes: Sequence[int], n_columns: int) -> int:
    check_table_shape((min(1, sum(sizes)), n_columns), "X", 1)
    return sum(sizes)


def same_block(block: Any, size: int, index: int) -> Reals:
    """The numbers of a block that an earlier pass has checked and counted."""
    if len(block) != size:
        raise ValueError(
            f"Chunk {index} of X had {size:,} rows and now has {len(block):,}: X must be the "
            "same each time it is computed, so persist it or write it to files"
        )
    return as_numbers(block)


class Cells(np.ndarray[Any, Any]):
    """An array of objects that tells Dask their true size, by which it spills and throttles."""

    @classmethod
    def of(cls, items: Iterable[Any], shape: tuple[int, int] = (1, -1)) -> "Cells":
        return np.fromiter(items, object).reshape(shape).view(cls)


def _size_of_cells(cells: Cells) -> int:
    return int(sum(map(dask.sizeof.sizeof, cells.flat)))


dask.sizeof.sizeof.register(Cells, _size_of_cells)


def each_block(
    function: Callable[..., Any],
    *arrays: Any,
    chunks: Any = None,
    dtype: Any = object,
    **shared: Any,
) -> Any:
    """Lazily, `function(index, *blocks, **shared)` for arrays that are cut along one axis.

    By default each call returns `Cells` of one object.
    """
    chunks = chunks or ((1,) * arrays[0].numblocks[0], (1,))
    return da.map_blocks(
        partial(_run_block, function),
        *arrays,
        token=function.__name__.strip("_"),
        chunks=chunks,
        drop_axis=list(range(len(chunks), arrays[0].ndim)),
        meta=np.empty((0,) * len(chunks), dtype),
        dtype=dtype,
        **shared,
    )


def _run_block(
    function: Callable[..., Any], *blocks: Any, block_id: tuple[int, ...] = (), **shared: Any
) -> Any:
    # Dask already runs a task on each core.
    with threads(1):
        return function(block_id[0], *blocks, **shared)


def all_blocks(function: Callable[..., Any], cells: Any, *arguments: Any) -> Any:
    """Lazily, `function(cells, *arguments)` in one task, as the one cell of a Dask array.

    `dask.delayed` would copy the graph behind the cells, which a shuffle does not survive.
    """
    whole = cells.rechunk(-1, method="tasks")
    return each_block(_combine, whole, combine=lambda found: function(found, *arguments))


def _combine(index: int, cells: Cells, combine: Callable[[Cells], Any]) -> Cells:
    return Cells.of([combine(cells)])


def sent_once(value: Any) -> Any:
    """A keyword of `each_block` that the graph holds once, and not in each task."""
    return dask.delayed(value, traverse=False)


def in_chunk(index: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function whose complaints count rows from the start of the chunk."""
    try:
        return function(*arguments)
    except ValueError as error:
        message, found = re.subn(r"\brow \d+", rf"\g<0> of chunk {index}", str(error))
        if found:
            raise ValueError(message) from None
        raise


def exchange(cells: Any) -> Any:
    """Dask's all-to-all shuffle: cell j of block i becomes cell i of block j.

    On a cluster, cells go from worker to worker and wait on disk, with no task for each pair.
    """
    return cells.T.rechunk((1, -1), method="p2p" if active_client() else "tasks")
