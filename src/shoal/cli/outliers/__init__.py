"""The steps of `shoal outliers`."""
