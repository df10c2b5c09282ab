"""The steps of `shoal cluster`, `tree`, `assign` and `evaluate`."""
