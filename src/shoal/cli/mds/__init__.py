"""The steps of `shoal mds`."""
