"""Clusters as connected dense cells of a grid."""
