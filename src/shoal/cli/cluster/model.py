"""Saves a clustering with its preparation, for `shoal assign`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from shoal.cli.job import Job
from shoal.cli.methods.clustering import Clustering
from shoal.cli.summary import Summary
from shoal.engine.arrays import Indexes
from shoal.engine.files import Writer

if TYPE_CHECKING:
    pass


def model_writer(job: Job, method: str, found: Clustering, summary: Summary, path: str) -> Writer:
    from shoal.storage.files import write_model
    from shoal.storage.grouping import Grouping

    model = found.result
    if not hasattr(model, "predict"):
        model = _nearest_row_model(job, found.labels)
    saved = Grouping(method, job.data.recipe, model)
    summary.add("Saved", f"{path}, for `shoal assign`.", saved.rule, model=path)
    return lambda file: write_model(saved, file)


def _nearest_row_model(job: Job, labels: Indexes) -> Any:
    from shoal.geometry.backings import make_space
    from shoal.geometry.reference import Reference
    from shoal.storage.grouping import NearestRow

    space = make_space(job.data.points, **job.metric)
    return NearestRow(Reference.of(space, np.arange(space.size)), labels)
