"""The nearest-neighbor chain, on those rows of the distance matrix that it needs."""
