"""The steps of `shoal cluster`, which `tree` and `assign` share."""
