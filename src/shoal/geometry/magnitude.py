"""Keeps squares and products within the range of floats."""

import math
from typing import Any


def scale_of(values: Any) -> float:
    """The power of two that brings the largest size near 1. It changes no bit of a ratio."""
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    return math.ldexp(1.0, max(-1023, min(1000, -math.frexp(largest)[1])))
