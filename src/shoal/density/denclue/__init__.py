"""DENCLUE: clusters as the hills of a Gaussian kernel density."""
