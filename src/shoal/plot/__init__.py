"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the Axes."""

from shoal.plot.k_distance import k_distance_curve, k_distances
from shoal.plot.scatter import clusters

__all__ = ["clusters", "k_distance_curve", "k_distances"]
