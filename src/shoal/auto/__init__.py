"""Clustering without parameters."""
