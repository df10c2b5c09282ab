"""Clusters of the rows and the columns of a matrix, with one value for each block."""
