"""CLIQUE: clusters of dense cells in subsets of the columns."""
