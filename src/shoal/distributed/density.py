"""Exact DBSCAN as a Dask graph. `survey` plans it, and `halos` has its tasks."""

from typing import Any

import numpy as np

from shoal.distributed import halos
from shoal.distributed.blocks import all_blocks, as_blocks, each_block, exchange, sent_once
from shoal.distributed.splits import formula_of
from shoal.distributed.survey import Settings, survey
from shoal.geometry.checks import as_integer, as_positive
from shoal.geometry.metric import resolve_metric


def dbscan(
    X: Any,
    eps: float = 0.5,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    partition_rows: int | None = None,
    return_cores: bool = False,
) -> Any:
    """The labels that `shoal.DBSCAN` gives the rows of a Dask array or frame, as a lazy Dask array
    that is chunked like X. With `return_cores`, also one that flags the core points.

    The call reads X once, to check it and to plan. `partition_rows` is the size to aim at for a
    partition with its halo. It follows from the workers' memory by default, and changes no label.
    `metric` must be one that compares coordinates, without weights.
    """
    settings = Settings(
        resolve_metric(metric, None, p),
        as_positive(eps, "eps"),
        as_integer(min_samples, "min_samples"),
    )
    formula_of(settings.metric)
    if partition_rows is not None:
        partition_rows = as_integer(partition_rows, "partition_rows")
    blocks = as_blocks(X)
    layout = survey(blocks, settings, partition_rows)

    chunks, parts = (1,) * len(layout.sizes), (1,) * layout.splits.n_parts
    shared = {"layout": sent_once(layout)}
    parcels = each_block(
        halos.send, blocks, chunks=(chunks, (len(parts),)), settings=settings, **shared
    )
    replies = each_block(
        halos.cluster,
        exchange(parcels),
        chunks=(parts, (len(chunks),)),
        settings=settings,
        **shared,
    )
    copied = [blocks] if layout.has_piles else []
    found = each_block(halos.collect, exchange(replies), *copied, chunks=(chunks, (2,)), **shared)
    drafts, numbering = found[:, :1], all_blocks(halos.number, found[:, 1:])
    rows = (layout.sizes,)
    labels = each_block(halos.label, drafts, numbering, chunks=rows, dtype=np.intp)
    if return_cores:
        return labels, each_block(halos.flag_cores, drafts, chunks=rows, dtype=bool)
    return labels
