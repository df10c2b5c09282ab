"""Users' functions need not be safe on threads."""

from shoal.engine.threads import threads
from shoal.geometry.metric import Metric


def threads_for(metric: Metric) -> threads:
    """One thread inside the block if the metric is a function, and otherwise no change."""
    return threads(1 if callable(metric.name) else None)
