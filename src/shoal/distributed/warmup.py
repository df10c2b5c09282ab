"""Small calls that reach the kernels of distributed runs. They need no Dask."""

import numpy as np

from shoal.distributed.plan import Sample, plan_splits
from shoal.distributed.splits import axis_reach, coordinates_of, route
from shoal.geometry.copies import copy_numbers, first_copies
from shoal.geometry.metric import Metric


def exercise() -> None:
    points = coordinates_of(np.arange(20.0).reshape(10, 2), Metric())
    margin = axis_reach(Metric(), 0.1, 2)
    route(plan_splits(Sample(points, np.ones(10)), margin, 5, 10), points)
    copy_numbers(first_copies(points), np.arange(10))
