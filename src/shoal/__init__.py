"""Exact, fast clustering in linear memory.

Each method is an estimator, which also inherits scikit-learn's `get_params`, `fit_predict` and so
on, and a plain `fit_` function that returns a frozen result and starts faster.

Parameters
----------
X : array-like
    A row for each point or, for a method whose `metric` is "precomputed", their distances.
y
    Ignored. Pipelines pass it.
Z : array
    A linkage matrix, as `shoal.linkage` returns it.
sample_weight : array, optional
    The number of points that each row stands for.
metric : str or callable
    How distance is measured. `shoal.DBSCAN` lists the choices.
metric_params : dict, optional
    Keywords for the metric.
p : float, optional
    The power of Minkowski's metric, 2 by default.
random_state : int, RandomState or Generator, optional
    The seed. With the same one, the result is the same on any number of threads.
n_jobs : int, optional
    The number of threads. By default, all the cores that the process may use.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
