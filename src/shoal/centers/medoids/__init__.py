"""k-medoids, by swaps."""
