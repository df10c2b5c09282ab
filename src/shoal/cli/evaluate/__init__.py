"""The steps of `shoal evaluate`."""
