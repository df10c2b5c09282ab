"""Agglomerative clustering: linkage, cuts and the forms that a tree is written in."""
