"""Multidimensional scaling: from distances to points."""
