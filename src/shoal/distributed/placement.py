"""Places the rows of a Dask collection with a model that fits in memory."""

from typing import Any

import numpy as np

from shoal.distributed.blocks import each_block, in_chunk, is_frame, sent_once, whole_rows
from shoal.engine.arrays import Indexes
from shoal.engine.threads import threads


def assign(model: Any, X: Any) -> Any:
    """`model.predict` on each chunk of a Dask array or frame, as a lazy Dask array of labels.

    `model` is any fitted estimator or result that can predict. Each worker gets the whole of it.
    """
    model = getattr(model, "in_memory", model)
    if not callable(getattr(model, "predict", None)):
        raise ValueError(
            f"{type(model).__name__} cannot place new rows: model must be a fitted estimator or a "
            "result that has a predict method"
        )
    if hasattr(model, "get_params"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
    X, shared = whole_rows(X), sent_once(model)
    if is_frame(X):
        # The model gets frames, so that it can check the columns' names and read categories.
        meta = np.empty(0, np.intp)
        return X.map_partitions(_place_frame, shared, meta=meta, enforce_metadata=False)
    return each_block(_place, X, chunks=X.chunks[:1], dtype=np.intp, model=shared)


def _place(index: int, block: Any, model: Any) -> Indexes:
    labels = in_chunk(index, model.predict, block) if block.shape[0] else []
    return np.asarray(labels, np.intp)


def _place_frame(frame: Any, model: Any, partition_info: Any = None) -> Indexes:
    with threads(1):
        return _place(partition_info["number"], frame, model)
